use actors::{Actors, Machines, Ran, Vm};
use pdes_core::{Run, run_sequential, time};
use simulator::{ModelName, NetworkName, Scenario};

use crate::script::Deed::*;
use crate::script::{Diary, Script, cast, on, run, time_of};

const GB: u64 = 1_000_000_000;

/// Hosts with two cores of 1 Gflop/s, which reach one another at 1 GB/s in 10 us.
fn flat() -> Scenario {
    let text = "host = { speed_per_core = '1 Gflop/s', cores = 2 }
        network = { topology = 'flat', hosts = 4, injection = { bandwidth = '1 GB/s', latency = '5 us' } }";
    Scenario { network: Some(NetworkName::Flow), ..on(text) }
}

/// Each of `expected` has an actor, an input and its time, to 0.1 ms.
#[track_caller]
fn assert_times(actors: &Actors<Script>, expected: &[(u32, u8, f64)]) -> Ran<Diary> {
    let ran = run(actors, &flat()).unwrap();
    let is_right = |&(actor, input, time): &_| f64::abs(time_of(&ran, actor, input) - time) < 1e-4;
    assert!(expected.iter().all(is_right), "{:?}", ran.actors);
    ran
}

#[test]
fn jobs_share_the_cores_of_their_host_and_one_that_is_given_up_frees_its_share() {
    let jobs = [(0, 0, Compute(1, 1.0)), (1, 0, Compute(1, 2.0)), (1, 0, Compute(2, 3.0)), (2, 0, Compute(1, 9.0))];
    // Four threads on two cores, then three, and from 2.75 s only two.
    let deeds = [&jobs[..], &[(2, 0, Sleep(2, 2.75)), (2, 2, Cancel(1))]].concat();
    let ran = assert_times(&cast(&[0, 0, 0], vec![], &deeds), &[(0, 1, 2.0), (1, 1, 3.25), (1, 2, 4.25)]);
    assert_eq!((ran.actors[&2].state.len(), ran.simulated_time_s), (2, time_of(&ran, 1, 2)));
}

#[test]
fn a_timer_that_is_set_again_runs_out_once() {
    let deeds = [(0, 0, Sleep(1, 9.0)), (0, 0, Sleep(2, 1.0)), (0, 2, Compute(1, 1.0))];
    let ran = assert_times(&cast(&[0], vec![], &deeds), &[(0, 1, 2.0)]);
    assert!(ran.actors[&0].state.len() == 3 && ran.simulated_time_s < 2.1);
}

#[test]
fn messages_share_links_on_both_networks_and_start_their_receiver() {
    let actors = cast(&[0, 1, 2, 3], vec![], &[(0, 0, Send(1, 2, GB / 100)), (1, 0, Send(2, 2, GB / 50))]);
    for (network, headers) in [(NetworkName::Flow, 1.001), (NetworkName::Packet, 1.05)] {
        let ran = run(&actors, &Scenario { network: Some(network), ..flat() }).unwrap();
        for (input, time) in [(0, 0.02), (1, 0.02), (2, 0.03)] {
            assert!((time * 0.98..time * headers).contains(&time_of(&ran, 2, input)), "{:?}", ran.actors);
        }
        assert_eq!((ran.messages, ran.bytes, ran.actors.len()), (2, 3 * GB / 100, 3));
    }
}

#[test]
fn a_virtual_machine_gets_a_share_for_each_busy_core() {
    let vms = vec![Vm::new(0, 0..3, GB), Vm { cores: 4, ..Vm::new(0, 3..5, GB) }];
    let jobs = Vec::from_iter((0..6).map(|actor| (actor, 0, Compute(1, 1.0))));
    // The threads are 1, 2 and 1, at half speed. Then the first is alone, with two of its three Gflop left.
    assert_times(&cast(&[0; 6], vms, &jobs), &[(0, 1, 4.0), (2, 1, 4.0), (3, 1, 2.0), (4, 1, 2.0), (5, 1, 2.0)]);
}

#[test]
fn a_suspended_virtual_machine_computes_nothing_and_gets_its_inputs_afterwards_in_order() {
    let manager = [(0, 0, Sleep(1, 1.0)), (0, 1, Suspend(0)), (0, 1, Send(3, 1, 0)), (0, 1, Sleep(2, 4.0))];
    let deeds = [&manager[..], &[(0, 2, Resume(0)), (1, 0, Compute(1, 2.0)), (1, 0, Sleep(2, 3.0))]].concat();
    let ran =
        assert_times(&cast(&[0, 0], vec![Vm::new(1, 1..2, GB)], &deeds), &[(1, 1, 6.0), (1, 2, 5.0), (1, 3, 5.0)]);
    assert!(ran.actors[&1].state.iter().map(|entry| entry.0).eq([0, 3, 2, 1]));
}

#[test]
fn each_round_of_a_migration_sends_what_the_last_has_made_dirty() {
    let deeds = [(0, 0, Migrate(1, 0, 2)), (1, 0, Compute(1, 20.0))];
    let vm = Vm { dirtied_per_flop: 0.1, ..Vm::new(1, 1..2, 2 * GB) };
    assert_times(&cast(&[0, 0], vec![vm.clone()], &deeds), &[(0, 1, 2.0 + 0.2 + 0.02), (1, 1, 20.02)]);
    let restless = Vm { dirtied_per_flop: 5.0, most_rounds: 4, ..vm };
    assert_times(&cast(&[0, 0], vec![restless], &deeds), &[(0, 1, 2.0 + 4.0 * 1.8), (1, 1, 21.8)]);
}

