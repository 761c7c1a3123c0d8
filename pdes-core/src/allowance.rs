//! What a worker may still allocate.
//!
//! One step, or one instant's events, can take many times the memory of all that came before, so no thread that looks
//! on could stop a run in time. Instead a worker claims what it is about to allocate. Claims come out of a credit, and
//! only when that is used up is the [`MemoryGauge`] read again.

use std::fmt::Debug;
use std::sync::Arc;

/// The least credit, which keeps the gauge from being read at every step. Tests want every claim to be at risk.
const LEAST_CREDIT: usize = if cfg!(test) { 1 } else { 64 << 10 };
/// All workers' credits together are this many times smaller than the free memory.
const FREE_PER_CREDIT: u64 = 4;
/// A step that is expected to need less than this part of the free memory runs without a way back.
const FREE_PER_UNGUARDED_STEP: u64 = 8;
/// More than a step is likely to allocate for each of its events.
pub const BYTES_PER_EVENT: usize = 512;

/// Tells the workers of a [`Run`](crate::Run) how much memory is left.
pub trait MemoryGauge: Debug + Send + Sync {
    /// The room now. A worker is about to allocate `wanted` bytes, so it is worth an effort to find that many.
    fn room(&self, wanted: u64) -> Room;
}

/// A reading of a [`MemoryGauge`].
#[derive(Clone, Copy, Debug)]
pub struct Room {
    /// The bytes that can be allocated before the run has to pause.
    pub free: u64,
    /// The bytes that can be allocated at the very most, to finish a step that cannot be undone.
    pub utmost: u64,
    /// The workers that draw on them, in all processes.
    pub workers: u64,
}

/// What a step unwinds with when it is refused memory.
pub struct Refused;

#[derive(Clone)]
pub struct Allowance {
    gauge: Option<Arc<dyn MemoryGauge>>,
    credit: usize,
    /// The credit as it was granted.
    pub share: usize,
    /// A step that may need this much must be guarded, which lets it be undone.
    pub guard_from: usize,
    /// While this is false, no step needs a guard, and the executors test nothing else. It follows from `guard_from` and
    /// the next two fields, which change only where something grows.
    pub may_need_guard: bool,
    /// The most bytes that any of the worker's arenas has had.
    largest_arena: usize,
    /// The most entries that the sorted part of the queue has held, or that a list which steps send to has had room for.
    longest_list: usize,
    pub is_step_guarded: bool,
    /// A claim has been refused, so the worker runs no more steps.
    pub is_spent: bool,
}

/// It refuses nothing.
impl Default for Allowance {
    fn default() -> Self {
        let all = usize::MAX;
        Allowance {
            gauge: None,
            credit: all,
            share: all,
            guard_from: all,
            may_need_guard: false,
            largest_arena: 0,
            longest_list: 0,
            is_step_guarded: false,
            is_spent: false,
        }
    }
}

impl Allowance {
    pub fn new(gauge: Option<Arc<dyn MemoryGauge>>) -> Self {
        let mut allowance = Allowance { gauge, ..Allowance::default() };
        allowance.renew(0);
        allowance
    }

    /// Whether `bytes` may be allocated between steps.
    #[inline]
    pub fn claim(&mut self, bytes: usize) -> bool {
        if bytes >= self.credit {
            self.renew(bytes);
            return !self.is_spent;
        }
        self.credit -= bytes;
        true
    }

    /// Claims `bytes` inside a step, and unwinds it with [`Refused`] if it cannot have them.
    #[inline]
    pub fn claim_in_step(&mut self, bytes: usize) {
        if bytes < self.credit {
            self.credit -= bytes;
        } else if !self.renew(bytes) || self.is_spent && self.is_step_guarded {
            std::panic::resume_unwind(Box::new(Refused));
        }
    }

    /// Inside a step, doubles a `list` that is full. Each item will be in memory `copies` times before the next claim.
    #[cold]
    pub fn widen<T>(&mut self, list: &mut Vec<T>, more: usize, copies: usize) {
        let capacity = (2 * list.capacity()).max(list.len() + more);
        self.claim_in_step(copies * capacity * size_of::<T>());
        list.reserve(more);
        self.note_list(list.capacity());
    }

    /// Notes that an arena has `bytes`.
    pub fn note_arena(&mut self, bytes: usize) {
        self.largest_arena = self.largest_arena.max(bytes);
        self.review_guard();
    }

    /// Notes that the sorted part of the queue holds `entries`, or that a list has room for them.
    #[inline]
    pub fn note_list(&mut self, entries: usize) {
        if entries > self.longest_list {
            self.longest_list = entries;
            self.review_guard();
        }
    }

    fn review_guard(&mut self) {
        // The entries near the front are those of the sorted part, and those of the list of the next wave.
        self.may_need_guard = self.largest_arena + 2 * self.longest_list * BYTES_PER_EVENT >= self.guard_from;
    }

    /// Reads the gauge, and gives whether `bytes` are within [`Room::utmost`].
    #[cold]
    fn renew(&mut self, bytes: usize) -> bool {
        let Some(gauge) = &self.gauge else {
            self.credit = usize::MAX;
            return true;
        };
        let Room { free, utmost, workers } = gauge.room(bytes as u64);
        let left = free.saturating_sub(bytes as u64);
        self.is_spent |= left == 0;
        (self.share, self.guard_from) = match self.is_spent {
            true => (0, 0),
            false => (
                LEAST_CREDIT.max((left / FREE_PER_CREDIT / workers) as usize),
                (left / FREE_PER_UNGUARDED_STEP) as usize,
            ),
        };
        self.credit = self.share;
        self.review_guard();
        bytes as u64 <= utmost
    }
}
