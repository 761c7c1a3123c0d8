//! Routes round links that are down.
//!
//! A train keeps to its topology's routing as long as the way that it chooses is whole. Otherwise it *escapes*: from
//! there on it takes a shortest way over the links that are up, and a new channel at each switch, so it cannot close a
//! circle of waiting trains. A train that is stranded, as in a switch that has died, is sent again from its source.

use pdes_core::Fault;
use pdes_core::state::Ptr;
use pdes_core::time::{self, NEVER, Time};
use topologies::{Exit, Heading, Hop, Platform, Routing, Sight};

use super::fabric::Link;
use super::records::{Hold, Outgoing, Source};
use super::search::{Live, is_up};
use super::switch::{Blind, Switch};
use super::train::{ESCAPING, Event, FROM_SOURCE, HELD_BACK, Train};
use crate::ReplayEvent;

/// Past its first switch, a train looks this many links ahead.
const LOOK_AHEAD: u32 = 3;
/// So many trains like a new one must fit before the next change of its route, since a few may be queued ahead of it.
const TRAINS_BEFORE_A_CHANGE: f64 = 8.0;

/// The terminals of a terminal's host, from that one on, and their links if those are down at `time`.
fn terminals(platform: &Platform, usual: u32, time: Time) -> impl Iterator<Item = (u32, Option<Hop>)> {
    let ports = u32::from(platform.network.ports().count);
    let (host, port) = (usual / ports, usual % ports);
    (port..ports).chain(0..port).map(move |port| {
        let link = platform.network.graph().and_then(|graph| graph.attachment(host, port as u16).1).map(|both| both[0]);
        (host * ports + port, link.filter(|_| !is_up(platform, link, time)))
    })
}

fn live_terminals(platform: &Platform, usual: u32, time: Time) -> impl Iterator<Item = u32> {
    terminals(platform, usual, time).filter(|terminal| terminal.1.is_none()).map(|terminal| terminal.0)
}

