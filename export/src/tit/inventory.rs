//! What writing one rank needs to know of all the others.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use traces::{Communicator, Op, Pattern, Programs, Unmodelled};

/// The source, destination and tag of messages that match in order. `None` is a wildcard.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Channel {
    pub from: Option<u32>,
    pub to: u32,
    pub tag: Option<Tag>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tag {
    Own(u32),
    /// That of the collective with this serial.
    Collective(u32),
}

/// Indexes a pair of counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Send,
    Receive,
}

impl Channel {
    pub fn between(from: u32, to: u32, tag: Tag) -> Self {
        Self { from: Some(from), to, tag: Some(tag) }
    }

    pub fn accepted(pattern: Pattern, to: u32) -> Self {
        Self { from: pattern.from, to, tag: pattern.tag.map(Tag::Own) }
    }
}

#[derive(Default)]
pub struct Inventory {
    /// The sends and the receives of each channel.
    posts: HashMap<Channel, [u64; 2]>,
    /// The ranks that receive with a wildcard, so that it is not known which send a receive matches.
    pub wildcard_ranks: HashSet<u32>,
    pub has_wildcard_tags: bool,
    pub tags: BTreeSet<u32>,
    pub longest_send: u64,
    /// The operations that plain TiT has no action for, by the start of their functions' names.
    pub beyond_tit: BTreeMap<String, Unmodelled>,
    /// If the trace is cut, how many ranks reach the collective of each group and serial.
    callers: Option<HashMap<(u32, u32), u32>>,
}

impl Inventory {
    pub fn take(programs: &impl Programs, is_cut: bool) -> Self {
        let mut inventory = Self { callers: is_cut.then(HashMap::new), ..Self::default() };
        for rank in 0..programs.ranks() {
            for (op, cursor) in programs.ops(rank) {
                let name = match op {
                    Op::Remote(..) => "MPI_Win",
                    Op::File(..) => "MPI_File",
                    _ => {
                        inventory.add(rank, op);
                        continue;
                    }
                };
                let first = || Unmodelled { calls: 0, first: programs.locate(rank, cursor) };
                inventory.beyond_tit.entry(name.into()).or_insert_with(first).calls += 1;
            }
        }
        inventory
    }

    fn add(&mut self, rank: u32, op: Op) {
        match (op, &mut self.callers) {
            (Op::Send { to, tag, bytes, .. }, _) => {
                self.posts.entry(Channel::between(rank, to, Tag::Own(tag))).or_default()[Side::Send as usize] += 1;
                self.tags.insert(tag);
                self.longest_send = self.longest_send.max(bytes);
            }
            (Op::Recv { pattern, .. }, _) => {
                self.posts.entry(Channel::accepted(pattern, rank)).or_default()[Side::Receive as usize] += 1;
                self.tags.extend(pattern.tag);
                self.has_wildcard_tags |= pattern.tag.is_none();
                self.wildcard_ranks.extend((pattern.from.is_none() || pattern.tag.is_none()).then_some(rank));
            }
            (Op::Collective(call, _), Some(callers)) => {
                *callers.entry((call.on.group, call.on.serial)).or_default() += 1
            }
            _ => {}
        }
    }

    pub fn is_cut(&self) -> bool {
        self.callers.is_some()
    }

    /// Whether the `nth` send or receive of `channel`, from 0, is sure to find no partner.
    pub fn is_unmatched(&self, channel: Channel, nth: u64) -> bool {
        let is_surplus = |&[sends, receives]: &[u64; 2]| nth >= sends.min(receives);
        !self.wildcard_ranks.contains(&channel.to) && self.posts.get(&channel).is_some_and(is_surplus)
    }

    /// Whether some of the collective's `members` were cut short before it.
    pub fn lacks_callers(&self, on: Communicator, members: u32) -> bool {
        self.callers.as_ref().is_some_and(|callers| callers[&(on.group, on.serial)] < members)
    }
}
