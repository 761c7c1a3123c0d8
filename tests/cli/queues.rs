//! What a run on packets reports beside its time: queues, detours, stalls, latencies, the network and its defaults.

use serde_json::{Value, json};

use crate::support::{FLAT, Run, assert_contains, items, number, on_all_ranks, parallel_layouts};

/// Nine groups of four routers of two hosts, with links of 1 GB/s and 1 us.
pub const DRAGONFLY: &str = "host = { speed = '1 Gflop/s' }
[network]
topology = 'dragonfly'
groups = 9
routers_per_group = 4
hosts_per_router = 2
injection = { bandwidth = '1 GB/s', latency = '1 us' }
local = { bandwidth = '1 GB/s', latency = '1 us' }
global = { bandwidth = '1 GB/s', latency = '1 us' }
";

/// Hosts of eight cores and eight ports.
const WITH_PORTS: &str = "[host]
speed_per_core = '1 Gflop/s'
cores = 8
shared_memory = { bandwidth = '450 GB/s', latency = '2 us' }
[network]
topology = 'flat'
hosts = 8
injection = { bandwidth = '50 GB/s', latency = '1 us', ports = 8 }
";

fn on_dragonfly(workload: &str) -> Run {
    Run::of(&format!("--workload {workload} --ranks 72")).platform(DRAGONFLY)
}

fn sentences(report: &Value) -> String {
    Vec::from_iter(items(&report["assumptions"]).map(|sentence| sentence.as_str().unwrap())).join("\n")
}

#[test]
fn of_two_packets_that_meet_one_waits_for_the_other() {
    let replay = Run::replay("0 send 2 0 920; 1 send 2 0 920; 2 recv 0 0 920; 2 recv 1 0 920", FLAT);
    let report = replay.with("--network packet").report();
    // With its header and its envelope, a packet fills the link for 1 us.
    let queues =
        json!({ "packets": 2, "mean_wait_s": 0.5e-6, "detour_share": 0.0, "stalled_links": 0, "most_stalled": [] });
    assert_eq!(report["queues"], queues);
    let latency = &report["message_latency"];
    assert_eq!(latency["messages"], 2);
    assert!((number(&latency["p99_s"]) - number(&latency["median_s"]) - 1e-6).abs() < 1e-11, "{latency}");

    let flows = replay.with("--network flow").report();
    assert!(["queues", "message_latency", "resolution"].iter().all(|field| flows.get(field).is_none()), "{flows}");
}

#[test]
fn a_lone_message_waits_in_no_queue() {
    let report = Run::replay("0 send 1 0 16000000; 1 recv 0 0 16000000", FLAT).with("--network packet").report();
    assert_eq!(report["queues"]["mean_wait_s"], 0.0);
}

#[test]
fn the_share_of_detours_follows_the_routing() {
    let share = |routing| {
        let replay = on_dragonfly("permutation:bytes=100000,steps=1").with(&format!("--set network.routing={routing}"));
        number(&replay.report()["queues"]["detour_share"])
    };
    let [minimal, adaptive, valiant] = ["minimal", "adaptive", "valiant"].map(share);
    assert!(minimal == 0.0 && 0.0 < adaptive && adaptive < valiant && valiant <= 1.0, "{adaptive} {valiant}");
}

#[test]
fn an_incast_stalls_links_and_every_layout_and_output_says_so() {
    let replay = on_dragonfly("incast:bytes=300000,steps=1").with("--resolution packet");
    let report = replay.assert_same(&["queues", "message_latency"], parallel_layouts().step_by(2));
    assert_eq!((&report["network"], &report["resolution"]), (&json!("packet"), &json!("packet")));
    let (queues, worst) = (&report["queues"], &report["queues"]["most_stalled"][0]);
    assert_eq!(queues["packets"], 71 * 300_000u64.div_ceil(4096));
    let shares = Vec::from_iter(items(&queues["most_stalled"]).map(|link| number(&link["stalled_share"])));
    assert!(shares.len() == 10 && number(&queues["stalled_links"]) > 10.0, "{queues}");
    assert!(shares.is_sorted_by(|a, b| a >= b) && (0.5..1.0).contains(&shares[0]), "{queues}");

    let name = worst["name"].as_str().unwrap();
    let lines = ["network         packet, resolution packet", "\nmessage latency mean ", "in queues", name];
    assert_contains(&replay.with("--report run.html").summary(), &lines);
    let page = replay.read("run.html");
    assert_contains(&page, &["packet, resolution packet", "99th percentile", &name.replace('>', "&gt;")]);
    if cfg!(feature = "hdf5") {
        replay.with("--output run.h5").summary();
        assert_contains(&replay.then("report run.h5 --report again.html").summary(), &lines);
        assert_eq!(replay.read("again.html"), page);
    }
}

