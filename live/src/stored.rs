//! Operations that outlive their line.

use rustc_hash::FxHashMap;
use traces::{Collective, Op, Sizes};

/// An operation whose lists of sizes are in [`Lists`].
#[derive(Clone, Copy)]
pub struct Stored {
    pub op: Op<'static>,
    lists: [Option<usize>; 2],
}

/// The different lists so far. The replay borrows them for as long as it likes, so none is ever dropped.
#[derive(Default)]
pub struct Lists {
    all: boxcar::Vec<Box<[u64]>>,
    /// By its hash, the index of a list.
    known: parking_lot::Mutex<FxHashMap<u64, usize>>,
}

impl Lists {
    fn index_of(&self, list: &[u64]) -> usize {
        let (mut known, hash) = (self.known.lock(), std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, list));
        let index = known.get(&hash).copied().filter(|&index| *self.all[index] == *list);
        *known.entry(hash).insert_entry(index.unwrap_or_else(|| self.all.push(list.into()))).get()
    }

    pub fn store(&self, op: Op) -> Stored {
        let mut lists = [None; 2];
        let op = match op {
            Op::Collective(Collective { kind, root, send, recv, element, flops, on }, request) => {
                let [send, recv] = [0, 1].map(|side| match [send, recv][side] {
                    Sizes::Same(bytes) => Sizes::Same(bytes),
                    Sizes::ByRank(list) => {
                        lists[side] = Some(self.index_of(list));
                        Sizes::Same(0)
                    }
                });
                Op::Collective(Collective { kind, root, send, recv, element, flops, on }, request)
            }
            Op::Compute(flops) => Op::Compute(flops),
            Op::Sleep(seconds) => Op::Sleep(seconds),
            Op::Send { to, tag, bytes, mode, request } => Op::Send { to, tag, bytes, mode, request },
            Op::Recv { pattern, capacity, request } => Op::Recv { pattern, capacity, request },
            Op::Probe(pattern) => Op::Probe(pattern),
            Op::Wait(slot) => Op::Wait(slot),
            Op::File(access, request) => Op::File(access, request),
            other => unreachable!("a live rank has no window, and so no {other:?}"),
        };
        Stored { op, lists }
    }

    pub fn restore(&self, Stored { op, lists }: Stored) -> Op<'_> {
        let Op::Collective(call, request) = op else { return op };
        let sizes = |side: usize, same| lists[side].map_or(same, |index| Sizes::ByRank(&self.all[index]));
        Op::Collective(Collective { send: sizes(0, call.send), recv: sizes(1, call.recv), ..call }, request)
    }
}
