//! A trace that is read and ready to be searched.

use std::path::Path;

use pdes_core::{Failure, Solo};
use simulator::{survey_trace, waiver};
use traces::Outline;

use crate::mpi::Trace;
use crate::search::Options;

pub struct Loaded {
    pub trace: Trace,
    pub programs: traces::Trace,
    pub outline: Outline,
    /// A sentence for each thing that the trace lacks, and that the user has waived.
    pub waived: Vec<String>,
    pub is_extrapolated: bool,
}

impl Loaded {
    /// `excuse` clears those entries of the trace's outline for which the user need not give `--waive`.
    pub fn read(path: &Path, options: &Options, excuse: fn(Outline) -> Outline) -> Result<Loaded, Failure> {
        let reading = traces::Options { keeps_wildcards: true, ..options.reading.options() };
        let survey = survey_trace(path, &reading, options.reading.extrapolating.request().as_ref(), &Solo)?;
        let outline = excuse(survey.outline().clone());
        let waived = waiver::check(&outline, &options.reading.waive)?;
        let is_extrapolated = survey.extrapolated().is_some();
        let mut programs = survey.into_trace(&|_| true).map_err(Failure::input)?;
        programs.hold_in_memory();
        Ok(Loaded {
            trace: Trace::new(&programs, &outline, options.buffering),
            programs,
            outline,
            waived,
            is_extrapolated,
        })
    }
}
