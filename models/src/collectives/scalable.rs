//! The algorithms that MPI libraries choose on HPC machines, at MPICH's default thresholds.
//!
//! Every choice rests on what all members know alike: the group's size, and sizes that MPI requires to agree.

use std::ops::Range;

use topologies::Mapping;
use traces::{Collective, CollectiveKind as Kind, Sizes};

use super::blocks::{self, Blocks};
use super::call::Call;
use super::doubling::{self, Fold};
use super::group::{self, Group};
use super::load::{Direct, Load, Piece};
use super::schedule::Schedule;
use super::{linear, ring, tree};

// Sizes are in bytes. A `MIN` or `MAX` is inside the range that it bounds.
const SCATTERED_BCAST_MIN: u64 = 12 << 10;
const SCATTERED_BCAST_MIN_MEMBERS: u32 = 8;
const WHOLE_REDUCTION_MAX: u64 = 2 << 10;
const RING_INSTEAD_OF_DOUBLING_MIN: u64 = 512 << 10;
const RING_INSTEAD_OF_BRUCK_MIN: u64 = 80 << 10;
const PAIRWISE_REDUCE_SCATTER_MIN: u64 = 512 << 10;
const BRUCK_ALLTOALL_MIN_MEMBERS: u32 = 8;
const SCATTERED_ALLTOALL_MAX: u64 = 32 << 10;
const SCATTERED_ALLTOALL_BATCH: u32 = 32;

/// The mean block below which a step for each member is all latency. MPICH has no such rule: its thresholds
/// on the total alone would pass 8-byte blocks round a ring of a million ranks.
const STEP_PER_MEMBER_MIN_BLOCK: u64 = 1 << 10;

/// Sizes in bytes below which an algorithm is used, and in which MPI libraries differ most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thresholds {
    /// Of the vector: an allreduce goes through one leader on each host. Unless stated, all do that span several hosts.
    pub allreduce_two_levels: Option<u64>,
    /// Of a block: so does an allgather.
    pub allgather_two_levels: u64,
    /// Of a block: an all-to-all forwards blocks, in a logarithmic number of steps.
    pub alltoall_bruck: u64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Thresholds { allreduce_two_levels: None, allgather_two_levels: 0, alltoall_bruck: 257 }
    }
}

pub fn plan(schedule: &mut Schedule, &Call { mapping, rank, args: call, .. }: &Call, thresholds: &Thresholds) {
    let &Collective { root, send, recv, .. } = call;
    let world = group::world(mapping, rank);
    let shares_hosts = mapping.occupied() < mapping.ranks();
    match call.kind {
        Kind::Barrier | Kind::Bcast | Kind::Reduce | Kind::Allreduce => {
            let vector = Vector { bytes: send.of(rank), element: call.element };
            let stated = thresholds.allreduce_two_levels.filter(|_| call.kind == Kind::Allreduce);
            if shares_hosts && stated.map_or(mapping.occupied() > 1, |limit| vector.bytes < limit) {
                let (host, leaders) = group::levels(mapping, rank, root);
                two_levels(schedule, call.kind, host, leaders, vector);
            } else {
                one_level(schedule, call.kind, world.rooted_at(root), vector);
            }
        }
        Kind::Scan | Kind::Exscan => {
            schedule.runs("recursive doubling");
            doubling::reduce(schedule, world, send.of(rank));
        }
        Kind::Gather => {
            let (group, sizes) = (world.rooted_at(root), if rank == root { recv } else { send });
            schedule.runs("binomial");
            tree::up(schedule, group, blocks::owned(group, sizes.of(rank)));
        }
        Kind::Scatter => {
            let (group, sizes) = (world.rooted_at(root), if rank == root { send } else { recv });
            schedule.runs("binomial");
            tree::down(schedule, group, blocks::owned(group, sizes.of(rank)));
        }
        // Only the root knows the sizes, so no other rank can forward blocks.
        Kind::Gatherv => {
            schedule.runs("linear");
            linear::gather(schedule, world, root, Direct::gathered(send.of(rank), recv));
        }
        Kind::Scatterv => {
            schedule.runs("linear");
            linear::scatter(schedule, world, root, Direct::scattered(send, recv.of(rank)));
        }
        Kind::Allgather if shares_hosts && recv.of(rank) < thresholds.allgather_two_levels => {
            allgather_by_leaders(schedule, mapping, rank, recv.of(rank));
        }
        Kind::Allgather | Kind::Allgatherv => {
            let long = blocks::reach(recv, world.size(), ring_min(world));
            allgather(schedule, world, blocks::stated(recv), long);
        }
        Kind::Alltoall => alltoall(schedule, world, (send, recv), thresholds.alltoall_bruck),
        // No rank knows the sizes between other ranks, so they cannot decide the algorithm.
        Kind::Alltoallv => scattered_alltoall(schedule, world, send, recv),
        Kind::ReduceScatter => reduce_scatter(schedule, world, recv),
    }
}