#[test]
fn a_virtual_machine_that_has_moved_uses_the_cores_and_the_link_of_its_new_host() {
    // Its old host is busy, and sends. Its new one has two jobs, and receives.
    let old = [(0, 0, Migrate(1, 0, 1)), (0, 1, Send(1, 3, GB)), (0, 1, Send(1, 1, 0))];
    let new = [(2, 0, Compute(1, 9.0)), (2, 0, Compute(2, 9.0)), (1, 1, Compute(2, 2.0)), (1, 1, Send(1, 4, GB))];
    let later = [(4, 1, Send(3, 1, GB)), (4, 1, Send(3, 2, GB)), (1, 2, Migrate(4, 0, 0)), (1, 4, Compute(5, 1.0))];
    let actors = cast(&[0, 0, 1, 2, 3], vec![Vm::new(0, 1..2, GB)], &[&old[..], &new, &later].concat());
    assert_times(&actors, &[(3, 1, 2.0), (4, 1, 2.0), (1, 2, 4.0), (1, 3, 4.0), (1, 4, 5.0), (1, 5, 6.0)]);
}

#[test]
fn machines_without_a_platform_start_and_compute_too() {
    let layer = Script(vec![(0, 0, Compute(1, 2.0)), (0, 1, Send(2, 1, GB)), (1, 2, Migrate(3, 0, 0))]);
    let machines: Machines<_> = Machines { layer, lps: 3, latency: time::SECOND };
    let outcome = run_sequential(&machines, &Run::until(time::NEVER)).unwrap();
    let diaries = Vec::from_iter(outcome.lps().map(|(_, state, _)| machines.state(state)));
    assert_eq!(diaries, [vec![(0, 0.0), (1, 2.0)], vec![(0, 3.0), (2, 3.0), (3, 4.0)], vec![]]);
}

#[test]
fn what_cannot_run_is_refused_with_its_cause() {
    let (vm, idle) = (Vm::new(0, 0..1, GB), [(0, 0, Sleep(1, 1.0))]);
    let cases = [
        (cast(&[], vec![], &idle), "there are 0 actors"),
        (Actors { count: 2, ..cast(&[0], vec![], &idle) }, "2 actors, but hosts for 1"),
        (cast(&[0], vec![Vm::new(9, 0..1, GB)], &idle), "machine 0 is on the host 9"),
        (cast(&[0], vec![Vm::new(0, 0..2, GB)], &idle), "has actors up to 1, of only 1"),
        (cast(&[0], vec![vm.clone(), vm.clone()], &idle), "machine 1 has the actor 0, and so has 0"),
        (cast(&[0], vec![Vm { cores: 0, ..vm.clone() }], &idle), "has no core"),
        (cast(&[0], vec![Vm { downtime: f64::NAN, ..vm.clone() }], &idle), "of at least 0"),
        (cast(&[0], vec![], &[(0, 0, Send(1, 1, 0))]), "actor 0 names the actor 1"),
        (cast(&[0], vec![], &[(0, 0, Suspend(0))]), "names the virtual machine 0"),
        (cast(&[0], vec![], &[(0, 0, Compute(1, -1.0))]), "flops cannot be computed"),
        (cast(&[0], vec![vm.clone()], &[(0, 0, Migrate(1, 0, 4))]), "names the host 4"),
        (cast(&[0], vec![vm], &[(0, 0, Migrate(1, 0, 1)), (0, 0, Migrate(2, 0, 2))]), "still migrating"),
    ];
    for (actors, cause) in cases {
        let failure = run(&actors, &flat()).unwrap_err();
        assert!(failure.message().contains(cause), "{failure:?}");
    }
    let loggops = Scenario { model: Some(ModelName::LogGops), network: None, ..flat() };
    assert!(run(&cast(&[0], vec![], &idle), &loggops).unwrap_err().message().contains("a model that has links"));
}

#[test]
fn a_host_may_slow_down_but_must_not_fail_under_its_actors() {
    let host = |kind: &str, later: f64| {
        let trace = format!("<trace id='t' periodicity='-1'>0 1\n1 {later}\n1.5 1\n</trace>");
        let connection = format!("<trace_connect trace='t' element='h' kind='{kind}'/>");
        let zone = format!("<zone id='z' routing='Full'><host id='h' speed='1Gf'/>{trace}{connection}</zone>");
        on(&format!("<?xml version='1.0'?><platform version='4.1'>{zone}</platform>"))
    };
    let actors = cast(&[0], vec![], &[(0, 0, Compute(1, 2.0))]);
    assert!((run(&actors, &host("SPEED", 0.5)).unwrap().simulated_time_s - 2.25).abs() < 1e-9);
    assert!(run(&actors, &host("HOST_AVAIL", 0.0)).unwrap_err().message().contains("at 1 s, the host `h` is off"));
    assert!(run(&cast(&[0], vec![], &[(0, 0, Compute(1, 0.9))]), &host("HOST_AVAIL", 0.0)).is_ok());
}
