//! The locks of the windows of a host's ranks.
//!
//! A shared lock waits only while the lock is held exclusively. Waiting behind an exclusive one that is only asked for
//! could deadlock a program that really ran. When an exclusive lock is given back, all shared ones go first.

use bytemuck::{Pod, Zeroable};
use network::Network;
use pdes_core::Fault;
use pdes_core::state::{Heap, HeapItem, Memory};
use traces::Programs;

use super::records::{Kind, Record};
use super::{Host, HostState};
use crate::event::{Letter, Purpose};
use crate::explain::Chain;

/// It is named by its rank and its window.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Lock {
    /// How many have ever waited, which orders them.
    waits: u64,
    waiting: Heap<Claim>,
    holders: u32,
    /// The last to get it, and whether that rank has it exclusively.
    holder: u32,
    is_exclusive: u32,
}

impl Record for Lock {
    const KIND: Kind = Kind::Lock;
}

impl Lock {
    /// Gives the lock to the sender of `letter`, if it may have it.
    fn grant(&mut self, letter: &Letter) -> bool {
        let is_exclusive = letter.purpose == Purpose::LOCK_EXCLUSIVE;
        let may = self.holders == 0 || !is_exclusive && self.is_exclusive == 0;
        if may {
            (self.holders, self.holder, self.is_exclusive) = (self.holders + 1, letter.from, is_exclusive.into());
        }
        may
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Claim {
    letter: Letter,
    position: u32,
    padding: u32,
}

impl HeapItem for Claim {
    fn position(&mut self) -> &mut u32 {
        &mut self.position
    }
}

impl HostState {
    /// Each rank that waits for a lock of this host, the rank whose lock that is, and who has it exclusively, if any.
    pub fn awaited_locks(&self, memory: &Memory) -> impl Iterator<Item = (u32, u32, Option<u32>)> {
        self.records::<Lock>(memory).flat_map(move |([target, _], lock)| {
            let claims = (0..lock.waiting.len()).map(move |position| &memory[lock.waiting.at(memory, position).1]);
            claims.map(move |claim| (claim.letter.from, target, (lock.is_exclusive != 0).then_some(lock.holder)))
        })
    }
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    pub(super) fn lock(&mut self, letter: Letter, chain: Chain) {
        let at = self.record::<Lock>([letter.to, letter.argument as u32]);
        let mut lock = self.cx.arena[at];
        if lock.grant(&letter) {
            self.post(letter.reply(Purpose::ANSWER), (0, 1), Some(chain));
        } else {
            let order = u64::from(letter.purpose == Purpose::LOCK_EXCLUSIVE) << 63 | lock.waits;
            let claim = self.cx.arena.alloc(Claim { letter, ..Claim::zeroed() });
            lock.waiting.push(&mut self.cx.arena, order, claim);
            lock.waits += 1;
        }
        self.cx.arena[at] = lock;
    }

    pub(super) fn unlock(&mut self, letter: Letter, chain: Chain) -> Result<(), Fault> {
        let (Letter { from, to, .. }, at) = (letter, self.record::<Lock>([letter.to, letter.argument as u32]));
        let mut lock = self.cx.arena[at];
        if lock.holders == 0 || lock.is_exclusive != 0 && lock.holder != from {
            return Err(Fault::Simulated(format!(
                "rank {from} unlocks a window of rank {to} whose lock it does not hold"
            )));
        }
        lock.holders -= 1;
        self.post(letter.reply(Purpose::ANSWER), (0, 1), Some(chain));
        while let Some((_, claim)) = lock.waiting.first(&self.cx.arena) {
            let letter = self.cx.arena[claim].letter;
            if !lock.grant(&letter) {
                break;
            }
            lock.waiting.remove(&mut self.cx.arena, 0);
            self.cx.arena.free(claim);
            self.post(letter.reply(Purpose::HANDOVER), (0, 1), Some(chain));
        }
        self.cx.arena[at] = lock;
        Ok(())
    }
}
