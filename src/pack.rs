//! `pdes-sim pack`: any trace as one file.

use std::path::PathBuf;

use clap::Args;
use human_repr::HumanCount;
use traces::{Packer, Survey};

use crate::arguments::ReadingArguments;
use crate::summary::counted;
use pdes_core::Failure;
use pdes_core::output_file::{Kind, OutputFile};

const PACKED: Kind = Kind { name: "a packed trace", recognises: &|old| traces::is_packed(old.path) };

#[derive(Args)]
pub struct Arguments {
    /// Any trace that can be replayed
    #[arg(long, value_name = "FILE")]
    trace: PathBuf,

    /// Where to write; only an empty file or another packed trace is replaced
    #[arg(long, value_name = "FILE")]
    output: PathBuf,

    #[command(flatten)]
    reading: ReadingArguments,
}

pub fn run(Arguments { trace, output, reading }: &Arguments) -> Result<String, Failure> {
    if !reading.waive.is_empty() {
        return Err(Failure::input("a packed trace still says what it lacks: give --waive when you replay it"));
    }
    let file = OutputFile::new(output, &PACKED, [trace.as_path()])?;
    file.remove_other_drafts();
    let survey = Survey::take(trace, &reading.options(), &pdes_core::Solo).map_err(Failure::input)?;
    let (ranks, packer) = (counted(survey.ranks(), "rank"), Packer::new(survey).map_err(Failure::input)?);
    let bytes = file.finish_with(|out| packer.write(out))?;
    Ok(format!("{}: {ranks} in {}", output.display(), bytes.human_count_bytes()))
}
