//! A rank's state, and the running of its program.
//!
//! A rank has its own clock, which may be ahead of simulated time: computing on a core of its own, sending
//! and posting need nothing from anyone else. It stops only to wait, so most operations cost no event.

use bytemuck::{Pod, Zeroable};
use network::{Network, Token};
use pdes_core::Fault;
use pdes_core::state::{Array, HeapItem, Ptr};
use pdes_core::time::{self, Time};
use traces::{Op, Pattern, Programs, Request};

use super::matching::Inbox;
use super::tasks::Tasks;
use super::{Host, OPERATION_WORK};
use crate::Machine;
use crate::event::Waiter;
use crate::explain::{Call, Cause, Path};

/// A rank's part of the accounts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Account {
    /// The longest chain that leads to the rank at `settled`, up to which its time is accounted for.
    pub path: Path,
    pub settled: Time,
}

/// Operations that a rank runs ahead of simulated time at most, so that its future sends do not fill the queue.
const RUN_AHEAD: u32 = 256;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Rank {
    pub id: u32,
    /// In the host's sleepers or on its cores. Only the heaps write it.
    pub(super) position: u32,
    /// The operation that the rank is in.
    pub cursor: u64,
    pub(super) clock: Time,
    pub(super) slots: Array<Slot>,
    /// The overhead of the pool's complete receives, which is paid when they are collected.
    pool_debt: Time,
    /// How far that operation has come; 0 at its start.
    pub(super) stage: u32,
    /// Transfers that the operation waits for.
    pub(super) outstanding: u32,
    pub(super) pool_pending: u32,
    pub(super) pool_complete: u32,
    /// Failed tests since the last one that succeeded.
    failed_tests: u32,
    /// Collectives called and flows received, both wrapping at [`Waiter::NUMBER_MASK`].
    pub(super) collectives: u32,
    pub(super) flows: u32,
    pub(super) activity: Activity,
    pub(super) inbox: Inbox,
    /// For the accounts: the kind of that operation, and whether its job only makes traffic.
    pub(super) call: Call,
    pub(super) is_background: u8,
    /// Whether the trail in its [`RankNotes`](super::RankNotes) holds anything. If not, they need not be loaded.
    pub(super) has_trail: u8,
    padding: u8,
    pub account: Account,
}

#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Activity(u32);

impl Activity {
    /// A transfer's end may let it go on.
    pub const WAITING: Activity = Activity(0);
    /// A message's arrival may.
    pub const PROBING: Activity = Activity(1);
    /// It goes on at its clock.
    pub const SLEEPING: Activity = Activity(2);
    /// It goes on when the shared cores have done its work.
    pub const COMPUTING: Activity = Activity(3);
    pub const FINISHED: Activity = Activity(4);
    /// It is a graph, which anything may let go on.
    pub const IN_TASKS: Activity = Activity(5);
}

/// A request that a wait will name: pending, or else the overhead that collecting it costs.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Slot(Time);

impl Slot {
    pub const PENDING: Slot = Slot(Time::MAX);
    /// A test has collected it, so nothing more is paid for it.
    const COLLECTED: Slot = Slot(Time::MAX - 1);

    #[inline]
    fn complete(overhead: Time) -> Slot {
        Slot(overhead.min(Time::MAX - 2))
    }
}

/// What became of an operation.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    Complete,
    Paused(Activity),
    /// Paused until the cores have done this many flops.
    Computing(f64),
}

pub(super) const WAITING: Progress = Progress::Paused(Activity::WAITING);
pub(super) const SLEEPING: Progress = Progress::Paused(Activity::SLEEPING);

impl HeapItem for Rank {
    #[inline]
    fn position(&mut self) -> &mut u32 {
        &mut self.position
    }
}

impl Rank {
    pub(super) fn new(id: u32, slots: Array<Slot>, start: Time, is_background: bool) -> Rank {
        let account = Account { settled: start, ..Account::zeroed() };
        Rank { id, slots, account, is_background: is_background.into(), ..Rank::zeroed() }
    }

