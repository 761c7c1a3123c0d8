//! A [`Report`] as an HDF5 file. All of it is stored but `engine`, so the file is the same on every layout of workers.
//!
//! Each group is a table, and each of its datasets a column. All that is read back is under a checksum: the metadata
//! by the file format of HDF5 1.10, and the columns by a filter. The file has no time stamps, so equal runs give
//! equal bytes.
//!
//! No file is locked, because some parallel file systems refuse `flock`. A lock would guard nothing, since a result is
//! written under another name and never changes once it has its own.

mod columns;
mod load;
mod store;
mod table;
#[cfg(test)]
mod tests;
mod text;

use std::io;
use std::path::Path;

use hdf5::File;
use hdf5::file::LibraryVersion;
use models::explain::{Explanation, Rows};
use pdes_core::{Processes, Solo};
use simulator::Report;

use crate::Detailed;
pub use columns::{Cells, Column, Table, tables};

/// The attribute that marks our files, and has their version.
const MARK: &str = "pdes_sim_format";
/// It rises when an older program would misread a file. A new table or column needs no new version.
const VERSION: u32 = 1;

/// Writes a file without a run, which shows that [`write()`] can use `path`.
pub fn probe(path: &Path) -> io::Result<()> {
    create(path, |_| Ok(()))
}

/// Writes `run` to `path`, in place. It must hold all its ranks and links.
pub fn write(run: Detailed, path: &Path) -> io::Result<()> {
    write_rows(run, rows(run.explanation, &Solo), path)
}

/// The ranks and links of all `processes`, each of which must call it.
pub(crate) fn rows<'a>(explanation: &'a Explanation, processes: &'a dyn Processes) -> Rows<'a> {
    explanation.rows(processes, text::width)
}

pub(crate) fn write_rows(run: Detailed, rows: Rows, path: &Path) -> io::Result<()> {
    create(path, |file| store::run(file, run, rows))
}

fn create(path: &Path, fill: impl FnOnce(&File) -> hdf5::Result<()>) -> io::Result<()> {
    let attempt = || {
        let file = File::with_options()
            .with_fapl(|access| access.libver_bounds(LibraryVersion::V110, LibraryVersion::V110).file_locking(false))
            .with_fcpl(|creation| creation.obj_track_times(false))
            .create(path)?;
        file.new_attr::<u32>().create(MARK)?.write_scalar(&VERSION)?;
        fill(&file)?;
        file.flush()?;
        file.close()
    };
    attempt().map_err(|error| system_error(&error).unwrap_or_else(|| io::Error::other(error.to_string())))
}

/// The library buries a cause such as a full disk in two lines about its buffers.
fn system_error(error: &hdf5::Error) -> Option<io::Error> {
    let number = error.to_string().rsplit_once("errno = ")?.1.split(',').next()?.parse().ok()?;
    Some(io::Error::from_raw_os_error(number))
}

fn open(path: &Path) -> hdf5::Result<File> {
    File::with_options().with_fapl(|access| access.file_locking(false)).open(path)
}

fn is_marked(file: &File) -> hdf5::Result<bool> {
    Ok(file.attr_names()?.iter().any(|name| name == MARK))
}

/// Whether the regular file at `path` is one that [`write()`] wrote, in any version.
pub fn is_result(path: &Path) -> bool {
    open(path).and_then(|file| is_marked(&file)).unwrap_or(false)
}

/// Reads what [`write()`] wrote, in this version or an earlier one. An error does not name the file.
///
/// The report's `engine` is all zeros. What the first release did not store is empty, except that the hosts are counted
/// from the ranks' accounts.
pub fn read(path: &Path) -> io::Result<Report> {
    let refusal = |cause: String| io::Error::new(io::ErrorKind::InvalidData, cause);
    let damaged = |error: hdf5::Error| refusal(format!("the result is damaged: {error}"));
    // Opening a pipe would wait for a writer.
    if !path.metadata()?.is_file() {
        return Err(refusal("it is not a regular file".into()));
    } else if path.to_str().is_none() {
        return Err(refusal("HDF5 needs a path in UTF-8".into()));
    }
    std::fs::File::open(path)?;
    let file = open(path).map_err(|error| refusal(format!("it is not an HDF5 file, or is damaged: {error}")))?;
    if !is_marked(&file).map_err(damaged)? {
        return Err(refusal("it is an HDF5 file, but not a result of pdes-sim".into()));
    }
    match file.attr(MARK).and_then(|mark| mark.read_scalar::<u32>()).map_err(damaged)? {
        ..=VERSION => load::run(&file).map_err(damaged),
        later => {
            Err(refusal(format!("it has format {later}, and this pdes-sim reads up to {VERSION}; use a later one")))
        }
    }
}
