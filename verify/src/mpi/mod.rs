//! Every matching of an MPI trace.
//!
//! Only two things can differ between runs: which sender a receive from any source takes, and whether a send is
//! buffered. All else commutes, so it is done at once, by the simulator's own matcher. [`Trace`] searches the
//! [`Decision`]s that are left, or hands them to a SAT solver.
//!
//! Words that all files here use:
//!
//! - A *wildcard* is a receive from any source, and a *post* is the start of a send, a receive or a collective.
//! - A *class* is the wildcards of one rank with one communicator and tag.
//! - A *block* is a row of equal wildcards between which the rank waits for nothing else, such as a master's loop.
//! - A *pooled* post is one whose request a wait for any of several may complete.
//! - A *pin* limits the search to the runs in which a wildcard takes a given sender.
//! - An *open end* is where the trace of a rank stops although the rank goes on, as in a program that is still running.
//! - A *loose* collective may let a rank leave once its data is there.

mod actions;
mod backlog;
mod branches;
mod candidates;
mod causes;
mod formula;
mod open_ends;
mod pins;
mod reduction;
mod sat;
mod scripts;
mod shortcuts;
mod sizes;
mod story;
mod variants;
mod wildcard_classes;
mod world;

use pdes_core::{Processes, Solo};
use serde::{Deserialize, Serialize};
use traces::{Outline, Programs};

pub use actions::Place;
pub use branches::Branch;
use causes::Causes;
use modelcheck::swarm::{Coverage, Plan, swarm};
use modelcheck::{Answer, Budget, Search, exhaust};
pub use open_ends::Awaited;
pub use pins::{Course, Halted, Matching, Prefix};
pub use reduction::{Choice, Node};
use scripts::Scripts;
pub use sizes::{Disagreement, Measure};
pub use story::Line;
pub use variants::Leaving;
use world::World;
pub use world::{Decision, Fault};

/// SAT is tried once a search has seen states of this many bytes.
const HEAD_START_BYTES: u64 = 1 << 26;
/// The memory that a state takes for each action of the trace, estimated high.
const BYTES_PER_ACTION: u64 = 64;

/// When a standard send returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Buffering {
    /// When it is matched.
    Zero,
    /// At once.
    Infinite,
    /// Each send does either, which covers more than the two extremes.
    Any,
}

/// How a trace is decided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
pub enum Method {
    /// A short search, then SAT, then a long search.
    Auto,
    /// A search that remembers its states.
    Search,
    /// A SAT solver.
    Sat,
    /// Many small searches, on all threads and processes; it finds faults but proves nothing.
    Swarm,
}

/// A run that goes wrong. It has been replayed through the matcher.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Counterexample {
    /// In the order in which they are taken.
    pub decisions: Vec<Decision>,
    /// Where they lead.
    pub fault: Fault,
}

/// What is known of a trace.
#[derive(Debug, Serialize, Deserialize)]
pub struct Finding {
    /// Complete only if every matching is free of faults.
    pub answer: Answer<Counterexample>,
    /// What gave the answer, or was tried last.
    pub method: Method,
    /// How many states the searches have seen.
    pub states: u64,
}

/// The programs of all ranks, as a [`Space`](crate::Space).
#[derive(Serialize, Deserialize)]
pub struct Trace {
    scripts: Scripts,
    causes: Causes,
    is_pinned: bool,
}

impl Trace {
    /// All ranks of `programs` must be loaded.
    pub fn new(programs: &impl Programs, outline: &Outline, buffering: Buffering) -> Trace {
        let scripts = Scripts::of(programs, outline, buffering);
        Trace { causes: Causes::of(&scripts), scripts, is_pinned: false }
    }

    /// The receives from any source.
    pub fn wildcards(&self) -> impl Iterator<Item = Place> {
        self.scripts.places().filter(|&place| self.scripts[place].is_wildcard())
    }

    /// The cursor of the operation that `place` stands for, in its rank's program.
    pub fn cursor(&self, place: Place) -> u64 {
        self.scripts.cursor(place)
    }

    /// The first action of `rank` that comes from the operation at `cursor` or a later one.
    pub fn place_at(&self, rank: u32, cursor: u64) -> Place {
        Place { rank, index: self.scripts.cursors[rank as usize].partition_point(|&at| at < cursor) as u32 }
    }

    /// Whether `place` is that of a rank's call of a collective.
    pub fn is_collective(&self, place: Place) -> bool {
        matches!(self.scripts.get(place), Some(actions::Action::Join { .. }))
    }

