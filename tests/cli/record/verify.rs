//! `pdes-sim verify -- COMMAND`, on the programs of `matchings.c`.

use std::fs;
use std::process::{Command, Output, Stdio};

use record::Mpi;
use serde_json::Value;

use super::{Bench, program};
use crate::killing::{ids, is_gone};
use crate::recordings::with_recording;
use crate::support::{Run, assert_contains, assert_fails, printed_by, read, report_of, stdout};
use crate::verify::told;

const ASSUMING: &str = "ok, assuming that control flow depends on single matches only";

pub fn built() -> Bench {
    Bench::new().compile("mpicc", "matchings.c", "-g -o app")
}

/// The place of the line that ends in a comment with this name.
pub fn place_in(file: &str, name: &str) -> String {
    let index = read(program(file)).lines().position(|line| line.ends_with(&format!("// {name}"))).unwrap();
    format!("{}:{}", program(file).display(), index + 1)
}

pub fn place(name: &str) -> String {
    place_in("matchings.c", name)
}

impl Bench {
    pub(super) fn verifier(&self, options: &str, ranks: u32, program: &str) -> Run {
        self.line("verify").with(options).with("--").with(&self.launcher(ranks)).with(program)
    }

    /// Verifies a line of the shell.
    fn verify_line(&self, line: &str) -> Run {
        self.run.then("verify --json -- sh -c").argument(line)
    }

    pub fn has_hidden_files(&self) -> bool {
        self.run.names_in(".").iter().any(|name| name.starts_with('.'))
    }

    /// The report, if it has this verdict and the status that belongs to it. Nothing may be left in the folder.
    #[track_caller]
    pub fn assert_verdict(&self, options: &str, ranks: u32, case: &str, verdict: &str) -> Value {
        let output = self.verifier(&format!("--json {options}"), ranks, &format!("./app {case}")).output();
        assert!(!self.has_hidden_files());
        report_with(&output, verdict)
    }
}

#[track_caller]
pub fn report_with(output: &Output, verdict: &str) -> Value {
    let report = report_of(output, if verdict == "not found" { 3 } else { i32::from(!verdict.starts_with("ok")) });
    assert_eq!(report["verdict"], verdict, "{output:?}");
    report
}

#[test]
fn a_deadlock_on_a_branch_that_received_data_decides_is_found() {
    let report = built().assert_verdict("", 3, "branch", "deadlock");
    let story = ["decisions", "end"].iter().flat_map(|part| report[part].as_array().unwrap()).map(told);
    let [first, _, end] = &story.collect::<Vec<_>>()[..] else { panic!("{report}") };
    assert_eq!(*first, format!("{}: 0 takes the message of rank 2 ({})", place("receive"), place("send")));
    assert_eq!(*end, format!("{}: 0 waits for ever for its receive from rank 1 with tag 7", place("branch")));
}

#[test]
fn an_assertion_that_fails_under_one_matching_is_found_and_replayed() {
    let bench = built();
    let report = bench.assert_verdict("--exhaustive --counterexample fault.toml", 4, "one_order", "assertion");
    assert_eq!(told(&report["end"][0]), format!("{}: 0 fails the assertion `order != 231`", place("one_order")));
    // As an editor of another system saves it.
    bench.run.file("fault.toml", format!("\u{feff}{}", bench.run.read("fault.toml").replace('\n', "\r\n")));
    for _ in 0..2 {
        let output = bench.verifier("--replay fault.toml", 4, "./app one_order").output();
        assert!(!output.status.success() && stdout(&output).contains("order 231"), "{output:?}");
    }
}

#[test]
fn a_replayed_deadlock_buffers_only_the_send_that_it_needs() {
    let bench = built();
    bench.assert_verdict("--buffering zero", 3, "mixed", "ok");
    bench.assert_verdict("--buffering infinite", 3, "mixed", "ok");
    bench.assert_verdict("--counterexample fault.toml", 3, "mixed", "deadlock");
    assert_contains(&bench.run.read("fault.toml"), &["\nmatches = [[2, 0, 1, 0]]\n", "\nbuffered = [[0, 1]]\n"]);
    for program in ["./app mixed_with_alarm", "./app mixed_persistent"] {
        let output = bench.verifier("--replay fault.toml", 3, program).output();
        let printed = stdout(&output);
        assert!(printed.contains("took rank 0") && !printed.contains("done") && !output.status.success(), "{output:?}");
    }
}

