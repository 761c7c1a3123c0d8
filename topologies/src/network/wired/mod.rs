//! Topologies that are given cable by cable. Each has a file that draws a [`Blueprint`], and all share the routing of
//! `routes.rs` and `switches.rs`, which asks nothing of their shape.
//!
//! A block is one switch. A host lies in that of its first port, and owns both directions of all its ports. A switch owns
//! the links that leave it for other switches.

pub mod dragonfly_plus;
pub(crate) mod edge_list;
pub mod hyperx;
pub(crate) mod ibnetdiscover;
pub mod rails;
pub mod random;
mod routes;
pub mod slim_fly;
mod switches;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::blocks::{BlockSize, Builder, USUAL_BLOCK};
use super::error::{NetworkError, check, check_links, check_nodes, product, require};
use super::graph::{Cable, Graph};
use super::link::{Hop, LinkClass};
use super::measures::{Figure, Measures};
use super::ports::Ports;
use super::switching::Switching;
use super::topology::Topology;
use super::trip::{Routing, Trip, Way};
use super::wiring::NodeLinks;
use routes::Table;

/// Routing takes eight bytes for each pair of a switch and a destination's switch.
const MAX_SWITCHES: u64 = 1 << 14;
const MAX_CABLES: u64 = 1 << 22;
const MAX_RADIX: u64 = u16::MAX as u64;
/// The routes that a flow weighs under adaptive routing.
const CHOICES: u32 = 4;

/// The switches of a network, and which cable joins what.
#[derive(Clone, Debug)]
pub struct Blueprint {
    /// As [`Topology::describe`].
    pub description: String,
    /// As [`Topology::arrangement`].
    pub arrangement: (&'static str, Vec<u32>),
    /// As [`Graph::hosts_per_group`].
    pub hosts_per_group: Option<u32>,
    /// The link of a host's port. Its cables are the ports.
    pub injection: LinkClass,
    /// The name of each switch. A way that first climbs these numbers and then descends needs one virtual channel.
    pub switches: Vec<String>,
    /// The switch of each port of each host.
    pub attachments: Vec<u32>,
    /// The kinds of link between switches.
    pub classes: Vec<LinkClass>,
    /// Two switches, and the class of the cable or the parallel cables between them.
    pub trunks: Vec<([u32; 2], u32)>,
    /// At how many of its first switches a packet may set out on a detour. A tree has no use for one.
    pub detours_within: u8,
    /// Whether all shortest routes of one length have the same classes of links.
    pub is_regular: bool,
}

impl Blueprint {
    /// One without any parts yet. It checks first that so many `hosts`, `switches` and `cables` are within the limits.
    pub fn sized(injection: &LinkClass, [hosts, switches, cables]: [u64; 3]) -> Result<Blueprint, NetworkError> {
        let hosts = check_nodes("hosts", hosts)?;
        check("switches", switches, MAX_SWITCHES)?;
        check("cables", cables.saturating_add(product([hosts, injection.cables])), MAX_CABLES)?;
        Ok(Blueprint {
            description: String::new(),
            arrangement: ("graph", Vec::new()),
            hosts_per_group: None,
            injection: injection.clone(),
            switches: Vec::new(),
            attachments: Vec::new(),
            classes: Vec::new(),
            trunks: Vec::new(),
            detours_within: 0,
            is_regular: true,
        })
    }

    /// Adds so many `hosts` with all their ports on `switch`.
    pub fn attach(&mut self, switch: u32, hosts: u32) {
        self.attachments.extend(std::iter::repeat_n(switch, (hosts * self.injection.cables) as usize));
    }

