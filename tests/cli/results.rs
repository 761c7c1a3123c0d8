//! Stored results, and the files that are drawn from them.

use crate::support::{FLAT, PING, Run};

#[test]
fn an_output_that_cannot_be_written_is_found_before_the_run() {
    let long = "n".repeat(300);
    // The run would end with status 1.
    let stuck = Run::replay("0 recv 1 0 8; 1 recv 0 0 8", FLAT).hostfile("node-0\nnode-1\n");
    for (path, cause) in [
        ("missing/run.html", "not found"),
        (".", "not a regular file"),
        ("new/", "not a regular file"),
        (long.as_str(), "invalid filename"),
        ("app.tit", "it is an input"),
        ("./platform.toml", "it is an input"),
        ("hosts.txt", "it is an input"),
        ("./run.paje", "two outputs"),
    ] {
        stuck.with("--paje run.paje --report").with(path).assert_refused(cause);
        assert_eq!(stuck.names_in("."), ["app.tit", "hosts.txt", "platform.toml"]);
    }
    stuck.with("--output run --checkpoint ./run").assert_refused("two outputs");
}

#[test]
fn no_file_of_a_trace_is_overwritten() {
    let replay = Run::replay("0.txt\n1.txt\n", FLAT).file("0.txt", "0 compute 1\n").file("1.txt", "1 compute 1\n");
    assert_eq!(replay.with("--perfetto 1.txt").failure(2), "1.txt: it is an input, and would be overwritten");
}

#[cfg(feature = "mpi")]
#[test]
fn all_processes_fail_together() {
    let replay = Run::replay(PING, FLAT).on(crate::support::Layout::Optimistic(2, 1));
    replay.with("--report missing/x").assert_refused_at("missing/x", "");
}

#[test]
fn a_run_that_fails_leaves_the_old_file() {
    let replay = Run::replay(PING, FLAT).with("--report old");
    replay.summary();
    let page = replay.bytes("old");
    replay.file("app.tit", "0 recv 1 0 8\n1 recv 0 0 8").failure(1);
    assert_eq!(replay.bytes("old"), page);
    assert_eq!(replay.names_in("."), ["app.tit", "old", "platform.toml"]);
}

#[test]
fn an_output_implies_the_explanation() {
    let replay = Run::replay(PING, FLAT).with("--paje run.paje");
    assert!(replay.report()["explanation"]["verdict"].is_string());
    assert!(replay.bytes("run.paje").starts_with(b"%EventDef"));
}

#[cfg(not(feature = "hdf5"))]
#[test]
fn a_build_without_hdf5_says_so() {
    for replay in [Run::replay(PING, FLAT).with("--output run.h5"), Run::of("report run.h5")] {
        replay.assert_refused("run.h5: this build lacks HDF5");
    }
}

#[cfg(feature = "hdf5")]
mod stored {
    use std::process::Command;

    use simulator::Report;

    use super::*;
    use crate::support::{BINARY, RING, assert_fails, parallel_layouts, printed_by, skip};

