//! Why a batch script cannot be written or submitted.

use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

use pdes_core::Failure;

/// Slurm cannot express a path or an option, or does not take the script.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("--sbatch {0:?}: expected one option as --NAME or --NAME=VALUE")]
    NotOneOption(String),
    #[error("--sbatch {option:?}: the script cannot work with {name}")]
    UnusableOption { option: String, name: String },
    #[error("{0:?}: an option of sbatch cannot hold a line break")]
    LineBreak(String),
    #[error("{0:?}: Slurm cannot write a log to a path with a backslash or a line break")]
    LogPath(PathBuf),
    #[error("cannot run sbatch: {0}")]
    NoSbatch(io::Error),
    #[error("{}: sbatch did not submit it ({status})", script.display())]
    Refused { script: PathBuf, status: ExitStatus },
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::input(error)
    }
}
