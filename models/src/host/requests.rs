//! A rank's requests to hosts, from when it makes them until their answers have come.

use bytemuck::{Pod, Zeroable};
use network::{Network, Token};
use pdes_core::Fault;
use pdes_core::time::Time;
use traces::{Programs, Remote, RemoteKind, Request};

use super::Host;
use super::flights::Course;
use super::ledger::Ended;
use super::log::Ends;
use super::rank::{Activity, Rank};
use super::records::{Kind, Record};
use crate::event::{Letter, Purpose};
use crate::explain::{Call, Chain, Timetable};

/// A request that is under way.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Pending {
    /// For the accounts: when it was made, and the chain that leads to that.
    made: Time,
    chain: Chain,
    /// The answers that are still to come.
    parts: u32,
    token: Token,
    call: Call,
    padding: [u8; 7],
}

impl Record for Pending {
    const KIND: Kind = Kind::Pending;
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    /// Makes a request pending, at the rank's clock, until it has so many answers. Gives the ticket for its letters, and
    /// the chain that leads to them.
    pub(super) fn make_request(&mut self, rank: &mut Rank, request: Request, parts: u32) -> (u32, Chain) {
        let (made, token) = (rank.clock, self.open(rank, request));
        let chain = if EXPLAINS { self.chain_at(rank, made) } else { Chain::default() };
        (self.file_away(Pending { made, chain, parts, token, call: rank.call, padding: [0; _] }), chain)
    }

    /// A one-sided operation costs its rank what a non-blocking send does, and its target nothing.
    #[inline(never)]
    pub(super) fn start_remote(&mut self, rank: &mut Rank, remote: Remote, request: Request) {
        let (parameters, Remote { kind, target, window, out, back }) = (&self.machine.parameters, remote);
        let (purpose, argument) = match kind {
            RemoteKind::Access => (Purpose::ACCESS, back),
            RemoteKind::Lock { exclusive: false } => (Purpose::LOCK_SHARED, window.into()),
            RemoteKind::Lock { exclusive: true } => (Purpose::LOCK_EXCLUSIVE, window.into()),
            RemoteKind::Unlock => (Purpose::UNLOCK, window.into()),
        };
        rank.call = if kind == RemoteKind::Access { Call::RMA } else { Call::LOCK };
        rank.spend(parameters.with_noise(rank.id, rank.clock, parameters.overheads_on(self.state.kind).isend.of(out)));
        let (ticket, chain) = self.make_request(rank, request, 1);
        let letter = Letter { payload: out, argument, ..Letter::new(rank.id, target, ticket, purpose) };
        self.post(letter, (rank.clock - self.cx.now(), self.company(rank)), Some(chain));
    }

    /// An answer has come, on this `course`.
    pub(super) fn take_answer(&mut self, letter: Letter, course: Course) -> Result<(), Fault> {
        let at = self.filed::<Pending>(letter.ticket);
        *self.cx.arena.field(at, |pending| &mut pending.parts) -= 1;
        if self.cx.arena[at].parts > 0 {
            return Ok(());
        }
        let pending: Pending = self.discard(letter.ticket);
        if EXPLAINS {
            // A request and its answer are one transfer, which its own rank has begun.
            let from = if letter.purpose == Purpose::HANDOVER { letter.from } else { letter.to };
            self.scratch.notes.ends = Ends::of(from, letter.to);
            self.scratch.notes.ended = match letter.purpose {
                Purpose::HANDOVER => Ended::Message(course),
                _ => pending.ended(course, self.cx.now()),
            };
        }
        self.visit(letter.to, Activity::WAITING, |host, rank| host.complete(rank, pending.token, 0))
    }
}

impl Pending {
    /// The request and its answer as one transfer.
    fn ended(self, answer: Course, now: Time) -> Ended {
        let Pending { made, mut chain, call, .. } = self;
        if call.is_of_file() {
            chain.trail.add_storage(now - made);
            return Ended::File(chain, call);
        }
        let Chain { path, trail } = answer.chain_to(now);
        let start = made + (path.latency - chain.path.latency);
        let times = Timetable { ready: made, start, due: start + (path.transfer - chain.path.transfer) };
        Ended::Message(Course { chain: Chain { trail, ..chain }, times })
    }
}
