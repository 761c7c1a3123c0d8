//! Gives each wildcard each sender, and each question each outcome, in at least one run. Each such is a *pair*.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use record::protocol::question::Quorum;
use record::protocol::steering::MOST_FAILING_GAPS;

use super::explore::{ERRATIC, Explorer};
use super::flips::{self, Rematch};
use super::questions::Question;
use super::run::Run;
use super::source::Site;
use super::stop::Stop;
use crate::Answer;
use crate::mpi::{Decision, Matching, Place};
use crate::verdict::OUT_OF_BUDGET;

/// A wildcard as it is known in any run (its rank, its site, and which visit to that), and a sender.
pub type Pair = (u32, Site, u32, u32);
/// A question likewise (its rank, its site, the successes there, and the failures since), and the positions that it gets.
pub type QuestionPair = (u32, Site, [u32; 2], Vec<u32>);

fn pair(run: &Run, wildcard: Place, source: u32) -> Pair {
    (wildcard.rank, run.call(wildcard).site.clone(), run.visits[&wildcard], source)
}

fn question_pair(question: &Question, positions: &[u32]) -> QuestionPair {
    // Where there are several requests, it matters which ends, and less whether the call has failed before.
    let is_retry = question.is_retry && question.positions().len() == 1;
    let failures = (question.failing_gaps + u32::from(is_retry)).min(MOST_FAILING_GAPS);
    let positions = BTreeSet::from_iter(positions.iter().copied()).into_iter().collect();
    (question.place.rank, question.asked.site.clone(), [question.successes, failures], positions)
}

impl Explorer<'_> {
    pub fn note_pairs(&mut self, run: &Run) {
        self.pairs.extend(run.course.matches().map(|(wildcard, source)| pair(run, wildcard, source)));
        self.question_pairs.extend(run.questions.iter().map(|it| question_pair(it, &it.asked.positions)));
    }

    fn is_new(&self, run: &Run, wildcard: Place, source: u32) -> bool {
        !self.pairs.contains(&pair(run, wildcard, source))
    }

    /// Guesses matches for the wildcards after `flip`, so that one run covers many new pairs. They are possible only if
    /// the program goes on much as it did in `run`.
    fn guess(&self, run: &Run, flip: &Matching) -> Vec<(Place, u32)> {
        let all = run.as_run.wildcards().flat_map(|at| run.as_run.senders(at).map(move |source| (source, at)));
        let new: BTreeSet<_> = all.filter(|&(source, at)| self.is_new(run, at, source)).collect();
        // A message is best kept for the next wildcard that it makes a new pair with.
        let cost = |at: Place, source| {
            let later = (source, Place { index: at.index + 1, ..at })..=(source, Place { index: u32::MAX, ..at });
            (!new.contains(&(source, at)), Reverse(new.range(later).next().map_or(u32::MAX, |(_, next)| next.index)))
        };
        let mut guess: Vec<_> = run.as_run.course(flip, cost).matches().collect();
        guess.truncate(guess.iter().rposition(|&(at, source)| new.contains(&(source, at))).map_or(0, |last| last + 1));
        guess
    }

    pub fn flip_to_new_pairs(&mut self, run: &Run) -> Result<(), Stop> {
        let matching = run.course.matches().collect();
        for (wildcard, _) in run.course.matches() {
            if !run.as_run.senders(wildcard).any(|source| self.is_new(run, wildcard, source)) {
                continue;
            }
            self.runner.may_go_on()?;
            for Rematch { source, matches, plan } in flips::of_wildcard(run, &matching, wildcard) {
                if self.is_new(run, wildcard, source) {
                    let guess = self.guess(run, &matches);
                    self.try_out(run, plan, &guess)?;
                }
            }
        }
        for question in &run.questions {
            let is_new =
                |this: &Self, positions: &[u32]| !this.question_pairs.contains(&question_pair(question, positions));
            let may_be_new = question.quorum() == Quorum::Some
                || question.positions().iter().any(|&position| is_new(self, &[position]))
                || flips::may_fail(question) && is_new(self, &[]);
            if !may_be_new {
                continue;
            }
            self.runner.may_go_on()?;
            for (positions, plan) in flips::of_question(run, &matching, question, false) {
                if self.question_pairs.insert(question_pair(question, &positions)) {
                    self.try_out(run, plan, &[])?;
                }
            }
        }
        Ok(())
    }

    /// Tries the pairs that no single flip reaches, because several matches must change for them.
    pub fn solve_for_new_pairs(&mut self, run: &Run) -> Result<(), Stop> {
        for wildcard in run.as_run.wildcards() {
            for source in run.as_run.senders(wildcard) {
                self.runner.may_go_on()?;
                if self.is_new(run, wildcard, source)
                    && let Answer::Found(decisions) = run.as_run.run_that_matches(wildcard, source, &self.runner.budget)
                {
                    let start: Matching = decisions.iter().filter_map(Decision::matched).collect();
                    let guess = [self.guess(run, &start), start.into_iter().collect()].concat();
                    self.try_out(run, run.plan_for([]), &guess)?;
                }
            }
        }
        self.runner.may_go_on()
    }

    /// Searches a run's trace under its other matchings. A fault there counts only if the program then shows it.
    pub fn check_other_matchings(&mut self, run: &Run) -> Result<(), Stop> {
        loop {
            let is_deciding = |&(wildcard, _): &(Place, u32)| self.deciding.contains(&run.call(wildcard).site);
            let trace = run.trace.pinned(&run.course.matches().filter(is_deciding).collect());
            if !self.checked.insert(trace.structure_hash()) {
                return Ok(());
            }
            let (finding, effort) = self.runner.decide(&trace)?;
            let matches: Vec<_> = match finding.answer {
                Answer::Complete => return Ok(()),
                Answer::NotFound if effort.is_some() => {
                    let both = effort.into_iter().chain(self.swarm.take());
                    self.swarm = both.reduce(|one, other| if one.has_seen_less_than(&other) { one } else { other });
                    return Ok(());
                }
                Answer::NotFound => return Err(Stop::in_doubt(OUT_OF_BUDGET)),
                Answer::Found(found) => found.decisions.iter().filter_map(Decision::matched).collect(),
            };
            let other = self.try_out(run, run.plan_for([]), &matches)?;

            // The program did something else. The likeliest cause is a changed match just before that, on the same rank.
            let changed = matches.iter().filter(|(wildcard, source)| run.matching.get(wildcard) != Some(source));
            let mut changed = changed.map(|&(wildcard, _)| wildcard);
            let lead = |wildcard: Place| {
                run.trace.first_difference(&other.trace, wildcard.rank)?.index.checked_sub(wildcard.index + 1)
            };
            let nearest = changed.clone().filter_map(|wildcard| Some((lead(wildcard)?, wildcard))).min();
            let cause = nearest.map(|(_, wildcard)| wildcard).or_else(|| changed.next());
            if !cause.is_some_and(|cause| self.deciding.insert(run.call(cause).site.clone())) {
                return Err(Stop::in_doubt(ERRATIC));
            }
        }
    }
}
