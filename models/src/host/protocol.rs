//! Point-to-point protocols: when a message leaves, and when its send and receive are complete.
//!
//! The envelope goes first, by itself, and takes the same time for every message of a pair, so none overtakes
//! another. The receiver's host then starts the flow: on arrival if it is eager, else when it is matched. A network of
//! packets does not wait for that with an eager message, but takes it from the sender.

use network::{FlowId, Forecast, Message, Network, Receipt, ReplayEvent, Stint, Token};
use pdes_core::Fault;
use pdes_core::state::Ptr;
use pdes_core::time::{NEVER, Time};
use traces::{Pattern, Programs, SendMode};

use super::Host;
use super::flights::{Course, Flight};
use super::matching::{Receive, is_collective};
use super::rank::{Activity, Rank};
use crate::collectives::Selector;
use crate::event::{Envelope, Event, Waiter};
use crate::explain::{Chain, Timetable};

/// What a flow's start has waited for, with the chain that leads to that. Only the accounts tell the last two apart.
#[derive(Clone, Copy)]
pub(super) enum Start {
    Eager(Chain),
    AfterSend(Chain),
    /// The receive was posted at this time.
    AfterReceive(Chain, Time),
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    /// Pays the overhead of a send on `clock`, and posts it then. Returns true if it is complete at once; otherwise `token` is told.
    #[inline]
    pub(super) fn send(
        &mut self,
        rank: &mut Rank,
        clock: &mut Time,
        message: (u32, u32, u64),
        (mode, blocking): (SendMode, bool),
        token: Token,
    ) -> bool {
        let (parameters, from, (to, tag, bytes)) = (&self.machine.parameters, rank.id, message);
        let detached = match mode {
            SendMode::Standard => bytes < parameters.detached_below.max(parameters.eager_below) || self.is_of_nccl(tag),
            SendMode::Synchronous => false,
            SendMode::Buffered => true,
        };
        let overheads = parameters.overheads_on(self.state.kind);
        let overhead = if blocking {
            (detached || parameters.overheads_at_any_size).then_some(&overheads.send)
        } else {
            Some(&overheads.isend)
        };
        *clock = clock.saturating_add(parameters.with_noise(
            from,
            *clock,
            overhead.map_or(0, |overhead| overhead.of(bytes)),
        ));
        self.state.messages += 1;
        self.state.bytes = self.state.bytes.saturating_add(bytes);
        let envelope = Envelope { from, to, tag, token: if detached { Token::NOBODY } else { token }, bytes };
        let delay = (*clock - self.cx.now()).saturating_add(self.handshake(from, to));
        if self.is_eager(&envelope) {
            let (machine, ahead) = (&self.machine.for_network(), *clock - self.cx.now());
            let company = self.company(rank);
            self.network.send_ahead(machine, &mut self.scratch.network, self.cx, (from, to, bytes), (ahead, company));
        }
        if EXPLAINS {
            self.post_with_chain(rank, envelope, *clock, delay);
        } else {
            self.cx.send(self.machine.lp_of_rank(to), delay, Event::Posted(envelope));
        }
        detached
    }

    /// Posts the receive at `cursor`, at `clock`. Gives its overhead if it is complete at once; otherwise `token`
    /// is told.
    #[inline]
    pub(super) fn receive(
        &mut self,
        rank: &mut Rank,
        (cursor, clock): (u64, Time),
        pattern: Pattern,
        capacity: u64,
        token: Token,
    ) -> Result<Option<Time>, Fault> {
        let chain = if EXPLAINS { self.chain_at(rank, clock) } else { Chain::default() };
        let latency = if self.scratch.notes.background.is_none() { chain.path.latency } else { NEVER };
        let (matcher, arena) = (&mut self.state.matcher, &mut self.cx.arena);
        let receive =
            Receive { capacity, posted_at: clock, latency, cursor, token, next: Ptr::NULL, sleep: chain.trail.sleep };
        let Some(arrival) = matcher.take_message(arena, &mut rank.inbox, rank.id, pattern) else {
            matcher.keep_receive(arena, &mut rank.inbox, rank.id, pattern, receive);
            return Ok(None);
        };
        self.check_fit(&arrival.envelope, &receive)?;
        if self.is_eager(&arrival.envelope) {
            return Ok(self.meet_early(rank.id, arrival.serial, token).map(|(_, overhead)| overhead));
        }
        self.start_matched(rank, &arrival.envelope, &receive, Start::AfterReceive(chain, clock));
        Ok(None)
    }

