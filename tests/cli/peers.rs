//! Single packets against two other simulators, on a few of the cases of `benches/PEERS.md`, which has the method.
//!
//! The figures are those of BookSim2 (Jiang et al., ISPASS 2013; booksim/booksim2 at 28f4329) and of htsim
//! (Handley et al., SIGCOMM 2017; Broadcom/csg-htsim at 841d9e7).

use crate::support::{Run, number};

/// A cycle of BookSim2, in which a link carries a flit of 64 bytes.
const CYCLE: f64 = 10e-9;

fn link(cycles: u32) -> String {
    format!("{{ bandwidth = '6.4 GB/s', latency = '{cycles}0 ns' }}")
}

/// With packets of eight flits, and so many flits of buffer on each channel.
fn booksim_platform(network: &str, buffer: u32) -> String {
    let model = format!("{{ packet_payload = 512, packet_header = 0, envelope = 0, buffer = {} }}", 64 * buffer);
    format!("host = {{ speed = '1 Gflop/s' }}\nmodel = {model}\n[network]\ninjection = {}\n{network}", link(2))
}

fn dragonfly(routing: &str) -> String {
    let shape = "topology = 'dragonfly'\ngroups = 9\nrouters_per_group = 4\nhosts_per_router = 2";
    booksim_platform(&format!("{shape}\nrouting = '{routing}'\nlocal = {}\nglobal = {}", link(12), link(102)), 256)
}

/// The accepted load, and the mean latency in cycles.
fn point((platform, ranks, pattern): (&str, u32, &str), load: f64, cycles: u32) -> (f64, f64) {
    let workload = format!("--workload {pattern}load={load},bytes=512,duration={cycles}0ns --ranks {ranks}");
    let report =
        Run::of(&workload).with("--network packet --resolution packet --no-explain").platform(platform).report();
    (number(&report["traffic"]["accepted_load"]), number(&report["traffic"]["latency_mean_s"]) / CYCLE)
}

#[track_caller]
fn assert_within(part: f64, found: f64, peer: f64) {
    assert!((found / peer - 1.0).abs() <= part, "{found} against the peer's {peer}");
}

/// The peer's latency at no load, its half load with the latency there, and its load at saturation.
#[track_caller]
fn assert_like_booksim(case: (&str, u32, &str), idle: f64, (half, loaded): (f64, f64), saturation: f64) {
    assert_within(0.05, point(case, 0.002, 100_000).1, idle);
    assert_within(0.15, point(case, half, 4000).1, loaded);
    let (below, above) = (0.9 * saturation, 1.15 * saturation);
    assert_within(0.04, point(case, below, 6000).0, below);
    assert!(point(case, above, 4000).0 < 0.98 * above);
}

#[test]
fn a_torus_under_tornado_traffic_is_like_booksims() {
    let platform = booksim_platform(&format!("topology = 'torus'\ndimensions = [8, 8]\nlink = {}", link(3)), 64);
    assert_like_booksim((&platform, 64, "shift:grid=8x8,offset=3x3,"), 30.0, (0.15, 40.22), 0.292);
}

#[test]
fn a_fat_tree_under_bit_complement_is_like_booksims() {
    let level = format!("[[network.level]]\nchildren = 4\nparents = 4\nlink = {}\n", link(3));
    let network = format!("topology = 'fat-tree'\nhosts_per_leaf = 4\nrouting = 'random'\n{level}{level}");
    assert_like_booksim((&booksim_platform(&network, 128), 64, "shift:offset=complement,"), 24.0, (0.47, 36.71), 0.92);
}

#[test]
fn a_dragonfly_under_the_group_shift_is_like_booksims_and_adaptive_routing_nears_its_bound() {
    assert_like_booksim((&dragonfly("minimal"), 72, "shift:"), 132.0, (0.06, 136.09), 0.125);
    let load = 0.8 * 0.5625;
    assert_within(0.03, point((&dragonfly("adaptive"), 72, "shift:"), load, 8000).0, load);
}

/// The microseconds until the last of some messages of 2 MB is acknowledged, on htsim's fat-tree of 128 hosts.
fn last_flow(pairs: impl Iterator<Item = (u32, u32)>) -> f64 {
    let link = "{ bandwidth = '100 Gb/s', latency = '1 us' }";
    let platform = format!(
        "host = {{ speed = '1 Gflop/s' }}
        model = {{ packet_payload = 4000, buffer = 60960, envelope = 0, handshake = false, overhead = '0 ns' }}
        [network]
        topology = 'fat-tree'
        routing = 'sprayed'
        hosts_per_leaf = 4
        injection = {link}
        level = [{{ children = 4, parents = 4, link = {link} }}, {{ children = 8, parents = 4, link = {link} }}]"
    );
    let mut lines = Vec::from_iter((0..128).map(|rank| format!("{rank} sleep 0")));
    lines.extend(pairs.map(|(from, to)| format!("{from} isend {to} 0 2e6; {to} irecv {from} 0 2e6")));
    Run::replay(&lines.join("; "), &platform).with("--network packet --resolution packet").time() * 1e6
}

#[test]
fn one_flow_an_incast_and_a_sprayed_permutation_end_as_in_htsim() {
    assert_within(0.02, last_flow([(0, 127)].into_iter()), 176.218);
    assert_within(0.02, last_flow((0..32).map(|sender| (64 + 2 * sender, 0))), 5215.58);
    // The peer's permutation is another random one.
    let mut ring = Vec::from_iter(0..128);
    fastrand::Rng::with_seed(1).shuffle(&mut ring);
    assert_within(0.1, last_flow((0..128).map(|place| (ring[place], ring[(place + 1) % 128]))), 207.0);
}
