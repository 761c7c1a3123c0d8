//! Ranks whose programs are still running: see [`traces::live`].

use network::{Network, Token};
use pdes_core::Fault;
use pdes_core::time::Time;
use traces::live::{Live, Next, RESERVED_TAG, SimulatedRank};
use traces::{Collective, Programs};

use super::Host;
use super::matching::is_collective;
use super::rank::{Activity, Progress, Rank, SLEEPING, Slot, WAITING};
use crate::collectives;
use crate::event::{Envelope, Event};
use crate::explain::{Call, Cause};

struct Followed<'f, 'a, P, N: Network, const EXPLAINS: bool> {
    host: &'f mut Host<'a, P, N, EXPLAINS>,
    rank: &'f mut Rank,
}

impl<P: Programs, N: Network, const EXPLAINS: bool> SimulatedRank for Followed<'_, '_, P, N, EXPLAINS> {
    fn id(&self) -> u32 {
        self.rank.id
    }

    fn host(&self) -> u32 {
        self.host.machine.host_of_rank(self.rank.id)
    }

    fn cursor(&self) -> u64 {
        self.rank.cursor
    }

    fn clock(&self) -> Time {
        self.rank.clock
    }

    fn is_ahead(&self) -> bool {
        self.rank.clock > self.host.cx.now()
    }

    fn poll_time(&self, is_probe: bool) -> Time {
        let parameters = &self.host.machine.parameters;
        if is_probe { parameters.probe } else { parameters.test }
    }

    fn reserve_slots(&mut self, slots: u32) {
        let (old, arena) = (self.rank.slots, &mut self.host.cx.arena);
        if slots > old.len() {
            self.rank.slots = arena.alloc_array(slots.next_power_of_two(), |_| Slot::PENDING);
            for slot in 0..old.len() {
                arena[self.rank.slots.at(slot)] = arena[old.at(slot)];
            }
            arena.free_array(old);
        }
    }

    fn is_complete(&self, slot: u32) -> bool {
        self.host.cx.arena[self.rank.slots.at(slot)] != Slot::PENDING
    }

    fn add_group(&mut self, ranks: Vec<u32>) -> u32 {
        self.host.machine.add_late_group(ranks)
    }

    fn algorithm(&self, call: &Collective) -> String {
        let machine = self.host.machine;
        collectives::name(&machine.parameters.collectives, call, machine.members_of(call, self.rank.id).1).to_string()
    }

    fn wake(&mut self, rank: u32) {
        let alarm = Envelope { from: self.rank.id, to: rank, tag: RESERVED_TAG, token: Token::NOBODY, bytes: 0 };
        self.host.cx.send(self.host.machine.lp_of_rank(rank), 0, Event::Posted(alarm));
    }
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    /// Asks what a rank does that has no operation at its cursor. `None` if it has finished.
    #[cold]
    #[inline(never)]
    pub(super) fn follow(&mut self, live: &dyn Live, rank: &mut Rank) -> Result<Option<Progress>, Fault> {
        let next = live.follow(&mut Followed { host: self, rank })?;
        if !matches!(next, Next::AwaitTransfer | Next::AwaitMessage) {
            self.settle(rank, rank.clock, Cause::Latency);
        }
        let (call, pause) = match next {
            Next::End => return Ok(None),
            Next::GoOn => return Ok(Some(Progress::Complete)),
            Next::AwaitTransfer => (Call::WAIT_ANY, WAITING),
            Next::AwaitMessage => (Call::PROBE, Progress::Paused(Activity::PROBING)),
            Next::Poll(duration) => {
                rank.spend(duration);
                (Call::TEST, SLEEPING)
            }
        };
        rank.call = call;
        Ok(Some(pause))
    }

    /// The tag under which a message that has arrived is matched. `None` if it was only to wake its receiver.
    #[cold]
    #[inline(never)]
    pub(super) fn show_arrival(&mut self, live: &dyn Live, envelope: Envelope) -> Result<Option<u32>, Fault> {
        let Envelope { from, to, tag, .. } = envelope;
        if tag != RESERVED_TAG {
            return Ok(Some(if is_collective(tag) { tag } else { live.arrive(from, to, tag) }));
        }
        let settled = self.visit(to, Activity::WAITING, |host, rank| {
            // No transfer has ended that the accounts could follow.
            if rank.activity == Activity::WAITING && rank.outstanding == 0 {
                host.settle_network(rank, host.cx.now(), Cause::Latency);
            }
            Ok(())
        });
        settled.map(|()| None)
    }
}
