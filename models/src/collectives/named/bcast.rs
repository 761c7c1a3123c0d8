//! Broadcasts.

use super::{Table, overlapped};
use crate::collectives::{
    Blocks, Call, Direct, Group, Schedule, Segments, blocks, doubling, group, linear, pipeline, ring, simgrid, tree,
};

pub const NAMES: Table = &[
    ("binomial_tree", simgrid::plan),
    ("flattree", flat),
    ("flattree_pipeline", flat_in_segments),
    ("NTSB", |schedule, call| from_rank_zero(schedule, call, 2)),
    ("NTSL", |schedule, call| from_rank_zero(schedule, call, 1)),
    ("NTSL_Isend", |schedule, call| from_rank_zero(schedule, call, 1)),
    ("scatter_LR_allgather", |schedule, call| scatter_then_ring(schedule, call.rooted(), call.bytes())),
    ("scatter_rdb_allgather", |schedule, call| scatter_then_doubling(schedule, call.rooted(), call.bytes())),
    ("SMP_binomial", two_levels),
    ("mvapich2_knomial_intra_node", four_nomial),
    ("ompi_pipeline", overlapped::bcast_pipeline),
    ("ompi_split_bintree", overlapped::bcast_split_tree),
];

fn flat(schedule: &mut Schedule, call: &Call) {
    linear::scatter(schedule, call.world(), call.args.root, Direct::vector(call.bytes()));
}

fn flat_in_segments(schedule: &mut Schedule, call: &Call) {
    let (world, root, segments) = (call.world(), call.args.root, Segments::new(call.bytes(), Segments::SHORT));
    if call.bytes() < Segments::SHORT {
        call.run(schedule, ("flattree", flat));
    } else if call.rank == root {
        schedule.rounds(call.size() - 1, |schedule, turn| {
            let member = turn + u32::from(turn >= root);
            schedule.phases(world, segments.count(), |post, at| post.send(member, segments.of(at)));
        });
    } else {
        schedule.phase(world, |post| (0..segments.count()).for_each(|at| post.recv(root, segments.of(at))));
    }
}

/// Whole segments go down a tree from rank 0: a chain if `fanout` is 1. The bytes left get a broadcast of their own.
fn from_rank_zero(schedule: &mut Schedule, call: &Call, fanout: u32) {
    let (world, root) = (call.world(), call.args.root);
    let (segments, rest) = Segments::new(call.bytes(), Segments::SHORT).without_rest();
    linear::send_between(schedule, world, root, 0, call.bytes());
    let parent = call.rank.checked_sub(1).map(|before| before / fanout);
    let first = call.rank * fanout + 1;
    let children = (call.size().saturating_sub(first).min(fanout), |nth| first + nth);
    pipeline::stream(schedule, world, parent, children, (segments, call.bytes() > Segments::SHORT));
    call.again_on_rest(schedule, rest);
}

fn scatter_then_ring(schedule: &mut Schedule, group: impl Group, bytes: u64) {
    let pieces = scatter(schedule, group, bytes);
    ring::allgather(schedule, group, pieces);
}

fn scatter_then_doubling(schedule: &mut Schedule, group: impl Group, bytes: u64) {
    if bytes > 0 {
        let pieces = scatter(schedule, group, bytes);
        doubling::allgather(schedule, group, pieces);
    }
}

fn scatter<G: Group>(schedule: &mut Schedule, group: G, bytes: u64) -> impl Blocks + use<G> {
    let pieces = blocks::rounded_up(bytes, group.size());
    schedule.without_empty(|schedule| tree::down(schedule, group, pieces));
    pieces
}

/// From rank 0 to the lowest rank of each host, then inside the hosts.
fn two_levels(schedule: &mut Schedule, call: &Call) {
    let mapping = call.mapping;
    // This approximates "all hosts hold equally many ranks", which would take a pass over the hosts in every phase.
    if mapping.ranks_on(0).checked_mul(mapping.occupied()) != Some(call.size()) {
        return in_one_level(schedule, call.rooted(), call.bytes());
    }
    linear::send_between(schedule, call.world(), call.args.root, 0, call.bytes());
    let (host, leaders) = group::levels(mapping, call.rank, 0);
    if let Some(leaders) = leaders {
        tree::down(schedule, leaders, blocks::whole(call.bytes()));
    }
    tree::down(schedule, host, blocks::whole(call.bytes()));
}

fn four_nomial(schedule: &mut Schedule, call: &Call) {
    tree::four_nomial_bcast(schedule, call.rooted(), call.bytes());
}

/// MPICH's broadcast within one level: among the ranks of a host, or among the hosts' leaders.
pub fn in_one_level(schedule: &mut Schedule, group: impl Group, bytes: u64) {
    if bytes < 12_288 || group.size() <= 8 {
        schedule.runs("binomial_tree");
        tree::down(schedule, group, blocks::whole(bytes));
    } else if bytes < 524_288 && group.size() & 1 == 0 {
        schedule.runs("scatter_rdb_allgather");
        scatter_then_doubling(schedule, group, bytes);
    } else {
        schedule.runs("scatter_LR_allgather");
        scatter_then_ring(schedule, group, bytes);
    }
}
