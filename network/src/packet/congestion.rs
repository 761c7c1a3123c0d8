//! End-to-end congestion control: a crowded port to a terminal holds back its senders, and lets them send in turn.
//!
//! The sender of a train that finds such a port crowded is *held*: from then on it sends to that terminal only what it
//! is granted. The port owes a grant for each such train, and gives them out in order while it is not crowded. So the
//! queue moves from the network to the senders. Once the port owes nothing, its next grant releases the sender.
//!
//! The crowd may also form before the last link, where routes to the terminal merge. A switch that sees that holds the
//! senders itself and *marks* their trains, and the port grants nothing while marked trains keep coming.
//!
//! Such networks give each flow buffers of its own. So a train that is held back, or is in a crowd, takes no room in any
//! input, and waits in a lane that others pass. There are no more of those than each sender sends in one round trip.

use bytemuck::Zeroable;
use pdes_core::Fault;
use pdes_core::state::Ptr;
use pdes_core::time::{self, Time};
use topologies::{Exit, Heading};

use super::fabric::Link;
use super::port::lanes;
use super::records::{Hold, Lane, Owed, Pacer};
use super::settings::CongestionControl;
use super::switch::Switch;
use super::train::{Event, HELD_BACK, MARKED, MORE, Train};
use crate::ReplayEvent;

/// A port grants so many times the bytes that it can take, since a sender that has ended leaves its grants unused.
const OVERBOOKING: u64 = 2;

/// The picoseconds of work above which a port is crowded, for a train of this `duration`.
fn crowded_above(link: &Link, duration: Time) -> f32 {
    link.time_of(link.buffer).max(duration.saturating_mul(2)) as f32
}

