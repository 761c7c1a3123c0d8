//! How the routers of a torus or a mesh pass packets on. Every step brings a packet nearer.
//!
//! For deadlock, links are in order of their axis, and along a ring in the order in which a packet passes them. The
//! link that closes a ring comes first in it.

use std::sync::Arc;

use super::Grid;
use crate::divisor::Divisor;
use crate::network::graph::Graph;
use crate::network::link::Hop;
use crate::network::switching::{Exit, Heading, Home, Sight, Switching};
use crate::network::trip::Routing;

/// For each axis, a router has the ports of the cables forwards and then of those backwards. Then come its terminals.
/// A heading's stage is the axis of its last link.
#[derive(Debug)]
pub(super) struct Routers {
    grid: Arc<Grid>,
    is_adaptive: bool,
    ports_per_host: Divisor,
    first_terminal: u32,
}

impl Routers {
    pub fn new(grid: Arc<Grid>, routing: Routing) -> Routers {
        let ports_per_host = Divisor::new(grid.spec.injection.as_ref().map_or(1, |injection| injection.cables));
        let first_terminal = 2 * grid.axes.len() as u32 * grid.cables;
        Routers { grid, is_adaptive: routing == Routing::Adaptive, ports_per_host, first_terminal }
    }

    fn to_host(&self, port: u32) -> Exit {
        Exit { port, class: self.grid.injection.unwrap_or(Exit::NO_LINK), next: Exit::HOST }
    }

    /// The axis of a port between routers, whether it leads forwards, and its number among parallel cables.
    fn direction(&self, port: u32) -> (usize, bool, u32) {
        let (direction, cable) = (port / self.grid.cables, port % self.grid.cables);
        (direction as usize / 2, direction % 2 == 0, cable)
    }
}

impl Switching for Routers {
    fn switches(&self) -> u32 {
        self.grid.switches()
    }

    fn ports(&self, _: u32) -> u32 {
        self.first_terminal + self.ports_per_host.get()
    }

    fn home(&self, router: u32) -> Home {
        Home::Hosts(router..router + 1, 0.0)
    }

    fn first_switch(&self, from: u32, _: u32) -> u32 {
        self.ports_per_host.quotient(from)
    }

    fn link_from(&self, terminal: u32) -> Option<Hop> {
        let (host, port) = self.ports_per_host.div_rem(terminal);
        self.grid.attachment(host, port as u16).1.map(|both| both[0])
    }

    fn kind_of_route(&self, from: u32, to: u32) -> Option<u32> {
        self.distance(self.ports_per_host.quotient(from), self.ports_per_host.quotient(to))
    }

    /// Of the axes that are still to be corrected, adaptive routing takes that with the shortest queue, and the lowest
    /// of equal ones. Each pair of terminals draws its way round a ring where both are equally long.
    fn choose(&self, router: u32, heading: &mut Heading, sight: &mut dyn Sight) -> Exit {
        let (grid, (target, terminal)) = (&*self.grid, self.ports_per_host.div_rem(heading.to));
        if router == target {
            return self.to_host(self.first_terminal + terminal);
        }
        let first_axis = if self.is_adaptive { 0 } else { heading.stage.into() };
        let mut best = None;
        for (index, axis) in grid.axes.iter().enumerate().skip(first_axis) {
            let (position, goal) = (axis.position(router), axis.position(target));
            if position == goal {
                continue;
            }
            let forwards = axis.goes_forwards(position, goal, || heading.draw(!(index as u32), 2) == 0);
            let first = (2 * index as u32 + u32::from(!forwards)) * grid.cables;
            let (cable, delay) = match self.is_adaptive {
                true => sight.shortest_queue(first, grid.cables),
                false => (heading.draw(router, grid.cables), 0.0),
            };
            if best.is_none_or(|(least, _)| delay < least) {
                best = Some((delay, (index, position, forwards, first + cable)));
            }
            if delay == 0.0 {
                break;
            }
        }
        let (_, (index, position, forwards, port)) = best.expect("two routers differ along some axis");
        let (next, next_position) = grid.axes[index].next((router, position), forwards);
        let closes_ring = (next_position < position) == forwards;
        let last_axis = usize::from(std::mem::replace(&mut heading.stage, index as u8));
        heading.raise_channel(index < last_axis || closes_ring);
        Exit { port, class: grid.link, next }
    }

    fn link(&self, router: u32, port: u32) -> (u32, u32) {
        let (grid, links) = (&*self.grid, self.grid.host_links(router));
        let hop = match port.checked_sub(self.first_terminal) {
            Some(terminal) => grid.wiring.both_ways(links, self.first_terminal / 2 + terminal, 0)[1],
            None => {
                let (axis, forwards, cable) = self.direction(port);
                grid.wiring.both_ways(links, axis as u32 * grid.cables + cable, 0)[usize::from(!forwards)]
            }
        };
        (hop.block, hop.link)
    }

    fn distance(&self, from: u32, to: u32) -> Option<u32> {
        Some(self.grid.least_distance(from, to))
    }

    fn exit(&self, router: u32, port: u32) -> Option<Exit> {
        if port >= self.first_terminal {
            return Some(self.to_host(port));
        }
        let (index, forwards, _) = self.direction(port);
        let axis = self.grid.axes[index];
        let position = axis.position(router);
        let next = axis.leads(position, forwards).then(|| axis.next((router, position), forwards).0)?;
        Some(Exit { port, class: self.grid.link, next })
    }
}
