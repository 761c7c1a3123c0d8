//! Why a study file is refused.

use std::path::PathBuf;

/// What is wrong with a study file, or with something that it names.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file cannot be read.
    #[error(transparent)]
    Unreadable(#[from] topologies::Error),
    /// The file, or the study as a whole, is beyond a limit.
    #[error("{}: {cause}", path.display())]
    TooLarge {
        /// The study file.
        path: PathBuf,
        /// Which limit.
        cause: String,
    },
    /// One of its lines is at fault.
    #[error("{}:{line}: {cause}", path.display())]
    Invalid {
        /// The study file.
        path: PathBuf,
        /// From 1.
        line: usize,
        /// What is wrong there.
        cause: String,
    },
}
