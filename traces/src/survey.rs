//! A trace of any format, before its ranks are placed. This is the one file that lists the formats.

use std::path::{Path, PathBuf};

use pdes_core::Processes;

use crate::format::Format;
use crate::{Checked, Dialect, Error, Options, Outline, Packer, Trace, packed, recording, tit};

/// Reads the trace, index or folder at `path`, and reports all that is wrong with it short of simulating.
/// If there is no problem, [`Survey`] loads it.
pub fn check(path: &Path, options: &Options) -> Checked {
    packed::check(path, options)
        .or_else(|| recording::check(path, options))
        .unwrap_or_else(|| tit::check(path, options))
}

/// What is known of a trace before its ranks are placed. It is the same on every process.
#[derive(Debug)]
pub struct Survey {
    format: Box<dyn Format>,
    outline: Outline,
}

impl Survey {
    /// Reads the trace at `path`. All `processes` must call this: each reads a share, and all return the same result.
    /// If several lines cannot be understood, the error names the first.
    pub fn take(path: &Path, options: &Options, processes: &dyn Processes) -> Result<Survey, Error> {
        if let Some(survey) = packed::Survey::take(path, options, processes)? {
            if options.keeps_wildcards && survey.name() == "recording" {
                let cause = "packing has replaced this recording's wildcards by their matches; verify its folder";
                return Err(Error::in_file(path.display(), cause));
            }
            return Ok(Survey { outline: survey.outline().clone(), format: Box::new(survey) });
        }
        if let Some((survey, outline)) = recording::Survey::take(path, options, processes)? {
            return Ok(Survey { format: Box::new(survey), outline });
        }
        // TiT has no header to be recognised by, so it comes last.
        tit::Survey::take(path, options, processes).map(Survey::of_tit)
    }

    /// Reads plain TiT from memory. `name` stands for the file in messages.
    pub fn of_text(name: &str, text: &str) -> Result<Survey, Error> {
        tit::Survey::of_text(name, text).map(Survey::of_tit)
    }

    fn of_tit(survey: tit::Survey) -> Survey {
        let outline = Outline { unmodelled: survey.unmodelled.clone(), ..Outline::default() };
        Survey { format: Box::new(survey), outline }
    }

    /// The dialect in which the trace is read. A recording counts as the default one.
    pub fn dialect(&self) -> Dialect {
        self.format.name().parse().unwrap_or_default()
    }

    /// The files that the trace's index lists or its folder holds, in order. Empty if it is one file.
    pub fn members(&self) -> Vec<PathBuf> {
        self.format.members()
    }

    /// Its communicators, and what it lacks.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// The number of ranks.
    pub fn ranks(&self) -> u32 {
        self.format.loads().len() as u32
    }

    /// The expected work of simulating `rank`: about the messages that it sends and receives, and at least 1.
    pub fn load(&self, rank: u32) -> u64 {
        self.format.loads()[rank as usize]
    }

    /// Loads the ranks that are `mine`, without communication. An error is that of the lowest such rank.
    pub fn into_trace(self, mine: &(dyn Fn(u32) -> bool + Sync)) -> Result<Trace, Error> {
        Ok(Trace { own_tags: self.outline.own_tags, ..self.format.into_trace(mine)? })
    }
}

impl Trace {
    /// Reads a single-file trace from memory. `name` stands for the file in messages.
    pub fn from_text(name: &str, text: &str) -> Result<Trace, Error> {
        Survey::of_text(name, text)?.into_trace(&|_| true)
    }
}

impl Packer {
    /// Loads all ranks.
    pub fn new(survey: Survey) -> Result<Packer, Error> {
        let (dialect, loads, outline) =
            (survey.format.name().into(), survey.format.loads().into(), survey.outline.clone());
        Ok(Packer::of(survey.into_trace(&|_| true)?, dialect, loads, outline))
    }
}
