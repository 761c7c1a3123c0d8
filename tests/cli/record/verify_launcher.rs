//! `pdes-sim verify --method swarm --launcher ... -- COMMAND`: a program's swarm over MPI processes.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::verify::{built, place, report_with, told};
use super::{Bench, assert_fails};
use crate::slurm::skipped;
use crate::support::BINARY;

/// After a launcher, so that each process leaves its id.
const NOTING_IDS: &str = r#"sh -c 'echo $$ >> ids; exec "$0" "$@"'"#;

impl Bench {
    /// `around` comes before the verifier, and `line` after its launcher.
    fn swarm(&self, around: &[&str], launcher: &str, line: &str) -> Command {
        let words = [BINARY, "verify", "--json", "--method=swarm", "--launcher", launcher];
        self.command(&[around, &words, &line.split(' ').collect::<Vec<_>>()].concat())
    }

    fn ids(&self) -> Vec<String> {
        fs::read_to_string(self.path("ids")).unwrap_or_default().lines().map(String::from).collect()
    }

    fn has_scratch(&self) -> bool {
        fs::read_dir(&self.folder).unwrap().any(|entry| entry.unwrap().file_name().as_encoded_bytes()[0] == b'.')
    }
}

#[test]
fn a_fault_that_the_processes_find_is_shown_on_the_program() {
    let (bench, launcher) = (built(), format!("mpirun -n 2 {NOTING_IDS}"));
    let report = report_with(&bench.swarm(&[], &launcher, "-- mpirun -n 3 ./app stolen").output().unwrap(), "deadlock");
    assert_eq!(
        told(&report["end"][0]),
        format!("{}: 0 waits for ever for its receive from rank 2 with tag 0", place("receive"))
    );
    // One swarm has run, and has not come back empty.
    assert!(bench.ids().len() == 2 && report["swarm"].is_null() && report["runs"] == 2, "{report}");
    assert!(!bench.has_scratch());
}

#[test]
fn all_processes_and_threads_search() {
    let output = built().swarm(&[], "mpirun -n 3", "--threads 2 -- mpirun -n 3 ./app digit_sum").output().unwrap();
    let swarm = &report_with(&output, "not found")["swarm"];
    assert!(swarm["processes"] == 3 && swarm["threads"] == 6 && swarm["share"] == 1.0, "{swarm}");
    assert!(swarm["searches"].as_u64().unwrap() > 6 * 64, "{swarm}");
}

#[test]
fn the_swarm_and_the_program_take_turns_in_one_allocation() {
    let cluster = [concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/with-slurm"), "pmix", "salloc", "-N2", "-n4"];
    let output = built().swarm(&cluster, "srun", "-- srun -N2 -n3 ./app digit_sum").output().unwrap();
    if !skipped(&output) {
        assert_eq!(report_with(&output, "not found")["swarm"]["processes"], 4);
    }
}

#[test]
fn a_signal_ends_the_swarm_and_leaves_nothing() {
    let (bench, launcher) = (built(), format!("mpirun -n 2 {NOTING_IDS}"));
    let mut command = bench.swarm(&[], &launcher, "--time 1h -- mpirun -n 3 ./app races");
    let mut verifier = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    while bench.ids().len() < 2 && verifier.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(20));
    }
    kill_process(Pid::from_child(&verifier), Signal::TERM).unwrap();
    assert_eq!(report_with(&verifier.wait_with_output().unwrap(), "not found")["reason"], "the search was interrupted");
    assert!(bench.ids().iter().all(|id| fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default().is_empty()));
    assert!(bench.ids().len() == 2 && !bench.has_scratch());
}

#[test]
fn a_launcher_that_gives_no_answer_is_an_error() {
    let bench = built();
    for (launcher, message) in [
        ("true", "--launcher: true has ended without the swarm's answer (exit status: 0)"),
        ("sh -c 'echo no nodes; exit 7'", "(exit status: 7)\n  > no nodes"),
        ("./none -n 2", "./none: "),
    ] {
        assert_fails(&bench.swarm(&[], launcher, "-- mpirun -n 3 ./app digit_sum").output().unwrap(), 2, message);
        assert!(!bench.has_scratch());
    }
    let output = bench.command(&[BINARY, "verify", "--launcher", "mpirun", "--", "true"]).output().unwrap();
    assert_fails(&output, 2, "--launcher needs --method swarm");
}

#[test]
fn a_verifier_under_a_launcher_gets_advice_once_and_runs_nothing() {
    let bench = Bench::new();
    let output = bench.command(&["mpirun", "-n", "2", BINARY, "verify", "--", "touch", "ran"]).output().unwrap();
    assert_fails(&output, 2, "add --method swarm --launcher");
    assert!(!bench.path("ran").exists());
}
