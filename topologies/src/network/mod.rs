//! Links, the blocks that own them, and routes.

pub mod dragonfly;
pub mod fat_tree;
pub mod flat;
pub mod grid;
pub mod wired;
pub(crate) mod zones;

mod blocks;
mod by_route;
mod error;
mod graph;
mod link;
mod measures;
mod ports;
mod switching;
#[cfg(test)]
mod tests;
mod topology;
mod trip;
mod wiring;

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use units::notation::Limits;

pub use blocks::{BlockSize, Builder};
use blocks::{Blocks, LARGE_BLOCK, UNDIVIDED, USUAL_BLOCK, forced_block_hosts};
pub use error::NetworkError;
pub(crate) use error::{check_links, require};
pub use graph::{Cable, Graph};
pub use link::{Hop, LinkClass};
pub use measures::{Figure, Measures};
pub use ports::{PortRule, Ports};
pub use switching::{Exit, Heading, Home, Sight, Switching};
pub use topology::Topology;
pub use trip::{Routing, Trip, Way};
pub use wiring::{NetworkOptions, NodeLinks};

/// The most routes that adaptive routing weighs for a message.
const MAX_CHOICES: u32 = 64;

/// The links between the hosts, divided into *blocks*.
///
/// A block is a small piece of the platform that owns the state of its links; each link belongs to exactly one.
/// Blocks are numbered so that a range of them is a compact region of the machine.
#[derive(Clone, Debug)]
pub struct Network {
    topology: Arc<dyn Topology>,
    options: NetworkOptions,
    blocks: Blocks,
    classes: Vec<LinkClass>,
    /// The class of the hosts' ports.
    injection: Option<u32>,
    /// These two are answers of the topology. Adaptive routing asks for them too often for a virtual call.
    choices: u8,
    links_known_at: Vec<Range<u32>>,
    servers: Vec<u32>,
}

impl Network {
    /// The network of the topology that `build` makes, such as [`GridSpec::build`](grid::GridSpec::build).
    /// `build` may be called twice, since the best size of blocks depends on the number of hosts.
    pub fn new<T: Topology>(
        options: NetworkOptions,
        build: impl Fn(&mut Builder) -> Result<T, NetworkError>,
    ) -> Result<Network, NetworkError> {
        let forced = forced_block_hosts()?;
        let usual = Network::with_blocks_of(USUAL_BLOCK, options, &build)?;
        usual.check()?;
        let block_hosts = match (usual.topology.block_size(options.routing), forced) {
            (BlockSize::Required(hosts), _) | (_, Some(hosts)) => hosts,
            // Other blocks round times differently, and one picosecond can change which route is chosen. So the blocks
            // of an adaptive network must not depend on its size, or hosts that take no part would change the result.
            (BlockSize::Preferred(hosts), _) if options.routing == Routing::Adaptive => hosts,
            (BlockSize::Preferred(hosts), _) => match usual.hosts() {
                // A tiny platform is fast with any blocks.
                ..64 => USUAL_BLOCK,
                // These have too little work for two workers, so all that counts is that large blocks save events.
                64..2048 => UNDIVIDED,
                2048 => LARGE_BLOCK,
                _ => hosts,
            },
        };
        if block_hosts == USUAL_BLOCK {
            return Ok(usual);
        }
        drop(usual);
        Network::with_blocks_of(block_hosts, options, build)
    }

    fn with_blocks_of<T: Topology>(
        block_hosts: u32,
        options: NetworkOptions,
        build: impl FnOnce(&mut Builder) -> Result<T, NetworkError>,
    ) -> Result<Network, NetworkError> {
        let mut builder = Builder::new(options, block_hosts);
        Ok(Network::assemble(Arc::new(build(&mut builder)?), builder))
    }

    fn assemble(topology: Arc<dyn Topology>, builder: Builder) -> Network {
        let (options, injection) = (builder.options, builder.injection);
        let (blocks, classes) = builder.finish();
        let (mut choices, mut links_known_at) = (1, Vec::new());
        if options.routing == Routing::Adaptive {
            choices = topology.adaptive_choices().clamp(1, MAX_CHOICES) as u8;
            links_known_at.extend((0..blocks.hosts()).map_while(|host| topology.links_known_at(host)));
        }
        Network { topology, options, blocks, classes, injection, choices, links_known_at, servers: Vec::new() }
    }

