//! Packets on any topology that can only give whole routes. Each block acts as one switch, whose ports are its links.

use super::Network;
use super::link::Hop;
use super::switching::{Exit, Heading, Home, Sight, Switching};
use super::trip::{Routing, Trip};

/// Nothing is known of the order of the links, so each link of a route is taken on a channel of its own. A packet's
/// channel is therefore the number of links behind it, and its memo is the class of the last.
#[derive(Debug)]
pub(super) struct ByRoute(pub Network);

impl ByRoute {
    fn route(&self, from: u32, to: u32) -> Vec<Hop> {
        let (ports, mut hops) = (u32::from(self.0.ports().count), Vec::with_capacity(8));
        let trip = Trip { ports: [from, to].map(|end| (end % ports) as u16), ..Trip::fixed(from / ports, to / ports) };
        let is_fixed = self.0.routing() == Routing::Fixed;
        let way = if is_fixed { trip.way } else { self.0.way((trip.hash() >> 32) as u32, 0) };
        self.0.follow(Trip { way, ..trip }, &mut hops);
        hops
    }
}

impl Switching for ByRoute {
    fn switches(&self) -> u32 {
        self.0.blocks()
    }

    /// The last is for routes without any link.
    fn ports(&self, block: u32) -> u32 {
        self.0.links_in(block) + 1
    }

    fn home(&self, block: u32) -> Home {
        Home::Block(block)
    }

    fn first_switch(&self, from: u32, to: u32) -> u32 {
        let own = || self.0.block_of(from / u32::from(self.0.ports().count));
        self.route(from, to).first().map_or_else(own, |hop| hop.block)
    }

    fn link_from(&self, _: u32) -> Option<Hop> {
        None
    }

    fn choose(&self, block: u32, heading: &mut Heading, _: &mut dyn Sight) -> Exit {
        let route = self.route(heading.from, heading.to);
        let [hop, rest @ ..] = &route[usize::from(heading.channel)..] else {
            return Exit { port: self.0.links_in(block), class: Exit::NO_LINK, next: Exit::HOST };
        };
        heading.raise_channel(true);
        heading.memo = hop.class;
        Exit { port: hop.link, class: hop.class, next: rest.first().map_or(Exit::HOST, |next| next.block) }
    }

    fn link(&self, block: u32, port: u32) -> (u32, u32) {
        (block, port)
    }

    fn exit(&self, _: u32, _: u32) -> Option<Exit> {
        None
    }

    fn class_behind(&self, _: u32, _: u32, heading: &Heading) -> u32 {
        heading.memo
    }
}
