//! Checks Chord on three nodes, and then runs the same code on many: `chord [NODES [SECONDS [PLATFORM [MESSAGE_BYTES]]]]`.

#[path = "protocols/ring.rs"]
mod ring;

use std::error::Error;

use actors::{Actors, Machines};
use modelcheck::model::Hazards;
use modelcheck::{Answer, Budget, liveness};
use pdes_core::{Solo, time};
use ring::{Chord, forms_a_ring};
use simulator::{Execution, Scenario};

/// Two nodes join a third. In whatever order their messages come, and though one is lost, they end as a ring.
fn check() {
    let three: Machines<_> = Machines { layer: Chord::new(3, 1, 0, 0), lps: 3, latency: 1 };
    let schedules = three.schedules(Hazards { losses: 1, patient_timers: true, ..Hazards::default() });
    let schedules =
        schedules.eventually(|system| forms_a_ring(&Vec::from_iter(system.running().map(|lp| three.state(lp.1)))));
    assert_eq!(liveness::cycles(&schedules, &Budget::UNLIMITED), Answer::Complete);
    println!("three nodes always become a ring");
}

fn main() -> Result<(), Box<dyn Error>> {
    check();
    let word = |index, default: &str| std::env::args().nth(index).unwrap_or(default.into());
    let (nodes, seconds): (u32, f64) = (word(1, "10000").parse()?, word(2, "60").parse()?);
    let chord = Actors::new(Chord::new(nodes, nodes - nodes / 10, u32::MAX, word(4, "0").parse()?), nodes);
    let chord = Actors { until: time::from_seconds(seconds), ..chord };
    let ran = chord.run(&Scenario::on(&*word(3, "frontier")), &Solo, &Execution::default())?;
    let sum = |of: fn(&ring::Node) -> u32| ran.actors.values().map(|node| f64::from(of(&node.state))).sum::<f64>();
    let (lookups, hops) = (sum(|node| node.answered), sum(|node| node.hops));
    println!("{nodes} nodes, {} messages, {lookups} lookups of {:.2} hops each", ran.messages, hops / lookups);
    println!("{:.2} s on {} threads, digest {}", ran.engine.wall_s, ran.engine.threads, ran.digest);
    Ok(())
}
