//! The step of a switch: it routes each train that arrives, and hands it to a port.

use bytemuck::Zeroable;
use fastrand::Rng;
use pdes_core::state::{Arena, Ptr};
use pdes_core::time::{self, Time};
use pdes_core::{Context, Fault};
use topologies::{Exit, Sight};

use super::assembly::Piece;
use super::fabric::{Fabric, Link};
use super::records::{Port, SwitchState, Turns};
use super::train::{Event, FROM_SOURCE, TO_HOST, Train};
use super::{PacketNetwork, Scratch};
use crate::{LinkNumber, Machine, ReplayEvent};

/// One switch, during a step.
pub struct Switch<'a, E> {
    pub network: &'a PacketNetwork,
    pub machine: &'a Machine<'a>,
    pub scratch: &'a mut Scratch,
    pub cx: &'a mut Context<E>,
    pub state: &'a mut SwitchState,
    pub id: u32,
    /// Seeded by the switch and the time, so that a step which is run again draws the same.
    pub random: Rng,
}

/// What routing may look at.
pub struct View<'a> {
    fabric: &'a Fabric,
    arena: &'a mut Arena,
    state: &'a mut SwitchState,
    now: Time,
    random: &'a mut Rng,
    /// Of the train, if it has more than one packet.
    bytes: f32,
}

impl Sight for View<'_> {
    #[inline]
    fn delay(&self, port: u32) -> f32 {
        self.arena[self.state.ports.at(port)].delay(self.now)
    }

    #[inline]
    fn cost(&self, class: u32) -> f32 {
        let link = self.fabric.link(class);
        (link.latency + link.packet) as f32
    }

    #[inline]
    fn train(&self, class: u32) -> f32 {
        self.bytes * self.fabric.link(class).per_byte as f32
    }

    #[inline]
    fn below(&mut self, count: u32) -> u32 {
        if count == 1 { 0 } else { self.random.u32(..count) }
    }

    fn turn(&mut self, key: u32) -> u32 {
        let at = self.state.records.get_or_make(self.arena, [0, key, 0], Turns::zeroed);
        self.arena[at].0 += 1;
        (self.arena[at].0 - 1) as u32
    }
}

/// The sight of another switch, whose queues are not known here.
pub struct Blind(pub Rng);

impl Sight for Blind {
    fn delay(&self, _: u32) -> f32 {
        0.0
    }

    fn cost(&self, _: u32) -> f32 {
        1.0
    }

    fn train(&self, _: u32) -> f32 {
        0.0
    }

    fn below(&mut self, count: u32) -> u32 {
        self.0.u32(..count)
    }

    fn turn(&mut self, _: u32) -> u32 {
        self.0.u32(..)
    }
}

