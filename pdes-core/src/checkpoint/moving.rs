//! LPs that go to another process, as the chunks of a checkpoint do to a file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;

use super::sorted::Sorted;
use super::{CHUNK_BYTES, chunk};
use crate::backoff::Backoff;
use crate::idle_shard::IdleShard;
use crate::layout::owner_of;
use crate::queue::{Entry, Ladder};
use crate::shard::Lp;
use crate::time::Time;
use crate::{Layout, LpId, Model, Paused, Processes, Statistics};

/// The sender has a message that doubles as it grows. The receiver has the message, and what it decodes from it.
const COPIES_AT_EITHER_END: usize = 2;

/// A process's part of a paused run, after LPs have come and gone. It has states `S` and events `E`, and borrows nothing
/// from the model, which may have to be built anew for these LPs.
pub struct Moved<S, E> {
    /// Each range's first LP, its LPs and their pending entries.
    parts: Vec<(LpId, Vec<Lp<S>>, Ladder<E>)>,
    statistics: Statistics,
    time: Time,
    since: Instant,
}

fn empty<M: Model>(first: LpId) -> IdleShard<M> {
    IdleShard { first, lps: Vec::new(), pending: Ladder::new(), faults: Vec::new() }
}

/// Sends each LP to its process in `layout`. A message ends with the range of its LPs.
fn send<M: Model>(leaving: &IdleShard<M>, layout: &Layout, processes: &dyn Processes) {
    let (sorted, end) = (Sorted::of(leaving), leaving.first + leaving.lps.len() as LpId);
    let (mut first, mut bytes) = (leaving.first, Vec::new());
    for (id, (lp, events)) in (first..).zip(sorted.by_lp()) {
        chunk::write(lp, events, &mut bytes).expect("an event must be serialisable");
        let process = owner_of(&layout.processes, id);
        if bytes.len() as u64 >= CHUNK_BYTES || id + 1 == end.min(layout.processes[process + 1]) {
            bytes.extend_from_slice(bytemuck::bytes_of(&[std::mem::replace(&mut first, id + 1), id + 1]));
            processes.send(process, std::mem::take(&mut bytes));
        }
    }
}

fn received<M: Model>(message: &[u8]) -> Option<IdleShard<M>> {
    let (bytes, range) = message.split_last_chunk()?;
    let [first, end] = bytemuck::cast::<[u8; 8], [LpId; 2]>(*range);
    let mut idle = empty(first);
    chunk::read(bytes, first..end, &(first..end), &mut idle).map(|()| idle)
}

impl<M: Model> Paused<M> {
    /// About how many bytes more this process holds at the height of a move to `layout`. Every process must call it.
    pub(crate) fn room_to_move(&self, layout: &Layout, processes: &dyn Processes) -> u64 {
        let (here, mut by_process) = (processes.index(), BTreeMap::<usize, usize>::new());
        let mut count = |lp, bytes| *by_process.entry(owner_of(&layout.processes, lp)).or_default() += bytes;
        let (entry_bytes, mut pending) = (size_of::<Entry<M::Event>>(), 0);
        for IdleShard { first, lps, pending: entries, .. } in &self.idle {
            (*first..).zip(lps).for_each(|(id, lp)| count(id, size_of_val(lp) + lp.memory.bytes()));
            entries.lists().flatten().for_each(|entry| count(entry.key.lp(), entry_bytes));
            pending += entries.len() * entry_bytes;
        }
        by_process.remove(&here);
        let arriving: usize = processes.share(&by_process).iter().filter_map(|bytes| bytes.get(&here)).sum();
        // Pending entries are copied to be cut, also those that stay. An LP that moves is encoded and decoded.
        (pending + COPIES_AT_EITHER_END * (by_process.values().sum::<usize>() + arriving)) as u64
    }

    /// Exchanges LPs until this process, which has those of `old`, has those of `layout`. Every process must call it.
    pub(crate) fn move_to(
        self,
        old: Range<LpId>,
        layout: &Layout,
        processes: &dyn Processes,
    ) -> Moved<M::State, M::Event> {
        let (since, new) = (Instant::now(), layout.lps());
        let [start, end] = [new.start, new.end].map(|bound| bound.clamp(old.start, old.end));
        let mut parts = IdleShard::recut(self.idle, &[old.start, start, end, old.end]);
        let kept = parts.remove(1);
        parts.drain(..).for_each(|leaving| send(&leaving, layout, processes));
        let (mut missing, mut message) = (new.len() - kept.lps.len(), Vec::new());
        parts.push(kept);
        while missing > 0 {
            Backoff::until(|| processes.receive(&mut message));
            let part = received(&message).expect("all processes run one program");
            missing -= part.lps.len();
            parts.push(part);
        }
        processes.drain();
        parts.sort_by_key(|part| part.first);
        parts.iter_mut().flat_map(|part| &mut part.lps).for_each(|lp| lp.load = 0);
        let parts = IdleShard::recut(parts, &layout.bounds).into_iter().map(|it| (it.first, it.lps, it.pending));
        Moved { parts: parts.collect(), statistics: self.statistics, time: self.time, since }
    }

    pub(crate) fn after_move(Moved { parts, statistics, time, since }: Moved<M::State, M::Event>) -> Self {
        let idle = parts.into_iter().map(|(first, lps, pending)| IdleShard { lps, pending, ..empty(first) }).collect();
        let statistics = statistics.then(Statistics { rebalances: 1, wall: since.elapsed(), ..Statistics::default() });
        Paused { idle, statistics, time, lacks_memory: false }
    }
}
