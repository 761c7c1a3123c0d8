//! The early ends of an exploration.

use super::plan::Plan;
use crate::verdict::Verdict;
use pdes_core::Failure;

pub enum Stop {
    Ended(Box<Verdict>, Option<Box<Witness>>),
    Failed(Failure),
}

/// The run that a verdict is about.
#[derive(Default)]
pub struct Witness {
    pub plan: Plan,
    /// How the command ended, if it did so by itself.
    pub status: Option<String>,
    /// The last that it printed, if that may explain its end.
    pub output: String,
}

impl Stop {
    pub fn in_doubt(reason: &str) -> Stop {
        Stop::Ended(Verdict::not_found(reason).into(), None)
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Stop {
        Stop::Failed(failure)
    }
}