impl<E: ReplayEvent<Event>> Switch<'_, E> {
    pub fn is_up(&self, switch: u32, exit: Exit) -> bool {
        is_up(self.machine.platform, self.network.fabric.hop(switch, exit), self.cx.now())
    }

    /// The heading keeps its terminals, since congestion control knows the train by them.
    #[inline(never)]
    pub fn route_round_faults(&mut self, train: &mut Train) -> Result<Option<Exit>, Fault> {
        let (platform, now, usual) = (self.machine.platform, self.cx.now(), train.heading);
        let live = |terminal| live_terminals(platform, terminal, now).next().unwrap_or(terminal);
        let (switching, id) = (&self.network.fabric.switching, self.id);
        let mut heading = Heading { from: live(usual.from), to: live(usual.to), ..usual };
        let has_own_routes = (0..switching.ports(id)).any(|port| switching.exit(id, port).is_some());
        let mut down = None;
        if train.flags & ESCAPING == 0 || !has_own_routes {
            let exit = switching.choose(id, &mut heading, &mut self.view(train));
            let is_first = train.upstream & FROM_SOURCE != 0;
            down = self.first_cut(exit, heading, if is_first { u32::MAX } else { LOOK_AHEAD });
            if down.is_none() {
                train.heading = Heading { from: usual.from, to: usual.to, ..heading };
                return Ok(Some(exit));
            }
        }
        let mut ways = live_terminals(platform, usual.to, now).filter(|_| has_own_routes);
        let exit = ways.find_map(|to| self.escape(train, to));
        if exit.is_some() {
            train.flags |= ESCAPING;
            train.heading.raise_channel(true);
        } else if !has_own_routes || self.way_in(usual).is_none() {
            return Err(self.cut_off(train, down));
        }
        Ok(exit)
    }

    /// A terminal of the sending host from which a way leads to the receiving one.
    fn way_in(&mut self, heading: Heading) -> Option<u32> {
        let (fabric, platform, now) = (&self.network.fabric, self.machine.platform, self.cx.now());
        live_terminals(platform, heading.from, now).find(|&from| {
            let is_joined = |to| {
                let ends = [from, to].map(|terminal| fabric.switching.first_switch(terminal, terminal));
                ends[0] == ends[1]
                    || !self.scratch.searches.exits_towards(Live { fabric, platform, time: now }, ends).is_empty()
            };
            live_terminals(platform, heading.to, now).any(is_joined)
        })
    }

    /// Has the sending host send a train again that [`route_round_faults`](Self::route_round_faults) found no exit for.
    #[cold]
    pub fn send_again(&mut self, train: Train) {
        let (Heading { from, to, .. }, packets) = (train.heading, train.packets);
        if train.flags & HELD_BACK != 0 {
            self.tell_sender(
                from,
                to,
                Event::Grant { from, to, bytes: train.bytes, wanted_more: true, releases: false },
            );
        }
        let from = self.way_in(train.heading).expect("routing has found one");
        let each =
            if train.name.packets == u32::MAX { train.bytes / packets as f32 } else { self.network.packet_bytes };
        let (heading, bytes) =
            (self.network.heading(self.machine, [from, to]), train.bytes - (packets - 1) as f32 * each);
        let (upstream, flags) = (FROM_SOURCE | from, train.class());
        let message =
            Train { heading, bytes: bytes.max(0.0), upstream, worst_wait: 0, flags, ..train }.in_trains_of(packets);
        self.tell_sender(from, to, Event::Send(message));
    }

    /// The first link that is down among so many `links` of the way that starts with `exit`, if no queues changed it.
    fn first_cut(&self, mut exit: Exit, mut heading: Heading, links: u32) -> Option<Hop> {
        let (fabric, mut switch, mut blind) = (&self.network.fabric, self.id, Blind(self.random.clone()));
        for _ in 0..links {
            if !self.is_up(switch, exit) {
                return fabric.hop(switch, exit);
            } else if exit.next == Exit::HOST {
                break;
            }
            switch = exit.next;
            exit = fabric.switching.choose(switch, &mut heading, &mut blind);
        }
        None
    }

    /// An exit on a shortest way to the terminal `to`. Adaptive routing takes the least busy; any other draws one.
    fn escape(&mut self, train: &Train, to: u32) -> Option<Exit> {
        let heading = train.heading;
        let (fabric, platform, now, id) = (&self.network.fabric, self.machine.platform, self.cx.now(), self.id);
        let goal = fabric.switching.first_switch(to, to);
        if goal == id {
            return Some(fabric.switching.choose(id, &mut Heading { to, ..heading }, &mut self.view(train)));
        }
        let mut exits = self.scratch.searches.exits_towards(Live { fabric, platform, time: now }, [id, goal]);
        let routing = platform.network.routing();
        let of_pair =
            fastrand::Rng::with_seed(u64::from(heading.from ^ id.rotate_left(16)) << 32 | u64::from(to)).usize(..);
        let draw = if matches!(routing, Routing::Fixed | Routing::Hashed) { of_pair } else { self.random.usize(..) };
        let first = draw.checked_rem(exits.len())?;
        exits.rotate_left(first);
        let view = self.view(train);
        exits
            .into_iter()
            .min_by_key(|exit| if routing == Routing::Adaptive { view.delay(exit.port).to_bits() } else { 0 })
    }

    /// The most packets of a train that leaves now. A train takes a link as it is when its first byte comes, so trains
    /// get shorter as a change of their fixed route draws near.
    #[cold]
    pub fn packets_before_a_change(&mut self, Heading { from, to, .. }: Heading) -> u32 {
        let (network, machine, now) = (self.network, self.machine, self.cx.now());
        let (mut until, mut narrowest) = (NEVER, f64::INFINITY);
        for &hop in self.scratch.paths.hops(network, machine, from, to).0 {
            let condition = machine.platform.condition(hop, now);
            until = until.min(condition.until);
            narrowest = if condition.is_up { narrowest.min(condition.bandwidth) } else { narrowest };
        }
        if until == NEVER || self.scratch.paths.between(network, machine, from, to).is_uncut {
            return u32::MAX;
        }
        let seconds = time::to_seconds(until - now) / TRAINS_BEFORE_A_CHANGE;
        ((seconds * narrowest / f64::from(network.packet_bytes)) as u32).max(1)
    }

    /// The link of a source as it is now. If it is down, the source's first message goes to another port of its host.
    #[cold]
    pub fn live_link_of_source(&mut self, at: Ptr<Source>, outgoing: Ptr<Outgoing>) -> Result<Option<Link>, Fault> {
        let (fabric, platform, now) = (&self.network.fabric, self.machine.platform, self.cx.now());
        let (mut source, mut rest) = (self.cx.arena[at], self.cx.arena[outgoing].rest);
        let Some(hop) = fabric.switching.link_from(source.terminal) else {
            return Ok(Some(*fabric.link(Exit::NO_LINK)));
        };
        if is_up(platform, Some(hop), now) {
            return Ok(Some(fabric.link_at(platform, hop, now)));
        }
        // No grant may come any more for what is held back, so that moves too.
        if let Some(hold) = self.state.records.get::<Hold>(&self.cx.arena, [0, source.terminal, rest.heading.to]) {
            let parked = std::mem::replace(&mut self.cx.arena[hold].parked, bytemuck::Zeroable::zeroed());
            source.messages.append(&mut self.cx.arena, parked);
        }
        let other = live_terminals(platform, source.terminal, now).next();
        rest.heading.from = other.ok_or_else(|| self.cut_off(&rest, Some(hop)))?;
        rest.upstream = FROM_SOURCE | rest.heading.from;
        source.messages.pop(&self.cx.arena);
        self.cx.arena.free(outgoing);
        self.cx.arena[at] = source;
        let switch = fabric.switching.first_switch(rest.heading.from, rest.heading.to);
        self.cx.send(fabric.lp_of_switch(switch), 0, Event::Send(rest).into());
        Ok(None)
    }

    #[cold]
    fn cut_off(&self, &Train { heading, name, .. }: &Train, down: Option<Hop>) -> Fault {
        let (platform, now) = (self.machine.platform, self.cx.now());
        let hosts = [heading.from, heading.to].map(|terminal| terminal / u32::from(platform.network.ports().count));
        let (sender, receiver) = (platform.host_name(hosts[0]), self.machine.name_of_rank(name.to));
        let cause = platform.describe_cut(hosts, down, now);
        Fault::Simulated(format!(
            "at {} s, `{sender}` is cut off from {receiver}, with a message under way: {cause}",
            time::to_seconds(now)
        ))
    }
}
