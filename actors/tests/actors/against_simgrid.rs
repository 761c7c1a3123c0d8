//! The same actors in SimGrid's S4U. These tests need g++ and SimGrid's headers.

use actors::{Actors, Vm};
use pdes_core::time;

use crate::farm::Farm;
use crate::ring::Chord;
use crate::script::Deed::{Compute, Migrate, Sleep};
use crate::script::{cast, run, time_of};
use crate::simgrid::{Twin, cluster};

/// `None`, with a notice, where SimGrid is not installed. In CI that is a failure.
fn twin(hosts: u32, more: &str) -> Option<Twin> {
    let is_installed = std::process::Command::new("smpirun").arg("-version").output().is_ok();
    assert!(is_installed || std::env::var("CI").as_deref() != Ok("true"), "CI must run every test");
    if !is_installed {
        std::io::Write::write_all(&mut std::io::stderr(), b"SKIPPED a test of actors: SimGrid is not installed\n")
            .unwrap();
    }
    is_installed.then(|| Twin::on(&cluster(hosts, more)))
}

#[track_caller]
fn assert_close(ours: f64, theirs: f64, part: f64) {
    println!("{ours} against {theirs}: {:.4}%", 100.0 * (ours / theirs - 1.0));
    assert!((ours / theirs - 1.0).abs() <= part);
}

#[test]
fn a_farm_takes_the_same_time_whether_cores_or_links_hold_it_back() {
    let Some(twin) = twin(33, "bb_bw='1.5GBps' bb_lat='10us'") else { return };
    for (workers, flops, input_bytes, result_bytes) in
        [(4, 5e7, 1_000_000, 1000), (32, 1e7, 4_000_000, 3_000_000), (17, 3e7, 2_000_000, 100_000), (32, 1e5, 100, 0)]
    {
        let theirs = twin.run("farm", &[workers.into(), 1000.0, flops, input_bytes as f64, result_bytes as f64]);
        let farm = Actors::new(Farm { tasks: 1000, flops, input_bytes, result_bytes }, 1 + workers);
        let ours = run(&farm, &twin.scenario()).unwrap();
        assert_close(ours.simulated_time_s, theirs[workers as usize], 0.01);
        assert_eq!(ours.actors.values().map(|actor| actor.state).sum::<u32>(), 2 * 1000);
    }
}

#[test]
fn a_migration_takes_the_same_time_and_so_does_the_work_round_it() {
    let Some(twin) = twin(2, "") else { return };
    let deeds = [(0, 0, Sleep(1, 1.0)), (0, 1, Migrate(2, 1, 1)), (1, 0, Compute(1, 10.0)), (2, 0, Compute(1, 10.0))];
    for (memory, dirtied_per_flop) in [(1e9, 0.0), (2e9, 0.5), (4e9, 1.2), (5e8, 1.7)] {
        let theirs = twin.run("migration", &[memory, dirtied_per_flop]);
        let vm = |actor| Vm { dirtied_per_flop, ..Vm::new(0, actor..actor + 1, memory as u64) };
        let ours = run(&cast(&[0; 3], vec![vm(1), vm(2)], &deeds), &twin.scenario()).unwrap();
        assert_close(time_of(&ours, 0, 2) - 1.0, theirs[0] - 1.0, 0.05);
        (1..3).for_each(|actor| assert_close(time_of(&ours, actor, 1), theirs[actor as usize], 0.05));
    }
}

#[test]
fn chord_sends_the_same_messages() {
    let Some(twin) = twin(200, "") else { return };
    for bytes in [0, 32] {
        let theirs = twin.run("chord", &[200.0, 150.0, 200.0, bytes as f64]);
        let chord = Actors { until: 200 * time::SECOND, ..Actors::new(Chord::new(200, 150, u32::MAX, bytes), 200) };
        let ours = run(&chord, &twin.scenario()).unwrap();
        assert_close(ours.messages as f64, theirs[0], 1e-3);
        assert_close(ours.actors.values().map(|node| f64::from(node.state.answered)).sum(), theirs[1], 1e-3);
    }
}
