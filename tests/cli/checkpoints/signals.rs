//! What each signal does to a run that keeps checkpoints.

use std::fs::File;

use rustix::process::Signal;

use super::{OFTEN, RESUME, SAVE, command, halo, is_saved, results, signal, start, stop, wait_until};
use crate::killing::ids;
use crate::shim;
use crate::support::{Layout, assert_exits, message_of, printed_by, report_of};

fn listens(id: &String) -> bool {
    let status = std::fs::read_to_string(format!("/proc/{id}/status")).unwrap();
    let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:\t")).unwrap();
    u64::from_str_radix(caught, 16).unwrap() >> (Signal::USR1.as_raw() - 1) & 1 == 1
}

#[test]
fn sigusr1_saves_the_run_and_lets_it_go_on() {
    let replay = halo(200);
    let mut job = start(&replay.on(Layout::Optimistic(2, 1)).with(SAVE));
    wait_until(&mut job, || ids(&replay).len() == 2 && ids(&replay).iter().all(listens));
    assert!(signal(&replay, 1, Signal::USR1));
    let output = job.wait_with_output().unwrap();
    assert_exits(&output, 0, "saved holds the run at");
    assert_eq!(results(report_of(&output, 0)), results(replay.with(RESUME).report()));
}

#[test]
fn a_signal_to_a_process_that_rests_stops_the_run_too() {
    // The ids come in no order, and one of the two is the second process.
    for process in 0..2 {
        let replay = halo(1_000_000).on(Layout::Default);
        let mut job = command(&replay.with(SAVE), &["mpirun", "-n", "2"]).spawn().unwrap();
        wait_until(&mut job, || ids(&replay).len() == 2 && ids(&replay).iter().all(listens));
        assert!(signal(&replay, process, Signal::TERM));
        assert_exits(&job.wait_with_output().unwrap(), 3, "saved holds the run");
    }
}

#[test]
fn sigusr1_stays_ours_when_mpi_takes_it_as_it_starts() {
    let replay = halo(30).on(Layout::Optimistic(2, 1)).with(SAVE);
    printed_by(&mut command(&replay, &["env", &shim::preload(&replay, "seized_signal")]));
    assert!(is_saved(&replay));
}

#[test]
fn a_hangup_a_limit_on_cpu_time_and_sigusr2_save_and_stop_the_run() {
    for (sent, layout) in [
        (Signal::HUP, Layout::Optimistic(2, 1)),
        (Signal::XCPU, Layout::Sequential),
        (Signal::USR2, Layout::Optimistic(1, 2)),
    ] {
        let message = message_of(&stop(&halo(1_000_000).on(layout), sent), 3);
        assert!(message.starts_with("stopped by a signal. saved holds the run"), "{sent:?}: {message}");
    }
}

#[test]
fn a_run_whose_terminal_is_closed_saves_itself_although_it_cannot_say_so() {
    let replay = halo(1_000_000);
    let refusing = File::options().write(true).open("/dev/full").unwrap();
    let mut job = command(&replay.with(SAVE), &[]).stderr(refusing).spawn().unwrap();
    wait_until(&mut job, || ids(&replay).iter().any(listens));
    // This makes it speak while it runs.
    signal(&replay, 0, Signal::USR1);
    wait_until(&mut job, || is_saved(&replay));
    std::fs::remove_file(replay.path("saved")).unwrap();
    signal(&replay, 0, Signal::HUP);
    assert!(job.wait().unwrap().code() == Some(3) && is_saved(&replay));
}

#[test]
fn a_run_under_nohup_outlives_its_terminal() {
    let replay = halo(30);
    let mut job = command(&replay.with(OFTEN), &["nohup"]).spawn().unwrap();
    wait_until(&mut job, || is_saved(&replay));
    assert!(signal(&replay, 0, Signal::HUP));
    assert!(job.wait_with_output().unwrap().status.success());
}
