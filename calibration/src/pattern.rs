//! What the ranks of a benchmark do, and which time it prints.

use traces::CollectiveKind;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pattern {
    /// Half a round trip.
    PingPong,
    /// Each rank sends to the next and receives from the one before.
    Ring,
    /// Each rank exchanges with both neighbours.
    Exchange,
    /// The lower half of the ranks each send a window of messages to the upper half, and wait for a reply.
    Stream { window: u32, both_ways: bool },
    /// The time of the slowest rank, or else the mean.
    Collective { kind: CollectiveKind, is_slowest: bool },
}
