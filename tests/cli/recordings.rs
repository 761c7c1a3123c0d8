//! Replays of recordings, against closed forms.

use serde_json::json;

use crate::collectives::assert_cost;
use crate::support::{
    FLAT, L, Layout, Network::Packet, OVERHEAD, Run, assert_time, number, only_message, parallel_layouts, report_of,
    source,
};

/// Adds the folder `run` with a file for each script, whose actions are separated by `; `. A script that ends with
/// `...` is cut short.
pub fn with_recording(replay: Run, scripts: &[impl AsRef<str>]) -> Run {
    with_recording_of_version(1, replay, scripts)
}

pub fn with_recording_of_version(version: u32, replay: Run, scripts: &[impl AsRef<str>]) -> Run {
    scripts.iter().enumerate().fold(replay, |replay, (rank, script)| {
        let script = format!("recording {version} {} 1e9; {}; finalize", scripts.len(), script.as_ref());
        let actions = script.split("; ").take_while(|&action| action != "...");
        replay.file(&format!("run/rank-{rank}.tit"), actions.map(|it| format!("{rank} {it}\n")).collect::<String>())
    })
}

fn replay(scripts: &[impl AsRef<str>]) -> Run {
    with_recording(Run::of("--trace run").platform(FLAT), scripts)
}

/// Sixteen ranks, with their row as communicator 1 and their column as 2.
pub fn grid(actions: impl Fn(u32) -> String) -> Vec<String> {
    let script = |rank: u32| {
        let (row, column) = (rank / 4 * 4, rank % 4);
        format!("comm 1 {row}-{}; comm 2 {column}-{}:4; {}", row + 3, column + 12, actions(rank))
    };
    (0..16).map(script).collect()
}

#[test]
fn equal_tags_on_different_communicators_do_not_match() {
    for (early, late) in [(1, 0), (0, 1), (1, 2)] {
        let sender = format!("comm 1 0-1; comm 2 0-1; send 1 0 1000 {early}; compute 1e6; send 1 0 1000 {late}");
        // This rank has other numbers for them, and spells their members otherwise.
        let [early, late] = [early, late].map(|number| [0, 9, 8][number]);
        let receiver = format!("comm 9 0 1; comm 8 0 1; recv 0 0 1000 {late}; compute 2e6; recv 0 0 1000 {early}");
        assert_time(replay(&[sender, receiver]).time(), 3e-3 + Packet.eager(1000) + 2.0 * OVERHEAD);
    }
}

#[test]
fn the_rows_of_a_grid_run_their_collectives_at_once_and_so_do_its_columns() {
    let scripts = grid(|_| "allreduce 1 0 8 1024 1024; allreduce 2 0 8 1024 1024".into());
    assert_cost(replay(&scripts), 4.0 * Packet.eager(1024), 16 * 4);
    let transpose = replay(&grid(|_| "alltoall 2 0 16 100000 100000".into()));
    assert_time(transpose.time(), 3.0 * Packet.long(L, Packet.wire(100_000)));
}

#[test]
fn a_row_on_two_hosts_crosses_the_network_once() {
    let rows = replay(&grid(|_| "allreduce 1 0 8 1024 1024".into())).with("--ranks-per-host 2");
    assert_time(rows.time(), 2.0 * Packet.copy(1024) + Packet.eager(1024));
}

#[test]
fn a_root_counts_within_its_communicator() {
    let bcast = "comm 1 2 0; bcast 1 0 1 1000 1000";
    let scripts = [format!("{bcast}; compute 1e6"), "compute 0".into(), format!("compute 1e6; {bcast}")];
    assert_time(replay(&scripts).time(), 2e-3 + Packet.eager(1000));
}

#[test]
fn collectives_in_the_background_keep_to_their_communicators() {
    let (both, long, short) = ("comm 1 0-1; comm 2 0-1", "iallreduce 1 0 8 1024 1024 1", "iallreduce 2 0 8 8 8 2");
    let scripts = [
        format!("{both}; {long}; {short}; wait 2; compute 2e6; wait 1"),
        format!("{both}; {short}; compute 1e6; {long}; waitall 1 2"),
    ];
    assert_time(replay(&scripts).time(), Packet.in_background(8) + 2e-3);
}

#[test]
fn a_wait_is_for_the_request_that_it_names() {
    let time = |first, second| {
        let receiver = format!("irecv 0 7 1000 0 1; irecv 0 7 1000 0 2; test {first}; compute 2e6; waitsome {second}");
        replay(&["send 1 7 1000 0; compute 1e6; send 1 7 1000 0", &receiver]).time()
    };
    assert_time(time(1, 2), 2e-3 + Packet.eager(1000) + OVERHEAD);
    assert_time(time(2, 1), 3e-3 + Packet.eager(1000) + 2.0 * OVERHEAD);
}

#[test]
fn a_wildcard_takes_the_message_that_it_took_when_recorded() {
    for late in ["recv * * 8 0 =2,5", "irecv * * 8 0 4; waitany 4=2,5", "probe * 5 0 =2,5; recv 2 5 8 0"] {
        let receiver = format!("{late}; compute 2e6; recv 1 5 8 0");
        let time = replay(&[&receiver, "send 0 5 8 0", "compute 1e6; send 0 5 8 0"]).time();
        assert_time(time, 3e-3 + Packet.eager(8) + OVERHEAD);
    }
}

