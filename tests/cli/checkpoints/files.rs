//! Checkpoints that are old, damaged or foreign, and disks that take none.

use std::process::Output;

use rustix::process::Signal;

use super::{OFTEN, RESUME, SAVE, command, halo, results, stop};
use crate::shim;
use crate::support::{BINARY, Layout, Run, assert_exits, assert_fails, read, report_of, skip, source, stderr};

#[track_caller]
fn assert_refused(output: &Output, words: &str) {
    assert!(output.stdout.is_empty(), "{output:?}");
    assert_fails(output, 2, words);
}

/// See the README beside the files.
#[test]
fn the_checkpoints_of_format_1_resume_to_their_results() {
    let folder = source("tests/data/checkpoints");
    for name in ["replay", "dragonfly", "preset", "phold"] {
        let file = |ending| read(folder.join(format!("{name}-1.{ending}")));
        let resume = Run::of(file("arguments").trim()).with(&format!("--resume {name}-1.checkpoint --json"));
        let output = resume.command(&[]).current_dir(&folder).output().unwrap();
        let found = report_of(&output, 0);
        assert!(name == "replay" || !stderr(&output).contains("starts again"), "{output:?}");
        let stored: serde_json::Value = serde_json::from_str(&file("json")).unwrap();
        for (field, value) in stored.as_object().unwrap().iter().filter(|field| field.0 != "explanation") {
            assert_eq!(&found[field], value, "{name}: {field}");
        }
        // Later releases tell transfer from contention better, so only the rest of the accounts must be as they were.
        let parts = [("critical_path_ps", "compute"), ("critical_path_ps", "latency"), ("mean_rank_s", "late_peer")];
        for (figure, cause) in parts {
            assert_eq!(found["explanation"][figure][cause], stored["explanation"][figure][cause], "{name}: {cause}");
        }
    }
}

#[test]
fn a_damaged_or_foreign_checkpoint_is_refused_by_name_and_is_not_overwritten() {
    let replay = halo(100);
    stop(&replay, Signal::TERM);
    let good = replay.bytes("saved");
    let refuse = |replay: &Run, words: &str| {
        let before = replay.bytes("saved");
        replay.with(RESUME).assert_refused(&format!("saved: {words}"));
        assert!(replay.bytes("saved") == before);
    };
    refuse(&replay.with("--model plain"), "it is a checkpoint of another run: its parameter ");
    refuse(&replay.with("--report run.html"), "the checkpoint lacks accounts");
    let other = halo(101).file("saved", &good);
    refuse(&other, "it is a checkpoint of another run: the workload differs");
    other.on(Layout::Optimistic(2, 1)).with(OFTEN).assert_refused("the workload differs; it is not overwritten");
    other.with("--checkpoint platform.toml").assert_refused("platform.toml: it is not a checkpoint; it is not over");
    other.with("--resume absent").assert_refused("absent: No such file");

    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..40 {
        let (mut bad, at) = (good.clone(), random.usize(12..if round < 10 { 200 } else { good.len() }));
        match round % 3 {
            0 => bad.truncate(at),
            1 => bad[at] ^= 1 << random.u8(..8),
            _ => bad.insert(at, 0xff),
        }
        refuse(&replay.file("saved", bad), "the checkpoint is damaged");
    }
    let later_format = [&good[..8], &[3], &good[9..]].concat();
    refuse(&replay.file("saved", later_format).with(OFTEN), "it is a checkpoint of format 3");
}

#[test]
fn a_run_that_starts_again_does_not_replace_a_checkpoint_that_is_further() {
    let replay = halo(100);
    let whole = results(replay.with(OFTEN).report());
    let late = replay.bytes("saved");
    let at_the_limit = ["env", "SLURM_JOB_ID=1", "SLURM_JOB_END_TIME=1"];
    assert_exits(&command(&replay.with(OFTEN), &at_the_limit).output().unwrap(), 3, "starts again");
    assert!(replay.bytes("saved") == late);
    assert_eq!(results(replay.with(RESUME).report()), whole);
}

#[test]
fn a_full_disk_and_a_read_only_folder_are_named_and_spoil_nothing() {
    let replay = halo(60);
    let in_namespace = |script: &str| replay.program(&["unshare", "--map-root-user", "--mount", "sh", "-c", script]);
    if !in_namespace("mount -t tmpfs none /mnt").output().unwrap().status.success() {
        return skip("a small disk cannot be mounted, as namespaces are not allowed here");
    }
    replay.with("--report page").report();
    stop(&replay.with("--report unused.html"), Signal::TERM);
    let on_disk = |preparation: &str, options: &str| {
        let script = format!(
            r#"mkdir -p disk && mount -t tmpfs -o size=32m none disk && cp saved page disk || exit 99
            {preparation}
            "$0" "$@" --resume disk/saved --checkpoint disk/saved --json {options}
            status=$?
            rm -f disk/filler 2>/dev/null
            cmp saved disk/saved && cmp page disk/page && [ "$(ls -A disk | wc -l)" = 2 ] && exit $status"#
        );
        in_namespace(&script).arg(BINARY).args(&replay.arguments).output().unwrap()
    };
    let fill = "cat /dev/zero > disk/filler 2>/dev/null";
    let output = on_disk(fill, "--checkpoint-every 20ms");
    // The run was saved with details, and keeps them.
    assert_eq!(results(report_of(&output, 0)), results(replay.with("--critical-path").report()));
    assert_exits(&output, 0, "disk/saved: No space left on device");
    let at_the_limit = format!("{fill}; export SLURM_JOB_ID=1 SLURM_JOB_END_TIME=1");
    assert_refused(&on_disk(&at_the_limit, ""), "no checkpoint could be written: disk/saved: No space left");
    let output = on_disk(fill, "--report disk/page");
    assert_refused(&output, "page: No space left on device (os error 28); the simulated time is");
    assert_refused(&on_disk("mount -o remount,ro disk", ""), "disk/saved: read-only");
}

/// Saves the run as soon as it has started, on a file system that the shim `name` stands for.
fn save_at_once(replay: &Run, name: &str) -> Output {
    let wrapper = ["env", &shim::preload(replay, name), "SLURM_JOB_ID=1", "SLURM_JOB_END_TIME=1"];
    command(&replay.with(SAVE), &wrapper).output().unwrap()
}

#[test]
fn processes_that_write_back_whole_pages_do_not_spoil_each_others_parts() {
    let replay = halo(30);
    let output = save_at_once(&replay.on(Layout::Optimistic(3, 1)), "whole_pages");
    assert_eq!(output.status.code(), Some(3), "{output:?}");
    assert_eq!(results(replay.with(RESUME).report()), results(replay.report()));
}

#[test]
fn a_checkpoint_that_does_not_read_back_does_not_replace_the_good_one() {
    let replay = halo(100);
    stop(&replay, Signal::TERM);
    let good = replay.bytes("saved");
    for layout in [Layout::Sequential, Layout::Optimistic(2, 1)] {
        let output = save_at_once(&replay.on(layout).with(RESUME), "bad_disk");
        assert_refused(&output, "no checkpoint could be written: saved: it does not read back");
        assert!(replay.bytes("saved") == good);
    }
}
