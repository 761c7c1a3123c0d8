//! The verdict on a program, as text and as JSON.

use std::time::Duration;

use itertools::Itertools;
use pdes_core::Failure;
use serde::Serialize;
use units::{counted, duration};

use super::command::Program;
use super::explore::Explorer;
use super::stop::Witness;
use crate::mpi::{Buffering, Line};
use crate::search::Effort;
use crate::verdict::{Row, Verdict};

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
    /// The paths through the branches that the program has stated, if those have decided the runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    paths: Option<u64>,
    /// Why they have not.
    #[serde(skip_serializing_if = "Option::is_none")]
    branches_unused: Option<String>,
    /// The swarm that has seen the least of its trace.
    #[serde(skip_serializing_if = "Option::is_none")]
    swarm: Option<Effort>,
    wall_s: f64,
    /// Unknown unless two runs differ, or the search has ended well.
    send_deterministic: Option<bool>,
    send_difference: Option<Line>,
    sends_without_data: u64,
    deciding_receives: Vec<String>,
    #[serde(flatten)]
    witness: Witness,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    waived: Vec<String>,
}

impl Report {
    pub(super) fn of(verdict: Verdict, witness: Witness, explorer: Explorer, wall: Duration) -> Report {
        let Explorer { runner, runs, pairs, sends, deciding, swarm, paths, branches_unused, .. } = explorer;
        let is_deterministic = sends.difference.is_none();
        Report {
            send_deterministic: (!is_deterministic || verdict.status().is_ok()).then_some(is_deterministic),
            verdict,
            buffering: runner.buffering(),
            ranks: runner.ranks,
            runs: runner.runs,
            pairs: pairs.len() as u64,
            paths,
            branches_unused,
            swarm,
            wall_s: wall.as_secs_f64(),
            sends_without_data: sends.without_data(),
            send_difference: sends.difference,
            deciding_receives: deciding.iter().map(|site| runner.sources.name(site)).sorted().dedup().collect(),
            witness,
            waived: runs.iter().map(|run| run.waived.clone()).max_by_key(Vec::len).unwrap_or_default(),
        }
    }

    /// Writes what leads to the fault, if there is one and `program` names a file for it.
    pub fn save_counterexample(&self, program: &Program) -> Result<(), Failure> {
        let both = program.counterexample_file()?.zip(self.witness.plan.as_ref());
        both.map_or(Ok(()), |(file, plan)| file.finish(plan.to_toml().as_bytes()))
    }

    /// For people: the rows of a table, and the text that follows it.
    pub fn text(&self) -> (Vec<Row>, String) {
        let pairs = (self.pairs > 0).then(|| format!(" for {} of wildcard and sender", counted(self.pairs, "pair")));
        let paths = self.paths.map(|paths| format!(" for {} through the stated branches", counted(paths, "path")));
        let runs = counted(self.runs, "run") + &paths.or(pairs).unwrap_or_default();
        let method = format!("{runs}, in {}", duration(self.wall_s));
        let mut rows = vec![("application", counted(self.ranks, "rank")), ("method", method)];
        rows.extend(self.branches_unused.iter().map(|cause| ("branches", format!("not used: {cause}"))));
        rows.extend(self.swarm.as_ref().map(|it| ("least coverage", format!("{}; {}", it.coverage(), it.method()))));
        let sends = match (&self.send_difference, self.sends_without_data) {
            (Some(line), _) => format!("not deterministic: {line}"),
            (None, 0) => "deterministic".into(),
            (None, count) => format!("deterministic, if the data of {} is", counted(count, "call")),
        };
        rows.extend(self.send_deterministic.map(|_| ("sends", sends)));
        let dependence = |place| ("control flow", format!("depends on the match at {place}"));
        rows.extend(self.deciding_receives.iter().map(dependence));
        rows.extend(self.witness.command_status.clone().map(|status| ("command", status)));
        let mut story = self.verdict.story();
        if !self.witness.output.is_empty() {
            story += "\n\nThe last that this run printed:";
            story.extend(self.witness.output.lines().map(|line| format!("\n> {line}")));
        }
        (self.verdict.rows(self.buffering, rows, &self.waived), story)
    }
}