#[test]
fn nothing_waits_for_a_request_that_is_cancelled_freed_or_left_open() {
    let receiver = "irecv 1 0 8 0 1; cancelled 1; irecv 1 3 8 0 1; free 1; irecv 1 4 8 0 1; recv 1 0 8 0";
    assert_time(replay(&[receiver, "send 0 0 8 0"]).time(), Packet.eager(8));
    // The freed receive ends first, and must not end the wait of the next request of that name.
    let receiver = "irecv 1 0 8 0 1; free 1; irecv 1 1 8 0 1; wait 1; compute 1e6";
    assert_time(
        replay(&[receiver, "send 0 0 8 0; compute 1e6; send 0 1 8 0"]).time(),
        2e-3 + Packet.eager(8) + OVERHEAD,
    );
}

#[test]
fn only_regions_are_replayed_unless_the_whole_run_is_asked_for() {
    let script = "compute 1e6; pcontrol 0; comm 1 0-1; compute 2e6; ibarrier 1 0 1 0 0 5; pcontrol 1; wait 5; \
                  barrier 1 0 1 0 0; pcontrol 0; compute 4e6";
    assert_time(replay(&[script; 2]).time(), 1e-3 + Packet.eager(0));
    assert_time(replay(&[script; 2]).with("--whole-run").time(), 7e-3 + Packet.in_background(0) + Packet.eager(0));
}

#[test]
fn every_layout_gives_the_same_digest() {
    let step = |rank: u32| {
        let (next, last) = ((rank + 4) % 16, (rank + 12) % 16);
        format!(
            "irecv * * 90000 2 1; compute {}; ialltoall 1 0 8 5000 5000 2; ibcast 2 3 8 80000 80000 3; \
             isend {next} 3 90000 2 4; send {next} 3 64 0; recv {last} 3 64 0; waitall 3 1={last},3 4; \
             allreduce 0 0 8 64 64; wait 2",
            rank * 7919 % 13 * 10_000
        )
    };
    let replay = replay(&grid(|rank| vec![step(rank); 3].join("; "))).with("--ranks-per-host 2");
    replay.assert_same(&["digest"], parallel_layouts());
}

#[test]
fn copies_keep_their_communicators_apart() {
    let scripts = grid(|_| "allreduce 1 0 8 1024 1024; allreduce 2 0 8 1024 1024".into());
    let copies = replay(&scripts).file("platform.toml", FLAT.replace("hosts = 16", "hosts = 48")).with("--copies=3");
    assert_cost(copies, 4.0 * Packet.eager(1024), 3 * 16 * 4);
}

#[test]
fn a_cut_recording_runs_up_to_the_cut_only_if_that_is_waived() {
    let scripts = ["compute 1e6; send 1 0 8 0; ...", "recv 0 0 8 0; compute 2e6; recv 0 0 8 0; compute 9e9; ..."];
    replay(&scripts).assert_refused_at("run/rank-0.tit:3", "--waive cut");
    assert_time(replay(&scripts).with("--waive cut").time(), 3e-3 + Packet.eager(8));
}

#[test]
fn a_fault_is_named_once_on_every_layout() {
    let replay = replay(&["compute 1", "wait 3", "send 0 0 8 4"]);
    for layout in [Layout::Default].into_iter().chain(parallel_layouts().last()) {
        replay.on(layout).assert_refused_at("run/rank-1.tit:2", "request 3 is not open");
    }
}

#[test]
fn check_lists_what_a_recording_holds_and_lacks() {
    let scripts = ["comm 1 0-1; unmodelled MPI_Put; unmodelled MPI_Put; send 1 0 100 1", "comm 1 0-1; ..."];
    let check = with_recording(Run::of("check --trace run"), &scripts);
    let report = report_of(&check.with("--json").output(), 2);
    assert_eq!(report["trace"]["communicators"], 1);
    assert_eq!(report["trace"]["unmodelled"], json!({ "MPI_Put": { "calls": 2, "first": "run/rank-0.tit:3" } }));
    assert_eq!(report["trace"]["cut_at"], "run/rank-1.tit:2");
    assert!(report["problems"][0].as_str().unwrap().ends_with("--waive MPI_Put,cut"), "{report}");
    assert_eq!(check.with("--waive MPI_Put").output().status.code(), Some(2));
    for waiver in ["--waive MPI_Put,cut", "--waive all"] {
        let text = check.with(waiver).summary();
        assert!(text.contains("MPI_Put: 2 calls") && text.contains("cut short") && text.ends_with("no problems\n"));
    }
}

#[test]
fn an_oversubscribed_recording_of_version_1_is_refused_until_waived_as_text_and_packed() {
    let script = "compute 9e8 # cpus and host: 1 secret; compute 0 # nanoseconds: 1000000000";
    let crowded = replay(&[script; 2]);
    crowded.then("pack --trace run --output run.pack").summary();
    for trace in ["run", "run.pack"] {
        let replay = crowded.then("--trace").with(trace).platform(FLAT);
        let refusal = only_message(&replay.output());
        assert!(refusal.starts_with("run: 2 ranks shared 1 core and recorded 1.800 s of computing"), "{refusal}");
        assert!(refusal.ends_with("--waive oversubscribed"), "{refusal}");
        assert_eq!(crowded.then("check --trace").with(trace).output().status.code(), Some(2));

        let report = replay.with("--waive oversubscribed").report();
        assert_time(number(&report["simulated_time_s"]), 0.9);
        assert!(report["assumptions"].to_string().contains("computing is wall time"), "{report}");
        assert!(!report.to_string().contains("secret"), "{report}");
    }
    // Times mean nothing to a verifier.
    crowded.then("verify --trace run").summary();
}

#[test]
fn a_recording_that_was_packed_in_version_1_has_its_caveat() {
    let report = Run::of("check --waive=all --trace").argument(source("tests/data/packed/recording-1.pack")).report();
    assert!(report["trace"]["caveats"][0].as_str().unwrap().contains("version 1"));
}
