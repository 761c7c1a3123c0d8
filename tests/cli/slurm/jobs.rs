//! The jobs of `pdes-sim slurm`, on the real cluster.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use serde_json::Value;

use super::scripts::assert_clean_scripts;
use super::{WITH_SLURM, skipped};
use crate::support::{BINARY, FLAT, LOCAL_MPI, Layout, Run, assert_contains, events_committed, example, read, stdout};

/// Long enough to be stopped on the way.
const LONG: &str = "--workload halo3d:steps=250 --ranks 512 --platform taihulight";

const ENDLESS: &str = "--workload halo3d:steps=100000 --ranks 512 --platform taihulight";

const PRELUDE: &str = r#"set -eu
await() { until "$@"; do sleep 0.05; done; }
idle() { [[ -z $(squeue --noheader) ]]; }
starts() { [[ $(grep -c ', start ' out/log.txt) == "$1" ]]; }
stamp() { stat --format=%y out/checkpoint 2>/dev/null || true; }
changed() { [[ $(stamp) != "$1" ]]; }
saved() { await changed "$(stamp)"; }
"#;

/// Runs `script` beside a new cluster, with the binary as `$0`. Gives what it prints, unless the test is skipped.
fn session(run: &Run, script: &str, arguments: &[&OsStr]) -> Option<String> {
    let mut command = Command::new(WITH_SLURM);
    command.args(["none", "timeout", "240", "bash", "-c", &format!("{PRELUDE}{script}"), BINARY]).args(arguments);
    let output = command.envs(LOCAL_MPI.iter().copied()).current_dir(run.folder.path()).output().unwrap();
    if skipped(&output) {
        return None;
    }
    assert!(output.status.success(), "{output:?}\n{:?}", fs::read_to_string(run.path("out/log.txt")));
    Some(stdout(&output))
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// The command that submits `replay`, as job 1 of a new cluster.
fn submit(options: &str, replay: &str, every: &str) -> String {
    let submit = r#""$0" slurm replay --folder out --threads 1 --submit"#;
    format!("{submit} {options} -- {replay} --json --checkpoint-every {every}")
}

#[test]
fn a_job_that_is_signalled_requeued_and_resumed_ends_with_the_uninterrupted_digest() {
    let run = Run::of(LONG);
    let script = format!(
        "{}; saved
        scancel --batch --signal=USR1 1; saved
        scancel --signal=TERM 1; await starts 2
        await idle; scontrol show job 1",
        submit("--nodes 2 --mpi pmix", LONG, "200ms")
    );
    let Some(job) = session(&run, &script, &[]) else { return };
    let log = run.read("out/log.txt");
    assert!(job.contains("JobState=COMPLETED") && job.contains("Restarts=1 "), "{job}{log}");
    assert!(log.contains("start 1") && log.contains("start 2"), "{log}");
    let (report, whole) = (json(&run.read("out/report.json")), run.on(Layout::Sequential).report());
    assert!(events_committed(&report) < events_committed(&whole), "it started again: {log}");
    assert_eq!(report["engine"]["processes"], 2);
    assert_eq!(report["digest"], whole["digest"]);
    assert!(!run.path("out/checkpoint").exists());
}

/// The first line of progress shows that the run is under way. Only signals save it.
#[test]
fn a_job_is_saved_on_request_and_when_cancelled_and_stays_cancelled() {
    let run = Run::of(LONG);
    let script = format!(
        r#"{}; await grep --quiet --no-messages " s: simulated" out/log.txt
        scancel --batch --signal=USR1 1; await changed ""; first=$(stamp)
        scancel 1; await idle; changed "$first"; scontrol show job 1"#,
        submit("--nodes 2 --mpi pmix", ENDLESS, "1h")
    );
    let Some(job) = session(&run, &script, &[]) else { return };
    assert!(job.contains("JobState=CANCELLED") && job.contains("Restarts=0 "), "{job}");
    assert!(run.read("out/log.txt").contains("does not requeue itself"));
    assert!(run.path("out/checkpoint").exists() && !run.path("out/report.json").exists());
}

/// `scontrol requeue` ends a job as preemption does.
#[test]
fn a_job_comes_back_from_preemption_and_from_a_signal_to_srun_until_its_limit() {
    let run = Run::of(LONG);
    let script = format!(
        "{}; saved
        scontrol requeue 1; await starts 2; saved
        scancel --full --signal=TERM 1; await starts 3; saved
        scancel --batch --signal=TERM 1; await idle; scontrol show job 1",
        submit("--requeues 2", ENDLESS, "200ms")
    );
    let Some(job) = session(&run, &script, &[]) else { return };
    assert!(job.contains("ExitCode=3:0") && job.contains("Restarts=2 "), "{job}");
    assert!(run.read("out/log.txt").contains("the limit of 2 requeues is reached"));
}

/// The first query and the first request to requeue fail, a variable hides the job from `squeue`, and the signal is
/// that of a closed terminal.
#[test]
fn a_job_requeues_itself_after_calls_to_slurm_have_failed() {
    let flaky = r#"#!/bin/bash
        name=${0##*/}
        if [[ $1 != --oneliner && ! -e $name$2.failed ]] && touch "./$name$2.failed"; then exit 1; fi
        PATH=${PATH#*:} exec "$name" "$@""#;
    let run = Run::of(LONG).file("flaky", flaky);
    let script = format!(
        "mkdir bin; chmod +x flaky; ln flaky bin/squeue; ln flaky bin/scontrol
        SQUEUE_STATES=PENDING PATH=$PWD/bin:$PATH {}; saved
        scancel --batch --signal=HUP 1; await starts 2
        ls *.failed",
        submit("--time 10", ENDLESS, "200ms")
    );
    let Some(failed) = session(&run, &script, &[]) else { return };
    assert!(failed.contains("scontrol1.failed") && failed.contains("squeue--jobs=1.failed"), "{failed}");
}

/// Job 1 is the outer one, and its step submits job 2. A wrapper notes what the simulation's tasks see.
#[test]
fn a_job_has_what_it_asks_for_whatever_it_is_submitted_from() {
    let noting = "#!/bin/bash\nPATH=${PATH#*:} exec srun --task-prolog=\"$PWD/note\" \"$@\"\n";
    let run = Run::of(LONG).file("srun", noting).file("note", "#!/bin/bash\nenv >seen\n");
    let script = r#"mkdir bin; chmod +x srun note; mv srun bin
        export SBATCH_ACCOUNT=other SBATCH_TIMELIMIT=1 SBATCH_PARTITION=none SBATCH_ARRAY_INX=1-3
        srun --cpus-per-task=1 --mem-per-cpu=50 --cpu-bind=cores env "PATH=$PWD/bin:$PATH" SLURM_RESTART_COUNT=7 \
            "$0" slurm replay --folder out --account ours --time 30 --partition all --submit \
            -- --workload halo3d --ranks 8 --platform taihulight --json
        await idle; scontrol show job 2"#;
    let Some(job) = session(&run, script, &[]) else { return };
    for fact in ["JobState=COMPLETED", "Account=ours", "TimeLimit=00:30:00", "Partition=all", "cpu=2,mem=8000M"] {
        assert!(job.contains(fact), "{fact}: {job}{}", run.read("out/log.txt"));
    }
    assert!(!job.contains("Array") && run.read("out/log.txt").contains("start 1,"), "{job}");
    let seen = run.read("seen");
    assert!(seen.contains("SLURM_JOB_ID=2") && !seen.contains("SLURM_CPUS_PER_TASK"), "{seen}");
    assert!(!seen.contains("SLURM_MEM_PER_CPU"), "{seen}");
}

#[test]
fn paths_and_names_stay_text() {
    let name = &b"-a b'c\"d $(touch x) `touch x` %j%% #e;* hetjob PackJob \xc3\xa9\xff"[..];
    let with_breaks = [name, b"\\\r\n#SBATCH --hold\n#PBS -h\n"].concat();
    let (name, with_breaks) = (OsStr::from_bytes(name), OsStr::from_bytes(&with_breaks));
    let run = Run::replay("0 send 1 0 1e6; 1 recv 0 0 1e6", FLAT);
    let (top, inner) = (run.folder.path(), run.folder.path().join(with_breaks));
    fs::create_dir(&inner).unwrap();
    fs::copy(top.join("app.tit"), inner.join(with_breaks)).unwrap();
    let script = r#"cd "./$2"
        "$0" slurm replay --folder "$OLDPWD/$1" --threads 1 --sbatch "--comment=$1\\" --submit \
            -- --trace="$2" --platform ../platform.toml --json
        await idle; scontrol show job 1"#;
    let Some(job) = session(&run, script, &[name, with_breaks]) else { return };
    assert!(job.contains(&format!("Comment={}\\", name.display())), "{job}");
    let folder = top.join(name);
    assert_eq!(json(&read(folder.join("report.json")))["digest"], run.digest());
    assert!(read(folder.join("log.txt")).contains("job 1, start 1"));
    assert_eq!([top, &inner, &folder].map(|folder| fs::read_dir(folder).unwrap().count()), [4, 1, 3]);
    assert_clean_scripts(&folder, 1);
}

#[test]
fn an_array_runs_each_point_once_and_its_verdict_is_that_of_the_plain_study() {
    let application = |ranks| format!("[[application]]\nname = 'of {ranks}'\nworkload = 'halo3d'\nranks = {ranks}\n");
    let study = [2, 4, 6, 8, 12].map(application).concat() + "[[platform]]\nname = 'flat'\nfile = 'flat.toml'\n";
    let run = Run::of("study study.toml").file("study.toml", &study).file("flat.toml", FLAT);
    let script = r#""$0" slurm study study.toml --output 'a %a' --elements 3 --threads 1 --submit; await idle"#;
    let Some(_) = session(&run, script, &[]) else { return };
    let counts = |log: &str| -> Vec<u32> {
        let log = run.read(&format!("a %a/{log}.log"));
        log.lines().next().unwrap().split(' ').filter_map(|word| word.parse().ok()).collect()
    };
    let shares = ["share-1", "share-2", "share-3"].map(|log| counts(log)[1]);
    assert!(shares.iter().all(|&share| share > 0), "{shares:?}");
    assert_eq!(counts("verdict"), [shares.iter().sum(), 0]);
    assert_eq!(run.read("a %a/report.txt"), run.summary());
    assert_clean_scripts(&run.path("a %a"), 2);
}

#[test]
fn strong_and_weak_benchmarks_give_a_table_and_a_plot() {
    let run = Run::of("--workload halo3d --ranks 64 --platform taihulight");
    let script = r#"for kind in strong weak; do
            "$0" slurm scaling --folder $kind --nodes 1,2 --threads 1 --mpi pmix --submit \
                $([[ $kind = strong ]] || echo --weak) -- --workload halo3d --ranks 64 --platform taihulight
        done
        await idle; "$0" slurm gather strong; "$0" slurm gather weak"#;
    let Some(tables) = session(&run, script, &[]) else { return };
    assert_eq!(tables.matches(&run.digest()).count(), 3, "{tables}");
    for (kind, ranks) in [("strong", 64), ("weak", 128)] {
        assert_eq!(json(&run.read(&format!("{kind}/nodes-2.json")))["ranks"], ranks);
        assert_contains(&run.read(&format!("{kind}/scaling.csv")), &["\n1,1,1,", "\n2,2,1,"]);
        assert_eq!(run.read(&format!("{kind}/scaling.svg")).matches("<circle").count(), 4);
        assert_clean_scripts(&run.path(kind), 2);
    }
}

#[test]
fn node_lists_are_those_of_slurm() {
    let script = r#"for list in 'c[01-3],d[1-003],e[98-101]' $(grep -oP 'Nodes=\K\S+' "$1"); do
            diff <("$0" slurm hostfile "$list") <(scontrol show hostnames "$list")
        done
        salloc --quiet --nodes=2 "$0" slurm hostfile"#;
    let Some(nodes) = session(&Run::of(""), script, &[example("topology.conf").as_os_str()]) else { return };
    assert_eq!(nodes, "node1\nnode2\n");
}