#[test]
fn each_other_fault_has_its_verdict_with_both_libraries() {
    let of_mpich = Bench { mpi: Some(Mpi::Mpich), ..Bench::new() };
    // GCC takes MPICH's `MPI_STATUSES_IGNORE`, the address 1, for an array that is too small.
    for bench in [built(), of_mpich.compile("mpicc.mpich", "matchings.c", "-g -Wno-stringop-overflow -o app")] {
        for (options, ranks, case, verdict) in [
            ("", 3, "crash", "crash"),
            ("", 3, "abort_job", "crash"),
            ("", 2, "bad_rank", "crash"),
            ("", 3, "reversed", "assertion"),
            ("", 3, "mismatch", "collective-mismatch"),
            ("", 3, "truncation", "truncation"),
            ("", 2, "wait_for_any", "deadlock"),
            ("", 4, "bystander", "deadlock"),
            ("", 3, "look_first", "assertion"),
            ("", 2, "head_to_head", "deadlock"),
            ("--buffering infinite", 2, "head_to_head", "ok"),
            ("", 2, "many_types", "ok"),
            ("", 2, "persistent", "deadlock"),
            ("--buffering infinite", 2, "persistent", "ok"),
            ("--buffering infinite", 2, "unmatched", "unmatched-send"),
        ] {
            bench.assert_verdict(options, ranks, case, verdict);
        }
    }
}

#[test]
fn a_fault_is_named_although_the_job_ends_before_other_ranks_have_written() {
    let bench = built().compile("mpicc", "late.c", "-shared -fPIC -o liblate.so");
    for case in ["truncation", "truncation_of_isend", "truncation_of_start"] {
        let line = format!("mpirun -n 3 sh -c 'LD_PRELOAD=$LD_PRELOAD:./liblate.so exec ./app {case}'");
        report_with(&bench.verify_line(&line).output(), "truncation");
    }
}

#[test]
fn ranks_that_their_launcher_does_not_end_are_killed() {
    let bench = built();
    let line = "setsid --wait mpirun -n 2 sh -c 'echo $$ >> ids; exec ./app wait_for_any'";
    report_with(&bench.verify_line(line).output(), "deadlock");
    assert_eq!(ids(&bench.run).iter().map(is_gone).collect::<Vec<_>>(), [true; 2]);
}

#[test]
fn the_user_is_told_once_before_the_program_runs_again() {
    let bench = built();
    for (ranks, runs_before_the_note) in [(2, None), (4, Some(1))] {
        let line = format!("echo run >> log; mpirun -n {ranks} ./app digit_sum");
        let log = fs::OpenOptions::new().append(true).open(bench.run.file("log", "").path("log")).unwrap();
        printed_by(bench.run.then("verify -- sh -c").argument(line).command(&[]).stderr(log));
        let log = bench.run.read("log");
        let notes = log.lines().enumerate().filter(|(_, line)| line.contains("will now run many times"));
        assert!(notes.map(|(index, _)| index).eq(runs_before_the_note), "{log}");
    }
}

#[test]
fn a_failure_is_found_although_the_launcher_never_ends() {
    let bench = built();
    for (case, verdict) in [("crash", "crash"), ("reversed", "assertion")] {
        report_with(&bench.verify_line(&format!("mpirun -n 3 ./app {case} || sleep 1000")).output(), verdict);
    }
}

#[test]
fn a_master_of_seven_workers_takes_few_runs_and_is_send_deterministic() {
    let report = built().assert_verdict("", 8, "digit_sum", ASSUMING);
    assert!(report["pairs"] == 49 && report["runs"].as_u64().unwrap() < 20, "{report}");
    assert!(report["send_deterministic"] == true && report["sends_without_data"] == 0, "{report}");
}

#[test]
fn more_rounds_take_no_more_runs() {
    let report = built().assert_verdict("", 4, "rounds", ASSUMING);
    assert!(report["pairs"] == 1800 && report["runs"].as_u64().unwrap() < 10, "{report}");
}

#[test]
fn polls_and_cancels_cannot_tell_that_a_wildcard_is_forced() {
    let bench = built();
    bench.assert_verdict("--buffering infinite", 3, "unnoticed", "ok, assuming that tests end as they did");
    assert_eq!(bench.assert_verdict("--exhaustive", 4, "polling_farm", "ok")["pairs"], 12);
}

#[test]
fn a_swarm_finds_a_fault_of_a_program_and_proves_nothing() {
    let bench = built();
    bench.assert_verdict("--method swarm --threads 2", 3, "mixed", "deadlock");
    let report = bench.assert_verdict("--method swarm --threads 2", 3, "digit_sum", "not found");
    assert!(report["swarm"]["threads"] == 2 && report["pairs"] == 4, "{report}");
}

#[test]
fn an_exhaustive_search_runs_every_matching_once_and_is_ok() {
    let bench = built();
    assert_eq!(bench.assert_verdict("--exhaustive", 4, "digit_sum", "ok")["runs"], 6);
    // Three tasks go to either of two workers, which then stop in either order.
    let report = bench.assert_verdict("--exhaustive", 3, "farm", "ok");
    assert!((16..20).contains(&report["runs"].as_u64().unwrap()), "{report}");
}

