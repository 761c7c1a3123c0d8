//! A rank's part in a collective: it posts the messages of its own schedule, phase by phase.

use bytemuck::{Pod, Zeroable};
use network::{Network, Token};
use pdes_core::Fault;
use pdes_core::state::{Arena, Map, Ptr};
use pdes_core::time::Time;
use topologies::Mapping;
use traces::{Collective, Op, Pattern, Programs, Request, SendMode};

use super::Host;
use super::matching::collective_tag;
use super::rank::{Activity, Progress, Rank, SLEEPING, WAITING};
use crate::Machine;
use crate::collectives::{self, Phase, Transfer};
use crate::event::Waiter;
use crate::explain::{Call, Chain};

/// The stage of a collective whose messages are through. Lower stages count its phases.
const REDUCING: u32 = u32::MAX - 1;

/// A collective under way.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Schedule {
    cursor: u64,
    /// Its number among the rank's collectives.
    call: u32,
    next_phase: u32,
    outstanding: u32,
    /// For a non-blocking one, its request.
    request: Token,
}

impl Machine {
    /// The ranks of a call's communicator unless those are all, where they run, and which member `rank` is.
    #[inline]
    pub(crate) fn members_of(&self, call: &Collective, rank: u32) -> (Option<&[u32]>, &Mapping, u32) {
        match self.group(call.on.group) {
            Some(group) => (Some(&group.ranks), &group.mapping, call.on.member),
            None => (None, self.by_domain.as_ref().unwrap_or(&self.mapping), rank),
        }
    }
}

impl Rank {
    fn next_collective(&mut self) {
        self.collectives = (self.collectives + 1) & Waiter::NUMBER_MASK;
    }
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    pub(super) fn collective(&mut self, rank: &mut Rank, call: &Collective) -> Result<Progress, Fault> {
        if rank.outstanding > 0 {
            return Ok(WAITING);
        }
        if rank.stage < REDUCING {
            rank.clock = rank.clock.max(self.cx.now());
            let mut schedule =
                Schedule { cursor: rank.cursor, call: rank.collectives, next_phase: rank.stage, ..Schedule::zeroed() };
            rank.clock = self.post_phases(rank, call, &mut schedule, rank.clock, Waiter::Current.token())?;
            (rank.stage, rank.outstanding) = (schedule.next_phase, schedule.outstanding);
            if rank.outstanding > 0 {
                return Ok(WAITING);
            }
            rank.stage = REDUCING;
            rank.next_collective();
        }
        Ok(self.compute(rank, call.flops, REDUCING))
    }

    /// Starts a non-blocking collective. Its later phases follow simulated time, so the rank first catches up.
    pub(super) fn start_in_background(
        &mut self,
        rank: &mut Rank,
        call: &Collective,
        request: Request,
    ) -> Result<Progress, Fault> {
        if rank.stage == 0 {
            if rank.clock > self.cx.now() {
                return Ok(SLEEPING);
            }
            let request = self.open(rank, request);
            rank.stage = REDUCING;
            self.begin_in_background(rank, request)?;
        }
        Ok(self.compute(rank, call.flops, REDUCING))
    }

    /// Starts the collective at the rank's cursor now, and tells `request` of its end.
    pub(super) fn begin_in_background(&mut self, rank: &mut Rank, request: Token) -> Result<(), Fault> {
        let schedule = Schedule { cursor: rank.cursor, call: rank.collectives, next_phase: 0, outstanding: 1, request };
        let at = self.cx.arena.alloc(schedule);
        self.in_background(|schedules, arena| schedules.insert(arena, [rank.id, schedule.call, 0], at));
        rank.next_collective();
        self.advance_background(rank, schedule.call, self.chain_of(rank).within(self.cx.now()))
    }

    fn in_background<T>(&mut self, change: impl FnOnce(&mut Map<Ptr<Schedule>>, &mut Arena) -> T) {
        let arena = &mut self.cx.arena;
        self.state.background = self.state.background.non_null().unwrap_or_else(|| arena.alloc(Map::zeroed()));
        let mut schedules = arena[self.state.background];
        change(&mut schedules, arena);
        arena[self.state.background] = schedules;
    }

    /// One transfer of a non-blocking collective has ended, at the end of `chain`.
    pub(super) fn advance_background(&mut self, rank: &mut Rank, number: u32, chain: Chain) -> Result<(), Fault> {
        let key = [rank.id, number, 0];
        let at = self.cx.arena[self.state.background].get(&self.cx.arena, key).expect("the collective is under way");
        let mut schedule = self.cx.arena[at];
        schedule.outstanding -= 1;
        let Some((Op::Collective(call, _), _)) = self.programs.op(rank.id, schedule.cursor) else {
            unreachable!("the cursor was at a collective");
        };
        // An idle graph has waited for this transfer. Otherwise all but a collective's last would count as a late peer.
        if EXPLAINS && rank.activity == Activity::IN_TASKS && rank.account.settled < self.cx.now() {
            rank.call = Call::collective(call.kind);
            self.settle_wait(rank);
        }
        self.scratch.notes.background = Some(chain);
        let posted = self.post_phases(rank, &call, &mut schedule, self.cx.now(), Waiter::Background(number).token());
        self.scratch.notes.background = None;
        posted?;
        if schedule.outstanding > 0 {
            self.cx.arena[at] = schedule;
            return Ok(());
        }
        self.in_background(|schedules, arena| schedules.remove(arena, key));
        self.cx.arena.free(at);
        self.complete(rank, schedule.request, 0)
    }

