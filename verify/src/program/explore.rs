//! Chooses the runs, and says what a verdict of `ok` rests on.

use std::collections::{BTreeSet, HashSet};
use std::mem;
use std::rc::Rc;

use super::flips;
use super::pairs::{Pair, QuestionPair};
use super::plan::{Bias, Plan};
use super::questions;
use super::run::Run;
use super::runner::Runner;
use super::sends::Sends;
use super::source::Site;
use super::stop::Stop;
use crate::mpi::{Buffering, Leaving, Matching, Place};
use crate::search::{Effort, NO_PROOF};
use crate::verdict::{Assumptions, OUT_OF_BUDGET, Verdict};

pub const ERRATIC: &str = "the program does not repeat itself when its wildcards match and its tests end as before; \
    it may depend on the clock, on random numbers or on its own files";

/// A program whose first run suggests no more combinations than this gets a run for each without being asked to. It
/// gets up to twice as many runs, since the others may show more.
const FEW_COMBINATIONS: usize = 24;

pub struct Explorer<'a> {
    pub runner: Runner<'a>,
    /// The runs so far. All have finished, and are right under their own matching.
    pub runs: Vec<Rc<Run>>,
    /// The pairs that some run has had.
    pub pairs: HashSet<Pair>,
    pub question_pairs: HashSet<QuestionPair>,
    pub sends: Sends,
    /// Sites whose match changes what the program does. A trace says nothing of their other matches.
    pub deciding: BTreeSet<Site>,
    /// The swarm that has seen the least of its trace.
    pub swarm: Option<Effort>,
    /// The structure hashes of the traces that have been checked.
    pub checked: HashSet<u128>,
    /// How many paths the stated branches have, or else why those were not relied on.
    pub paths: Option<u64>,
    pub branches_unused: Option<String>,
    /// The sites of polls that the program has repeated until they succeeded, and did nothing else.
    loops: HashSet<Site>,
    /// A poll that could fail more often than it has been made to.
    untried_failure: Option<Site>,
    bytes: u64,
}

/// How a search has ended.
enum Coverage {
    /// It has run every combination of matches and outcomes.
    Combinations,
    Pairs,
    /// It has stopped at this run, in which it matters that ranks may leave collectives early.
    Crossing(Rc<Run>),
}

