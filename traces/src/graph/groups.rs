//! Joins the collectives that each rank's file names by itself: who takes part, and which calls are one.

use std::collections::BTreeMap;

use super::reading::Read;
use super::{Call, TaskKind};
use crate::trace::Sources;
use crate::{CollectiveKind as Kind, Communicator, Error, MAX_TAG};

/// The low bits of a serial that count, as [`Communicator::serial`] says.
const SERIALS: u32 = (1 << 26) - 1;

/// The groups of a trace, by their names. That of all ranks is nameless.
#[derive(Default)]
pub(super) struct Groups {
    numbers: BTreeMap<String, u32>,
    list: Vec<Group>,
}

#[derive(Default)]
struct Group {
    name: String,
    /// Empty if the trace does not list them. They are then the ranks that use it.
    stated: Vec<u32>,
    /// By rank, its collectives on this group in order, each by its number in the rank's graph.
    calls: BTreeMap<u32, Vec<usize>>,
}

impl Groups {
    /// The number of the group of this name, whose `ranks` may be unknown.
    pub fn number(&mut self, name: &str, ranks: Vec<u32>) -> u32 {
        let number = *self.numbers.entry(name.into()).or_insert(self.list.len() as u32);
        self.list.resize_with(self.numbers.len(), || Group { name: name.into(), ..Group::default() });
        let group = &mut self.list[number as usize];
        if group.stated.is_empty() {
            group.stated = ranks;
        }
        number
    }

    /// The rank at a `place` in a group, if the members are stated or are all.
    pub fn rank_at(&self, group: u32, place: u32) -> Option<u32> {
        let Group { name, stated, .. } = &self.list[group as usize];
        if name.is_empty() { Some(place) } else { stated.get(place as usize).copied() }
    }

    /// A tag for the messages of a group, which no other group has.
    pub fn tag(&self, group: u32) -> u32 {
        group & MAX_TAG
    }

    /// Gives each collective its communicator and its sizes, and checks that all members make the same calls.
    pub fn join(mut self, read: &mut Read) -> Result<(), Error> {
        for (rank, graph) in (0..).zip(&read.graphs) {
            for (index, call) in graph.calls.iter().enumerate() {
                self.list[call.on.group as usize].calls.entry(rank).or_default().push(index);
            }
        }
        let (ranks, mut serial) = (read.graphs.len() as u32, 0);
        for Group { name, stated, calls } in self.list.into_iter().filter(|group| !group.calls.is_empty()) {
            let members = match (name.is_empty(), stated.is_empty()) {
                (true, _) => Vec::from_iter(0..ranks),
                (false, true) => Vec::from_iter(calls.keys().copied()),
                (false, false) => stated,
            };
            let on = if name.is_empty() { String::new() } else { format!(" on the group `{name:.40}`") };
            let (&first, own) = calls.iter().max_by_key(|(rank, own)| (own.len(), !**rank)).expect("it has calls");
            let count = |rank| calls.get(rank).map_or(0, Vec::len);
            if let Some(other) = members.iter().find(|rank| count(rank) != own.len()) {
                let cause =
                    format!("rank {first} has {} collectives{on}, but rank {other} has {}", own.len(), count(other));
                return Err(Error::in_file(place(read, first, own[count(other)]), cause));
            } else if members.len() != calls.len() {
                return Err(Error::in_file(
                    place(read, first, own[0]),
                    format_args!("the members do not fit the ranks that call{on}"),
                ));
            }
            let is_world = members.iter().copied().eq(0..ranks);
            let group = if is_world { 0 } else { read.outline.groups.len() as u32 + 1 };
            for (nth, &index) in own.iter().enumerate() {
                let call_of = |rank: &u32| &read.graphs[*rank as usize].calls[calls[rank][nth]];
                let (model, most) =
                    (call_of(&first).clone(), members.iter().map(|rank| call_of(rank).sizes[0].1).max());
                let differs =
                    |call: &Call| call.kind != model.kind || call.kind != Kind::Alltoall && call.sizes != model.sizes;
                if let Some(other) = members.iter().find(|rank| differs(call_of(rank))) {
                    let [own, theirs] =
                        [&model, call_of(other)].map(|it| format!("{} of {} bytes", it.kind.name(), it.sizes[0].1));
                    let cause =
                        format!("the collectives{on} differ: rank {first} has {own}, but rank {other} has {theirs}");
                    return Err(Error::in_file(place(read, first, index), cause));
                }
                let is_even = members
                    .iter()
                    .all(|rank| Some(call_of(rank).sizes[0].1) == most && call_of(rank).sizes[0].0.is_empty());
                serial = serial % SERIALS + 1;
                for (member, rank) in (0..).zip(&members) {
                    let call = &mut read.graphs[*rank as usize].calls[calls[rank][nth]];
                    call.on = Communicator { group, member: if is_world { 0 } else { member }, serial };
                    call.size_for(members.len() as u64, is_even, most.unwrap_or(0));
                }
            }
            read.outline.groups.extend((!is_world).then_some(members));
        }
        Ok(())
    }
}

fn place(read: &Read, rank: u32, call: usize) -> String {
    let graph = &read.graphs[rank as usize];
    let task = graph.tasks.iter().filter(|task| task.kind == TaskKind::Collective).nth(call);
    read.files.place((graph.file, task.map_or(0, |task| graph.origin(task).into())))
}

impl Call {
    /// A call on a numbered `group` whose input has so many `bytes`. Those of an all-to-all may be in `blocks` by rank.
    pub(super) fn of_input(kind: Kind, group: u32, bytes: u64, blocks: Vec<u64>) -> Call {
        let on = Communicator { group, ..Communicator::default() };
        Call { kind, root: 0, sizes: [(blocks.into(), bytes), Default::default()], on }
    }

    /// Turns the size of its input into those of a [`Collective`](crate::Collective). `most` is the largest input.
    fn size_for(&mut self, members: u64, is_even: bool, most: u64) {
        let [(blocks, send), (_, recv)] = &mut self.sizes;
        let (input, block) = (*send, send.div_ceil(members));
        if blocks.len() as u64 != members {
            *blocks = Box::default();
        }
        (*send, *recv) = match self.kind {
            // A block of no bytes might be left out at one end only.
            Kind::Alltoall if !is_even => {
                self.kind = Kind::Alltoallv;
                blocks.iter_mut().for_each(|bytes| *bytes = 1.max(*bytes));
                (block.max(1), most.max(1))
            }
            Kind::Alltoall | Kind::Scatter => (block, block),
            Kind::ReduceScatter => (0, block),
            Kind::Barrier => (0, 0),
            _ => (input, input),
        };
    }
}
