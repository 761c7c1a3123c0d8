//! The `pdes-sim` command: arguments in, text out. The libraries do the work.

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
mod slurm;
mod smpirun;
mod study;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use pdes_core::{Failure, Processes, agree};
use simulator::Control;

use arguments::{Arguments, Command};
use output::print;

fn main() -> ExitCode {
    if let Some(status) = study::serve_point() {
        return status;
    }
    let arguments = Arguments::parse();
    match &arguments.command {
        // These start an MPI program, and so must not start MPI themselves.
        Some(Command::Record(what)) => record::run(what),
        Some(Command::Verify(what)) if what.names_a_program() => verify::run_program(what),
        _ => {
            allocator::fit_to_address_limit();
            let work = |processes: &dyn Processes, control| run(&arguments, processes, control);
            ::slurm::task::run(keeps_checkpoints(&arguments), |text| progress::say(text), work)
        }
    }
}

/// Such a run is saved by the signals that would end any other.
fn keeps_checkpoints(arguments: &Arguments) -> bool {
    match &arguments.command {
        Some(Command::Phold(phold)) => phold.execution.checkpoint.is_some(),
        Some(Command::Smpirun { words }) => smpirun::translate(words).is_ok_and(|ours| keeps_checkpoints(&ours)),
        _ => arguments.execution.checkpoint.is_some(),
    }
}

/// Runs on every process that the launcher started. Only the first one prints.
fn run(arguments: &Arguments, processes: &dyn Processes, control: Control) -> Result<(), Failure> {
    let on_first =
        |work: &dyn Fn() -> Result<(), Failure>| agree(processes, if processes.index() == 0 { work() } else { Ok(()) });
    let print_once = |text: String| on_first(&|| print(&text));
    let Some(command) = &arguments.command else {
        // The parser asks for them, unless they have come from `smpirun`.
        let replay = arguments.replay.as_ref().ok_or_else(|| Failure::input("smpirun: -replay is missing"))?;
        return print_once(replay::run(replay, &arguments.execution, processes, control)?);
    };
    match command {
        Command::Calibrate(what) => on_first(&|| print(&calibrate::run(what)?)),
        Command::Check(what) => on_first(&|| check::run(what)),
        Command::Export(what) => on_first(&|| print(&export::run(what)?)),
        Command::Manual(what) => on_first(&|| manual::run(what, Arguments::command())),
        Command::Pack(what) => on_first(&|| print(&export::pack(what)?)),
        Command::Phold(what) => print_once(phold::run(what, processes, control)?),
        Command::Preset { name } => print_once(export::preset(name.as_deref())?),
        Command::Record(_) => unreachable!("it runs without joining other processes"),
        Command::Report(what) => on_first(&|| print(&replay::redraw(what)?)),
        Command::Slurm(what) => on_first(&|| slurm::run(what, |words| Ok(Arguments::try_parse_from(words)?.replay))),
        Command::Smpirun { words } => run(&smpirun::translate(words)?, processes, control),
        Command::Study(what) => study::run(what, processes),
        Command::Verify(what) => verify::run(what, processes),
        Command::WriteTrace(what) => on_first(&|| export::write_trace(what)),
    }
}