impl<'a> Explorer<'a> {
    pub fn new(runner: Runner<'a>) -> Explorer<'a> {
        let (runs, pairs, question_pairs, sends, deciding, swarm, checked) = Default::default();
        let (paths, branches_unused, loops, untried_failure, bytes) = Default::default();
        Explorer {
            runner,
            runs,
            pairs,
            question_pairs,
            sends,
            deciding,
            swarm,
            checked,
            paths,
            branches_unused,
            loops,
            untried_failure,
            bytes,
        }
    }

    pub fn explore(&mut self, is_exhaustive: bool) -> Result<Verdict, Stop> {
        let buffering = self.runner.buffering();
        // Buffering every send allows all the matchings that any other buffering does.
        let first = self.visit(Plan { is_synchronous: buffering == Buffering::Zero, ..Plan::default() })?;
        if !is_exhaustive && first.journals.iter().any(|journal| !journal.branches.is_empty()) {
            self.branches_unused = self.cover_paths()?;
            if self.branches_unused.is_none() {
                return Ok(Verdict::ok(Assumptions::default()));
            }
        }
        let mut is_whole = self.search(0, is_exhaustive)?;
        let unforced = self.runs.iter().find_map(|run| run.first_unforced()).cloned();
        if unforced.is_some() && buffering == Buffering::Any {
            // A trace cannot show what the program does if such a call finds a send incomplete.
            is_whole &= self.search_anew(Plan { is_synchronous: true, ..Plan::default() }, is_exhaustive)?;
        }
        if self.swarm.is_some() && !is_exhaustive {
            return Err(Stop::in_doubt(NO_PROOF));
        }
        let name = |site: &Site| self.runner.sources.name(site);
        let mut with_immediate = self.runs.iter().filter(|run| run.as_run.has_loose_collective(false));
        let crossing =
            with_immediate.find_map(|run| flips::crossing(run, &run.as_run.loosened(Leaving::All, |_| true)));
        let first_test = unforced.as_ref().or(self.untried_failure.as_ref()).map(name);
        Ok(Verdict::ok(Assumptions { single_matches: !is_whole, first_test, crossing: crossing.map(name) }))
    }

    /// Searches from the run with the number `first` on. Gives whether it has run every combination.
    fn search(&mut self, first: usize, is_exhaustive: bool) -> Result<bool, Stop> {
        match self.cover(first, is_exhaustive)? {
            Coverage::Combinations => Ok(true),
            Coverage::Pairs => Ok(false),
            // Leaving early, like buffering, only allows more.
            Coverage::Crossing(run) => self.search_anew(Plan { is_loose: true, ..run.whole_plan() }, is_exhaustive),
        }
    }

    /// Likewise from a run under `plan`, as if there had been no other.
    fn search_anew(&mut self, plan: Plan, is_exhaustive: bool) -> Result<bool, Stop> {
        let (first, pairs) = (self.runs.len(), mem::take(&mut self.pairs));
        self.question_pairs.clear();
        self.visit(plan)?;
        let is_whole = self.search(first, is_exhaustive);
        self.pairs.extend(pairs);
        is_whole
    }

    fn cover(&mut self, first: usize, is_exhaustive: bool) -> Result<Coverage, Stop> {
        let (mut flipped, mut solved, mut combined) = (first, first, first);
        let (mut seen, mut most_runs) = (HashSet::new(), is_exhaustive.then_some(usize::MAX));
        loop {
            if let Some(run) = self.runs.get(flipped).cloned() {
                let may_cross = !run.plan.is_loose && run.as_run.has_loose_collective(true);
                if may_cross && flips::crossing(&run, &run.as_run.loosened(Leaving::Blocking, |_| true)).is_some() {
                    return Ok(Coverage::Crossing(run));
                }
                self.check_loops(&run)?;
                self.check_other_matchings(&run)?;
                self.flip_to_new_pairs(&run)?;
                flipped += 1;
            } else if let Some(run) = self.runs.get(solved).cloned() {
                if seen.insert(run.trace.structure_hash()) {
                    self.solve_for_new_pairs(&run)?;
                }
                solved += 1;
            } else if let Some(run) = self.runs.get(combined).cloned() {
                let allowance = || if self.has_few_combinations(&run) { first + 2 * FEW_COMBINATIONS } else { 0 };
                let most_runs = *most_runs.get_or_insert_with(allowance);
                if !self.flip_to_new_combinations(&run, first..most_runs)? {
                    combined = usize::MAX;
                } else {
                    combined += 1;
                }
            } else {
                return Ok(if combined == usize::MAX { Coverage::Pairs } else { Coverage::Combinations });
            }
        }
    }

    pub fn visit(&mut self, mut plan: Plan) -> Result<Rc<Run>, Stop> {
        if let Bias::None = plan.bias {
            plan.bias = Bias::Prefer(self.runs.len() as u32);
        }
        let run = Rc::new(self.runner.run(plan)?);
        self.note_pairs(&run);
        self.loops.extend(questions::loops(&run).map(|poll| poll.asked.site.clone()));
        let untried = run.questions.iter().find(|question| flips::is_lucky(question) && !flips::may_fail(question));
        self.untried_failure = self.untried_failure.take().or(untried.map(|poll| poll.asked.site.clone()));
        self.sends.compare(&run, &self.runner.sources);
        self.runs.push(run.clone());
        self.bytes += run.memory();
        if self.bytes > self.runner.budget.bytes { Err(Stop::in_doubt(OUT_OF_BUDGET)) } else { Ok(run) }
    }

    /// Runs the program with `certain` forced, and as much of `guess` as turns out to be possible.
    pub fn try_out(&mut self, run: &Run, certain: Plan, guess: &[(Place, u32)]) -> Result<Rc<Run>, Stop> {
        let mut guessed = run.plan_for(guess.iter().copied()).sources;
        guessed.retain(|turn, _| !certain.sources.contains_key(turn));
        let mut plan = Plan { guesses: guessed.keys().copied().collect(), ..certain.clone() };
        plan.sources.extend(guessed);
        Some(self.visit(plan)?).filter(|run| run.follows(&certain)).ok_or_else(|| Stop::in_doubt(ERRATIC))
    }

    /// Runs it with as many of `matches` as turn out to be possible.
    pub fn try_matches(&mut self, run: &Run, matches: Matching) -> Result<Rc<Run>, Stop> {
        self.try_out(run, run.plan_for([]), &Vec::from_iter(matches))
    }

    /// The flips of `run`, by the decision that they change. That a loop of polls ends sooner or later is none.
    fn flips<'r>(
        &self,
        run: &'r Run,
        matching: &'r Matching,
    ) -> impl Iterator<Item = Box<dyn Iterator<Item = Plan> + 'r>> + use<'r> {
        let loops = Rc::new(self.loops.clone());
        let of_wildcard = move |(wildcard, _)| -> Box<dyn Iterator<Item = Plan>> {
            Box::new(flips::of_wildcard(run, matching, wildcard).into_iter().map(|flip| flip.plan))
        };
        let of_question = move |question: &'r questions::Question| -> Box<dyn Iterator<Item = Plan>> {
            let is_loop = loops.contains(&question.asked.site) && questions::in_gap(run, question.gap()).len() == 1;
            let flips = flips::of_question(run, matching, question, true);
            Box::new(flips.filter(move |(positions, _)| !(is_loop && positions.is_empty())).map(|(_, plan)| plan))
        };
        run.course.matches().map(of_wildcard).chain(run.questions.iter().map(of_question))
    }

    fn has_few_combinations(&self, run: &Run) -> bool {
        let matching = run.course.matches().collect();
        let ways = self
            .flips(run, &matching)
            .map(|plans| 1 + plans.filter(|it| !run.follows(it)).take(FEW_COMBINATIONS).count());
        ways.scan(1, |product, ways| Some(*product * ways).inspect(|&all| *product = all))
            .all(|all| all <= FEW_COMBINATIONS)
    }

    /// Runs each flip of `run` that none of the runs with the `numbers` has followed. False if those are used up first.
    fn flip_to_new_combinations(&mut self, run: &Run, numbers: std::ops::Range<usize>) -> Result<bool, Stop> {
        let matching = run.course.matches().collect();
        for plan in self.flips(run, &matching).flatten() {
            self.runner.may_go_on()?;
            if self.runs[numbers.start..].iter().any(|run| run.follows(&plan)) {
                continue;
            } else if self.runs.len() >= numbers.end {
                return Ok(false);
            }
            self.try_out(run, plan, &[])?;
        }
        Ok(true)
    }

    /// Looks for a buffering under which a loop of polls in `run` would never end, and has the program show that.
    fn check_loops(&mut self, run: &Run) -> Result<(), Stop> {
        let Some(first) = run.questions.iter().find(|question| question.is_retry) else { return Ok(()) };
        // A poll that has succeeded at once would have been repeated too, if it stands where others were.
        let guards = questions::guards(run, |it| it.is_retry || self.loops.contains(&it.asked.site));
        let Some(found) = self.runner.fault_under(run, &run.trace.guarded(guards))? else { return Ok(()) };
        let plan = run.plan_to_repeat(&found.decisions, self.runner.buffering());
        if self.checked.insert(crate::fingerprint(&plan.for_recorder())) {
            self.runner.run(plan)?;
            // The loop has given up after all, later than in any other run.
            self.untried_failure.get_or_insert(first.asked.site.clone());
        }
        Ok(())
    }
}