#[test]
fn sends_that_depend_on_a_match_are_not_deterministic_and_are_no_fault() {
    let bench = built();
    let report = bench.assert_verdict("", 3, "farm", "ok");
    assert!(report["send_deterministic"] == false && report["deciding_receives"][0] == place("farm"), "{report}");
    let report = bench.assert_verdict("", 3, "tell_order", "ok");
    let expected = format!("{}: 0 calls bcast, with other data in another run", place("tell_order"));
    assert_eq!(told(&report["send_difference"]), expected);
    let report = bench.assert_verdict("", 3, "persistent_order", "ok");
    assert_eq!(report["send_difference"]["text"], "sends 4 bytes to rank 2 with tag 1, with other data in another run");
}

#[test]
fn polls_and_collectives_need_no_assumption() {
    let bench = built();
    bench.assert_verdict("", 2, "poll", "ok");
    bench.assert_verdict("", 3, "crossing", "deadlock");
    bench.assert_verdict("--buffering infinite", 3, "crossing", "ok");
    let report = bench.assert_verdict("", 2, "poll_for_ever", "livelock");
    assert!(told(&report["end"][0]).starts_with(&format!("{}: 0 polls for ever", place("poll"))), "{report}");
}

#[test]
fn what_cannot_be_decided_is_not_ok() {
    let bench = built();
    let reason = |options, ranks, case| bench.assert_verdict(options, ranks, case, "not found")["reason"].to_string();
    assert!(reason("", 3, "erratic").contains("does not repeat itself"));
    assert!(reason("--exhaustive --time 1s", 8, "digit_sum").contains("allow more --time"));
    let output = bench.verifier("", 2, "./app window").output();
    assert_fails(&output, 2, &format!("{}: MPI_Win_create has no model", place("window")));
}

#[test]
fn every_run_gets_the_same_input() {
    let verifier = built().verifier("--json", 3, "./app input");
    let mut writer = Command::new("head").args(["-c", "100000", "/dev/zero"]).stdout(Stdio::piped()).spawn().unwrap();
    let output = verifier.command(&[]).stdin(writer.stdout.take().unwrap()).output().unwrap();
    assert!(report_with(&output, "ok")["runs"] == 2 && writer.wait().unwrap().success());
}

#[test]
fn real_programs_of_other_languages_are_verified() {
    let bench = Bench::new().compile("mpifort", "ring.F90", "-DF08 -o app");
    bench.assert_verdict("", 3, "", "ok");
    let mut lammps = bench.verifier("--json", 4, "lmp -screen none").command(&[]);
    let output = lammps.stdin(fs::File::open(program("liquid.lammps")).unwrap()).output().unwrap();
    assert_eq!(report_with(&output, "ok")["send_deterministic"], true);
}

#[test]
fn a_recording_is_verified_under_the_matchings_that_it_did_not_have() {
    let verdict_of = |master, verdict| {
        let worker = "comm 1 0-2; bsend 0 5 4 0; bsend 0 6 4 1";
        report_with(&with_recording(Run::of("verify --trace run --json"), &[master, worker, worker]).output(), verdict)
    };
    // Any tag means any on the same communicator.
    verdict_of("comm 1 0-2; recv * * 4 1 =1,6; recv * * 4 1 =2,6; recv 1 5 4 0; recv 2 5 4 0", "ok");
    let report = verdict_of("comm 1 0-2; recv * * 4 1 =1,6; recv 2 6 4 1; recv 1 5 4 0; recv 2 5 4 0", "deadlock");
    assert_eq!(report["end"][0]["text"], "waits for ever for its receive from rank 2 with tag 6");
}

#[test]
fn bad_commands_and_counterexamples_are_refused() {
    let verify = Run::of("verify").file("notes.toml", "precious");
    assert!(verify.with("-- true").failure(2).starts_with("nothing was recorded"));
    verify.with("-- ./none").assert_refused_at("./none", "");
    verify.with("--counterexample no/such -- true").assert_refused_at("no/such", "");
    verify.with("--counterexample notes.toml -- true").assert_refused("not a counterexample");
    assert_eq!(verify.read("notes.toml"), "precious");
    for (text, cause) in [
        ("version = 3\nsynchronous = true\nmatches = []\nbuffered = []", "version 3"),
        ("version = 1\nsynchronous = true\nmatches = [[0, 0, 1, 1], [0, 0, 1, 2]]\nbuffered = []", "twice"),
        ("version = 1\nsynchronous = true\nmatches = [[0, 1]]\nbuffered = []", "line 3"),
    ] {
        verify.file("fault.toml", text).with("--replay fault.toml -- true").assert_refused_at("fault.toml", cause);
    }
}
