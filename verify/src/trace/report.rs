//! The verdict on a trace, as text and as JSON.

use std::time::{Duration, Instant};

use record::protocol::file_name;
use serde::Serialize;
use traces::Programs;
use units::{counted, duration};

use crate::Answer;
use crate::loaded::Loaded;
use crate::mpi::{Buffering, Finding, Method};
use crate::search::{Effort, NO_PROOF};
use crate::verdict::{Assumptions, OUT_OF_BUDGET, Row, Verdict};

/// What the verification of a trace has found. It serialises to the JSON of `pdes-sim verify --trace`.
#[derive(Serialize)]
pub struct Report {
    /// The answer.
    #[serde(flatten)]
    pub verdict: Verdict,
    buffering: Buffering,
    /// Absent if time ran out in a phase that could not be stopped.
    #[serde(flatten)]
    search: Option<Search>,
    wall_s: f64,
    assumptions: Vec<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    waived: Vec<String>,
}

#[derive(Serialize)]
struct Search {
    ranks: u32,
    wildcards: u64,
    method: Method,
    states: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    swarm: Option<Effort>,
}

impl Report {
    pub(super) fn of(
        loaded: &Loaded,
        buffering: Buffering,
        finding: Finding,
        swarm: Option<Effort>,
        started: Instant,
    ) -> Report {
        let (Loaded { trace, programs, .. }, Finding { answer, method, states }) = (loaded, finding);
        let verdict = match answer {
            Answer::Complete => {
                let first_test = programs.first_outcome().map(|(rank, line)| format!("{}:{line}", file_name(rank)));
                let crossing =
                    trace.wildcard_across_a_collective().map(|at| programs.locate(at.rank, trace.cursor(at)));
                Verdict::ok(Assumptions { first_test, crossing, ..Assumptions::default() })
            }
            Answer::NotFound if method == Method::Swarm => Verdict::not_found(NO_PROOF),
            Answer::NotFound => Verdict::not_found(OUT_OF_BUDGET),
            Answer::Found(found) => Verdict::fault(found.fault.name(), trace.tell(&found, programs)),
        };
        let (ranks, wildcards) = (programs.ranks(), trace.wildcards().count() as u64);
        Report {
            verdict,
            buffering,
            search: Some(Search { ranks, wildcards, method, states, swarm }),
            wall_s: started.elapsed().as_secs_f64(),
            assumptions: assumptions(loaded, buffering),
            waived: loaded.waived.clone(),
        }
    }

    pub(super) fn out_of_time(buffering: Buffering, wall: Duration) -> Report {
        let (verdict, wall_s) = (Verdict::not_found(OUT_OF_BUDGET), wall.as_secs_f64());
        Report { verdict, buffering, search: None, wall_s, assumptions: Vec::new(), waived: Vec::new() }
    }

    /// For people: the rows of a table, and the text that follows it.
    pub fn text(&self) -> (Vec<Row>, String) {
        let mut rows = Vec::new();
        let method = match &self.search {
            None => "cut short".into(),
            Some(Search { swarm: Some(swarm), .. }) => swarm.method(),
            Some(Search { method: Method::Sat, .. }) => "SAT".into(),
            Some(Search { states, .. }) => format!("search of {}", counted(*states, "state")),
        };
        rows.extend(self.search.as_ref().map(|&Search { ranks, wildcards, .. }| {
            ("application", format!("{}, {} from any source", counted(ranks, "rank"), counted(wildcards, "receive")))
        }));
        rows.push(("method", format!("{method}, in {}", duration(self.wall_s))));
        rows.extend(self.search.iter().flat_map(|search| &search.swarm).map(|swarm| ("coverage", swarm.coverage())));
        rows.extend(self.assumptions.iter().map(|&sentence| ("assumes", sentence.into())));
        (self.verdict.rows(self.buffering, rows, &self.waived), self.verdict.story())
    }
}

/// What any verdict on the trace rests on, as sentences for the user.
fn assumptions(
    Loaded { trace, programs, outline, is_extrapolated, .. }: &Loaded,
    buffering: Buffering,
) -> Vec<&'static str> {
    let (has_wildcards, has_collectives) = (trace.wildcards().next().is_some(), trace.has_collectives());
    let has_plain_collectives = has_collectives && outline.core_speed.is_none();
    let all = [
        (*is_extrapolated, "The ranks follow the pattern that `pdes-sim check --extrapolate` reports."),
        (*is_extrapolated, "If sizes differ from rank to rank or are fitted, every message fits its buffer."),
        (has_wildcards, "Each rank makes the calls of the trace, whichever messages it receives."),
        (
            outline.caveats.iter().any(|caveat| caveat == traces::NO_WILDCARDS),
            "OTF2 has no wildcards, so only the matching of the traced run is examined.",
        ),
        (programs.first_outcome().is_some(), "Tests, polls and waits for any request end as they did."),
        (buffering == Buffering::Zero, "No standard send is buffered."),
        (buffering == Buffering::Infinite, "Every standard send is buffered."),
        (has_collectives, "A collective waits for all its ranks."),
        (has_plain_collectives, "TiT has no communicators, so every collective is taken to run on all ranks."),
    ];
    all.into_iter().filter_map(|(holds, sentence)| holds.then_some(sentence)).collect()
}
