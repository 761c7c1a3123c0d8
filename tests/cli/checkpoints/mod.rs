//! A run that is stopped, in whatever way, goes on to the same results.

mod files;
mod kills;
mod limits;
mod outgrowing;
mod signals;

use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::killing::{NOTING_IDS, ids};
use crate::support::{Layout, Replay, example, only_message, only_report};

const LAYOUTS: [Layout; 4] =
    [Layout::Sequential, Layout::Optimistic(1, 3), Layout::Optimistic(2, 1), Layout::Optimistic(3, 2)];
const OFTEN: [&str; 4] = ["--checkpoint", "saved", "--checkpoint-every", "1ms"];

/// A halo exchange with contention, in which each step takes about 10 ms.
fn halo(steps: u32) -> Replay {
    let line = format!("--workload halo3d:steps={steps} --ranks 64 --ranks-per-host 2 --platform p.toml");
    // So many hosts that the network has many blocks.
    let platform = std::fs::read_to_string(example("dragonfly.toml")).unwrap().replace("groups = 8", "groups = 33");
    Replay::of_line(&line).file("p.toml", &platform)
}

fn saved(replay: &Replay) -> PathBuf {
    replay.folder.path().join("saved")
}

/// The command on `layout`. Its processes note their ids.
fn command(replay: &Replay, layout: Layout, options: &[&str]) -> Command {
    command_through(replay, layout, &[], options)
}

/// Like [`command`], with each process started by the words of `wrapper`.
fn command_through(replay: &Replay, layout: Layout, wrapper: &[&str], options: &[&str]) -> Command {
    let (processes, threads) =
        if let Layout::Optimistic(processes, threads) = layout { (processes, threads) } else { (1, 0) };
    let (count, threads) = (processes.to_string(), format!("--threads={threads}"));
    let launcher = ["mpirun", "-n", &count];
    let mut command = replay.command(&[&launcher[..if processes > 1 { 3 } else { 0 }], wrapper, &NOTING_IDS].concat());
    match layout {
        Layout::Optimistic(..) => command.args(["--engine=optimistic", &threads]),
        _ => command.arg("--engine=sequential"),
    };
    std::fs::write(replay.folder.path().join("ids"), "").unwrap();
    command.arg("--json").args(options).env("OMPI_MCA_odls_base_sigkill_timeout", "0");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn run(replay: &Replay, layout: Layout, options: &[&str]) -> Output {
    command(replay, layout, options).output().unwrap()
}

#[track_caller]
fn wait_until(job: &mut Child, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(job.try_wait().unwrap().is_none() && started.elapsed().as_secs() < 60, "it never came");
        std::thread::sleep(Duration::from_micros(200));
    }
}

/// Signals one of the job's processes, and gives whether it was still there.
fn signal(replay: &Replay, process: usize, signal: Signal) -> bool {
    let ids = ids(replay);
    kill_process(Pid::from_raw(ids[process % ids.len()].parse().unwrap()).unwrap(), signal).is_ok()
}

/// Runs until there is a new checkpoint, and then sends `stop` to one process.
fn stop(replay: &Replay, layout: Layout, options: &[&str], stop: Signal) -> Output {
    let read = || std::fs::read(saved(replay)).ok();
    let (before, mut job) = (read(), command(replay, layout, &[&OFTEN, options].concat()).spawn().unwrap());
    wait_until(&mut job, || read() != before);
    assert!(signal(replay, 1, stop));
    job.wait_with_output().unwrap()
}

/// All but what describes the invocation.
fn results(output: &Output) -> Value {
    let mut report = only_report(output);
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
    let replay = halo(400);
    let whole = run(&replay, Layout::Sequential, &["--report", "whole.html"]);
    let mut times = Vec::new();
    for (turn, layout) in LAYOUTS.into_iter().enumerate() {
        let options = ["--report", "resumed.html", "--resume", "saved"];
        let output =
            stop(&replay, layout, &options[..if turn > 0 { 4 } else { 2 }], [Signal::TERM, Signal::INT][turn % 2]);
        assert!(output.status.code() == Some(3) && output.stdout.is_empty(), "{layout:?}: {output:?}");
        times.push(time_held(&only_message(&output)));
    }
    assert!(times.is_sorted() && times[0] < times[3], "{times:?}");
    for layout in [Layout::Sequential, Layout::Optimistic(2, 2)] {
        let resumed = run(&replay, layout, &["--resume", "saved", "--report", "resumed.html"]);
        assert_eq!(results(&resumed), results(&whole), "{layout:?}");
        let events = |output| only_report(output)["engine"]["events_committed"].as_u64().unwrap();
        assert!(events(&resumed) < events(&whole));
        let [whole, resumed] =
            ["whole.html", "resumed.html"].map(|name| std::fs::read(replay.folder.path().join(name)).unwrap());
        assert!(whole == resumed, "the pages differ");
    }
}

#[test]
fn several_jobs_and_phold_go_on_from_wherever_they_were() {
    let jobs = "[[job]]\nworkload = 'permutation:bytes=1000000'\nranks = 16\nplacement = 'random:7'\nbackground = true";
    let phold = Replay::of_line("phold --lps 500 --events-per-lp 4 --remote 0.5 --lookahead 0 --end 1500");
    for replay in
        [halo(40).file("jobs.toml", jobs).with(&["--jobs", "jobs.toml"]), halo(15).with(&["--copies", "3"]), phold]
    {
        let whole = results(&run(&replay, Layout::Sequential, &[]));
        let mut stops = 0;
        // The first two turns end at once, however fast the machine is. Later ones double, so the stops fall into
        // several of the runs that jobs need.
        let last = loop {
            let turn = if stops < 2 { OFTEN[3].to_owned() } else { format!("{}ms", 5 << stops) };
            let options = [OFTEN[0], OFTEN[1], "--checkpoint-every", &turn, "--resume", "saved"];
            let options = &options[..if stops > 0 { 6 } else { 4 }];
            let (before, layout) = (std::fs::read(saved(&replay)).ok(), LAYOUTS[stops % 2]);
            let mut job = command(&replay, layout, options).spawn().unwrap();
            while job.try_wait().unwrap().is_none() && std::fs::read(saved(&replay)).ok() == before {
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
        assert_eq!(results(&last), whole);
    }
}
