//! A trace as one path through a program's branches, after Khanna, Sharma, Rodríguez and Purandare's Hermes.
//!
//! The trace is the program's under every matching that takes the branches the same way. So the solver can look for a
//! fault among all of those, and for a matching that takes one branch the other way.

use modelcheck::{Answer, Budget};
use traces::CollectiveKind;

use super::actions::Action;
use super::formula::Goal;
use super::{Decision, Matching, Place, Trace, sat};

/// A branch that a rank has taken one way.
pub struct Branch {
    /// The action that follows it, or the end of the rank.
    pub before: Place,
    /// It goes the other way if all receives of one of these lists take the messages beside them.
    pub contrary: Vec<Vec<(Place, Place)>>,
}

impl Trace {
    fn matching_for(&self, goal: Goal, branches: &[Branch], budget: &Budget) -> Answer<Matching> {
        sat::solve(self, goal, branches, budget).map(|all| all.iter().filter_map(Decision::matched).collect())
    }

    /// The matches of a run that has a fault, and takes all `branches` that it reaches as they were. Those must be in
    /// the order of their places. This gives up where the solver does.
    pub fn fault_on_path(&self, branches: &[Branch], budget: &Budget) -> Answer<Matching> {
        self.matching_for(Goal::Fault, branches, budget)
    }

    /// Likewise, the matches of the start of a run in which the branch at `index` goes the other way. Of each list in
    /// `passed`, one branch must have been passed.
    pub fn divergence(
        &self,
        branches: &[Branch],
        index: usize,
        passed: &[Vec<usize>],
        budget: &Budget,
    ) -> Answer<Matching> {
        self.matching_for(Goal::Divergence(index, passed), branches, budget)
    }

    /// For each rank, the index of the first action that may bring it other data under another matching. What it sends
    /// before that is the same in all runs.
    pub fn first_uncertain(&self) -> Vec<u32> {
        let mut first = vec![u32::MAX; self.scripts.actions.len()];
        loop {
            let (before, is_after) =
                (first.clone(), |first: &[u32], post: Place| post.index > first[post.rank as usize]);
            for place in self.scripts.places() {
                let is_uncertain = || match self.scripts[place] {
                    wildcard if wildcard.is_wildcard() && self.senders(place).nth(1).is_some() => true,
                    Action::Receive { .. } => self.messages(place).any(|send| is_after(&first, send)),
                    Action::Join { instance, kind, .. } if kind != CollectiveKind::Barrier => {
                        self.scripts.collectives[instance as usize].joins.iter().any(|&join| is_after(&first, join))
                    }
                    _ => false,
                };
                if place.index < first[place.rank as usize] && is_uncertain() {
                    first[place.rank as usize] = place.index;
                }
            }
            if first == before {
                return first;
            }
        }
    }
}
