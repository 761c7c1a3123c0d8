//! A virtual machine moves away from a busy host while it computes.

use actors::{Actors, Input, Layer, Out, Vm};
use pdes_core::{Solo, time::SECOND};
use serde::{Deserialize, Serialize};
use simulator::{Execution, Failure, PlatformSource, Scenario};

const PLATFORM: &str = "
    host = { speed_per_core = '1 Gflop/s', cores = 1 }
    network = { topology = 'flat', hosts = 2, injection = { bandwidth = '1 GB/s', latency = '5 us' } }";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Timer {
    Slept,
    Moved,
    Computed,
}

/// Actor 0 is in charge. The others compute for 10 s each, if they have a core to themselves.
struct Cloud;

impl Layer for Cloud {
    type State = ();
    type Message = ();
    type Timer = Timer;
    type Call = ();

    fn on(&self, (): &mut (), input: Input<Self>, out: &mut Out<Self>) {
        match input {
            Input::Start if out.me == 0 => out.set(Timer::Slept, SECOND),
            Input::Start => out.compute(Timer::Computed, 1e10),
            Input::Timer(Timer::Slept) => out.migrate(Timer::Moved, 1, 1),
            _ => {}
        }
    }
}

fn main() -> Result<(), Failure> {
    let vm = |actor| Vm { dirtied_per_flop: 0.5, ..Vm::new(0, actor..actor + 1, 2_000_000_000) };
    let cloud = Actors { vms: vec![vm(1), vm(2)], ..Actors::new(Cloud, 3) };
    let scenario = Scenario::on(PlatformSource::Text { name: "two hosts".into(), text: PLATFORM.into() });
    let ran = cloud.run(&scenario, &Solo, &Execution::default())?;
    println!("moved at {:.3} s, and done at {:.3} s", ran.actors[&0].time_s, ran.simulated_time_s);
    // On one host they would take 20 s.
    assert!((11.0..13.0).contains(&ran.simulated_time_s));
    Ok(())
}
