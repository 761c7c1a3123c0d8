//! What a worker keeps to undo its steps.
//!
//! Steps are appended to one log, in chunks, and each points to its LP's previous step. A chunk is reused
//! once GVT has passed all its steps, so fossil collection never visits an LP or a step.

use crate::queue::Entry;
use crate::shard::{Lp, Snapshot, StepRef};
use crate::time::Key;

/// A chunk closes at this many bytes: small enough that a few stay in the cache.
const CHUNK_BYTES: usize = 32 << 10;

/// An LP as it was before a step.
#[derive(Clone, Copy)]
pub struct Step<S> {
    pub key: Key,
    pub previous: StepRef,
    pub before: Snapshot<S>,
    /// Where the step's events and journal end in its chunk. They start where the last step's end.
    events_end: u32,
    journal_end: u32,
}

pub struct Chunk<S, E> {
    generation: u32,
    steps: Vec<Step<S>>,
    pub events: Vec<Entry<E>>,
    /// The open chunk's is in the arena, which writes it.
    journal: Vec<u64>,
    /// The events that the steps have sent. They count as held, since each takes an anti-message to undo.
    sent: usize,
    /// The greatest key among the steps; `None` after an undo, until it is needed.
    latest: Option<Key>,
}

impl<S, E> Chunk<S, E> {
    fn new() -> Self {
        Chunk { generation: 0, steps: Vec::new(), events: Vec::new(), journal: Vec::new(), sent: 0, latest: None }
    }

    #[inline]
    fn bytes(&self) -> usize {
        size_of_val(&self.steps[..])
            + (self.events.len() + self.sent) * size_of::<Entry<E>>()
            + size_of_val(&self.journal[..])
    }
}

pub struct History<S, E> {
    /// The chunk that is being filled, taken out of `chunks` at `open_index`.
    pub open: Chunk<S, E>,
    open_index: u16,
    chunks: Vec<Chunk<S, E>>,
    closed: Vec<u16>,
    free: Vec<u16>,
    closed_bytes: usize,
}

impl<S: Copy, E> History<S, E> {
    pub fn new() -> Self {
        let (open, chunks) = (Chunk::new(), vec![Chunk::new()]);
        History { open, open_index: 0, chunks, closed: Vec::new(), free: Vec::new(), closed_bytes: 0 }
    }

    /// Bytes held, but for the open chunk.
    pub fn bytes(&self) -> usize {
        self.closed_bytes
    }

    /// Logs a step that is about to run on `lp`, with the events that the open chunk has gained since the last one.
    #[inline(always)]
    pub fn begin(&mut self, key: Key, lp: &mut Lp<S>) {
        let chunk = &mut self.open;
        let step = StepRef { generation: chunk.generation, chunk: self.open_index, index: chunk.steps.len() as u16 };
        let (previous, events_end) = (std::mem::replace(&mut lp.last_step, step), chunk.events.len() as u32);
        chunk.steps.push(Step { key, previous, before: lp.current, events_end, journal_end: 0 });
    }

    /// Completes the step with what the arena's `journal` has gained, and the number of events that it has `sent`.
    #[inline(always)]
    pub fn end(&mut self, journal: &mut Vec<u64>, sent: usize) {
        let chunk = &mut self.open;
        chunk.sent += sent;
        chunk.steps.last_mut().expect("a step has begun").journal_end = journal.len() as u32;
        if chunk.bytes() + size_of_val(&journal[..]) >= CHUNK_BYTES {
            self.close(journal);
        }
    }

    /// Brings the open chunk's journal home, as [`History::strike`] needs, or lends it out again.
    pub fn swap_journal(&mut self, journal: &mut Vec<u64>) {
        std::mem::swap(&mut self.open.journal, journal);
    }

    #[cold]
    fn close(&mut self, journal: &mut Vec<u64>) {
        self.swap_journal(journal);
        self.closed_bytes += self.open.bytes();
        self.closed.push(self.open_index);
        std::mem::swap(&mut self.open, &mut self.chunks[usize::from(self.open_index)]);
        self.open_index = self.free.pop().unwrap_or_else(|| {
            assert!(self.chunks.len() < usize::from(u16::MAX), "the throttle keeps the history far smaller");
            self.chunks.push(Chunk::new());
            (self.chunks.len() - 1) as u16
        });
        std::mem::swap(&mut self.open, &mut self.chunks[usize::from(self.open_index)]);
        self.swap_journal(journal);
    }

    /// Whether `step` is still held, and is not before `key`.
    #[inline]
    pub fn reaches(&self, step: StepRef, key: Key) -> bool {
        let chunk =
            if step.chunk == self.open_index { Some(&self.open) } else { self.chunks.get(usize::from(step.chunk)) };
        chunk
            .is_some_and(|chunk| chunk.generation == step.generation && chunk.steps[usize::from(step.index)].key >= key)
    }

    /// Strikes out a step, and gives it with its events and its journal.
    pub fn strike(&mut self, step: StepRef) -> (Step<S>, &[Entry<E>], &[u64]) {
        let chunk =
            if step.chunk == self.open_index { &mut self.open } else { &mut self.chunks[usize::from(step.chunk)] };
        let index = usize::from(step.index);
        let struck = chunk.steps[index];
        chunk.steps[index].key = Key::FIRST;
        chunk.latest = None;
        let (events, journal) = chunk.steps[..index].last().map_or((0, 0), |last| (last.events_end, last.journal_end));
        let events = &chunk.events[events as usize..struck.events_end as usize];
        (struck, events, &chunk.journal[journal as usize..struck.journal_end as usize])
    }

    /// The keys of the steps from `key` on, which is after [`Key::FIRST`].
    pub fn keys_from(&self, key: Key) -> Vec<Key> {
        self.chunks
            .iter()
            .chain([&self.open])
            .flat_map(|chunk| &chunk.steps)
            .map(|step| step.key)
            .filter(|&held| held >= key)
            .collect()
    }

    /// Frees the chunks whose steps are all before `gvt`.
    pub fn collect_fossils(&mut self, gvt: Key) {
        self.closed.retain(|&index| {
            let chunk = &mut self.chunks[usize::from(index)];
            let keys = chunk.steps.iter().map(|step| step.key);
            if *chunk.latest.get_or_insert_with(|| keys.fold(Key::FIRST, Key::max)) >= gvt {
                return true;
            }
            self.closed_bytes -= chunk.bytes();
            let generation = chunk.generation.wrapping_add(1);
            if chunk.bytes() > 4 * CHUNK_BYTES {
                *chunk = Chunk::new();
            }
            chunk.generation = generation;
            (chunk.latest, chunk.sent) = (None, 0);
            chunk.steps.clear();
            chunk.events.clear();
            chunk.journal.clear();
            self.free.push(index);
            false
        });
    }
}
