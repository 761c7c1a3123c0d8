//! The algorithms that MPI libraries choose on HPC machines, at MPICH's default thresholds.
//!
//! Every choice rests on what all members know alike: the group's size, and sizes that MPI requires to agree.

use std::ops::Range;

use topologies::Mapping;
use traces::{Collective, CollectiveKind as Kind};

use super::{Blocks, Call, Fold, Group, Parts, Payload, Piece, Schedule, blocks, doubling, group, linear, ring, tree};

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

/// Algorithms that take one step for each member need a mean block of at least this, or their time is all latency.
/// MPICH has no such rule: its thresholds on the total alone would pass 8-byte blocks round a ring of a million ranks.
const STEP_PER_MEMBER_MIN_BLOCK: u64 = 1 << 10;

/// The thresholds, in bytes, in which MPI libraries differ most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Thresholds {
    /// An allreduce of a smaller vector goes through one leader on each host. With `None`, every allreduce that spans
    /// several hosts does.
    pub allreduce_two_levels: Option<u64>,
    /// In two levels, an allreduce of a smaller vector has one leader on each host, and a larger one has a leader for
    /// each port. With `None` there is always one.
    pub allreduce_one_leader: Option<u64>,
    /// An allgather of smaller blocks goes through one leader on each host.
    pub allgather_two_levels: u64,
    /// An all-to-all of smaller blocks uses Bruck's algorithm, which forwards them in a logarithmic number of steps.
    pub alltoall_bruck: u64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Thresholds {
            allreduce_two_levels: None,
            allreduce_one_leader: None,
            allgather_two_levels: 0,
            alltoall_bruck: 257,
        }
    }
}

pub fn plan(schedule: &mut Schedule, call: &Call, thresholds: &Thresholds) {
    let (&Call { mapping, rank, .. }, &Collective { kind, root, send, recv, element, .. }) = (call, call.args);
    let (world, shares_hosts) = (call.world(), mapping.occupied() < mapping.ranks());
    match kind {
        Kind::Barrier | Kind::Bcast | Kind::Reduce | Kind::Allreduce => {
            let vector = Vector { bytes: send.of(rank), element };
            match Levels::of(call, thresholds) {
                Levels::One => one_level(schedule, kind, world.rooted_at(root), vector),
                Levels::Two => {
                    let (host, leaders) = group::levels(mapping, rank, root);
                    two_levels(schedule, kind, host, leaders, vector);
                }
                Levels::TwoOnAllPorts => {
                    allreduce_on_all_ports(schedule, Parts { mapping, rank, bytes: vector.bytes, element });
                }
            }
        }
        Kind::Scan | Kind::Exscan => {
            schedule.runs("recursive doubling");
            doubling::reduce(schedule, world, send.of(rank));
        }
        Kind::Gather => call.run(schedule, ("binomial", tree::gather)),
        Kind::Scatter => {
            schedule.runs("binomial");
            tree::down(schedule, call.rooted(), blocks::owned(call.rooted(), call.bytes()));
        }
        // Only the root knows the sizes, so no other rank can forward blocks.
        Kind::Gatherv => {
            schedule.runs("linear");
            linear::gather(schedule, world, root, call.direct());
        }
        Kind::Scatterv => {
            schedule.runs("linear");
            linear::scatter(schedule, world, root, call.direct());
        }
        Kind::Allgather if shares_hosts && recv.of(rank) < thresholds.allgather_two_levels => {
            allgather_by_leaders(schedule, mapping, rank, recv.of(rank));
        }
        Kind::Allgather | Kind::Allgatherv => {
            let long = blocks::add_up_to(recv, world.size(), ring_min(world));
            allgather(schedule, world, call.blocks(), long);
        }
        Kind::Alltoall if takes_bruck(call, thresholds) => {
            call.run(schedule, ("Bruck", ring::bruck_alltoall));
        }
        Kind::Alltoall if call.bytes() > SCATTERED_ALLTOALL_MAX => call.run(schedule, ("pairwise", ring::pairwise)),
        // In an alltoallv no rank knows the sizes between other ranks, so sizes cannot decide the algorithm.
        Kind::Alltoall | Kind::Alltoallv => {
            schedule.runs("scattered");
            schedule.without_empty(|schedule| linear::scattered(schedule, call, SCATTERED_ALLTOALL_BATCH));
        }
        Kind::ReduceScatter => reduce_scatter(schedule, call),
    }
}

/// Whether a barrier, a broadcast or a reduction goes through leaders.
#[derive(PartialEq)]
pub enum Levels {
    One,
    Two,
    TwoOnAllPorts,
}

