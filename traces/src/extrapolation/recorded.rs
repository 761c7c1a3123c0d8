//! The run that is scaled up, and how a refusal names one of its operations.

use std::fmt::Display;

use crate::{Error, Op, Outline, Pattern, Programs, Survey, Trace};

/// A trace with all its ranks.
pub struct Recorded {
    pub trace: Trace,
    pub outline: Outline,
    /// Whether some receive does not tell which message it takes.
    pub has_wildcards: bool,
}

/// An operation of a recorded rank. Places are ordered as a reader would come upon them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub rank: u32,
    pub cursor: u64,
}

impl Recorded {
    pub fn load(survey: Survey) -> Result<Recorded, Error> {
        let outline = survey.outline.clone();
        if let Some(end) = &outline.cut_at {
            return Err(Error::in_file(end, "the run was cut short here, so it cannot be extrapolated"));
        }
        let mut recorded = Recorded { trace: survey.into_trace(&|_| true)?, outline, has_wildcards: false };
        recorded.trace.hold_in_memory();
        let is_wild = |op| matches!(op, Op::Recv { pattern, .. } | Op::Probe(pattern) if recorded.is_wild(pattern));
        let has_wildcards = (0..recorded.trace.ranks()).any(|rank| recorded.trace.ops(rank).any(|(op, _)| is_wild(op)));
        Ok(Recorded { has_wildcards, ..recorded })
    }

    pub fn is_wild(&self, pattern: Pattern) -> bool {
        pattern.from.and(pattern.tag).and_then(|tag| self.trace.origin_of_tag(tag).1).is_none()
    }

    /// Such as `rank 3 sends to rank 4`.
    pub fn tell(&self, Place { rank, cursor }: Place) -> String {
        let source = |pattern: Pattern| pattern.from.map_or("any rank".into(), |from| format!("rank {from}"));
        let action = match self.trace.op(rank, cursor).map(|(op, _)| op) {
            Some(Op::Send { to, .. }) => format!("sends to rank {to}"),
            Some(Op::Recv { pattern, .. }) => format!("receives from {}", source(pattern)),
            Some(Op::Probe(pattern)) => format!("probes for {}", source(pattern)),
            Some(Op::Remote(remote, _)) => format!("accesses the window of rank {}", remote.target),
            Some(Op::Collective(call, _)) => format!("calls {}", call.kind.name()),
            Some(Op::Training(_)) => "trains".into(),
            Some(Op::File(..)) => "uses a file".into(),
            Some(_) => "goes on".into(),
            None => "ends".into(),
        };
        format!("rank {rank} {action}")
    }

    /// The same with the file and line, for an operation that a refusal compares with.
    pub fn cite(&self, place: Place) -> String {
        format!("{} ({})", self.tell(place), self.trace.locate(place.rank, place.cursor))
    }

    pub fn end_of(&self, rank: u32) -> Place {
        Place { rank, cursor: self.trace.end(rank) }
    }

    /// Refuses the operation at `place`. `why` goes on with the sentence that tells it.
    pub fn misfit(&self, place: Place, why: impl Display) -> Error {
        let cause = format_args!("cannot extrapolate: {}, {why}", self.tell(place));
        Error::in_file(self.trace.locate(place.rank, place.cursor), cause)
    }

    /// Refuses the run as a whole.
    pub fn refusal(&self, why: impl Display) -> Error {
        Error::in_file(self.trace.sources.trace_name(), format_args!("cannot extrapolate: {why}"))
    }
}
