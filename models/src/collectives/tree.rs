//! Trees with member 0 at the root. An edge of the binomial tree carries the blocks of the subtree below it, in a
//! blocking transfer.

use std::ops::Range;

use super::{Blocks, Call, Group, Schedule, blocks, doublings};

/// From the root to the leaves, largest subtree first: a broadcast or a scatter.
pub fn down(schedule: &mut Schedule, group: impl Group, blocks: impl Blocks) {
    down_in_order(schedule, group, blocks, |step, children| children - 1 - step);
}

/// From the root to the leaves, smallest subtree first.
pub fn down_smallest_first(schedule: &mut Schedule, group: impl Group, blocks: impl Blocks) {
    down_in_order(schedule, group, blocks, |step, _| step);
}

fn down_in_order(schedule: &mut Schedule, group: impl Group, blocks: impl Blocks, nth: impl Fn(u32, u32) -> u32) {
    let (me, mine) = (group.me(), subtree(group, group.me()));
    let children = doublings(mine.end - me);
    if me != 0 {
        schedule.phase(group, |post| post.recv(parent(me), blocks(mine)));
    }
    schedule.phases(group, children, |post, step| {
        let child = me + (1 << nth(step, children));
        post.send(child, blocks(subtree(group, child)));
    });
}

/// From the leaves to the root, smallest subtree first: a gather.
pub fn up(schedule: &mut Schedule, group: impl Group, blocks: impl Blocks) {
    let (me, mine) = (group.me(), subtree(group, group.me()));
    schedule.phases(group, doublings(mine.end - me), |post, step| {
        let child = me + (1 << step);
        post.recv(child, blocks(subtree(group, child)));
    });
    if me != 0 {
        schedule.phase(group, |post| post.send(parent(me), blocks(mine)));
    }
}

/// A gather [`up`] the tree.
pub fn gather(schedule: &mut Schedule, call: &Call) {
    up(schedule, call.rooted(), blocks::owned(call.rooted(), call.bytes()));
}

/// [`up`] with whole vectors that are combined.
pub fn reduce(schedule: &mut Schedule, group: impl Group, bytes: u64) {
    schedule.reducing(|schedule| up(schedule, group, blocks::whole(bytes)));
}

pub fn parent(member: u32) -> u32 {
    member & (member - 1)
}

/// `member` and everything below it.
pub fn subtree(group: impl Group, member: u32) -> Range<u32> {
    match member {
        0 => 0..group.size(),
        _ => member..group.size().min(member + (1 << member.trailing_zeros())),
    }
}

/// A broadcast down the 4-nomial tree, which serves the children of one level at once.
pub fn four_nomial_bcast(schedule: &mut Schedule, group: impl Group, bytes: u64) {
    let node = FourNomial::of(group);
    if let Some(parent) = node.parent() {
        schedule.phase(group, |post| post.recv(parent, bytes));
    }
    schedule.phases(group, node.levels(), |post, step| {
        node.children(node.levels() - 1 - step).for_each(|child| post.isend(child, bytes));
    });
}

/// A reduction up the 4-nomial tree, which receives from all children at once.
pub fn four_nomial_reduce(schedule: &mut Schedule, group: impl Group, bytes: u64) {
    let node = FourNomial::of(group);
    let children = (0..node.levels()).flat_map(|level| node.children(level));
    schedule.reducing(|schedule| schedule.phase(group, |post| children.for_each(|child| post.recv(child, bytes))));
    if let Some(parent) = node.parent() {
        schedule.phase(group, |post| post.isend(parent, bytes));
    }
}

/// A member's place in the k-nomial tree with k = 4, in which a member has up to three children at each level.
#[derive(Clone, Copy)]
struct FourNomial {
    me: u32,
    size: u32,
}

impl FourNomial {
    fn of(group: impl Group) -> Self {
        FourNomial { me: group.me(), size: group.size() }
    }

    fn levels(self) -> u32 {
        if self.me == 0 { doublings(self.size).div_ceil(2) } else { self.me.trailing_zeros() / 2 }
    }

    fn parent(self) -> Option<u32> {
        (self.me != 0).then(|| self.me & !(3 << (2 * self.levels())))
    }

    /// The children whose own subtrees have `level` levels.
    fn children(self, level: u32) -> impl Iterator<Item = u32> {
        (1..4u32).map(move |digit| self.me + (digit << (2 * level))).filter(move |&child| child < self.size)
    }
}
