//! Scratch files. They have no name, so they vanish with the process, however that ends.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::LazyLock;

use parking_lot::Mutex;
use rustix::fs::{Access, access};
use rustix::process::{Resource, getrlimit};

use super::budget::{BUDGET, VARIABLE};
use crate::error::{Cause, cause};

/// `/tmp` is often small, or in memory.
const FOR_LARGE_FILES: &str = "/var/tmp";

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| match std::env::var_os("TMPDIR") {
    Some(folder) if !folder.is_empty() => folder.into(),
    _ if access(FOR_LARGE_FILES, Access::WRITE_OK).is_ok() => FOR_LARGE_FILES.into(),
    _ => "/tmp".into(),
});
static FAILURE: Mutex<Option<io::Error>> = Mutex::new(None);

pub(super) fn create() -> io::Result<File> {
    tempfile::tempfile_in(&*FOLDER)
}

/// Fails if a file of so many `bytes` is beyond `ulimit -f`, which would end the process by a signal.
pub(super) fn allow(bytes: u64) -> io::Result<()> {
    match getrlimit(Resource::Fsize).current {
        Some(limit) if bytes > limit => Err(io::Error::other("it would pass `ulimit -f`")),
        _ => Ok(()),
    }
}

/// Keeps a failure for the next [`check`].
pub(super) fn noting_failure<T>(result: io::Result<T>) -> Option<T> {
    result.map_err(|error| *FAILURE.lock() = Some(error)).ok()
}

/// Fails if something has had to stay in memory since the last call. Readers call it every few kilobytes.
pub(crate) fn check() -> Result<(), Cause> {
    BUDGET.as_ref().map_err(|error| cause!("{VARIABLE} must be a size, such as 4GiB: {error}"))?;
    let Some(error) = FAILURE.lock().take() else { return Ok(()) };
    // The error may end with the path of a file that has never existed.
    Err(cause!(
        "a trace this long needs a scratch file, which cannot be written in {}: {}. Set TMPDIR to a folder with room, \
         or {VARIABLE} to a size that holds the trace, such as 4GiB",
        FOLDER.display(),
        error.to_string().split(" at path ").next().unwrap_or_default()
    ))
}
