//! Chord on 10,000 hosts, here and in SimGrid, from the platform file to the results. Both must send the same messages.

#[allow(dead_code, reason = "only the example and the tests call `forms_a_ring`")]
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
    for bytes in [0, 32] {
        let (theirs, their_time) =
            timed(|| twin.run("chord", &[NODES.into(), FOUNDERS.into(), SECONDS, bytes as f64])[0]);
        let (ours, time) = timed(|| {
            let chord = Actors::new(ring::Chord::new(NODES, FOUNDERS, u32::MAX, bytes), NODES);
            let chord = Actors { until: time::from_seconds(SECONDS), ..chord };
            chord.run(&twin.scenario(), &Solo, &Execution::default()).unwrap().messages as f64
        });
        let ratio = their_time / time;
        println!(
            "{ours} messages of {bytes} bytes: {time:.3} s, and in SimGrid {their_time:.2} s, or {ratio:.1} times as long"
        );
        assert!((ours / theirs - 1.0).abs() < 1e-3);
    }
}