    /// Builds it, as part of [`Network::new`](crate::Network::new).
    pub fn build(&self, builder: &mut Builder) -> Result<Wired, NetworkError> {
        let (ports, options) = (builder.options.ports, builder.options);
        let is_plain = options.split_duplex && options.limiter.is_none() && self.injection.cables == ports.count.into();
        require(is_plain, "this topology needs split-duplex cables, no limiters, and a port for each injection cable")?;
        let injection = builder.injection_class(&self.injection);
        let classes = Vec::from_iter(self.classes.iter().map(|class| builder.class(class)));
        let mut switches = vec![Switch::default(); self.switches.len()];
        let mut parallel = FxHashMap::<_, u32>::default();
        for &(ends @ [near, far], class) in &self.trunks {
            for _ in 0..self.classes[class as usize].cables {
                let (number, class) =
                    (parallel.entry([near.min(far), near.max(far)]).or_default(), classes[class as usize]);
                let [here, there] = ends.map(|end| switches[end as usize].trunks.len() as u32);
                switches[near as usize].trunks.push(Trunk { to: far, back: there, class, number: *number });
                switches[far as usize].trunks.push(Trunk { to: near, back: here, class, number: *number });
                *number += 1;
            }
        }
        let mut terminals = Vec::with_capacity(self.attachments.len());
        for (&switch, terminal) in self.attachments.iter().zip(0..) {
            let own = &mut switches[switch as usize];
            terminals.push(Terminal { switch, port: (own.trunks.len() + own.terminals.len()) as u32 });
            own.terminals.push(terminal);
        }
        let radix = switches.iter().map(|switch| switch.trunks.len() + switch.terminals.len()).max().unwrap_or(0);
        check("ports on one switch", radix as u64, MAX_RADIX)?;
        check_links(2 * (terminals.len() + switches.iter().map(|it| it.trunks.len()).sum::<usize>()) as u64)?;

        let mut wired = Wired {
            blueprint: Blueprint { attachments: Vec::new(), trunks: Vec::new(), ..self.clone() },
            edge: (0..).zip(&switches).filter(|it| !it.1.terminals.is_empty()).map(|it| it.0).collect(),
            hosts: vec![NodeLinks::default(); terminals.len() / usize::from(ports.count)],
            switches,
            terminals,
            ports,
            injection,
        };
        wired.number_links(builder);
        wired.find_planes()?;
        Ok(wired)
    }
}

/// One direction of a cable between switches.
#[derive(Clone, Copy, Debug)]
struct Trunk {
    to: u32,
    /// The port at the far end.
    back: u32,
    class: u32,
    /// Among parallel cables.
    number: u32,
}

/// A host's port, at the switch and its port.
#[derive(Clone, Copy, Debug)]
struct Terminal {
    switch: u32,
    port: u32,
}

/// Its ports are its trunks, and then its terminals.
#[derive(Clone, Debug, Default)]
struct Switch {
    trunks: Vec<Trunk>,
    terminals: Vec<u32>,
    links: NodeLinks,
    /// The hosts near which it is simulated, and how far into them.
    home: (Range<u32>, f64),
    plane: u16,
    /// The ways to it from all switches. They are searched when they are first needed.
    table: OnceLock<Table>,
}

/// A [`Blueprint`] that has been built.
#[derive(Debug)]
pub struct Wired {
    /// Without its cables.
    blueprint: Blueprint,
    switches: Vec<Switch>,
    /// The switches that have terminals.
    edge: Vec<u32>,
    terminals: Vec<Terminal>,
    hosts: Vec<NodeLinks>,
    ports: Ports,
    injection: u32,
}

impl Wired {
    /// Gives each switch a home among the hosts, and opens the blocks in the order of those homes.
    fn number_links(&mut self, builder: &mut Builder) {
        let ports = u32::from(self.ports.count);
        let mut spans = Vec::from_iter((0..self.switches.len() as u32).map(|switch| self.hosts_on(switch)));
        // A switch without hosts is above all those of its lower neighbours.
        for (index, switch) in self.switches.iter().enumerate().filter(|it| it.1.terminals.is_empty()) {
            let below = switch.trunks.iter().filter(|trunk| (trunk.to as usize) < index);
            let below = below.map(|trunk| spans[trunk.to as usize].clone());
            let all = below.reduce(|all, span| all.start.min(span.start)..all.end.max(span.end));
            spans[index] = all.unwrap_or(0..self.hosts.len() as u32);
        }
        let mut alike = FxHashMap::<_, Vec<_>>::default();
        spans.into_iter().enumerate().for_each(|(index, span)| alike.entry(span).or_default().push(index));
        for (span, switches) in alike {
            for (place, &index) in switches.iter().enumerate() {
                self.switches[index].home = (span.clone(), place as f64 / switches.len() as f64);
            }
        }
        let mut order = Vec::from_iter(&mut self.switches);
        order.sort_by_key(|it| it.home.0.start + (it.home.0.len() as f64 * it.home.1) as u32);
        let mut last_group = None;
        for switch in order {
            let hosts = switch.terminals.iter().filter(|&terminal| terminal % ports == 0).map(|it| it / ports);
            let group = hosts.clone().next().map(|host| host / self.blueprint.hosts_per_group.unwrap_or(1));
            builder.open_block(if group.is_none() { 2 } else { (group == last_group).into() });
            last_group = group.or(last_group);
            hosts.for_each(|host| self.hosts[host as usize] = builder.add_host(host, 2 * ports));
            switch.links = builder.add_links(switch.trunks.len() as u32);
        }
    }

