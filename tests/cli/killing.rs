//! The death of one process ends the whole job.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Output, Stdio};

use crate::support::{Replay, example, on_all_ranks};

/// Goes between a launcher and the binary, so that each process leaves its id in the replay's folder.
pub const NOTING_IDS: [&str; 3] = ["sh", "-c", r#"echo $$ >> ids; exec "$0" "$@""#];

/// A billion messages: it never ends by itself within a test.
pub fn endless_replay() -> Replay {
    let platform = std::fs::read_to_string(example("dragonfly.toml")).unwrap();
    Replay::new(&on_all_ranks(512, &["alltoall 1e5 1e5"; 4000]), &platform).with(&["--threads", "1"])
}

/// Starts `job`, and kills one of its processes once a progress line shows that the simulation is under way.
/// Fails with the output if the job ends before that.
pub fn kill_one_process(replay: &Replay, job: &mut Command) -> Result<Output, Output> {
    let mut launcher = job.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut errors, mut log) = (BufReader::new(launcher.stderr.take().unwrap()), String::new());
    while !log.contains(" s: simulated") && errors.read_line(&mut log).unwrap() > 0 {}
    let under_way = log.contains(" s: simulated");
    if under_way {
        let last = ids(replay).pop().unwrap();
        assert!(Command::new("sh").args(["-c", r#"kill -KILL "$0""#, &last]).status().unwrap().success());
    }
    errors.read_to_string(&mut log).unwrap();
    let output = Output { stderr: log.into(), ..launcher.wait_with_output().unwrap() };
    if under_way { Ok(output) } else { Err(output) }
}

pub fn ids(replay: &Replay) -> Vec<String> {
    std::fs::read_to_string(replay.folder.path().join("ids")).unwrap().lines().map(String::from).collect()
}

pub fn assert_job_failed_and_is_gone(replay: &Replay, output: &Output) {
    assert!(!String::from_utf8_lossy(&output.stderr).contains("timeout:"), "the job hung: {output:?}");
    assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
    for id in ids(replay) {
        // A process that has ended has no command line, even before its parent collects it.
        let command_line = std::fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default();
        assert!(command_line.is_empty(), "process {id} outlives its job");
    }
}

#[test]
fn killing_one_process_under_mpirun_ends_the_job() {
    let replay = endless_replay();
    let mut job = replay.command(&[&["mpirun", "-n", "2"], &NOTING_IDS[..]].concat());
    assert_job_failed_and_is_gone(&replay, &kill_one_process(&replay, &mut job).unwrap());
}
