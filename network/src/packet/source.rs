//! A terminal's sending side, which cuts messages into trains.
//!
//! It runs in the LP of its switch, and later than the host by the latency of the link between them. So a train that it
//! sends is at the switch at once, and costs no event for that link.
//!
//! Its messages take turns, each for a burst of packets. One that may not go, because the switch's buffer is full or
//! its receiver holds it back, is *parked*, and the next has its turn.

use bytemuck::Zeroable;
use pdes_core::Fault;
use pdes_core::state::{MapKey, Ptr};
use pdes_core::time::NEVER;
use topologies::Exit;

use super::fabric::Link;
use super::port::duration_on;
use super::records::{Hold, Input, Outgoing, Source};
use super::switch::Switch;
use super::train::{Event, FROM_SOURCE, HELD_BACK, MORE, Train};
use crate::ReplayEvent;

pub fn key_of_source(terminal: u32) -> MapKey {
    [0, terminal, 0]
}

impl<E: ReplayEvent<Event>> Switch<'_, E> {
    pub fn source(&self, terminal: u32) -> Ptr<Source> {
        self.state.records.get(&self.cx.arena, key_of_source(terminal)).expect("the terminal has sent")
    }

    #[inline]
    pub fn send(&mut self, message: Train) -> Result<(), Fault> {
        let (fabric, now, terminal) = (&self.network.fabric, self.cx.now(), message.heading.from);
        let at = self.state.records.get_or_make(&mut self.cx.arena, key_of_source(terminal), || {
            let class = fabric.switching.link_from(terminal).map_or(Exit::NO_LINK, |hop| hop.class);
            Source { terminal, class, ..Source::zeroed() }
        });
        let mut source = self.cx.arena[at];
        let is_empty = source.messages.first().is_none() && source.reopened.first().is_none();
        let is_idle = is_empty && source.free_at <= now && source.full_inputs | source.holds == 0;
        if is_idle && message.packets <= message.packets_per_train() && !self.network.links_vary {
            let mut train = Train { bytes: self.network.bytes_of(&message, message.packets), ..message };
            let exit = self.route(&mut train)?.expect("no link is ever down");
            self.launch(at, train, exit, fabric.link(source.class));
            return Ok(());
        }
        let outgoing = self.cx.arena.alloc(Outgoing {
            rest: message,
            since: now,
            length: message.packets_per_train(),
            ..Outgoing::zeroed()
        });
        source.messages.push_back(&mut self.cx.arena, outgoing);
        source.was_paused &= u32::from(!is_idle);
        self.cx.arena[at] = source;
        self.inject(at)
    }

    pub fn source_is_free(&mut self, terminal: u32) -> Result<(), Fault> {
        let at = self.source(terminal);
        *self.cx.arena.field(at, |source| &mut source.is_called) = 0;
        self.inject(at)
    }

    /// Sends trains until the source's link is busy, or no message may go.
    pub fn inject(&mut self, at: Ptr<Source>) -> Result<(), Fault> {
        let now = self.cx.now();
        while self.cx.arena[at].is_called == 0 {
            let Some(outgoing) = self.next_message(at) else { break };
            let Source { free_at, terminal, class, .. } = self.cx.arena[at];
            if free_at > now {
                *self.cx.arena.field(at, |source| &mut source.is_called) = 1;
                self.tell_self(free_at, Event::SourceFree { terminal });
            } else if !self.network.links_vary {
                self.send_train(at, outgoing, *self.network.fabric.link(class))?;
            } else if let Some(link) = self.live_link_of_source(at, outgoing)? {
                self.send_train(at, outgoing, link)?;
            }
        }
        Ok(())
    }

    /// The message whose turn it is, which is then the first of the source's. Between two turns, those that were parked
    /// at an input come before the others.
    #[inline]
    fn next_message(&mut self, at: Ptr<Source>) -> Option<Ptr<Outgoing>> {
        let (mut source, arena) = (self.cx.arena[at], &mut self.cx.arena);
        let is_in_turn = source.messages.first().is_some_and(|first| arena[first].turn > 0);
        if is_in_turn || source.reopened.first().is_none() {
            return source.messages.first();
        }
        while let Some(input) = source.reopened.pop(arena) {
            let Input { is_paused, mut parked, .. } = arena[input];
            let unparked = if is_paused == 0 { parked.pop(arena) } else { None };
            arena[input] = Input { parked, is_listed: unparked.is_some().into(), ..arena[input] };
            if let Some(outgoing) = unparked {
                source.reopened.push_back(arena, input);
                source.messages.push_front(arena, outgoing);
                let turn = arena.field(outgoing, |outgoing| &mut outgoing.turn);
                *turn = if *turn == 0 { self.network.cutting.burst } else { *turn };
                break;
            }
        }
        self.cx.arena[at] = source;
        source.messages.first()
    }

    /// Sends the next train of the source's first message, or parks that.
    #[inline]
    fn send_train(&mut self, at: Ptr<Source>, outgoing: Ptr<Outgoing>, link: Link) -> Result<(), Fault> {
        let (now, mut source, mut message) = (self.cx.now(), self.cx.arena[at], self.cx.arena[outgoing]);
        let Train { heading, .. } = message.rest;
        let hold =
            (source.holds > 0).then(|| self.state.records.get::<Hold>(&self.cx.arena, [0, heading.from, heading.to]));
        let hold = hold.flatten();
        if let Some(hold) = hold.filter(|&hold| self.cx.arena[hold].credit <= 0.0) {
            let mut parked = self.cx.arena[hold].parked;
            self.park(at, &mut parked);
            self.cx.arena[hold].parked = parked;
            return Ok(());
        }

        let most = if self.network.links_vary { self.packets_before_a_change(heading) } else { u32::MAX };
        let packets = message.length.min(message.rest.packets).min(most);
        let left = message.rest.packets - packets;
        let bytes = self.network.bytes_of(&message.rest, packets);
        let mut train = Train { packets, bytes, ..message.rest };
        let exit = self.route(&mut train)?;
        let input = exit.filter(|_| source.full_inputs > 0).map(|exit| self.input_of_source(&train, exit));
        if let Some(input) = input.filter(|&input| self.cx.arena[input].is_paused != 0) {
            let mut parked = self.cx.arena[input].parked;
            self.park(at, &mut parked);
            self.cx.arena[input].parked = parked;
            return Ok(());
        }

        // As at a paused port, a wait that a later link has caused counts for the least.
        let waited =
            if message.since == NEVER || source.was_paused != 0 { 1 } else { now.saturating_sub(message.since) };
        train.note_wait(waited, || FROM_SOURCE | heading.from);
        message.turn =
            if message.turn == 0 { self.network.cutting.burst } else { message.turn }.saturating_sub(packets);
        (message.rest.packets, message.since) = (left, now.saturating_add(duration_on(&link, &train)));
        if left == 0 || message.turn == 0 {
            source.messages.pop(&self.cx.arena);
        }
        if left == 0 {
            self.cx.arena.free(outgoing);
        } else {
            self.cx.arena[outgoing] = message;
            if message.turn == 0 {
                source.messages.push_back(&mut self.cx.arena, outgoing);
            }
        }
        let is_next_alike =
            || source.messages.first().is_some_and(|next| self.cx.arena[next].rest.heading.to == heading.to);
        let has_parked = hold.is_some_and(|hold| self.cx.arena[hold].parked.first().is_some());
        train.flags |= if left > 0 || has_parked || is_next_alike() { MORE } else { 0 };
        if let Some(hold) = hold {
            self.cx.arena[hold].credit -= f64::from(bytes.max(1.0));
            train.flags |= HELD_BACK;
        }
        self.cx.arena[at] = source;
        match exit {
            Some(exit) => self.launch(at, train, exit, &link),
            None => self.send_again(train),
        }
        Ok(())
    }

    /// Puts a train that has been routed on the source's link, which is free.
    #[inline(always)]
    fn launch(&mut self, at: Ptr<Source>, train: Train, exit: Exit, link: &Link) {
        let (now, duration) = (self.cx.now(), duration_on(link, &train));
        let source = &mut self.cx.arena[at];
        (source.free_at, source.carried) = (now.saturating_add(duration), source.carried + f64::from(train.bytes));
        source.sent += u64::from(train.packets);
        self.offer(Train { span: duration as i64 as f32, ..train }, exit, 0);
    }

    /// Moves the source's first message to `parked`. In the middle of its turn it stays first.
    fn park(&mut self, at: Ptr<Source>, parked: &mut super::list::List<Outgoing>) {
        let (mut messages, arena) = (self.cx.arena[at].messages, &mut self.cx.arena);
        let outgoing = messages.pop(arena).expect("a message has its turn");
        *arena.field(at, |source| &mut source.messages) = messages;
        *arena.field(outgoing, |outgoing| &mut outgoing.since) = NEVER;
        if arena[outgoing].turn > 0 { parked.push_front(arena, outgoing) } else { parked.push_back(arena, outgoing) }
    }

    /// The buffer for what a terminal sends. A terminal that is faster than the link of `exit` feeds several links at
    /// once, as on a torus, and has a buffer for each.
    pub fn input_of_source(&mut self, train: &Train, exit: Exit) -> Ptr<Input> {
        let (fabric, source) = (&self.network.fabric, self.source(train.heading.from));
        let (own, onward) = (fabric.link(self.cx.arena[source].class), fabric.link(exit.class));
        let is_faster = 2.0 * own.per_byte <= onward.per_byte;
        let key = [train.class().into(), FROM_SOURCE | train.heading.from, if is_faster { exit.port + 1 } else { 0 }];
        let size = if is_faster { onward.buffer } else { own.buffer };
        self.state.records.get_or_make(&mut self.cx.arena, key, || Input { size, source, ..Input::zeroed() })
    }

    /// One of a source's inputs has filled up, or has room again.
    pub fn pause_source(&mut self, at: Ptr<Source>, input: Ptr<Input>, is_paused: bool) {
        let (mut source, arena) = (self.cx.arena[at], &mut self.cx.arena);
        source.full_inputs = if is_paused { source.full_inputs + 1 } else { source.full_inputs - 1 };
        source.was_paused = 1;
        if !is_paused && arena[input].parked.first().is_some() {
            if std::mem::replace(&mut arena[input].is_listed, 1) == 0 {
                source.reopened.push_back(arena, input);
            }
            self.scratch.reopened.push(at);
        }
        arena[at] = source;
    }
}
