//! How the switches of a fat-tree pass packets on: up until the destination is below, and then down.
//!
//! No packet goes up again after it has gone down, so one channel is free of deadlock.

use std::sync::Arc;

use super::FatTree;
use crate::divisor::Divisor;
use crate::network::graph::Graph;
use crate::network::link::Hop;
use crate::network::switching::{Exit, Heading, Home, Sight, Switching};
use crate::network::trip::Routing;

/// A switch's ports are the cables to each of its children in turn, and then those to each of its parents.
#[derive(Debug)]
pub(super) struct Switches {
    tree: Arc<FatTree>,
    routing: Routing,
    tiers: Vec<Tier>,
}

/// The switches of one level.
#[derive(Debug)]
struct Tier {
    first_switch: u32,
    /// The switches of a subtree.
    width: Divisor,
    /// The terminals below a switch.
    terminals: Divisor,
    ports_down: u32,
    ports_up: u32,
}

/// A switch: its level from 0, its subtree, and its position in that.
#[derive(Clone, Copy)]
struct At {
    level: usize,
    subtree: u32,
    position: u32,
}

impl Switches {
    pub fn new(tree: Arc<FatTree>, routing: Routing) -> Switches {
        let mut terminals = tree.levels[0].cables.get();
        let tier = |(index, level): (usize, &super::SwitchLevel)| {
            terminals *= level.children.get();
            Tier {
                first_switch: tree.first_switch(index),
                width: Divisor::new(level.width),
                terminals: Divisor::new(terminals),
                ports_down: level.children.get() * level.cables.get(),
                ports_up: tree.spec.uplinks(index + 1) as u32,
            }
        };
        Switches { tiers: tree.levels.iter().enumerate().map(tier).collect(), tree, routing }
    }

    #[inline]
    fn at(&self, switch: u32) -> At {
        let level = self.tiers[1..].iter().take_while(|tier| tier.first_switch <= switch).count();
        let (subtree, position) = self.tiers[level].width.div_rem(switch - self.tiers[level].first_switch);
        At { level, subtree, position }
    }

    #[inline]
    fn number(&self, At { level, subtree, position }: At) -> u32 {
        self.tiers[level].first_switch + subtree * self.tiers[level].width.get() + position
    }

    #[inline]
    fn child(&self, At { level, subtree, position }: At, port: u32) -> At {
        let own = &self.tree.levels[level];
        let subtree = subtree * own.children.get() + own.cables.quotient(port);
        At { level: level - 1, subtree, position: self.tiers[level - 1].width.div_rem(position).1 }
    }

    #[inline]
    fn way_out(&self, at: At, port: u32) -> Exit {
        let (tier, levels) = (&self.tiers[at.level], &self.tree.levels);
        let Some(uplink) = port.checked_sub(tier.ports_down) else {
            let next = if at.level == 0 { Exit::HOST } else { self.number(self.child(at, port)) };
            return Exit { port, class: levels[at.level].class, next };
        };
        let above = &levels[at.level + 1];
        let position = above.cables.quotient(uplink) * tier.width.get() + at.position;
        let parent = At { level: at.level + 1, subtree: above.children.quotient(at.subtree), position };
        Exit { port, class: above.class, next: self.number(parent) }
    }

    /// Which of `count` cables, whose ports start at `first`. `fixed` gives that of d-mod-k.
    #[inline]
    fn pick(
        &self,
        (switch, first, count): (u32, u32, u32),
        heading: &Heading,
        sight: &mut dyn Sight,
        fixed: impl FnOnce() -> u32,
    ) -> u32 {
        match self.routing {
            _ if count == 1 => 0,
            Routing::Adaptive => sight.shortest_queue(first, count).0,
            // The cables take turns. Each round starts at another, so that no sender keeps meeting the same one.
            Routing::Sprayed => {
                let turn = sight.turn(first);
                let seed = u64::from(switch) << 32 | u64::from(turn / count);
                (turn % count + fastrand::Rng::with_seed(seed).u32(..count)) % count
            }
            Routing::Random => sight.below(count),
            Routing::Fixed => fixed(),
            Routing::Hashed | Routing::Valiant => heading.draw(switch, count),
        }
    }
}

