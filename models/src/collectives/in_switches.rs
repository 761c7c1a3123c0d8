//! Reduction in the network's switches, as by SHARP: each host sends its vector up once, and gets the result once.
//!
//! Switches here only forward. So each host sends its vector to the next, which loads each port once in each direction as
//! the switches' tree would. Signals, which cost no port anything, then make every host wait for all.

use pdes_core::time::from_seconds;
use traces::CollectiveKind as Kind;

use super::scalable::{self, Levels, Thresholds, Vector};
use super::{Call, Group, Schedule, group};

pub const NAME: &str = "reduction in the switches";

/// The children of a member in the tree of signals.
const RADIX: u32 = 16;
/// The ticket of the signal from a member's parent. Those from its children are their places.
const FROM_PARENT: u16 = RADIX as u16;

/// No member leaves before all have come. From the last to come, that takes so many `seconds` at most.
pub fn barrier(schedule: &mut Schedule, group: impl Group, seconds: f64) {
    let (me, size) = (group.me(), group.size());
    let depth = std::iter::successors(Some(size - 1), |member| member.checked_sub(1).map(|it| it / RADIX)).count() - 1;
    let (delay, first) =
        (from_seconds(seconds / (2 * depth.max(1)) as f64), me.saturating_mul(RADIX).saturating_add(1));
    let children = first..first.saturating_add(RADIX).min(size);
    schedule.phase(group, |post| (0..children.len() as u16).for_each(|child| post.await_signal(child)));
    if let Some(place) = me.checked_sub(1) {
        schedule.phase(group, |post| {
            post.signal(place / RADIX, (place % RADIX) as u16, delay);
            post.await_signal(FROM_PARENT);
        });
    }
    schedule.phase(group, |post| children.for_each(|child| post.signal(child, FROM_PARENT, delay)));
}

/// Declares an allreduce or a barrier of MPI, on a network with this `latency`. Gives false, and declares nothing, for
/// any other call, and for one that is better spread over a host's ports.
pub fn plan(schedule: &mut Schedule, call: &Call, thresholds: &Thresholds, latency: f64) -> bool {
    let is_suited = matches!(call.args.kind, Kind::Allreduce | Kind::Barrier) && call.mapping.occupied() > 1;
    if !is_suited || Levels::of(call, thresholds) == Levels::TwoOnAllPorts {
        return false;
    }
    let (vector, (host, leaders)) =
        (Vector { bytes: call.bytes(), element: call.args.element }, group::levels(call.mapping, call.rank, 0));
    schedule.runs(NAME);
    if host.size() > 1 {
        schedule.begin_step("reduce inside hosts");
        scalable::reduce(schedule, host, vector);
    }
    if let Some(leaders) = leaders {
        schedule.phase(leaders, |post| {
            post.isend(leaders.ahead(1), vector.bytes);
            post.recv(leaders.behind(1), vector.bytes);
        });
        barrier(schedule, leaders, latency);
    }
    if host.size() > 1 {
        schedule.begin_step("bcast inside hosts");
        scalable::bcast(schedule, host, vector);
    }
    true
}
