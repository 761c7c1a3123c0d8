//! The messages of tasks on a network with [handovers](Network::HAS_HANDOVERS), such as LogGOPS.
//!
//! A processor hands a message to a port, and after the network's latency another takes it over, whether or not a receive is
//! posted. Both are on the stream and the port that the send names. Only then is the message matched.

use bytemuck::Zeroable;
use network::{Network, Token};
use pdes_core::Fault;
use pdes_core::state::Ptr;
use pdes_core::time::Time;
use traces::{Op, Programs, SendMode};

use super::details::Details;
use super::flights::Course;
use super::ledger::Ended;
use super::log::Ends;
use super::matching::Receive;
use super::rank::{Activity, Rank};
use super::tasks::{Entry, Needs};
use super::{Host, MESSAGE_WORK};
use crate::event::{Envelope, Event, Letter, Purpose, Waiter};
use crate::explain::{Call, Cause, Chain, Timetable};

/// While an envelope is under way, the bits of its size above these hold the port and the stream.
pub const SIZE_BITS: u32 = 40;

fn task_of(token: Token) -> u32 {
    let Waiter::Slot(task) = Waiter::of(token) else { unreachable!("only tasks wait") };
    task
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    /// Starts a send, or posts a receive. `serial` orders the receives.
    #[inline]
    pub(super) fn hand_over(&mut self, rank: &mut Rank, needs: Needs, (op, token): (Op, Token), serial: u32) {
        match op {
            Op::Send { to, tag, bytes, mode, .. } => {
                let costs = self.network.handover(bytes);
                let waits = !costs.is_eager && mode != SendMode::Buffered;
                let envelope =
                    Envelope { from: rank.id, to, tag, token: if waits { token } else { Token::NOBODY }, bytes };
                (self.state.messages, self.state.bytes) =
                    (self.state.messages + 1, self.state.bytes.saturating_add(bytes));
                if let Some(details) = self.details().filter(|_| EXPLAINS) {
                    Details::count_message(details, &mut self.cx.arena, self.machine, &envelope);
                }
                let bytes = bytes | (u64::from(needs.stream) << 8 | u64::from(needs.port)) << SIZE_BITS;
                let latency = self.latency(rank.id, to);
                self.tell(rank, to, latency, Event::Posted(Envelope { bytes, ..envelope }));
                self.occupy(rank, needs, [costs.sending, costs.overhead, costs.gap]);
                if !waits {
                    self.end_task(rank, task_of(token), Some(needs.stream));
                }
            }
            Op::Recv { pattern, .. } => {
                let (matcher, arena) = (&mut self.state.matcher, &mut self.cx.arena);
                match matcher.take_message(arena, &mut rank.inbox, rank.id, pattern) {
                    Some(arrival) => self.matched(rank, &arrival.envelope, token, None),
                    None => {
                        let receive = Receive { cursor: serial.into(), token, ..Receive::zeroed() };
                        matcher.keep_receive(arena, &mut rank.inbox, rank.id, pattern, receive);
                    }
                }
            }
            _ => unreachable!("collectives have been turned into messages"),
        }
    }

    /// Sends an event to the host of the rank `to`, with the chain that leads to it.
    #[inline]
    fn tell(&mut self, rank: &Rank, to: u32, delay: Time, event: Event<N::Event>) {
        match EXPLAINS {
            true => self.send_with_chain(
                self.machine.lp_of_rank(to),
                delay,
                event,
                self.chain_of(rank).within(self.cx.now()),
            ),
            false => self.cx.send(self.machine.lp_of_rank(to), delay, event),
        }
    }

    /// Holds a stream for the first time, of which the second is overhead, and a port for the third.
    #[inline]
    fn occupy(&mut self, rank: &mut Rank, needs: Needs, [busy, overhead, gap]: [Time; 3]) {
        let (tasks, now) = (self.cx.arena[rank.tasks()], self.cx.now());
        self.cx.arena[tasks.clock_of_stream(needs.stream)] = now.saturating_add(busy);
        self.cx.arena[tasks.clock_of_port(needs)] = now.saturating_add(gap);
        self.settle_network(rank, now.saturating_add(busy.min(overhead)), Cause::Latency);
        self.settle_network(rank, now.saturating_add(busy), Cause::Transfer);
    }

    /// A message has reached its receiver's port, at the end of `chain`.
    #[inline]
    pub(super) fn deliver(&mut self, rank: &mut Rank, envelope: Envelope, chain: Chain) {
        let (lane, envelope) =
            (envelope.bytes >> SIZE_BITS, Envelope { bytes: envelope.bytes % (1 << SIZE_BITS), ..envelope });
        if rank.activity == Activity::FINISHED {
            return self.state.matcher.keep_message(&mut self.cx.arena, &mut rank.inbox, envelope, 0);
        }
        let since = self.cx.now() - self.latency(envelope.from, envelope.to);
        if EXPLAINS && self.details().is_some() {
            self.log_arrival(envelope.from, envelope.to, since);
        }
        self.note_wait(rank, Call::receive(traces::Request::Blocking), chain, (envelope.from, since));
        let entry = Entry { since, message: self.cx.arena.alloc(envelope), ..Entry::zeroed() };
        self.queue(rank.tasks(), Needs { stream: (lane >> 8) as u16, port: lane as u8, kind: Needs::DELIVERY }, entry);
    }

    /// If the rank was idle, it has waited for what left the rank `from` at `ready`.
    #[inline]
    fn note_wait(&mut self, rank: &mut Rank, call: Call, chain: Chain, (from, ready): (u32, Time)) {
        let now = self.cx.now();
        if EXPLAINS && rank.account.settled < now {
            self.scratch.notes.ended =
                Ended::Message(Course { chain, times: Timetable { ready, start: now, due: now } });
            (self.scratch.notes.ends, rank.call) = (Ends::of(from, rank.id), call);
            self.settle_wait(rank);
        }
    }

    /// A processor takes a message from its port.
    #[inline]
    pub(super) fn take_over(&mut self, rank: &mut Rank, needs: Needs, message: Ptr<Envelope>) {
        let envelope = self.cx.arena[message];
        self.cx.arena.free(message);
        match self.state.matcher.take_receive(&mut self.cx.arena, &mut rank.inbox, &envelope) {
            Some(receive) => {
                self.tell_of_match(rank, &envelope);
                self.receive_for(rank, needs, envelope.bytes);
                self.matched(rank, &Envelope { token: Token::NOBODY, ..envelope }, receive.token, Some(needs.stream));
            }
            None => {
                self.receive_for(rank, needs, envelope.bytes);
                self.state.matcher.keep_message(&mut self.cx.arena, &mut rank.inbox, envelope, 0);
            }
        }
    }

    #[inline]
    fn receive_for(&mut self, rank: &mut Rank, needs: Needs, bytes: u64) {
        let costs = self.network.handover(bytes);
        rank.call = Call::receive(traces::Request::Blocking);
        self.occupy(rank, needs, [costs.receiving, costs.overhead, costs.gap]);
    }

    /// A receive is complete, now or when the `stream` that takes its message over is through.
    #[inline]
    fn matched(&mut self, rank: &Rank, envelope: &Envelope, receive: Token, stream: Option<u16>) {
        self.tell_of_match(rank, envelope);
        self.progressed(rank, MESSAGE_WORK);
        self.end_task(rank, task_of(receive), stream);
    }

    /// A sender that waits learns of the match at once.
    #[inline]
    fn tell_of_match(&mut self, rank: &Rank, &Envelope { from, to, token, .. }: &Envelope) {
        if token != Token::NOBODY {
            self.tell(rank, from, 0, Event::Letter(Letter::new(to, from, task_of(token), Purpose::ANSWER)));
        }
    }

    /// A send that waited is complete. Its stream and its port are free no sooner than now.
    #[inline(never)]
    pub(super) fn end_rendezvous(&mut self, Letter { from, to, ticket: task, .. }: Letter) -> Result<(), Fault> {
        let (chain, now) = (self.scratch.notes.take_chain(None), self.cx.now());
        self.visit(to, Activity::WAITING, |host, rank| {
            host.note_wait(rank, Call::send(traces::Request::Blocking), chain, (from, now));
            let (tasks, own) = (host.cx.arena[rank.tasks()], host.graph(rank).0.tasks()[task as usize]);
            let port = tasks.clock_of_port(Needs { stream: own.stream, port: own.port, kind: Needs::SEND });
            [tasks.clock_of_stream(own.stream), port]
                .into_iter()
                .for_each(|at| host.cx.arena[at] = host.cx.arena[at].max(now));
            host.end_task(rank, task, None);
            host.queue_ready(rank);
            Ok(())
        })
    }
}
