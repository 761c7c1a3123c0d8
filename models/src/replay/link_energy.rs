//! The energy that the links draw during a replay.

use std::collections::HashMap;

use network::Network;
use pdes_core::time::{self, Time};
use pdes_core::{Outcome, Processes};
use serde::{Deserialize, Serialize};
use topologies::{Hop, Platform};
use traces::Programs;

use super::{Replay, State};

/// The energy that the links draw until the last rank ends. Only links that state their power count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LinkEnergy {
    /// The total.
    pub joules: f64,
    /// The part that traffic adds to the idle power.
    pub traffic_joules: f64,
    /// How many links state their power. Each direction of a split-duplex link is one.
    pub links_counted: u32,
}

impl<P: Programs, N: Network> Replay<'_, P, N> {
    /// The energy up to `end`, if the parameters ask for it. Every process must call it.
    pub fn link_energy(&self, outcome: &Outcome<State>, processes: &dyn Processes, end: Time) -> Option<LinkEnergy> {
        if !self.machine.parameters.link_energy {
            return None;
        }
        // Each link is in one block and has a class of its own, so no sum depends on the layout.
        let loads: HashMap<_, _> = processes.share(&self.mean_loads(outcome, end)).into_iter().flatten().collect();
        let (mut energy, seconds) = (LinkEnergy::default(), time::to_seconds(end));
        for (class, power) in &self.machine.platform.link_power {
            let Ok(power) = power else { continue };
            let traffic = (power.busy - power.idle) * loads.get(class).unwrap_or(&0.0) * seconds;
            energy.joules += power.idle * seconds + traffic;
            energy.traffic_joules += traffic;
            energy.links_counted += 1;
        }
        Some(energy)
    }

    /// The class and the mean load, from 0 to 1, of each link in this process that states its power.
    fn mean_loads(&self, outcome: &Outcome<State>, end: Time) -> Vec<(u32, f64)> {
        let platform = &self.machine.platform;
        let draws = |class| platform.link_power.binary_search_by_key(&class, |link| link.0).is_ok();
        let mut loads = Vec::new();
        self.carried(outcome, |hop, bytes| {
            if draws(hop.class) {
                loads.push((hop.class, (bytes / bytes_at_full_load(platform, hop, end)).min(1.0)));
            }
        });
        loads
    }
}

/// What a link would carry up to `end` if it were never idle or down.
fn bytes_at_full_load(platform: &Platform, hop: Hop, end: Time) -> f64 {
    let (mut bytes, mut now) = (0.0, 0);
    while now < end {
        let condition = platform.condition(hop, now);
        bytes += condition.bandwidth * time::to_seconds(condition.until.min(end) - now);
        now = condition.until;
    }
    bytes
}