    /// Posts phases at `clock` until one has to be waited for, or none is left. Gives the clock after their overheads.
    fn post_phases(
        &mut self,
        rank: &mut Rank,
        call: &Collective,
        schedule: &mut Schedule,
        mut clock: Time,
        token: Token,
    ) -> Result<Time, Fault> {
        let (algorithms, serial) = (&self.machine.parameters.collectives, call.on.serial);
        let (ranks, mapping, me) = self.machine.members_of(call, rank.id);
        let rank_of = |member: u32| ranks.map_or(member, |ranks| ranks[member as usize]);
        let tag = collective_tag(if serial == 0 { schedule.call } else { serial }, call.kind);
        let mut transfers = std::mem::take(&mut self.scratch.transfers);
        let per_send = self.machine.parameters.collective_overhead[call.kind as usize];
        // Where reducing and unpacking take time, each phase has a second half for them.
        let halves = u32::from(self.machine.for_network().parameters.memory.is_some());
        while schedule.outstanding == 0 {
            let phase =
                collectives::phase(algorithms, call, mapping, me, schedule.next_phase >> halves, &mut transfers);
            let Some(Phase { combined, unpacked }) = phase else {
                // Staging takes the first half of the phase after the last.
                if halves & !schedule.next_phase != 0 && mapping.ranks_on(mapping.seat(me).occupied) > 1 {
                    let staged = self.machine.parameters.staging.of(algorithms, call, mapping, me);
                    if staged > 0 {
                        self.reduce(rank, clock, staged, token);
                        (schedule.next_phase, schedule.outstanding) = (schedule.next_phase + 1, 1);
                    }
                }
                break;
            };
            let reworked = combined.saturating_add(unpacked);
            if schedule.next_phase & halves != 0 {
                transfers.clear();
                self.reduce(rank, clock, reworked, token);
                (schedule.next_phase, schedule.outstanding) = (schedule.next_phase + 1, 1);
                break;
            }
            let mut collecting: Time = 0;
            schedule.next_phase += 1 + (halves & u32::from(reworked == 0));
            for transfer in transfers.drain(..) {
                if per_send > 0 && matches!(transfer, Transfer::Send { .. } | Transfer::SendAhead { .. }) {
                    clock = clock.saturating_add(per_send);
                }
                let overhead = match transfer {
                    Transfer::Send { to, bytes, blocking } => self
                        .send(rank, &mut clock, (rank_of(to), tag, bytes), (SendMode::Standard, blocking), token)
                        .then_some(0),
                    Transfer::SendAhead { to, bytes, ticket } => {
                        self.send_ahead(rank, &mut clock, (rank_of(to), tag, bytes), ticket)?;
                        Some(0)
                    }
                    Transfer::Recv { from, bytes } => {
                        let pattern = Pattern { from: Some(rank_of(from)), tag: Some(tag) };
                        self.receive(rank, (schedule.cursor, clock), pattern, bytes, token)?
                    }
                    Transfer::RecvAhead { from, bytes, ticket } => {
                        self.receive_ahead(rank, (schedule.cursor, clock), (rank_of(from), tag, bytes), ticket)?;
                        Some(0)
                    }
                    Transfer::WaitFor { ticket } => self.wait_for(rank.id, tag, ticket, token),
                    Transfer::Pause { latency, streaming } => {
                        self.pause(rank, clock, [latency, streaming], token);
                        None
                    }
                    Transfer::Signal { to, ticket, delay } => {
                        self.signal(rank, clock, (rank_of(to), tag, ticket), delay);
                        Some(0)
                    }
                    Transfer::AwaitSignal { ticket } => self.meet_signal((rank.id, tag, ticket), token).map(|_| 0),
                };
                schedule.outstanding += u32::from(overhead.is_none());
                collecting = collecting.saturating_add(overhead.unwrap_or(0));
            }
            clock = clock.saturating_add(collecting);
        }
        self.scratch.transfers = transfers;
        Ok(clock)
    }

    /// Posts a send that nothing waits for yet.
    #[inline(never)]
    fn send_ahead(
        &mut self,
        rank: &mut Rank,
        clock: &mut Time,
        message: (u32, u32, u64),
        ticket: u32,
    ) -> Result<(), Fault> {
        let token = self.post_ahead(rank, message.1, ticket);
        let is_complete = self.send(rank, clock, message, (SendMode::Standard, false), token);
        if is_complete { self.complete(rank, token, 0) } else { Ok(()) }
    }
}
