//! Links, the blocks that own them, and routes.

mod blocks;
pub(crate) mod dragonfly;
pub(crate) mod fat_tree;
pub(crate) mod flat;
pub(crate) mod graph;
pub(crate) mod grid;
mod measures;
mod ports;
#[cfg(test)]
mod tests;
mod trip;
#[cfg(test)]
mod walks;
mod wiring;
pub(crate) mod zones;

use std::ops::Range;

pub(crate) use blocks::check_links;
use blocks::{Blocks, Builder, UNDIVIDED, forced_block_hosts};
pub use measures::{Figure, Measures};
pub use ports::{PortRule, Ports};
pub use trip::{Routing, Trip, Way};
pub(crate) use wiring::Sharing;

/// The hosts that a block aims for, unless [`Network::new`] finds better.
const USUAL_BLOCK: u32 = 32;
const SMALL_BLOCK: u32 = 8;
const LARGE_BLOCK: u32 = 64;
/// The most routes that adaptive routing weighs for a message.
const MAX_CHOICES: u32 = 64;

/// What a set of alike links have in common.
#[derive(Clone, Debug, PartialEq)]
pub struct LinkClass {
    /// What the platform file calls these links.
    pub name: String,
    /// In bytes per second.
    pub bandwidth: f64,
    /// In seconds.
    pub latency: f64,
    /// Whether the bandwidth bounds each flow on its own, instead of their sum.
    pub fatpipe: bool,
    /// How many such links run side by side, or how many ports a host has. A message uses one of them.
    pub cables: u32,
}

impl LinkClass {
    /// A single link whose flows share it.
    pub fn new(name: impl Into<String>, bandwidth: f64, latency: f64) -> LinkClass {
        LinkClass { name: name.into(), bandwidth, latency, fatpipe: false, cables: 1 }
    }

    /// The bandwidth of all its cables.
    pub(crate) fn total(&self) -> f64 {
        self.bandwidth * f64::from(self.cables)
    }
}

/// One capacity constraint on a route: a direction of a split-duplex cable, a shared cable, or a limiter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hop {
    /// The block that owns the link.
    pub block: u32,
    /// The link's index inside that block.
    pub link: u32,
    /// An index into [`Network::classes`].
    pub class: u32,
}

/// A network as a platform file states it. Every count in it is positive.
#[derive(Clone, Debug)]
pub(crate) enum Shape {
    Flat(flat::Shape),
    Grid(grid::Shape),
    FatTree(fat_tree::Shape),
    Dragonfly(dragonfly::Shape),
}

#[derive(Clone, Debug)]
enum Topology {
    Flat(flat::Flat),
    Grid(grid::Grid),
    FatTree(fat_tree::FatTree),
    Dragonfly(dragonfly::Dragonfly),
    Zones(Box<zones::Zones>),
}

/// The links between the hosts, divided into *blocks*.
///
/// A block is a small piece of the platform that owns the state of its links; each link belongs to exactly one.
/// Blocks are numbered so that a range of them is a compact region of the machine.
#[derive(Clone, Debug)]
pub struct Network {
    topology: Topology,
    blocks: Blocks,
    classes: Vec<LinkClass>,
    description: String,
    /// None for zones, which take long to measure.
    measures: Option<Measures>,
    is_limited: bool,
    routing: Routing,
    ports: Ports,
    /// The class of the hosts' ports.
    injection: Option<u32>,
}

impl Network {
    /// Fails, with the cause, on a network too large to hold.
    pub(crate) fn new(shape: &Shape, sharing: &Sharing) -> Result<Network, String> {
        let forced = forced_block_hosts()?;
        let usual = Network::build(shape, sharing, USUAL_BLOCK)?;
        // A choice of route turns the last picosecond of a rounding error into another route. So the blocks of an
        // adaptive network must not depend on its size, or hosts that take no part would change the result.
        let adapts = sharing.routing == Routing::Adaptive;
        let block_hosts = match (shape, usual.hosts(), forced) {
            // The routers of a group know one another's links.
            (Shape::Dragonfly(_), hosts, _) if adapts => hosts,
            (.., Some(forced)) => forced,
            (Shape::Grid(_), ..) if adapts => LARGE_BLOCK,
            _ if adapts => SMALL_BLOCK,
            // Large blocks save events, which is all that a platform too small for two workers asks. On a large one
            // they save little, except on a torus's long routes, and small blocks are rolled back less. A tiny one is
            // fast anyway.
            (_, 64..2048, _) => UNDIVIDED,
            (_, 2048, _) => LARGE_BLOCK,
            (Shape::Grid(_), ..) | (_, ..64, _) => return Ok(usual),
            _ => SMALL_BLOCK,
        };
        Network::build(shape, sharing, block_hosts)
    }

