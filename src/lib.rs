//! The `pdes-sim` command: arguments in, text out. The libraries do the work.
//!
//! It is a library itself only so that the Python package has the same command and the same options.

mod allocator;
mod arguments;
mod calibrate;
mod check;
mod execution;
mod export;
mod manual;
mod options;
mod output;
mod phold;
mod progress;
mod record;
mod replay;
mod run;
mod slurm;
mod smpirun;
mod study;
mod verify;
mod workflow;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use pdes_core::{Failure, Processes};
use simulator::Control;

use arguments::{Arguments, Command};
use output::{on_first, print};
pub use replay::Replay;

/// Runs the command line that has these `words`, of which the first is the program's name.
pub fn main(words: impl IntoIterator<Item = OsString>) -> ExitCode {
    if let Some(status) = study::serve_point() {
        return status;
    }
    let arguments = Arguments::parse_from(words);
    match &arguments.command {
        // These start an MPI program, and so must not start MPI themselves.
        Some(Command::Record(what)) => record::run(what),
        Some(Command::Run(what)) => run::run(what),
        Some(Command::Verify(what)) if what.names_a_program() => verify::run_program(what),
        _ => {
            allocator::fit_to_address_limit();
            let (heeds_signals, tell) = (keeps_checkpoints(&arguments), |text: &str| progress::say(text));
            ::slurm::task::run(heeds_signals, tell, |processes, control| run(arguments, processes, control))
        }
    }
}

/// Such a run is saved by the signals that would end any other.
fn keeps_checkpoints(arguments: &Arguments) -> bool {
    match &arguments.command {
        Some(Command::Phold(phold)) => phold.execution.checkpoint.is_some(),
        Some(Command::Workflow(workflow)) => workflow.execution.checkpoint.is_some(),
        Some(Command::Smpirun { words }) => smpirun::translate(words).is_ok_and(|(ours, _)| keeps_checkpoints(&ours)),
        _ => arguments.execution.checkpoint.is_some(),
    }
}

/// Runs on every process that the launcher started. Only the first one prints.
fn run(arguments: Arguments, processes: &dyn Processes, control: Control) -> Result<(), Failure> {
    let Some(command) = arguments.command else {
        return arguments.replay.expect("the parser asks for a platform").run(&arguments.execution, processes, control);
    };
    let parse = |words| Ok(Arguments::try_parse_from(words)?.replay);
    match command {
        Command::Calibrate(what) => on_first(processes, || calibrate::run(&what)),
        Command::Check(what) => on_first(processes, || check::run(&what)),
        Command::Export(what) => on_first(processes, || print(&export::run(what)?)),
        Command::Manual(what) => on_first(processes, || manual::run(&what, Arguments::command())),
        Command::Pack(what) => on_first(processes, || print(&export::pack(&what)?)),
        Command::Phold(what) => phold::run(&what, processes, control),
        Command::Preset { name } => on_first(processes, || print(&export::preset(name.as_deref())?)),
        Command::Record(_) | Command::Run(_) => unreachable!("they run without joining other processes"),
        Command::Report(what) => on_first(processes, || replay::redraw(&what)),
        Command::Slurm(what) => on_first(processes, || slurm::run(what, parse)),
        Command::Smpirun { words } => smpirun::run(&words, processes, control),
        Command::Study(what) => study::run(&what, processes),
        Command::Verify(what) => verify::run(&what, processes),
        Command::Workflow(what) => workflow::run(&what, processes, control),
        Command::WriteTrace(what) => on_first(processes, || export::write_trace(&what)),
    }
}
