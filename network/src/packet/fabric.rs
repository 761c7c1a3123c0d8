//! What never changes during a run: the switches, their LPs, and the figures of each class of link.

use pdes_core::LpId;
use pdes_core::time::{self, SECOND, Time};
use topologies::{Exit, Home, Hop, LinkClass, Mapping, Platform, Switching};

use super::settings::Settings;
use super::train::FROM_SOURCE;
use crate::{LinkNumber, Lps};

/// A link as a port uses it.
#[derive(Clone, Copy)]
pub struct Link {
    /// In picoseconds.
    pub per_byte: f64,
    /// The bytes that one message moves in a picosecond, on all the parallel cables that it spreads over.
    pub rate_of_bundle: f64,
    pub latency: Time,
    /// The time of a full packet.
    pub packet: Time,
    /// The time of a full output buffer.
    pub output: Time,
    /// The bytes that may wait at its far end on one channel before it is paused.
    pub buffer: f32,
    /// A shorter message takes as long as this many bytes.
    pub least_bytes: f32,
    /// Whether trains queue for it. They do not for a fat pipe, which gives each its whole bandwidth.
    pub is_shared: bool,
}

impl Link {
    fn of(class: &LinkClass, settings: &Settings, least_bytes: f64, cables: f64) -> Link {
        let (per_byte, packet) = (SECOND as f64 / class.bandwidth, f64::from(settings.payload + settings.header));
        let round_trip = 2.0 * class.latency * class.bandwidth;
        let buffer = settings.buffer.map_or(Settings::BUFFER as f64 + round_trip, |bytes| bytes as f64);
        // Classes compete only for entry to the output buffer, so a long one would blur their shares.
        let output = if settings.classes.len() > 1 { 0.0 } else { packet.max(buffer / 2.0) };
        Link {
            per_byte,
            rate_of_bundle: class.bandwidth * cables / SECOND as f64,
            latency: time::from_seconds(class.latency),
            packet: time::whole(packet * per_byte),
            output: time::whole(output * per_byte),
            buffer: buffer as f32,
            least_bytes: least_bytes as f32,
            is_shared: !class.fatpipe,
        }
    }

    /// How long `bytes` occupy it.
    #[inline]
    pub fn time_of(&self, bytes: f32) -> Time {
        time::whole(f64::from(bytes) * self.per_byte + 0.5)
    }
}

/// Over how many parallel cables the packets of one message spread at a hop.
pub fn cables_in_use(topology: &topologies::Network, hop: Hop) -> f64 {
    let spreads = topology.routing().spreads() && !topology.is_port(hop);
    if spreads { topology.classes()[hop.class as usize].cables.into() } else { 1.0 }
}

/// Consecutive switches with as many ports each.
struct Run {
    first_switch: u32,
    first_port: u32,
    ports: u32,
}

/// The network of one run.
pub struct Fabric {
    pub switching: Box<dyn Switching>,
    pub lps: Lps,
    /// Whether a link lies between each terminal and its first switch.
    pub has_entry_links: bool,
    /// By LP. Those of hosts mean nothing.
    switch_at: Vec<u32>,
    /// By switch.
    switch_lps: Vec<LpId>,
    /// Regular topologies have very few.
    runs: Vec<Run>,
    /// By class.
    links: Vec<Link>,
    /// Between a host and the router that is part of it.
    no_link: Link,
}

