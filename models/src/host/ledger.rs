//! A host's accounts of where its ranks' time goes. Nothing here changes what the ranks do.

use bytemuck::{Pod, Zeroable};
use network::{Network, RouteCode, Stint, Token};
use pdes_core::LpId;
use pdes_core::state::{Memory, Ptr};
use pdes_core::time::{self, Time};
use traces::Programs;

use super::details::Details;
use super::flights::{Course, Flight};
use super::latencies::Counted;
use super::log::Ends;
use super::rank::{Account, Activity, Rank};
use super::records::{Kind, Record};
use super::sum::Sum;
use super::{Host, HostState};
use crate::event::{Envelope, Event};
use crate::explain::path::Fact;
use crate::explain::{Accounts, Call, Cause, Chain, Timetable, Trail};

/// A chain forgets the link at which it waited while contention is less than one part in so many of it. Contention
/// that leads the verdict is always more, and a trail without a link is cheaper to keep and to send.
const LEAST_CONTENTION: Time = 16;

pub type CallSums = [Sum; Cause::BOOKED];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Ledger {
    /// By call and cause, the picoseconds of all ranks but those in the background. Null for a call that took none.
    /// The rare calls are among the host's [records](super::records).
    calls: [Ptr<CallSums>; Call::USUAL],
    /// Null unless the parameters ask for them.
    pub details: Ptr<Details>,
}

impl Ledger {
    pub fn new(details: Ptr<Details>) -> Ledger {
        Ledger { details, ..Ledger::zeroed() }
    }
}

impl Record for CallSums {
    const KIND: Kind = Kind::CallSums;
}

/// For the details: how long a rank has waited for files.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct InStorage(Time);

impl Record for InStorage {
    const KIND: Kind = Kind::InStorage;
}

impl HostState {
    /// Each call that has taken any time, with its sums.
    pub fn calls(&self, memory: &Memory) -> impl Iterator<Item = (Call, CallSums)> {
        let usual = (0..).zip(memory[self.ledger].calls).filter_map(|(call, at)| Some((call, at.non_null()?)));
        let rare = (Call::USUAL as u8..Call::COUNT as u8)
            .filter_map(|call| Some((call, self.find(memory, [call.into(), 0])?)));
        usual.chain(rare).map(|(call, at)| (Call(call), memory[at]))
    }

    /// How long `rank` has waited for files, if the details are kept.
    pub fn in_storage(&self, memory: &Memory, rank: u32) -> Time {
        self.find::<InStorage>(memory, [rank, 0]).map_or(0, |at| memory[at].0)
    }
}

/// The rest of a rank's accounts, for which the rank itself has no room.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct RankNotes {
    /// It belongs to the path of the rank's [`Account`](super::rank::Account).
    pub trail: Trail,
    pub computed: Time,
    /// With the time before its job's start.
    pub slept: Time,
}

/// The transfer that ended last.
#[derive(Clone, Copy)]
pub enum Ended {
    Message(Course),
    /// A message whose last stint has not been looked at. Nobody waits for most, so that is put off.
    Flow(Flight, Stint),
    /// It has begun at this time.
    Reduction(Chain, Time),
    /// A file operation of this kind.
    File(Chain, Call),
}

impl Default for Ended {
    fn default() -> Ended {
        Ended::Message(Course::default())
    }
}

/// What one event of a step leaves for the accounts of the next.
#[derive(Default)]
pub struct Notes {
    /// From the last [`Event::Path`] and [`Event::Trail`], until the event that they belong to takes it.
    pub announced: Chain,
    pub ended: Ended,
    pub ends: Ends,
    /// While a non-blocking collective posts, the chain that leads to it. It goes on beside its rank.
    pub background: Option<Chain>,
}

impl Notes {
    #[inline]
    pub fn clear(&mut self) {
        (self.announced, self.background) = (Chain::default(), None);
    }

    /// The chain that leads to an event. Its path, or all of it, may have come `bundled` with the event.
    #[inline]
    pub fn take_chain(&mut self, bundled: Option<Chain>) -> Chain {
        let announced = std::mem::take(&mut self.announced);
        match bundled {
            Some(chain) if chain.trail.is_empty() => Chain { path: chain.path, ..announced },
            _ => bundled.unwrap_or(announced),
        }
    }
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    /// Accounts for a rank's time up to `clock`. If it waited until now, that goes to the transfer that has just ended;
    /// the rest goes to `cause`.
    #[inline(always)]
    pub(super) fn settle(&mut self, rank: &mut Rank, clock: Time, cause: Cause) {
        if !EXPLAINS {
            return;
        }
        let now = self.cx.now();
        if rank.account.settled < now && matches!(rank.activity, Activity::WAITING | Activity::PROBING) {
            self.settle_wait(rank);
        }
        let (start, end) = (rank.account.settled, clock.max(now));
        if end > start {
            rank.account.path.latency += if cause == Cause::Latency { end - start } else { 0 };
            if cause == Cause::Compute {
                self.note_own_time(rank, start, end);
            }
            self.book(rank, [(end, cause)]);
        }
    }

