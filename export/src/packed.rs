//! Any trace as one packed file.

use std::path::Path;

use pdes_core::output_file::{Kind, OutputFile};
use pdes_core::{Failure, Solo};
use simulator::Reading;
use traces::{Packer, Survey};

const PACKED: Kind = Kind { name: "a packed trace", recognises: &|old| traces::is_packed(old.path) };

/// What [`pack`] has written.
pub struct Packed {
    /// The ranks of the trace.
    pub ranks: u32,
    /// The size of the file.
    pub bytes: u64,
}

/// Packs the trace at `trace` into the file `output`. Only an empty file or another packed trace is replaced.
pub fn pack(trace: &Path, output: &Path, reading: &Reading) -> Result<Packed, Failure> {
    if !reading.waive.is_empty() {
        return Err(Failure::input("a packed trace still says what it lacks: give --waive when you replay it"));
    }
    let file = OutputFile::new(output, &PACKED, [trace])?;
    file.remove_other_drafts();
    let survey = Survey::take(trace, &reading.options(), &Solo).map_err(Failure::input)?;
    let (ranks, packer) = (survey.ranks(), Packer::new(survey).map_err(Failure::input)?);
    Ok(Packed { ranks, bytes: file.finish_with(|out| packer.write(out))? })
}
