//! `pdes-sim slurm`: batch jobs, and a centre's own machine as a platform.

mod import;
mod job;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ::slurm::scaling::{AXES, Results};
use clap::{Subcommand, value_parser};
use pdes_core::Failure;
use report::chart::{self, Chart};

use crate::output::printed;
use job::{Parse, Simulation, SubmissionArguments};

#[derive(Subcommand)]
pub enum Command {
    /// Run a replay or PHOLD as a job that checkpoints, requeues itself and resumes
    Replay {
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
    },
    /// Run a study as a job array, and judge it in a further job
    Study {
        #[command(flatten)]
        files: crate::study::Files,

        /// Elements of the array, each on one node; at most one for each point
        #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
        elements: u32,

        #[command(flatten)]
        submission: SubmissionArguments,
    },
    /// Measure how pdes-sim itself scales, with a job for each number of nodes
    Scaling {
        /// For the scripts, logs and reports; every node must see it
        #[arg(long, value_name = "DIR")]
        folder: PathBuf,

        /// The numbers of nodes, such as 1,2,4,8
        #[arg(long, value_name = "N,...", required = true, value_delimiter = ',', value_parser = value_parser!(u32).range(1..))]
        nodes: Vec<u32>,

        /// Multiply the simulation's --copies, --ranks or --lps by the number of nodes
        #[arg(long)]
        weak: bool,

        #[command(flatten)]
        submission: SubmissionArguments,

        #[command(flatten)]
        simulation: Simulation,
    },
    /// Make the table and the plot of a scaling benchmark
    Gather {
        /// The --folder of `slurm scaling`
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Turn a topology.conf into a platform
    Platform(import::PlatformArguments),
    /// Turn a job's node list into a host file
    Hostfile(import::HostfileArguments),
}

pub fn run(command: Command, parse: Parse) -> Result<(), Failure> {
    match command {
        Command::Replay { folder, nodes, requeues, print, submission, simulation } => {
            let submission = submission.in_folder(&folder)?;
            let script = submission.replay(simulation.step(nodes), &simulation.words, requeues, &|words, step| {
                job::check(words, &["--checkpoint=checkpoint"], step, parse)
            })?;
            match print {
                true => printed(io::stdout().write_all(&script.text)),
                false => submission.deliver("job", &script, None).map(drop),
            }
        }
        Command::Study { files, elements, submission } => {
            submission.in_folder(&files.folder())?.study(&files.study, elements, || files.prepare())
        }
        Command::Scaling { folder, nodes, weak, submission, simulation } => {
            let (submission, step) = (submission.in_folder(&folder)?, simulation.step(1));
            submission.scaling(&nodes, weak, step, &simulation.words, &|words, on| job::check(words, &[], on, parse))
        }
        Command::Gather { folder } => gather(&folder),
        Command::Platform(arguments) => import::platform(&arguments),
        Command::Hostfile(arguments) => import::hostfile(&arguments),
    }
}

fn gather(folder: &Path) -> Result<(), Failure> {
    let results = Results::gather(folder)?;
    if !results.rows.is_empty() {
        let table = ::study::show::columns(&results.csv().replace(',', "\t"));
        printed(write!(io::stdout(), "{}\n{table}", results.plan.title()))?;
        let plot = Chart::scaling(AXES, |speedup| format!("{speedup:.1}"), &results.curves());
        results.save(&chart::svg(&[plot.ok_or_else(|| Failure::input("every point failed"))?]))?;
        eprintln!("pdes-sim: wrote scaling.csv and scaling.svg in {}", folder.display());
    }
    results.check()
}
