//! Latencies of messages, open-loop workloads, and victims among congestors.

use serde_json::Value;

use crate::support::{Layout, Run, example, items, number, parallel_layouts};

/// A message of 1,000 bytes takes a microsecond on a link, and two of latency.
const STAR: &str = r#"host = { speed = "1 Gflop/s" }
    network = { topology = "flat", hosts = 16, injection = { bandwidth = "1 GB/s", latency = "1 us" } }
    model = { packet_header = 0, envelope = 0 }"#;

/// Three groups of four hosts.
const DRAGONFLY: &str = r#"host = { speed = "1 Gflop/s" }
    [network]
    topology = "dragonfly"
    routing = "minimal"
    groups = 3
    routers_per_group = 2
    hosts_per_router = 2
    injection = { bandwidth = "1 GB/s", latency = "1 us" }
    local = { bandwidth = "10 GB/s", latency = "1 us" }
    global = { bandwidth = "1 GB/s", latency = "1 us" }"#;

fn open_loop(spec: &str, ranks: u32) -> Run {
    Run::of(&format!("--workload {spec} --ranks {ranks}")).platform(STAR)
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, part: f64) {
    assert!((number(found) / expected - 1.0).abs() <= part, "{found} is not near {expected}");
}

#[test]
fn each_job_has_the_latencies_of_its_own_messages_between_hosts() {
    // Both jobs share the first two hosts. The message from rank 0 to rank 2 stays in its host.
    let run = Run::replay("0 send 1 0 1000; 0 send 2 0 1000; 1 recv 0 0 1000; 2 recv 0 0 1000", STAR)
        .hostfile("node-0\nnode-1\nnode-0\n")
        .file("two.txt", "node-0\nnode-1\n")
        .jobs(
            "[[job]]\nworkload = 'incast:bytes=3000,steps=1,root=1'\nranks = 2\nhostfile = 'two.txt'\nstart = '1 ms'",
        );
    let report = run.with("--network packet").report();
    for (job, expected) in items(&report["jobs"]).zip([3e-6, 5e-6]) {
        assert_eq!(job["message_latency"]["messages"], 1);
        ["mean_s", "median_s", "p99_s"]
            .iter()
            .for_each(|key| assert_near(&job["message_latency"][key], expected, 1e-6));
    }
}

#[test]
fn a_shift_without_contention_waits_at_its_source_as_queueing_theory_says() {
    // The mean wait for a server with Poisson arrivals and a fixed time is load / (2 (1 - load)) of that time. Flows
    // share the link, and so stay for 1 / (1 - load) of it.
    let run = open_loop("shift:offset=1,load=0.6,bytes=1000,duration=4ms", 16);
    for (network, expected) in [("packet", 2e-6 + 1.75e-6), ("flow", 2e-6 + 2.5e-6)] {
        let report = run.with("--no-explain --network").with(network).report();
        assert_near(&report["traffic"]["accepted_load"], 0.6, 0.02);
        assert_near(&report["traffic"]["latency_mean_s"], expected, 0.04);
        assert_near(&report["messages"], 16.0 * 2400.0, 0.02);
        assert_near(&report["message_latency"]["messages"], 16.0 * 1800.0, 0.02);
    }
}

#[test]
fn ranks_share_their_port_and_an_overload_drains_after_the_duration() {
    let report = open_loop("shift:offset=complement,load=2,bytes=20000,duration=20ms", 8)
        .with("--ranks-per-host 2 --network packet")
        .report();
    assert_near(&report["messages"], 8.0 * 1000.0, 0.04);
    assert_near(&report["traffic"]["accepted_load"], 1.0, 0.01);
    assert_near(&report["simulated_time_s"], 40e-3, 0.07);
}

#[test]
fn a_shift_goes_by_the_platforms_groups_wherever_the_ranks_are() {
    for placement in ["block", "random:3"] {
        let run = Run::of("--workload shift:load=0.5,duration=10ms --ranks 12 --network packet --placement");
        let report = run.with(placement).platform(DRAGONFLY).report();
        assert_near(&report["traffic"]["accepted_load"], 0.25 * 4096.0 / 4176.0, 0.01);
    }
}