/// What a broadcast or a reduction carries. A barrier's is empty.
#[derive(Clone, Copy)]
struct Vector {
    bytes: u64,
    element: u32,
}

impl Vector {
    fn split_over(self, group: impl Group) -> impl Blocks {
        blocks::split(self.bytes, self.element, group.size())
    }

    /// Whether Rabenseifner's algorithm pays, and has an element for each member of the core.
    fn is_worth_splitting(self, group: impl Group) -> bool {
        self.bytes > WHOLE_REDUCTION_MAX && self.bytes >= u64::from(self.element) << group.size().ilog2()
    }
}

/// Into each host's leader, among the leaders, and out again, as far as the collective needs each.
fn two_levels(schedule: &mut Schedule, kind: Kind, host: impl Group, leaders: Option<impl Group>, vector: Vector) {
    schedule.runs("two levels");
    if kind != Kind::Bcast {
        schedule.begin_step("reduce inside hosts");
        reduce(schedule, host, vector);
    }
    if let Some(leaders) = leaders {
        schedule.begin_step("between hosts");
        one_level(schedule, kind, leaders, vector);
    }
    if kind != Kind::Reduce {
        schedule.begin_step("bcast inside hosts");
        bcast(schedule, host, vector);
    }
}

fn one_level(schedule: &mut Schedule, kind: Kind, group: impl Group, vector: Vector) {
    match kind {
        Kind::Barrier => {
            schedule.runs("dissemination");
            ring::dissemination(schedule, group);
        }
        Kind::Bcast => bcast(schedule, group, vector),
        Kind::Reduce => reduce(schedule, group, vector),
        Kind::Allreduce => allreduce(schedule, group, vector),
        _ => unreachable!("{kind:?} is not built from levels"),
    }
}

fn bcast(schedule: &mut Schedule, group: impl Group, Vector { bytes, .. }: Vector) {
    if bytes < SCATTERED_BCAST_MIN || group.size() < SCATTERED_BCAST_MIN_MEMBERS {
        schedule.runs("binomial");
        return tree::down(schedule, group, blocks::whole(bytes));
    }
    // Cut anywhere: ranks may describe the same bytes with different types.
    let pieces = blocks::split(bytes, 1, group.size());
    schedule.runs("scatter and allgather");
    tree::down(schedule, group, pieces);
    schedule.begin_step("allgather");
    allgather(schedule, group, pieces, bytes >= ring_min(group));
}

fn reduce(schedule: &mut Schedule, group: impl Group, vector: Vector) {
    if !vector.is_worth_splitting(group) {
        schedule.runs("binomial");
        return tree::reduce(schedule, group, vector.bytes);
    }
    schedule.runs("Rabenseifner");
    if let Some(core) = Fold::new(group).enter(schedule, vector.bytes) {
        doubling::halve(schedule, core.bit_reversed(), vector.split_over(core));
        tree::up(schedule, core.bit_reversed(), vector.split_over(core));
    }
}

