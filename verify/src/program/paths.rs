//! Runs a program once for each path through the branches that it states.
//!
//! Take any run that the program could have, and the longest start of it that agrees with a known path. Its next branch
//! leaves that path, and up to there it is a run of that path's trace. So once no trace has a start that agrees with no
//! known path, all paths are known.

use std::rc::Rc;

use super::branches::{self, Path};
use super::explore::Explorer;
use super::run::Run;
use super::stop::Stop;
use crate::Answer;

const BEYOND_THE_SOLVER: &str = "the solver gives up on the trace of a path";
const UNSTATED: &str = "the program also depends on its matches in a way that it does not state";

/// What it takes to disagree with all `known` paths, for a start of a run that follows `path` except in the branch
/// `turn` of `rank`. For each known path that takes this branch likewise, one of some other branches must be passed.
/// They are given by their index among those of all ranks.
fn ways_to_differ(path: &Path, (rank, turn): (usize, usize), known: &[Path]) -> Vec<Vec<usize>> {
    let first_difference = |own: &[bool], other: &[bool]| own.iter().zip(other).position(|(own, other)| own != other);
    let rivals = known.iter().filter(|other| first_difference(&path[rank], &other[rank]) == Some(turn));
    let ways = |other: &Path| {
        let starts = path.iter().scan(0, |start, own| Some(std::mem::replace(start, *start + own.len())));
        let others = starts.enumerate().filter(|&(index, _)| index != rank);
        others.filter_map(|(index, start)| Some(start + first_difference(&path[index], &other[index])?)).collect()
    };
    rivals.map(ways).collect()
}

impl Explorer<'_> {
    /// Covers every path, starting from the only run so far. Gives why not, if the branches cannot be relied on.
    pub fn cover_paths(&mut self) -> Result<Option<String>, Stop> {
        let mut known = vec![branches::path_of(&self.runs[0])];
        let mut next = 0;
        while let Some(run) = self.runs.get(next).cloned() {
            if let Some(cause) = self.leave_path(&run, &mut known)? {
                return Ok(Some(cause));
            }
            next += 1;
        }
        self.paths = Some(known.len() as u64);
        Ok(None)
    }

    /// Looks for a fault on the path of `run`, and runs the new paths that leave it.
    fn leave_path(&mut self, run: &Rc<Run>, known: &mut Vec<Path>) -> Result<Option<String>, Stop> {
        if !run.questions.is_empty() || run.first_unforced().is_some() {
            return Ok(Some("the program also tests, polls or waits for any request".into()));
        } else if run.as_run.wildcard_across_a_collective().is_some() {
            return Ok(Some("a wildcard may take another message if a rank leaves a collective early".into()));
        }
        let branches = match branches::of(run) {
            Ok(branches) => branches,
            Err((site, cause)) => return Ok(Some(format!("that at {} {cause}", self.runner.sources.name(site)))),
        };
        match run.trace.fault_on_path(&branches, &self.runner.budget) {
            Answer::Complete => {}
            Answer::NotFound => return self.runner.may_go_on().map(|()| Some(BEYOND_THE_SOLVER.into())),
            Answer::Found(matches) => return self.try_matches(run, matches).map(|_| Some(UNSTATED.into())),
        }
        let path = branches::path_of(run);
        let turns = path.iter().enumerate().flat_map(|(rank, own)| (0..own.len()).map(move |turn| (rank, turn)));
        for (index, (rank, turn)) in turns.enumerate().filter(|&(index, _)| !branches[index].contrary.is_empty()) {
            loop {
                let ways = ways_to_differ(&path, (rank, turn), known);
                if ways.iter().any(Vec::is_empty) {
                    break;
                }
                let matches = match run.as_run.divergence(&branches, index, &ways, &self.runner.budget) {
                    Answer::Complete => break,
                    Answer::NotFound => return self.runner.may_go_on().map(|()| Some(BEYOND_THE_SOLVER.into())),
                    Answer::Found(matches) => matches,
                };
                let other = branches::path_of(&*self.try_matches(run, matches)?);
                if known.contains(&other) || other[rank].get(turn) != Some(&!path[rank][turn]) {
                    return Ok(Some(UNSTATED.into()));
                }
                known.push(other);
            }
        }
        Ok(None)
    }
}
