//! Allgathers, of equal blocks and of a size for each rank.

use traces::CollectiveKind as Kind;

use super::{Table, overlapped};
use crate::collectives::blocks::{self, Blocks, Segments};
use crate::collectives::call::Call;
use crate::collectives::group::Group;
use crate::collectives::load::{Direct, Load};
use crate::collectives::schedule::Schedule;
use crate::collectives::{doubling, group, linear, ring};

pub const NAMES: Table = &[
    ("2dmesh", overlapped::allgather_mesh),
    ("bruck", bruck),
    ("GB", gather_bcast),
    ("NTSLR", |schedule, call| ring::allgather(schedule, call.world(), blocks::stated(call.args.recv))),
    ("NTSLR_NB", overlapped::allgather_ring),
    ("pair", pairwise),
    ("rdb", doubling),
    ("rhv", far_partners_first),
    ("ring", shifted),
    ("spreading_simple", spreading),
    ("ompi_neighborexchange", neighbours),
];

pub const VECTOR_NAMES: Table = &[
    ("GB", gather_bcast),
    ("pair", pairwise),
    ("ring", shifted),
    ("ompi_neighborexchange", neighbours),
    ("ompi_bruck", bruck),
    ("mpich_rdb", doubling),
    ("mpich_ring", ring_in_segments),
];

/// Blocks go round the ring in segments of this many bytes, or of the smallest block if that is more.
const RING_SEGMENT_MIN: u64 = 256 << 10;

fn loads<'a>(call: &Call<'a>) -> Direct<'a> {
    Direct::gathered(call.bytes(), call.args.recv)
}

pub fn bruck(schedule: &mut Schedule, call: &Call) {
    ring::bruck_allgather(schedule, call.world(), blocks::stated(call.args.recv));
}

pub fn doubling(schedule: &mut Schedule, call: &Call) {
    doubling::allgather(schedule, call.world(), blocks::stated(call.args.recv));
}

pub fn pairwise(schedule: &mut Schedule, call: &Call) {
    ring::pairwise(schedule, call.world(), loads(call));
}

pub fn shifted(schedule: &mut Schedule, call: &Call) {
    ring::shifted(schedule, call.world(), loads(call));
}

pub fn gather_bcast(schedule: &mut Schedule, call: &Call) {
    match call.args.kind {
        Kind::Allgather => call.nested(schedule, Kind::Gather, 0, call.bytes()),
        _ => linear::gather(schedule, call.world(), 0, loads(call)),
    }
    call.nested(schedule, Kind::Bcast, 0, call.total());
}

/// Doubling at distances ..., 4, 2, 1, once each block has moved to the rank with its bits reversed.
fn far_partners_first(schedule: &mut Schedule, call: &Call) {
    if !call.size().is_power_of_two() {
        schedule.runs("rdb");
        return doubling(schedule, call);
    }
    let mirror = group::reversed(call.rank, call.size());
    if mirror != call.rank {
        schedule.phase(call.world(), |post| ring::swap(post, call.world(), (mirror, mirror), loads(call)));
    }
    doubling::double(schedule, call.world().bit_reversed(), blocks::stated(call.args.recv));
}

fn spreading(schedule: &mut Schedule, call: &Call) {
    linear::alltoall(schedule, call.world().rooted_at(call.rank), loads(call));
}

/// Ranks pair up, then swap the blocks of one pair with their two neighbours by turns.
pub fn neighbours(schedule: &mut Schedule, call: &Call) {
    if call.size() % 2 == 1 {
        schedule.runs("ring");
        return shifted(schedule, call);
    }
    let (world, sizes) = (call.world(), call.args.recv);
    let along = |step: u32, distance| match (call.rank + step) % 2 {
        0 => world.ahead(distance),
        _ => world.behind(distance),
    };
    let pair_of = |step: u32| {
        let first = along(step, step.next_multiple_of(2)) & !1;
        blocks::stated(sizes)(first..first + 2)
    };
    schedule.phases(world, call.size() / 2, |post, step| match step {
        0 => ring::swap(post, world, (call.rank ^ 1, call.rank ^ 1), loads(call)),
        _ => post.exchange(along(step, 1), pair_of(step - 1), pair_of(step)),
    });
}

/// Each step sends the next segment and receives the next. An empty block takes a step, and no message.
pub fn ring_in_segments(schedule: &mut Schedule, call: &Call) {
    let (world, sizes) = (call.world(), call.args.recv);
    let smallest = (0..call.size()).map(|rank| sizes.of(rank)).min().unwrap_or(0);
    let stream = |first: u32| {
        let owners = (first..first + call.size() - 1).map(move |distance| world.behind(distance));
        owners.map(move |owner| (owner, Segments::new(sizes.of(owner), smallest.max(RING_SEGMENT_MIN))))
    };
    let length = |first| stream(first).fold(0, |sum, (_, block)| block.count().saturating_add(sum));
    let segment = |first, mut step: u32| {
        let found =
            stream(first).find(|(_, block)| step.checked_sub(block.count()).inspect(|&left| step = left).is_none());
        found.map_or(Load::default(), |(owner, block)| blocks::stated(sizes).of(owner).part(block.of(step)))
    };
    schedule.without_empty(|schedule| {
        schedule.phases(world, length(0).max(length(1)), |post, step| {
            let (sent, received) = (segment(0, step), segment(1, step));
            if received.bytes == 0 {
                return post.send(world.ahead(1), sent);
            }
            post.isend(world.ahead(1), sent);
            post.recv(world.behind(1), received);
        });
    });
}