#[test]
fn each_job_has_its_own_latencies() {
    let replay = Run::replay("0 send 1 0 8; 1 recv 0 0 8", FLAT).with("--network packet");
    let replay =
        replay.file("long.tit", "0 send 1 0 1e6\n1 recv 0 0 1e6").jobs("[[job]]\nname = 'long'\ntrace = 'long.tit'");
    let report = replay.report();
    let medians = Vec::from_iter(items(&report["jobs"]).map(|job| number(&job["message_latency"]["median_s"])));
    assert!(medians[0] < 20e-6 && medians[1] > 1e-3 && report.get("message_latency").is_none(), "{report}");
    assert_contains(&replay.summary(), &["\nmessage latency long: mean 1.0"]);
}

#[test]
fn an_open_loop_has_its_load_in_every_output_and_no_critical_path() {
    let replay = on_dragonfly("uniform:load=0.2,bytes=4096,duration=2ms");
    let report = replay.report();
    let traffic = &report["traffic"];
    assert!(traffic["offered_load"] == 0.2 && (0.19..0.21).contains(&number(&traffic["accepted_load"])), "{traffic}");
    assert_eq!(traffic["latency_mean_s"], report["message_latency"]["mean_s"]);
    let summary = replay.with("--report run.html").summary();
    assert_contains(&summary, &["\nload            20% offered", "The run is open-loop", "\nbusiest links"]);
    let page = replay.read("run.html");
    assert_contains(&page, &["accepted load", "The run is open-loop"]);
    assert!(!summary.contains("mean rank") && !page.contains("mean rank"), "{summary}");
}

#[test]
fn weights_stand_in_the_way_of_packets_only_where_they_were_asked_for() {
    let replay = on_dragonfly("incast:bytes=8").with("--network packet");
    assert_contains(
        &sentences(&replay.with("--model plain").report()),
        &["`weighted` shares have no effect on packets"],
    );
    replay.with("--set model.weighted=true").assert_refused("cannot honour `weighted` shares");
}

#[test]
fn a_large_allreduce_uses_every_port_on_packets_alone() {
    let replay = Run::of("--workload allreduce:bytes=1GiB,steps=1 --ranks 64 --ranks-per-host 8").platform(WITH_PORTS);
    // Each way, 7/8 of the vector is copied inside a host, and 7/8 of it leaves the host with the packets' headers.
    let (each_way, with_headers) = (0.875 * f64::from(1 << 30), 4160.0 / 4096.0);
    let least = 2.0 * each_way * (1.0 / 450e9 + with_headers / (8.0 * 50e9));
    let report = replay.report();
    assert!((least..1.02 * least).contains(&number(&report["simulated_time_s"])), "{report}");
    assert_contains(&sentences(&report), &["a leader for each port", "`allreduce_one_leader_below` is 64 KiB"]);
    for options in
        ["--network flow", "--set model.allreduce_one_leader_below=2GiB", "--set model.allreduce_two_levels_below=2GiB"]
    {
        let report = replay.with(options).report();
        assert!(number(&report["simulated_time_s"]) > 4.0 * least, "{options}: {report}");
        assert!(!sentences(&report).contains("allreduce_one_leader_below` is"), "{options}: {report}");
    }
}

#[test]
fn a_default_is_named_until_the_platform_states_it() {
    let replay = Run::replay(&on_all_ranks(4, &["allreduce 8 0"]), DRAGONFLY).with("--ranks-per-host 2");
    let unstated = sentences(&replay.report());
    let mut stated = replay.clone();
    for (key, value, words) in [
        ("network.routing", "adaptive", "by default `routing` is adaptive"),
        ("network.injection.message_rate", "100 M/s", "`message_rate` is 100 million"),
        ("model.packet_payload", "4 KiB", "`packet_payload` is 4 KiB"),
        ("model.packet_header", "64", "`packet_header` is 64 B"),
        ("model.buffer", "64 KiB", "`buffer` is 64 KiB"),
        ("model.congestion_control", "none", "and `congestion_control` is none."),
        ("model.overhead", "100 ns", "`overhead` is 100"),
        ("model.eager_below", "64 KiB", "`eager_below` is 64 KiB"),
        ("model.envelope", "16", "`envelope` is 16 B"),
        ("model.noise", "[]", "`noise` is none"),
        ("model.collectives", "scalable", "`collectives` is scalable"),
        ("host.memory.bandwidth", "100 GB/s", "`host.memory` is not stated, so the ranks of a host do not compete"),
        ("host.shared_memory", "{ bandwidth = '9 GB/s', latency = '1 us' }", "copies a message at 10"),
    ] {
        assert_contains(&unstated, &[words]);
        stated = stated.with("--set").argument(format!("{key}={value}"));
    }
    let stated = sentences(&stated.report());
    assert!(!stated.to_lowercase().contains("not stated"), "{stated}");

    let apart = sentences(&Run::replay("0 send 1 0 8; 1 recv 0 0 8", DRAGONFLY).report());
    assert!(!apart.contains("memory") && !apart.contains("collectives"), "{apart}");
}

