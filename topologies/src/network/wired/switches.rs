//! How the switches of any graph pass packets on: by shortest ways, to the destination or first to a waypoint.
//!
//! For deadlock, the links that lead to a switch of a higher number come first, in the order of the switches that they
//! leave. The others follow in the opposite order. So a packet changes its channel only where it climbs after a descent.

use std::sync::Arc;

use super::Wired;
use crate::network::link::Hop;
use crate::network::switching::{Exit, Heading, Home, Sight, Switching};
use crate::network::trip::Routing;

/// In a heading's stage: its last link led to a lower switch.
const HAS_DESCENDED: u8 = 0x80;
/// Its memo is a waypoint that it has not reached yet.
const SEEKS_WAYPOINT: u8 = 0x40;
/// The rest counts the switches behind it, as far as it can.
const SWITCHES_BEHIND: u8 = 0x0f;

/// A detour must gain the time of so many trains, since whole trains make queues differ by chance.
const TRAINS_TO_GAIN: f32 = 2.0;

#[derive(Debug)]
pub(super) struct Switches {
    pub wired: Arc<Wired>,
    pub routing: Routing,
}

/// The port with the shortest queue, and its delay. Ties are drawn.
#[inline]
fn least_busy(ports: &[u16], sight: &mut dyn Sight) -> (u32, f32) {
    let (place, delay) = sight.shortest_of(ports.len() as u32, |place| ports[place as usize].into());
    (ports[place as usize].into(), delay)
}

impl Switches {
    /// One of the ports on shortest ways to `goal`.
    #[inline]
    fn pick(&self, [switch, goal]: [u32; 2], heading: &mut Heading, sight: &mut dyn Sight) -> u32 {
        let ports = self.wired.table(goal).ports(switch);
        let (count, port_at) = (ports.len() as u32, |place: u32| u32::from(ports[place as usize]));
        let train = || sight.train(self.wired.switch(switch).trunks[usize::from(ports[0])].class);
        port_at(match self.routing {
            _ if count == 1 => 0,
            Routing::Fixed => {
                let digit = heading.memo % count;
                heading.memo /= count;
                digit
            }
            Routing::Hashed => heading.draw(switch, count),
            Routing::Random | Routing::Valiant => sight.below(count),
            Routing::Adaptive if self.wired.blueprint.detours_within > 0 || train() == 0.0 => {
                sight.shortest_of(count, port_at).0
            }
            Routing::Adaptive | Routing::Sprayed => {
                let patience = if self.routing == Routing::Adaptive { train() } else { f32::INFINITY };
                sight.deal([switch, goal], count, port_at, patience)
            }
        })
    }

    /// The waypoint of a detour, if the packet is to take one from here. As in UGAL, adaptive routing weighs the queue of
    /// each way by its length.
    fn detour(&self, [switch, goal]: [u32; 2], sight: &mut dyn Sight) -> Option<u32> {
        let wired = &*self.wired;
        let direct = match self.routing {
            Routing::Valiant => None,
            Routing::Adaptive => Some(least_busy(wired.table(goal).ports(switch), sight)),
            _ => return None,
        };
        if direct.is_some_and(|(_, delay)| delay == 0.0) {
            return None;
        }
        let waypoint = wired.waypoint(switch, sight.below(u32::MAX)).filter(|it| ![switch, goal].contains(it))?;
        let Some((port, delay)) = direct else { return Some(waypoint) };
        let (short, class) = (wired.table(goal).distance(switch)?, wired.switch(switch).trunks[port as usize].class);
        let long = wired.table(waypoint).distance(switch)? + wired.table(goal).distance(waypoint)?;
        let other = least_busy(wired.table(waypoint).ports(switch), sight).1;
        let margin = (long - short) as f32 * sight.cost(class) + TRAINS_TO_GAIN * sight.train(class);
        (long > short && delay * short as f32 > other * long as f32 + margin).then_some(waypoint)
    }
}

impl Switching for Switches {
    fn switches(&self) -> u32 {
        self.wired.switches.len() as u32
    }

    fn ports(&self, switch: u32) -> u32 {
        let switch = self.wired.switch(switch);
        (switch.trunks.len() + switch.terminals.len()) as u32
    }

    fn home(&self, switch: u32) -> Home {
        Home::Block(self.wired.switch(switch).links.block)
    }

    fn first_switch(&self, from: u32, _: u32) -> u32 {
        self.wired.terminals[from as usize].switch
    }

    fn link_from(&self, terminal: u32) -> Option<Hop> {
        Some(self.wired.links_of(terminal)[0])
    }

    fn kind_of_route(&self, from: u32, to: u32) -> Option<u32> {
        let [first, last] = [from, to].map(|terminal| self.wired.terminals[terminal as usize].switch);
        self.wired.blueprint.is_regular.then(|| self.wired.table(last).distance(first)).flatten()
    }

    fn choose(&self, switch: u32, heading: &mut Heading, sight: &mut dyn Sight) -> Exit {
        let (wired, behind) = (&*self.wired, heading.stage & SWITCHES_BEHIND);
        // A fault can move a packet to a terminal of another plane, which is out of reach.
        let planes = u32::from(wired.ports.planes);
        let to =
            if planes == 1 { heading.to } else { heading.to / planes * planes + u32::from(wired.switch(switch).plane) };
        let last = wired.terminals[to as usize];
        if switch == last.switch {
            return Exit { port: last.port, class: wired.injection, next: Exit::HOST };
        }
        if behind == 0 && self.routing == Routing::Fixed {
            heading.memo = wired.address(to);
        } else if behind < wired.blueprint.detours_within
            && heading.is_detour == 0
            && let Some(waypoint) = self.detour([switch, last.switch], sight)
        {
            (heading.memo, heading.is_detour, heading.stage) = (waypoint, 1, heading.stage | SEEKS_WAYPOINT);
        }
        let is_seeking = heading.stage & SEEKS_WAYPOINT != 0 && heading.memo != switch;
        let port = self.pick([switch, if is_seeking { heading.memo } else { last.switch }], heading, sight);
        let trunk = wired.switch(switch).trunks[port as usize];
        heading.raise_channel(trunk.to > switch && heading.stage & HAS_DESCENDED != 0);
        heading.stage = (behind + 1).min(SWITCHES_BEHIND)
            | if is_seeking { SEEKS_WAYPOINT } else { 0 }
            | if trunk.to < switch { HAS_DESCENDED } else { 0 };
        Exit { port, class: trunk.class, next: trunk.to }
    }

    fn link(&self, switch: u32, port: u32) -> (u32, u32) {
        let hop = self.wired.link_at(switch, port);
        (hop.block, hop.link)
    }

    fn exit(&self, switch: u32, port: u32) -> Option<Exit> {
        let trunk = self.wired.switch(switch).trunks.get(port as usize);
        let (class, next) = trunk.map_or((self.wired.injection, Exit::HOST), |trunk| (trunk.class, trunk.to));
        Some(Exit { port, class, next })
    }
}