impl<E: ReplayEvent<Event>> Switch<'_, E> {
    #[inline]
    pub fn step(&mut self, events: impl Iterator<Item = Event>) -> Result<(), Fault> {
        // A speculative step may have been cut short.
        self.scratch.reopened.clear();
        for event in events {
            match event {
                Event::Arrive(mut train) => {
                    let channel = train.heading.channel;
                    match self.route(&mut train)? {
                        Some(exit) => self.offer(train, exit, channel),
                        None => self.send_again(train),
                    }
                }
                Event::Send(message) => self.send(message)?,
                Event::SourceFree { terminal } => self.source_is_free(terminal)?,
                Event::PortFree { port } => self.port_is_free(port),
                Event::Pause { port, channel, class, is_paused } => self.pause(port, (channel, class), is_paused),
                Event::Hold { from, to } => self.hold(from, to),
                Event::Grant { from, to, bytes, wanted_more, releases } => {
                    self.take_grant((from, to), bytes, wanted_more, releases)?;
                }
                Event::GrantDue { port, class } => self.grant(port, class),
                Event::Landed { .. } | Event::Copy { .. } | Event::CopyDue | Event::Copied { .. } => {
                    unreachable!("an event for a host")
                }
            }
            while let Some(source) = self.scratch.reopened.pop() {
                self.inject(source)?;
            }
        }
        Ok(())
    }

    #[inline]
    pub fn view(&mut self, train: &Train) -> View<'_> {
        let (fabric, now, bytes) =
            (&self.network.fabric, self.cx.now(), if train.packets > 1 { train.bytes } else { 0.0 });
        View { fabric, arena: &mut self.cx.arena, state: self.state, now, random: &mut self.random, bytes }
    }

    /// `None` if faults have stranded the train here.
    #[inline]
    pub fn route(&mut self, train: &mut Train) -> Result<Option<Exit>, Fault> {
        if self.network.links_vary {
            return self.route_round_faults(train);
        }
        let (switching, id) = (&self.network.fabric.switching, self.id);
        let mut view = self.view(train);
        Ok(Some(switching.choose(id, &mut train.heading, &mut view)))
    }

    #[inline]
    pub fn port(&self, port: u32) -> Ptr<Port> {
        self.state.ports.at(port)
    }

    /// The link of an exit, as it is now.
    #[inline]
    pub fn link(&self, exit: Exit) -> Link {
        let fabric = &self.network.fabric;
        match self.network.links_vary.then(|| fabric.hop(self.id, exit)).flatten() {
            Some(hop) => fabric.link_at(self.machine.platform, hop, self.cx.now()),
            None => *fabric.link(exit.class),
        }
    }

    #[inline]
    pub fn tell_self(&mut self, at: Time, event: Event) {
        self.cx.send(self.cx.lp(), at - self.cx.now(), event.into());
    }

    /// The first byte of a train that came at `arrived` leaves at `start`, and its bytes take `duration` on the link.
    ///
    /// Packets cut through, so the first byte waits for no other. The last cannot leave before it has come. The link
    /// is to blame for the wait unless a later one has paused it, and is then named only if no other link is.
    #[inline(always)]
    pub fn depart(
        &mut self,
        mut train: Train,
        exit: Exit,
        link: &Link,
        [arrived, start, duration]: [Time; 3],
        is_to_blame: bool,
    ) {
        let (fabric, waited) = (&self.network.fabric, start - arrived);
        let (number, delay) = (self.state.first_port + exit.port, (start - self.cx.now()).saturating_add(link.latency));
        train.note_wait(if is_to_blame { waited } else { waited.min(1) }, || number);
        let waited = waited as i64 as f32;
        // A source without a link of its own waits for the first of the route, which is no queue of the network.
        let is_at_source = !fabric.has_entry_links && train.upstream & FROM_SOURCE != 0;
        self.state.waited += if is_at_source { 0.0 } else { f64::from(waited) * f64::from(train.packets) };
        train.span = (train.span - waited).max(duration as i64 as f32);
        if exit.next == Exit::HOST {
            return self.deliver(train, delay.saturating_add(time::whole(train.span.into())));
        }
        train.upstream = number;
        if self.network.is_large {
            let (mut heading, blind) = (train.heading, &mut Blind(Rng::with_seed(0)));
            let likely = fabric.switching.choose(exit.next, &mut heading, blind);
            train.likely_port = likely.port as u16 | if likely.next == Exit::HOST { TO_HOST } else { 0 };
        }
        self.cx.send(fabric.lp_of_switch(exit.next), delay, Event::Arrive(train).into());
    }

    /// The last byte of `train` reaches its host `delay` from now. The host hears only of whole messages, unless faults
    /// may bring the parts of one to different switches.
    #[inline]
    fn deliver(&mut self, train: Train, delay: Time) {
        let (packets, end) = (u64::from(train.packets), self.cx.after(delay));
        self.state.detoured += packets * u64::from(train.heading.is_detour);
        let piece = Piece { end, packets, worst_wait: train.worst_wait.into(), worst_place: train.worst_port };
        let (piece, packets) = match self.network.links_vary {
            true => (Some(piece), train.packets),
            false => (self.state.assembly.add(&mut self.cx.arena, train.name, piece), train.name.packets),
        };
        let Some(Piece { end, worst_wait, worst_place, .. }) = piece else { return };
        let link = match worst_wait > 0 && train.name.unmatched().is_none() && self.machine.parameters.keeps_accounts {
            true => self.link_to_blame(worst_place, train.heading),
            false => LinkNumber::NONE,
        };
        let landed = Event::Landed { name: train.name, packets, link, wait: worst_wait as u8 };
        self.cx.send(self.machine.lp_of_rank(train.name.to), end - self.cx.now(), landed.into());
    }

    /// A source that has no link of its own waits for the first of the route.
    fn link_to_blame(&mut self, place: u32, heading: topologies::Heading) -> LinkNumber {
        let (network, machine) = (self.network, self.machine);
        match network.fabric.link_number(machine.platform, place) {
            LinkNumber::NONE => {
                let first = self.scratch.paths.hops(network, machine, heading.from, heading.to).0.first();
                first.map_or(LinkNumber::NONE, |hop| LinkNumber::of(&machine.platform.network, hop.block, hop.link))
            }
            link => link,
        }
    }
}
