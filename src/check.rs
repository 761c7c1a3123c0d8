//! `pdes-sim check`.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use pdes_core::Failure;
use simulator::check::Findings;
use simulator::{Application, Reading, Scenario};

use crate::options::SetupArguments;

#[derive(Args)]
#[command(group = ArgGroup::new("inputs").args(["trace", "platform"]).required(true).multiple(true))]
pub struct Arguments {
    /// A trace, or its folder: TiT, a recording, a packed trace, OTF2, DUMPI, GOAL, Chakra or Kineto
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,

    /// The machine: a file in TOML or in SimGrid's XML, or the name of a preset
    #[arg(long, value_name = "FILE|PRESET")]
    platform: Option<PathBuf>,

    #[command(flatten)]
    setup: SetupArguments,

    #[command(flatten)]
    reading: Reading,

    /// Print one JSON object instead of the text
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { trace, platform, setup, reading, json }: &Arguments) -> Result<(), Failure> {
    // Only the job's hosts matter here.
    let (mut findings, job) = (Findings::default(), setup.job(Application::Text(String::new())));
    trace.iter().for_each(|path| findings.add_trace(path, reading));
    match platform {
        Some(path) => findings
            .add_platform(&Scenario { reading: reading.clone(), ..setup.model.scenario(Some(path.clone())) }, &job),
        None => findings.add_options(&setup.model.cfg, &job.hosts),
    }
    if platform.is_none() && !setup.model.set.is_empty() {
        findings.problems.push("--set changes a platform, and needs --platform".to_owned());
    }
    crate::output::print_report(&findings, *json, report::check::text).and(findings.verdict())
}
