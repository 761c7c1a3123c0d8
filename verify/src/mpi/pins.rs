//! Questions about a trace whose program can be run again.
//!
//! The trace is only known to be the program's as long as wildcards match as they did. So each question keeps the
//! matches of a run, or changes just one of them.

use std::collections::{BTreeMap, BTreeSet};

use modelcheck::fingerprint;

use super::actions::{Action, Hold};
use super::world::World;
use super::{Awaited, Decision, Place, Trace};

/// The sender that each of some wildcards takes.
pub type Matching = BTreeMap<Place, u32>;

/// What happens under a given matching, in a trace whose sends are all buffered or all unbuffered.
#[derive(Default)]
pub struct Course {
    /// The matches that happen, in order.
    pub decisions: Vec<Decision>,
    /// A wildcard waits for its sender, although another's message is there.
    pub is_held_back: bool,
    /// The ranks that have come to an open end.
    pub going_on: Vec<u32>,
    /// Where the others stand that have not finished.
    pub waiting: Vec<Place>,
}

/// The start of a run.
#[derive(Clone)]
pub struct Prefix {
    /// Its matches.
    pub matches: Matching,
    /// The index of each rank's next action.
    pub next: Vec<u32>,
}

/// A run in which one rank has stopped, and the others have come as far as they can.
pub struct Halted {
    world: World,
    rank: u32,
}

impl World {
    fn into_prefix(self) -> Prefix {
        let next = self.places().map(|place| place.index).collect();
        Prefix { next, matches: self.into_decisions().iter().filter_map(Decision::matched).collect() }
    }
}

impl Halted {
    /// Whether the rank that has stopped would see that `awaited` has happened.
    pub fn sees(&mut self, awaited: Awaited) -> bool {
        match awaited {
            Awaited::Post(post) => self.world.ranks[post.rank as usize].is_complete(post),
            Awaited::Message(pattern, on) => self.world.finds(self.rank, on, pattern),
            Awaited::Nothing => true,
        }
    }

    /// All that has happened.
    pub fn into_prefix(self) -> Prefix {
        self.world.into_prefix()
    }
}

impl Course {
    /// Each wildcard that is matched and its sender, in order.
    pub fn matches(&self) -> impl DoubleEndedIterator<Item = (Place, u32)> {
        self.decisions.iter().filter_map(Decision::matched)
    }
}

impl Trace {
    /// Equal for traces with the same actions and pins.
    pub fn structure_hash(&self) -> u128 {
        fingerprint(&(&self.scripts.actions, &self.scripts.open_ends, &self.scripts.guards))
    }

    /// The first action of `rank` that is not the same in `other`.
    pub fn first_difference(&self, other: &Trace, rank: u32) -> Option<Place> {
        let (ours, theirs) = (&self.scripts.actions[rank as usize], other.scripts.actions.get(rank as usize)?);
        let index = ours.iter().zip(theirs).take_while(|(one, other)| one == other).count() as u32;
        (ours != theirs).then_some(Place { rank, index })
    }

    /// The messages that `receive` might take. Some may be out of its reach. It is empty if that is no receive.
    pub fn messages(&self, receive: Place) -> impl Iterator<Item = Place> {
        let senders = self.causes.senders.get(receive.rank as usize).into_iter().flatten();
        let sends = senders.flat_map(|&(rank, ref sends)| sends.iter().map(move |&index| Place { rank, index }));
        sends.filter(move |&send| self.scripts.fits(receive, send) && self.causes.is_in_time(send, receive))
    }

    /// The ranks whose messages the wildcard `receive` might take. Some may be out of its reach.
    pub fn senders(&self, receive: Place) -> impl Iterator<Item = u32> {
        let fits = move |&(rank, ref sends): &(u32, Vec<u32>)| {
            let sends = sends.iter().map(|&index| Place { rank, index });
            let mut in_time = sends.take_while(|&send| self.causes.is_in_time(send, receive));
            in_time.any(|send| self.scripts.fits(receive, send)).then_some(rank)
        };
        self.causes.senders[receive.rank as usize].iter().filter_map(fits)
    }

