//! `pdes-sim run`: a program in simulated time.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueHint};
use live::{Program, Ran};
use pdes_core::Failure;
use record::Mpi;
use report::Outputs;
use simulator::{Accounts, Computing, Scenario, Simulation};

use crate::options::SetupArguments;
use crate::progress::say;
use crate::replay::print_result;

#[derive(Args)]
pub struct Arguments {
    /// The machine: a file in TOML or in SimGrid's XML, or the name of a preset
    #[arg(long, value_name = "FILE|PRESET")]
    platform: PathBuf,

    /// The speed of a core of this machine, from which computing is scaled to the platform's cores
    #[arg(long, value_name = "SPEED", value_parser = crate::record::speed)]
    core_speed: Option<u64>,

    /// The MPI that the program is linked to [default: that of this build, or else openmpi]
    #[arg(long, value_parser = crate::record::mpi_parser())]
    mpi: Option<Mpi>,

    /// Name the ranks, calls and links of the critical path, as a run that writes any file does
    #[arg(long)]
    critical_path: bool,

    /// Print one JSON object instead of the summary; the command's output goes to standard error
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    outputs: Outputs,

    #[command(flatten)]
    computing: Computing,

    #[command(flatten)]
    setup: SetupArguments,

    /// What starts the program on this host: mpirun, srun, or a script that calls one
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND", value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// A command that has failed by itself decides the status.
pub fn run(arguments: &Arguments) -> ExitCode {
    let Arguments { platform, core_speed, mpi, critical_path, json, outputs, computing, setup, command } = arguments;
    let (mpi, core_speed) = (mpi.unwrap_or_else(crate::record::own_mpi), core_speed.map(|speed| speed as f64));
    let program =
        Program { core_speed, is_quiet: *json, notice: |text| say(text), ..Program::new(command.clone(), mpi) };
    let accounts =
        if *critical_path || outputs.paths().next().is_some() { Accounts::Details } else { Accounts::Summary };
    let scenario = Scenario { computing: *computing, accounts, ..setup.model.scenario(Some(platform.clone())) };
    let Ran { status, report } = match outputs.check(&[platform]) {
        Ok(()) => program.run(scenario, |it| setup.job(it), |it: Simulation, how| outputs.run(it, how)),
        Err(failure) => Ran { status: None, report: Err(failure) },
    };
    let failure = report.and_then(|report| print_result(&report, *json)).err();
    let status = status.filter(|&status| status != 0);
    let lines =
        failure.iter().map(Failure::to_string).chain(status.map(|it| format!("the command failed with status {it}")));
    let text = Vec::from_iter(lines).join("\n  ");
    (!text.is_empty()).then(|| say(&text));
    ExitCode::from(status.or(failure.map(|failure| failure.exit_status())).unwrap_or(0))
}
