//! Verifies a real program, by running it again and again with what MPI leaves open forced.
//!
//! 1. `explore` chooses a `plan`: which sender each wildcard must take, and how the `questions` end, which are its tests,
//!    probes and waits for any request. It tries the `flips` of earlier runs or, if the program states its `branches`,
//!    each of its `paths`.
//! 2. `runner` starts the program under that plan, as a `live_run` in a process `group` of its own. Each rank writes its
//!    calls to a `journal`.
//! 3. The journals become a `run`, which is a trace whose places lead back to the `source`. `judge` looks for a fault in
//!    it, and `explore` searches its other matchings for the next plans. A `launcher` can run that search as a swarm.

mod branches;
mod command;
mod explore;
mod flips;
mod group;
mod input;
mod journal;
mod judge;
mod launcher;
mod live_run;
mod local_ranks;
mod pairs;
mod paths;
mod plan;
mod questions;
mod report;
mod run;
mod runner;
mod sends;
mod source;
mod stop;

use std::path::Path;
use std::time::Instant;

use pdes_core::Failure;
use slurm::{Launch, variable};

use crate::search::Options;
pub use command::Program;
use explore::Explorer;
pub use launcher::{Launcher, serve_swarm};
use live_run::Setup;
use plan::Plan;
pub use report::Report;
pub use runner::Progress;
use runner::Runner;
use stop::{Stop, Witness};

/// The header through which a program in C or C++ states its branches.
pub const HEADER: &str = include_str!("../../include/pdes_sim.h");

const SEVERAL_TASKS: &str = "verify starts the program's jobs itself, so start it once, without mpirun or srun
  for a swarm over several processes, add --method swarm --launcher 'mpirun -n 8'";

/// Fails if a launcher has started several copies of this process, since each would verify the program all over again.
pub fn check_alone() -> Result<(), Failure> {
    let is_one_of_several = matches!(slurm::detect(variable), Ok(Launch::Job { tasks: Some(_) }) | Err(_));
    // In a step of `srun --pty`, only the task with the shell does anything.
    if is_one_of_several && variable("SLURM_PTY_PORT").is_none() { Err(Failure::input(SEVERAL_TASKS)) } else { Ok(()) }
}

/// Runs `program` once, on this process's terminal, as the file of a `counterexample` says. Gives its exit status.
pub fn replay(program: &Program, counterexample: &Path) -> Result<u8, Failure> {
    Setup::new(program, &Plan::read(counterexample)?)?.run_on_terminal()
}

/// Looks for a matching under which `program` goes wrong. Every run gets this process's standard input.
///
/// It takes over SIGHUP, SIGINT and SIGTERM for good. While the program or a launcher runs, they end that and the
/// search. At any other time they end this process, with status 3.
pub fn verify(program: &Program, options: &Options, progress: &dyn Fn(Progress)) -> Result<Report, Failure> {
    let started = Instant::now();
    options.check()?;
    if program.launcher.is_some() && !options.is_swarm() {
        return Err(Failure::input("--launcher needs --method swarm"));
    }
    // The file is only checked here, and not kept open, so that a signal leaves no draft of it behind.
    program.counterexample_file()?;
    let mut explorer = Explorer::new(Runner::new(program, options, progress)?);
    let (verdict, witness) = match explorer.explore(program.is_exhaustive) {
        Ok(verdict) => (verdict, Witness::default()),
        Err(Stop::Ended(verdict, witness)) => (*verdict, *witness),
        Err(Stop::Failed(failure)) => return Err(failure),
    };
    Ok(Report::of(verdict, witness, explorer, started.elapsed()))
}
