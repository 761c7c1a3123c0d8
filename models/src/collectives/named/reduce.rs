//! Reductions to a root.

use std::ops::Range;

use super::{Table, allreduce, overlapped};
use crate::collectives::{
    Call, Direct, Fold, Group, Schedule, Segments, blocks, doubling, group, linear, pipeline, tree,
};

pub const NAMES: Table = &[
    ("binomial", |schedule, call| binomial(schedule, call.rooted(), call.bytes())),
    ("flat_tree", |schedule, call| highest_first(schedule, call, call.args.root)),
    ("NTSL", chain),
    ("scatter_gather", |schedule, call| scatter_gather(schedule, call.world(), call.args.root, call)),
    ("ompi_basic_linear", |schedule, call| highest_first(schedule, call, call.args.root)),
    ("ompi_in_order_binary", in_order_binary),
    ("ompi_binary", overlapped::reduce_binary),
    ("ompi_binomial", overlapped::reduce_binomial),
    ("ompi_chain", overlapped::reduce_chains),
    ("ompi_pipeline", overlapped::reduce_pipeline),
    ("mvapich2_knomial", four_nomial),
    ("mvapich2_two_level", two_levels),
];

/// Up to this many bytes, the ranks of a single host reduce in turn.
const ONE_HOST_IN_TURN_MAX: u64 = 2048;

fn binomial(schedule: &mut Schedule, group: impl Group, bytes: u64) {
    if bytes > 0 {
        tree::reduce(schedule, group, bytes);
    }
}

/// The root receives from one rank at a time, from the highest down.
fn highest_first(schedule: &mut Schedule, call: &Call, root: u32) {
    let last = call.size() - 1;
    let backwards = group::view(call.size(), last - call.rank, move |member| last - member);
    schedule
        .reducing(|schedule| linear::gather_in_turn(schedule, backwards, last - root, Direct::vector(call.bytes())));
}

/// Whole segments go up a chain, and what is left goes straight to the root.
fn chain(schedule: &mut Schedule, call: &Call) {
    let (group, (segments, rest)) = (call.rooted(), Segments::new(call.bytes(), Segments::SHORT).without_rest());
    let below = Some(group.me() + 1).filter(|&member| member < group.size());
    let (above, is_cut) = ((group.me().min(1), |_| group.me() - 1), call.bytes() > Segments::SHORT);
    schedule.reducing(|schedule| pipeline::stream(schedule, group, below, above, (segments, is_cut)));
    if rest > 0 {
        let start = call.bytes() - rest;
        schedule.framed(start, rest, |schedule| linear::reduce(schedule, call.world(), call.args.root, rest));
    }
}

/// Recursive halving, then a binomial gather. A vector is padded to an element for each member.
fn scatter_gather(schedule: &mut Schedule, group: impl Group, root: u32, call: &Call) {
    if call.bytes() == 0 {
        return;
    }
    let bytes = call.bytes().max(call.element() * u64::from(group.size()));
    let fold = Fold::new(group);
    let pieces = blocks::last_longer(bytes, call.element(), fold.core_size());
    let mut place = fold.enter(schedule, bytes).map(|core| {
        doubling::halve(schedule, core.bit_reversed(), pieces);
        core.me()
    });
    // A root that is not in the core takes over from member 0.
    let (first, top) = fold.core_member(root).map_or((root, 0), |top| (0, top));
    linear::send_between(schedule, group, 0, first, pieces(0..1));
    if first != 0 && (group.me() == 0 || group.me() == root) {
        place = (group.me() == root).then_some(0);
    }
    let Some(place) = place else { return };
    let rank_of = move |member: u32| group.rank(if member == top { root } else { fold.keeper(member) });
    let towards_top = group::view(fold.core_size(), place ^ top, move |member| rank_of(member ^ top));
    let shift = group::reversed(top, fold.core_size());
    tree::up(schedule, towards_top.bit_reversed(), move |members: Range<u32>| {
        let width = members.len() as u32;
        let start = (members.start ^ shift) & !(width - 1);
        pieces(start..start + width)
    });
}

/// A binary tree with the last rank at its top, in which every subtree is a range of consecutive ranks.
fn in_order_binary(schedule: &mut Schedule, call: &Call) {
    let (mut run, mut parent) = (0..call.size(), None);
    let halves = loop {
        let (top, middle) = (run.end - 1, run.start + run.len() as u32 / 2);
        let halves = [middle..top, run.start..middle];
        let Some(half) = halves.iter().find(|half| half.contains(&call.rank)) else { break halves };
        (run, parent) = (half.clone(), Some(top));
    };
    let children = || halves.iter().filter(|half| !half.is_empty()).map(|half| half.end - 1);
    let child = |nth: u32| children().nth(nth as usize).expect("it was counted");
    let whole = Segments::new(call.bytes(), call.bytes());
    pipeline::reduce(schedule, call.world(), (children().count() as u32, child), parent, whole);
    linear::send_between(schedule, call.world(), call.size() - 1, call.args.root, call.bytes());
}

fn four_nomial(schedule: &mut Schedule, call: &Call) {
    if call.bytes() > 0 {
        tree::four_nomial_reduce(schedule, call.rooted(), call.bytes());
    }
}

/// Reduces to the lowest rank of each host, then among those, and sends the result on to the root.
fn two_levels(schedule: &mut Schedule, call: &Call) {
    let (mapping, root) = (call.mapping, call.args.root);
    let roots_host = mapping.seat(root).occupied;
    if mapping.occupied() > 1 {
        let (host, leaders) = group::levels(mapping, call.rank, mapping.rank_at(0, 0));
        schedule.begin_step("inside hosts");
        in_one_level(schedule, host, 0, call);
        if let Some(leaders) = leaders {
            schedule.begin_step("between hosts");
            in_one_level(schedule, leaders, roots_host, call);
        }
    } else if call.bytes() <= ONE_HOST_IN_TURN_MAX {
        schedule.runs("flat_tree");
        highest_first(schedule, call, 0);
    } else {
        return call.run(schedule, ("mvapich2_knomial", four_nomial));
    }
    linear::send_between(schedule, call.world(), mapping.rank_at(roots_host, 0), root, call.bytes());
}

/// MPICH's reduction within one level: among the ranks of a host, or among the hosts' leaders.
fn in_one_level(schedule: &mut Schedule, group: impl Group, root: u32, call: &Call) {
    if call.bytes() >= 2048 && allreduce::can_split(group, call) {
        schedule.runs("scatter_gather");
        scatter_gather(schedule, group, root, call);
    } else {
        schedule.runs("binomial");
        binomial(schedule, group.rooted_at(root), call.bytes());
    }
}