    /// Notes the plane of each switch, and checks that each plane is in one piece.
    fn find_planes(&mut self) -> Result<(), NetworkError> {
        require(!self.terminals.is_empty(), "the network has no host")?;
        for plane in 0..self.ports.planes {
            let first = self.terminals[usize::from(plane)].switch;
            let table = self.search(first);
            let mut own = self.terminals.iter().skip(plane.into()).step_by(self.ports.planes.into());
            if let Some(apart) = own.find(|terminal| table.distance(terminal.switch).is_none()) {
                let [first, apart] = [first, apart.switch].map(|switch| self.switch_name(switch));
                return require(false, format_args!("no way leads from `{first}` to `{apart}`, and both have hosts"));
            }
            let reached = (0..).zip(&mut self.switches).filter(|it| table.distance(it.0).is_some());
            reached.for_each(|(_, switch)| switch.plane = plane);
        }
        Ok(())
    }

    #[inline]
    fn switch(&self, switch: u32) -> &Switch {
        &self.switches[switch as usize]
    }

    /// The link from a terminal to its switch, and the link back.
    #[inline]
    fn links_of(&self, terminal: u32) -> [Hop; 2] {
        let ports = u32::from(self.ports.count);
        let links = self.hosts[(terminal / ports) as usize];
        [0, 1].map(|direction| links.skip(2 * (terminal % ports) + direction).hop(self.injection))
    }

    #[inline]
    fn link_at(&self, switch: u32, port: u32) -> Hop {
        let switch = self.switch(switch);
        match switch.trunks.get(port as usize) {
            Some(trunk) => switch.links.skip(port).hop(trunk.class),
            None => self.links_of(switch.terminals[port as usize - switch.trunks.len()])[1],
        }
    }
}

impl Topology for Wired {
    fn describe(&self) -> String {
        self.blueprint.description.clone()
    }

    fn route(&self, trip: Trip, hops: &mut Vec<Hop>) {
        self.follow(trip, hops);
    }

    fn measures(&self, classes: &[LinkClass]) -> Measures {
        let mut directions = vec![0; classes.len()];
        directions[self.injection as usize] = 2 * self.terminals.len() as u64;
        self.switches.iter().flat_map(|it| &it.trunks).for_each(|trunk| directions[trunk.class as usize] += 1);
        let links =
            classes.iter().cloned().zip(directions).filter(|it| it.1 > 0).map(|(class, both)| (class, both / 2));
        let (switches, diameter) = (self.switches.len() as u64, self.diameter());
        Measures { switches, links: links.collect(), diameter, bisection: Figure::NotComputed }
    }

    fn graph(&self) -> Option<&dyn Graph> {
        Some(self)
    }

    fn switching(self: Arc<Self>, routing: Routing) -> Option<Box<dyn Switching>> {
        Some(Box::new(switches::Switches { wired: self, routing }))
    }

    fn arrangement(&self) -> Option<(&'static str, Vec<u32>)> {
        Some(self.blueprint.arrangement.clone())
    }

    fn fixed_routing_name(&self) -> Option<&'static str> {
        Some("minimal")
    }

    fn block_size(&self, _: Routing) -> BlockSize {
        BlockSize::Required(USUAL_BLOCK)
    }

    fn adaptive_choices(&self) -> u32 {
        CHOICES
    }

    fn adaptive_way(&self, number: u32, choice: u8) -> Way {
        match choice {
            0 => Way::FIXED,
            2.. if self.blueprint.detours_within > 0 => Way::detour(number),
            _ => Way::shortest(number),
        }
    }
}

impl Graph for Wired {
    fn switches(&self) -> u32 {
        self.switches.len() as u32
    }

    fn switch_name(&self, switch: u32) -> String {
        self.blueprint.switches[switch as usize].clone()
    }

    fn cables(&self, switch: u32, cables: &mut Vec<Cable>) {
        cables.extend(self.switch(switch).trunks.iter().zip(0..).map(|(&Trunk { to, back, number, .. }, port)| {
            Cable { to, number, hops: [self.link_at(switch, port), self.link_at(to, back)] }
        }));
    }

    fn attachment(&self, host: u32, port: u16) -> (u32, Option<[Hop; 2]>) {
        let terminal = host * u32::from(self.ports.count) + u32::from(port);
        (self.terminals[terminal as usize].switch, Some(self.links_of(terminal)))
    }

    fn hosts_on(&self, switch: u32) -> Range<u32> {
        let (terminals, ports) = (&self.switch(switch).terminals, u32::from(self.ports.count));
        terminals.first().zip(terminals.last()).map_or(0..0, |(first, last)| first / ports..last / ports + 1)
    }

    fn hosts_per_group(&self) -> Option<u32> {
        self.blueprint.hosts_per_group
    }
}
