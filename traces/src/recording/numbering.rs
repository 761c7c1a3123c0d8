//! The job's numbers for what belongs to a communicator: its group, its tags and the serials of its collectives.

use std::collections::BTreeSet;

use pdes_core::Processes;
use rustc_hash::FxHashMap;

use super::census::Census;
use super::draft::{Draft, Identity};
use super::members::Members;
use super::tags::private;
use crate::error::Cause;
use crate::program::{Program, Writer};
use crate::{Communicator, MAX_TAG, Op};

/// Serials are told apart by their low 27 bits.
const SERIALS: u64 = 1 << 27;

#[derive(Debug)]
pub(super) struct Numbering(FxHashMap<Identity, Numbers>);

#[derive(Debug)]
pub(super) struct Numbers {
    group: u32,
    /// What it is called as a window.
    window: u32,
    /// Its collectives take `serials` consecutive numbers from `first_serial` on, and then start again.
    first_serial: u32,
    serials: u32,
    /// Each tag that is used on it, in order, and the job's tag for that.
    tags: Vec<(u32, u32)>,
}

impl Numbers {
    pub fn tag(&self, tag: u32) -> Option<u32> {
        self.tags.binary_search_by_key(&tag, |pair| pair.0).ok().map(|index| self.tags[index].1)
    }
}

impl Numbering {
    /// Also gives the ranks of each group. `census` is that of all ranks, and `world_tags` gives those of this process's share.
    pub fn agree(
        census: &Census,
        world_tags: impl FnOnce() -> BTreeSet<u32>,
        ranks: u32,
        processes: &dyn Processes,
    ) -> Result<(Self, Vec<Vec<u32>>), Cause> {
        let mut taken = BTreeSet::new();
        if census.communicators.values().any(|usage| !usage.tags.is_empty()) {
            taken = processes.reduce(world_tags(), |all, more| all.extend(more));
        }
        let mut free_tags = (0..=MAX_TAG).filter(|tag| !taken.contains(tag));
        let mut lengths = (0..SERIALS.ilog2()).map(|halvings| SERIALS >> halvings);
        let windows =
            lengths.find_map(|most| windows(census, ranks, most)).ok_or("a rank has too many communicators")?;
        let (mut numbers, mut groups) = (FxHashMap::default(), Vec::new());
        let world = Members::world(ranks);
        let mut group_of = FxHashMap::from_iter([(&world, 0)]);
        for ((identity, usage), (first_serial, serials)) in census.communicators.iter().zip(windows) {
            let group = *group_of.entry(if serials == 0 { &world } else { &identity.members }).or_insert_with(|| {
                groups.push(identity.members.ranks().collect());
                groups.len() as u32
            });
            let tags = usage.tags.iter().map(|&tag| Some((tag, free_tags.next()?))).collect::<Option<_>>();
            let tags = tags.ok_or("the communicators together use more than 2^31 tags")?;
            numbers
                .insert(identity.clone(), Numbers { group, window: numbers.len() as u32, first_serial, serials, tags });
        }
        Ok((Self(numbers), groups))
    }

    /// Each of the job's tags that stands for another, with the communicator, whether the tag is private, and its
    /// number there.
    pub fn origins(&self) -> impl Iterator<Item = (u32, ((&Identity, bool), u32))> {
        let origin = |on, own| ((on, private(own).is_some()), private(own).unwrap_or(own));
        self.0.iter().flat_map(move |(on, numbers)| numbers.tags.iter().map(move |&(own, tag)| (tag, origin(on, own))))
    }

    pub fn of(&self, identity: &Identity) -> Option<&Numbers> {
        self.0.get(identity)
    }

    /// The program of `draft`, with these numbers in place of its own. `None` if it names something that has no number.
    pub fn apply(&self, draft: &Draft, writer: &mut Writer) -> Option<Program> {
        let numbers = draft.communicators.iter().map(|declared| self.of(&declared.identity));
        let numbers: Vec<_> = numbers.collect::<Option<_>>()?;
        let tags = draft.channels.iter().map(|&(communicator, tag)| numbers[communicator as usize].tag(tag));
        let tags: Vec<_> = tags.collect::<Option<_>>()?;
        writer.start(1);
        for (mut op, line) in draft.amended() {
            if let Some(tag) = tag_of(&mut op).filter(|tag| **tag > MAX_TAG) {
                *tag = tags[(*tag - MAX_TAG - 1) as usize];
            } else if let Op::Collective(call, _) = &mut op {
                let (numbers, on) = (numbers[call.on.group as usize], call.on);
                let member = if numbers.group == 0 { 0 } else { on.member };
                let serial = numbers.first_serial + on.serial.checked_rem(numbers.serials)?;
                call.on = Communicator { group: numbers.group, member, serial };
            } else if let Op::Remote(remote, _) = &mut op {
                remote.window = numbers[remote.window as usize].window;
            }
            writer.push(op, line);
        }
        let has_unwatched = draft.amendments.iter().any(|amendment| !amendment.is_awaited && !amendment.vanishes);
        Some(writer.finish(draft.rank, draft.program.slots() + u32::from(has_unwatched)))
    }
}

fn tag_of<'o>(op: &'o mut Op) -> Option<&'o mut u32> {
    match op {
        Op::Send { tag, .. } => Some(tag),
        Op::Recv { pattern, .. } | Op::Probe(pattern) => pattern.tag.as_mut(),
        _ => None,
    }
}

pub(super) fn world_tags(drafts: &[Draft]) -> BTreeSet<u32> {
    let tags = drafts.iter().flat_map(Draft::amended).filter_map(|(mut op, _)| tag_of(&mut op).copied());
    let mut distinct = BTreeSet::new();
    // One by one: collecting would first list every message.
    distinct.extend(tags.filter(|&tag| tag <= MAX_TAG));
    distinct
}

/// For each communicator, the first and the number of its serials: one for each call, up to `most`. Those of two
/// communicators with a common member do not overlap. `None` if they do not fit.
fn windows(census: &Census, ranks: u32, most: u64) -> Option<Vec<(u32, u32)>> {
    let mut next_free = vec![1; ranks as usize];
    let windows = census.communicators.iter().map(|(Identity { members, .. }, usage)| {
        let length = usage.collectives.min(most) as u32;
        if length == 0 {
            return Some((0, 0));
        }
        let first = members.ranks().map(|rank| next_free[rank as usize]).max()?;
        members.ranks().for_each(|rank| next_free[rank as usize] = first + length);
        (u64::from(first + length) <= SERIALS).then_some((first, length))
    });
    windows.collect()
}
