//! A trace that is ready to be searched, and what any verdict on it rests on.

use std::path::Path;

use crate::mpi::{Buffering, Trace};
use traces::{Outline, Survey};

use crate::search::Options;
use pdes_core::Failure;
use simulator::waiver;

pub struct Loaded {
    pub trace: Trace,
    pub programs: traces::Trace,
    pub buffering: Buffering,
    pub waived: Vec<String>,
    /// Plain TiT does not say on which ranks a collective runs.
    lacks_communicators: bool,
}

impl Loaded {
    pub fn read(path: &Path, options: &Options) -> Result<Loaded, Failure> {
        let survey = Survey::take(path, &options.for_readers(), &pdes_core::Solo).map_err(Failure::input)?;
        // Computing orders nothing, so it does not matter whether its times are right.
        let (outline, buffering) = (Outline { oversubscribed: None, ..survey.outline().clone() }, options.buffering);
        let waived = waiver::check(&outline, &options.reading.waive)?;
        let programs = survey.into_trace(&|_| true).map_err(Failure::input)?;
        let (trace, lacks_communicators) = (Trace::new(&programs, &outline, buffering), outline.core_speed.is_none());
        Ok(Loaded { trace, programs, buffering, waived, lacks_communicators })
    }

    /// As sentences for the user.
    pub fn assumptions(&self) -> Vec<&'static str> {
        let (has_wildcards, has_collectives) = (self.trace.wildcards().next().is_some(), self.trace.has_collectives());
        let all = [
            (has_wildcards, "Each rank makes the calls of the trace, whichever messages it receives."),
            (self.programs.first_outcome().is_some(), "Tests, polls and waits for any request end as they did."),
            (self.buffering == Buffering::Zero, "No standard send is buffered."),
            (self.buffering == Buffering::Infinite, "Every standard send is buffered."),
            (has_collectives, "A collective waits for all its ranks."),
            (
                has_collectives && self.lacks_communicators,
                "TiT has no communicators, so every collective is taken to run on all ranks.",
            ),
        ];
        all.into_iter().filter_map(|(holds, sentence)| holds.then_some(sentence)).collect()
    }
}
