//! LPs that no worker is running: those of a paused run, which may go to another worker or into a checkpoint.

use crate::layout::owner_of;
use crate::queue::Ladder;
use crate::shard::Lp;
use crate::time::Key;
use crate::{Fault, Layout, LpId, Model};

/// A range of LPs with their pending entries, on no worker.
pub struct IdleShard<M: Model> {
    pub first: LpId,
    pub lps: Vec<Lp<M::State>>,
    pub pending: Ladder<M::Event>,
    /// Steps that have failed for good, which GVT has yet to reach.
    pub faults: Vec<(Key, Fault)>,
}

impl<M: Model> IdleShard<M> {
    /// The bounds of the workers of `layout` that take over `parts`, of which there are none at the start of a run.
    pub fn bounds(parts: &[IdleShard<M>], layout: &Layout) -> Vec<LpId> {
        match parts.is_empty() {
            true => layout.bounds.clone(),
            false => parts.iter().map(|part| part.first).chain([layout.lps().end]).collect(),
        }
    }

    /// Joins consecutive ranges, and cuts them again at `bounds`, which has both ends.
    pub fn recut(parts: Vec<IdleShard<M>>, bounds: &[LpId]) -> Vec<IdleShard<M>> {
        let empty = |ends: &[LpId]| {
            let lps = Vec::with_capacity((ends[1] - ends[0]) as usize);
            IdleShard { first: ends[0], lps, pending: Ladder::new(), faults: Vec::new() }
        };
        let mut cut: Vec<_> = bounds.windows(2).map(empty).collect();
        let owner = |lp| owner_of(bounds, lp);
        for IdleShard { first, lps, pending, faults } in parts {
            (first..).zip(lps).for_each(|(id, lp)| cut[owner(id)].lps.push(lp));
            pending.into_entries().for_each(|entry| cut[owner(entry.key.lp())].pending.extend(&[entry]));
            faults.into_iter().for_each(|fault| cut[owner(fault.0.lp())].faults.push(fault));
        }
        cut
    }
}