impl<E: ReplayEvent<Event>> Switch<'_, E> {
    /// A train has come to the port of its terminal.
    #[inline]
    pub fn watch(&mut self, train: &Train, exit: Exit, link: &Link, duration: Time) {
        if train.flags & HELD_BACK != 0
            || self.work_of_class(exit.port, link, train.class()) > crowded_above(link, duration)
        {
            // The train may be the first to use the port, and grants go by its link.
            let port = self.port(exit.port);
            *self.cx.arena.field(port, |port| &mut port.class) = exit.class;
            self.owe(train, exit.port);
        }
    }

    /// Marks a train that is about to wait in `lane` with this `delay`, if it is one of a crowd for its terminal.
    #[inline]
    pub fn mark(&mut self, train: &mut Train, lane: Ptr<Lane>, (delay, link, duration): (f32, &Link, Time)) -> bool {
        if self.network.settings.congestion_control == CongestionControl::None || delay <= crowded_above(link, duration)
        {
            return false;
        }
        let (Heading { from, to, .. }, trains) = (train.heading, self.cx.arena[lane].trains);
        let Some((first, last)) = trains.first().zip(trains.last()) else { return false };
        let ends = [first, last].map(|at| self.cx.arena[at].train.heading);
        if ends.iter().any(|other| other.to != to) || ends.iter().all(|other| other.from == from) {
            return false;
        }
        if train.flags & HELD_BACK == 0 {
            self.tell_sender(from, to, Event::Hold { from, to });
        }
        train.flags |= MARKED | HELD_BACK;
        true
    }

    /// The picoseconds of work that a port has for a class. Each class is controlled by itself, and keeps its share.
    #[inline]
    fn work_of_class(&self, port: u32, link: &Link, class: u8) -> f32 {
        let (arena, port) = (&self.cx.arena, &self.cx.arena[self.port(port)]);
        let waiting =
            lanes(arena, port.lanes).filter(|(_, lane)| lane.class == u16::from(class)).map(|(_, lane)| lane.taken);
        port.free_at.saturating_sub(self.cx.now()) as i64 as f32 + waiting.sum::<f32>() * link.per_byte as f32
    }

    #[inline(never)]
    fn owe(&mut self, train @ &Train { heading, bytes, flags, .. }: &Train, port: u32) {
        let (from, to, class) = (heading.from, heading.to, train.class());
        if flags & HELD_BACK == 0 {
            self.tell_sender(from, to, Event::Hold { from, to });
        }
        let (now, arena) = (self.cx.now(), &mut self.cx.arena);
        let at = self.state.records.get_or_make(arena, [class.into(), port, 0], Pacer::zeroed);
        let owed = arena.alloc(Owed { from, to, bytes, wants_more: (flags & MORE).into(), ..Owed::zeroed() });
        let mut pacer = arena[at];
        // While it owes anything, a call is on its way.
        let is_called = pacer.owed.first().is_some();
        pacer.owed.push_back(arena, owed);
        if flags & MARKED != 0 {
            pacer.next_at = pacer.next_at.max(now.saturating_add(time::whole(2.0 * f64::from(train.span))));
        }
        arena[at] = pacer;
        if !is_called {
            self.grant(port, class);
        }
    }

    pub fn tell_sender(&mut self, from: u32, to: u32, event: Event) {
        let path = self.scratch.paths.between(self.network, self.machine, from, to);
        self.cx.send(self.network.fabric.first_lp(from, to), path.latency, event.into());
    }

    /// Gives out the grants that are due.
    pub fn grant(&mut self, port: u32, class: u8) {
        let (now, queue) = (self.cx.now(), self.cx.arena[self.port(port)]);
        let at =
            self.state.records.get::<Pacer>(&self.cx.arena, [class.into(), port, 0]).expect("the port owes grants");
        let (link, mut pacer) = (*self.network.fabric.link(queue.class), self.cx.arena[at]);
        while let Some(first) = pacer.owed.first() {
            let Owed { from, to, bytes, wants_more, .. } = self.cx.arena[first];
            let duration = link.time_of(bytes);
            let excess = self.work_of_class(port, &link, class) - crowded_above(&link, duration);
            let wait = if excess > 0.0 { time::whole(excess.into()).max(duration / 2).max(1) } else { 0 };
            let due = pacer.next_at.max(now.saturating_add(wait));
            if due > now {
                self.tell_self(due, Event::GrantDue { port, class });
                break;
            }
            pacer.owed.pop(&self.cx.arena);
            self.cx.arena.free(first);
            let (wanted_more, releases) = (wants_more != 0, pacer.owed.first().is_none());
            pacer.next_at = now.saturating_add(if wanted_more { duration / OVERBOOKING } else { 0 });
            self.tell_sender(from, to, Event::Grant { from, to, bytes, wanted_more, releases });
        }
        self.cx.arena[at] = pacer;
    }

    /// A grant always follows, so a source that is held never waits for ever.
    pub fn hold(&mut self, from: u32, to: u32) {
        let (source, mut is_new) = (self.source(from), false);
        self.state.records.get_or_make(&mut self.cx.arena, [0, from, to], || {
            is_new = true;
            Hold::zeroed()
        });
        *self.cx.arena.field(source, |source| &mut source.holds) += u32::from(is_new);
    }

    pub fn take_grant(
        &mut self,
        (from, to): (u32, u32),
        bytes: f32,
        wanted_more: bool,
        releases: bool,
    ) -> Result<(), Fault> {
        let Some(at) = self.state.records.get::<Hold>(&self.cx.arena, [0, from, to]) else { return Ok(()) };
        let (source_at, arena) = (self.source(from), &mut self.cx.arena);
        let (mut source, Hold { credit, mut parked }) = (arena[source_at], arena[at]);
        if releases {
            source.messages.append(arena, parked);
            source.holds -= 1;
            self.state.records.remove::<Hold>(arena, [0, from, to]);
        } else {
            // A sender that has fallen idle keeps credit for one train only, so that it does not start again with a burst.
            let is_idle = !wanted_more && parked.first().is_none();
            let credit = (credit + f64::from(bytes.max(1.0))).min(if is_idle { 1.0 } else { f64::INFINITY });
            if let Some(outgoing) = (credit > 0.0).then(|| parked.pop(arena)).flatten() {
                source.messages.push_front(arena, outgoing);
            }
            arena[at] = Hold { credit, parked };
        }
        arena[source_at] = source;
        self.inject(source_at)
    }
}
