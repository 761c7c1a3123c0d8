//! A k-level fat-tree, tapered or not.
//!
//! Hosts are level 0 and leaf switches level 1. A *subtree* of level `l` is a run of hosts together with the switches
//! of that level above them, so a switch is a subtree and a *position* in it. Every node owns both directions of its
//! cables upwards. A block is some sibling leaves with their hosts, or some upper switches of one subtree; those come
//! right after the blocks below them.

use std::ops::Range;

use super::blocks::{Builder, check_links, check_nodes, product};
use super::graph::{Cable, Graph};
use super::wiring::{Home, Wiring};
use super::{Hop, LinkClass, Routing, Trip, Way};
use crate::divisor::Divisor;

const MAX_LEVELS: usize = 8;

/// A level of switches, and the cables that join it to the level below.
#[derive(Clone, Debug)]
pub(crate) struct Level {
    /// The nodes below that each of these switches is joined to.
    pub children: u32,
    /// The switches of this level that each node below is joined to.
    pub parents: u32,
    pub link: LinkClass,
}

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    /// From the leaves up; never empty.
    pub levels: Vec<Level>,
}

/// A [`Level`] ready for routing.
#[derive(Clone, Debug)]
struct Stage {
    children: Divisor,
    parents: Divisor,
    cables: Divisor,
    class: u32,
    /// Switches in one subtree.
    width: u32,
    links_per_switch: u32,
    /// By `subtree * width + position`.
    homes: Vec<Home>,
}

#[derive(Clone, Debug)]
pub(super) struct FatTree {
    wiring: Wiring,
    stages: Vec<Stage>,
    links_per_host: u32,
    /// For each subtree of level 1, the home of its first host.
    first_hosts: Vec<Home>,
    /// Whether the cables of a host are ports that its ranks choose. In SimGrid the routing does.
    has_ports: bool,
    is_adaptive: bool,
    /// Added to the numbers of hosts where they choose parents and cables.
    pub offset: u32,
}

impl Shape {
    pub(super) fn describe(&self) -> String {
        let sizes: Vec<_> = self.levels.iter().rev().map(|level| level.children.to_string()).collect();
        format!("{}-level fat-tree, {} hosts", self.levels.len(), sizes.join(" x "))
    }

    /// The cables upwards from a node of `level`.
    fn uplinks(&self, level: usize) -> u64 {
        self.levels.get(level).map_or(0, |above| product([above.parents, above.link.cables]))
    }

    fn check_size(&self, wiring: Wiring) -> Result<(), String> {
        if self.levels.len() > MAX_LEVELS {
            return Err(format!("the fat-tree has {} levels, more than the limit of {MAX_LEVELS}", self.levels.len()));
        }
        let nodes = |level| {
            let (below, above) = self.levels.split_at(level);
            product(below.iter().map(|level| level.parents).chain(above.iter().map(|level| level.children)))
        };
        check_nodes("hosts", nodes(0))?;
        check_nodes("switches", (1..=self.levels.len()).map(nodes).fold(0, u64::saturating_add))?;
        let links = |level| nodes(level).saturating_mul(wiring.links(self.uplinks(level)));
        check_links((0..=self.levels.len()).map(links).fold(0, u64::saturating_add))?;
        Ok(())
    }

    pub(super) fn build(&self, builder: &mut Builder) -> Result<FatTree, String> {
        let wiring = builder.wiring;
        self.check_size(wiring)?;
        let mut stages = Vec::new();
        let mut width = 1;
        for (below, level) in self.levels.iter().enumerate() {
            width *= level.parents;
            stages.push(Stage {
                children: Divisor::new(level.children),
                parents: Divisor::new(level.parents),
                cables: Divisor::new(level.link.cables),
                class: if below == 0 { builder.injection_class(&level.link) } else { builder.class(&level.link) },
                width,
                links_per_switch: wiring.links(self.uplinks(below + 1)) as u32,
                homes: Vec::new(),
            });
        }
        let links_per_host = wiring.links(self.uplinks(0)) as u32;
        let (has_ports, is_adaptive) = (builder.sharing.ports.count > 1, builder.sharing.routing == Routing::Adaptive);
        let mut tree =
            FatTree { wiring, stages, links_per_host, first_hosts: Vec::new(), has_ports, is_adaptive, offset: 0 };
        match self.levels.len() {
            1 => self.add_leaves(&mut tree, builder, 1, 0, 0),
            top => self.add_subtree(&mut tree, builder, top, 0),
        }
        Ok(tree)
    }

