//! Gathers the logs of all ranks, and traces the critical path through them.

use std::collections::BTreeMap;

use network::{LinkNumber, Network};
use pdes_core::Processes;
use pdes_core::time::Time;
use serde::{Deserialize, Serialize};
use traces::Programs;

use super::Replay;
use crate::explain::path::{Entry, Fact, Log, MOST_NAMED, Walk, longest};
use crate::explain::timeline::{Timeline, is_sampled};
use crate::explain::{Arrow, Call, PathRank, Segment, TracedPath};

/// How many of the path's messages are drawn, from its end.
const MOST_ARROWS: usize = 4096;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Traced {
    /// Without its links, which have no names yet.
    pub path: TracedPath,
    pub links: Vec<(LinkNumber, Time)>,
    /// Those of the path's ranks that are not in the sample.
    pub timelines: Vec<(u32, Vec<Segment>)>,
    pub arrows: Vec<Arrow>,
}

impl<P: Programs, N: Network> Replay<'_, P, N> {
    /// Traces the path that ends with the rank `last` at `end`, in a job that begins at `start`. Every process must call
    /// it with the `logs` of its own ranks, and all get the same.
    pub(super) fn trace(
        &self,
        mut logs: Vec<(u32, Vec<Entry>)>,
        processes: &dyn Processes,
        last: u32,
        (start, end): (Time, Time),
    ) -> Traced {
        logs.sort_unstable_by_key(|log| log.0);
        let all = processes.merged(&logs, |a, b| a.0 < b.0).map(|(rank, entries)| (rank, Log::of(&entries)));
        let (mut all, origin) = (BTreeMap::from_iter(all), self.machine.parameters.init);
        let walk = Walk::back(&mut all, last, (origin + start, end));
        let is_sampled = |rank| is_sampled(rank, self.machine.mapping.ranks());

        let (mut ranks, mut timelines) = (Vec::new(), Vec::new());
        for (rank, time) in longest(&walk.ranks, MOST_NAMED) {
            let (spans, mut timeline_start) = (all[&rank].all(Fact::SPAN), 0);
            if !is_sampled(rank) {
                timeline_start = spans[0].start - origin;
                timelines.push((rank, Timeline::of_log(spans, origin, start)));
            }
            let host = self.machine.platform.host_name(self.machine.host_of_rank(rank));
            ranks.push(PathRank { rank, host, time, timeline_start });
        }
        let is_drawn = |rank| is_sampled(rank) || ranks.iter().any(|it| it.rank == rank);
        let arrows = walk.arrows.iter().filter(|arrow| is_drawn(arrow.from) && is_drawn(arrow.to));
        let arrows = arrows.take(MOST_ARROWS).copied().collect();
        let calls = longest(&walk.calls, Call::COUNT).into_iter().map(|(call, time)| (Call(call).name().into(), time));
        let links = longest(&walk.links, MOST_NAMED).into_iter().map(|(link, time)| (LinkNumber(link), time)).collect();
        let (length, in_messages) = (end - walk.time, walk.in_messages);
        let path = TracedPath { length, in_messages, ranks, calls: calls.collect(), links: Vec::new() };
        processes.share(&Traced { path, links, timelines, arrows }).swap_remove(0)
    }
}

/// The `arrows` in order, each once, with times that count from `origin`.
pub(super) fn drawn(mut arrows: Vec<Arrow>, origin: Time) -> Vec<Arrow> {
    arrows.sort_unstable();
    // A message of the path is also among the arrivals, just before. Its sender may have learnt of its end later.
    arrows.dedup_by(|later, first| {
        let is_same = *later == Arrow { is_critical: true, end: later.end, ..*first };
        first.is_critical |= is_same;
        is_same
    });
    arrows.into_iter().map(|arrow| Arrow { start: arrow.start - origin, end: arrow.end - origin, ..arrow }).collect()
}
