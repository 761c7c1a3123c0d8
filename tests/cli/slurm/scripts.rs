//! What `pdes-sim slurm` does before and after its jobs, which needs no cluster.

use std::process::Command;

use crate::support::{FLAT, Layout, Replay};

const HALO: &str = "--workload halo3d --ranks 8 --platform flat.toml";

fn slurm(line: &str) -> Replay {
    Replay::of_line(&format!("slurm {line}")).file("flat.toml", FLAT)
}

#[test]
fn a_job_that_would_fail_is_refused_and_leaves_nothing() {
    for (line, cause) in [
        (format!("replay -- {HALO} --rank 3"), "unexpected argument '--rank'"),
        ("replay -- --trace none.tit --platform flat.toml".into(), "none.tit"),
        ("replay -- --workload halo3d --ranks 8 --platform none.toml".into(), "none.toml"),
        (format!("replay -- {HALO} --hostfile flat.toml"), "flat.toml:1: "),
        (format!("replay -- {HALO} --report flat.toml"), "would be overwritten"),
        (format!("replay -- {HALO} --resume=old"), "leave out --resume"),
        (format!("replay --nodes 2 -- {HALO} --engine sequential"), "runs in one process"),
        ("replay -- preset".into(), "expected the arguments of a replay"),
        (format!("replay --sbatch -q -- {HALO}"), "expected one option"),
        (format!("replay --sbatch --array=1-2 -- {HALO}"), "cannot work with --array"),
        (format!("replay --account a\nb -- {HALO}"), "cannot hold a line break"),
        ("scaling --nodes 1,2 --weak -- --trace a --platform flat.toml".into(), "the simulation has none"),
        (format!("scaling --nodes 1,4 --weak -- {HALO} --ranks-per-host 1"), "32 ranks"),
    ] {
        let run = slurm(&line.replacen(' ', " --folder out --submit ", 1));
        let message = run.failure(Layout::Default, 2);
        assert!(message.contains(cause), "{line}: {message}");
        assert!(!run.folder.path().join("out").exists(), "{line}");
    }
    for folder in ["a\\b", "a\nb"] {
        let message = slurm(&format!("replay --folder {folder} -- {HALO}")).failure(Layout::Default, 2);
        assert!(message.contains("a backslash or a line break"), "{message}");
    }
}

#[test]
fn a_printed_script_is_the_written_one() {
    let mut run = slurm(&format!("replay --folder out --time 1-00:00 --partition big --sbatch=--qos=long -- {HALO}"));
    run.summary(Layout::Default);
    let written = std::fs::read_to_string(run.folder.path().join("out/job.sbatch")).unwrap();
    assert!(written.contains("\n#SBATCH --time=1-00:00\n#SBATCH --partition=big\n#SBATCH --qos=long\n"), "{written}");
    run.arguments.insert(2, "--print".into());
    assert_eq!(run.summary(Layout::Default), written);
}

/// Fails unless shellcheck has nothing to say about the `count` scripts under `folder`.
pub fn assert_clean_scripts(folder: &std::path::Path, count: usize) {
    let files = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let scripts: Vec<_> = files.filter(|path| path.extension().is_some_and(|it| it == "sbatch")).collect();
    assert_eq!(scripts.len(), count);
    for script in scripts {
        match Command::new("shellcheck").arg("-").stdin(std::fs::File::open(script).unwrap()).output() {
            Ok(output) => assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout)),
            Err(error) => assert!(std::env::var("CI").is_err(), "CI must run shellcheck: {error}"),
        }
    }
}

#[test]
fn gathering_compares_rates_and_digests_and_names_what_is_missing() {
    let report = |wall: f64, digest: &str| {
        let engine = r#""processes":1,"threads":2,"events_committed":600,"rollback_share":0.25"#;
        format!(r#"{{"digest":"{digest}","engine":{{{engine},"wall_s":{wall}}}}}"#)
    };
    let mut run = slurm(&format!("scaling --folder . --nodes 8,2 -- {HALO}"));
    run.summary(Layout::Default);
    run.arguments.insert(2, "--weak".into());
    assert!(run.failure(Layout::Default, 2).contains("it holds another benchmark, strong scaling of"));
    run.arguments = ["slurm", "gather", "."].map(String::from).into();
    let gather = |run: &Replay, status, message| {
        let output = run.command(&[]).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
        assert_eq!(output.status.code(), Some(status));
    };
    run = run.file("nodes-2.json", &report(6.0, "a"));
    gather(&run, 2, "no report of nodes-8");
    run = run.file("nodes-8.json", "{");
    gather(&run, 2, "nodes-8.json: EOF");
    run = run.file("nodes-8.json", &report(2.0, "b"));
    gather(&run, 1, "the digests of nodes-2 and nodes-8 differ");
    run = run.file("nodes-8.json", &report(2.0, "a"));
    gather(&run, 0, "wrote scaling.csv");
    let table = std::fs::read_to_string(run.folder.path().join("scaling.csv")).unwrap();
    assert!(table.ends_with("\n8,1,2,600,2.000000,3.000,0.750,0.250,a\n"), "{table}");
}

#[test]
fn whole_nodes_come_with_all_their_memory_unless_the_user_says_otherwise() {
    for (options, expected) in [
        ("", &["--mem=0"][..]),
        ("--threads=2", &[]),
        ("--sbatch=--mem-per-cpu=1G", &["--mem-per-cpu=1G"]),
        ("--sbatch=--mem=", &[]),
    ] {
        let script = slurm(format!("replay --folder out --print {options}").trim())
            .with(&["--", "--workload=halo3d", "--ranks=8", "--platform=flat.toml"])
            .summary(Layout::Default);
        let requests =
            script.lines().filter_map(|line| line.strip_prefix("#SBATCH ")).filter(|it| it.starts_with("--mem"));
        assert_eq!(requests.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_script_of_the_users_is_not_replaced() {
    let run = slurm(&format!("replay --folder . -- {HALO}")).file("job.sbatch", "#!/bin/bash\nsrun mine\n");
    assert!(run.failure(Layout::Default, 2).contains("not overwritten"));
}