impl Levels {
    #[inline]
    pub fn of(&Call { mapping, rank, args, .. }: &Call, thresholds: &Thresholds) -> Levels {
        let (bytes, is_allreduce, spans_hosts) =
            (args.send.of(rank), args.kind == Kind::Allreduce, mapping.occupied() > 1);
        let stated = thresholds.allreduce_two_levels.filter(|_| is_allreduce);
        let is_large = thresholds.allreduce_one_leader.is_some_and(|limit| bytes >= limit);
        if mapping.occupied() == mapping.ranks() || !stated.map_or(spans_hosts, |limit| bytes < limit) {
            Levels::One
        } else if is_allreduce && is_large && mapping.common_ports() > 1 && spans_hosts {
            Levels::TwoOnAllPorts
        } else {
            Levels::Two
        }
    }
}

/// Whether an all-to-all runs Bruck's algorithm.
pub fn takes_bruck(call: &Call, thresholds: &Thresholds) -> bool {
    call.bytes() < thresholds.alltoall_bruck && call.size() >= BRUCK_ALLTOALL_MIN_MEMBERS
}

/// What a broadcast or a reduction carries. A barrier's is empty.
#[derive(Clone, Copy)]
pub struct Vector {
    pub bytes: u64,
    pub element: u32,
}

impl Vector {
    fn split(self, parts: u32) -> impl Blocks {
        blocks::split(self.bytes, self.element, parts)
    }

    /// Whether Rabenseifner's algorithm pays, and has an element for each member of the core.
    fn is_worth_splitting(self, group: impl Group) -> bool {
        self.bytes > WHOLE_REDUCTION_MAX && self.bytes >= u64::from(self.element) << group.size().ilog2()
    }
}

/// Reduces to each host's leader, runs the collective among the leaders, and broadcasts inside each host. A broadcast
/// needs no first step, and a reduce no last one.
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

/// The multi-leader allreduce: the leaders of each part reduce it among the hosts, all parts at the same time.
fn allreduce_on_all_ports(schedule: &mut Schedule, parts: Parts) {
    schedule.runs("two levels with a leader for each port");
    parts.reduce_inside_host(schedule);
    if let Some((leaders, Range { start, end })) = parts.led() {
        let part = Vector { bytes: end - start, element: parts.element };
        schedule.begin_step("between hosts");
        schedule.framed(start, part.bytes, |schedule| allreduce(schedule, leaders, part));
    }
    parts.gather_inside_host(schedule);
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

pub fn bcast(schedule: &mut Schedule, group: impl Group, Vector { bytes, .. }: Vector) {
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

pub fn reduce(schedule: &mut Schedule, group: impl Group, vector: Vector) {
    if !vector.is_worth_splitting(group) {
        schedule.runs("binomial");
        return tree::reduce(schedule, group, vector.bytes);
    }
    schedule.runs("Rabenseifner");
    if let Some(core) = Fold::new(group).enter(schedule, vector.bytes) {
        doubling::halve(schedule, core.bit_reversed(), vector.split(core.size()));
        tree::up(schedule, core.bit_reversed(), vector.split(core.size()));
    }
}

pub fn allreduce(schedule: &mut Schedule, group: impl Group, vector: Vector) {
    let (fold, is_split) = (Fold::new(group), vector.is_worth_splitting(group));
    schedule.runs(if is_split { "Rabenseifner" } else { "recursive doubling" });
    fold.allreduce(schedule, vector.bytes, is_split.then(|| vector.split(fold.core_size())));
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

/// An allgather in which each block crosses the network once for each host, not once for each rank.
pub fn allgather_by_leaders(schedule: &mut Schedule, mapping: &Mapping, rank: u32, block: u64) {
    let (host, leaders) = group::levels(mapping, rank, 0);
    let of_hosts = move |hosts: Range<u32>| {
        let ranks = mapping.ranks_before(hosts.end) - mapping.ranks_before(hosts.start);
        let on = move |host| (0..mapping.ranks_on(host)).map(move |index| mapping.rank_at(host, index));
        Payload::of(block.saturating_mul(ranks.into()), || hosts.flat_map(on).map(|rank| Piece::Blocks(rank..rank + 1)))
    };
    schedule.runs("two levels");
    tree::up(schedule, host, blocks::owned(host, block));
    if let Some(leaders) = leaders {
        schedule.begin_step("between hosts");
        allgather(schedule, leaders, of_hosts, false);
    }
    tree::down(schedule, host, move |_| of_hosts(0..mapping.occupied()));
}

fn reduce_scatter(schedule: &mut Schedule, call: &Call) {
    let pairwise_min = PAIRWISE_REDUCE_SCATTER_MIN.max(STEP_PER_MEMBER_MIN_BLOCK * u64::from(call.size()));
    if blocks::add_up_to(call.args.recv, call.size(), pairwise_min) {
        return call.run(schedule, ("pairwise", ring::reduce_scatter));
    }
    schedule.runs("recursive halving");
    let (fold, results) = (Fold::new(call.world()), call.blocks());
    if let Some(core) = fold.enter(schedule, call.total()) {
        doubling::halve(schedule, core, fold.merged(results));
    }
    fold.leave(schedule, results);
}
