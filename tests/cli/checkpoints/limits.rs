//! The limits of time and memory, and a run that hangs.

use std::io::{BufRead, BufReader};
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::process::Signal;

use super::{SAVE, command, halo, is_saved, signal, start, time_held, wait_until};
use crate::killing::ids;
use crate::support::{Layout, Run, assert_contains, message_of, report_of};

#[test]
fn a_run_stops_by_itself_ahead_of_its_jobs_time_limit() {
    let (replay, end) = (halo(1_000_000), SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 4);
    let job = ["env", "SLURM_JOB_ID=1", &format!("SLURM_JOB_END_TIME={end}")];
    let message = message_of(&command(&replay.with(SAVE), &job).output().unwrap(), 3);
    assert!(message.starts_with("stopped ahead of the job's time limit"), "{message}");
    assert!(time_held(&message) > 0.0 && is_saved(&replay));
}

#[test]
fn threads_come_from_the_allocation() {
    let replay = halo(1).on(Layout::Default).with("--engine=optimistic --json");
    let output = replay.command(&[]).env("SLURM_CPUS_PER_TASK", "1").output().unwrap();
    assert_eq!(report_of(&output, 0)["engine"]["threads"], 1);
}

#[test]
fn a_model_that_cannot_fit_is_refused_with_an_estimate() {
    let replay = Run::of("--workload allreduce:bytes=8 --ranks 10649600 --ranks-per-host 260 --platform taihulight");
    let message = message_of(&replay.command(&[]).env("SLURM_MEM_PER_NODE", "1024").output().unwrap(), 2);
    let assert_estimates = |message: &str| {
        let estimate = message.strip_prefix("the model needs at least ").and_then(|rest| rest.split_once(" GiB"));
        assert!(
            estimate.is_some_and(|(gibibytes, _)| (1.5..3.0).contains(&gibibytes.parse::<f64>().unwrap())),
            "{message}"
        );
    };
    assert_estimates(&message);
    assert_contains(&message, &["1.00 GiB of its allocation"]);
    let message = replay.with("--memory 1.5GiB").on(Layout::Optimistic(2, 1)).failure(2);
    assert_estimates(&message);
    assert_contains(&message, &["1.50 GiB of --memory"]);
}

#[test]
fn a_run_that_hangs_names_the_process_that_it_waits_for() {
    let replay = halo(1_000_000);
    let mut job = start(&replay.on(Layout::Optimistic(3, 1)).with(SAVE).with("--checkpoint-every 2s"));
    wait_until(&mut job, || is_saved(&replay));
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
    assert_contains(&line.unwrap(), &["the run stands at simulated", "waits for process 2 on"]);
}