    /// Posts a collective's receive that nothing waits for yet.
    #[inline(never)]
    pub(super) fn receive_ahead(
        &mut self,
        rank: &mut Rank,
        place: (u64, Time),
        (from, tag, capacity): (u32, u32, u64),
        ticket: u32,
    ) -> Result<(), Fault> {
        let token = self.post_ahead(rank, tag, ticket);
        let overhead = self.receive(rank, place, Pattern { from: Some(from), tag: Some(tag) }, capacity, token)?;
        overhead.map_or(Ok(()), |overhead| self.complete(rank, token, overhead))
    }

    /// The token of a transfer that nothing waits for yet. Its end and its wait meet as an early flow and its receive
    /// do, under a serial that no flow gets. A collective's tag is never 0, so the keys cannot clash.
    pub(super) fn post_ahead(&mut self, rank: &mut Rank, tag: u32, ticket: u32) -> Token {
        let token = Waiter::Early(rank.next_flow()).token();
        self.state.early.insert(&mut self.cx.arena, [rank.id, ticket, tag], token);
        token
    }

    /// Gives the overhead of the receive that was posted ahead under `ticket`, if it is complete; otherwise
    /// `token` is told.
    #[inline(never)]
    pub(super) fn wait_for(&mut self, rank: u32, tag: u32, ticket: u32, token: Token) -> Option<Time> {
        match self.state.early.remove(&mut self.cx.arena, [rank, ticket, tag]).map(Waiter::of) {
            Some(Waiter::Early(serial)) => self.meet_early(rank, serial, token).map(|(_, overhead)| overhead),
            _ => Some(0),
        }
    }

    /// An envelope reaches its receiver, at the end of `chain`.
    #[inline]
    pub(super) fn arrive(&mut self, rank: &mut Rank, envelope: Envelope, chain: Chain) -> Result<(), Fault> {
        let eager = self.is_eager(&envelope);
        if EXPLAINS && rank.activity == Activity::PROBING {
            let sent_at = self.cx.now() - self.handshake(envelope.from, envelope.to);
            self.note_probed(&envelope, chain, sent_at);
        }
        let Some(receive) = self.state.matcher.take_receive(&mut self.cx.arena, &mut rank.inbox, &envelope) else {
            let serial = rank.flows;
            self.state.matcher.keep_message(&mut self.cx.arena, &mut rank.inbox, envelope, serial);
            if eager {
                self.start_flow(rank, &envelope, Waiter::Early(serial).token(), 0, Start::Eager(chain));
            }
            return Ok(());
        };
        self.check_fit(&envelope, &receive)?;
        if eager {
            self.start_flow(rank, &envelope, receive.token, 0, Start::Eager(chain))
        } else {
            // A rank whose receive is still ahead has not waited since, so only the latency and the sleep on its
            // chain can have grown.
            let start = if receive.posted_at >= self.cx.now() && receive.latency != NEVER {
                let mut own = self.chain_of(rank);
                (own.path.latency, own.trail.sleep) = (receive.latency, receive.sleep.min(own.trail.sleep));
                Start::AfterReceive(own, receive.posted_at)
            } else {
                Start::AfterSend(chain)
            };
            self.start_matched(rank, &envelope, &receive, start)
        }
        Ok(())
    }

