//! Tells how a process was launched, so that several tasks never run as separate copies of one simulation.
//!
//! Everything here is a pure function of the environment. A program calls [`detect`] first; for a [`Launch::Job`] it
//! calls [`check_library`], initialises MPI, and calls [`check_world`].

use crate::launcher::{Launcher, Task};
use crate::library::Library;
use crate::miswired::{Cause, Miswired};

/// Whether this process works alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Launch {
    /// No launcher, or one that started a single task. MPI must not be initialised: it is slow to start, and
    /// can abort in a step without PMI.
    Alone,
    /// One of several tasks, or of an unknown number, with the means to find the others.
    Job {
        /// How many were started. Where the launcher does not say, the fewest that there can be, or `None` if
        /// this may be the only one.
        tasks: Option<u32>,
    },
}

/// Reads the launch from the variables that `env` looks up.
///
/// # Errors
/// `srun` started several tasks without PMI.
pub fn detect(env: impl Fn(&str) -> Option<String>) -> Result<Launch, Miswired> {
    match Task::read(&env) {
        None | Some(Task { tasks: Some(1), .. }) => Ok(Launch::Alone),
        Some(Task { launcher: Launcher::SrunWithoutPmi, tasks: Some(tasks), .. }) => Err(Cause::NoPmi { tasks }.into()),
        Some(Task { tasks, .. }) => Ok(Launch::Job { tasks }),
    }
}

/// To be called before `MPI_Init`, which would abort without advice. `library` is the text of
/// `MPI_Get_library_version`, or `None` in a build without MPI.
///
/// # Errors
/// The library is certain not to work under this launcher. A pair that works at some site passes, and is left
/// to [`check_world`].
pub fn check_library(env: impl Fn(&str) -> Option<String>, library: Option<&str>) -> Result<(), Miswired> {
    let Some(task) = Task::read(&env).filter(|task| task.tasks != Some(1)) else { return Ok(()) };
    let cause = match (library.map(Library::identify), task.launcher) {
        (None, _) => Cause::NoMpi,
        (Some(Library::OpenMpi { .. }), Launcher::Hydra) => Cause::OpenMpiUnderHydra,
        (Some(Library::OpenMpi { pmix_only: true }), Launcher::SrunPmi) => Cause::OpenMpiWithoutPmix,
        (Some(Library::MpichWithoutPmix), Launcher::SrunPmix | Launcher::OpenMpi) => Cause::MpichUnderPmix,
        _ => return Ok(()),
    };
    Err(cause.into())
}

/// To be called after `MPI_Init`, with the `tasks` of [`Launch::Job`] and the size of `MPI_COMM_WORLD`.
///
/// # Errors
/// MPI did not join all tasks. Under another MPI's launcher, each is typically a world of its own.
pub fn check_world(tasks: Option<u32>, world_size: u32) -> Result<(), Miswired> {
    match tasks {
        Some(tasks) if world_size < tasks => Err(Cause::Split { tasks, world_size }.into()),
        _ => Ok(()),
    }
}

/// The step, as `scancel` names it, if `srun` started this process as one of several that can reach one another.
pub fn step_of_several_tasks(env: impl Fn(&str) -> Option<String>) -> Option<String> {
    let task = Task::read(&env)?;
    (matches!(task.launcher, Launcher::SrunPmix | Launcher::SrunPmi) && task.tasks != Some(1)).then_some(())?;
    Some(format!("{}.{}", env("SLURM_JOB_ID")?, env("SLURM_STEP_ID")?))
}

/// Whether this is the launcher's task 0, or has no launcher: the one process that should print advice.
pub fn is_first_task(env: impl Fn(&str) -> Option<String>) -> bool {
    Task::read(&env).is_none_or(|task| task.index == 0)
}