    /// The stages of a graph after 0. With an alarm, it is among the host's sleepers.
    pub(super) const HAS_BEGUN: u32 = 1;
    pub(super) const HAS_ALARM: u32 = 2;

    /// A graph needs no pool of complete requests, and keeps its tasks in that word.
    pub(super) fn become_graph(&mut self, tasks: Ptr<Tasks>) {
        (self.activity, self.pool_complete) = (Activity::IN_TASKS, bytemuck::cast(tasks));
    }

    #[inline]
    pub(super) fn tasks(&self) -> Ptr<Tasks> {
        bytemuck::cast(self.pool_complete)
    }

    pub fn finish_time(&self) -> Option<Time> {
        (self.activity == Activity::FINISHED).then_some(self.clock)
    }

    /// How far it has come.
    pub fn clock(&self) -> Time {
        self.clock
    }

    /// What the rank is probing for, if it is.
    pub fn probe(&self, programs: &impl Programs) -> Option<Pattern> {
        match (self.activity == Activity::PROBING).then(|| programs.op(self.id, self.cursor))?? {
            (Op::Probe(pattern), _) => Some(pattern),
            _ => None,
        }
    }

    /// A serial for a flow to this rank.
    #[inline]
    pub(super) fn next_flow(&mut self) -> u32 {
        let serial = self.flows;
        self.flows = (serial + 1) & Waiter::NUMBER_MASK;
        serial
    }

    /// Says which kind of operation it is in.
    #[inline]
    fn enter(&mut self, call: Call) -> &mut Rank {
        self.call = call;
        self
    }

    /// True the first time that it is asked in an operation.
    #[inline]
    pub(super) fn is_starting(&mut self) -> bool {
        std::mem::replace(&mut self.stage, 1) == 0
    }

    /// Collects the pool's requests as they complete, and pays for one after the other.
    #[inline]
    fn wait_for_pool(&mut self) -> Progress {
        self.collect(self.pool_complete);
        when(self.pool_pending == 0)
    }

    /// Takes `count` complete requests out of the pool, at their mean overhead.
    #[inline]
    fn collect(&mut self, count: u32) -> Progress {
        let overhead = if count == self.pool_complete {
            self.pool_debt
        } else {
            self.pool_debt / u64::from(self.pool_complete) * u64::from(count)
        };
        (self.pool_complete, self.pool_debt) = (self.pool_complete - count, self.pool_debt - overhead);
        self.spend(overhead)
    }

    #[inline]
    pub(super) fn spend(&mut self, duration: Time) -> Progress {
        self.clock = self.clock.saturating_add(duration);
        Progress::Complete
    }
}

