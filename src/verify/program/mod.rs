//! `pdes-sim verify -- COMMAND`: runs a program again and again, with its wildcards forced.
//!
//! A [`Plan`] says what to force. `launch` starts and ends the job, whose ranks each write a `journal`. `runner` makes a
//! `run` of those for the `judge`, and `explore` chooses the next plans. With `--launcher`, it has each trace searched by a
//! `swarm_job`. Jobs of both kinds run in a process `group`, and `lives` follows the ranks.

mod explore;
mod group;
mod input;
mod journal;
mod judge;
mod launch;
mod lives;
mod plan;
mod report;
mod run;
mod runner;
mod sends;
mod source;
mod stop;
pub mod swarm_job;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::{Args, ValueHint};
use record::Mpi;
use slurm::Launch;
use tempfile::TempDir;

use super::{Arguments, MethodName};
use crate::launch::{refuse, variable};
use crate::record::mpi_parser;
use crate::summary;
use explore::Explorer;
use launch::Setup;
use pdes_core::Failure;
use pdes_core::output_file::{Kind, OutputFile};
use plan::Plan;
use report::Report;
use runner::Runner;
use stop::Stop;
use swarm_job::Launcher;

const SEVERAL_TASKS: &str = "verify starts the program's jobs itself, so start it once, without mpirun or srun
  for a swarm over several processes, add --method swarm --launcher 'mpirun -n 8'";

const COUNTEREXAMPLE: Kind = Kind { name: "a counterexample", recognises: &|old| old.start.starts_with(plan::HEADING) };

#[derive(Args)]
#[group(id = "program", requires = "command")]
#[command(next_help_heading = "A program instead of a trace")]
pub struct Options {
    /// Run the program once for every matching, and so assume nothing of its control flow
    #[arg(long)]
    exhaustive: bool,

    /// Where to write what leads to a fault, for --replay
    #[arg(long, value_name = "FILE")]
    counterexample: Option<PathBuf>,

    /// Only run the command once, as this counterexample says; a debugger can be part of it, or attach
    #[arg(long, value_name = "FILE", conflicts_with_all = ["exhaustive", "counterexample", "json", "buffering", "time", "launcher"])]
    replay: Option<PathBuf>,

    /// What starts the processes of a swarm, between two runs of the program, such as 'srun -n 8'
    #[arg(long, value_name = "COMMAND", value_hint = ValueHint::CommandString)]
    launcher: Option<Launcher>,

    /// A folder that all hosts see, for the files of a run while it lasts
    #[arg(long, value_name = "DIR", default_value = ".")]
    scratch: PathBuf,

    /// The MPI that the program is linked to [default: that of this build, or else openmpi]
    #[arg(long, value_parser = mpi_parser())]
    mpi: Option<Mpi>,

    /// What starts the program: mpirun, srun, or a script that calls one
    #[arg(trailing_var_arg = true, value_name = "COMMAND", value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

impl Options {
    pub fn is_given(&self) -> bool {
        !self.command.is_empty()
    }

    /// For the files of one job.
    fn new_scratch(&self) -> Result<TempDir, Failure> {
        TempDir::with_prefix_in(".pdes-sim-verify-", &self.scratch)
            .map_err(|error| Failure::Input(format!("{error}; choose another folder with --scratch")))
    }
}

/// Each would run the program all over again. The shell of `srun --pty` is the only task of its step that works.
fn is_one_of_several_tasks() -> bool {
    matches!(slurm::detect(variable), Ok(Launch::Job { tasks: Some(_) }) | Err(_))
        && variable("SLURM_PTY_PORT").is_none()
}

pub fn run(arguments: &Arguments) -> ExitCode {
    if is_one_of_several_tasks() {
        return refuse(&Failure::input(SEVERAL_TASKS));
    }
    let status = match &arguments.program.replay {
        Some(file) => Plan::read(file).and_then(|plan| Setup::new(&arguments.program, &plan)?.run_in_the_open()),
        None => verify(arguments).map(|()| 0),
    };
    ExitCode::from(status.unwrap_or_else(|failure| {
        eprintln!("pdes-sim: {}", failure.message());
        failure.exit_status()
    }))
}

fn verify(arguments: &Arguments) -> Result<(), Failure> {
    let (started, options) = (Instant::now(), &arguments.program);
    arguments.check()?;
    if options.launcher.is_some() && !matches!(arguments.method, MethodName::Swarm) {
        return Err(Failure::input("--launcher needs --method swarm"));
    }
    let inputs = || options.command.iter().map(AsRef::as_ref);
    let file =
        || options.counterexample.as_ref().map(|path| OutputFile::new(path, &COUNTEREXAMPLE, inputs())).transpose();
    // Only as a check, so that a signal leaves no draft behind.
    file()?;
    let mut explorer = Explorer::new(Runner::new(arguments)?);
    let (verdict, witness) = match explorer.explore(options.exhaustive) {
        Ok(verdict) => (verdict, None),
        Err(Stop::Ended(verdict, witness)) => (*verdict, witness.map(|witness| *witness)),
        Err(Stop::Failed(failure)) => return Err(failure),
    };
    let plan = witness.as_ref().map(|witness| witness.plan.to_toml());
    let report = Report::of(verdict, witness, explorer, started.elapsed());
    let text = if arguments.json { summary::json(&report) } else { report.text() };
    crate::printed(writeln!(io::stdout(), "{text}"))?;
    if let Some((file, plan)) = file()?.zip(plan) {
        file.finish(plan.as_bytes())?;
    }
    report.verdict.status()
}
