//! The topologies that are given cable by cable, on packets. `--nocapture` shows the throughputs.

use crate::support::{NETWORKS, Run, assert_contains, assert_within, number, parallel_layouts};

const LINK: &str = "{ bandwidth = '10 GB/s', latency = '100 ns' }";

const HYPERX: &str = "topology = 'hyperx'\ndimensions = [4, 4]\nhosts_per_router = 4\nlink = LINK";
/// With the hosts that balance it: half of a router's 7 cables, rounded up.
const SLIM_FLY: &str = "topology = 'slim-fly'\nq = 5\nhosts_per_router = 4\nlink = LINK";
const DRAGONFLY_PLUS: &str = "topology = 'dragonfly+'\ngroups = 10\nleaves_per_group = 3\nspines_per_group = 3\n\
                              hosts_per_leaf = 3\nlocal = LINK\nglobal = LINK";
const RAILS: &str =
    "topology = 'rail-optimised'\nhosts_per_leaf = 4\nlevel = [{ children = 4, parents = 4, link = LINK }]";
const PLANES: &str =
    "topology = 'multi-plane'\nhosts_per_leaf = 4\nlevel = [{ children = 4, parents = 2, link = LINK }]";
const RING: &str = "topology = 'graph'\nhosts_per_switch = 2\nlink = LINK\n\
                    edges = \"0 1\\n1 2\\n2 3\\n3 4\\n4 5\\n5 6\\n6 7\\n7 8\\n8 0\"";

const WAXMAN: &str = "topology = 'waxman'\nrouters = 20\nhosts_per_router = 2\nlink = LINK";

/// Each with its ranks, one for each port.
const ALL: [(&str, u32); 7] =
    [(HYPERX, 64), (SLIM_FLY, 200), (DRAGONFLY_PLUS, 90), (RAILS, 32), (PLANES, 32), (RING, 18), (WAXMAN, 40)];

fn on(network: &str, workload: &str) -> Run {
    let (ports, ranks) =
        (if [RAILS, PLANES].contains(&network) { 2 } else { 1 }, ALL.iter().find(|it| it.0 == network).unwrap().1);
    let injection = LINK.replace(" }", &format!(", ports = {ports} }}"));
    let host = format!(
        "host = {{ speed_per_core = '1 Gflop/s', cores = {ports} }}\nmodel = {{ packet_header = 0, envelope = 0 }}"
    );
    let platform = format!("{host}\n[network]\ninjection = {injection}\n{}", network.replace("LINK", LINK));
    Run::of(&format!("--workload {workload} --ranks {ranks} --ranks-per-host {ports}")).platform(&platform)
}

fn accepted(network: &str, routing: &str, pattern: &str, load: f64) -> f64 {
    let run = on(network, &format!("{pattern}load={load},duration=400us"));
    let report = run.with(&format!("--no-explain --set network.routing={routing}")).report();
    let found = number(&report["traffic"]["accepted_load"]);
    println!("{} {routing} {pattern} {found:.3} of {load:.3}", network.lines().next().unwrap());
    found
}

/// The network takes `part` or more of the `ideal` load, if it is offered a tenth more than that.
#[track_caller]
fn assert_saturates(network: &str, routing: &str, pattern: &str, part: f64, ideal: f64) {
    let found = accepted(network, routing, pattern, 1.1 * ideal);
    assert!((part * ideal..1.03 * ideal).contains(&found), "{found} is not from {part} to 1 times {ideal}");
}

#[test]
fn a_hyperx_takes_uniform_traffic_whole_and_a_shift_by_detours() {
    assert_saturates(HYPERX, "minimal", "uniform:", 0.9, 63.0 / 64.0);
    // The hosts of a router share the one cable to the next.
    assert_saturates(HYPERX, "minimal", "shift:grid=4x4x4,offset=0x1x0,", 0.97, 1.0 / 4.0);
    assert_saturates(HYPERX, "valiant", "shift:grid=4x4x4,offset=0x1x0,", 0.85, 1.0 / 2.0);
}

#[test]
fn a_slim_fly_loads_all_cables_alike() {
    // From a router, 7 others are one cable away and 42 two.
    assert_saturates(SLIM_FLY, "minimal", "uniform:", 0.9, 7.0 / (4.0 * 4.0 * (7.0 + 2.0 * 42.0) / 199.0));
}

