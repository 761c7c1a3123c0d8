//! `pdes-sim slurm scaling`, and `pdes-sim slurm gather`.

use std::io::{self, Write};
use std::path::PathBuf;

use ::slurm::scaling::{AXES, Results};
use ::study::show::columns;
use clap::{Args, value_parser};
use report::chart::{self, Chart};

use super::simulation::{self, Parse, Simulation};
use super::submission::SubmissionArguments;
use pdes_core::Failure;

#[derive(Args)]
pub struct Arguments {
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
}

#[derive(Args)]
pub struct GatherArguments {
    /// The --folder of `slurm scaling`
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Arguments { folder, nodes, weak, submission, simulation }: &Arguments, parse: Parse) -> Result<(), Failure> {
    submission.in_folder(folder)?.scaling(nodes, *weak, simulation.step(1), &simulation.words, &|words, step| {
        simulation::check(words, &[], step, parse)
    })
}

pub fn gather(GatherArguments { folder }: &GatherArguments) -> Result<(), Failure> {
    let results = Results::gather(folder)?;
    if !results.rows.is_empty() {
        let table = columns(&results.csv().replace(',', "\t"));
        crate::output::printed(write!(io::stdout(), "{}\n{table}", results.plan.title()))?;
        let plot = Chart::scaling(AXES, |speedup| format!("{speedup:.1}"), &results.curves());
        let plot = plot.map(|curves| chart::svg(&[curves])).ok_or("every point failed");
        results.save(&plot.map_err(Failure::input)?)?;
        eprintln!("pdes-sim: wrote scaling.csv and scaling.svg in {}", folder.display());
    }
    results.check()
}
