//! Chord on 10,000 hosts, here and in SimGrid, from the platform file to the results. Both must send the same messages.

#[allow(dead_code, reason = "nothing is checked here")]
#[path = "../examples/protocols/ring.rs"]
mod ring;
#[path = "../tests/simgrid/mod.rs"]
mod simgrid;

use std::time::Instant;

use actors::Actors;
use pdes_core::{Solo, time};
use simulator::Execution;

const NODES: u32 = 10_000;
const FOUNDERS: u32 = 9000;
const SECONDS: f64 = 60.0;

fn timed(work: impl Fn() -> f64) -> (f64, f64) {
    let once = |_| {
        let start = Instant::now();
        (work(), start.elapsed().as_secs_f64())
    };
    (0..3).map(once).min_by(|one, other| one.1.total_cmp(&other.1)).unwrap()
}

fn main() {
    let twin = simgrid::Twin::on(&simgrid::cluster(NODES, ""));
    let (theirs, their_time) = timed(|| twin.run("chord", &[NODES.into(), FOUNDERS.into(), SECONDS])[0]);
    println!("SimGrid: {theirs} messages in {their_time:.2} s");
    for threads in [Some(1), None] {
        let (ours, time) = timed(|| {
            let chord = Actors::new(ring::Chord::new(NODES, FOUNDERS, u32::MAX), NODES);
            let chord = Actors { until: time::from_seconds(SECONDS), ..chord };
            chord.run(&twin.scenario(), &Solo, &Execution { threads, ..Execution::default() }).unwrap().messages as f64
        });
        let how = if threads.is_some() { "one thread" } else { "by default" };
        println!("pdes-actors, {how}: {ours} messages in {time:.3} s, {:.1} times as fast", their_time / time);
        assert!((ours / theirs - 1.0).abs() < 1e-3);
    }
}
