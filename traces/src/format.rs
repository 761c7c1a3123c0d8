//! What the reader of a format provides, and how the processes that read a trace together divide it.

use std::fmt::Debug;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pdes_core::Processes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{CollectiveKind, Dialect, Error, Extrapolated, Graphs, Outline, Trace};

/// The ranks that a collective of a trace is taken to have while it is read. With fewer, no run is worth splitting.
pub(crate) const LIKELY_RANKS: u32 = 64;

/// About the messages that each of so many `ranks` sends and receives in a collective.
pub(crate) fn collective_load(kind: CollectiveKind, ranks: u32) -> u64 {
    let is_with_all = matches!(kind, CollectiveKind::Alltoall | CollectiveKind::Alltoallv);
    2 * u64::from(if is_with_all { ranks } else { ranks.max(2).ilog2() })
}

/// Some of the ranks of a trace, such as those of one process.
pub(crate) type Wanted<'a> = &'a (dyn Fn(u32) -> bool + Sync);

/// What a reader keeps from its survey of a trace in order to load ranks later. [`crate::survey`] lists the formats.
pub(crate) trait Format: Debug + Send + Sync {
    /// See [`Survey::members`].
    fn members(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Lets the processes trade what they have read, so that each has what it needs for `mine`. All must call it.
    fn trade(&mut self, _: &dyn Processes, _mine: Wanted) {}

    /// See [`Survey::extrapolated`].
    fn extrapolated(&self) -> Option<Arc<Extrapolated>> {
        None
    }

    /// See [`Survey::take_graphs`].
    fn take_graphs(&mut self, _mine: Wanted) -> Option<Graphs> {
        None
    }

    /// Loads the ranks that are `mine`. If it `is_last`, what is at hand of the others is freed first.
    fn load(&mut self, mine: Wanted, is_last: bool) -> Result<Trace, Error>;
}

/// What is known of a trace before its ranks are placed. It is the same on every process.
#[derive(Debug)]
pub struct Survey {
    /// What the text is, or was before it was packed: the name of a dialect, or `recording`.
    pub(crate) format_name: String,
    pub(crate) loads: Vec<u64>,
    pub(crate) outline: Outline,
    pub(crate) format: Box<dyn Format>,
}

impl Survey {
    /// The dialect in which the trace is read. A recording counts as the default one.
    pub fn dialect(&self) -> Dialect {
        self.format_name.parse().unwrap_or_default()
    }

    /// The files that the trace's index lists or its folder holds, in order. Empty if it is one file.
    pub fn members(&self) -> Vec<PathBuf> {
        self.format.members()
    }

    /// Its communicators, and what it lacks.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// The number of ranks.
    pub fn ranks(&self) -> u32 {
        self.loads.len() as u32
    }

    /// The expected work of simulating `rank`: about the messages that it sends and receives, and at least 1.
    pub fn load(&self, rank: u32) -> u64 {
        self.loads[rank as usize]
    }

    /// Whether its ranks are graphs of tasks.
    pub fn is_of_graphs(&self) -> bool {
        self.is_of_gpus() || self.format_name == "goal"
    }

    /// Whether its ranks are GPUs.
    pub fn is_of_gpus(&self) -> bool {
        ["chakra", "kineto"].contains(&self.format_name.as_str())
    }

    /// If it [is of graphs](Self::is_of_graphs), takes those of the ranks that are `mine`, and drops the others.
    pub fn take_graphs(&mut self, mine: &(dyn Fn(u32) -> bool + Sync)) -> Option<Graphs> {
        self.format.take_graphs(mine)
    }

    /// Loads the ranks that are `mine`, without communication. An error is that of the lowest such rank.
    pub fn into_trace(mut self, mine: &(dyn Fn(u32) -> bool + Sync)) -> Result<Trace, Error> {
        Ok(Trace { own_tags: self.outline.own_tags, ..self.format.load(mine, true)? })
    }

    /// Like [`into_trace`](Self::into_trace), but the `processes` that took the survey hand each other what they have
    /// read of a single file, where each would read its ranks again. All must call it.
    pub fn into_trace_among(
        mut self,
        processes: &dyn Processes,
        mine: &(dyn Fn(u32) -> bool + Sync),
    ) -> Result<Trace, Error> {
        self.format.trade(processes, mine);
        self.into_trace(mine)
    }
}

/// Takes the `items` that are `mine` out of the list, and empties that if it `is_last`.
pub(crate) fn take_mine<T>(items: &mut Vec<T>, mine: impl Fn(&T) -> bool, is_last: bool) -> Vec<T> {
    let taken = items.extract_if(.., |item| mine(item)).collect();
    if is_last {
        *items = Vec::new();
    }
    taken
}

/// Fails on all processes unless each has `found` the same at `path`, as far as its `fingerprint` tells. A file may be
/// missing or different on one node only, and the other processes must not be left waiting for that node.
pub(crate) fn same_everywhere<T, F: Clone + PartialEq + Serialize + DeserializeOwned>(
    processes: &dyn Processes,
    path: &Path,
    found: Result<T, Error>,
    fingerprint: impl Fn(&T) -> F,
) -> Result<T, Error> {
    let mine = found.as_ref().map(fingerprint).map_err(Error::clone);
    let all = processes.exchange(mine).into_iter().collect::<Result<Vec<_>, _>>()?;
    if all.iter().any(|other| *other != all[0]) {
        return Err(Error::in_file(path.display(), "the processes see different files under this name"));
    }
    found
}

/// This process's part of `0..items`. The parts follow one another in the order of the processes.
pub(crate) fn share(processes: &dyn Processes, items: usize) -> Range<usize> {
    let bound = |index| items * index / processes.count();
    bound(processes.index())..bound(processes.index() + 1)
}
