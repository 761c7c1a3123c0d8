//! Checks the promises of [`Op`], on which a simulator relies. A checksum shows only that a file is as it was written.

use crate::error::{Cause, require};
use crate::{Collective, CollectiveKind as Kind, MAX_TAG, Op, Pattern, Request, Sizes};

/// The number of ranks of a trace, and the ranks of each of its groups.
pub(super) type World<'a> = (u32, &'a [Vec<u32>]);

/// Follows the program of one rank.
pub(super) struct Rules<'a> {
    pub rank: u32,
    ranks: u32,
    groups: &'a [Vec<u32>],
    slots: Vec<Slot>,
}

#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Free,
    Pending,
    /// No wait names it, so any number of requests may share it.
    Unwatched,
}

#[inline(always)]
fn amount(value: f64) -> Result<(), Cause> {
    require(value.is_finite() && value >= 0.0, "an amount is negative or not finite")
}

impl<'a> Rules<'a> {
    /// `is_watched` says for each slot whether a wait names it.
    pub fn new(rank: u32, (ranks, groups): World<'a>, is_watched: &[bool]) -> Self {
        let slots = is_watched.iter().map(|&is_watched| if is_watched { Slot::Free } else { Slot::Unwatched });
        Rules { rank, ranks, groups, slots: slots.collect() }
    }

    /// The number of members of a [`Communicator::group`](crate::Communicator::group).
    pub fn size_of(&self, group: u32) -> Result<u32, Cause> {
        let Some(index) = group.checked_sub(1) else { return Ok(self.ranks) };
        Ok(self.groups.get(index as usize).ok_or("a group does not exist")?.len() as u32)
    }

    #[inline(always)]
    pub fn admit(&mut self, op: &Op) -> Result<(), Cause> {
        match *op {
            Op::Compute(value) | Op::Sleep(value) => amount(value),
            Op::Send { to, tag, request, .. } => {
                self.pattern(Pattern { from: Some(to), tag: Some(tag) })?;
                self.post(request)
            }
            Op::Recv { pattern, request, .. } => {
                self.pattern(pattern)?;
                self.post(request)
            }
            Op::Probe(pattern) => self.pattern(pattern),
            Op::Wait(slot) | Op::Test(slot) => {
                require(self.slots.get(slot as usize) == Some(&Slot::Pending), "a wait or a test has no request")?;
                self.slots[slot as usize] = if matches!(op, Op::Test(_)) { Slot::Pending } else { Slot::Free };
                Ok(())
            }
            Op::WaitAll | Op::WaitAny | Op::TestAll | Op::Training(_) => Ok(()),
            Op::Collective(call, request) => {
                self.collective(&call)?;
                self.post(request)
            }
            Op::Remote(remote, request) => {
                self.pattern(Pattern { from: Some(remote.target), tag: None })?;
                self.post(request)
            }
            Op::File(access, request) => {
                require(access.offset.checked_add(access.bytes).is_some(), "the end of an access overflows 64 bits")?;
                self.post(request)
            }
        }
    }

    /// The number of slots.
    pub fn finish(self) -> Result<u32, Cause> {
        require(!self.slots.contains(&Slot::Pending), "a request has no wait").map(|()| self.slots.len() as u32)
    }

    #[inline(always)]
    fn pattern(&self, Pattern { from, tag }: Pattern) -> Result<(), Cause> {
        require(from < Some(self.ranks), "a peer is not a rank of the trace")?;
        require(tag <= Some(MAX_TAG), "a tag is out of range")
    }

    #[inline(always)]
    fn post(&mut self, request: Request) -> Result<(), Cause> {
        let Request::Slot(slot) = request else { return Ok(()) };
        match self.slots.get_mut(slot as usize) {
            Some(slot @ Slot::Free) => *slot = Slot::Pending,
            Some(Slot::Unwatched) => {}
            Some(Slot::Pending) => return Err(Cause::new("a slot is in use")),
            None => return Err(Cause::new("a slot does not exist")),
        }
        Ok(())
    }

    fn collective(&self, &Collective { kind, root, send, recv, element, flops, on }: &Collective) -> Result<(), Cause> {
        let size = self.size_of(on.group)?;
        let is_member = match on.group.checked_sub(1) {
            Some(index) => self.groups[index as usize].get(on.member as usize) == Some(&self.rank),
            None => on.member == 0,
        };
        require(is_member, "a rank is not the member of its group that it claims to be")?;
        require(root < if kind.has_root() { size } else { 1 }, "a root is out of range")?;
        require(element > 0, "an element has no size")?;
        let may_list_send = matches!(kind, Kind::Scatterv | Kind::Alltoallv);
        let may_list_recv = matches!(kind, Kind::Gatherv | Kind::Allgatherv | Kind::Alltoallv | Kind::ReduceScatter);
        for (sizes, may_list) in [(send, may_list_send), (recv, may_list_recv)] {
            let Sizes::ByRank(list) = sizes else { continue };
            require(may_list && list.len() == size as usize, "a list does not fit its collective")?;
            let sum = list.iter().try_fold(0u64, |sum, &bytes| sum.checked_add(bytes));
            require(sum.is_some(), "the sum of a list overflows 64 bits")?;
        }
        amount(flops)
    }
}
