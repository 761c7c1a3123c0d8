//! The allreduce that has a leader for each port.

use std::collections::BTreeMap;

use topologies::{PortRule, Ports};

use super::case::Case;
use super::run::run;
use super::*;

const LARGE: u64 = 64 << 10;

fn on_all_ports() -> Algorithms {
    let mut algorithms = Algorithms::from(Selector::Scalable);
    algorithms.thresholds.allreduce_one_leader = Some(LARGE);
    algorithms
}

fn port_of(world: &Mapping, count: u16, rule: PortRule, rank: u32) -> u16 {
    let seat = world.seat(rank);
    Ports { count, rule, ..Ports::default() }.of_rank(seat.index, world.ranks_on(seat.occupied))
}

/// The communicator of `ranks`, on hosts with `count` ports.
fn communicator(world: &Mapping, count: u16, rule: PortRule, ranks: &[u32]) -> Mapping {
    let mut mapping = Mapping::from_hosts(ranks.iter().map(|&rank| world.seat(rank).occupied).collect());
    mapping.note_ports(|member| port_of(world, count, rule, ranks[member as usize]));
    mapping
}

/// The messages and the bytes that leave each port of the first host, among `ranks` on hosts with four ports.
fn sent_by_port(world: &Mapping, rule: PortRule, ranks: &[u32], bytes: u64) -> Vec<(u16, (u64, u64))> {
    let (mapping, mut sent) = (communicator(world, 4, rule, ranks), BTreeMap::<_, (u64, u64)>::new());
    for member in (0..mapping.ranks_on(0)).map(|index| mapping.rank_at(0, index)) {
        for transfer in phases(on_all_ports(), &uniform(Kind::Allreduce, 0, bytes), &mapping, member).concat() {
            if let Transfer::Send { to, bytes, .. } = transfer
                && mapping.seat(to).occupied != 0
            {
                let total = sent.entry(port_of(world, 4, rule, ranks[member as usize])).or_default();
                *total = (total.0 + 1, total.1 + bytes);
            }
        }
    }
    sent.into_iter().collect()
}

#[test]
fn every_rank_gets_the_right_data_on_any_hosts_and_in_any_communicator() {
    let (mut rng, mut with_several) = (fastrand::Rng::with_seed(1), 0);
    for trial in 0..600 {
        let (size, hosts) = (rng.u32(4..=100), rng.u32(2..=7));
        let world = match rng.bool() {
            true => filled(size, size.div_ceil(hosts)),
            false => Mapping::from_hosts((0..size).map(|_| rng.u32(..hosts)).collect()),
        };
        let mut ranks = Vec::from_iter(0..size);
        if rng.bool() {
            rng.shuffle(&mut ranks);
            ranks.truncate(rng.usize(2..=ranks.len()));
        }
        let rule = if rng.bool() { PortRule::Blocks } else { PortRule::Cyclic };
        let mapping = communicator(&world, rng.u16(2..=9), rule, &ranks);
        with_several += u32::from(mapping.common_ports() > 1 && mapping.occupied() > 1);
        // With a threshold of 0, some parts are empty.
        let mut algorithms = on_all_ports();
        algorithms.thresholds.allreduce_one_leader = Some(0);
        let bytes = 8 * [rng.u64(..20), rng.u64(..100_000)][trial % 2];
        let case = Case::random(Kind::Allreduce, ranks.len(), bytes, &mut rng);
        run(|schedule, call| call.algorithms.plan(schedule, call), &algorithms, &case, &mapping)
            .unwrap_or_else(|fault| panic!("trial {trial}: {fault}"));
    }
    assert!(with_several > 300, "{with_several}");
}

#[test]
fn each_port_carries_an_equal_part_in_one_series_of_messages() {
    let (world, all) = (filled(64, 8), Vec::from_iter(0..64));
    // Among eight hosts, Rabenseifner's algorithm sends 6 messages, with 7/4 of the vector.
    let share = |parts: u64, bytes: u64| (6, bytes / parts * 7 / 4);
    let on = |ports: &[u16]| Vec::from_iter(ports.iter().map(|&port| (port, share(ports.len() as u64, LARGE))));
    for rule in [PortRule::Blocks, PortRule::Cyclic] {
        assert_eq!(sent_by_port(&world, rule, &all, LARGE), on(&[0, 1, 2, 3]));
        assert_eq!(sent_by_port(&world, rule, &all, LARGE / 2), [(0, share(1, LARGE / 2))]);
        // The last host has two ranks, and so can use only two ports.
        assert_eq!(sent_by_port(&filled(58, 8), rule, &all[..58], LARGE), on(&[0, 1]));
    }
    let odd = Vec::from_iter((1..64).step_by(2));
    assert_eq!(sent_by_port(&world, PortRule::Blocks, &odd, LARGE), on(&[0, 1, 2, 3]));
    assert_eq!(sent_by_port(&world, PortRule::Cyclic, &odd, LARGE), on(&[1, 3]));
}

#[test]
fn absurd_sizes_do_not_overflow() {
    let mapping = communicator(&filled(21, 7), 3, PortRule::Blocks, &Vec::from_iter(0..21));
    let call = uniform(Kind::Allreduce, 0, u64::MAX);
    assert!((0..21).all(|rank| !phases(on_all_ports(), &call, &mapping, rank).is_empty()));
}