fn allreduce(schedule: &mut Schedule, group: impl Group, vector: Vector) {
    let fold = Fold::new(group);
    schedule.runs(if vector.is_worth_splitting(group) { "Rabenseifner" } else { "recursive doubling" });
    match fold.enter(schedule, vector.bytes) {
        Some(core) if vector.is_worth_splitting(group) => {
            doubling::halve(schedule, core.bit_reversed(), vector.split_over(core));
            doubling::double(schedule, core.bit_reversed(), vector.split_over(core));
        }
        Some(core) => doubling::reduce(schedule, core, vector.bytes),
        None => {}
    }
    fold.leave(schedule, blocks::whole(vector.bytes));
}

/// The total from which an allgather goes round the ring.
fn ring_min(group: impl Group) -> u64 {
    let total = if group.size().is_power_of_two() { RING_INSTEAD_OF_DOUBLING_MIN } else { RING_INSTEAD_OF_BRUCK_MIN };
    total.max(STEP_PER_MEMBER_MIN_BLOCK * u64::from(group.size()))
}

fn allgather(schedule: &mut Schedule, group: impl Group, blocks: impl Blocks, long: bool) {
    if long {
        schedule.runs("ring");
        ring::allgather(schedule, group, blocks);
    } else if group.size().is_power_of_two() {
        schedule.runs("recursive doubling");
        doubling::double(schedule, group, blocks);
    } else {
        schedule.runs("Bruck");
        ring::bruck_allgather(schedule, group, blocks);
    }
}

/// Each block crosses the network once for a host, not once for each of its ranks.
fn allgather_by_leaders(schedule: &mut Schedule, mapping: &Mapping, rank: u32, block: u64) {
    let (host, leaders) = group::levels(mapping, rank, 0);
    let of_hosts = move |hosts: Range<u32>| {
        let ranks = mapping.ranks_before(hosts.end) - mapping.ranks_before(hosts.start);
        let on = move |host| (0..mapping.ranks_on(host)).map(move |index| mapping.rank_at(host, index));
        Load::of(block.saturating_mul(ranks.into()), || hosts.flat_map(on).map(|rank| Piece::Blocks(rank..rank + 1)))
    };
    schedule.runs("two levels");
    tree::up(schedule, host, blocks::owned(host, block));
    if let Some(leaders) = leaders {
        schedule.begin_step("between hosts");
        allgather(schedule, leaders, of_hosts, false);
    }
    tree::down(schedule, host, move |_| of_hosts(0..mapping.occupied()));
}

fn alltoall(schedule: &mut Schedule, group: impl Group, (send, recv): (Sizes, Sizes), bruck_below: u64) {
    let block = send.of(group.me());
    if block < bruck_below && group.size() >= BRUCK_ALLTOALL_MIN_MEMBERS {
        schedule.runs("Bruck");
        ring::bruck_alltoall(schedule, group, block, recv.of(group.me()));
    } else if block <= SCATTERED_ALLTOALL_MAX {
        scattered_alltoall(schedule, group, send, recv);
    } else {
        schedule.runs("pairwise");
        ring::pairwise(schedule, group, Direct::paired(send, recv));
    }
}

fn scattered_alltoall(schedule: &mut Schedule, group: impl Group, send: Sizes, recv: Sizes) {
    schedule.runs("scattered");
    let loads = Direct::paired(send, recv);
    schedule.without_empty(|schedule| linear::scattered(schedule, group, SCATTERED_ALLTOALL_BATCH, loads));
}

fn reduce_scatter(schedule: &mut Schedule, group: impl Group, sizes: Sizes) {
    let pairwise_min = PAIRWISE_REDUCE_SCATTER_MIN.max(STEP_PER_MEMBER_MIN_BLOCK * u64::from(group.size()));
    if blocks::reach(sizes, group.size(), pairwise_min) {
        schedule.runs("pairwise");
        return ring::reduce_scatter(schedule, group, sizes);
    }
    schedule.runs("recursive halving");
    let (fold, results) = (Fold::new(group), blocks::stated(sizes));
    if let Some(core) = fold.enter(schedule, results(0..group.size()).bytes) {
        doubling::halve(schedule, core, fold.merged(results));
    }
    fold.leave(schedule, results);
}
