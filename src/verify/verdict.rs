//! What a verification concludes, and the story of a counterexample.

use ::verify::mpi::Line;
use serde::Serialize;

use crate::summary::{aligned, counted};
use pdes_core::Failure;

pub const OUT_OF_BUDGET: &str = "not every matching has been tried; allow more --time or --memory";
/// Of the decisions and of the end, in the text.
const LINES_SHOWN: usize = 12;

/// What a search has not tried.
#[derive(Default, Serialize)]
pub struct Assumptions {
    /// It has not run the program under every matching.
    #[serde(skip)]
    pub single_matches: bool,
    /// The place of a call that could have ended otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_test: Option<String>,
    /// That of a wildcard which a message could reach from beyond a collective.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crossing: Option<String>,
}

#[derive(Default, Serialize)]
pub struct Verdict {
    verdict: String,
    /// Why there is no answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(flatten)]
    assumptions: Assumptions,
    /// Of the counterexample.
    decisions: Vec<Line>,
    end: Vec<Line>,
    #[serde(skip)]
    is_fault: bool,
}

impl Verdict {
    /// It is plainly `ok` only if nothing has been assumed.
    pub fn ok(assumptions: Assumptions) -> Verdict {
        let clauses = [
            (assumptions.single_matches, "that control flow depends on single matches only"),
            (assumptions.crossing.is_some(), "that collectives wait for all their ranks"),
            (assumptions.first_test.is_some(), "that tests end as they did"),
        ];
        let clauses: Vec<_> = clauses.into_iter().filter_map(|(holds, clause)| holds.then_some(clause)).collect();
        let verdict = if clauses.is_empty() { "ok".into() } else { format!("ok, assuming {}", clauses.join(" and ")) };
        Verdict { verdict, assumptions, ..Verdict::default() }
    }

    pub fn not_found(reason: &str) -> Verdict {
        Verdict { verdict: "not found".into(), reason: Some(reason.into()), ..Verdict::default() }
    }

    pub fn fault(name: &str, (decisions, end): (Vec<Line>, Vec<Line>)) -> Verdict {
        Verdict { verdict: name.into(), decisions, end, is_fault: true, ..Verdict::default() }
    }

    /// With further `rows` between the verdict and the story.
    pub fn text(&self, mut rows: Vec<(&str, String)>) -> String {
        rows.insert(0, ("verdict", self.verdict.clone()));
        rows.extend(self.assumptions.crossing.clone().map(|place| ("crossing", place)));
        rows.extend(self.assumptions.first_test.clone().map(|place| ("first test", place)));
        let told = |line: &Line| format!("\n{}: rank {} {}", line.place, line.rank, line.text);
        let (earlier, last) = self.decisions.split_at(self.decisions.len().saturating_sub(LINES_SHOWN));
        let (first, more) = self.end.split_at(self.end.len().min(LINES_SHOWN));
        let mut text = aligned(rows) + if last.is_empty() && first.is_empty() { "" } else { "\n" };
        text.extend(
            (!earlier.is_empty())
                .then(|| format!("\nAfter {}, which --json lists:", counted(earlier.len() as u64, "decision"))),
        );
        text.extend(last.iter().chain(first).map(told));
        text.extend((!more.is_empty()).then(|| format!("\nand {} more", more.len())));
        text
    }

    pub fn status(&self) -> Result<(), Failure> {
        match &self.reason {
            Some(reason) => Err(Failure::Stopped(format!("no fault was found, but {reason}"))),
            None if self.is_fault => Err(Failure::Program(format!("the verdict is {}", self.verdict))),
            None => Ok(()),
        }
    }
}
