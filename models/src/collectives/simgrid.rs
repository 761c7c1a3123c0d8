//! The algorithms that `smpirun -replay` uses by default.

use traces::{Collective, CollectiveKind as Kind, Sizes};

use super::group::Group;
use super::load::Direct;
use super::schedule::Schedule;
use super::{blocks, doubling, linear, ring, tree};

/// An uneven reduce-scatter of more elements than this goes block by block.
const REDUCE_SCATTER_SHORT_ELEMENTS: u64 = 524_288;

pub fn plan(schedule: &mut Schedule, call: &Collective, world: impl Group) {
    let &Collective { root, send, recv, .. } = call;
    let vector = send.of(world.me());
    schedule.runs(match call.kind {
        Kind::Bcast => "binomial_tree",
        Kind::Allreduce => "a linear reduce, then a binomial bcast",
        _ => "linear",
    });
    match call.kind {
        Kind::Barrier => linear::barrier(schedule, world),
        Kind::Bcast => tree::down(schedule, world.rooted_at(root), blocks::whole(vector)),
        Kind::Reduce => linear::reduce(schedule, world, root, vector),
        Kind::Allreduce => {
            linear::reduce(schedule, world, 0, vector);
            tree::down(schedule, world, blocks::whole(vector));
        }
        Kind::Scan | Kind::Exscan => linear::scan(schedule, world, vector),
        Kind::Gather | Kind::Gatherv => linear::gather(schedule, world, root, Direct::gathered(vector, recv)),
        Kind::Scatter | Kind::Scatterv => {
            linear::scatter(schedule, world, root, Direct::scattered(send, recv.of(world.me())))
        }
        Kind::Allgather | Kind::Allgatherv => linear::allgather(schedule, world, Direct::gathered(vector, recv)),
        Kind::Alltoall => alltoall(schedule, world, send, recv),
        Kind::Alltoallv => linear::alltoall(schedule, world, Direct::paired(send, recv)),
        Kind::ReduceScatter => reduce_scatter(schedule, world, recv, call.element),
    }
}

fn alltoall(schedule: &mut Schedule, world: impl Group, send: Sizes, recv: Sizes) {
    let block = send.of(world.me());
    match (world.size(), block) {
        (16..32, 4..512) | (32..64 | 512..2048, ..512) | (64..512 | 2048..4096, ..1024) | (4096.., ..2048) => {
            schedule.runs("bruck");
            ring::bruck_alltoall(schedule, world, block, recv.of(world.me()))
        }
        // SimGrid aborts here unless the size is a power of two.
        (2, ..2 | 4..16 | 64..256 | 4096..32_768 | 1_048_576..)
        | (3..8, 524_288..1_048_576)
        | (64..256 | 512..1024, 262_144..)
        | (256..512, 32_768..) => {
            schedule.runs("pair");
            ring::pairwise(schedule, world, Direct::paired(send, recv))
        }
        _ => linear::scattered(schedule, world, world.size(), Direct::paired(send, recv)),
    }
}

fn reduce_scatter(schedule: &mut Schedule, world: impl Group, sizes: Sizes, element: u32) {
    let own = sizes.of(world.me());
    let even = match sizes {
        Sizes::Same(_) => true,
        Sizes::ByRank(list) => list.iter().all(|&bytes| bytes == own),
    };
    if even {
        schedule.runs("a linear reduce, then a linear scatter");
        linear::reduce(schedule, world, 0, own.saturating_mul(world.size().into()));
        linear::scatter(schedule, world, 0, Direct::scattered(sizes, own));
    } else if blocks::reach(sizes, world.size(), (REDUCE_SCATTER_SHORT_ELEMENTS + 1) * u64::from(element)) {
        schedule.runs("mpich_pair");
        ring::reduce_scatter(schedule, world, sizes);
    } else {
        schedule.runs("mpich_rdb");
        doubling::reduce_scatter(schedule, world, blocks::stated(sizes));
    }
}
