use std::fmt::Debug;

use actors::{Actors, Layer, Machines, Ran, Vm};
use modelcheck::model::Hazards;
use modelcheck::{Answer, Budget, liveness};
use pdes_core::{Solo, time};
use simulator::{Execution, Executor, NetworkName, Scenario};

use crate::ring::{Chord, forms_a_ring};
use crate::script::Deed::*;
use crate::script::{cast, on};

/// Gives the sequential run on each network, and the events that the others have rolled back.
fn on_every_layout<L: Layer<State: Debug + PartialEq>>(actors: &Actors<L>) -> ([Ran<L::State>; 2], u64) {
    let torus = "host = { speed_per_core = '1 Gflop/s', cores = 2 }
        network = { topology = 'torus', dimensions = [4, 4], link = { bandwidth = '1 GB/s', latency = '1 us' } }";
    let mut rolled_back = 0;
    let runs = [NetworkName::Flow, NetworkName::Packet].map(|network| {
        let scenario = Scenario { network: Some(network), ..on(torus) };
        let run = |executor, threads| {
            actors.run(&scenario, &Solo, &Execution { executor, threads, ..Execution::default() }).unwrap()
        };
        let alone = run(Executor::Sequential, None);
        for threads in [2, 3] {
            let ran = run(Executor::Optimistic, Some(threads));
            assert_eq!((&ran.digest, &ran.actors), (&alone.digest, &alone.actors));
            rolled_back += ran.engine.events_rolled_back;
        }
        alone
    });
    (runs, rolled_back)
}

#[test]
fn chord_becomes_a_ring_with_short_lookups() {
    let chord = |bytes| Actors { until: 200 * time::SECOND, ..Actors::new(Chord::new(256, 192, 10, bytes), 256) };
    let runs = [0, 32].map(|bytes| on_every_layout(&chord(bytes)).0);
    assert_ne!(runs[0][0].digest, runs[1][0].digest);
    for ran in runs.into_iter().flatten() {
        let nodes = Vec::from_iter(ran.actors.into_values().map(|actor| actor.state));
        assert!(forms_a_ring(&nodes) && nodes.iter().all(|node| node.answered == 10));
        assert!((3.0..5.0).contains(&(nodes.iter().map(|node| f64::from(node.hops)).sum::<f64>() / 2560.0)));
    }
}

#[test]
fn the_checker_finds_that_three_nodes_become_a_ring_unless_one_crashes() {
    let three: Machines<_> = Machines { layer: Chord::new(3, 1, 0, 0), lps: 3, latency: 1 };
    for (crashes, is_sure) in [(0, true), (1, false)] {
        let schedules = three.schedules(Hazards { crashes, patient_timers: true, ..Hazards::default() });
        let nodes =
            |system: &modelcheck::model::System<_>| Vec::from_iter(system.running().map(|lp| three.state(lp.1)));
        let answer = liveness::cycles(&schedules.eventually(|system| forms_a_ring(&nodes(system))), &Budget::UNLIMITED);
        assert_eq!(answer == Answer::Complete, is_sure);
    }
}

/// Inputs lead only to higher ones, so every script ends. Each virtual machine has one manager, which resumes it last.
#[test]
fn random_actors_in_restless_virtual_machines_lose_no_input() {
    let mut rolled_back = 0;
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let vm = |(vm, random): (u32, &mut fastrand::Rng)| {
            let (cores, dirtied_per_flop) = (random.u32(1..3), random.f64());
            Vm { cores, dirtied_per_flop, downtime: 1e-5, ..Vm::new(random.u32(..16), 3 * vm..3 * vm + 3, 200_000) }
        };
        let vms = Vec::from_iter((0..8).map(|number| vm((number, &mut random))));
        let (mut deeds, mut expected) = (Vec::new(), 32);
        for (actor, input) in (0..32).flat_map(|actor| (0..20).map(move |input| (actor, input))) {
            let length = [1e-4, random.f64() * 1e-3][random.usize(..2)];
            deeds.push((actor, input, [Compute(input + 1, length), Sleep(input + 1, length)][random.usize(..2)]));
            deeds.push((actor, input, Send(99, random.u32(..32), random.u64(..50_000))));
            expected += 2;
        }
        for (vm, input) in (0..8).flat_map(|vm| (0..20).step_by(2).map(move |input| (vm, input))) {
            deeds.push((32 + vm, input, Migrate(input + 2, vm, random.u32(..16))));
            deeds.extend([Sleep(50, random.f64() * 3e-4 + 1e-9), Suspend(vm)].map(|deed| (32 + vm, input, deed)));
        }
        deeds.extend((0..8).map(|vm| (32 + vm, 50, Resume(vm))));
        let hosts = Vec::from_iter((0..40).map(|_| random.u32(..16)));
        let (runs, undone) = on_every_layout(&cast(&hosts, vms, &deeds));
        for ran in runs {
            let inputs = ran.actors.range(..32).map(|(_, actor)| actor.state.len()).sum::<usize>();
            assert_eq!(inputs, expected, "seed {seed}");
        }
        rolled_back += undone;
    }
    assert!(rolled_back > 0);
}
