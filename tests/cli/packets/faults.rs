//! Faults and profiles that packets meet. Envelopes and acknowledgements take the latency of the route without faults.

use super::at;
use crate::faults::{TREE, TRIANGLE, broken, ping};
use crate::support::{FLAT, HOP, L, Network::Packet, RING, Run, assert_contains, assert_within};

fn wire() -> f64 {
    Packet.wire(999_984)
}

/// The time of a message whose usual route has so many `hops`, and whose bytes take `further` ones and so many `turns`.
fn long(hops: f64, further: f64, turns: f64) -> f64 {
    Packet.long(hops * HOP, turns * wire()) + further * HOP
}

/// For faults from the start, which change no rate in the middle of a train.
#[track_caller]
fn assert_takes(replay: Run, expected: f64) {
    for resolution in ["packet", "auto"] {
        assert_within(at(resolution, &replay).time(), expected, 1e-6);
    }
}

/// What is in a port's output buffer keeps the rate that it entered at. That is up to 9 of the 245 packets, or
/// a train or two.
#[track_caller]
fn assert_takes_about(replay: Run, expected: f64) {
    for (resolution, part) in [("packet", 9.0 / 245.0), ("auto", 0.1)] {
        assert_within(at(resolution, &replay).time(), expected, part);
    }
}

#[test]
fn a_slow_link_holds_packets_from_the_start_or_from_its_time() {
    assert_takes(ping(FLAT, 1, &["link = ['node-1', 'switch']; slow_to = 0.25"]), long(2.0, 0.0, 4.0));
    assert_takes(ping(FLAT, 1, &["link = ['node-2', 'switch']; slow_to = 0.25"]), long(2.0, 0.0, 1.0));
    assert_takes(ping(FLAT, 1, &["switch = 'switch'; slow_to = '50%'"]), long(2.0, 0.0, 2.0));
    assert_takes_about(ping(FLAT, 1, &["switch = 'switch'; slow_to = 0.5; at = '530 us'"]), long(2.0, 0.0, 1.5));
}

#[test]
fn a_fault_meets_the_last_bytes_of_a_long_message() {
    let late = |keys: &str| {
        let fault = format!("link = ['node-1', 'switch']; at = '99 ms'{keys}");
        broken("0 send 1 0 100000000; 1 recv 0 0 100000000", FLAT, &[&fault])
    };
    let [exact, usual, whole] = ["packet", "auto", "1"].map(|it| at(it, &late("; slow_to = 0.01")).time());
    assert!(exact > 0.3);
    [usual, whole].into_iter().for_each(|time| assert_within(time, exact, 0.03));
    assert_contains(&at("auto", &late("")).failure(1), &["cut off"]);
}

#[test]
fn packets_go_the_long_way_round_a_cut_ring() {
    assert_takes(ping(RING, 1, &["link = ['node-0', 'node-1']"]), long(1.0, 6.0, 1.0));
    assert_takes(ping(RING, 2, &["switch = 'router-1'"]), long(2.0, 4.0, 1.0));
    // Half is through when the link is cut, and the other half meets a link of half the bandwidth.
    let faults = ["link = ['router-0', 'router-1']; at = '518 us'", "link = ['router-4', 'router-5']; slow_to = 0.5"];
    assert_takes_about(ping(RING, 1, &faults), long(1.0, 6.0, 1.5));
}

#[test]
fn a_cut_cable_leaves_its_twin_and_a_cut_pair_of_groups_a_third_group() {
    for routing in ["minimal", "adaptive"] {
        let platform = format!("{TRIANGLE}routing = '{routing}'\n");
        for (keys, further) in [("; cable = 0", 0.0), ("; cable = 1", 0.0), ("", 1.0)] {
            assert_takes(
                ping(&platform, 2, &[&format!("link = ['group-0', 'group-1']{keys}")]),
                long(3.0, further, 1.0),
            );
        }
    }
}

