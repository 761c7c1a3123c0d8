//! A trace of any format, before its ranks are placed.

use pdes_core::Processes;
use std::path::{Path, PathBuf};

use crate::{Dialect, Error, Options, Outline, Trace, packed, recording, tit};

/// What is known of a trace before its ranks are placed. It is the same on every process.
#[derive(Debug)]
pub struct Survey {
    format: Format,
    outline: Outline,
}

#[derive(Debug)]
enum Format {
    Tit(tit::Survey),
    Recording(recording::Survey),
    Packed(packed::Survey),
}

impl Survey {
    /// Reads the trace at `path`, each process of `processes` its share. All return the same result; of the lines that
    /// cannot be understood, the error names the first.
    pub fn take(path: &Path, options: &Options, processes: &dyn Processes) -> Result<Survey, Error> {
        if let Some(survey) = packed::Survey::take(path, options, processes)? {
            if options.keeps_wildcards && survey.dialect() == "recording" {
                let cause = "packing has replaced this recording's wildcards by their matches; verify its folder";
                return Err(Error::in_file(path.display(), cause));
            }
            return Ok(Survey { outline: survey.outline().clone(), format: Format::Packed(survey) });
        }
        if let Some((survey, outline)) = recording::Survey::take(path, options, processes)? {
            return Ok(Survey { format: Format::Recording(survey), outline });
        }
        tit::Survey::take(path, options, processes).map(Survey::of_tit)
    }

    /// Reads plain TiT from memory. `name` stands for a file's in messages.
    pub fn of_text(name: &str, text: &str) -> Result<Survey, Error> {
        tit::Survey::of_text(name, text).map(Survey::of_tit)
    }

    fn of_tit(survey: tit::Survey) -> Survey {
        let outline = Outline { unmodelled: survey.unmodelled.clone(), ..Outline::default() };
        Survey { format: Format::Tit(survey), outline }
    }

    /// The dialect in which the trace is read.
    pub fn dialect(&self) -> Dialect {
        match &self.format {
            Format::Tit(survey) => survey.dialect(),
            Format::Recording(_) => Dialect::Tagged,
            Format::Packed(survey) => survey.dialect().parse().unwrap_or_default(),
        }
    }

    /// What the text is, or was before it was packed: a dialect, or `recording`.
    pub(crate) fn text_format(&self) -> String {
        match &self.format {
            Format::Tit(survey) => survey.dialect().to_string(),
            Format::Recording(_) => "recording".into(),
            Format::Packed(survey) => survey.dialect().into(),
        }
    }

    /// The files that the trace's index lists or its folder holds, in order. Empty if it is one file.
    pub fn members(&self) -> Vec<PathBuf> {
        match &self.format {
            Format::Tit(survey) => survey.members(),
            Format::Recording(survey) => survey.members(),
            Format::Packed(_) => Vec::new(),
        }
    }

    /// Its communicators, and what it lacks.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// The number of ranks.
    pub fn ranks(&self) -> u32 {
        match &self.format {
            Format::Tit(survey) => survey.ranks(),
            Format::Recording(survey) => survey.ranks(),
            Format::Packed(survey) => survey.ranks(),
        }
    }

    /// The expected work of simulating `rank`: about the messages that it sends and receives, and at least 1.
    pub fn load(&self, rank: u32) -> u64 {
        match &self.format {
            Format::Tit(survey) => survey.load(rank),
            Format::Recording(survey) => survey.load(rank),
            Format::Packed(survey) => survey.load(rank),
        }
    }

    /// Loads the ranks that are `mine`, without communication. An error is that of the lowest such rank.
    pub fn into_trace(self, mine: &(dyn Fn(u32) -> bool + Sync)) -> Result<Trace, Error> {
        let trace = match self.format {
            Format::Tit(survey) => survey.into_trace(mine),
            Format::Recording(survey) => survey.into_trace(mine),
            Format::Packed(survey) => survey.into_trace(mine),
        };
        Ok(Trace { own_tags: self.outline.own_tags, ..trace? })
    }
}
