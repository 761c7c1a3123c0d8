//! Recognises the format of a trace. This is the one file that lists the formats.

use std::path::Path;

use pdes_core::{Processes, Solo};

use crate::recording::Folder;
use crate::{Checked, Error, Options, Survey, Trace, dumpi, graph, otf2, packed, recording, tit};

/// Reads the trace, index or folder at `path`, and reports all that is wrong with it short of simulating.
/// If there is no problem, [`Survey`] loads it.
pub fn check(path: &Path, options: &Options) -> Checked {
    packed::check(path, options).unwrap_or_else(|| match find_folder(path, options) {
        Ok(Some(folder)) => recording::check(folder, options),
        Ok(None) => graph::reading::check(path).unwrap_or_else(|| tit::check(path, options)),
        Err(error) => Checked::unreadable(error),
    })
}

/// A recording, or a trace that is translated into one.
fn find_folder(path: &Path, options: &Options) -> Result<Option<Folder>, Error> {
    if let Some(folder) = Folder::find(path)? {
        return Ok(Some(folder));
    }
    let translator = otf2::open(path).transpose().or_else(|| dumpi::open(path, options).transpose()).transpose()?;
    Ok(translator.map(|translator| Folder::translated(path, translator)))
}

impl Survey {
    /// Reads the trace at `path`. All `processes` must call this: each reads a share, and all return the same result.
    /// If several lines cannot be understood, the error names the first.
    pub fn take(path: &Path, options: &Options, processes: &dyn Processes) -> Result<Survey, Error> {
        Survey::take_with(path, options, processes, None)
    }

    /// For a [`Packer`](crate::Packer), in one process. Of a recording it keeps about so many `bytes`, and reads the
    /// rest again.
    pub fn take_within(path: &Path, options: &Options, bytes: usize) -> Result<Survey, Error> {
        Survey::take_with(path, options, &Solo, Some(bytes))
    }

    fn take_with(
        path: &Path,
        options: &Options,
        processes: &dyn Processes,
        held_bytes: Option<usize>,
    ) -> Result<Survey, Error> {
        if let Some(survey) = packed::survey(path, options, processes)? {
            return Ok(survey);
        }
        if let Some(survey) = recording::survey(path, find_folder(path, options), options, processes, held_bytes)? {
            return Ok(survey);
        }
        if let Some(survey) = graph::reading::survey(path, processes)? {
            return Ok(survey);
        }
        // TiT has no header to be recognised by, so it comes last.
        tit::survey(path, options, processes)
    }

    /// Reads plain TiT from memory. `name` stands for the file in messages.
    pub fn of_text(name: &str, text: &str) -> Result<Survey, Error> {
        tit::survey_text(name, text)
    }
}

impl Trace {
    /// Reads a single-file trace from memory. `name` stands for the file in messages.
    pub fn from_text(name: &str, text: &str) -> Result<Trace, Error> {
        Survey::of_text(name, text)?.into_trace(&|_| true)
    }
}