    /// Finds the mistakes that a network can have only if it is built in code.
    fn check(&self) -> Result<(), NetworkError> {
        require(self.hosts() > 0, "the network has no host")?;
        for LinkClass { name, bandwidth, latency, .. } in &self.classes {
            Limits::BANDWIDTH.check(*bandwidth, format_args!("the bandwidth of `{name}`"))?;
            Limits::TIME.check(*latency, format_args!("the latency of `{name}`"))?;
        }
        let cables = self.injection.map_or(1, |class| self.classes[class as usize].cables);
        let Ports { count, planes, .. } = *self.ports();
        require(count.checked_rem(planes) == Some(0), "the planes must divide the ports of a host")?;
        let has_ports = (1..=cables).contains(&self.ports().count.into());
        require(has_ports, format_args!("a host must have from 1 to {cables} ports, one for each injection cable"))
    }

    /// Its topology.
    pub fn topology(&self) -> &dyn Topology {
        &*self.topology
    }

    /// Only a flat cluster has a router that leads into other zones.
    pub(crate) fn as_flat(&self) -> Option<&flat::Flat> {
        (self.topology() as &dyn Any).downcast_ref()
    }

    /// Its switches and cables, if the topology tells them. SimGrid zones do not.
    pub fn graph(&self) -> Option<&dyn Graph> {
        self.topology.graph()
    }

    /// Its switches as packets see them.
    pub fn switching(&self) -> Box<dyn Switching> {
        let NetworkOptions { split_duplex, limiter, routing, ports, .. } = self.options;
        let cables = self.injection.map_or(1, |class| self.classes[class as usize].cables);
        let is_plain = split_duplex && limiter.is_none() && cables == ports.count.into();
        let own = is_plain.then(|| self.topology.clone().switching(routing)).flatten();
        own.unwrap_or_else(|| Box::new(by_route::ByRoute(self.clone())))
    }

