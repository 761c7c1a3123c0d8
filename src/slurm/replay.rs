//! `pdes-sim slurm replay`.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Args, value_parser};

use super::simulation::{self, Parse, Simulation};
use super::submission::SubmissionArguments;
use pdes_core::Failure;

#[derive(Args)]
pub struct Arguments {
    /// For the script, the log, the checkpoint and the report; every node must see it
    #[arg(long, value_name = "DIR")]
    folder: PathBuf,

    /// Nodes of the job
    #[arg(long, value_name = "N", default_value = "1", value_parser = value_parser!(u32).range(1..))]
    nodes: u32,

    /// How often the job may requeue itself
    #[arg(long, value_name = "N", default_value = "20")]
    requeues: u32,

    /// Write the script to standard output instead
    #[arg(long, conflicts_with = "submit")]
    print: bool,

    #[command(flatten)]
    submission: SubmissionArguments,

    #[command(flatten)]
    simulation: Simulation,
}

pub fn run(arguments: &Arguments, parse: Parse) -> Result<(), Failure> {
    let Arguments { folder, nodes, requeues, print, submission, simulation } = arguments;
    let submission = submission.in_folder(folder)?;
    let script = submission.replay(simulation.step(*nodes), &simulation.words, *requeues, &|words, step| {
        simulation::check(words, &["--checkpoint=checkpoint"], step, parse)
    })?;
    if *print {
        return crate::output::printed(io::stdout().write_all(&script.text));
    }
    submission.deliver("job", &script, None).map(drop)
}
