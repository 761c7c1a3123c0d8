//! `pdes-sim slurm study`.

use clap::{Args, value_parser};

use super::submission::{Submission, absolute};
use crate::study::Files;
use pdes_core::Failure;

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    files: Files,

    /// Elements of the array, each on one node; at most one for each point
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    elements: u32,

    #[command(flatten)]
    submission: Submission,
}

pub fn run(Arguments { files, elements, submission }: &Arguments) -> Result<(), Failure> {
    let (batch, study) = (submission.batch(&files.folder())?, absolute(&files.study)?);
    let verdict = batch.study_verdict(&study).map_err(Failure::Input)?;
    let points = files.prepare(&batch.simulator)?;
    let shares = batch.study_shares(&study, points.clamp(1, *elements as usize) as u32).map_err(Failure::Input)?;
    let array = submission.deliver(&batch, "shares", &shares, None)?;
    submission.deliver(&batch, "verdict", &verdict, array.as_deref()).map(drop)
}
