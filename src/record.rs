//! `pdes-sim record`: runs a command with the recorder preloaded, and says what it recorded.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint};
use pdes_core::Failure;
use record::{Mpi, Outcome, Recording, Summary};
use units::{Speed, counted, duration, size};

/// The share of the measured time from which waiting for a core is worth a row.
const NOTABLE_WAIT: f64 = 0.01;

#[derive(Args)]
pub struct Arguments {
    /// The folder to record into: new or empty, and seen by all hosts
    #[arg(long, value_name = "DIR")]
    output: PathBuf,

    /// The speed of a core of this machine: computing is written as flops at this rate, for --compute flops
    #[arg(long, value_name = "SPEED", default_value = "32 Gflop/s", value_parser = speed)]
    core_speed: u64,

    /// The MPI that the program is linked to [default: that of this build, or else openmpi]
    #[arg(long, value_parser = mpi_parser())]
    mpi: Option<Mpi>,

    /// Print one JSON object instead of the summary; the command's output goes to standard error
    #[arg(long)]
    json: bool,

    /// What starts the program: mpirun, srun, or a script that calls one
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND", value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn speed(text: &str) -> Result<u64, String> {
    let Speed(speed) = text.parse::<Speed>().map_err(|error| error.to_string())?;
    // A day of computing must fit in 64 bits.
    if speed <= 1e14 { Ok(speed.round() as u64) } else { Err("a core has at most 100 Tflop/s".to_owned()) }
}

pub fn mpi_parser() -> impl TypedValueParser<Value = Mpi> {
    const ALL: [Mpi; 2] = [Mpi::OpenMpi, Mpi::Mpich];
    PossibleValuesParser::new(ALL.map(Mpi::keyword))
        .map(|word| ALL.into_iter().find(|mpi| mpi.keyword() == word).expect("the parser has checked it"))
}

/// The MPI of this build. Most libraries that are not Open MPI derive from MPICH, under names of their own.
pub fn own_mpi() -> Mpi {
    #[cfg(feature = "mpi")]
    if !pdes_core::MpiProcesses::library().contains(Mpi::OpenMpi.name()) {
        return Mpi::Mpich;
    }
    Mpi::OpenMpi
}

/// A command that failed decides the status, whatever else went wrong.
pub fn run(arguments: &Arguments) -> ExitCode {
    let (status, problems) = record(arguments).unwrap_or_else(|failure| (0, vec![failure.to_string()]));
    if problems.is_empty() {
        return ExitCode::SUCCESS;
    }
    let failure = Failure::Input(problems.join("\n  "));
    eprintln!("pdes-sim: {failure}");
    ExitCode::from(if status == 0 { failure.exit_status() } else { status })
}

/// The command's status, and everything that keeps the recording from being complete.
fn record(Arguments { output, core_speed, mpi, json, command }: &Arguments) -> Result<(u8, Vec<String>), Failure> {
    let mpi = mpi.unwrap_or_else(own_mpi);
    let mut recording = Recording::prepare(command, mpi, *core_speed, output)?;
    if *json {
        recording.command.stdout(io::stderr());
    }
    let Outcome { status, summary, problems } = recording.run()?;
    if let Some(summary) = summary {
        crate::output::print_report(&summary, *json, text)?;
        summary.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    }
    Ok((status, problems))
}

fn text(summary: &Summary) -> String {
    let mut rows = vec![
        ("recorded", counted(summary.ranks, "rank")),
        ("point to point", format!("{}, {}", counted(summary.messages, "message"), size(summary.bytes))),
    ];
    rows.extend(summary.measured_time_s.map(|time| ("measured time", duration(time))));
    let waiting = summary.core_wait_s.filter(|&wait| Some(wait / NOTABLE_WAIT) > summary.measured_time_s);
    rows.extend(waiting.map(|wait| ("left out", format!("up to {} a rank of waiting for a core", duration(wait)))));
    let unmodelled = summary.unmodelled.iter().map(|(name, &calls)| format!("{name}, {}", counted(calls, "call")));
    rows.extend(unmodelled.map(|calls| ("unmodelled", calls)));
    report::summary::aligned(rows)
}