    /// Adds the next subtree of `level`, which is at least 2, behind `seam`.
    fn add_subtree(&self, tree: &mut FatTree, builder: &mut Builder, level: usize, seam: u8) {
        let children = self.levels[level - 1].children;
        let inner_seam = (self.levels.len() - level) as u8;
        if level == 2 {
            self.add_leaves(tree, builder, children, seam, inner_seam);
        } else {
            for child in 0..children {
                self.add_subtree(tree, builder, level - 1, if child == 0 { seam } else { inner_seam });
            }
        }
        let stage = &mut tree.stages[level - 1];
        let size = if level == self.levels.len() { children } else { self.uplinks(level) as u32 };
        let per_block = builder.nodes_per_block(stage.width, size);
        for position in 0..stage.width {
            // A top switch without a limiter owns no link, and needs no block.
            if position % per_block == 0 && stage.links_per_switch > 0 {
                builder.open_block(inner_seam);
            }
            stage.homes.push(builder.add_links(stage.links_per_switch));
        }
    }

    /// Adds `siblings` subtrees of level 1.
    fn add_leaves(&self, tree: &mut FatTree, builder: &mut Builder, siblings: u32, seam: u8, inner_seam: u8) {
        let hosts = self.levels[0].children;
        // A leaf that routes adaptively knows the load on the links of its block, which must be its own alone.
        let per_block = if tree.is_adaptive { 1 } else { builder.nodes_per_block(siblings, hosts) };
        let stage = &mut tree.stages[0];
        for leaf in 0..siblings {
            if leaf % per_block == 0 {
                builder.open_block(if leaf == 0 { seam } else { inner_seam });
            }
            tree.first_hosts.push(builder.add_hosts(hosts, tree.links_per_host));
            stage.homes.extend((0..stage.width).map(|_| builder.add_links(stage.links_per_switch)));
        }
    }
}

impl FatTree {
    pub(super) fn sizes(&self) -> Vec<u32> {
        self.stages.iter().map(|stage| stage.homes.len() as u32).collect()
    }

    #[inline]
    pub fn home(&self, host: u32) -> Home {
        let (leaf, index) = self.stages[0].children.div_rem(host);
        self.first_hosts[leaf as usize].skip(index * self.links_per_host)
    }

    /// The cables up from a leaf.
    pub fn leaf_uplinks(&self) -> u32 {
        self.stages.get(1).map_or(0, |above| above.parents.get() * above.cables.get())
    }

    /// Climbs from both ends at once: the way down passes the same positions as the way up.
    pub fn route(&self, trip: Trip, hops: &mut Vec<Hop>) {
        let (Trip { from, to, ports, way }, mut dice) = (trip, trip.dice());
        let mut descent = [(Home::default(), 0); MAX_LEVELS];
        let mut climbed = 0;
        let (mut source, mut target) = (self.home(from), self.home(to));
        let (mut source_subtree, mut target_subtree) = (from, to);
        let (mut position, mut width_below) = (0, 1);
        // On the fixed way the destination's digits choose the parent and the cable upwards, and the source the cable
        // downwards. Each port is a destination of its own.
        let number = |host: u32, port: u16| match self.has_ports {
            true => host * self.stages[0].cables.get() + u32::from(port),
            false => host + self.offset,
        };
        let (mut digits, sender) = (number(to, ports[1]), number(from, ports[0]));
        for stage in &self.stages {
            let (parent, up, down);
            if climbed == 0 && self.has_ports {
                (parent, up, down) = (0, ports[0].into(), ports[1].into());
            } else if way == Way::FIXED {
                (digits, parent) = stage.parents.div_rem(digits);
                (up, down) = (stage.cables.div_rem(digits).1, stage.cables.div_rem(sender).1);
            } else {
                // Consecutive ways leave the leaf by consecutive cables.
                let uplinks = stage.parents.get() * stage.cables.get();
                let uplink =
                    if climbed == 1 && self.is_adaptive { way.number() % uplinks } else { dice.below(uplinks) };
                ((parent, up), down) = (stage.cables.div_rem(uplink), dice.below(stage.cables.get()));
            }
            let first_cable = parent * stage.cables.get();
            self.wiring.leave(source, first_cable + up, stage.class, hops);
            descent[climbed] = (target, first_cable + down);
            climbed += 1;

            position += parent * width_below;
            width_below = stage.width;
            source_subtree = stage.children.quotient(source_subtree);
            target_subtree = stage.children.quotient(target_subtree);
            source = stage.homes[(source_subtree * stage.width + position) as usize];
            if source_subtree == target_subtree {
                break;
            }
            target = stage.homes[(target_subtree * stage.width + position) as usize];
        }
        self.wiring.limit(source, hops);
        for (stage, &(node, cable)) in self.stages.iter().zip(&descent[..climbed]).rev() {
            self.wiring.enter(node, cable, stage.class, hops);
        }
    }
}

