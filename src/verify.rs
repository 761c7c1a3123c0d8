//! `pdes-sim verify`: what else could have happened.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use ::verify::program::{self, Launcher, Program, Progress};
use ::verify::{Options, Row, trace};
use clap::{Args, ValueHint};
use indicatif::ProgressBar;
use pdes_core::{Failure, Processes, agree};
use record::Mpi;

use crate::progress::say;

const MANY_RUNS: &str = "the program will now run many times, and each run does all that it does, such as writing \
    files; to stop, press Ctrl-C";

#[derive(Args)]
pub struct Arguments {
    /// The trace whose every matching is checked
    #[arg(long, value_name = "FILE", required_unless_present_any = ["command", "swarm_order", "header"], conflicts_with = "program")]
    trace: Option<PathBuf>,

    /// How `--launcher` starts this program
    #[arg(long, hide = true, exclusive = true)]
    swarm_order: Option<PathBuf>,

    /// Only print pdes_sim.h, through which a program states its branches on received data
    #[arg(long, exclusive = true)]
    header: bool,

    #[command(flatten)]
    options: Options,

    /// Print one JSON object instead of the text
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    program: ProgramArguments,
}

#[derive(Args)]
#[group(id = "program", requires = "command", conflicts_with = "extrapolate")]
#[command(next_help_heading = "A program instead of a trace")]
struct ProgramArguments {
    /// Run the program once for every matching and outcome, however many, and so assume nothing of its control flow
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
    #[arg(long, value_parser = crate::record::mpi_parser())]
    mpi: Option<Mpi>,

    /// What starts the program: mpirun, srun, or a script that calls one
    #[arg(trailing_var_arg = true, value_name = "COMMAND", value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

impl Arguments {
    pub fn names_a_program(&self) -> bool {
        !self.program.command.is_empty()
    }

    fn program(&self) -> Program {
        let ProgramArguments { exhaustive, counterexample, launcher, scratch, mpi, command, .. } = &self.program;
        Program {
            command: command.clone(),
            mpi: mpi.unwrap_or_else(crate::record::own_mpi),
            scratch: scratch.clone(),
            is_exhaustive: *exhaustive,
            launcher: launcher.clone(),
            counterexample: counterexample.clone(),
        }
    }

    fn print(&self, report: &impl serde::Serialize, (rows, rest): (Vec<Row>, String)) -> Result<(), Failure> {
        crate::output::print_report(report, self.json, |_| report::summary::aligned(rows) + &rest)
    }
}

/// For a trace. Every process must call it.
pub fn run(arguments: &Arguments, processes: &dyn Processes) -> Result<(), Failure> {
    if let Some(folder) = &arguments.swarm_order {
        return program::serve_swarm(folder, processes);
    } else if arguments.header {
        return crate::output::on_first(processes, || crate::output::print(program::HEADER.trim_end()));
    }
    let print = |report: trace::Report| arguments.print(&report, report.text()).and(report.verdict.status());
    let overdue = |report| std::process::exit(told(print(report).expect_err("there is no answer")).into());
    let path = arguments.trace.as_ref().expect("there is no command");
    let report = trace::verify(path, &arguments.options, processes, overdue);
    agree(processes, report.and_then(|report| report.map_or(Ok(()), print)))
}

pub fn run_program(arguments: &Arguments) -> ExitCode {
    if let Err(failure) = program::check_alone() {
        return slurm::task::refuse(&failure, |text| say(text));
    }
    let status = match &arguments.program.replay {
        Some(file) => program::replay(&arguments.program(), file),
        None => verify_program(arguments).map(|()| 0),
    };
    ExitCode::from(status.unwrap_or_else(told))
}

fn verify_program(arguments: &Arguments) -> Result<(), Failure> {
    let (program, spinner) = (arguments.program(), ProgressBar::new_spinner());
    let report = program::verify(&program, &arguments.options, &|progress| match progress {
        Progress::Run(run) => {
            if run == 2 {
                spinner.suspend(|| eprintln!("note: {MANY_RUNS}"));
            }
            spinner.set_message(format!("run {run}"));
        }
        Progress::Swarm { after_run } => spinner.set_message(format!("swarm after run {after_run}")),
        Progress::Waiting => spinner.tick(),
    });
    spinner.finish_and_clear();
    let report = report?;
    arguments.print(&report, report.text())?;
    report.save_counterexample(&program)?;
    report.verdict.status()
}

/// Prints a failure, and gives its exit status.
fn told(failure: Failure) -> u8 {
    say(failure.message());
    failure.exit_status()
}
