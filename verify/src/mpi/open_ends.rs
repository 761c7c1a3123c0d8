//! Which ranks may yet finish, if the trace does not show all that some of them will do.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use traces::Pattern;

use super::actions::{Action, Hold, Place};
use super::scripts::Scripts;
use super::world::World;

/// What a test, a probe or a wait for any request is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Awaited {
    /// The end of this post.
    Post(Place),
    /// A message with this pattern on this communicator.
    Message(Pattern, u32),
    /// Something that has happened already.
    Nothing,
}

impl World {
    pub(super) fn ranks_at_open_ends(&self, scripts: &Scripts) -> Vec<u32> {
        let has_happened = |rank: u32, awaited: &Awaited| match *awaited {
            Awaited::Post(post) => self.ranks[rank as usize].is_complete(post),
            Awaited::Message(pattern, on) => self.may_find(rank, on, pattern),
            Awaited::Nothing => true,
        };
        let is_open = |place: &Place| {
            scripts.open_ends.contains(place)
                && scripts.guards.get(place).is_none_or(|all| all.iter().any(|it| has_happened(place.rank, it)))
        };
        self.places().filter(is_open).map(|place| place.rank).collect()
    }

    /// Where those ranks stand that wait, and that no rank at an open end can release, however it goes on.
    pub(super) fn stuck(&self, scripts: &Scripts) -> Vec<Place> {
        let mut free = BTreeSet::from_iter(self.ranks_at_open_ends(scripts));
        let is_waiting = |place: &Place| scripts.get(*place).is_some() && !free.contains(&place.rank);
        let mut stuck: Vec<_> = self.places().filter(is_waiting).collect();
        let mut known = 0;
        while known < free.len() {
            known = free.len();
            stuck.retain(|&wait| !(self.may_be_released(scripts, wait, &free) && free.insert(wait.rank)));
        }
        stuck
    }

    /// Whether one of the `free` ranks, of which there is at least one, could end this wait. In doubt the answer is yes.
    fn may_be_released(&self, scripts: &Scripts, wait: Place, free: &BTreeSet<u32>) -> bool {
        let awaited = if let Action::Wait(distance) = scripts[wait] { wait.back(distance) } else { wait };
        match scripts[awaited] {
            _ if scripts.guards.contains_key(&wait) => true,
            Action::Join { hold: Hold::No | Hold::Undecided, .. } => true,
            Action::Join { instance, .. } => {
                let joins = &scripts.collectives[instance as usize].joins;
                joins.iter().all(|&join| self.has_passed(join) || free.contains(&join.rank))
            }
            wildcard if wildcard.is_wildcard() => true,
            other => other.peer().is_none_or(|peer| free.contains(&peer)),
        }
    }
}
