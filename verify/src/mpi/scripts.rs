//! The ranks' programs as posts and waits, which is all that matters for matching.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use traces::{CollectiveKind, Op, Outline, Pattern, Programs, Request, SendMode};

use super::Buffering;
use super::actions::{self, Action, Hold, Place, Table};
use super::open_ends::Awaited;
use super::sizes::{self, Call, Disagreement};
use super::wildcard_classes::WildcardClasses;

/// One call of a collective, on all its ranks.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CollectiveInstance {
    pub members: u32,
    /// The calls of its members. There are fewer if some never call it.
    pub joins: Vec<Place>,
    /// For a scan, the call of each member in order, if it makes one.
    pub by_member: Vec<Option<Place>>,
    /// The rank that comes first in its communicator.
    pub first_member: u32,
    /// Two of its calls whose sizes do not go together.
    pub disagreement: Option<Disagreement>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scripts {
    pub actions: Vec<Vec<Action>>,
    /// For each action, the cursor of the operation that it is part of.
    pub cursors: Vec<Vec<u64>>,
    pub collectives: Vec<CollectiveInstance>,
    pub classes: WildcardClasses,
    /// A request that its rank never waits for.
    pub leak: Option<Place>,
    /// A rank that stands at one of these may yet do anything.
    pub open_ends: BTreeSet<Place>,
    /// The open ends at which the rank does something else only if one of these has happened.
    pub guards: BTreeMap<Place, Vec<Awaited>>,
    /// Whether any collective may let a rank leave early.
    pub is_loose: bool,
}

impl Index<Place> for Scripts {
    type Output = Action;

    fn index(&self, place: Place) -> &Action {
        &self.actions[place.rank as usize][place.index as usize]
    }
}

impl Scripts {
    pub fn of(programs: &impl Programs, outline: &Outline, buffering: Buffering) -> Scripts {
        let (mut scripts, mut instance_of) = (Scripts::default(), FxHashMap::default());
        for rank in 0..programs.ranks() {
            let (mut actions, mut cursors) = (Vec::new(), Vec::new());
            let (mut slots, mut calls) = (vec![None; programs.slots(rank) as usize], FxHashMap::default());
            // The pool's posts, and how many of them no wait has accounted for.
            let (mut pool, mut uncollected, mut cursor) = (Vec::new(), 0, 0);
            let mut is_open_ended = false;
            while let Some((op, next)) = programs.op(rank, cursor) {
                let (index, is_pooled) = (actions.len() as u32, |request| request == Request::Pooled);
                let post = match op {
                    Op::Send { to, tag, bytes, mode, request } => {
                        let ((on, own), hold) = (programs.origin_of_tag(tag), hold(mode, buffering));
                        let tag = own.expect("a message has a tag");
                        Some((Action::Send { to, on, tag, bytes, hold, is_pooled: is_pooled(request) }, request))
                    }
                    Op::Recv { pattern, capacity, request } => {
                        let ((pattern, on), is_pooled) = (as_written(pattern, programs), is_pooled(request));
                        Some((Action::Receive { pattern, on, pin: None, capacity, is_pooled }, request))
                    }
                    Op::Collective(call, request) => {
                        let group = call.on.group.checked_sub(1).map(|group| &outline.groups[group as usize]);
                        let number: &mut u32 = calls.entry((call.on.group, call.on.serial)).or_default();
                        *number += 1;
                        let new = scripts.collectives.len() as u32;
                        let instance = *instance_of.entry((call.on.group, call.on.serial, *number)).or_insert(new);
                        if instance == new {
                            let members = group.map_or(programs.ranks(), |group| group.len() as u32);
                            let first_member = group.map_or(0, |group| group[0]);
                            scripts.collectives.push(CollectiveInstance {
                                members,
                                first_member,
                                ..Default::default()
                            });
                        }
                        let CollectiveInstance { joins, by_member, members, .. } =
                            &mut scripts.collectives[instance as usize];
                        joins.push(Place { rank, index });
                        if matches!(call.kind, CollectiveKind::Scan | CollectiveKind::Exscan) {
                            by_member.resize(*members as usize, None);
                            by_member[group.map_or(rank, |_| call.on.member) as usize] = Some(Place { rank, index });
                        }
                        let root =
                            call.kind.has_root().then(|| group.map_or(call.root, |group| group[call.root as usize]));
                        let (kind, is_pooled) = (call.kind, is_pooled(request));
                        Some((Action::Join { instance, kind, root, hold: Hold::Yes, is_pooled }, request))
                    }
                    _ => None,
                };
                match (op, post) {
                    (_, Some((action, Request::Blocking))) => actions.extend([action, Action::Wait(1)]),
                    (_, Some((action, request))) => {
                        actions.push(action);
                        if let Request::Slot(slot) = request {
                            slots[slot as usize] = Some(index);
                        } else {
                            pool.push(index);
                            uncollected += 1;
                        }
                    }
                    // An access to a file has no action, since it waits for no other rank.
                    (Op::Wait(slot), _) => {
                        actions.extend(slots[slot as usize].take().map(|post| Action::Wait(index - post)))
                    }
                    (Op::WaitAny, _) if uncollected > 1 => {
                        uncollected -= 1;
                        actions.push(Action::WaitAny(uncollected));
                    }
                    (Op::WaitAny | Op::WaitAll, _) => {
                        actions.extend((index..).zip(pool.drain(..)).map(|(wait, post)| Action::Wait(wait - post)));
                        uncollected = 0;
                    }
                    // A probe needs no action if the blocking receive that follows it waits for the same message.
                    (Op::Probe(pattern), _) if !receives(programs.op(rank, next), pattern) => {
                        let (pattern, on) = as_written(pattern, programs);
                        actions.push(Action::Probe { pattern, on })
                    }
                    _ => {}
                }
                if programs.is_open_ended(rank, cursor) || is_open_ended {
                    scripts.open_ends.extend((index..actions.len() as u32).map(|index| Place { rank, index }));
                    // A probe that has no action of its own leaves this to its receive.
                    is_open_ended = index as usize == actions.len();
                }
                cursors.resize(actions.len(), cursor);
                cursor = next;
            }
            let end = Place { rank, index: actions.len() as u32 };
            scripts.open_ends.extend(programs.is_open_ended(rank, cursor).then_some(end));
            scripts.leak = scripts.leak.or(pool.last().map(|&index| Place { rank, index }));
            scripts.actions.push(actions);
            scripts.cursors.push(cursors);
        }
        // Where kinds differ, the ranks' calls are out of step. That is the fault to name, and their sizes mean nothing.
        if scripts.collectives.iter().all(|instance| scripts.calls_agree(instance)) {
            for instance in 0..scripts.collectives.len() {
                scripts.collectives[instance].disagreement =
                    scripts.disagreement(&scripts.collectives[instance], programs);
            }
        }
        Scripts { classes: WildcardClasses::of(&scripts.actions), ..scripts }
    }

