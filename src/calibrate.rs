//! `pdes-sim calibrate`: from the output of benchmarks to a platform file.

use clap::{ArgGroup, Args};
use pdes_core::Failure;

#[derive(Args)]
#[command(group = ArgGroup::new("benchmarks").args(["files", "one_host", "far"]).required(true).multiple(true))]
pub struct Arguments {
    #[command(flatten)]
    options: calibration::Options,

    /// Print one JSON object, with every point, instead of the summary
    #[arg(long)]
    json: bool,
}

pub fn run(Arguments { options, json }: &Arguments) -> Result<(), Failure> {
    let summary = calibration::calibrate(options)?;
    crate::output::print_report(&summary, *json, |summary| summary.text())?;
    summary.acceptance.and_then(|it| it.refusal()).map_or(Ok(()), |cause| Err(Failure::Program(cause)))
}
