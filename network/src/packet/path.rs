//! What hosts need to know of the way between two terminals.

use std::ops::Range;

use pdes_core::time::{self, SECOND, Time};
use topologies::{Hop, Trip};

use super::PacketNetwork;
use super::fabric::cables_in_use;
use crate::Machine;

/// A pair is asked about several times for each message, within a short time.
const CACHED_PATHS: usize = 1024;

/// The fixed route between two terminals, on links as they are without faults.
#[derive(Clone, Copy)]
pub struct Path {
    /// The two terminals, or what the topology calls all routes like theirs.
    key: u64,
    pub latency: Time,
    /// The part of that before the first switch.
    pub lead: Time,
    /// The bytes that one message moves in a picosecond, if it is alone.
    pub rate: f64,
    /// Whether a link that does not queue sets the rate. Nothing would then space the trains of a message.
    pub is_uncut: bool,
}

#[derive(Default)]
pub struct Paths {
    cache: Vec<Option<Path>>,
    hops: Vec<Hop>,
}

impl Paths {
    #[inline]
    pub fn between(&mut self, network: &PacketNetwork, machine: &Machine, from: u32, to: u32) -> Path {
        let key =
            network.fabric.switching.kind_of_route(from, to).map_or(u64::from(from) << 32 | u64::from(to), u64::from);
        let place = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CACHED_PATHS.ilog2())) as usize;
        match self.cache.get(place) {
            Some(&Some(path)) if path.key == key => path,
            _ => {
                let path = self.work_out(network, machine, [from, to], key);
                self.cache.resize(CACHED_PATHS, None);
                *self.cache[place].insert(path)
            }
        }
    }

    /// The links of that route, and the seconds of latency that are on none.
    pub fn hops(&mut self, network: &PacketNetwork, machine: &Machine, from: u32, to: u32) -> (&[Hop], f64) {
        let ports = network.ports_per_host;
        let trip = Trip { ports: [from, to].map(|end| (end % ports) as u16), ..Trip::fixed(from / ports, to / ports) };
        self.hops.clear();
        let distance = machine.platform.network.follow(trip, &mut self.hops);
        (&self.hops, distance)
    }

    /// The mean of [`Path::rate`] in a time that is not empty, with the links as faults and profiles make them. A link
    /// that is down counts as whole, since packets go round it.
    #[cold]
    pub fn mean_rate(
        &mut self,
        network: &PacketNetwork,
        machine: &Machine,
        [from, to]: [u32; 2],
        time: Range<Time>,
    ) -> Option<f64> {
        let (platform, hops) = (machine.platform, self.hops(network, machine, from, to).0);
        let (mut now, mut sum) = (time.start, 0.0);
        while now < time.end {
            let (mut narrowest, mut until) = (f64::INFINITY, time.end);
            for &hop in hops {
                let (condition, whole) =
                    (platform.condition(hop, now), platform.network.classes()[hop.class as usize].bandwidth);
                let own = if condition.is_up { condition.bandwidth } else { whole };
                narrowest = narrowest.min(own + whole * (cables_in_use(&platform.network, hop) - 1.0));
                until = until.min(condition.until);
            }
            (sum, now) = (sum + narrowest * (until - now) as f64, until);
        }
        (!time.is_empty()).then(|| sum / (time.end - time.start) as f64 / SECOND as f64)
    }

    #[inline(never)]
    fn work_out(&mut self, network: &PacketNetwork, machine: &Machine, [from, to]: [u32; 2], key: u64) -> Path {
        let (fabric, (hops, distance)) = (&network.fabric, self.hops(network, machine, from, to));
        let (beside_links, mut narrowest) = (time::from_seconds(distance), (f64::INFINITY, false));
        let mut latency = beside_links;
        for link in hops.iter().map(|hop| fabric.link(hop.class)) {
            latency = latency.saturating_add(link.latency);
            let width = (link.rate_of_bundle, !link.is_shared);
            narrowest = if width < narrowest { width } else { narrowest };
        }
        let lead = beside_links
            + hops.first().filter(|_| fabric.has_entry_links).map_or(0, |hop| fabric.link(hop.class).latency);
        Path { key, latency, lead, rate: narrowest.0, is_uncut: narrowest.1 }
    }
}