    /// Plays the trace under `matching`. A wildcard that it lacks takes the sender of least `cost` that it can.
    pub fn course<C: Ord>(&self, matching: &Matching, cost: impl Fn(Place, u32) -> C) -> Course {
        let mut world = World::new(&self.scripts, true);
        loop {
            self.take_all(&mut world, |receive, source| matching.get(&receive) == Some(&source));
            let free = world.first_match(&self.scripts, |_, receive, _| !matching.contains_key(&receive));
            let Some((receive, _)) = free else { break };
            let cheapest = world.offers(&self.scripts, receive).into_iter().min_by_key(|send| cost(receive, send.rank));
            if !cheapest.is_some_and(|send| world.take(&self.scripts, Decision::Match { receive, send })) {
                break;
            }
        }
        let (is_held_back, going_on) = (world.can_match(&self.scripts), world.ranks_at_open_ends(&self.scripts));
        let waits = |place: &Place| self.scripts.get(*place).is_some() && !going_on.contains(&place.rank);
        let waiting = world.places().filter(waits).collect();
        Course { decisions: world.into_decisions(), is_held_back, going_on, waiting }
    }

    /// All of `matching` that can happen before `receive` matches, and the senders that it can take then.
    pub fn alternatives(&self, matching: &Matching, receive: Place) -> (Prefix, Vec<u32>) {
        let mut world = World::new(&self.scripts, true);
        self.take_all(&mut world, |other, source| other != receive && matching.get(&other) == Some(&source));
        let sources = world.offers(&self.scripts, receive).iter().map(|send| send.rank).collect();
        (world.into_prefix(), sources)
    }

    /// All of `matching` that can happen while a rank stays at `place`.
    pub fn halted(&self, matching: &Matching, place: Place) -> Halted {
        let mut world = World::up_to(&self.scripts, true, Some(place));
        self.take_all(&mut world, |receive, source| matching.get(&receive) == Some(&source));
        Halted { world, rank: place.rank }
    }

    /// How far the ranks come by `decisions`.
    pub fn prefix_of(&self, decisions: &[Decision]) -> Prefix {
        World::new(&self.scripts, true).follow(&self.scripts, decisions.into()).into_prefix()
    }

    fn take_all(&self, world: &mut World, is_wanted: impl Fn(Place, u32) -> bool) {
        while let Some((receive, send)) = world.first_match(&self.scripts, |_, at, sender| is_wanted(at, sender))
            && world.take(&self.scripts, Decision::Match { receive, send })
        {}
    }

    /// Finds a send that can be buffered without losing any run. A pinned wildcard for which another message waits
    /// cannot stay unmatched, so its pinned sender must get as far as sending. So must the rank that this sender waits
    /// for, and so on. If that chain ends at a blocked send, the send must have been buffered.
    pub(super) fn send_that_a_pin_needs(&self, world: &mut World) -> Option<Place> {
        let is_pinned = |_: &World, receive, _| self.scripts[receive].peer().is_some();
        let (mut post, _) = self.is_pinned.then(|| world.first_match(&self.scripts, is_pinned))??;
        let mut chain = BTreeSet::new();
        loop {
            let rank = self.rank_that_must_go_on(world, post).filter(|&rank| chain.insert(rank))?;
            let wait = world.place_of(rank);
            let Action::Wait(distance) = self.scripts.get(wait)? else { return None };
            post = wait.back(distance);
            if world.is_undecided(post) {
                return Some(post);
            }
        }
    }

    /// The rank that must act for `post` to complete, if one is known.
    fn rank_that_must_go_on(&self, world: &World, post: Place) -> Option<u32> {
        match self.scripts[post] {
            Action::Send { to, .. } => Some(to).filter(|&to| world.ranks[to as usize].wildcards == 0),
            Action::Join { hold: Hold::No | Hold::Undecided, .. } => None,
            Action::Join { instance, .. } => {
                let mut joins = self.scripts.collectives[instance as usize].joins.iter();
                joins.find(|&&join| !world.has_passed(join)).map(|join| join.rank)
            }
            receive => receive.peer().filter(|&rank| world.open_posts(rank).all(|send| !self.scripts.fits(post, send))),
        }
    }
}