#[test]
fn only_adaptive_routing_avoids_a_slow_link() {
    let slow = ["link = ['group-0', 'group-1']; slow_to = 0.1"];
    assert_takes(ping(&format!("{TRIANGLE}routing = 'minimal'\n"), 2, &slow), long(3.0, 0.0, 10.0));
    // Packets take the slow cables until their queues show it, and the last may wait for a few others there.
    assert_within(at("packet", &ping(TRIANGLE, 2, &slow)).time(), long(3.0, 1.0, 1.0), 0.1);
}

#[test]
fn a_dead_spine_halves_a_fat_tree_even_if_packets_were_in_it() {
    let trace = "0 send 2 0 999984; 1 send 3 0 999984; 2 recv 0 0 999984; 3 recv 1 0 999984";
    assert_takes(broken(trace, TREE, &[]), long(4.0, 0.0, 1.0));
    assert_takes(broken(trace, TREE, &["switch = 'switch-2-0'"]), long(4.0, 0.0, 2.0));
    assert_takes_about(broken(trace, TREE, &["switch = 'switch-2-0'; at = '553 us'"]), long(4.0, 0.0, 1.5));
}

#[test]
fn a_host_with_a_dead_port_uses_its_other_one() {
    let platform = FLAT.replace("\"5 us\"", "\"5 us\", ports = 2");
    let faults = ["link = ['node-0', 'switch']; cable = 0", "link = ['node-0', 'switch']; cable = 1; slow_to = 0.5"];
    assert_takes(ping(&platform, 1, &faults), long(2.0, 0.0, 2.0));
}

#[test]
fn senders_that_are_held_back_go_on_when_their_port_dies() {
    let platform = FLAT.replace("\"5 us\"", "\"5 us\", ports = 2") + "[model]\ncongestion_control = 'end-to-end'\n";
    let burst = |from| format!("{from} send 0 0 60000; 0 recv {from} 0 60000; ").repeat(8);
    let trace: String = (1..=4).map(burst).collect();
    let replay = broken(&trace, &platform, &["link = ['node-1', 'switch']; cable = 0; at = '500 us'"]);
    assert_takes_about(replay, L + 32.0 * Packet.wire(60_000));
}

#[test]
fn a_cut_in_the_middle_of_a_message_names_who_is_isolated() {
    let halves = ["link = ['node-1', 'node-2']", "link = ['node-3', 'node-4']; at = '0.5 ms'"];
    let phrases = ["at 0.0005", "`node-0` is cut off from rank 1 on `node-2`", "faults isolate `node-2`, `node-3`"];
    assert_contains(&at("packet", &ping(RING, 2, &halves)).failure(1), &phrases);
}

#[test]
fn packets_follow_the_profiles_of_a_link() {
    let replay = |kind: &str, profile: &str| {
        let platform = format!(
            "<platform version='4.1'><zone id='z' routing='Full'><host id='a' speed='1Gf'/><host id='b' speed='1Gf'/>
            <link id='l' bandwidth='1GBps' latency='5us' {kind}_file='p.txt'/>
            <route src='a' dst='b'><link_ctn id='l'/></route></zone></platform>"
        );
        Run::replay("0 send 1 0 999984; 1 recv 0 0 999984", &platform).file("p.txt", profile).with("--model hpc")
    };
    assert_takes(replay("bandwidth", "0 0.25e9"), long(1.0, 0.0, 4.0));
    assert_takes_about(replay("bandwidth", "518e-6 0.5e9"), long(1.0, 0.0, 1.5));
    assert_takes(replay("latency", "1e-6 20e-6"), long(1.0, 3.0, 1.0));
    assert_takes(replay("state", "1e-6 0\n2e-6 1\n2e-3 0"), long(1.0, 0.0, 1.0));
    assert_contains(&replay("state", "5e-4 0").failure(1), &["`a` is cut off from rank 1 on `b`", "`l`"]);
}
