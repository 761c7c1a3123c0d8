//! Ranks that are graphs of tasks: GOAL, Chakra and Kineto, and the model LogGOPS.

use std::collections::HashMap;
use std::fmt::Write;

use crate::support::{
    FLAT, NETWORKS, Run, assert_contains, assert_time, items, number, parallel_layouts, read, report_of, skip, source,
};

/// A ring of `ranks`, in which each step passes on what the one before has received.
pub fn ring(ranks: u32, steps: u32) -> String {
    let mut text = format!("num_ranks {ranks}\n");
    for rank in 0..ranks {
        writeln!(text, "rank {rank} {{\nc0: calc {}", 100 * rank).unwrap();
        for step in 1..=steps {
            let [next, last] = [1, ranks - 1].map(|further| (rank + further) % ranks);
            writeln!(text, "s{step}: send 5000b to {next} tag {step}\nr{step}: recv 5000b from {last} tag {step}")
                .unwrap();
            writeln!(text, "c{step}: calc 700\nc{step} requires r{step}\ns{step} requires c{}", step - 1).unwrap();
        }
        text += "}\n";
    }
    text
}

fn goal(text: &str) -> Run {
    Run::of("--trace app.goal").file("app.goal", text.replace("; ", "\n"))
}

/// The rows of a table in the reference sets, or none if those are not there.
fn rows(table: &str) -> Vec<HashMap<String, String>> {
    let path = source("../shared").join(table);
    if !path.exists() {
        skip("the reference sets in ../shared are not there");
        return Vec::new();
    }
    let text = read(path);
    let mut lines = text.lines().map(|line| line.split('\t').map(String::from));
    let names = lines.next().unwrap();
    lines.map(|cells| names.clone().zip(cells).collect()).collect()
}

#[test]
fn a_message_takes_two_overheads_the_latency_and_its_bytes() {
    let ping =
        goal("num_ranks 2; rank 0 {; a: send 101b to 1; }; rank 1 {; b: recv 101b from 0; }").with("--model loggops");
    assert_time(ping.time(), (2.0 * 1500.0 + 2500.0 + 100.0 * 6.0) * 1e-9);
    assert_time(ping.with("--loggops L=900,o=200,G=1").time(), (2.0 * 200.0 + 900.0 + 100.0) * 1e-9);
    let of_text = Run::of("--trace app.tit --model loggops").file("app.tit", "0 send 1 0 101\n1 recv 0 0 101\n");
    assert_time(of_text.platform(FLAT).time(), ping.time());
}

#[test]
fn streams_overlap_and_a_dependency_between_them_carries_its_time() {
    let time = |tasks: &str| goal(&format!("num_ranks 1; rank 0 {{; {tasks}; }}"));
    let cases = [
        ("a: calc 500; b: calc 300", 800.0),
        ("a: calc 500; b: calc 300 cpu 1", 500.0),
        ("a: calc 500; b: calc 300 cpu 1; b requires a", 800.0),
        ("a: calc 500; b: calc 300; c: calc 400 cpu 1; b requires a; c irequires b", 900.0),
    ];
    for (tasks, nanoseconds) in cases {
        assert_time(time(tasks).with("--model loggops").time(), nanoseconds * 1e-9);
        assert_time(time(tasks).platform(FLAT).time(), nanoseconds * 1e-9);
    }
}

#[test]
fn a_schedule_has_one_result_on_every_layout_and_every_network() {
    let run = goal(&ring(12, 20));
    let on_links = NETWORKS.map(|network| run.platform(FLAT).over(network));
    for run in on_links.into_iter().chain([run.with("--model loggops")]) {
        assert_eq!(run.assert_same(&["digest", "explanation"], parallel_layouts().step_by(2))["messages"], 240);
    }
}

#[test]
fn a_faulty_schedule_is_refused_at_its_line_or_ends_in_a_deadlock() {
    let cases = [
        ("a: calc 1; a requires b", 4, "`b`"),
        ("a: calc 1; a: calc 2", 4, "`a`"),
        ("a: send 1b to 2", 3, "2"),
        ("a: put 1b to 0", 3, "`put`"),
    ];
    let run = |tasks| goal(&format!("num_ranks 2; rank 0 {{; {tasks}; }}; rank 1 {{; }}")).with("--model loggops");
    for (tasks, line, cause) in cases {
        run(tasks).assert_refused_at(&format!("app.goal:{line}"), cause);
    }
    run("a: calc 1; b: calc 1; a requires b; b requires a").assert_refused("app.goal:");
    assert_contains(&run("a: recv 1b from 1").failure(1), &["deadlock", "app.goal:3"]);
    run("a: calc 1").then("pack --trace app.goal --output packed").assert_refused("graphs of tasks");
}

#[test]
fn times_are_those_of_loggopsim_where_ties_and_lost_dependencies_do_not_matter() {
    for row in rows("peers/goal/sensitivity.tsv").iter().filter(|row| row["all_ranks_causal_same"] == "yes") {
        let parameters = ["L", "o", "g", "G", "O", "S"].map(|name| format!("{name}={}", row[name])).join(",");
        let run = Run::of(&format!("--model loggops --loggops {parameters} --trace"));
        let found = (run.argument(source("../shared/peers/goal").join(&row["file"])).time() * 1e9).round();
        let [least, most] = ["ties_min_ns", "ties_max_ns"].map(|name| row[name].parse::<f64>().unwrap());
        assert!((least..=most).contains(&found), "{found}: {row:?}");
    }
}

