//! `--emulate-layout`.

use serde_json::Value;

use crate::support::{Layout, Network, Run, assert_contains, number};

const PHOLD: &str = "phold --lps 64 --events-per-lp 2 --remote 0.5 --lookahead 0.1 --end 50";

fn emulated_s(report: &Value) -> f64 {
    number(&report["engine"]["emulated_wall_s"])
}

#[test]
fn every_emulated_layout_gives_the_sequential_result() {
    let halo = Run::of("--workload halo3d:steps=1 --ranks 64 --platform frontier");
    for run in [halo.over(Network::Packet), halo.over(Network::Flow), Run::of(PHOLD)] {
        let reference = run.on(Layout::Sequential).report();
        assert_eq!(reference["engine"].get("emulated_wall_s"), None);
        // The last has more workers than there are LPs with work.
        for layout in ["1x1", "1x3", "2x1", "3x2", "10x10"] {
            let report = run.with("--emulate-layout").with(layout).report();
            assert_eq!(report["digest"], reference["digest"], "{layout}");
            assert_eq!(report["engine"]["events_committed"], reference["engine"]["events_committed"], "{layout}");
            assert_eq!(report["engine"]["emulated_layout"], layout);
        }
    }
}

/// Each message of a ping-pong crosses from one process to the other, however fast this machine is.
#[test]
fn a_chain_between_processes_pays_the_latency_and_the_bandwidth_that_are_set() {
    let trace = "0 send 1 0 8; 1 recv 0 0 8; 1 send 0 0 8; 0 recv 1 0 8; ".repeat(50);
    let pingpong = Run::of("--trace app.tit --platform frontier").file("app.tit", trace.replace("; ", "\n"));
    let slow = pingpong.with("--emulate-layout 4x1 --emulate-latency 1s").report();
    assert!(emulated_s(&slow) > 100.0, "{slow}");
    assert_eq!(slow["engine"]["emulated_latency_s"], 1.0);
    let narrow = pingpong.with("--emulate-layout 4x1 --emulate-bandwidth 1kB/s").report();
    assert!(emulated_s(&narrow) > 2.0, "{narrow}");
    let one_process = pingpong.with("--emulate-layout 1x4 --emulate-latency 1s").report();
    assert!(emulated_s(&one_process) < emulated_s(&slow) / 10.0, "{one_process}");
}

#[test]
fn the_summary_labels_the_time_as_emulated_and_states_the_interconnect() {
    let summary = Run::of(PHOLD).with("--emulate-layout 2x4").summary();
    let line = summary.lines().find(|line| line.starts_with("emulated")).expect(&summary);
    assert_contains(line, &["on 2x4", "2.000 µs", "10 GB/s"]);
}

#[test]
fn an_emulated_run_finds_the_same_deadlock() {
    let stuck = Run::of("--trace app.tit --platform frontier").file("app.tit", "0 recv 1 0 8\n1 recv 0 0 8\n");
    assert_eq!(stuck.with("--emulate-layout 2x2").failure(1), stuck.failure(1));
}

#[test]
fn what_cannot_be_emulated_is_refused() {
    for (options, words) in [
        ("0x4", "1 to 2048 processes"),
        ("2048x64", "65536 workers"),
        ("2x2 --emulate-latency 2s", "at most 1 s"),
        ("2x2 --emulate-bandwidth 1B/s", "at least 1 kB/s"),
        ("2x2 --threads 2", "--threads"),
        ("2x2 --engine sequential", "--engine sequential"),
        ("2x2 --checkpoint saved", "--checkpoint"),
    ] {
        Run::of(PHOLD).with("--emulate-layout").with(options).assert_refused(words);
    }
    crate::support::assert_exits(&Run::of(PHOLD).with("--emulate-layout 8").output(), 2, "such as 32x8");
}