    /// Puts a rank's time up to `end`, as far as it is not settled yet, down to latency, transfer or contention.
    #[inline(always)]
    pub(super) fn settle_network(&mut self, rank: &mut Rank, end: Time, cause: Cause) {
        if EXPLAINS && end > rank.account.settled {
            let Account { path, settled } = &mut rank.account;
            *match cause {
                Cause::Latency => &mut path.latency,
                Cause::Transfer => &mut path.transfer,
                _ => &mut path.contention,
            } += end - *settled;
            self.book(rank, [(end, cause)]);
        }
    }

    /// The parameters are in the cache, and the ledger seldom is.
    #[inline(always)]
    pub(super) fn details(&self) -> Option<Ptr<Details>> {
        (self.machine.parameters.accounts == Accounts::Details).then(|| self.cx.arena[self.state.ledger].details)
    }

    #[inline]
    fn notes_of(&self, rank: &Rank) -> Ptr<RankNotes> {
        self.rank_notes.at(self.machine.mapping.seat(rank.id).index)
    }

    /// Likewise, if the host may have none yet.
    #[inline]
    fn notes_to_write(&mut self, rank: &Rank) -> Ptr<RankNotes> {
        if self.rank_notes.is_empty() {
            *self.rank_notes = self.cx.arena.alloc_lasting(self.state.ranks.len(), |_| RankNotes::default());
        }
        self.notes_of(rank)
    }

    fn start_of(&self, rank: &Rank) -> Time {
        self.machine.parameters.init.saturating_add(time::from_seconds(self.programs.start_time(rank.id)))
    }

    /// The rank has computed or slept from `start` to `end`.
    #[inline(always)]
    fn note_own_time(&mut self, rank: &mut Rank, start: Time, end: Time) {
        let notes = self.notes_to_write(rank);
        if rank.call != Call::SLEEP {
            *self.cx.arena.field(notes, |notes| &mut notes.computed) += end - start;
        } else {
            self.note_sleep(rank, notes, start, end);
        }
    }

    #[inline(never)]
    fn note_sleep(&mut self, rank: &mut Rank, notes: Ptr<RankNotes>, start: Time, end: Time) {
        *self.cx.arena.field(notes, |notes| &mut notes.slept) += end - start;
        if end > self.start_of(rank) {
            let mut trail = self.chain_of(rank).trail;
            trail.sleep += end - start;
            self.set_trail(rank, trail);
        }
    }

    /// The longest chain that leads to a rank, as far as its time is settled.
    #[inline(always)]
    pub(super) fn chain_of(&self, rank: &Rank) -> Chain {
        let trail =
            if EXPLAINS && rank.has_trail != 0 { self.cx.arena[self.notes_of(rank)].trail } else { Trail::default() };
        Chain { path: rank.account.path, trail }
    }

    /// No chain of a rank in the background is ever looked at, so it keeps no trail.
    #[inline(always)]
    fn set_trail(&mut self, rank: &mut Rank, trail: Trail) {
        if rank.is_background == 0 && (rank.has_trail != 0 || !trail.is_empty()) {
            let notes = self.notes_to_write(rank);
            *self.cx.arena.field(notes, |notes| &mut notes.trail) = trail;
            rank.has_trail = (!trail.is_empty()).into();
        }
    }

    /// The chain through the transfer that has just ended, and the transfer's course unless it was a reduction or a
    /// file operation.
    #[inline(always)]
    pub(super) fn chain_through_ended(&mut self) -> (Chain, Option<Course>) {
        let course = match self.scratch.notes.ended {
            Ended::Reduction(chain, _) | Ended::File(chain, _) => return (chain, None),
            Ended::Message(course) => course,
            Ended::Flow(mut flight, stint) => {
                self.end_stint(&mut flight, stint);
                flight.course
            }
        };
        (course.chain_to(self.cx.now()), Some(course))
    }

