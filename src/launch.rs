//! Runs a subcommand on all the processes that the launcher started.

use std::process::ExitCode;

use pdes_core::driver::Control;
use pdes_core::{Failure, Processes};
pub use slurm::{allocation, variable};

use crate::progress::say;

pub fn run_job(heeds_signals: bool, work: impl FnOnce(&dyn Processes, Control) -> Result<(), Failure>) -> ExitCode {
    crate::allocator::fit_to_address_limit();
    slurm::task::run(heeds_signals, |text| say(text), work)
}

pub fn refuse(failure: &Failure) -> ExitCode {
    slurm::task::refuse(failure, |text| say(text))
}
