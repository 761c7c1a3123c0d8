//! The verdict on a program, as text and as JSON.

use std::time::Duration;

use crate::mpi::{Buffering, Line};
use serde::Serialize;

use pdes_core::Failure;

use super::command::Program;
use super::explore::Explorer;
use super::stop::Witness;
use crate::search::Effort;
use crate::verdict::{Row, Verdict};
use units::{counted, duration};

/// What the verification of a program has found. It serialises to the JSON of `pdes-sim verify -- COMMAND`.
#[derive(Serialize)]
pub struct Report {
    /// The answer.
    #[serde(flatten)]
    pub verdict: Verdict,
    buffering: Buffering,
    ranks: u32,
    runs: u64,
    /// The distinct pairs of a wildcard and the sender that it took, over all runs.
    pairs: u64,
    /// Of the trace that is least covered.
    #[serde(skip_serializing_if = "Option::is_none")]
    swarm: Option<Effort>,
    wall_s: f64,
    /// Unknown unless two runs differ, or the search has ended well.
    send_deterministic: Option<bool>,
    send_difference: Option<Line>,
    sends_without_data: u64,
    deciding_receives: Vec<String>,
    /// How the command of a failing run ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    command_status: Option<String>,
    /// The last that a failing run printed.
    output: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    waived: Vec<String>,
    /// The text of its file.
    #[serde(skip)]
    counterexample: Option<String>,
}

impl Report {
    pub(super) fn of(verdict: Verdict, witness: Option<Witness>, explorer: Explorer, wall: Duration) -> Report {
        let Explorer { runner, runs, pairs, sends, deciding, swarm, .. } = explorer;
        let counterexample = witness.as_ref().map(|witness| witness.plan.to_toml());
        let Witness { status: command_status, output, .. } = witness.unwrap_or_default();
        let mut deciding_receives: Vec<_> = deciding.iter().map(|site| runner.sources.name(site)).collect();
        deciding_receives.sort();
        deciding_receives.dedup();
        Report {
            send_deterministic: if sends.difference.is_some() {
                Some(false)
            } else {
                verdict.status().ok().map(|()| true)
            },
            verdict,
            buffering: runner.buffering(),
            ranks: runner.ranks,
            runs: runner.runs,
            pairs: pairs.len() as u64,
            swarm,
            wall_s: wall.as_secs_f64(),
            sends_without_data: sends.without_data(),
            send_difference: sends.difference,
            deciding_receives,
            command_status,
            output,
            counterexample,
            waived: runs.iter().map(|run| run.waived.clone()).max_by_key(Vec::len).unwrap_or_default(),
        }
    }

    /// Writes what leads to the fault, if there is one and `program` names a file for it.
    pub fn save_counterexample(&self, program: &Program) -> Result<(), Failure> {
        let both = program.counterexample_file()?.zip(self.counterexample.as_ref());
        both.map_or(Ok(()), |(file, text)| file.finish(text.as_bytes()))
    }

    /// For people: the rows of a table, and the text that follows it.
    pub fn text(&self) -> (Vec<Row>, String) {
        let pairs = (self.pairs > 0).then(|| format!(" for {} of wildcard and sender", counted(self.pairs, "pair")));
        let runs = counted(self.runs, "run") + &pairs.unwrap_or_default();
        let mut rows = vec![
            ("buffering", format!("{:?}", self.buffering).to_lowercase()),
            ("application", counted(self.ranks, "rank")),
            ("method", format!("{runs}, in {}", duration(self.wall_s))),
        ];
        rows.extend(self.swarm.as_ref().map(|it| ("least coverage", format!("{}; {}", it.coverage(), it.method()))));
        rows.extend(self.send_deterministic.map(|_| match (&self.send_difference, self.sends_without_data) {
            (Some(Line { place, rank, text }), _) => {
                ("sends", format!("not deterministic: {place}: rank {rank} {text}"))
            }
            (None, 0) => ("sends", "deterministic".into()),
            (None, count) => ("sends", format!("deterministic, if the data of {} is", counted(count, "call"))),
        }));
        rows.extend(
            self.deciding_receives.iter().map(|place| ("control flow", format!("depends on the match at {place}"))),
        );
        rows.extend(self.command_status.clone().map(|status| ("command", status)));
        rows.extend(self.waived.iter().map(|lack| ("waived", lack.clone())));
        let printed = self.output.lines().map(|line| format!("\n> {line}"));
        let heading = (!self.output.is_empty()).then(|| "\n\nThe last that this run printed:".to_owned());
        (self.verdict.rows(rows), [self.verdict.story()].into_iter().chain(heading).chain(printed).collect())
    }
}