    #[inline(never)]
    pub(super) fn settle_wait(&mut self, rank: &mut Rank) {
        let (now, (Chain { path, mut trail }, course)) = (self.cx.now(), self.chain_through_ended());
        if !trail.is_empty() && path.contention < now.saturating_sub(self.start_of(rank)) / LEAST_CONTENTION {
            trail = trail.without_link();
        }
        rank.account.path = path;
        self.set_trail(rank, trail);
        if let Some(course) = course {
            self.book(rank, course.stages(now));
        } else if let Ended::File(_, call) = self.scratch.notes.ended {
            self.book_storage(rank, call);
        } else {
            self.note_own_time(rank, rank.account.settled, now);
            self.book(rank, [(now, Cause::Compute)]);
        }
        if self.details().is_some() {
            self.log_transfer(rank, Fact::WAIT, course);
        }
    }

    /// The chain through a transfer of a non-blocking collective that has just ended.
    pub(super) fn chain_beside(&mut self, rank: &Rank) -> Chain {
        let (chain, course) = self.chain_through_ended();
        if self.details().is_some() {
            self.log_transfer(rank, Fact::BESIDE, course);
        }
        chain
    }

    /// The wait goes down to the file operation, even if the rank is in another call.
    #[cold]
    fn book_storage(&mut self, rank: &mut Rank, call: Call) {
        let now = self.cx.now();
        if self.details().is_some() {
            let at = self.record::<InStorage>([rank.id, 0]);
            self.cx.arena[at].0 += now - rank.account.settled;
        }
        let own = std::mem::replace(&mut rank.call, call);
        self.book_in_full(rank, &[(now, Cause::Compute)]);
        rank.call = own;
    }

    /// Puts a rank's time up to each instant, as far as it is not settled yet, down to the cause beside it.
    #[inline(always)]
    fn book<const STAGES: usize>(&mut self, rank: &mut Rank, stages: [(Time, Cause); STAGES]) {
        let of_call =
            self.cx.arena[self.state.ledger].calls.get(usize::from(rank.call.0)).copied().unwrap_or(Ptr::NULL);
        if of_call.is_null() || self.details().is_some() || rank.is_background != 0 {
            return self.book_in_full(rank, &stages);
        }
        for (end, cause) in stages {
            if end > rank.account.settled {
                self.cx.arena.field(of_call, |sums| &mut sums[cause as usize]).add(end - rank.account.settled);
                rank.account.settled = end;
            }
        }
    }

    #[cold]
    fn book_in_full(&mut self, rank: &mut Rank, stages: &[(Time, Cause)]) {
        let (ledger, call) = (self.state.ledger, usize::from(rank.call.0));
        let of_call = match self.cx.arena[ledger].calls.get(call).map(|at| at.non_null()) {
            None => self.record([call as u32, 0]),
            Some(Some(at)) => at,
            Some(None) => {
                let at = self.cx.arena.alloc(Zeroable::zeroed());
                *self.cx.arena.field(ledger, |ledger| &mut ledger.calls[call]) = at;
                at
            }
        };
        let details = self.cx.arena[ledger].details;
        for &(end, cause) in stages {
            let start = rank.account.settled;
            rank.account.settled = end.max(start);
            if end > start && rank.is_background == 0 {
                self.cx.arena.field(of_call, |sums| &mut sums[cause as usize]).add(end - start);
                if !details.is_null() {
                    let index = self.machine.mapping.seat(rank.id).index;
                    Details::book(details, &mut self.cx.arena, index, (start, end), cause, rank.call);
                    self.log_span(rank.id, (start, end), cause, rank.call);
                }
            }
        }
    }

    /// The chain that leads to what `rank` posts at `clock`.
    #[inline(always)]
    pub(super) fn chain_at(&mut self, rank: &mut Rank, clock: Time) -> Chain {
        if let Some(mut chain) = self.scratch.notes.background {
            chain.path.latency += clock - self.cx.now();
            if self.details().is_some() {
                self.log_relay(rank.id, clock);
            }
            return chain;
        }
        self.settle(rank, clock, Cause::Latency);
        self.chain_of(rank)
    }

    /// Sends an envelope with `delay`, and the chain that leads to it.
    #[inline]
    pub(super) fn post_with_chain(&mut self, rank: &mut Rank, mut envelope: Envelope, clock: Time, delay: Time) {
        let (chain, receiver) = (self.chain_at(rank, clock), self.machine.lp_of_rank(envelope.to));
        if let Some(details) = self.details() {
            Details::count_message(details, &mut self.cx.arena, self.machine, &envelope);
        }
        if envelope.token != Token::NOBODY && !self.is_acknowledged(envelope.to) {
            let volume = self.network.volume(&self.machine.for_network(), (rank.id, envelope.to, envelope.bytes));
            envelope.token = self.keep(Flight::new(Course::unmatched(chain), envelope.token, rank.id, volume, false));
        }
        self.send_with_chain(receiver, delay, Event::Posted(envelope), chain);
    }