impl FatTree {
    /// The stage of a switch, and its number in that stage.
    fn locate(&self, mut switch: u32) -> (usize, u32) {
        let mut stage = 0;
        while switch >= self.stages[stage].homes.len() as u32 {
            (switch, stage) = (switch - self.stages[stage].homes.len() as u32, stage + 1);
        }
        (stage, switch)
    }

    fn first_switch(&self, stage: usize) -> u32 {
        self.stages[..stage].iter().map(|stage| stage.homes.len() as u32).sum()
    }

    /// The cables up from switch `index` of the stage `below` to its `parent`.
    fn uplinks(&self, below: usize, index: u32, parent: u32) -> impl Iterator<Item = Cable> {
        let (own, above) = (&self.stages[below], &self.stages[below + 1]);
        let to = above.children.quotient(index / own.width) * above.width + parent * own.width + index % own.width;
        let to = self.first_switch(below + 1) + to;
        (0..above.cables.get()).map(move |number| {
            let cable = parent * above.cables.get() + number;
            Cable { to, number, hops: self.wiring.both_ways(own.homes[index as usize], cable, above.class) }
        })
    }
}

/// Switches are numbered level by level.
impl Graph for FatTree {
    fn switches(&self) -> u32 {
        self.first_switch(self.stages.len())
    }

    fn switch_name(&self, switch: u32) -> String {
        let (stage, index) = self.locate(switch);
        format!("switch-{}-{index}", stage + 1)
    }

    fn cables(&self, switch: u32, cables: &mut Vec<Cable>) {
        let (level, index) = self.locate(switch);
        let parents = self.stages.get(level + 1).map_or(0, |above| above.parents.get());
        cables.extend((0..parents).flat_map(|parent| self.uplinks(level, index, parent)));
        let Some(below) = level.checked_sub(1) else { return };
        let (own, width) = (&self.stages[level], self.stages[below].width);
        let (subtree, position) = (index / own.width, index % own.width);
        for child in
            (0..own.children.get()).map(|child| (subtree * own.children.get() + child) * width + position % width)
        {
            let to = self.first_switch(below) + child;
            let reversed = |Cable { number, hops: [up, down], .. }| Cable { to, number, hops: [down, up] };
            cables.extend(self.uplinks(below, child, position / width).map(reversed));
        }
    }

    fn attachment(&self, host: u32, port: u16) -> (u32, Option<[Hop; 2]>) {
        let leaves = &self.stages[0];
        (leaves.children.quotient(host), Some(self.wiring.both_ways(self.home(host), port.into(), leaves.class)))
    }

    fn hosts_on(&self, switch: u32) -> Range<u32> {
        let hosts = self.stages[0].children.get();
        if (switch as usize) < self.first_hosts.len() { switch * hosts..(switch + 1) * hosts } else { 0..0 }
    }

    fn hosts_per_group(&self) -> Option<u32> {
        let (_, below) = self.stages.split_last().filter(|(_, below)| !below.is_empty())?;
        Some(below.iter().map(|stage| stage.children.get()).product())
    }
}