    const JOBS: &str = r#"job = [
        { name = "a \"é\"\u0000", workload = "halo3d:steps=2", ranks = 8, placement = "random:3" },
        { workload = "alltoall:bytes=4096", ranks = 4, background = true },
    ]"#;

    fn run_of(replay: Run) -> (Run, Report) {
        let replay = replay.with("--output run.h5");
        replay.summary();
        let run = report::hdf5::read(&replay.path("run.h5")).unwrap();
        (replay, run)
    }

    fn jobs() -> Run {
        Run::of("").jobs(JOBS).platform(FLAT)
    }

    #[test]
    fn the_file_is_the_same_on_every_layout() {
        for (replay, _) in [Run::comd(), jobs()].map(run_of) {
            let first = replay.bytes("run.h5");
            for layout in parallel_layouts() {
                std::fs::remove_file(replay.path("run.h5")).unwrap();
                replay.on(layout).summary();
                assert!(replay.bytes("run.h5") == first, "{layout:?}");
            }
        }
    }

    #[test]
    fn the_file_has_what_the_json_has() {
        let (replay, run) = run_of(jobs());
        let json = replay.report();
        assert_eq!(run.jobs[0].name, "a \"é\"\0");
        let mut jobs = serde_json::to_value(&run.jobs).unwrap();
        for (&job, latencies) in &run.latencies {
            jobs[job]["message_latency"] = serde_json::to_value(latencies).unwrap();
        }
        assert_eq!(json["jobs"], jobs);
        let counts = [run.ranks.into(), run.messages, run.bytes as u64];
        assert_eq!([&json["ranks"], &json["messages"], &json["bytes"]], counts.each_ref());
        assert_eq!(json["digest"], run.digest);
        assert_eq!(json["explanation"]["verdict"], run.explanation.unwrap().verdict());
    }

    #[test]
    fn a_stored_run_is_drawn_as_the_replay_was() {
        let (replay, run) = run_of(Run::comd().with("--report a.html --perfetto a.json --paje a.paje"));
        let summary = replay.then("report run.h5 --report b.html --perfetto b.json --paje b.paje").summary();
        assert!(summary.contains(&run.explanation.unwrap().verdict()));
        for ending in ["html", "json", "paje"] {
            assert!(replay.bytes(&format!("a.{ending}")) == replay.bytes(&format!("b.{ending}")), "{ending}");
        }
    }

    #[test]
    fn a_file_that_is_no_result_is_refused_by_name() {
        let (replay, _) = run_of(Run::replay(PING, FLAT));
        let whole = replay.bytes("run.h5");
        replay.file("cut.h5", &whole[..whole.len() / 2]);
        for (line, start) in [
            ("report app.tit", "app.tit: it is not an HDF5 file"),
            ("report cut.h5", "cut.h5: it is not an HDF5 file, or is damaged"),
            ("report none.h5", "none.h5: No such file"),
            ("report run.h5 --report run.h5", "run.h5: it is an input"),
        ] {
            let message = replay.then(line).failure(2);
            assert!(message.starts_with(start), "{message}");
        }
    }

    #[test]
    fn a_write_that_fails_halfway_leaves_the_old_result() {
        let (replay, _) = run_of(Run::replay(PING, FLAT));
        let old = replay.bytes("run.h5");
        let limited = ["sh", "-c", r#"trap '' XFSZ; ulimit -f 20; exec "$@""#, "sh"];
        let output = replay.command(&limited).output().unwrap();
        assert_fails(&output, 2, "run.h5: File too large (os error 27); the simulated");
        assert!(replay.bytes("run.h5") == old);
        assert_eq!(replay.names_in("."), ["app.tit", "platform.toml", "run.h5"]);
    }

    #[test]
    fn the_shape_is_that_of_the_platform() {
        let tree = r#"host = { speed = "1 Gflop/s" }
            [network]
            topology = "fat-tree"
            hosts_per_leaf = 4
            injection = { bandwidth = "1 GB/s", latency = "1 us" }
            level = [{ children = 3, parents = 2, link = { bandwidth = "1 GB/s", latency = "1 us" } }]"#;
        let grid = RING.replace("[8]", "[4, 1, 2]");
        for (platform, kind, sizes) in [(FLAT, "flat", &[][..]), (&grid, "grid", &[4, 2]), (tree, "fat-tree", &[3, 2])]
        {
            let shape = run_of(Run::replay(PING, platform)).1.arrangement;
            assert_eq!((shape.kind.as_str(), &shape.sizes[..]), (kind, sizes));
        }
    }

    #[test]
    fn every_file_is_hashed_as_sha256sum_does() {
        let platform = r#"<platform version="4.1"><zone id="z" routing="Full">
            <host id="h" speed="1Gf" speed_file="speed.txt"/></zone></platform>"#;
        let replay =
            Run::replay("0.txt\n1.txt\n", platform).file("0.txt", "0 compute 1\n").file("1.txt", "1 compute 2\n");
        let (replay, run) = run_of(replay.file("speed.txt", "0 0.5\n").hostfile("h\nh\n"));
        let inputs = &run.provenance.as_ref().unwrap().inputs;
        let named: Vec<_> = inputs.iter().map(|input| format!("{} {}", input.role, input.name)).collect();
        let expected =
            "platform platform.xml, profile speed.txt, trace app.tit, trace 0.txt, trace 1.txt, hostfile hosts.txt";
        assert_eq!(named.join(", "), expected);
        for input in inputs {
            let sum = printed_by(&mut replay.program(&["sha256sum", &input.name]));
            assert_eq!(input.hash, format!("sha256:{}", &sum[..64]));
        }
        assert_eq!(run.arrangement.kind, "other");
    }

    #[test]
    fn a_preset_is_hashed_as_its_text_and_the_options_are_listed() {
        let line = "--workload allreduce --ranks 4 --placement random:7 --model smpi --cfg smpi/os:0:1e-6:0 --platform";
        let (_, named) = run_of(Run::of(line).with("taihulight"));
        let text = topologies::preset("taihulight").unwrap();
        let (_, copied) = run_of(Run::of(line).file("copy.toml", text).with("copy.toml"));
        let [preset, file] = [&named, &copied].map(|run| &run.provenance.as_ref().unwrap().inputs[0]);
        assert_eq!((preset.role.as_str(), &preset.hash), ("preset", &file.hash));
        let rows: Vec<_> = named.provenance.as_ref().unwrap().parameters.iter().map(|row| row.join("|")).collect();
        for row in [
            "model|smpi|",
            "job.0.placement|random:7|",
            "job.0.ranks|4|",
            "cfg|smpi/os:0:1e-6:0|",
            "send_overhead.fixed|[1e-6]|s",
        ] {
            assert!(rows.iter().any(|found| found == row), "{row}: {rows:#?}");
        }
    }

    #[test]
    fn the_manuals_python_prints_what_the_manual_says() {
        let has_h5py = |python: &&str| {
            Command::new(python).args(["-c", "import h5py"]).output().is_ok_and(|run| run.status.success())
        };
        let Some(python) = ["python3", "/usr/bin/python3"].into_iter().find(has_h5py) else {
            return skip("h5py is not installed");
        };
        let block = |language| {
            include_str!("../../docs/reference/results.md")
                .split(&format!("```{language}\n"))
                .nth(1)?
                .split("```")
                .next()
        };
        let (replay, _) = run_of(Run::comd().with("--network flow"));
        assert_eq!(printed_by(&mut replay.program(&[python, "-c", block("python").unwrap()])), block("text").unwrap());
    }

    /// The shared library would bring curl and GnuTLS into every start.
    #[test]
    fn the_program_does_not_load_debians_shared_hdf5() {
        let loaded = printed_by(Command::new("ldd").arg(BINARY));
        assert!(loaded.contains("libc.so") && !loaded.contains("libhdf5_serial"), "{loaded}");
    }
}
