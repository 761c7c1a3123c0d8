//! Why a program cannot be recorded.

use std::io;
use std::path::{Path, PathBuf};

/// Why a program cannot be recorded.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// This build carries no library to preload.
    #[error("this build cannot record: that needs 64-bit Linux with glibc")]
    Unsupported,
    /// The output folder holds files already.
    #[error("{}: the folder is not empty; remove it, or choose another", .0.display())]
    NotEmpty(PathBuf),
    /// Neither the output folder nor any other place has a path that `LD_PRELOAD` can hold.
    #[error("{}: no library can be preloaded from here; choose a path without blanks and punctuation", .0.display())]
    UnusablePath(PathBuf),
    /// This file cannot be read, written or started.
    #[error("{}: {}", .0.display(), .1)]
    Io(PathBuf, io::Error),
}

impl Error {
    pub(crate) fn io(path: &Path) -> impl Fn(io::Error) -> Error {
        move |error| Error::Io(path.into(), error)
    }
}
