//! The `pdes-sim` command: arguments and wiring.

mod allocator;
mod arguments;
mod calibrate;
mod check;
mod export;
mod launch;
mod manual;
mod phold;
mod progress;
mod record;
mod replay;
mod slurm;
mod smpirun;
mod study;
mod summary;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use arguments::{Arguments, Command};
use pdes_core::Failure;

fn main() -> ExitCode {
    if let Some(status) = study::serve_point() {
        return status;
    }
    let arguments = Arguments::parse();
    // These start jobs, and join none.
    if let Some(Command::Record(inputs)) = &arguments.command {
        return record::run(inputs);
    }
    if let Some(Command::Verify(inputs)) = &arguments.command
        && inputs.names_a_program()
    {
        return verify::run_program(inputs);
    }
    launch::run_job(arguments.keeps_checkpoints(), |job, control| {
        // A job has one output, from its first process.
        let once = |write: &dyn Fn() -> Result<(), Failure>| {
            pdes_core::agree(job, if job.index() == 0 { write() } else { Ok(()) })
        };
        let text = match (&arguments.command, &arguments.replay) {
            (Some(Command::Check(inputs)), _) => return once(&|| check::run(inputs)),
            (Some(Command::Calibrate(inputs)), _) => {
                return once(&|| printed(writeln!(io::stdout(), "{}", calibrate::run(inputs)?)));
            }
            (Some(Command::Export(what)), _) => {
                return once(&|| printed(writeln!(io::stdout(), "{}", export::run(what)?)));
            }
            (Some(Command::Manual(what)), _) => return once(&|| manual::run(what)),
            (Some(Command::Pack(what)), _) => {
                return once(&|| printed(writeln!(io::stdout(), "{}", export::pack(what)?)));
            }
            (Some(Command::Report(what)), _) => {
                return once(&|| printed(writeln!(io::stdout(), "{}", replay::redraw(what)?)));
            }
            (Some(Command::Phold(phold)), _) => phold::run(phold, job, control)?,
            (Some(Command::Preset { name }), _) => export::preset(name.as_deref())?,
            (Some(Command::Slurm(what)), _) => return once(&|| slurm::run(what)),
            (Some(Command::Study(what)), _) => return study::run(what, job),
            (Some(Command::Verify(what)), _) => return verify::run(what, job),
            (Some(Command::WriteTrace(what)), _) => return once(&|| export::write_trace(what)),
            (Some(Command::Smpirun { words }), _) => {
                let Arguments { replay, execution, .. } = smpirun::translate(words)?;
                replay::run(
                    &replay.ok_or_else(|| Failure::input("smpirun: -replay is missing"))?,
                    &execution,
                    job,
                    control,
                )?
            }
            (None, Some(replay)) => replay::run(replay, &arguments.execution, job, control)?,
            (Some(Command::Record(_)), _) => unreachable!("it has run above"),
            (None, None) => unreachable!("the parser asks for the replay's arguments"),
        };
        once(&|| printed(writeln!(io::stdout(), "{text}")))
    })
}

/// Prints lines on standard output.
fn print(text: &str) -> Result<(), Failure> {
    printed(writeln!(io::stdout(), "{text}"))
}

/// The outcome of writing to standard output. A reader that has seen enough, such as `head`, is no failure.
fn printed(result: io::Result<()>) -> Result<(), Failure> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Input(format!("standard output: {error}")))
        }
        _ => Ok(()),
    }
}
