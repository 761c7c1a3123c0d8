//! A host's histogram of the latencies of the messages that it has received.
//!
//! Only the bins that are used exist, so it never grows faster than the messages. Each has the sum of its latencies as
//! well as their count, which makes the mean exact, and a percentile too if the latencies in its bin are equal.

use bytemuck::{Pod, Zeroable};
use pdes_core::state::{Arena, Map, MapKey, Memory, Ptr};
use pdes_core::time::Time;

use super::sum::Sum;

/// A bin holds the latencies that agree in their leading bit and this many more, so they differ by 3% at most.
const BITS: u32 = 5;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Bin {
    count: u64,
    sum: Sum,
}

/// Which figures a message counts in. One of an open loop is kept even if it counts in none, to show that it has come.
#[derive(Clone, Copy)]
pub struct Counted {
    pub has_latency: bool,
    /// It has arrived while an open loop was being measured.
    pub is_accepted: bool,
}

impl Counted {
    pub const LATENCY: Counted = Counted { has_latency: true, is_accepted: false };
}

/// Messages wait in so many blocks before they are put in their bins. A bin takes ten times the room of a message, and
/// on a large machine most hosts receive too few messages to share bins.
const BLOCKS: u16 = 8;

/// Some of the latest messages, which are all of one job.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Recent {
    job: u32,
    len: u16,
    /// How many blocks are `older`.
    depth: u16,
    older: Ptr<Recent>,
    padding: u32,
    /// Each is a latency, above two bits for how it is [`Counted`].
    messages: [u64; 14],
}

impl Recent {
    /// The key of each message's bin, and its latency.
    #[inline]
    fn keyed(&self) -> impl Iterator<Item = (MapKey, Time)> {
        self.messages[..self.len as usize].iter().map(|&message| {
            let (latency, counted) = (message >> 2, message as u32 & 3);
            let dropped = (latency | 1 << BITS).ilog2() - BITS;
            ([self.job, (dropped << BITS) + (latency >> dropped) as u32, counted], latency)
        })
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Histogram {
    /// By the receiver's job, the number of the bin, which grows with the latency, and how its messages are counted.
    bins: Map<Ptr<Bin>>,
    recent: Ptr<Recent>,
}

impl Histogram {
    #[inline]
    pub fn add(&mut self, arena: &mut Arena, (job, counted): (u32, Counted), latency: Time) {
        let has_room = |recent: &Recent| usize::from(recent.len) < recent.messages.len() && recent.job == job;
        if !self.recent.non_null().is_some_and(|at| has_room(&arena[at])) {
            self.add_block(arena, job);
        }
        let latency = if counted.has_latency { latency.min(Time::MAX >> 2) } else { 0 };
        let len = arena[self.recent].len;
        *arena.field(self.recent, |recent| &mut recent.len) = len + 1;
        *arena.field(self.recent, |recent| &mut recent.messages[len as usize]) =
            latency << 2 | u64::from(counted.has_latency) | u64::from(counted.is_accepted) << 1;
    }

    #[inline(never)]
    fn add_block(&mut self, arena: &mut Arena, job: u32) {
        let depth = self.recent.non_null().map_or(0, |at| (arena[at].depth + 1) % BLOCKS);
        while let Some(at) = self.recent.non_null().filter(|_| depth == 0) {
            let recent = arena[at];
            arena.free(at);
            self.recent = recent.older;
            self.put_in_bins(arena, &recent);
        }
        self.recent = arena.alloc(Recent { job, depth, older: self.recent, ..Recent::zeroed() });
    }

    /// The loads of all their bins overlap.
    fn put_in_bins(&mut self, arena: &mut Arena, recent: &Recent) {
        recent.keyed().for_each(|(key, _)| self.bins.prefetch(arena, key));
        recent.keyed().filter_map(|(key, _)| self.bins.get(arena, key)).for_each(|bin| arena.prefetch(bin));
        for (key, latency) in recent.keyed() {
            let at = self.bins.get(arena, key).unwrap_or_else(|| {
                let at = arena.alloc(Bin::zeroed());
                self.bins.insert(arena, key, at);
                at
            });
            let bin = &mut arena[at];
            bin.count += 1;
            bin.sum.add(latency);
        }
    }

    #[inline]
    pub fn prefetch(&self, memory: &Memory) {
        memory.prefetch(self.recent);
    }

    /// The job and the number of each bin, how it counts, and its count and its sum. A bin may come in several parts.
    pub fn bins(self, memory: &Memory) -> impl Iterator<Item = ((u32, u32), Counted, (u64, u128))> {
        let blocks = std::iter::successors(self.recent.non_null(), |&at| memory[at].older.non_null());
        let recent = blocks.flat_map(|at| memory[at].keyed());
        let binned = self.bins.iter(memory).map(|(key, at)| (key, (memory[at].count, memory[at].sum.get())));
        binned.chain(recent.map(|(key, latency)| (key, (1, latency.into())))).map(|([job, number, bits], bin)| {
            ((job, number), Counted { has_latency: bits & 1 != 0, is_accepted: bits & 2 != 0 }, bin)
        })
    }
}
