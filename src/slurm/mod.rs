//! `pdes-sim slurm`: batch jobs, and a centre's own machine as a platform.

mod import;
mod replay;
mod scaling;
mod simulation;
mod study;
mod submission;

use clap::Subcommand;

use pdes_core::Failure;

#[derive(Subcommand)]
pub enum Command {
    /// Run a replay or PHOLD as a job that checkpoints, requeues itself and resumes
    Replay(replay::Arguments),
    /// Run a study as a job array, and judge it in a further job
    Study(study::Arguments),
    /// Measure how pdes-sim itself scales, with a job for each number of nodes
    Scaling(scaling::Arguments),
    /// Make the table and the plot of a scaling benchmark
    Gather(scaling::GatherArguments),
    /// Turn a topology.conf into a platform
    Platform(import::PlatformArguments),
    /// Turn a job's node list into a host file
    Hostfile(import::HostfileArguments),
}

pub fn run(command: &Command, parse: simulation::Parse) -> Result<(), Failure> {
    match command {
        Command::Replay(arguments) => replay::run(arguments, parse),
        Command::Study(arguments) => study::run(arguments),
        Command::Scaling(arguments) => scaling::run(arguments, parse),
        Command::Gather(arguments) => scaling::gather(arguments),
        Command::Platform(arguments) => import::platform(arguments),
        Command::Hostfile(arguments) => import::hostfile(arguments),
    }
}