    fn build(shape: &Shape, sharing: &Sharing, block_hosts: u32) -> Result<Network, String> {
        let mut builder = Builder::new(sharing, block_hosts);
        let (topology, description) = match shape {
            Shape::Flat(shape) => (Topology::Flat(shape.build(&mut builder)?), shape.describe()),
            Shape::Grid(shape) => (Topology::Grid(shape.build(&mut builder)?), shape.describe()),
            Shape::FatTree(shape) => (Topology::FatTree(shape.build(&mut builder)?), shape.describe()),
            Shape::Dragonfly(shape) => (Topology::Dragonfly(shape.build(&mut builder)?), shape.describe()),
        };
        let injection = builder.injection;
        let (blocks, classes) = builder.finish();
        let measures = Some(Measures::of_shape(shape, sharing, blocks.hosts().into()));
        let (is_limited, Sharing { routing, ports, .. }) = (sharing.limiter.is_some(), *sharing);
        Ok(Network { topology, blocks, classes, description, measures, is_limited, routing, ports, injection })
    }

    pub(crate) fn description(&self) -> &str {
        &self.description
    }

    pub(crate) fn is_flat(&self) -> bool {
        matches!(self.topology, Topology::Flat(_))
    }

    /// Whether it is a torus or a mesh.
    pub fn is_grid(&self) -> bool {
        matches!(self.topology, Topology::Grid(_))
    }

    /// The kind of a regular topology, and its sizes: the groups and the routers of each; the switches of each level
    /// from the leaves up; or the axes longer than 1, from the one along which the routers' numbers are consecutive.
    pub fn arrangement(&self) -> Option<(&'static str, Vec<u32>)> {
        match &self.topology {
            Topology::Flat(_) => Some(("flat", Vec::new())),
            Topology::Grid(grid) => Some(("grid", grid.sizes())),
            Topology::FatTree(tree) => Some(("fat-tree", tree.sizes())),
            Topology::Dragonfly(dragonfly) => Some(("dragonfly", dragonfly.sizes())),
            Topology::Zones(_) => None,
        }
    }

    /// SimGrid numbers the hosts of all the fat-trees of a platform in one sequence, and routes by those numbers.
    pub(crate) fn continue_fat_trees(&mut self, hosts_so_far: &mut u32) {
        if let Topology::FatTree(tree) = &mut self.topology {
            tree.offset = *hosts_so_far;
            *hosts_so_far += self.blocks.hosts();
        }
    }

    /// Two of `hosts` such that no route leads from the first to the second. Only SimGrid zones can have such a pair.
    pub fn unjoined(&self, hosts: impl IntoIterator<Item = u32>) -> Option<(u32, u32)> {
        match &self.topology {
            Topology::Zones(zones) => zones.unjoined(hosts.into_iter()),
            _ => None,
        }
    }

    /// The number of hosts.
    pub fn hosts(&self) -> u32 {
        self.blocks.hosts()
    }

    /// The network in figures. For SimGrid zones this follows up to ten million links.
    pub fn measures(&self) -> Measures {
        match &self.topology {
            Topology::Zones(zones) => zones.measures(&self.classes),
            _ => self.measures.clone().expect("a regular topology is measured when it is built"),
        }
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
        match &self.topology {
            Topology::Flat(flat) => flat.route(trip, hops),
            Topology::Grid(grid) => grid.route(trip, hops),
            Topology::FatTree(tree) => tree.route(trip, hops),
            Topology::Dragonfly(dragonfly) => dragonfly.route(trip, hops),
            Topology::Zones(zones) => return zones.route(trip.from, trip.to, hops).expect("the hosts are joined"),
        }
        0.0
    }

    /// How routes are picked.
    #[inline]
    pub fn routing(&self) -> Routing {
        self.routing
    }