#[test]
fn check_shows_the_network_in_force() {
    let check = Run::of("check").platform(DRAGONFLY);
    for (options, network, routing) in [
        ("", "packet", "adaptive"),
        ("--network flow", "flow", "minimal"),
        ("--set model.window=4096", "flow", "minimal"),
    ] {
        let report = check.with(options).report();
        assert_eq!([&report["model"]["network"], &report["platform"]["routing"]], [network, routing]);
        assert_contains(&check.with(options).summary(), &[&format!("\n  {:<27} {network}\n", "network")]);
    }
}

#[test]
fn a_batch_job_keeps_the_network_and_the_resolution() {
    let job = Run::of("slurm replay --folder job --print -- --workload incast --ranks 4").platform(DRAGONFLY);
    assert_contains(&job.with("--network packet --resolution 4").summary(), &["--network packet --resolution 4"]);
    job.with("--network packet --set model.window=4096").assert_refused("cannot honour a `window`");
}

/// A dragonfly that states no routing, against a fat-tree that states none.
fn study(top: &str) -> Run {
    let fat_tree = "host = { speed = '1 Gflop/s' }\n[network]\ntopology = 'fat-tree'\nhosts_per_leaf = 8\n\
                    injection = { bandwidth = '1 GB/s', latency = '1 us' }\n\
                    level = [{ children = 9, parents = 4, link = { bandwidth = '1 GB/s', latency = '1 us' } }]";
    let text = format!(
        "{top}\nsensitivity = false\n\
         platform = [{{ name = 'tree', file = 'tree.toml' }}, {{ name = 'fly', file = 'fly.toml' }}]\n\
         application = [{{ name = 'app', workload = 'permutation:bytes=100000,steps=1', ranks = 72 }}]\n"
    );
    Run::of("study study.toml").file("study.toml", text).file("tree.toml", fat_tree).file("fly.toml", DRAGONFLY)
}

#[test]
fn a_study_runs_on_the_network_that_it_states_and_reuses_no_point_of_another() {
    let (study, mut times) = (study(""), Vec::new());
    let text = study.read("study.toml");
    for (top, options, shown) in [
        ("network = 'flow'", "--network flow", json!(["flow", null, "minimal"])),
        ("", "", json!(["packet", "auto", "adaptive"])),
        ("resolution = 1", "--resolution 1", json!(["packet", "1", "adaptive"])),
    ] {
        let report = study.file("study.toml", format!("{top}{text}")).report();
        let fly = &report["platforms"][1];
        assert_eq!(json!([fly["network"], fly["resolution"], fly["routing"]]), shown);
        assert_eq!(report["differences"], json!([]));
        let alone = study.then("--workload permutation:bytes=100000,steps=1 --ranks 72 --platform fly.toml");
        times.push(number(&report["cases"][1]["time"]["mean_s"]));
        assert_eq!(times.last(), Some(&alone.with(options).time()), "{top}");
    }
    assert!(times[0] != times[1] && times[1] != times[2], "{times:?}");
    assert_contains(&study.summary(), &["packet, resolution 1  adaptive"]);
}

#[test]
fn a_study_refuses_a_network_a_resolution_or_a_class_that_there_is_not() {
    study("network = 'fluid'").assert_refused_at("study.toml:1", "one of `packet`, `flow`");
    study("resolution = 0").assert_refused_at("study.toml:1", "the most trains of a message");
    let other = "condition = [{ name = 'busy', job = [{ workload = 'incast', ranks = 2, class = 'bulk' }] }]";
    study(other).assert_refused_at("study.toml:1", "has no traffic class `bulk`");
}
