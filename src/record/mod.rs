//! `pdes-sim record`: runs a command with the recorder preloaded, and says what it recorded.

pub mod child;
mod environment;
mod folder;
pub mod mpi;
mod report;
mod tally;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::{Args, ValueHint};
use record::Mpi;
use tempfile::TempDir;
use units::Speed;

use crate::summary;
pub use folder::Folder;
use pdes_core::Failure;
use report::Report;

#[derive(Args)]
pub struct Arguments {
    /// The folder to record into: new or empty, and seen by all hosts
    #[arg(long, value_name = "DIR")]
    output: PathBuf,

    /// The speed of a core of this machine: computing is written as flops at this rate, for --compute flops
    #[arg(long, value_name = "SPEED", default_value = "32 Gflop/s", value_parser = speed)]
    core_speed: u64,

    /// The MPI that the program is linked to [default: that of this build, or else openmpi]
    #[arg(long, value_parser = mpi::parser())]
    mpi: Option<Mpi>,

    /// Print one JSON object instead of the summary; the command's output goes to standard error
    #[arg(long)]
    json: bool,

    /// What starts the program: mpirun, srun, or a script that calls one
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND", value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

fn speed(text: &str) -> Result<u64, String> {
    let Speed(speed) = serde_json::from_value(text.into()).map_err(|error| error.to_string())?;
    // A day of computing must fit in 64 bits.
    if speed <= 1e14 { Ok(speed.round() as u64) } else { Err("a core has at most 100 Tflop/s".to_owned()) }
}

/// A command that failed decides the status, whatever else went wrong.
pub fn run(arguments: &Arguments) -> ExitCode {
    let (status, problems) = record(arguments).unwrap_or_else(|error| (0, vec![error]));
    if problems.is_empty() {
        return ExitCode::SUCCESS;
    }
    let failure = Failure::Input(problems.join("\n  "));
    eprintln!("pdes-sim: {}", failure.message());
    ExitCode::from(if status == 0 { failure.exit_status() } else { status })
}

/// The command of `words`, set up to record into `output`. The last result holds the library, and must outlive it.
pub fn prepare(
    words: &[OsString],
    mpi: Option<Mpi>,
    core_speed: u64,
    output: &Path,
) -> Result<(Command, Folder, TempDir), String> {
    let library = record::library(mpi.unwrap_or_else(mpi::own));
    if library.is_empty() {
        return Err("this build cannot record: that needs 64-bit Linux with glibc".to_owned());
    }
    let folder = Folder::claim(output)?;
    let mut command = Command::new(&words[0]);
    let home = environment::prepare(&mut command, &words[1..], core_speed, library, &folder)?;
    Ok((command, folder, home))
}

/// The command's status, and all that keeps the recording from being whole.
fn record(arguments: &Arguments) -> Result<(u8, Vec<String>), String> {
    let (mut command, folder, _home) =
        prepare(&arguments.command, arguments.mpi, arguments.core_speed, &arguments.output)?;
    if arguments.json {
        command.stdout(io::stderr());
    }
    let status = child::run(&mut command).map_err(|error| format!("{}: {error}", arguments.command[0].display()))?;

    let mut problems = folder.problems();
    match folder.ranks() {
        Some(ranks) => {
            let report = Report::of(folder.path(), ranks)?;
            let text = if arguments.json { summary::json(&report) } else { report.text() };
            crate::printed(writeln!(io::stdout(), "{text}")).map_err(|failure| failure.message().to_owned())?;
            report.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
            problems.extend(report.problems());
        }
        None if problems.is_empty() => problems.push(NOTHING_RECORDED.to_owned()),
        None => {}
    }
    if status != 0 {
        problems.push(format!("the command failed with status {status}"));
    }
    Ok((status, problems))
}

pub const NOTHING_RECORDED: &str =
    "nothing was recorded: no process called MPI_Init or MPI_Session_init of a shared MPI library
  the program must be linked dynamically to Open MPI or MPICH: build it with mpicc or mpifort, without -static
  and its hosts must see the output folder";
