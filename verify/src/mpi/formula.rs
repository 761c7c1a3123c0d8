//! The runs of a trace as clauses: how far each rank comes, and which message each receive takes.
//!
//! The clauses leave out that causes come before effects. Each such order is an [`Edge`] instead, and [`sat`](super::sat)
//! forbids a cycle of them only when the solver proposes it.

use batsat::Lit;
use modelcheck::Budget;
use rustc_hash::FxHashMap;
use traces::Pattern;

use super::actions::{Action, Hold, Place, Table};
use super::candidates::{Candidate, Streams};
use super::scripts::{CollectiveInstance, Scripts};
use super::{Branch, Decision, Trace};

/// What the solver is asked for.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    /// A run that can go no further, and has a fault.
    Fault,
    /// The start of a run, in which this receive takes a message of this source.
    Match(Place, u32),
    /// The start of a run, in which the branch with this index ends otherwise. Of each list, one branch is passed.
    Divergence(usize, &'a [Vec<usize>]),
}

/// Each event is a variable, true if it happens. If `when` holds too, `effect` comes after `cause`.
pub struct Edge {
    pub cause: Lit,
    pub effect: Lit,
    pub when: Option<Lit>,
}

#[derive(Default)]
pub struct Formula {
    pub variables: u32,
    pub clauses: Vec<Vec<Lit>>,
    pub edges: Vec<Edge>,
    /// What a run does if the literal holds.
    pub decisions: Vec<(Lit, Decision)>,
}

/// The events of each action.
struct Events {
    /// The rank comes to it.
    reached: Table<Lit>,
    /// A send or a receive is matched, or a collective ends.
    matched: Table<Lit>,
    /// Each rank's end.
    finished: Vec<Lit>,
    /// For each branch: its rank comes to it, and goes on from it.
    branches: Vec<[Lit; 2]>,
}

impl Formula {
    /// `None` if an action, a pin, an open end or a loose collective has no clauses, if more than `most_pairs` of a receive and a message
    /// might match, or if time runs out.
    pub fn of(trace: &Trace, goal: Goal, branches: &[Branch], most_pairs: usize, budget: &Budget) -> Option<Formula> {
        let is_whole = !trace.is_pinned && trace.scripts.open_ends.is_empty() && !trace.scripts.is_loose;
        if !matches!(goal, Goal::Match(..)) && !is_whole {
            return None;
        }
        let (streams, mut formula) = (Streams::of(&trace.scripts), Formula::default());
        let candidates = streams.candidates(trace, most_pairs, budget)?;
        let scripts = &trace.scripts;
        let events = formula.programs(scripts, branches)?;
        let pairs = formula.matches(scripts, &events, (&streams, candidates), most_pairs, budget)?;
        let contrary = formula.conditions(branches, &events, &pairs);
        let wanted: Vec<Lit> = match goal {
            Goal::Divergence(index, passed) => {
                formula.clauses.push(vec![events.branches[index][0]]);
                formula.clauses.extend(passed.iter().map(|any| any.iter().map(|&it| events.branches[it][1]).collect()));
                contrary[index].clone()
            }
            Goal::Match(receive, source) => {
                pairs.iter().filter(|pair| pair.0 == receive && pair.1.rank == source).map(|pair| pair.2).collect()
            }
            Goal::Fault => {
                formula.clauses.extend(events.branches.iter().map(|&[reached, passed]| vec![!reached, passed]));
                formula.nothing_is_left_to_match(scripts, &events);
                let truncated =
                    pairs.iter().filter(|pair| truncates(scripts[pair.0], scripts[pair.1])).map(|pair| pair.2);
                let unmatched = sends_and_receives(scripts).map(|post| !events.matched[post]);
                let unfinished = events.finished.iter().map(|&finished| !finished);
                let always_fails = scripts.leak.is_some() || scripts.collectives.iter().any(|it| !can_end(scripts, it));
                truncated.chain(unmatched).chain(unfinished).chain(always_fails.then(|| formula.variable())).collect()
            }
        };
        formula.clauses.push(wanted);
        Some(formula)
    }

