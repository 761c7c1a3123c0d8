//! Joins the other processes that the launcher started, if any, and ends them all together.

use std::process::ExitCode;
use std::time::Duration;

use pdes_core::{Job, Solo};
use slurm::{Launch, Miswired};

use crate::failure::{Failure, say};
use crate::{allocator, engine, supervisor};

/// A launcher kills all tasks when one fails, so the others leave the first this long to print its advice.
const TIME_FOR_ADVICE: Duration = Duration::from_millis(500);

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// Runs `work`, which must succeed or fail on all processes alike, and reports a failure once. If it
/// `heeds_signals`, they do not end the process.
pub fn run_job(heeds_signals: bool, work: impl FnOnce(&dyn Job) -> Result<(), Failure>) -> ExitCode {
    allocator::fit_to_address_limit();
    if let Some(status) = slurm::step_of_several_tasks(variable).and_then(supervisor::supervise) {
        return status.unwrap_or_else(|failure| fail(&failure, true));
    }
    // Before MPI starts, which can take seconds.
    let caught = match heeds_signals.then(engine::catch).transpose() {
        Ok(caught) => caught,
        Err(error) => return fail(&Failure::Internal(format!("cannot listen for signals: {error}")), true),
    };
    let job = match slurm::detect(variable).and_then(join) {
        Ok(job) => job,
        Err(miswired) => return refuse(&Failure::input(miswired)),
    };
    // Only now, because a second thread would have taken signals to the handlers that MPI installs as it starts.
    caught.into_iter().for_each(engine::listen);
    // Printed before the job is dropped: that waits for all processes, so none is killed before it.
    work(&*job).map_or_else(|failure| fail(&failure, job.process() == 0), |()| ExitCode::SUCCESS)
}

/// Fails with one message from all tasks, although they have not joined.
pub fn refuse(failure: &Failure) -> ExitCode {
    let first = slurm::is_first_task(variable);
    std::thread::sleep(if first { Duration::ZERO } else { TIME_FOR_ADVICE });
    fail(failure, first)
}

fn fail(failure: &Failure, speak: bool) -> ExitCode {
    if speak {
        say(failure.message());
    }
    ExitCode::from(failure.exit_status())
}

#[cfg(feature = "mpi")]
fn join(launch: Launch) -> Result<Box<dyn Job>, Miswired> {
    let Launch::Job { tasks } = launch else { return Ok(Box::new(Solo)) };
    slurm::check_library(variable, Some(&pdes_core::MpiJob::library()))?;
    let job = pdes_core::MpiJob::join().expect("MPI is initialised once");
    slurm::check_world(tasks, job.processes() as u32)?;
    Ok(Box::new(job))
}

#[cfg(not(feature = "mpi"))]
fn join(launch: Launch) -> Result<Box<dyn Job>, Miswired> {
    if launch != Launch::Alone {
        slurm::check_library(variable, None)?;
    }
    Ok(Box::new(Solo))
}
