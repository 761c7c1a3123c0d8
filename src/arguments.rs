//! The command line: its subcommands, each of which has its arguments in its own module.

use clap::{Parser, Subcommand};

use crate::execution::Execution;
use crate::replay::ReplayArguments;

/// Replays the trace of an MPI application on a simulated supercomputer.
///
/// Run it alone, or under mpirun or srun to spread one simulation over several processes.
#[derive(Parser)]
#[command(version, after_help = EXIT_STATUS, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,

    #[command(flatten)]
    pub replay: Option<ReplayArguments>,

    #[command(flatten)]
    pub execution: Execution,
}

#[derive(Subcommand)]
pub enum Command {
    /// Say what a trace and a platform hold, and list all their problems, without a replay
    Check(crate::check::Arguments),
    /// Look for deadlocks and other faults in every matching of a trace
    Verify(crate::verify::Arguments),
    /// Compare platforms over applications, placements, faults and seeds, and judge them by criteria
    Study(crate::study::Arguments),
    /// Schedule a workflow of tasks, and simulate it with its transfers under contention
    Workflow(crate::workflow::Arguments),
    /// Write or submit batch jobs, and import a centre's topology.conf or a job's nodes
    #[command(subcommand)]
    Slurm(crate::slurm::Command),
    /// Fit a platform to the output of MPI benchmarks, and report the residuals
    Calibrate(crate::calibrate::Arguments),
    /// Record an unmodified MPI program: record --output DIR -- mpirun -n 4 ./app
    Record(crate::record::Arguments),
    /// Run an unmodified MPI program in simulated time: run --platform P -- mpirun -n 4 ./app
    Run(crate::run::Arguments),
    /// Write any trace as plain TiT, which SimGrid replays
    Export(crate::export::Arguments),
    /// Write a trace as one compressed file, from which each process reads only its own ranks
    Pack(crate::export::PackArguments),
    /// Explain or draw a result that --output stored, without a replay
    Report(crate::replay::ReportArguments),
    /// Run the PHOLD benchmark of the engine
    Phold(crate::phold::Arguments),
    /// List the built-in platforms, or print one as TOML
    Preset { name: Option<String> },
    /// Write a workload as a time-independent trace
    WriteTrace(crate::export::WriteTraceArguments),
    /// Replay with SimGrid's command line: -np N -platform FILE -hostfile FILE -replay FILE --cfg=KEY:VALUE
    Smpirun {
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_name = "ARGUMENTS")]
        words: Vec<String>,
    },
    #[command(flatten)]
    Manual(crate::manual::Command),
}

const EXIT_STATUS: &str =
    "Exit status: 0 done, 1 the simulated program is at fault, 2 bad input or usage, 3 stopped without an answer.";