    fn variable(&mut self) -> Lit {
        self.variables += 1;
        Lit::new(batsat::Var::unsafe_from_idx(self.variables - 1), true)
    }

    fn after(&mut self, cause: Lit, effect: Lit, when: Option<Lit>) {
        self.clauses.push(vec![!when.unwrap_or(effect), cause]);
        self.edges.push(Edge { cause, effect, when });
    }

    /// For each branch, the literals of which one holds if it ends otherwise than it did. Its rank then stays there.
    fn conditions(&mut self, branches: &[Branch], events: &Events, pairs: &[(Place, Place, Lit)]) -> Vec<Vec<Lit>> {
        let pairs = pairs.iter().filter(|_| !branches.is_empty());
        let literal_of: FxHashMap<_, _> = pairs.map(|&(receive, send, pair)| ((receive, send), pair)).collect();
        let of_branch = |(branch, &[_, passed]): (&Branch, &[Lit; 2])| {
            let cases = branch.contrary.iter();
            let cases = cases.filter_map(|case| case.iter().map(|pair| literal_of.get(pair).copied()).collect());
            let holds = |matches: Vec<Lit>| {
                let case = self.variable();
                self.clauses.extend(matches.iter().map(|&pair| vec![!case, pair]));
                self.clauses.push(matches.iter().map(|&pair| !pair).chain([!passed]).collect());
                case
            };
            cases.map(holds).collect()
        };
        branches.iter().zip(&events.branches).map(of_branch).collect()
    }

    /// Lets ranks pass the `branches` that lie before `place`, or all that are left.
    fn pass_branches(&mut self, branches: &[Branch], place: Option<Place>, events: &mut Events) {
        while let Some(next) = branches.get(events.branches.len()).filter(|it| place.is_none_or(|at| it.before <= at)) {
            let (here, passed) = (&mut events.finished[next.before.rank as usize], self.variable());
            self.after(*here, passed, None);
            events.branches.push([std::mem::replace(here, passed), passed]);
        }
    }

    fn programs(&mut self, scripts: &Scripts, branches: &[Branch]) -> Option<Events> {
        let start = self.variable();
        self.clauses.push(vec![start]);
        let collectives: Vec<_> = scripts.collectives.iter().map(|_| self.variable()).collect();
        let finished = vec![start; scripts.actions.len()];
        let (reached, matched) = (scripts.table(start), scripts.table(start));
        let mut events = Events { reached, matched, finished, branches: Vec::new() };
        for place in scripts.places() {
            self.pass_branches(branches, Some(place), &mut events);
            let here = events.finished[place.rank as usize];
            events.reached[place] = here;
            match scripts[place] {
                action if action.only_looks() => return None,
                Action::Send { .. } | Action::Receive { .. } => {
                    events.matched[place] = self.variable();
                    self.after(here, events.matched[place], None);
                }
                Action::Join { instance, .. } => {
                    events.matched[place] = collectives[instance as usize];
                    self.after(here, events.matched[place], None);
                }
                Action::Wait(distance) => {
                    let post = place.back(distance);
                    let hold = if let Action::Send { hold, .. } = scripts[post] { hold } else { Hold::Yes };
                    if hold != Hold::No {
                        let passed = self.variable();
                        self.after(here, passed, None);
                        self.clauses.push(vec![!here, !events.matched[post], passed]);
                        if hold == Hold::Yes {
                            self.after(events.matched[post], passed, None);
                        } else {
                            self.decisions.push((passed, Decision::Buffer(post)));
                        }
                        events.finished[place.rank as usize] = passed;
                    }
                }
                Action::WaitAny(_) | Action::Probe { .. } => return None,
            }
        }
        self.pass_branches(branches, None, &mut events);
        for (instance, ends) in scripts.collectives.iter().zip(collectives) {
            let once_all_join = instance.joins.iter().map(|&join| !events.reached[join]).chain([ends]);
            self.clauses.push(if can_end(scripts, instance) { once_all_join.collect() } else { vec![!ends] });
        }
        Some(events)
    }