    /// The flow of a message that had no receive when it left has ended.
    pub(super) fn land_early(&mut self, rank: &mut Rank, serial: u32, overhead: Time) -> Result<(), Fault> {
        if overhead > 0 {
            self.state.overheads.insert(&mut self.cx.arena, [rank.id, serial, 0], overhead as f32);
        }
        self.meet_early(rank.id, serial, Token::NOBODY)
            .map_or(Ok(()), |(token, overhead)| self.complete(rank, token, overhead))
    }

    /// An early flow and its receive meet here. The first to come leaves its token, and the second gets it,
    /// with the receive's overhead.
    fn meet_early(&mut self, rank: u32, serial: u32, token: Token) -> Option<(Token, Time)> {
        let (early, arena, key) = (&mut self.state.early, &mut self.cx.arena, [rank, serial, 0]);
        let first = early.remove(arena, key).or_else(|| early.insert(arena, key, token))?;
        Some((first, self.state.overheads.remove(arena, key).map_or(0, |overhead| overhead as Time)))
    }

    #[inline]
    fn is_eager(&self, envelope: &Envelope) -> bool {
        envelope.token == Token::NOBODY
            && (envelope.bytes < self.machine.parameters.eager_below || self.is_of_nccl(envelope.tag))
    }

    /// NCCL writes into buffers that its receivers keep ready, and so never asks first.
    #[inline]
    fn is_of_nccl(&self, tag: u32) -> bool {
        is_collective(tag) && self.machine.parameters.collectives.selector == Selector::Nccl
    }

    /// See [`Message::company`]. The other ranks of its port are taken to do as `rank` does.
    #[inline(always)]
    pub(super) fn company(&self, rank: &Rank) -> u32 {
        if !N::HAS_PACKETS {
            return 1;
        }
        let sharing = self.state.ranks.len() / u32::from(self.machine.platform.network.ports().count);
        ((rank.pool_pending + rank.outstanding) / 2).max(1).saturating_mul(sharing.max(1))
    }

    /// The overhead of a receive, if all cost the same and the network tells a receiver from a sender. Then nothing need
    /// be kept of it while a message is under way.
    #[inline(always)]
    pub(super) fn overhead_at_arrival(&self) -> Option<Time> {
        let parameters = &self.machine.parameters;
        let is_known = N::HAS_PACKETS && parameters.overheads_at_any_size;
        is_known.then(|| parameters.overheads_on(self.state.kind).recv.of_any_size()).flatten()
    }

    /// How long a control message takes: always as at the start, so that none overtakes another.
    #[inline]
    pub(super) fn handshake(&mut self, from: u32, to: u32) -> Time {
        if !self.machine.parameters.handshake {
            return 0;
        }
        self.network.latency(&self.machine.for_network(), &mut self.scratch.network, from, to)
    }

    #[inline]
    fn start_matched(&mut self, rank: &mut Rank, envelope: &Envelope, receive: &Receive, start: Start) {
        let reply = self.handshake(envelope.to, envelope.from);
        let delay = receive.posted_at.saturating_sub(self.cx.now()).saturating_add(reply);
        self.start_flow(rank, envelope, receive.token, delay, start);
    }

    /// Starts a message's flow `delay` from now or, if it is eager, as of when its envelope left.
    #[inline]
    fn start_flow(&mut self, rank: &mut Rank, envelope: &Envelope, mut receiver: Token, delay: Time, start: Start) {
        let flow = FlowId { to: rank.id, serial: rank.next_flow() };
        let overhead = self.machine.parameters.overheads_on(self.state.kind).recv.of(envelope.bytes);
        let is_paid = envelope.token == Token::NOBODY || self.machine.parameters.overheads_at_any_size;
        if overhead > 0 && is_paid && self.overhead_at_arrival().is_none() {
            // A token has no room for it, so the flow ends at the meeting place of early ones.
            self.state.overheads.insert(&mut self.cx.arena, flow.key(), overhead as f32);
            let early = Waiter::Early(flow.serial).token();
            if receiver != early {
                self.meet_early(rank.id, flow.serial, std::mem::replace(&mut receiver, early));
            }
        }
        self.carry(envelope, (flow, receiver), (delay, self.company(rank)), start);
    }

