//! Whether a replay is stuck because the members of a communicator call different collectives.

use std::collections::{BTreeMap, HashMap, HashSet};

use network::Network;
use pdes_core::{Outcome, Processes};
use serde::{Deserialize, Serialize};
use traces::{CollectiveKind, Programs};

use super::{Replay, Scope, State};
use crate::host::Rank;

/// Identifies one collective on all its ranks: the group, the serial, and the number of earlier calls with both.
type CallId = (u32, u32, u64);

/// The kind and the root, on which all calls of one collective must agree.
type Variant = (CollectiveKind, u32);

/// Where a rank makes a call. Callers sort in the order of the trace.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Caller {
    rank: u32,
    cursor: u64,
}

/// How the ranks that have reached one collective call it.
#[derive(Default, Serialize, Deserialize)]
struct Calls {
    callers: u32,
    /// The first two variants that were called, each with its first caller.
    variants: Vec<(Caller, Variant)>,
}

impl Calls {
    fn add(&mut self, caller: Caller, variant: Variant) {
        match self.variants.iter_mut().find(|known| known.1 == variant) {
            Some(known) => known.0 = known.0.min(caller),
            None => self.variants.push((caller, variant)),
        }
        self.variants.sort_unstable_by_key(|known| known.0);
        // A third variant can never become one of the first two, unless an earlier caller brings it back.
        self.variants.truncate(2);
    }
}

fn describe((kind, root): Variant) -> String {
    if kind.has_root() { format!("{} with root {root}", kind.name()) } else { kind.name().to_owned() }
}

impl<P: Programs, N: Network> Replay<'_, P, N> {
    /// The first collective that ranks have reached and disagree about. Every process must call it, and gets the same.
    pub(super) fn describe_mismatch(
        &self,
        outcome: &Outcome<State>,
        processes: &dyn Processes,
        scope: &Scope,
    ) -> Option<String> {
        let ranks = self.ranks_that_must_finish(outcome, scope);
        let mut mine = BTreeMap::<CallId, Calls>::new();
        for (id, caller, variant) in ranks.iter().flat_map(|rank| self.calls_reached(rank)) {
            let calls = mine.entry(id).or_default();
            calls.callers += 1;
            calls.add(caller, variant);
        }
        let all = processes.reduce(mine, |all, more| {
            for (id, theirs) in more {
                let calls = all.entry(id).or_default();
                calls.callers += theirs.callers;
                theirs.variants.into_iter().for_each(|(caller, variant)| calls.add(caller, variant));
            }
        });
        // Only the process that holds a rank's program can say where a line is.
        let place = |Caller { rank, cursor }| {
            let mine = ranks.iter().any(|held| held.id == rank).then(|| self.programs.locate(rank, cursor));
            processes.share(&mine).into_iter().flatten().next().unwrap_or_default()
        };
        let headline = |(caller, variant): (Caller, _)| {
            format!("{}: the collectives differ: rank {} calls {}", place(caller), caller.rank, describe(variant))
        };
        if let Some(calls) =
            all.values().filter(|calls| calls.variants.len() > 1).min_by_key(|calls| calls.variants[0].0)
        {
            let (other, variant) = calls.variants[1];
            let first = headline(calls.variants[0]);
            return Some(format!("{first}, but at {} rank {} calls {}", place(other), other.rank, describe(variant)));
        }

        // A member may also have ended without the call. That is the cause only if no lower rank is stuck elsewhere.
        let members = |group: u32| self.machine.group(group).map(|group| &group.ranks);
        let size = |group| members(group).map_or(self.programs.ranks(), |members| members.len() as u32);
        let partial = all.iter().filter(|(id, calls)| calls.callers < size(id.0));
        let (&id, calls) = partial.min_by_key(|(_, calls)| calls.variants[0].0)?;
        let members = members(id.0).map(|members| members.iter().collect::<HashSet<_>>());
        let has_ended_without = |rank: &&&Rank| {
            rank.finish_time().is_some()
                && members.as_ref().is_none_or(|members| members.contains(&rank.id))
                && self.calls_reached(rank).all(|call| call.0 != id)
        };
        let lowest = |mine: Option<Caller>| processes.share(&mine).into_iter().flatten().min();
        let at = |rank: &&Rank| Caller { rank: rank.id, cursor: rank.cursor };
        let absent = lowest(ranks.iter().filter(has_ended_without).map(at).min())?;
        let stuck = lowest(ranks.iter().filter(|rank| rank.finish_time().is_none()).map(at).min());
        stuck.is_none_or(|stuck| stuck.rank >= calls.variants[0].0.rank).then(|| {
            let first = headline(calls.variants[0]);
            format!("{first}, but at {} rank {} ends without that call", place(absent), absent.rank)
        })
    }

    /// The collectives that a rank has started.
    fn calls_reached(&self, rank: &Rank) -> impl Iterator<Item = (CallId, Caller, Variant)> {
        let (id, mut earlier) = (rank.id, HashMap::<_, u64>::new());
        self.collectives_of(id, rank.cursor + 1).map(move |(cursor, call)| {
            let count = earlier.entry((call.on.group, call.on.serial)).or_default();
            *count += 1;
            let root = if call.kind.has_root() { call.root } else { 0 };
            ((call.on.group, call.on.serial, *count - 1), Caller { rank: id, cursor }, (call.kind, root))
        })
    }
}
