//! Fans: loops in which the root, rank 0, exchanges the same messages with each other rank in turn, as when it hands out
//! the input or collects the timings. They are the only messages that need not go to a neighbour.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::recorded::Recorded;
use crate::{MAX_TAG, Op, Pattern, Programs};

/// With fewer ranks, every rank is the root's neighbour.
const FEWEST_RANKS: usize = 4;

/// The messages between the root and one rank, in one direction and with one tag.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Channel {
    rank: u32,
    is_to_root: bool,
    tag: u32,
}

/// Numbers the messages of each channel.
#[derive(Default)]
struct Counter(FxHashMap<Channel, u64>);

impl Counter {
    /// The message that `op` of `rank` sends, receives or probes for, if the root has part in it.
    fn message(&mut self, rank: u32, op: &Op) -> Option<(Channel, u64)> {
        let (from, to, tag) = match *op {
            Op::Send { to, tag, .. } => (rank, to, tag),
            Op::Recv { pattern: Pattern { from, tag }, .. } | Op::Probe(Pattern { from, tag }) => (from?, rank, tag?),
            _ => return None,
        };
        let channel = ((from == 0) != (to == 0)).then_some(Channel { rank: from + to, is_to_root: to == 0, tag })?;
        let count = self.0.entry(channel).or_default();
        let nth = *count;
        *count += u64::from(!matches!(op, Op::Probe(_)));
        Some((channel, nth))
    }
}

#[derive(Default)]
pub struct Fans {
    /// For each fan, the root's turn with each rank, as a range of its operations by their number.
    pub turns: Vec<Vec<Range<usize>>>,
    /// The tag that each message of a fan gets in place of its own, which may have been the number of a rank.
    tags: FxHashMap<(Channel, u64), u32>,
}

/// Tells which operations of one rank belong to fans. It must be shown all of them, in order.
pub struct Marks<'a> {
    fans: &'a Fans,
    rank: u32,
    counter: Counter,
}

impl Marks<'_> {
    pub fn tag_of(&mut self, op: &Op) -> Option<u32> {
        if self.fans.turns.is_empty() {
            return None;
        }
        self.fans.tags.get(&self.counter.message(self.rank, op)?).copied()
    }
}

impl Fans {
    pub fn marks(&self, rank: u32) -> Marks<'_> {
        Marks { fans: self, rank, counter: Counter::default() }
    }

    /// All the fans of a run.
    pub fn find(recorded: &Recorded) -> Fans {
        let (mut fans, others) = (Fans::default(), recorded.trace.ranks() as usize - 1);
        if recorded.has_wildcards || others + 1 < FEWEST_RANKS {
            return fans;
        }
        // The root's operations that communicate, with their numbers. Those that cannot be in a fan have no message.
        let mut counter = Counter::default();
        let communicates =
            |op: &Op| matches!(op, Op::Send { .. } | Op::Recv { .. } | Op::Probe(_) | Op::Collective(..));
        let posts = recorded.trace.ops(0).enumerate().filter(|(_, (op, _))| communicates(op));
        let posts = Vec::from_iter(posts.map(|(number, (op, _))| (number, counter.message(0, &op))));
        let peer = |index: usize| posts.get(index)?.1.map(|(channel, _)| channel.rank);
        let is_to_root = |index: usize| posts[index].1.map(|(channel, _)| channel.is_to_root);
        let same_peer = |from: usize| (from..posts.len()).take_while(|&index| peer(index) == peer(from)).count();
        let mut next = 0;
        while next < posts.len() {
            // The first turn may follow other messages with its rank, so the second gives the length of a turn.
            let second = next + same_peer(next);
            let length = same_peer(second).min(second - next).max(1);
            let start = second - length;
            let firsts = (0..others).map(|turn| start + turn * length);
            let mut seen = FxHashSet::default();
            let is_a_turn = |first: usize| {
                let is_alike = |step: usize| {
                    peer(first + step) == peer(first) && is_to_root(first + step) == is_to_root(start + step)
                };
                peer(first).is_some_and(|rank| seen.insert(rank)) && (0..length).all(is_alike)
            };
            if !firsts.clone().all(is_a_turn) {
                next = second;
                continue;
            }
            let last = start + others * length - 1;
            for (step, (_, message)) in posts[start..=last].iter().enumerate() {
                fans.tags.extend(message.map(|message| (message, MAX_TAG - (step % length) as u32)));
            }
            let end_of = |first: usize| if first + length > last { posts[last].0 + 1 } else { posts[first + length].0 };
            fans.turns.push(firsts.map(|first| posts[first].0..end_of(first)).collect());
            next = last + 1;
        }
        fans
    }
}