#[test]
fn public_traces_have_their_counts_or_are_refused_for_what_they_lack() {
    let lacking = [
        ("goal/lgs2-test.goal", "`put`"),
        ("chakra/feeder-rank0", "the files of the other ranks are missing"),
        ("kineto/ddp-rank0-of-2", "rank 1 is missing"),
        ("kineto/sampled-2-of-128", "rank 2 is missing"),
    ];
    let is_graph = |name: &str| ["goal", "chakra", "kineto"].iter().any(|format| name.starts_with(format));
    for row in rows("traces/truth.tsv").iter().filter(|row| is_graph(&row["trace"])) {
        let path = source("../shared/traces").join(&row["trace"]);
        let check = Run::of("check --json --trace").argument(&path).output();
        if let Some((_, cause)) = lacking.iter().find(|it| it.0 == row["trace"]) {
            let report = report_of(&check, 2);
            assert!(items(&report["problems"]).any(|it| it.as_str().unwrap().contains(cause)), "{report}");
            continue;
        }
        let trace = &report_of(&check, 0)["trace"];
        let calls = trace["calls"].as_object().unwrap();
        let count = |is_it: fn(&str) -> bool| calls.iter().filter(|it| is_it(it.0)).map(|it| number(it.1)).sum();
        let found: [f64; 4] = [
            number(&trace["ranks"]),
            count(|name| name == "send"),
            number(&trace["point_to_point_bytes"]),
            count(|name| !["compute", "send", "recv"].contains(&name)),
        ];
        let expected = ["ranks", "p2p_messages", "p2p_bytes", "collective_calls_all_ranks"];
        assert_eq!(found, expected.map(|name| row[name].parse::<f64>().unwrap()), "{row:?}");

        let is_goal = row["trace"].starts_with("goal");
        let replay =
            Run::of(if is_goal { "--model loggops" } else { "--platform alps" }).with("--trace").argument(&path);
        if row["notes"].contains("unmatched messages") {
            assert_contains(&replay.failure(1), &["deadlock"]);
            continue;
        }
        let time = number(&replay.assert_same(&["digest"], parallel_layouts().take(1))["simulated_time_s"]);
        if is_goal || row["ranks"] == "1" {
            let last_digit = if is_goal { 1e-9 } else { 1e-6 };
            assert!((time - row["wall_s"].parse::<f64>().unwrap()).abs() < last_digit, "{time}: {row:?}");
        }
    }
}

/// A rank that computes for so many microseconds, and then waits in an allreduce until 9 ms have passed.
fn profile(rank: u32, computing: u32) -> String {
    let event = |category: &str, name: &str, lane: u32, [start, end]: [u32; 2], arguments: &str| {
        format!(
            r#"{{"ph":"X","cat":"{category}","name":"{name}","tid":{lane},"ts":{start},"dur":{},"args":{{{arguments}}}}}"#,
            end - start
        )
    };
    let vector = r#""correlation":2,"stream":7,"In msg nelems":262144,"dtype":"Float""#;
    let events = [
        event("cuda_runtime", "cudaLaunchKernel", 1, [0, 0], r#""correlation":1"#),
        event("kernel", "gemm", 7, [0, computing], r#""correlation":1,"stream":7"#),
        event("cuda_runtime", "cudaLaunchKernel", 1, [1, 1], r#""correlation":2"#),
        event("kernel", "ncclDevKernel_AllReduce_Sum_f32_RING_LL", 7, [computing, 9000], vector),
    ];
    format!(
        r#"{{"schemaVersion":1,"distributedInfo":{{"rank":{rank},"world_size":2}},"traceEvents":[{}]}}"#,
        events.join(",")
    )
}

#[test]
fn a_collective_of_kineto_is_simulated_and_not_replayed() {
    let run = Run::of("--trace run --platform alps").file("run/a.json", profile(0, 100));
    run.assert_refused("rank 1 is missing");
    let alone = Run::of("--workload allreduce:bytes=1MiB --ranks 2 --platform alps").time();
    let found = run.file("run/b.json", profile(1, 2000)).time();
    assert!((found - 2e-3 - alone).abs() < alone, "{found} with an allreduce of {alone}");
    // Rank 0 waits 1.9 ms for rank 1, and then both wait for the bytes.
    let mean = &run.report()["explanation"]["mean_rank_s"];
    assert!((number(&mean["late_peer"]) - 0.95e-3).abs() < alone / 4.0 && number(&mean["transfer"]) > 0.0, "{mean}");
    run.file("run/b.json", &profile(1, 2000)[..300]).assert_refused("cut short");
}

#[test]
fn a_study_takes_a_schedule_and_a_training_step() {
    let study = "[[platform]]\nname = 'alps'\nfile = 'alps'\n[[application]]\nname = 'ring'\ntrace = 'app.goal'\n[[application]]\n\
                 name = 'llm'\nranks = 8\nworkload = 'llm:layers=2,hidden=512,heads=8,sequence=64,vocabulary=99,batch=8,dp=8'";
    let run = goal(&ring(4, 2)).file("s.toml", study);
    assert_contains(&run.then("study s.toml").summary(), &["ring, 4 ranks", "llm, 8 ranks on 2 hosts"]);
}
