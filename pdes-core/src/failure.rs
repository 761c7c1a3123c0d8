//! Why a piece of work fails, and how all its processes come to fail together.

use std::fmt::Display;
use std::path::Path;

use crate::{Fault, Processes};
use serde::{Deserialize, Serialize};

/// Why there is no result. The kind says who is at fault, and the message is for the user.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}", self.message())]
pub enum Failure {
    /// The simulated program is at fault.
    Program(String),
    /// Bad input or usage.
    Input(String),
    /// It was cancelled or stopped before it had an answer.
    Stopped(String),
    /// A defect of the simulator.
    Internal(String),
}

impl Failure {
    /// Blames the input for `error`.
    pub fn input(error: impl ToString) -> Failure {
        Failure::Input(error.to_string())
    }

    /// The cause, in words.
    pub fn message(&self) -> &str {
        let (Failure::Program(message)
        | Failure::Input(message)
        | Failure::Stopped(message)
        | Failure::Internal(message)) = self;
        message
    }

    /// The status with which a command that fails so should exit.
    pub fn exit_status(&self) -> u8 {
        match self {
            Failure::Program(_) => 1,
            Failure::Input(_) => 2,
            Failure::Stopped(_) => 3,
            // As for any panic of a Rust program.
            Failure::Internal(_) => 101,
        }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Failure {
        match fault {
            Fault::Simulated(message) => Failure::Program(message),
            Fault::Limit(message) => Failure::Input(message),
            Fault::OutOfMemory => Failure::input(fault),
            Fault::Panic(_) => Failure::Internal(fault.to_string()),
        }
    }
}

/// Turns an error into a [`Failure::Input`] that names the file, for `map_err`.
pub fn in_file<E: Display>(path: &Path) -> impl Fn(E) -> Failure {
    move |error| Failure::Input(format!("{}: {error}", path.display()))
}

/// Fails on every process if `result` is a failure on any. All must call it.
pub fn agree<T>(processes: &dyn Processes, result: Result<T, Failure>) -> Result<T, Failure> {
    agree_on_first(processes, result.map_err(|failure| (0, failure)))
}

/// Like [`agree`], with the failure of the lowest number.
pub fn agree_on_first<T>(processes: &dyn Processes, result: Result<T, (u32, Failure)>) -> Result<T, Failure> {
    let failures = processes.share(&result.as_ref().err().cloned());
    failures.into_iter().flatten().min_by_key(|failure| failure.0).map_or(result, Err).map_err(|failure| failure.1)
}
