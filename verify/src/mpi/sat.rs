//! Solves a [`Formula`], and refines it until no event of the solution is its own cause.

use std::collections::VecDeque;

use batsat::{BasicCallbacks, BasicSolver, Lit, SolverInterface, lbool};
use modelcheck::{Answer, Budget};

use super::formula::{Edge, Formula, Goal};
use super::{Branch, Decision, Trace};

/// The memory that a possible match takes, in the formula and in the solver.
const BYTES_PER_PAIR: u64 = 2000;
/// With more possible matches than this, the solver would get nowhere.
const MOST_PAIRS: u64 = 1 << 20;

/// The decisions of a run that reaches `goal`, in no order. The ranks pass `branches` only as they did.
pub fn solve(trace: &Trace, goal: Goal, branches: &[Branch], budget: &Budget) -> Answer<Vec<Decision>> {
    let most_pairs = (budget.bytes / BYTES_PER_PAIR).min(MOST_PAIRS) as usize;
    let Some(mut formula) = Formula::of(trace, goal, branches, most_pairs, budget) else { return Answer::NotFound };
    let (mut callbacks, limit) = (BasicCallbacks::new(), *budget);
    callbacks.set_stop(move || limit.is_overdue());
    let mut solver = BasicSolver::new(Default::default(), callbacks);
    (0..formula.variables).for_each(|_| _ = solver.new_var_default());
    while !budget.is_overdue() {
        for mut clause in formula.clauses.drain(..) {
            if budget.is_overdue() {
                return Answer::NotFound;
            }
            solver.add_clause_reuse(&mut clause);
        }
        match solver.solve_limited(&[]) {
            answer if answer == lbool::FALSE => return Answer::Complete,
            answer if answer == lbool::TRUE => {}
            _ => break,
        }
        let holds = |literal: Lit| solver.value_lit(literal) == lbool::TRUE;
        let in_force = formula.edges.iter().filter(|edge| holds(edge.when.unwrap_or(edge.effect)));
        let Some(clauses) = Order::of(formula.variables, in_force).clauses_against_cycles(budget) else { break };
        formula.clauses = clauses;
        if formula.clauses.is_empty() {
            let taken = formula.decisions.iter().filter(|decision| holds(decision.0));
            return Answer::Found(taken.map(|decision| decision.1).collect());
        }
    }
    Answer::NotFound
}

/// The events of a solution that have not been put in order yet.
struct Order<'f> {
    /// By event, the edges that lead to it.
    causes: Vec<Vec<&'f Edge>>,
    effects: Vec<Vec<usize>>,
    /// By event, how many of its causes are left, or `None` once it is in order.
    unordered: Vec<Option<usize>>,
}

fn number(event: Lit) -> usize {
    event.var().idx() as usize
}

impl<'f> Order<'f> {
    fn of(events: u32, edges: impl Iterator<Item = &'f Edge>) -> Self {
        let (mut causes, mut effects) = (vec![Vec::new(); events as usize], vec![Vec::new(); events as usize]);
        for edge in edges {
            causes[number(edge.effect)].push(edge);
            effects[number(edge.cause)].push(number(edge.effect));
        }
        Order { unordered: causes.iter().map(|causes| Some(causes.len())).collect(), causes, effects }
    }

    /// Takes an event away, and all that then has no cause left.
    fn remove(&mut self, event: usize) {
        let mut free = vec![event];
        while let Some(event) = free.pop() {
            if self.unordered[event].take().is_some() {
                for &effect in &self.effects[event] {
                    self.unordered[effect] = self.unordered[effect].map(|left| left - 1);
                    free.extend((self.unordered[effect] == Some(0)).then_some(effect));
                }
            }
        }
    }

    /// `None` if time runs out.
    fn clauses_against_cycles(mut self, budget: &Budget) -> Option<Vec<Vec<Lit>>> {
        let (mut clauses, events) = (Vec::new(), 0..self.causes.len());
        for event in events.clone() {
            if self.unordered[event] == Some(0) {
                self.remove(event);
            }
        }
        for start in events {
            while self.unordered[start].is_some() {
                if budget.is_overdue() {
                    return None;
                }
                // Every event that is left has a cause that is left, so going back leads into a cycle.
                let (mut event, mut passed) = (start, rustc_hash::FxHashSet::default());
                while passed.insert(event) {
                    event = number(self.causes_left(event).next().expect("it would have been removed").cause);
                }
                clauses.push(self.clause_against_cycle_through(event));
                self.remove(event);
            }
        }
        Some(clauses)
    }

    fn causes_left(&self, event: usize) -> impl Iterator<Item = &'f Edge> {
        self.causes[event].iter().copied().filter(|edge| self.unordered[number(edge.cause)].is_some())
    }

    /// The clause that forbids a cycle. It picks the cycle that rests on the fewest matches, so that the clause
    /// rules out the most.
    fn clause_against_cycle_through(&self, event: usize) -> Vec<Lit> {
        let (mut leads_on, mut queue) = (rustc_hash::FxHashMap::<usize, &Edge>::default(), VecDeque::new());
        let mut at = event;
        while !leads_on.contains_key(&event) {
            self.causes_left(at)
                .for_each(|edge| if edge.when.is_none() { queue.push_front(edge) } else { queue.push_back(edge) });
            let edge =
                std::iter::from_fn(|| queue.pop_front()).find(|edge| !leads_on.contains_key(&number(edge.cause)));
            let edge = edge.expect("the event is on a cycle");
            at = number(edge.cause);
            leads_on.insert(at, edge);
        }
        let first = leads_on[&event];
        let next = |edge: &&Edge| (number(edge.effect) != event).then(|| leads_on[&number(edge.effect)]);
        let cycle = std::iter::successors(Some(first), next);
        let clause: Vec<_> = cycle.filter_map(|edge| Some(!edge.when?)).collect();
        if clause.is_empty() { vec![!first.cause] } else { clause }
    }
}