#[test]
fn a_dragonfly_plus_takes_uniform_traffic_whole_and_a_group_shift_by_detours() {
    assert_saturates(DRAGONFLY_PLUS, "minimal", "uniform:", 0.85, 1.0);
    assert_saturates(DRAGONFLY_PLUS, "minimal", "shift:group=9,", 0.97, 1.0 / 9.0);
    // One global cable leads there, and the other 8 take two each.
    assert_saturates(DRAGONFLY_PLUS, "adaptive", "shift:group=9,", 0.7, (1.0 + 8.0 / 2.0) / 9.0);
}

#[test]
fn rails_and_planes_get_their_taper() {
    assert_saturates(RAILS, "adaptive", "shift:offset=8,", 0.9, 1.0);
    assert_saturates(PLANES, "adaptive", "shift:offset=8,", 0.9, 0.5);
}

#[test]
fn a_ring_from_an_edge_list_does_not_deadlock() {
    // A cable carries 1 + 2 + 3 + 4 pairs of switches, each with 4 of the 17 shares that a host sends.
    let ideal = 17.0 / 40.0;
    assert!((0.9 * ideal..ideal).contains(&accepted(RING, "minimal", "uniform:", 0.98 * ideal)));
    // Beyond that, pauses spread round the ring and it carries less, but it keeps moving.
    assert!(accepted(RING, "minimal", "uniform:", 1.0) > 0.5 * ideal);
}

#[test]
fn trains_that_take_detours_end_about_when_their_packets_would() {
    for network in [SLIM_FLY, HYPERX, DRAGONFLY_PLUS] {
        let run = on(network, "permutation:bytes=2MiB,steps=1");
        assert_within(run.time(), run.with("--resolution packet").time(), 0.15);
    }
}

#[test]
fn each_has_one_digest_on_every_layout_and_is_drawn() {
    for (turn, (network, _)) in ALL.into_iter().enumerate() {
        let run = on(network, "permutation:bytes=200000,steps=3");
        run.assert_same(&["digest"], parallel_layouts());
        run.over(NETWORKS[1]).assert_same(&["digest"], parallel_layouts().skip(turn % 3).take(1));
        run.with("--report run.html").summary();
        assert_contains(&run.read("run.html"), &["id=\"heat\"", "<svg"]);
    }
}

#[test]
fn a_random_graph_joins_all_hosts_and_depends_on_its_seed_alone() {
    let run = on(WAXMAN, "alltoall:bytes=10000");
    for law in ["waxman", "barabasi-albert", "small-world"] {
        let of_seed = |seed| run.with(&format!("--set network.topology={law} --set network.seed={seed}")).digest();
        assert!(of_seed(1) == of_seed(1) && of_seed(1) != of_seed(2), "{law}");
    }
    assert_contains(&run.summary(), &["Routing is adaptive"]);
    run.with("--set network.rewiring=0.5").assert_refused("`rewiring` for `small-world`");
    run.with("--set network.links_per_router=10").assert_refused("more than twice");
}

#[test]
fn traffic_goes_round_a_cable_that_is_cut() {
    let run = on(RING, "alltoall:bytes=100000");
    let (whole, platform) = (run.time(), run.read("platform.toml"));
    let cut = run.file("platform.toml", platform + "\n[[fault]]\nlink = ['0', '1']\n");
    let cut = number(&cut.assert_same(&["digest"], parallel_layouts().take(1))["simulated_time_s"]);
    // The middle of the line that is left carries 8 x 10 messages of 10 µs.
    assert!(whole < 800e-6 && (800e-6..1000e-6).contains(&cut), "{whole} {cut}");
}

#[test]
fn a_study_finds_the_file_of_a_graph_and_notices_when_it_changes() {
    let platform = format!(
        "host.speed = '1 f'\n[network]\ntopology = 'graph'\nfile = 'cables'\ninjection = {LINK}\nlink = {LINK}"
    );
    let study = "application = [{ name = 'a', workload = 'ring', ranks = 2 }]\nplatform = [{ name = 'p', file = 'site/p.toml' }]";
    let run = Run::of("study in/s.toml").file("in/s.toml", study).file("in/site/p.toml", platform);
    let time = |cables: &str| number(&run.file("in/site/cables", cables).report()["cases"][0]["time"]["mean_s"]);
    assert!(time("n1 a\nn2 a") < time("n1 a\nn2 b\na b"));
}