impl Switching for Switches {
    fn switches(&self) -> u32 {
        self.tree.switches()
    }

    fn ports(&self, switch: u32) -> u32 {
        let tier = &self.tiers[self.at(switch).level];
        tier.ports_down + tier.ports_up
    }

    fn home(&self, switch: u32) -> Home {
        let At { level, subtree, position } = self.at(switch);
        let hosts = self.tree.levels[0].cables.quotient(self.tiers[level].terminals.get());
        Home::Hosts(
            subtree * hosts..(subtree + 1) * hosts,
            f64::from(position) / f64::from(self.tiers[level].width.get()),
        )
    }

    fn first_switch(&self, from: u32, _: u32) -> u32 {
        self.number(At { level: 0, subtree: self.tiers[0].terminals.quotient(from), position: 0 })
    }

    fn link_from(&self, terminal: u32) -> Option<Hop> {
        let (host, port) = self.tree.levels[0].cables.div_rem(terminal);
        self.tree.attachment(host, port as u16).1.map(|both| both[0])
    }

    /// The level at which it turns down.
    fn kind_of_route(&self, from: u32, to: u32) -> Option<u32> {
        let is_above_both = |tier: &Tier| tier.terminals.quotient(from) == tier.terminals.quotient(to);
        self.tiers.iter().position(is_above_both).map(|level| level as u32)
    }

    fn choose(&self, switch: u32, heading: &mut Heading, sight: &mut dyn Sight) -> Exit {
        let (at, offset) = (self.at(switch), self.tree.offset);
        let (tier, own) = (&self.tiers[at.level], &self.tree.levels[at.level]);
        let (subtree, place) = tier.terminals.div_rem(heading.to);
        let port = if subtree != at.subtree {
            let above = &self.tree.levels[at.level + 1];
            let fixed = || {
                let (rest, parent) = above.parents.div_rem(tier.width.quotient(heading.to + offset));
                parent * above.cables.get() + above.cables.div_rem(rest).1
            };
            let (uplinks, train) = ((switch, tier.ports_down, tier.ports_up), sight.train(above.class));
            let is_dealt = train > 0.0 && self.routing.spreads();
            tier.ports_down
                + if is_dealt {
                    let patience = if self.routing == Routing::Adaptive { train } else { f32::INFINITY };
                    sight.deal([switch, subtree], tier.ports_up, |place| tier.ports_down + place, patience)
                } else {
                    self.pick(uplinks, heading, sight, fixed)
                }
        } else if at.level == 0 {
            place
        } else {
            let first = self.tiers[at.level - 1].terminals.quotient(place) * own.cables.get();
            let fixed = || own.cables.div_rem(heading.from + offset).1;
            first + self.pick((switch, first, own.cables.get()), heading, sight, fixed)
        };
        self.way_out(at, port)
    }

    /// A node owns both directions of its cables upwards.
    fn link(&self, switch: u32, port: u32) -> (u32, u32) {
        let (tree, at) = (&*self.tree, self.at(switch));
        let links =
            |at: At| tree.levels[at.level].nodes[(self.number(at) - self.tiers[at.level].first_switch) as usize];
        let own = &tree.levels[at.level];
        let (child, cable) = own.cables.div_rem(port);
        let hop = match port.checked_sub(self.tiers[at.level].ports_down) {
            Some(uplink) => tree.wiring.both_ways(links(at), uplink, 0)[0],
            None if at.level == 0 => {
                tree.wiring.both_ways(tree.host_links(at.subtree * own.children.get() + child), cable, 0)[1]
            }
            None => {
                let uplink = self.tiers[at.level - 1].width.quotient(at.position) * own.cables.get() + cable;
                tree.wiring.both_ways(links(self.child(at, port)), uplink, 0)[1]
            }
        };
        (hop.block, hop.link)
    }

    fn exit(&self, switch: u32, port: u32) -> Option<Exit> {
        Some(self.way_out(self.at(switch), port))
    }
}
