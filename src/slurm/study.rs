//! `pdes-sim slurm study`.

use clap::{Args, value_parser};

use super::submission::SubmissionArguments;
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
    submission: SubmissionArguments,
}

pub fn run(Arguments { files, elements, submission }: &Arguments) -> Result<(), Failure> {
    submission.in_folder(&files.folder())?.study(&files.study, *elements, |simulator| files.prepare(simulator))
}
