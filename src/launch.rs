//! Joins the other processes that the launcher started, if any, and ends them all together.

use std::process::ExitCode;
use std::time::Duration;

use pdes_core::driver::{Allocation, Control, signals};
use pdes_core::{Processes, Solo};
use slurm::{Launch, Miswired};

use crate::progress::say;
use crate::{allocator, supervisor};
use pdes_core::Failure;

/// A launcher kills all tasks when one fails, so the others leave the first this long to print its advice.
const TIME_FOR_ADVICE: Duration = Duration::from_millis(500);

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// What Slurm has given this process, if it runs in a job. The time limit is left out, since it may take a while to learn.
pub fn allocation() -> Allocation {
    let (cpus_per_process, memory_per_node) = (slurm::cpus_per_task(variable), slurm::memory_per_node(variable));
    Allocation { cpus_per_process, memory_per_node, node: variable("SLURMD_NODENAME"), end: None }
}

/// Runs `work`, which must succeed or fail on all processes alike, and reports a failure once. If it
/// `heeds_signals`, they do not end the process.
pub fn run_job(heeds_signals: bool, work: impl FnOnce(&dyn Processes, Control) -> Result<(), Failure>) -> ExitCode {
    allocator::fit_to_address_limit();
    if let Some(status) = slurm::step_of_several_tasks(variable).and_then(supervisor::supervise) {
        return status.unwrap_or_else(|failure| fail(&failure, true));
    }
    // Before MPI starts, which can take seconds.
    let caught = match heeds_signals.then(signals::catch).transpose() {
        Ok(caught) => caught,
        Err(error) => return fail(&Failure::Internal(format!("cannot listen for signals: {error}")), true),
    };
    let job = match slurm::detect(variable).and_then(join) {
        Ok(job) => job,
        Err(miswired) => return refuse(&Failure::input(miswired)),
    };
    // Only now, because a second thread would have taken signals to the handlers that MPI installs as it starts.
    let control = Control::default();
    caught.into_iter().for_each(|caught| signals::listen(caught, control.clone()));
    // Printed before the job is dropped: that waits for all processes, so none is killed before it.
    work(&*job, control).map_or_else(|failure| fail(&failure, job.index() == 0), |()| ExitCode::SUCCESS)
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
fn join(launch: Launch) -> Result<Box<dyn Processes>, Miswired> {
    let Launch::Job { tasks } = launch else { return Ok(Box::new(Solo)) };
    slurm::check_library(variable, Some(&pdes_core::MpiProcesses::library()))?;
    let job = pdes_core::MpiProcesses::join().expect("MPI is initialised once");
    slurm::check_world(tasks, job.count() as u32)?;
    Ok(Box::new(job))
}

#[cfg(not(feature = "mpi"))]
fn join(launch: Launch) -> Result<Box<dyn Processes>, Miswired> {
    if launch != Launch::Alone {
        slurm::check_library(variable, None)?;
    }
    Ok(Box::new(Solo))
}
