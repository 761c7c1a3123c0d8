//! This build lacks the feature `hdf5`, so whatever needs HDF5 fails and says so.

use std::io;
use std::path::Path;

use models::explain::{Explanation, Rows};
use pdes_core::Processes;
use simulator::Report;

use crate::Detailed;

fn lacking<T>() -> io::Result<T> {
    Err(io::Error::other("this build lacks HDF5; build pdes-sim with the feature `hdf5`"))
}

/// Always true, because the lack of HDF5 is the cause to report, whatever the file is.
pub fn is_result(_: &Path) -> bool {
    true
}

/// Always fails.
pub fn probe(_: &Path) -> io::Result<()> {
    lacking()
}

/// Always fails.
pub fn write(_: Detailed, _: &Path) -> io::Result<()> {
    lacking()
}

pub(crate) fn rows<'a>(explanation: &'a Explanation, processes: &'a dyn Processes) -> Rows<'a> {
    explanation.rows(processes, str::len)
}

pub(crate) fn write_rows(_: Detailed, _: Rows, _: &Path) -> io::Result<()> {
    lacking()
}

/// Always fails.
pub fn read(_: &Path) -> io::Result<Report> {
    lacking()
}
