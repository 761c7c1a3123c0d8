//! Any trace as one packed file.

use std::io;
use std::path::Path;

use pdes_core::Failure;
use pdes_core::output_file::{Kind, OutputFile};
use simulator::Reading;
use traces::{Packer, Survey};

const PACKED: Kind = Kind { name: "a packed trace", recognises: &|old| traces::is_packed(old.path) };
/// The most that is kept of a recording while it is surveyed.
const HELD_BYTES: usize = 32 << 20;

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
    let file =
        OutputFile::new(output, &PACKED, reading.extrapolating.other_size.iter().map(AsRef::as_ref).chain([trace]))?;
    file.remove_other_drafts();
    let survey = Survey::take_within(trace, &reading.options(), HELD_BYTES).map_err(Failure::input)?;
    let extrapolate = |survey: Survey, request| survey.extrapolate(&request, &reading.options());
    let survey = reading.extrapolating.request().into_iter().try_fold(survey, extrapolate).map_err(Failure::input)?;
    let (ranks, packer) = (survey.ranks(), Packer::new(survey).map_err(Failure::input)?);
    let mut refusal = None;
    let note = |error: &io::Error| refusal = error.get_ref().filter(|it| it.is::<traces::Error>()).map(Failure::input);
    let written = file.finish_with(|out| packer.write(out).inspect_err(note));
    Ok(Packed { ranks, bytes: written.map_err(|failure| refusal.unwrap_or(failure))? })
}
