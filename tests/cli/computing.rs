//! How computing is timed: `--compute`, `--compute-speedup` and a host's `compute_speedup`.

use crate::support::{FLAT, Layout, Replay, assert_time, parallel_layouts};

/// Two ranks that compute for 1 s and 0.5 s, recorded at 32 Gflop/s.
pub fn recorded(options: &str) -> Replay {
    let replay = Replay::of_line(&format!("--trace run {options}")).file("flat.toml", FLAT);
    std::fs::create_dir(replay.folder.path().join("run")).unwrap();
    let lines = |rank, flops| format!("{rank} recording 1 2 32000000000\n{rank} compute {flops}\n{rank} finalize\n");
    replay.file("run/rank-0.tit", &lines(0, 32e9)).file("run/rank-1.tit", &lines(1, 16e9))
}

#[test]
fn a_recording_takes_its_measured_time_on_any_platform() {
    for platform in ["flat.toml", "frontier", "archer2"] {
        assert_time(recorded(&format!("--platform {platform}")).time(), 1.0);
    }
    let packed = recorded("--platform frontier");
    let mut pack = Replay::of_line("pack --trace run --output run.pack").command(&[]);
    assert!(pack.current_dir(&packed.folder).output().unwrap().status.success());
    let arguments = ["--trace", "run.pack", "--platform", "frontier"].map(String::from).into();
    assert_time(Replay { arguments, ..packed }.time(), 1.0);
}

#[test]
fn options_and_hosts_say_how_much_faster_it_computes() {
    for (options, seconds) in [
        ("--compute-speedup 4", 0.25),
        ("--set host.compute_speedup=2", 0.5),
        ("--set host.compute_speedup=2 --compute-speedup 4", 0.25),
        ("--compute flops", 32.0),
        ("--compute flops --set host.compute_speedup=2", 32.0),
        ("--compute flops --compute-speedup 2", 16.0),
        ("--compute none", 0.0),
        // Both ranks share one core until the shorter is through.
        ("--ranks-per-host 2 --set host.cores=1", 1.5),
    ] {
        assert_time(recorded(&format!("--platform flat.toml {options}")).time(), seconds);
    }
}

#[test]
fn sleep_never_scales() {
    let time = |options: &[&str]| Replay::new("0 compute 2e9; 0 sleep 1", FLAT).with(options).time();
    assert_time(time(&[]), 3.0);
    assert_time(time(&["--compute-speedup=2"]), 2.0);
    assert_time(time(&["--compute=none"]), 1.0);
}

#[test]
fn each_job_is_timed_in_its_own_way() {
    let jobs = "[[job]]\ntrace = 'app.tit'\n[[job]]\ntrace = 'run'";
    let replay =
        recorded("--platform flat.toml --jobs jobs.toml").file("jobs.toml", jobs).file("app.tit", "0 compute 3e9");
    for layout in parallel_layouts().take(3).chain([Layout::Sequential]) {
        let report = replay.report(layout);
        for (job, seconds) in report["jobs"].as_array().unwrap().iter().zip([1.0, 3.0, 1.0]) {
            assert_time(job["time_s"].as_f64().unwrap(), seconds);
        }
    }
}

#[test]
fn what_cannot_be_followed_is_refused() {
    let refusal = |options: &[&str]| Replay::new("0 compute 1", FLAT).with(options).failure(Layout::Default, 2);
    assert!(refusal(&["--compute=recorded"]).contains("needs a recording"));
    assert!(refusal(&["--compute=none", "--compute-speedup=2"]).contains("nothing to speed up"));
    assert!(refusal(&["--set=host.compute_speedup=0"]).contains("is not between"));
    for speedup in ["0", "-1", "inf", "NaN", "fast"] {
        let replay = Replay::new("0 compute 1", FLAT).with(&[&format!("--compute-speedup={speedup}")]);
        assert_eq!(replay.command(&[]).output().unwrap().status.code(), Some(2), "{speedup}");
    }
}