    #[inline(always)]
    pub(super) fn send_with_chain(
        &mut self,
        to: LpId,
        delay: Time,
        event: Event<N::Event>,
        Chain { path, trail }: Chain,
    ) {
        let mut event = event.bundled(path, self.cx.now().saturating_add(delay)).unwrap_or_else(|| {
            self.cx.send(to, delay, Event::Path(path));
            event
        });
        if !trail.is_empty() {
            event = event.with_trail(trail).unwrap_or_else(|| {
                self.cx.send(to, delay, Event::Trail(trail));
                event
            });
        }
        self.cx.send(to, delay, event);
    }

    /// An envelope that was sent at `ready` may end a probe.
    pub(super) fn note_probed(&mut self, envelope: &Envelope, chain: Chain, ready: Time) {
        let now = self.cx.now();
        self.scratch.notes.ends = Ends::of(envelope.from, envelope.to);
        self.scratch.notes.ended = Ended::Message(Course { chain, times: Timetable { ready, start: now, due: now } });
    }

    /// Tells a sender how its message will go, before it can end.
    #[inline]
    pub(super) fn tell_sender(&mut self, envelope: &Envelope, Course { chain, times }: Course) {
        // The end of a flow that takes no time at all is on its way already.
        if times.due > self.cx.now() {
            let delay = times.start.min(times.due - 1) - self.cx.now();
            let plan = Event::Plan { flight: envelope.token, times };
            self.send_with_chain(self.machine.lp_of_rank(envelope.from), delay, plan, chain);
        }
    }

    /// Tells the rank `from` how its message has gone, just before an acknowledgement that takes `delay`. So the sender
    /// needs no flight.
    #[inline]
    pub(super) fn tell_course(&mut self, from: u32, (flight, stint): (Token, Stint), delay: Time) {
        let mut flight = self.state.flights.get(&self.cx.arena, flight);
        self.end_stint(&mut flight, stint);
        let Course { chain, times: Timetable { ready, start, due } } = flight.course;
        let times = Timetable { ready, start: start.saturating_add(delay), due: due.saturating_add(delay) };
        self.send_with_chain(self.machine.lp_of_rank(from), delay, Event::Plan { flight: Token::NOBODY, times }, chain);
    }

    #[inline]
    pub(super) fn note_plan(&mut self, token: Token, course: Course) {
        if token == Token::NOBODY {
            return self.scratch.notes.ended = Ended::Message(course);
        }
        let flight = self.state.flights.take(&mut self.cx.arena, token);
        self.state.flights.keep(&mut self.cx.arena, token, Flight { course, ..flight });
    }

    /// Gives the token that stands for `token` in the reduction's flow.
    pub(super) fn note_reduction(&mut self, rank: &mut Rank, clock: Time, bytes: u64, token: Token) -> Token {
        let course =
            Course { chain: self.chain_at(rank, clock), times: Timetable { ready: clock, start: clock, due: clock } };
        self.keep(Flight::new(course, token, rank.id, bytes as f64, true))
    }

    #[inline]
    fn keep(&mut self, flight: Flight) -> Token {
        let token = self.state.flights.open(&mut self.cx.arena);
        self.state.flights.keep(&mut self.cx.arena, token, flight);
        token
    }

    /// Gives what waits for the flight that has ended.
    #[inline(always)]
    pub(super) fn note_done(&mut self, flight: Token, stint: Stint) -> Token {
        let flight = self.state.flights.close(&mut self.cx.arena, flight);
        self.count_traffic(&flight, stint);
        if N::HAS_PACKETS && flight.is_received && self.machine.lp_of_rank(flight.from) != self.cx.lp() {
            let (job, latency) = (self.programs.job_of(stint.flow.to), self.cx.now() - flight.course.times.ready);
            self.latencies.add(&mut self.cx.arena, (job, Counted::LATENCY), latency);
        }
        let is_reduction = stint.route_code == RouteCode::REDUCTION && flight.from == stint.flow.to;
        let ready = flight.course.times.ready;
        if self.details().is_some() && flight.is_received {
            self.log_arrival(flight.from, stint.flow.to, ready);
        }
        self.scratch.notes.ends.from = flight.from;
        self.scratch.notes.ended =
            if is_reduction { Ended::Reduction(flight.course.chain, ready) } else { Ended::Flow(flight, stint) };
        flight.token
    }
}
