//! The `cray` selector: as `scalable`, but with the allreduce, the allgather and the all-to-all of Cray MPICH.

use topologies::Mapping;
use traces::CollectiveKind as Kind;

use super::scalable::{self, Levels, Thresholds, Vector};
use super::{Call, Schedule, group, linear, ring, tree};

/// The most exchanges that an all-to-all has under way: the upper end of `MPICH_ALLTOALL_SYNC_FREQ`.
const ALLTOALL_BATCH: u32 = 24;

/// The longest vector that is reduced in the shared memory of a host: `MPICH_SHARED_MEM_COLL_CELLSZ`.
const CELL: u64 = 256;

/// The largest block of an allgather that goes through the hosts' leaders: `MPICH_ALLGATHER_VSHORT_MSG`.
fn short_block(ranks: u32) -> u64 {
    if ranks <= 512 { 1024 } else { 4096 }
}

pub fn plan(schedule: &mut Schedule, call: &Call, thresholds: &Thresholds) {
    match call.args.kind {
        Kind::Allgather => match call.args.recv.of(call.rank) {
            block if block <= short_block(call.size()) => {
                scalable::allgather_by_leaders(schedule, call.mapping, call.rank, block);
            }
            _ => {
                schedule.runs("ring");
                ring::allgather(schedule, call.world(), call.blocks());
            }
        },
        Kind::Allreduce if Levels::of(call, thresholds) == Levels::Two => allreduce_by_leaders(schedule, call),
        Kind::Alltoall if !scalable::takes_bruck(call, thresholds) => spread(schedule, call),
        _ => scalable::plan(schedule, call, thresholds),
    }
}

/// The library broadcasts every size down a tree of radix 4: `MPICH_BCAST_ONLY_TREE` and `MPICH_BCAST_INTRANODE_RADIX`.
/// A reduction in shared memory is assumed to go up the same tree.
fn allreduce_by_leaders(schedule: &mut Schedule, call: &Call) {
    let vector = Vector { bytes: call.bytes(), element: call.args.element };
    let (host, leaders) = group::levels(call.mapping, call.rank, call.args.root);
    schedule.runs("two levels");
    schedule.begin_step("reduce inside hosts");
    if vector.bytes <= CELL {
        schedule.runs("4-nomial");
        tree::four_nomial_reduce(schedule, host, vector.bytes);
    } else {
        scalable::reduce(schedule, host, vector);
    }
    if let Some(leaders) = leaders {
        schedule.begin_step("between hosts");
        scalable::allreduce(schedule, leaders, vector);
    }
    schedule.begin_step("bcast inside hosts");
    schedule.runs("4-nomial");
    tree::four_nomial_bcast(schedule, host, vector.bytes);
}

/// The bytes of the result of the allgather inside the host of `rank` that is most like this one: it has the same
/// algorithm and, through leaders, as nearly the same result as that allows. The ring handles one block at a time, so
/// there it has the same block.
pub fn result_on_one_host(block: u64, mapping: &Mapping, rank: u32) -> u64 {
    let of_host = mapping.ranks_on(mapping.seat(rank).occupied);
    match block <= short_block(mapping.ranks()) {
        true => (block * u64::from(mapping.ranks())).min(short_block(of_host) * u64::from(of_host)),
        false => block.saturating_mul(of_host.into()),
    }
}

/// An all-to-all in which each batch has peers from all over the job, so that copies inside hosts overlap with messages
/// between them, and no port or link has all the traffic at one time.
fn spread(schedule: &mut Schedule, call: &Call) {
    let (size, stride) = (call.size(), u64::from(stride(call.size())));
    schedule.runs("spread");
    schedule.without_empty(|schedule| {
        schedule.phases(call.world(), (size - 1).div_ceil(ALLTOALL_BATCH), |post, step| {
            let first = 1 + step * ALLTOALL_BATCH;
            let turns = first..size.min(first + ALLTOALL_BATCH);
            linear::at_distances(post, call, turns.map(|turn| (u64::from(turn) * stride % u64::from(size)) as u32));
        });
    });
}

/// A step that visits every place of a ring of this `size`. Near the golden section, any run of steps lies evenly.
fn stride(size: u32) -> u32 {
    let is_coprime = |&stride: &u32| {
        let (mut a, mut b) = (size, stride);
        while b > 0 {
            (a, b) = (b, a % b);
        }
        a == 1
    };
    ((f64::from(size) * 0.618_033_988_75) as u32..).find(is_coprime).expect("one more than the size is coprime to it")
}
