//! The logs from which the [critical path](crate::explain::TracedPath) is traced and messages are drawn. Ranks keep them
//! only with the details. Each log is a ring, so it holds the last part of a long run in bounded memory.

use bytemuck::{Pod, Zeroable};
use network::{LinkNumber, Network};
use pdes_core::state::{Arena, Array, Memory, Ptr};
use pdes_core::time::Time;
use traces::Programs;

use super::flights::Course;
use super::ledger::Ended;
use super::rank::Rank;
use super::records::{Kind, Record};
use super::{Host, HostState};
use crate::explain::path::{Entry, Fact, Side};
use crate::explain::timeline::is_sampled;
use crate::explain::{Call, Cause};

/// The entries of all ranks together, and of one.
const ALL_ENTRIES: u32 = 1 << 22;
const MOST_ENTRIES: u32 = 1 << 16;
/// The messages that a sampled rank remembers.
const ARRIVALS: u32 = 1024;
/// A ring takes its memory in chunks of so many entries, as it fills.
const CHUNK: u32 = 16;

/// The second number in the name of a rank's ring.
const OF_PATH: u32 = 0;
const OF_ARRIVALS: u32 = 1;

/// The two ranks of the transfer that has ended last.
#[derive(Clone, Copy, Default)]
pub struct Ends {
    pub from: u32,
    pub to: u32,
    /// The link that has held it back, if any.
    pub link: LinkNumber,
}

impl Ends {
    #[inline]
    pub fn of(from: u32, to: u32) -> Ends {
        Ends { from, to, link: LinkNumber::NONE }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Ring {
    chunks: Array<Array<Entry>>,
    /// All entries that were ever added.
    count: u64,
}

impl Record for Ring {
    const KIND: Kind = Kind::Log;
}

impl Ring {
    fn capacity(&self) -> u64 {
        u64::from(self.chunks.len() * CHUNK)
    }

    /// The chunk of the entry with this `number`, and its index there.
    fn place(&self, number: u64) -> (Ptr<Array<Entry>>, u32) {
        let index = (number % self.capacity()) as u32;
        (self.chunks.at(index / CHUNK), index % CHUNK)
    }

    fn entry(&self, memory: &Memory, number: u64) -> Ptr<Entry> {
        let (chunk, index) = self.place(number);
        memory[chunk].at(index)
    }

    fn add(&mut self, arena: &mut Arena, entry: Entry) {
        if let Some(at) = self.count.checked_sub(1).map(|last| self.entry(arena, last)) {
            let last = arena[at];
            if entry.fact == Fact::SPAN && last == (Entry { start: last.start, end: entry.start, ..entry }) {
                return *arena.field(at, |last| &mut last.end) = entry.end;
            } else if entry.fact == Fact::RELAY && last == entry {
                return;
            }
        }
        let (chunk, _) = self.place(self.count);
        if arena[chunk].is_empty() {
            arena[chunk] = arena.alloc_lasting(CHUNK, |_| Entry::zeroed());
        }
        let at = self.entry(arena, self.count);
        (arena[at], self.count) = (entry, self.count + 1);
    }
}

impl HostState {
    fn ring(&self, memory: &Memory, name: [u32; 2]) -> Vec<Entry> {
        let Some(ring) = self.find::<Ring>(memory, name).map(|at| memory[at]) else { return Vec::new() };
        let kept = ring.count.saturating_sub(ring.capacity())..ring.count;
        kept.map(|number| memory[ring.entry(memory, number)]).collect()
    }

    /// What is left of the log of `rank`, the oldest entry first.
    pub(crate) fn log(&self, memory: &Memory, rank: u32) -> Vec<Entry> {
        self.ring(memory, [rank, OF_PATH])
    }

    /// The last messages that `rank` has got from other sampled ranks, if it is sampled itself.
    pub(crate) fn arrivals(&self, memory: &Memory, rank: u32) -> Vec<Entry> {
        self.ring(memory, [rank, OF_ARRIVALS])
    }
}

/// Each of these is called only if the details are kept.
impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    fn add_to_ring(&mut self, name: [u32; 2], capacity: u32, entry: Entry) {
        if capacity < CHUNK || self.programs.is_background(name[0]) {
            return;
        }
        let at = self.record::<Ring>(name);
        let mut ring = self.cx.arena[at];
        if ring.chunks.is_empty() {
            ring.chunks = self.cx.arena.alloc_lasting(capacity / CHUNK, |_| Array::zeroed());
        }
        ring.add(&mut self.cx.arena, entry);
        self.cx.arena[at] = ring;
    }

    #[inline(never)]
    fn log(&mut self, rank: u32, entry: Entry) {
        self.add_to_ring([rank, OF_PATH], (ALL_ENTRIES / self.machine.mapping.ranks()).min(MOST_ENTRIES), entry);
    }

    pub(super) fn log_span(&mut self, rank: u32, span: (Time, Time), cause: Cause, call: Call) {
        self.log(rank, Entry::span(span, cause, call));
    }

    /// The transfer that has just ended, on this `course` if it is a message. A file operation is the rank's own time.
    #[cold]
    pub(super) fn log_transfer(&mut self, rank: &Rank, fact: Fact, course: Option<Course>) {
        let (now, Ends { from, to, link }) = (self.cx.now(), self.scratch.notes.ends);
        let entry = match (course, self.scratch.notes.ended) {
            (Some(course), _) => {
                let [ready, _, due, _] = course.stages(now).map(|stage| stage.0);
                let (peer, side) = if to == rank.id { (from, Side::RECEIVED) } else { (to, Side::SENT) };
                Entry { peer, side, link, contention: (now - due) as f32, ..Entry::new(fact, (ready, now)) }
            }
            (None, Ended::Reduction(_, since)) => Entry { side: Side::REDUCED, ..Entry::new(fact, (since, now)) },
            (None, _) => return,
        };
        self.log(rank.id, Entry { call: rank.call, ..entry });
    }

    /// What goes on beside `rank` posts a transfer at `clock`.
    #[cold]
    pub(super) fn log_relay(&mut self, rank: u32, clock: Time) {
        self.log(rank, Entry::new(Fact::RELAY, (self.cx.now(), clock)));
    }

    #[cold]
    pub(super) fn log_late_receive(&mut self, from: u32, to: u32, posted_at: Time) {
        if to < self.machine.mapping.ranks() {
            self.log(to, Entry { peer: from, ..Entry::new(Fact::LATE_RECEIVE, (posted_at, posted_at)) });
        }
    }

    /// A message that could leave at `ready` has arrived.
    #[cold]
    pub(super) fn log_arrival(&mut self, from: u32, to: u32, ready: Time) {
        let ranks = self.machine.mapping.ranks();
        if from != to && [from, to].iter().all(|&rank| rank < ranks && is_sampled(rank, ranks)) {
            let entry = Entry { peer: from, ..Entry::new(Fact::WAIT, (ready, self.cx.now())) };
            self.add_to_ring([to, OF_ARRIVALS], ARRIVALS, entry);
        }
    }
}