#[inline]
fn when(complete: bool) -> Progress {
    if complete { Progress::Complete } else { WAITING }
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    /// Runs a rank's program until it has to pause.
    pub(super) fn run(&mut self, rank: &mut Rank) -> Result<Progress, Fault> {
        let (now, mut ahead) = (self.cx.now(), 0);
        loop {
            if rank.stage == 0 {
                rank.clock = rank.clock.max(now);
                if ahead >= RUN_AHEAD && rank.clock > now {
                    return Ok(SLEEPING);
                }
            }
            let Some((op, next)) = self.programs.op(rank.id, rank.cursor) else {
                if let Some(live) = self.programs.live() {
                    match self.follow(live, rank)? {
                        Some(Progress::Complete) => continue,
                        Some(pause) => return Ok(pause),
                        None => {}
                    }
                }
                let complete = rank.wait_for_pool() == Progress::Complete;
                if complete {
                    rank.call = Call::FINALIZE;
                    self.settle(rank, rank.clock, Cause::Latency);
                }
                self.cx.after(rank.clock - now);
                return Ok(if complete { Progress::Paused(Activity::FINISHED) } else { WAITING });
            };
            let progress = self.perform(rank, op)?;
            if progress != Progress::Complete {
                return Ok(progress);
            }
            self.settle(rank, rank.clock, rank.call.own_cause());
            self.progressed(rank, OPERATION_WORK);
            (rank.cursor, rank.stage, ahead) = (next, 0, ahead + 1);
        }
    }

    #[inline]
    fn perform(&mut self, rank: &mut Rank, op: Op) -> Result<Progress, Fault> {
        Ok(match op {
            Op::Compute(flops) => self.occupy_core(
                rank.enter(Call::COMPUTE),
                if self.machine.parameters.computes { flops } else { 0.0 },
                0,
            ),
            Op::Sleep(seconds) => rank.enter(Call::SLEEP).spend(time::from_seconds(seconds)),
            Op::Send { to, tag, bytes, mode, request } => {
                if rank.enter(Call::send(request)).is_starting() {
                    let (token, mut clock) = (self.open(rank, request), rank.clock);
                    let is_complete =
                        self.send(rank, &mut clock, (to, tag, bytes), (mode, request == Request::Blocking), token);
                    rank.clock = clock;
                    if is_complete {
                        self.complete(rank, token, 0)?;
                    }
                }
                when(rank.outstanding == 0)
            }
            Op::Recv { pattern, capacity, request } => {
                if rank.enter(Call::receive(request)).is_starting() {
                    let token = self.open(rank, request);
                    if let Some(overhead) = self.receive(rank, (rank.cursor, rank.clock), pattern, capacity, token)? {
                        self.complete(rank, token, overhead)?;
                    }
                }
                when(rank.outstanding == 0)
            }
            Op::Probe(pattern) => self.probe(rank.enter(Call::PROBE), pattern),
            Op::Wait(slot) => match self.cx.arena[rank.enter(Call::WAIT).slots.at(slot)] {
                Slot::PENDING => WAITING,
                Slot::COLLECTED => Progress::Complete,
                Slot(overhead) => rank.spend(overhead),
            },
            Op::WaitAll => rank.enter(Call::WAIT_ALL).wait_for_pool(),
            Op::WaitAny if rank.pool_complete > 0 => rank.enter(Call::WAIT_ANY).collect(1),
            Op::WaitAny => when(rank.enter(Call::WAIT_ANY).pool_pending == 0),
            Op::Test(slot) => {
                let at = rank.slots.at(slot);
                let slot = self.cx.arena[at];
                match self.test(rank, slot == Slot::COLLECTED, slot != Slot::PENDING) {
                    // A test that takes no time has not caught up with its rank's clock, and leaves that to the wait.
                    Progress::Complete if rank.stage > 0 && slot != Slot::PENDING => {
                        self.cx.arena[at] = Slot::COLLECTED;
                        rank.spend(slot.0)
                    }
                    progress => progress,
                }
            }
            Op::TestAll => self.test(rank, rank.pool_pending + rank.pool_complete == 0, rank.pool_pending == 0),
            Op::Collective(call, Request::Blocking) => {
                self.collective(rank.enter(Call::collective(call.kind)), &call)?
            }
            Op::Collective(call, request) => {
                self.start_in_background(rank.enter(Call::collective(call.kind)), &call, request)?
            }
            Op::Remote(remote, request) => {
                if rank.is_starting() {
                    self.start_remote(rank, remote, request);
                }
                when(rank.outstanding == 0)
            }
            Op::File(access, request) => {
                if rank.is_starting() {
                    self.start_file_access(rank, access, request)?;
                }
                when(rank.outstanding == 0)
            }
            Op::Training(op) => self.train(rank, op),
        })
    }

    /// Computes as the last part of an operation, which must be at stage `from` or have been paused here.
    #[inline]
    pub(super) fn compute(&mut self, rank: &mut Rank, flops: f64, from: u32) -> Progress {
        if rank.stage == from {
            self.settle(rank, rank.clock, Cause::Latency);
        }
        let progress = self.occupy_core(rank, flops, from);
        if progress == Progress::Complete {
            self.settle(rank, rank.clock, Cause::Compute);
        }
        progress
    }

    #[inline(always)]
    fn occupy_core(&mut self, rank: &mut Rank, flops: f64, from: u32) -> Progress {
        let Machine { parameters, platform, computing, .. } = self.machine;
        let (speed, flops) =
            (platform.kind(self.state.kind).speed, computing.on_host(flops, rank.id, platform, self.state.kind));
        let alone = time::from_seconds(flops / speed);
        if self.state.cores.is_null() {
            rank.spend(parameters.with_noise(rank.id, rank.clock, alone))
        } else if flops == 0.0 || rank.stage != from {
            Progress::Complete
        } else if rank.clock > self.cx.now() {
            SLEEPING
        } else {
            rank.stage += 1;
            Progress::Computing(
                flops + speed * time::to_seconds(parameters.with_noise(rank.id, rank.clock, alone) - alone),
            )
        }
    }

    /// A poll takes its time first, and then looks.
    fn test(&mut self, rank: &mut Rank, is_free: bool, succeeds: bool) -> Progress {
        let poll = self.machine.parameters.test;
        rank.enter(Call::TEST);
        if is_free || poll == 0 {
            Progress::Complete
        } else if rank.is_starting() {
            let failed = if self.machine.parameters.polls_grow { rank.failed_tests } else { 0 };
            rank.spend(poll.saturating_mul(u64::from(failed) + 1));
            SLEEPING
        } else {
            rank.failed_tests = if succeeds { 0 } else { rank.failed_tests.saturating_add(1) };
            Progress::Complete
        }
    }

    /// Waits for the message and then charges the polls, so that a probe which never succeeds is a deadlock.
    fn probe(&mut self, rank: &mut Rank, pattern: Pattern) -> Progress {
        rank.stage = 1;
        if !self.state.matcher.has_message(&mut self.cx.arena, &mut rank.inbox, rank.id, pattern) {
            return Progress::Paused(Activity::PROBING);
        }
        let (waited, poll) = (self.cx.now().saturating_sub(rank.clock), self.machine.parameters.probe);
        if poll == 0 {
            return rank.spend(waited);
        }
        if !self.machine.parameters.polls_grow {
            return rank.spend(waited.div_ceil(poll).max(1).saturating_mul(poll));
        }
        // n polls take n (n + 1) / 2 units.
        let units = u128::from(waited.div_ceil(poll).max(1));
        let polls = (2 * units).isqrt();
        let polls = polls + u128::from(polls * (polls + 1) / 2 < units);
        rank.spend(Time::try_from(polls * (polls + 1) / 2 * u128::from(poll)).unwrap_or(time::NEVER))
    }

    /// Makes a request pending.
    #[inline]
    pub(super) fn open(&mut self, rank: &mut Rank, request: Request) -> Token {
        let waiter = match request {
            Request::Blocking => {
                rank.outstanding += 1;
                Waiter::Current
            }
            Request::Pooled => {
                rank.pool_pending += 1;
                Waiter::Pool
            }
            Request::Slot(slot) => {
                self.cx.arena[rank.slots.at(slot)] = Slot::PENDING;
                Waiter::Slot(slot)
            }
        };
        waiter.token()
    }

    /// Tells what waits for a transfer that it has ended, and that collecting it costs `overhead`.
    #[inline]
    pub(super) fn complete(&mut self, rank: &mut Rank, token: Token, overhead: Time) -> Result<(), Fault> {
        let one_less = |count: u32| count.checked_sub(1).expect("a transfer ends once");
        match Waiter::of(token) {
            Waiter::Nobody => {}
            Waiter::Current => {
                rank.outstanding = one_less(rank.outstanding);
                rank.clock = rank.clock.max(self.cx.now()).saturating_add(overhead);
            }
            Waiter::Pool => {
                (rank.pool_pending, rank.pool_complete) = (one_less(rank.pool_pending), rank.pool_complete + 1);
                rank.pool_debt = rank.pool_debt.saturating_add(overhead);
            }
            Waiter::Slot(task) if rank.activity == Activity::IN_TASKS => {
                self.end_transfer_of_task(rank, task, overhead)
            }
            Waiter::Slot(slot) => self.cx.arena[rank.slots.at(slot)] = Slot::complete(overhead),
            Waiter::Background(call) => {
                let chain = if EXPLAINS { self.chain_beside(rank) } else { Default::default() };
                return self.advance_background(rank, call, chain);
            }
            Waiter::Early(serial) => return self.land_early(rank, serial, overhead),
        }
        Ok(())
    }
}