    /// Gives each receive and message that might match, with the literal that says that they do.
    fn matches(
        &mut self,
        scripts: &Scripts,
        events: &Events,
        (streams, candidates): (&Streams, Vec<Candidate>),
        most_pairs: usize,
        budget: &Budget,
    ) -> Option<Vec<(Place, Place, Lit)>> {
        let mut pairs = Vec::new();
        for Candidate { receive, send, rivals } in candidates {
            let (pair, this) = (self.variable(), events.matched[receive]);
            self.clauses.push(vec![!pair, events.matched[send]]);
            self.after(events.reached[send], this, Some(pair));
            self.after(this, events.matched[send], Some(pair));
            // Older receives that fit the message, and older messages that fit the receive, are matched first.
            let rivals = rivals.into_iter().flatten().map(|index| Place { index, ..receive });
            for first in rivals.chain(streams.older(scripts, receive, send)) {
                self.after(events.matched[first], this, Some(pair));
            }
            if scripts[receive].is_wildcard() {
                self.decisions.push((pair, Decision::Match { receive, send }));
            }
            pairs.push((receive, send, pair));
            if self.edges.len() > 8 * most_pairs || budget.is_overdue() {
                return None;
            }
        }
        let mut partners = scripts.table(Vec::new());
        for &(receive, send, pair) in &pairs {
            partners[receive].push(pair);
            partners[send].push(pair);
        }
        for post in sends_and_receives(scripts) {
            self.exactly_one_if(events.matched[post], &partners[post]);
        }
        Some(pairs)
    }

    /// At most one of `choices` holds, and one if `condition` does.
    fn exactly_one_if(&mut self, condition: Lit, choices: &[Lit]) {
        self.clauses.push(choices.iter().copied().chain([!condition]).collect());
        choices.iter().copied().reduce(|any_before, choice| {
            let any = self.variable();
            self.clauses.extend([vec![!any_before, !choice], vec![!any_before, any], vec![!choice, any]]);
            any
        });
    }

    /// No receive waits while a message that it accepts does.
    fn nothing_is_left_to_match(&mut self, scripts: &Scripts, events: &Events) {
        let mut waiting = FxHashMap::default();
        for place in scripts.places() {
            if let Action::Receive { pattern, on, .. } = scripts[place] {
                let any = *waiting.entry((place.rank, on, pattern)).or_insert_with(|| self.variable());
                self.clauses.push(vec![!events.reached[place], events.matched[place], any]);
            }
        }
        for place in scripts.places() {
            if let Action::Send { to, on, tag, .. } = scripts[place] {
                let patterns = Pattern::accepting(place.rank, tag).into_iter();
                let receives = patterns.filter_map(|pattern| waiting.get(&(to, on, pattern)));
                self.clauses.extend(receives.map(|&any| vec![!events.reached[place], events.matched[place], !any]));
            }
        }
    }
}

fn sends_and_receives(scripts: &Scripts) -> impl Iterator<Item = Place> {
    scripts.places().filter(|&place| matches!(scripts[place], Action::Send { .. } | Action::Receive { .. }))
}

fn truncates(receive: Action, send: Action) -> bool {
    matches!((receive, send), (Action::Receive { capacity, .. }, Action::Send { bytes, .. }) if bytes > capacity)
}

fn can_end(scripts: &Scripts, instance: &CollectiveInstance) -> bool {
    let all_join = instance.joins.len() == instance.members as usize;
    all_join && scripts.calls_agree(instance) && instance.disagreement.is_none()
}
