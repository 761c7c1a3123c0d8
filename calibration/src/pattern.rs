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
    /// Each rank exchanges with both neighbours, one after the other or at once, whichever is faster. It prints the time
    /// for one of the two. In a random ring, the ranks are in a random order.
    RingBothWays { is_random: bool },
    /// The lower half of the ranks each send a window of messages to the upper half, and wait for a reply.
    Stream { window: u32, both_ways: bool },
    /// It prints the time of the slowest rank if `is_slowest`, and else the mean over all ranks.
    Collective { kind: CollectiveKind, is_slowest: bool },
    /// A test of NCCL. Its size is that of the whole vector, or of all that a rank sends in an all-to-all.
    Nccl(CollectiveKind),
}

impl Pattern {
    pub fn is_of_nccl(self) -> bool {
        matches!(self, Pattern::Nccl(_))
    }

    pub fn collective(self) -> Option<CollectiveKind> {
        if let Pattern::Collective { kind, .. } = self { Some(kind) } else { None }
    }

    /// The messages that a rank has in flight, if this is a stream.
    pub fn window(self) -> Option<u32> {
        if let Pattern::Stream { window, .. } = self { Some(window) } else { None }
    }
}
