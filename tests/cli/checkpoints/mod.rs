//! A run that is stopped, in whatever way, goes on to the same results.

mod files;
mod kills;
mod limits;
mod outgrowing;
mod signals;

use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;

use crate::killing::{NOTING_IDS, signal};
use crate::support::{Layout, NETWORKS, Run, events_committed, example, message_of, read, report_of};

const LAYOUTS: [Layout; 4] =
    [Layout::Sequential, Layout::Optimistic(1, 3), Layout::Optimistic(2, 1), Layout::Optimistic(3, 2)];
const SAVE: &str = "--checkpoint saved";
const OFTEN: &str = "--checkpoint saved --checkpoint-every 1ms";
const RESUME: &str = "--resume saved";

/// A halo exchange with contention on the sequential engine, in which each step takes about 10 ms.
fn halo(steps: u32) -> Run {
    let line = format!("--workload halo3d:steps={steps} --ranks 64 --ranks-per-host 2");
    // So many hosts that the network has many blocks.
    let platform = read(example("dragonfly.toml")).replace("groups = 8", "groups = 33");
    Run::of(&line).platform(&platform).on(Layout::Sequential)
}

fn is_saved(replay: &Run) -> bool {
    replay.path("saved").exists()
}

/// The command, with each process started by the words of `wrapper`. Its processes note their ids.
fn command(replay: &Run, wrapper: &[&str]) -> Command {
    let mut command = replay.file("ids", "").with("--json").command(&[wrapper, &NOTING_IDS].concat());
    command.env("OMPI_MCA_odls_base_sigkill_timeout", "0");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn start(replay: &Run) -> Child {
    command(replay, &[]).spawn().unwrap()
}

#[track_caller]
fn wait_until(job: &mut Child, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(job.try_wait().unwrap().is_none() && started.elapsed().as_secs() < 60, "it never came");
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// Runs until there is a new checkpoint, and then sends `stop` to one process.
fn stop(replay: &Run, stop: Signal) -> Output {
    let saved = || std::fs::read(replay.path("saved")).ok();
    let (before, mut job) = (saved(), start(&replay.with(OFTEN)));
    wait_until(&mut job, || saved() != before);
    assert!(signal(replay, 1, stop));
    job.wait_with_output().unwrap()
}

/// All of a report but what describes the engine's work, which a resumed run does less of.
fn results(mut report: Value) -> Value {
    report.as_object_mut().unwrap().remove("engine");
    report
}

/// The simulated time that a message says has been saved.
fn time_held(message: &str) -> f64 {
    let (number, unit) = message.split("at simulated ").nth(1).unwrap().split_once(' ').unwrap();
    number.parse::<f64>().unwrap()
        * [("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9), ("s", 1.0)].iter().find(|it| unit.starts_with(it.0)).unwrap().1
}

#[test]
fn a_run_that_is_stopped_on_every_layout_in_turn_ends_with_the_same_results() {
    NETWORKS.into_iter().for_each(|network| assert_goes_on_after_a_stop_on_every_layout(halo(200).over(network)));
}

#[test]
fn graphs_of_tasks_and_training_steps_go_on_from_a_checkpoint() {
    let goal = Run::of("--trace ring.goal").file("ring.goal", crate::graphs::ring(64, 300));
    let step = "--workload llm:layers=48,hidden=1024,heads=16,sequence=512,vocabulary=1000,batch=256,tp=4,pp=4,dp=4";
    let runs = [
        goal.with("--model loggops"),
        goal.with("--platform archer2"),
        Run::of(step).with("--platform selene --set model.nccl.fold=false"),
    ];
    for replay in runs.map(|run| run.on(Layout::Sequential)) {
        message_of(&stop(&replay, Signal::TERM), 3);
        let (whole, resumed) = (replay.report(), replay.on(Layout::Optimistic(2, 1)).with(RESUME).report());
        assert!(events_committed(&resumed) < events_committed(&whole));
        assert_eq!(results(resumed), results(whole));
        std::fs::remove_file(replay.path("saved")).unwrap();
    }
}

fn assert_goes_on_after_a_stop_on_every_layout(replay: Run) {
    let whole = replay.with("--report whole.html").report();
    let (replay, mut times) = (replay.with("--report resumed.html"), Vec::new());
    for (turn, layout) in LAYOUTS.into_iter().enumerate() {
        let next = replay.on(layout).with(if turn > 0 { RESUME } else { "" });
        let output = stop(&next, [Signal::TERM, Signal::INT][turn % 2]);
        assert!(output.stdout.is_empty(), "{layout:?}: {output:?}");
        times.push(time_held(&message_of(&output, 3)));
    }
    assert!(times.is_sorted() && times[0] < times[3], "{times:?}");
    for layout in [Layout::Sequential, Layout::Optimistic(2, 2)] {
        let resumed = replay.on(layout).with(RESUME).report();
        assert!(events_committed(&resumed) < events_committed(&whole));
        assert_eq!(results(resumed), results(whole.clone()), "{layout:?}");
        assert!(replay.bytes("whole.html") == replay.bytes("resumed.html"), "the pages differ");
    }
}

#[test]
fn several_jobs_and_phold_go_on_from_wherever_they_were() {
    let jobs = "[[job]]\nworkload = 'permutation:bytes=1000000'\nranks = 16\nplacement = 'random:7'\nbackground = true";
    let phold = Run::of("phold --lps 500 --events-per-lp 4 --remote 0.5 --lookahead 0 --end 1500");
    for replay in [halo(40).jobs(jobs), halo(15).with("--copies 3"), phold] {
        let whole = results(replay.on(Layout::Sequential).report());
        let mut stops = 0;
        // The first two turns end at once, however fast the machine is. Later ones double, so the stops fall into
        // several of the runs that jobs need.
        let last = loop {
            let every = format!("{SAVE} --checkpoint-every {}ms", if stops < 2 { 1 } else { 5 << stops });
            let before = std::fs::read(replay.path("saved")).ok();
            let mut job = start(&replay.on(LAYOUTS[stops % 2]).with(&every).with(if stops > 0 { RESUME } else { "" }));
            while job.try_wait().unwrap().is_none() && std::fs::read(replay.path("saved")).ok() == before {
                std::thread::sleep(Duration::from_millis(1));
            }
            if job.try_wait().unwrap().is_none() {
                signal(&replay, 0, Signal::TERM);
            }
            match job.wait_with_output().unwrap() {
                output if output.status.code() == Some(3) => stops += 1,
                output => break output,
            }
        };
        assert!(stops >= 2, "{stops} stops");
        assert_eq!(results(report_of(&last, 0)), whole);
    }
}
