//! The limits of time and memory, and a run that hangs.

use std::io::{BufRead, BufReader};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::process::Signal;

use super::{OFTEN, command, halo, saved, signal, time_held, wait_until};
use crate::killing::ids;
use crate::support::{Layout, Replay, only_message};

#[test]
fn a_run_stops_by_itself_ahead_of_its_jobs_time_limit() {
    let (replay, end) = (halo(1_000_000), SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 4);
    let mut job = command(&replay, Layout::Sequential, &OFTEN[..2]);
    let output = job.env("SLURM_JOB_ID", "1").env("SLURM_JOB_END_TIME", end.to_string()).output().unwrap();
    let message = only_message(&output);
    assert!(
        output.status.code() == Some(3) && message.starts_with("stopped ahead of the job's time limit"),
        "{output:?}"
    );
    assert!(time_held(&message) > 0.0 && saved(&replay).exists());
}

#[test]
fn threads_come_from_the_allocation() {
    let replay = halo(1).with(&["--engine=optimistic", "--json"]);
    let output = replay.command(&[]).env("SLURM_CPUS_PER_TASK", "1").output().unwrap();
    assert_eq!(crate::support::only_report(&output)["engine"]["threads"], 1);
}

#[test]
fn a_model_that_cannot_fit_is_refused_with_an_estimate() {
    let replay =
        Replay::of_line("--workload allreduce:bytes=8 --ranks 10649600 --ranks-per-host 260 --platform taihulight");
    let output = replay.command(&[]).env("SLURM_MEM_PER_NODE", "1024").output().unwrap();
    let message = only_message(&output);
    assert_eq!(output.status.code(), Some(2));
    assert!(
        message.starts_with("the model needs at least 2.") && message.contains("1.00 GiB of its allocation"),
        "{message}"
    );
    let message = replay.with(&["--memory", "2GiB"]).failure(Layout::Optimistic(2, 1), 2);
    assert!(message.contains("needs at least 2.") && message.contains("2.00 GiB of --memory"), "{message}");
}

#[test]
fn a_run_that_hangs_names_the_process_that_it_waits_for() {
    let replay = halo(1_000_000);
    let mut job = command(&replay, Layout::Optimistic(3, 1), &["--checkpoint", "saved", "--checkpoint-every", "2s"])
        .spawn()
        .unwrap();
    wait_until(&mut job, || saved(&replay).exists());
    std::thread::sleep(std::time::Duration::from_millis(300));
    let is_last = |id: &String| {
        let environment = std::fs::read(format!("/proc/{id}/environ")).unwrap();
        environment.split(|&byte| byte == 0).any(|pair| pair == b"PMIX_RANK=2" || pair == b"PMI_RANK=2")
    };
    let last = ids(&replay).iter().position(is_last).unwrap();
    signal(&replay, last, Signal::STOP);
    let mut lines = BufReader::new(job.stderr.take().unwrap()).lines().map(Result::unwrap);
    let line = lines
        .find(|line| line.contains("no progress for") && line.contains("process 0 on") && !line.contains("no word"));
    signal(&replay, last, Signal::KILL);
    lines.for_each(drop);
    job.wait().unwrap();
    let line = line.unwrap();
    assert!(line.contains("the run stands at simulated") && line.contains("waits for process 2 on"), "{line}");
}
