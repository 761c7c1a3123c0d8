//! Checkpoints that are old, damaged or foreign, and disks that take none.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Output};

use rustix::process::Signal;

use super::{OFTEN, command_through, halo, results, run, saved, stop};
use crate::shim;
use crate::support::{BINARY, Layout, Replay, TIMEOUT, only_message};

#[track_caller]
fn assert_refused(output: &Output, words: &str) {
    assert!(output.status.code() == Some(2) && output.stdout.is_empty(), "{output:?}");
    assert!(only_message(output).contains(words), "not `{words}`: {output:?}");
}

/// See the README beside the files.
#[test]
fn the_checkpoints_of_format_1_resume_to_their_results() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/checkpoints");
    for name in ["replay", "phold"] {
        let read = |ending| std::fs::read_to_string(folder.join(format!("{name}-1.{ending}"))).unwrap();
        let replay =
            Replay::of_line(read("arguments").trim()).with(&["--resume", &format!("{name}-1.checkpoint"), "--json"]);
        let output = replay.command(&[]).current_dir(&folder).output().unwrap();
        let (found, stored) = (results(&output), serde_json::from_str::<serde_json::Value>(&read("json")).unwrap());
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
    stop(&replay, Layout::Sequential, &[], Signal::TERM);
    let good = std::fs::read(saved(&replay)).unwrap();
    let refuse = |replay: &Replay, options: &[&str], words: &str| {
        let before = std::fs::read(saved(replay)).unwrap();
        assert_refused(
            &run(replay, Layout::Sequential, &[&["--resume", "saved"], options].concat()),
            &format!("saved: {words}"),
        );
        assert!(std::fs::read(saved(replay)).unwrap() == before);
    };
    refuse(&replay, &["--model", "plain"], "it is a checkpoint of another run: its parameter ");
    refuse(&replay, &["--report", "run.html"], "the checkpoint lacks accounts");
    let other = halo(101);
    std::fs::write(saved(&other), &good).unwrap();
    refuse(&other, &[], "it is a checkpoint of another run: the workload differs");
    assert_refused(&run(&other, Layout::Optimistic(2, 1), &OFTEN), "the workload differs; it is not overwritten");
    assert_refused(
        &run(&other, Layout::Sequential, &["--checkpoint", "p.toml"]),
        "p.toml: it is not a checkpoint; it is not over",
    );
    assert_refused(&run(&other, Layout::Sequential, &["--resume", "absent"]), "absent: No such file");

    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..40 {
        let (mut bad, at) = (good.clone(), random.usize(12..if round < 10 { 200 } else { good.len() }));
        match round % 3 {
            0 => bad.truncate(at),
            1 => bad[at] ^= 1 << random.u8(..8),
            _ => bad.insert(at, 0xff),
        }
        std::fs::write(saved(&replay), bad).unwrap();
        refuse(&replay, &[], "the checkpoint is damaged");
    }
    std::fs::write(saved(&replay), [&good[..8], &[3], &good[9..]].concat()).unwrap();
    refuse(&replay, &OFTEN, "it is a checkpoint of format 3");
}

#[test]
fn a_run_that_starts_again_does_not_replace_a_checkpoint_that_is_further() {
    let replay = halo(100);
    let whole = results(&run(&replay, Layout::Sequential, &OFTEN));
    let late = std::fs::read(saved(&replay)).unwrap();
    let mut again = super::command(&replay, Layout::Sequential, &OFTEN);
    let output = again.env("SLURM_JOB_ID", "1").env("SLURM_JOB_END_TIME", "1").output().unwrap();
    assert!(
        output.status.code() == Some(3) && String::from_utf8_lossy(&output.stderr).contains("starts again"),
        "{output:?}"
    );
    assert!(std::fs::read(saved(&replay)).unwrap() == late);
    assert_eq!(results(&run(&replay, Layout::Sequential, &["--resume", "saved"])), whole);
}

