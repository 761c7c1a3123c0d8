//! A run that outgrows its memory stops near its budget, saves itself, and goes on with more.

use std::process::Output;
use std::time::Duration;

use rustix::process::Signal;

use super::{command, command_through, results, run, signal, wait_until};
use crate::killing::ids;
use crate::support::{FLAT, Layout, Replay};

/// Runs the rest of its words, and adds their peak of memory in KiB to the file `peaks`.
const NOTING_PEAKS: [&str; 3] = [
    "python3",
    "-c",
    "import os, sys; _, status, usage = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0); \
     print(usage.ru_maxrss, file=open('peaks', 'a')); sys.exit(os.waitstatus_to_exitcode(status) != 2)",
];

/// All 409,600 messages start in one instant, and in one step of the network.
fn burst() -> Replay {
    let line = "--workload alltoall:bytes=4096 --ranks 640 --ranks-per-host 2 --model plain --platform p.toml";
    Replay::of_line(line).file("p.toml", &FLAT.replace("hosts = 16", "hosts = 320"))
}

/// The file that a run which has outgrown its memory says it is saved in.
#[track_caller]
fn place_named(output: &Output) -> String {
    let errors = String::from_utf8_lossy(&output.stderr);
    let place = errors.split_once("or more memory. ").and_then(|rest| rest.1.split_once(" holds the run at"));
    assert!(errors.contains("has outgrown its memory") && place.is_some(), "{output:?}");
    place.unwrap().0.to_owned()
}

#[test]
fn a_burst_stops_within_a_quarter_above_the_budget_and_is_saved_without_being_asked() {
    const BUDGET_KIB: u64 = 140 << 10;
    let whole = results(&run(&burst(), Layout::Sequential, &[]));
    for layout in [Layout::Sequential, Layout::Optimistic(1, 2), Layout::Optimistic(2, 1)] {
        let (replay, budget) = (burst(), format!("--memory={BUDGET_KIB}KiB"));
        let output = command_through(&replay, layout, &NOTING_PEAKS, &[&budget]).output().unwrap();
        assert!(output.status.success(), "{layout:?} does not exit with 2: {output:?}");
        let peaks = std::fs::read_to_string(replay.folder.path().join("peaks")).unwrap();
        let peak: u64 = peaks.lines().map(|line| line.parse::<u64>().unwrap()).sum();
        assert!(peak <= BUDGET_KIB * 5 / 4, "{layout:?}: {peak} KiB");
        let place = place_named(&output);
        assert!(std::fs::metadata(&place).unwrap().len() > 10 << 20, "{layout:?}: the messages are not saved");
        assert_eq!(results(&run(&replay, Layout::Sequential, &["--resume", &place])), whole, "{layout:?}");
    }
}

#[test]
fn a_limit_on_addresses_is_a_budget_too() {
    let (replay, limited) = (burst(), ["sh", "-c", r#"ulimit -v 300000; exec "$0" "$@""#]);
    let output = command_through(&replay, Layout::Sequential, &limited, &[]).output().unwrap();
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("`ulimit -v`"),
        "{output:?}"
    );
    assert!(std::fs::exists(place_named(&output)).unwrap());
}

#[test]
fn a_step_that_is_too_large_to_foresee_leaves_the_start_of_the_run() {
    // One event makes one rank send all these.
    let replay =
        Replay::new("", FLAT).file("app.tit", &format!("0 sleep 1\n{}1 sleep 2\n", "0 isend 1 0 8\n".repeat(600_000)));
    let [_, place] = [Layout::Sequential, Layout::Optimistic(1, 2)].map(|layout| {
        let output = run(&replay, layout, &["--memory", "80MiB"]);
        assert!(String::from_utf8_lossy(&output.stderr).contains("at simulated 0 s"), "{layout:?}: {output:?}");
        place_named(&output)
    });
    let resumed = results(&run(&replay, Layout::Sequential, &["--resume", &place]));
    assert!(resumed["messages_unreceived"] == 600_000 && resumed["simulated_time_s"] == 2.0, "{resumed}");
}

#[test]
fn a_run_is_not_saved_under_the_hash_of_an_input_that_has_changed_since() {
    let replay = burst();
    let mut job = command(&replay, Layout::Sequential, &["--memory", "140MiB"]).spawn().unwrap();
    // A second thread watches the simulation, so the inputs have been read.
    let threads = |id: &String| std::fs::read_dir(format!("/proc/{id}/task")).map_or(0, Iterator::count);
    wait_until(&mut job, || ids(&replay).iter().any(|id| threads(id) > 1));
    signal(&replay, 0, Signal::STOP);
    // A file's time can lag behind the clock by a tick.
    std::thread::sleep(Duration::from_millis(20));
    let replay = replay.file("p.toml", FLAT);
    signal(&replay, 0, Signal::CONT);
    let message = String::from_utf8(job.wait_with_output().unwrap().stderr).unwrap();
    assert!(message.contains("no checkpoint could be written: p.toml: it has changed"), "{message}");
}

#[test]
fn a_model_that_outgrows_its_memory_is_saved_and_goes_on_with_more() {
    // Rank 1 takes its messages only at the end, so they pile up.
    let sends = "0 compute 1e3\n0 send 1 0 8\n".repeat(1_500_000);
    let replay = Replay::new("", FLAT).file("app.tit", &format!("{sends}1 compute 1e10\n"));
    let output = run(&replay, Layout::Optimistic(1, 2), &["--memory", "200MiB", "--checkpoint", "saved"]);
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("has outgrown its memory"),
        "{output:?}"
    );
    let resumed = results(&run(&replay, Layout::Sequential, &["--resume", "saved"]));
    assert!(resumed["messages_unreceived"] == 1_500_000 && resumed["simulated_time_s"] == 10.0, "{resumed}");
}