#[test]
fn an_open_loop_is_the_same_on_every_layout_and_with_any_accounts() {
    for network in ["packet", "flow"] {
        let run = Run::of("--workload uniform:bytes=10000,duration=400us --ranks 24 --network").with(network);
        let (run, fields) = (run.platform(DRAGONFLY), ["digest", "traffic", "message_latency"]);
        let reference = run.assert_same(&fields, parallel_layouts().step_by(3));
        for accounts in ["--no-explain", "--report page.html"] {
            let report = run.with(accounts).on(Layout::Sequential).report();
            fields.iter().for_each(|field| assert_eq!(report[field], reference[field], "{network} {accounts}"));
        }
    }
}

#[test]
fn an_open_loop_in_the_background_lasts_as_long_as_the_others_and_one_beside_it_drains() {
    let jobs = "[[job]]\nworkload = 'uniform:load=0.4,bytes=1000,duration=100us'\nranks = 8\nbackground = true";
    let run = open_loop("shift:offset=1,load=5,bytes=1000,duration=500us,warmup=0", 2).jobs(jobs);
    let report = run.with("--network packet").report();
    assert_near(&report["simulated_time_s"], 2.5e-3, 0.05);
    assert_near(&report["jobs"][0]["slowdown"], 1.0, 1e-9);
    assert_near(&report["jobs"][1]["traffic"]["accepted_load"], 0.4, 0.04);
}

#[test]
fn eager_senders_in_the_background_stay_near_their_receiver() {
    let jobs = "[[job]]\nworkload = 'incast:bytes=1000,steps=1'\nranks = 9\nbackground = true";
    let report = Run::replay("0 sleep 5e-3", STAR).jobs(jobs).with("--network packet").report();
    // The root's link carries 5,000 of them in that time. Unchecked, each sender would make nearly as many.
    assert!((4500.0..6500.0).contains(&number(&report["messages"])), "{}", report["messages"]);
}

#[test]
fn congestion_control_spares_the_victim_of_gpcnet() {
    let slowdown = |control: &str| {
        let run =
            Run::of("--workload gpcnet:victim=latency,steps=4,warmup=20us --ranks 160 --network packet --platform");
        let run = run.argument(example("dragonfly.toml")).with(&format!("--set model.congestion_control={control}"));
        let report = run.report();
        assert_eq!(Vec::from_iter(items(&report["jobs"]).map(|job| number(&job["ranks"]))), [32.0; 5]);
        number(&report["jobs"][0]["slowdown"])
    };
    let (without, with) = (slowdown("none"), slowdown("end-to-end"));
    assert!(without > 3.0 && with < 1.5, "{without} and {with}");
}

#[test]
fn what_cannot_run_or_be_written_is_refused() {
    for (spec, cause) in [
        ("uniform:load=0", "`load` must be a number above 0"),
        ("uniform:bytes=0", "`bytes` must be at least 1"),
        ("uniform:duration=1parsec", "`duration` must be a time"),
        ("uniform:duration=1us,warmup=2us", "longer than the warm-up"),
        ("uniform:bytes=1,load=100 --set network.injection.bandwidth=9GB/s", "raise `bytes` or lower `load`"),
        ("uniform:bytes=1MiB", "takes 1.049 ms on a link; raise `duration`"),
        ("uniform --ranks-per-host 16", "two hosts or more"),
        ("shift:group=16", "`group` must be below 16"),
        ("shift:group=2,offset=1", "either `group` or `offset`"),
        ("shift:grid=4x3,offset=1x1", "must multiply to 16"),
        ("shift:grid=4x4,offset=1", "a number for each axis"),
        ("gpcnet", "needs 30 hosts"),
        ("gpcnet:victim=me", "must be latency, bandwidth, allreduce or all"),
        ("gpcnet:victim=latency --copies 2", "nor have copies"),
    ] {
        open_loop(spec, 16).assert_refused(cause);
    }
    for name in ["uniform", "shift", "gpcnet"] {
        Run::of("write-trace --ranks 64 --workload")
            .with(name)
            .assert_refused(&format!("`{name}`: no trace can hold it"));
    }
}

#[test]
fn a_ring_with_barriers_replays_as_the_trace_that_it_writes() {
    let workload = "--workload ring:steps=5,messages=3,sync=2,bytes=100 --ranks 7";
    let run = Run::of("write-trace --output ring.tit").with(workload);
    run.summary();
    let trace = run.read("ring.tit");
    assert_eq!(["barrier", "isend"].map(|verb| trace.matches(verb).count()), [7 * 2, 7 * 5 * 6]);
    assert_eq!(run.then("--trace ring.tit").platform(STAR).digest(), run.then(workload).platform(STAR).digest());
}