    /// Whether all calls of a collective are of one kind and root.
    pub fn calls_agree(&self, instance: &CollectiveInstance) -> bool {
        instance.joins.iter().all(|&join| self[join].agrees_with(&self[instance.joins[0]]))
    }

    fn disagreement(&self, instance: &CollectiveInstance, programs: &impl Programs) -> Option<Disagreement> {
        let call = |&place: &Place| match programs.op(place.rank, self.cursor(place)) {
            Some((Op::Collective(arguments, _), _)) => Call { place, arguments },
            _ => unreachable!("a join stands for a collective"),
        };
        sizes::disagreement(&mut instance.joins.iter().map(call).collect::<Vec<_>>())
    }

    /// The action at `place`, unless that is the end of its rank.
    pub fn get(&self, place: Place) -> Option<Action> {
        self.actions[place.rank as usize].get(place.index as usize).copied()
    }

    pub fn cursor(&self, place: Place) -> u64 {
        self.cursors[place.rank as usize][place.index as usize]
    }

    /// Whether `post` is of a call that also waits for it.
    pub fn blocks(&self, post: Place) -> bool {
        self.cursors[post.rank as usize].get(post.index as usize + 1) == Some(&self.cursor(post))
    }

    /// The communicator and the pattern of a receive.
    pub fn filter(&self, receive: Place) -> (u32, Pattern) {
        let Action::Receive { on, pattern, .. } = self[receive] else { unreachable!("it is a receive") };
        (on, pattern)
    }

    pub fn pattern(&self, receive: Place) -> Pattern {
        self.filter(receive).1
    }

    /// Whether `send` is a message that `receive` accepts.
    pub fn fits(&self, receive: Place, send: Place) -> bool {
        match (self[receive], self[send]) {
            (Action::Receive { pattern, on, .. }, Action::Send { to, on: sent_on, tag, .. }) => {
                (to, sent_on) == (receive.rank, on) && pattern.accepts(send.rank, tag)
            }
            _ => false,
        }
    }

    /// Rank by rank, in order.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        actions::places(&self.actions)
    }

    /// Something for each action.
    pub fn table<T: Clone>(&self, value: T) -> Table<T> {
        Table::filled(&self.actions, value)
    }
}

/// A pattern with the tag that the program gave, and its communicator.
fn as_written(pattern: Pattern, programs: &impl Programs) -> (Pattern, u32) {
    let (on, tag) = pattern.tag.map_or((0, None), |tag| programs.origin_of_tag(tag));
    (Pattern { tag, ..pattern }, on)
}

fn hold(mode: SendMode, buffering: Buffering) -> Hold {
    match (mode, buffering) {
        (SendMode::Synchronous, _) | (SendMode::Standard, Buffering::Zero) => Hold::Yes,
        (SendMode::Buffered, _) | (SendMode::Standard, Buffering::Infinite) => Hold::No,
        (SendMode::Standard, Buffering::Any) => Hold::Undecided,
    }
}

fn receives(next: Option<(Op, u64)>, probed: Pattern) -> bool {
    matches!(next, Some((Op::Recv { pattern, request: Request::Blocking, .. }, _)) if pattern == probed)
}