#[test]
fn a_full_disk_and_a_read_only_folder_are_named_and_spoil_nothing() {
    let in_namespace = || {
        let mut command = Command::new(TIMEOUT[0]);
        command.args(&TIMEOUT[1..]).args(["unshare", "--map-root-user", "--mount", "sh", "-c"]);
        command
    };
    if !in_namespace().arg("mount -t tmpfs none /mnt").output().unwrap().status.success() {
        assert!(std::env::var("CI").as_deref() != Ok("true"), "CI must be able to mount a small disk");
        return std::io::stderr().write_all(b"SKIPPED the full disk: namespaces are not allowed here\n").unwrap();
    }
    let replay = halo(60);
    results(&run(&replay, Layout::Sequential, &["--report", "page"]));
    stop(&replay, Layout::Sequential, &["--report", "unused.html"], Signal::TERM);
    let on_disk = |preparation: &str, options: &str| {
        let script = format!(
            r#"mkdir -p disk && mount -t tmpfs -o size=32m none disk && cp saved page disk || exit 99
            {preparation}
            "$0" "$@" --resume disk/saved --checkpoint disk/saved --json {options}
            status=$?
            rm -f disk/filler 2>/dev/null
            cmp saved disk/saved && cmp page disk/page && [ "$(ls -A disk | wc -l)" = 2 ] && exit $status"#
        );
        in_namespace().args([&script, BINARY]).args(&replay.arguments).current_dir(&replay.folder).output().unwrap()
    };
    let fill = "cat /dev/zero > disk/filler 2>/dev/null";
    let output = on_disk(fill, "--checkpoint-every 20ms");
    assert_eq!(results(&output), results(&run(&replay, Layout::Sequential, &[])));
    assert!(String::from_utf8_lossy(&output.stderr).contains("disk/saved: No space left on device"), "{output:?}");
    let at_the_limit = format!("{fill}; export SLURM_JOB_ID=1 SLURM_JOB_END_TIME=1");
    assert_refused(&on_disk(&at_the_limit, ""), "no checkpoint could be written: disk/saved: No space left");
    assert_refused(
        &on_disk(fill, "--report disk/page"),
        "page: No space left on device (os error 28); the simulated time is",
    );
    assert_refused(&on_disk("mount -o remount,ro disk", ""), "disk/saved: read-only");
}

/// Saves the run as soon as it has started, on a file system that the shim `name` stands for.
fn save_at_once(replay: &Replay, layout: Layout, name: &str, options: &[&str]) -> Output {
    let preload = format!("LD_PRELOAD={}", shim::build(replay, name).display());
    let wrapper = ["env", &preload, "SLURM_JOB_ID=1", "SLURM_JOB_END_TIME=1"];
    command_through(replay, layout, &wrapper, &[&OFTEN[..2], options].concat()).output().unwrap()
}

#[test]
fn processes_that_write_back_whole_pages_do_not_spoil_each_others_parts() {
    let replay = halo(30);
    let output = save_at_once(&replay, Layout::Optimistic(3, 1), "whole_pages", &[]);
    assert_eq!(output.status.code(), Some(3), "{output:?}");
    let resumed = run(&replay, Layout::Sequential, &["--resume", "saved"]);
    assert_eq!(results(&resumed), results(&run(&replay, Layout::Sequential, &[])));
}

#[test]
fn a_checkpoint_that_does_not_read_back_does_not_replace_the_good_one() {
    let replay = halo(100);
    stop(&replay, Layout::Sequential, &[], Signal::TERM);
    let good = std::fs::read(saved(&replay)).unwrap();
    for layout in [Layout::Sequential, Layout::Optimistic(2, 1)] {
        let output = save_at_once(&replay, layout, "bad_disk", &["--resume", "saved"]);
        assert_refused(&output, "no checkpoint could be written: saved: it does not read back");
        assert!(std::fs::read(saved(&replay)).unwrap() == good);
    }
}