    /// Takes the routing that suits packets, if the platform left that open. Gives its name if so. The result cannot
    /// carry flows, whose adaptive routing needs blocks of its own.
    pub fn route_as_packets(&mut self) -> Option<&'static str> {
        self.options.routing = self.options.packet_routing?;
        self.routing_name()
    }

    /// Lets each port of a host take so many messages in a second, unless it has a limit. Gives whether it had none.
    pub fn limit_message_rate(&mut self, rate: f64) -> bool {
        let Some(class) = self.injection.filter(|_| self.ports().least_bytes == 0.0) else { return false };
        self.options.ports.least_bytes = self.classes[class as usize].bandwidth / rate;
        true
    }

    /// The kind of a regular topology, and its sizes. Those of a `dragonfly` are its groups and the routers of each.
    /// Those of a `fat-tree` are the switches of each level, from the leaves up. Those of a `grid` are its axes that
    /// are longer than 1; routers with consecutive numbers are neighbours along the first. `dragonfly+` and `slim-fly`
    /// are given as a dragonfly is, `rails` as a fat-tree and `hyperx` as a grid. A `graph` has no sizes.
    pub fn arrangement(&self) -> Option<(&'static str, Vec<u32>)> {
        self.topology.arrangement()
    }

    /// Two of `hosts` such that no route leads from the first to the second. SimGrid zones can have such a pair.
    pub fn unjoined(&self, hosts: impl IntoIterator<Item = u32>) -> Option<(u32, u32)> {
        self.topology.unjoined(&mut hosts.into_iter())
    }

    /// The number of hosts.
    pub fn hosts(&self) -> u32 {
        self.blocks.hosts()
    }

    /// The hosts that are storage servers, in ascending order. They run no ranks.
    #[inline]
    pub fn servers(&self) -> &[u32] {
        &self.servers
    }

    /// Whether `host` is one of the [`servers`](Self::servers).
    pub fn is_server(&self, host: u32) -> bool {
        self.servers.binary_search(&host).is_ok()
    }

    /// The hosts that may run ranks, in ascending order.
    pub fn compute_hosts(&self) -> impl DoubleEndedIterator<Item = u32> {
        (0..self.hosts()).filter(|&host| !self.is_server(host))
    }

    /// How many those are.
    pub fn compute_host_count(&self) -> u32 {
        self.hosts() - self.servers.len() as u32
    }

    pub(crate) fn set_servers(&mut self, ascending: Vec<u32>) {
        self.servers = ascending;
    }

    /// The network in figures. For SimGrid zones this follows up to ten million links.
    pub fn measures(&self) -> Measures {
        self.topology.measures(&self.classes)
    }

    /// The kinds of link, as [`Hop::class`] numbers them.
    pub fn classes(&self) -> &[LinkClass] {
        &self.classes
    }

    /// Appends the fixed route between two hosts to `hops`, in order and with its limiters. Gives the seconds of
    /// latency that are on no link, which only Vivaldi coordinates cause.
    ///
    /// A host reaches itself through its switch, so that route may cross a link twice; on a torus with no injection
    /// links it is the limiter alone, or empty. In a zone it may be empty too. The loopback is never a hop.
    ///
    /// # Panics
    /// If the hosts are [`unjoined`](Self::unjoined).
    #[inline]
    pub fn route(&self, from: u32, to: u32, hops: &mut Vec<Hop>) -> f64 {
        self.follow(Trip::fixed(from, to), hops)
    }

    /// Like [`route`](Self::route), for any ports and way.
    #[inline]
    pub fn follow(&self, trip: Trip, hops: &mut Vec<Hop>) -> f64 {
        debug_assert!(trip.from < self.hosts() && trip.to < self.hosts());
        self.topology.route_with_delay(trip, hops)
    }

    /// How routes are picked.
    #[inline]
    pub fn routing(&self) -> Routing {
        self.options.routing
    }

    /// What a TOML file calls the routing, if the topology offers a choice.
    pub fn routing_name(&self) -> Option<&'static str> {
        self.topology.fixed_routing_name().map(|fixed| match self.routing() {
            Routing::Fixed => fixed,
            Routing::Hashed => "hashed",
            Routing::Sprayed => "sprayed",
            Routing::Random => "random",
            Routing::Valiant => "valiant",
            Routing::Adaptive => "adaptive",
        })
    }

    /// The ports of each host.
    #[inline]
    pub fn ports(&self) -> &Ports {
        &self.options.ports
    }

    /// The bytes that all the ports of a host carry in a second. It is infinite if a host is its own router.
    pub fn host_bandwidth(&self) -> f64 {
        let of_ports = |class: &LinkClass| class.bandwidth * f64::from(class.cables);
        self.injection.map_or(f64::INFINITY, |class| of_ports(&self.classes[class as usize]))
    }

    /// Whether a link is a host's port.
    #[inline]
    pub fn is_port(&self, hop: Hop) -> bool {
        self.injection == Some(hop.class)
    }

    /// Among how many [ways](Self::way) a message's sender chooses. The first is a shortest one.
    #[inline]
    pub fn choices(&self) -> u8 {
        self.choices
    }

    /// The way that a message takes if it makes this `choice`. `draw` is a random number that belongs to the message.
    #[inline]
    pub fn way(&self, draw: u32, choice: u8) -> Way {
        let number = (draw >> 3) + u32::from(choice);
        match self.routing() {
            Routing::Fixed => Way::FIXED,
            Routing::Hashed => Way::shortest(0),
            Routing::Sprayed | Routing::Random => Way::shortest(number),
            Routing::Valiant => Way::detour(number),
            Routing::Adaptive => self.topology.adaptive_way(number, choice),
        }
    }

    /// Under adaptive routing, the links in the block of `host` whose load is known when that host sends: those of its
    /// router on a grid, of its leaf on a fat-tree, and of its group on a dragonfly. Such a leaf or group is a block.
    #[inline]
    pub fn links_known_at(&self, host: u32) -> Range<u32> {
        self.links_known_at.get(host as usize).cloned().unwrap_or(0..u32::MAX)
    }

    /// The number of blocks.
    pub fn blocks(&self) -> u32 {
        self.blocks.len()
    }

    /// A bound on [`Hop::link`] in a block. A few of the numbers below it may be on no route.
    pub fn links_in(&self, block: u32) -> u32 {
        self.blocks.links_in(block)
    }

    /// The number of links and hosts in all earlier blocks. Adding a link's index to it gives a number that no other
    /// link has. Hosts are counted so that a model can give each of them one more link, which stands for its memory.
    #[inline]
    pub fn first_number_in(&self, block: u32) -> u32 {
        self.blocks.first_number_in(block)
    }

    /// The block that holds a host.
    #[inline]
    pub fn block_of(&self, host: u32) -> u32 {
        self.blocks.block_of(host)
    }

    /// A block's hosts in ascending order. Upper switches and backbones have none.
    pub fn hosts_of(&self, block: u32) -> Vec<u32> {
        self.blocks.hosts_of(block)
    }

    /// How bad it is to put this block and the one before it on different workers: 0 at the coarsest boundaries
    /// (between pods, groups, or halves of a torus), and greater at finer ones.
    pub fn seam(&self, block: u32) -> u8 {
        self.blocks.seam(block)
    }
}
