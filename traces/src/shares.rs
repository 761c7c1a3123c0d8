//! How the processes that read a trace together divide it.

use std::ops::Range;

use pdes_core::Processes;

/// This process's part of `0..items`. The parts follow one another in the order of the processes.
pub(crate) fn share(processes: &dyn Processes, items: usize) -> Range<usize> {
    let bound = |index| items * index / processes.count();
    bound(processes.index())..bound(processes.index() + 1)
}
