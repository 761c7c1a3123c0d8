//! Collectives on GPUs, and reduction in the switches.

use serde_json::Value;

use crate::support::{Run, assert_within, example, number, parallel_layouts};

const LINK: f64 = 450e9 * 0.775;
const PORT: f64 = 50e9 * 0.955;
const GIB: f64 = (1 << 30) as f64;

/// On hosts of eight GPUs, each with a port.
fn on_h100(workload: &str, ranks: u32) -> Run {
    Run::of(&format!("--workload {workload} --ranks {ranks} --platform")).argument(example("h100.toml"))
}

fn algorithm(report: &Value) -> &str {
    report["algorithms"][0]["algorithm"].as_str().unwrap()
}

#[test]
fn a_large_ring_runs_at_the_rate_of_its_links_or_of_all_ports() {
    let inside = on_h100("allgather:bytes=1GiB", 8).report();
    assert_eq!((algorithm(&inside), &inside["hosts"]), ("ring, Simple", &1.into()));
    assert_within(number(&inside["simulated_time_s"]), 7.0 * GIB / LINK, 0.01);
    let halved = on_h100("allgather:bytes=1GiB", 32).with("--set network.injection.bandwidth=200Gb/s");
    assert_within(halved.time(), 31.0 * GIB / 8.0 / (PORT / 2.0), 0.01);
}

#[test]
fn a_small_ring_between_hosts_takes_two_steps_in_a_round_trip() {
    let run = on_h100("allgather:bytes=8", 64).with("--set model.nccl.protocols=['simple']");
    let [near, far] = [10, 20].map(|factor| run.with(&format!("--set model.nccl.port_step_factor={factor}")).time());
    // All 63 steps pay for the latency, although the way round crosses the network only 7 times.
    assert_within(far - near, 63.0 * 10.0 * 14e-6, 0.01);
}

#[test]
fn the_size_chooses_the_algorithm_and_the_protocol() {
    let chosen =
        |bytes: &str, ranks| algorithm(&on_h100(&format!("allreduce:bytes={bytes}"), ranks).report()).to_owned();
    assert_eq!(
        [chosen("8", 128), chosen("64MiB", 32), chosen("16GiB", 32)],
        ["tree, LL", "ring, LL128", "ring, Simple"]
    );
    assert_eq!(chosen("1GiB", 8), "reduction in the GPUs' switch");
}

#[test]
fn a_slow_port_holds_up_the_whole_ring() {
    let run = on_h100("allgather:bytes=64MiB", 32);
    let platform =
        crate::support::read(example("h100.toml")) + "[[fault]]\nlink = ['node-1', 'switch-1-0']\nslow_to = 0.25\n";
    let slowed = run.then("--workload allgather:bytes=64MiB --ranks 32").platform(&platform);
    assert_within(slowed.time(), 31.0 * GIB / 16.0 / 8.0 / (50e9 / 4.0), 0.05);
    assert!(slowed.time() > 3.0 * run.time());
}

#[test]
fn a_folded_ring_takes_the_time_of_the_plain_one_on_every_layout() {
    let run = on_h100("allgather:bytes=8MiB", 128);
    let (folded, plain) =
        (run.assert_same(&["digest"], parallel_layouts()), run.with("--set model.nccl.fold=false").report());
    assert_within(number(&folded["simulated_time_s"]), number(&plain["simulated_time_s"]), 0.01);
    assert!(number(&folded["messages"]) < 0.6 * number(&plain["messages"]));
}

#[test]
fn switches_that_reduce_halve_what_a_port_carries_for_nccl_and_for_mpi() {
    let reducing = "--set model.switch_reduction=true";
    let of_nccl = on_h100("allreduce:bytes=1GiB", 64).with("--set network.injection.bandwidth=100Gb/s");
    let of_mpi = Run::of("--workload allreduce:bytes=16MiB --ranks 64 --platform").argument(example("fat-tree.toml"));
    for run in [of_nccl, of_mpi] {
        let report = run.with(reducing).assert_same(&["digest"], parallel_layouts().take(1));
        assert_eq!(algorithm(&report), "reduction in the switches");
        assert_within(number(&report["simulated_time_s"]), run.time() / 2.0, 0.15);
    }
}

#[test]
fn the_hosts_of_a_scale_up_domain_need_no_port() {
    let run = on_h100("allgather:bytes=256MiB", 32).with("--set network.injection.bandwidth=10Gb/s");
    assert_within(run.with("--set host.gpu.links.hosts=4").time(), 31.0 * GIB / 4.0 / LINK, 0.01);
    assert!(run.time() > 10.0 * 31.0 * GIB / 4.0 / LINK);
}

#[test]
fn a_larger_domain_does_not_multiply_the_time_of_a_tree() {
    let run = on_h100("allreduce:bytes=1GiB", 256);
    assert!(run.with("--set host.gpu.links.hosts=8").time() < 1.25 * run.time());
}

#[test]
fn small_calls_use_switches_that_reduce_on_any_number_of_hosts() {
    for (bytes, ranks) in [("1MiB", 24), ("8", 512)] {
        let run = on_h100(&format!("allreduce:bytes={bytes}"), ranks).with("--set model.switch_reduction=true");
        assert_eq!(algorithm(&run.report()), "reduction in the switches", "{bytes} on {ranks}");
    }
}

#[test]
fn an_uneven_all_to_all_pays_only_for_the_ways_that_its_bytes_take() {
    let time_to = |peer: fn(usize) -> usize| {
        let line = |rank| {
            let sizes = (0..16).map(|other| if other == peer(rank) { " 268435456" } else { " 0" });
            format!("{rank} alltoallv 268435456{0} 268435456{0} 6 6\n", String::from_iter(sizes))
        };
        let run = Run::of("--trace app.tit --set model.collectives=nccl --platform").argument(example("h100.toml"));
        run.file("app.tit", String::from_iter((0..16).map(line))).time()
    };
    assert!(time_to(|rank| rank) < 50e-6);
    assert_within(time_to(|rank| rank ^ 1), GIB / 4.0 / LINK, 0.05);
    assert_within(time_to(|rank| rank ^ 8), GIB / 4.0 / PORT, 0.05);
}

#[test]
fn a_platform_can_keep_to_mpi() {
    let report = on_h100("allreduce:bytes=1MiB", 16).with("--set model.collectives=mpich").report();
    assert_eq!(report["collectives"]["selector"], "mpich");
}
