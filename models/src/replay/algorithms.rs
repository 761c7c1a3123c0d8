//! Which algorithm each of the programs' collectives ran.

use std::collections::{BTreeMap, BTreeSet};

use network::Network;
use pdes_core::Processes;
use serde::{Deserialize, Serialize};
use traces::{Collective, Op, Programs};

use super::Replay;
use crate::collectives;

/// The calls of one collective that ran one algorithm.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct AlgorithmUse {
    /// Such as `allreduce`, whether the calls block or not.
    pub collective: String,
    /// The algorithm's name, followed in brackets by the algorithms of its steps.
    pub algorithm: String,
    /// A call counts once, not once for each of its ranks. A background job counts for one round.
    pub calls: u64,
}

impl<P: Programs, N: Network> Replay<'_, P, N> {
    /// The collectives of `rank` that start before the cursor `end`, each with its cursor.
    pub(super) fn collectives_of(&self, rank: u32, end: u64) -> impl Iterator<Item = (u64, Collective<'_>)> {
        let mut cursor = 0;
        let ops = std::iter::from_fn(move || {
            let (op, next) = self.programs.op(rank, cursor).filter(|_| cursor < end)?;
            Some((std::mem::replace(&mut cursor, next), op))
        });
        ops.filter_map(|(cursor, op)| if let Op::Collective(call, _) = op { Some((cursor, call)) } else { None })
    }

    /// The algorithms that ran, by name. Every process must call it; `is_mine` says which ranks' programs it holds.
    ///
    /// All members of a call choose alike, so only the first member of each group is asked.
    pub fn algorithms(&self, is_mine: &dyn Fn(u32) -> bool, processes: &dyn Processes) -> Vec<AlgorithmUse> {
        let machine = self.machine;
        let first_members: BTreeSet<_> = machine.groups.iter().map(|group| group.ranks[0]).chain([0]).collect();
        let mut counts = BTreeMap::<_, u64>::new();
        for rank in first_members.into_iter().filter(|&rank| is_mine(rank)) {
            for (_, call) in self.collectives_of(rank, self.programs.end(rank)) {
                let (_, mapping, member) = machine.members_of(&call, rank);
                if member == 0 {
                    let name = collectives::name(&machine.parameters.collectives, &call, mapping);
                    *counts.entry((call.kind.name(), name)).or_default() += 1;
                }
            }
        }
        let mine = counts.into_iter().filter(|((_, name), _)| !name.is_empty());
        let mine: Vec<_> = mine.map(|((kind, name), calls)| ((kind.to_owned(), name.to_string()), calls)).collect();
        let mut all = self.programs.live().map(|live| live.algorithms()).unwrap_or_default();
        processes.share(&mine).into_iter().flatten().for_each(|(key, calls)| *all.entry(key).or_default() += calls);
        all.into_iter().map(|((collective, algorithm), calls)| AlgorithmUse { collective, algorithm, calls }).collect()
    }
}