    /// Whether any rank calls a collective.
    pub fn has_collectives(&self) -> bool {
        !self.scripts.collectives.is_empty()
    }

    /// A wildcard that a further message may be in time for, if ranks leave collectives as early as MPI lets them.
    /// No method tries that. This goes by the order of calls alone, so it may name a wildcard that is in fact safe.
    pub fn wildcard_across_a_collective(&self) -> Option<Place> {
        self.causes.wildcard_across_a_collective(&self.scripts)
    }

    /// Searches for a short while, then asks the solver, and searches on if the trace is beyond that.
    pub fn decide(&self, budget: &Budget) -> Finding {
        let bytes = self.scripts.places().count() as u64 * BYTES_PER_ACTION + 1024;
        let states = budget.states.min(HEAD_START_BYTES / bytes + 2);
        let mut finding = self.decide_by(Method::Search, &Budget { states, ..*budget });
        for method in [Trace::solve, Trace::search] {
            if finding.answer == Answer::NotFound && !budget.is_overdue() {
                let next = method(self, budget);
                finding = Finding { states: next.states.max(finding.states), ..next };
            }
        }
        finding
    }

    /// Decides by one method alone. SAT gives up on a trace that probes, waits for any of several requests, has
    /// open ends, pins or loose collectives, or is too large.
    pub fn decide_by(&self, method: Method, budget: &Budget) -> Finding {
        match method {
            Method::Auto => self.decide(budget),
            Method::Search => match self.shortcut(budget) {
                Answer::NotFound => self.search(budget),
                answer => Finding { answer, method, states: 1 },
            },
            Method::Sat => self.solve(budget),
            Method::Swarm => self.swarm(&Plan::on(1), budget, &Solo).0,
        }
    }

    fn solve(&self, budget: &Budget) -> Finding {
        let answer = sat::solve(self, formula::Goal::Fault, &[], budget).map(|decisions| self.confirm(decisions));
        Finding { answer, method: Method::Sat, states: 0 }
    }

    /// Decides by the search alone, without the single runs that [`Method::Search`] tries first.
    pub fn search(&self, budget: &Budget) -> Finding {
        let Search { answer, states } = exhaust(self, budget);
        Finding { answer: answer.map(|(choices, _)| self.retrace(&choices)), method: Method::Search, states }
    }

    /// Searches with a [`swarm()`] of any size. All the `processes` must call it, on the same trace.
    pub fn swarm(&self, plan: &Plan, budget: &Budget, processes: &dyn Processes) -> (Finding, Coverage) {
        let findings = swarm(self, plan, budget, processes);
        let coverage = findings.coverage;
        let answer = findings.answer().map(|(choices, _)| self.retrace(&choices));
        (Finding { answer, method: Method::Swarm, states: coverage.states }, coverage)
    }

    /// The decisions, in order, of a run up to where the wildcard `receive` takes a message of `source`.
    /// The answer is complete if there is no such run. This asks the solver, and gives up where that does.
    pub fn run_that_matches(&self, receive: Place, source: u32, budget: &Budget) -> Answer<Vec<Decision>> {
        sat::solve(self, formula::Goal::Match(receive, source), &[], budget).map(|decisions| {
            let mut taken = World::new(&self.scripts, true).follow(&self.scripts, decisions).into_decisions();
            let is_goal = |decision: &Decision| decision.matched().is_some_and(|(at, _)| at == receive);
            taken.truncate(taken.iter().position(is_goal).map_or(taken.len(), |goal| goal + 1));
            taken
        })
    }

    /// The counterexample at the end of a search's `choices`.
    pub fn retrace(&self, choices: &[Choice]) -> Counterexample {
        let mut world = World::new(&self.scripts, true);
        self.settle(&mut world, &Budget::UNLIMITED);
        for choice in choices {
            self.choose(&mut world, choice);
            self.settle(&mut world, &Budget::UNLIMITED);
        }
        self.confirm(world.into_decisions())
    }

    /// Takes `decisions` with no reduction and no formula, and sees the fault happen.
    fn confirm(&self, decisions: Vec<Decision>) -> Counterexample {
        let mut world = World::new(&self.scripts, true).follow(&self.scripts, decisions);
        let fault = world.verdict(&self.scripts).expect("a counterexample ends in a fault");
        Counterexample { decisions: world.into_decisions(), fault }
    }
}
