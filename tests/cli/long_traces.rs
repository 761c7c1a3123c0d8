//! Traces that are longer than the memory which a process gives them.

use serde_json::Value;

use crate::support::{Layout, Run, assert_fails, number, parallel_layouts, printed_by, report_of};

const PLATFORM: &str = "[host]\nspeed_per_core = '1 Gflop/s'\n\
                        [network]\ntopology = 'flat'\nhosts = 64\ninjection = { bandwidth = '1 GB/s', latency = '5 us' }\n";
const FORMS: [&str; 5] = ["app.tit", "app.tit.gz", "folder", "recording", "app.pack"];

/// Writes all [`FORMS`]. `step` gives a rank's lines in one step, in TiT or as they are recorded.
fn write(ranks: u32, steps: u32, step: impl Fn(u32, u32, bool) -> String) -> Run {
    let run = Run::of("--json").platform(PLATFORM);
    let in_turn = (0..steps).flat_map(|number| (0..ranks).map(move |rank| (rank, number)));
    run.file("app.tit", String::from_iter(in_turn.map(|(rank, number)| step(rank, number, false))));
    for rank in 0..ranks {
        let lines = |is_recorded| String::from_iter((0..steps).map(|number| step(rank, number, is_recorded)));
        let name = format!("rank-{rank}.tit");
        run.file(&format!("folder/{name}"), lines(false));
        run.file(
            &format!("recording/{name}"),
            format!("{rank} recording 2 {ranks} 1e9\n{}{rank} finalize\n", lines(true)),
        );
    }
    printed_by(&mut run.program(&["gzip", "-1k", "app.tit"]));
    run.then("pack --trace app.tit --output app.pack").summary();
    run
}

fn report_within(budget: &str, run: &Run) -> Value {
    // Huge pages and the buffers of many threads would blur the peak.
    let settings = [("PDES_SIM_TRACE_MEMORY", budget), ("MIMALLOC_ALLOW_THP", "0"), ("RAYON_NUM_THREADS", "2")];
    report_of(&run.command(&[]).envs(settings).output().unwrap(), 0)
}

#[test]
fn memory_does_not_grow_with_the_length_in_any_form() {
    // Each line takes ten bytes in memory, and no event.
    let sleeps = |steps| write(32, steps, |rank, _, _| format!("{rank} sleep .1\n").repeat(256));
    // Even the short one fills the buffers of the threads that read it.
    let (short, long) = (sleeps(48), sleeps(138));
    let peak = |budget, run: &Run, form| {
        number(
            &report_within(budget, &run.with("--trace").with(form).on(Layout::Sequential))["engine"]["peak_memory_bytes"],
        ) / 1e6
    };
    for form in FORMS {
        let growth = peak("0", &long, form) - peak("0", &short, form);
        assert!(growth < 4.0, "{form}: {growth} MB");
    }
    assert!(peak("1GiB", &long, "app.pack") - peak("1GiB", &short, "app.pack") > 6.0);
}

/// Wildcards, requests that stay pending from step to step, and lists that never repeat.
fn tangled(rank: u32, step: u32, is_recorded: bool) -> String {
    let (next, previous, bytes) = ((rank + 1) % 3, (rank + 2) % 3, 1000 + step);
    let lines = match is_recorded {
        true => format!(
            "irecv * 7 9000 0 1;isend {next} 7 {bytes} 0 2;compute {step}.5;waitall 1={previous},7 2;\
             allgatherv 0 0 1 {bytes} [{bytes},{bytes},{bytes}]"
        ),
        false => format!(
            "irecv {previous} 7 9000;isend {next} 7 {bytes};compute {step}.5;waitAny;waitAny;\
             allgatherv {bytes} {bytes} {bytes} {bytes}"
        ),
    };
    lines.split(';').map(|line| format!("{rank} {line}\n")).collect()
}

#[test]
fn a_trace_in_scratch_files_gives_the_same_result_on_every_layout() {
    let run = write(3, 150, tangled);
    for (form, layout) in FORMS.into_iter().zip(parallel_layouts().chain(parallel_layouts()).skip(2)) {
        let run = run.with("--trace").with(form);
        assert_eq!(report_within("0", &run.on(layout))["digest"], report_within("1GiB", &run)["digest"], "{form}");
    }
}

#[test]
fn a_fault_deep_in_a_scratch_file_is_placed_at_its_line() {
    let run = Run::replay(&format!("{}0 recv 1 0 8; 1 compute 1", "0 sleep .1; # ; ".repeat(40_000)), PLATFORM);
    assert_fails(&run.command(&["env", "PDES_SIM_TRACE_MEMORY=0"]).output().unwrap(), 1, "app.tit:80001");
}

#[test]
fn a_scratch_file_that_cannot_be_written_is_an_error_that_says_what_to_set() {
    let run = write(3, 150, tangled);
    for form in FORMS {
        let run = run.with("--trace").with(form);
        let refused = |script: &str, words| {
            let script = format!("export PDES_SIM_TRACE_MEMORY=0 TMPDIR=.; {script}; exec \"$@\"");
            assert_fails(&run.command(&["sh", "-c", &script, "sh"]).output().unwrap(), 2, words);
        };
        refused("TMPDIR=missing", "cannot be written in missing: No such file or directory (os error 2). Set TMPDIR");
        refused("ulimit -f 1", "cannot be written in .: it would pass `ulimit -f`");
        refused("PDES_SIM_TRACE_MEMORY=much", "PDES_SIM_TRACE_MEMORY must be a size");
    }
}