    /// What a TOML file calls the routing, if the topology offers a choice.
    pub fn routing_name(&self) -> Option<&'static str> {
        Some(match (self.routing, &self.topology) {
            (_, Topology::Zones(zones)) if zones.spreads() => "d-mod-k",
            (_, Topology::Flat(_) | Topology::Zones(_)) => return None,
            (Routing::Fixed, Topology::Grid(_)) => "dimension-order",
            (Routing::Fixed, Topology::FatTree(_)) => "d-mod-k",
            (Routing::Fixed, Topology::Dragonfly(_)) => "minimal",
            (Routing::Hashed, _) => "hashed",
            (Routing::Valiant, _) => "valiant",
            (Routing::Adaptive, _) => "adaptive",
        })
    }

    /// The ports of each host.
    #[inline]
    pub fn ports(&self) -> &Ports {
        &self.ports
    }

    /// Whether a link is a host's port.
    #[inline]
    pub fn is_port(&self, hop: Hop) -> bool {
        self.injection == Some(hop.class)
    }

    /// Among how many [ways](Self::way) a message's sender chooses. The first is a shortest one.
    pub fn choices(&self) -> u8 {
        let count = match &self.topology {
            _ if self.routing != Routing::Adaptive => 1,
            Topology::Dragonfly(_) => 4,
            Topology::FatTree(tree) => 1 + tree.leaf_uplinks(),
            Topology::Grid(grid) => 1 + grid.orders(),
            Topology::Flat(_) | Topology::Zones(_) => 1,
        };
        count.min(MAX_CHOICES) as u8
    }

    /// The way of a message, for which `draw` is a random number, if it makes this `choice`.
    #[inline]
    pub fn way(&self, draw: u32, choice: u8) -> Way {
        // The numbers of a message's choices are consecutive.
        let number = (draw >> 3) + u32::from(choice);
        match (self.routing, &self.topology, choice) {
            (Routing::Fixed, ..) => Way::FIXED,
            (Routing::Hashed, ..) => Way::shortest(0),
            (Routing::Valiant, ..) | (_, Topology::Dragonfly(_), 2..) => Way::detour(number),
            (_, Topology::FatTree(_) | Topology::Grid(_), 0) => Way::FIXED,
            (Routing::Adaptive, ..) => Way::shortest(number),
        }
    }

    /// The links of the block of `host` whose load is known where its messages choose their route: those of its router
    /// on a grid, of its leaf on a fat-tree, and of its group on a dragonfly. It holds only under adaptive routing,
    /// which makes each leaf or group a block.
    #[inline]
    pub fn links_known_at(&self, host: u32) -> Range<u32> {
        match &self.topology {
            Topology::Grid(grid) => grid.links_of(host),
            _ => 0..u32::MAX,
        }
    }

    /// The number of blocks.
    pub fn blocks(&self) -> u32 {
        self.blocks.len()
    }

    /// A bound on [`Hop::link`] in a block. A few of the numbers below it may be on no route.
    pub fn links_in(&self, block: u32) -> u32 {
        self.blocks.links_in(block)
    }

    /// The links and hosts of all earlier blocks. Adding a link's index to it gives a number that no other link has,
    /// even if each host brings one more link into its block.
    #[inline]
    pub fn first_number_in(&self, block: u32) -> u32 {
        self.blocks.first_number_in(block)
    }

    /// The block that holds a host.
    #[inline]
    pub fn block_of(&self, host: u32) -> u32 {
        match &self.topology {
            Topology::Flat(flat) => flat.home(host).block,
            Topology::Grid(grid) => grid.home(host).block,
            Topology::FatTree(tree) => tree.home(host).block,
            Topology::Dragonfly(dragonfly) => dragonfly.home(host).block,
            Topology::Zones(zones) => zones.block_of_host[host as usize],
        }
    }

    /// A block's hosts in ascending order. Upper switches and backbones have none.
    pub fn hosts_of(&self, block: u32) -> Vec<u32> {
        let places = self.blocks.host_places(block);
        match &self.topology {
            Topology::Grid(grid) => grid.hosts_at(places),
            Topology::Zones(zones) => {
                let mut hosts = zones.hosts_by_block[places.start as usize..places.end as usize].to_vec();
                hosts.sort_unstable();
                hosts
            }
            _ => places.collect(),
        }
    }

    /// How bad it is to cut the order of blocks just before this one: 0 at the coarsest boundaries (between pods,
    /// groups, or halves of a torus), and greater at finer ones.
    pub fn seam(&self, block: u32) -> u8 {
        self.blocks.seam(block)
    }
}