impl Fabric {
    pub fn new(platform: &Platform, mapping: &Mapping, settings: &Settings) -> Fabric {
        let (network, switching) = (&platform.network, platform.network.switching());
        let mut occupied = Vec::from_iter((0..mapping.occupied()).map(|host| mapping.host(host)));
        occupied.sort_unstable();
        // A switch goes with hosts that have ranks if it can, since that is where the work is divided.
        let place = |switch| match switching.home(switch) {
            Home::Block(block) => (block, 0),
            Home::Hosts(hosts, fraction) => {
                let [first, end] = [hosts.start, hosts.end].map(|bound| occupied.partition_point(|&host| host < bound));
                let host = occupied[first..end].get(((end - first) as f64 * fraction) as usize).unwrap_or(&hosts.start);
                (network.block_of(*host), *host)
            }
        };
        let switches = switching.switches();
        let (lps, switch_lps) = Lps::around(platform, mapping, (0..switches).map(place));
        let mut switch_at = vec![0; lps.count() as usize];
        (0..).zip(&switch_lps).for_each(|(switch, &lp)| switch_at[lp as usize] = switch);

        let (mut runs, mut first_port) = (Vec::<Run>::new(), 0);
        for (first_switch, ports) in (0..switches).map(|switch| (switch, switching.ports(switch))) {
            runs.extend(runs.last().is_none_or(|run| run.ports != ports).then_some(Run {
                first_switch,
                first_port,
                ports,
            }));
            first_port += ports;
        }
        let link = |(class, figures)| {
            let hop = Hop { block: 0, link: 0, class };
            let least_bytes = if network.is_port(hop) { network.ports().least_bytes } else { 0.0 };
            Link::of(figures, settings, least_bytes, cables_in_use(network, hop))
        };
        let links = (0..).zip(network.classes()).map(link).collect();
        let buffer = settings.buffer.unwrap_or(Settings::BUFFER) as f32;
        let no_link = Link {
            per_byte: 0.0,
            rate_of_bundle: f64::INFINITY,
            latency: 0,
            packet: 0,
            output: 0,
            buffer,
            least_bytes: 0.0,
            is_shared: false,
        };
        Fabric {
            has_entry_links: switching.link_from(0).is_some(),
            switching,
            lps,
            switch_at,
            switch_lps,
            runs,
            links,
            no_link,
        }
    }

    pub fn switch_at(&self, lp: LpId) -> u32 {
        self.switch_at[lp as usize]
    }

    #[inline]
    pub fn lp_of_switch(&self, switch: u32) -> LpId {
        self.switch_lps[switch as usize]
    }

    /// That of the first switch between two terminals.
    #[inline]
    pub fn first_lp(&self, from: u32, to: u32) -> LpId {
        self.lp_of_switch(self.switching.first_switch(from, to))
    }

    /// A link of this class, which may be [`Exit::NO_LINK`], as it is without faults.
    #[inline]
    pub fn link(&self, class: u32) -> &Link {
        self.links.get(class as usize).unwrap_or(&self.no_link)
    }

    /// The link of a hop as it is at `time`.
    #[cold]
    pub fn link_at(&self, platform: &Platform, hop: Hop, time: Time) -> Link {
        let condition = platform.condition(hop, time);
        let (per_byte, latency) = (SECOND as f64 / condition.bandwidth, time::from_seconds(condition.latency));
        Link { per_byte, latency, ..*self.link(hop.class) }
    }

    /// The link by which an exit leaves `switch`, if it has one.
    pub fn hop(&self, switch: u32, Exit { port, class, .. }: Exit) -> Option<Hop> {
        (class != Exit::NO_LINK).then(|| self.switching.link(switch, port)).map(|(block, link)| Hop {
            block,
            link,
            class,
        })
    }

    /// The number of a switch's first port among those of all switches.
    pub fn first_port(&self, switch: u32) -> u32 {
        let run = &self.runs[self.runs.partition_point(|run| run.first_switch <= switch) - 1];
        run.first_port + (switch - run.first_switch) * run.ports
    }

    /// The switch and the port that have such a number.
    pub fn port_of(&self, number: u32) -> (u32, u32) {
        let run = &self.runs[self.runs.partition_point(|run| run.first_port <= number) - 1];
        (run.first_switch + (number - run.first_port) / run.ports, (number - run.first_port) % run.ports)
    }

    /// The link of a port with such a number, or of a terminal that is marked [`FROM_SOURCE`].
    pub fn link_number(&self, platform: &Platform, number: u32) -> LinkNumber {
        let link = if number & FROM_SOURCE == 0 {
            let (switch, port) = self.port_of(number);
            Some(self.switching.link(switch, port))
        } else {
            let terminal = number & !FROM_SOURCE;
            self.switching.link_from(terminal).map(|hop| (hop.block, hop.link))
        };
        link.map_or(LinkNumber::NONE, |(block, link)| LinkNumber::of(&platform.network, block, link))
    }
}