    /// Hands a message to the network. `receiver` is told of its end.
    #[inline(always)]
    pub(super) fn carry(
        &mut self,
        envelope: &Envelope,
        (flow, receiver): (FlowId, Token),
        (delay, company): (Time, u32),
        start: Start,
    ) {
        let eager = matches!(start, Start::Eager(_));
        let token = if EXPLAINS { self.state.flights.open(&mut self.cx.arena) } else { receiver };
        let receipt = Receipt { from: envelope.from, sender: envelope.token, receiver: token };
        let head_start = if eager { self.handshake(envelope.from, envelope.to) } else { 0 };
        let machine = self.machine.for_network();
        let copies = machine.parameters.memory.map_or(0.0, |memory| self.copies_through(memory, envelope));
        let message =
            Message { flow, receipt, bytes: envelope.bytes, copies, delay, head_start, is_eager: eager, company };
        let Forecast { leaves_in, volume, rate } =
            self.network.send(&machine, &mut self.scratch.network, (self.cx, self.words), message);
        if EXPLAINS {
            let now = self.cx.now();
            let (chain, ready) = match start {
                Start::Eager(chain) => (chain, now - head_start),
                Start::AfterSend(chain) => (chain, now - self.handshake(envelope.from, envelope.to)),
                Start::AfterReceive(chain, posted_at) => (chain, posted_at),
            };
            if self.details().is_some() && matches!(start, Start::AfterReceive(..)) {
                self.log_late_receive(envelope.from, envelope.to, ready);
            }
            let (leaves, alone) =
                (now.saturating_add(leaves_in), if volume > 0.0 { network::duration(volume / rate) } else { 0 });
            let course = Course { chain, times: Timetable { ready, start: leaves, due: leaves.saturating_add(alone) } };
            let flight = Flight::new(course, receiver, envelope.from, volume, true);
            self.state.flights.keep(&mut self.cx.arena, token, flight);
            if envelope.token != Token::NOBODY && !self.is_acknowledged(envelope.from) {
                self.tell_sender(envelope, course);
            }
        }
    }

    /// Whether it is the receiver's host, and not the network, that ends a send between this host and the rank `peer`.
    #[inline(always)]
    pub(super) fn is_acknowledged(&self, peer: u32) -> bool {
        N::HAS_PACKETS && self.machine.lp_of_rank(peer) != self.cx.lp()
    }

    /// Tells a sender that waits that its message has arrived.
    #[inline]
    pub(super) fn acknowledge(&mut self, Receipt { from, sender, receiver }: Receipt, stint: Stint) {
        let delay = self.network.latency(&self.machine.for_network(), &mut self.scratch.network, from, stint.flow.to);
        if EXPLAINS && N::HAS_PACKETS {
            self.tell_course(from, (receiver, stint), delay);
        }
        self.cx.send(self.machine.lp_of_rank(from), delay, Event::delivered(from, sender, stint.acknowledged()));
    }

    #[inline]
    fn check_fit(&self, envelope: &Envelope, receive: &Receive) -> Result<(), Fault> {
        if envelope.bytes <= receive.capacity { Ok(()) } else { Err(self.truncation(envelope, receive)) }
    }

    #[cold]
    fn truncation(&self, &Envelope { from, to, tag, bytes, .. }: &Envelope, receive: &Receive) -> Fault {
        let (place, capacity) = (self.programs.locate(to, receive.cursor), receive.capacity);
        let cause = if is_collective(tag) {
            ". The ranks disagree about this collective, or it ran on a communicator that the trace does not record"
        } else {
            ""
        };
        Fault::Simulated(format!(
            "{place}: rank {to} has room for {capacity} bytes, but rank {from} sends {bytes}{cause}"
        ))
    }
}
