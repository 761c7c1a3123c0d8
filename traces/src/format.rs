//! What the reader of a format provides, and how the processes that read a trace together divide it.

use std::fmt::Debug;
use std::ops::Range;
use std::path::{Path, PathBuf};

use pdes_core::Processes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Trace};

/// The load of a collective, in messages.
pub(crate) const COLLECTIVE_LOAD: u64 = 4;

/// A trace in one format, after all processes have surveyed it. [`crate::survey`] lists the formats.
pub(crate) trait Format: Debug + Send + Sync {
    /// What the text is, or was before it was packed: the name of a dialect, or `recording`.
    fn name(&self) -> &str;

    /// See [`Survey::members`](crate::Survey::members).
    fn members(&self) -> Vec<PathBuf>;

    /// For each rank, its [`Survey::load`](crate::Survey::load).
    fn loads(&self) -> &[u64];

    /// See [`Survey::into_trace`](crate::Survey::into_trace).
    fn into_trace(self: Box<Self>, mine: &(dyn Fn(u32) -> bool + Sync)) -> Result<Trace, Error>;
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
