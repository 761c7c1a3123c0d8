//! The totals of a trace.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::Unmodelled;
use crate::op::{Collective, CollectiveKind as Kind, Op, Sizes};

/// What a trace holds, as far as it can be read.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Contents {
    /// The number of ranks.
    pub ranks: u32,
    /// The name of the [`Dialect`](crate::Dialect) in which it is read, or `recording`.
    pub dialect: String,
    /// The number of lines, by the name of their action in lower case.
    pub calls: BTreeMap<String, u64>,
    /// The sizes of all sends.
    pub point_to_point_bytes: u128,
    /// The sizes of the send buffers of all collectives, whatever algorithm moves them.
    pub collective_bytes: u128,
    /// Those of computes and of reductions.
    pub flops: f64,
    /// Those that a recording declares, so without the world.
    pub communicators: u64,
    /// As in the [`Outline`](crate::Outline).
    pub unmodelled: BTreeMap<String, Unmodelled>,
    /// As in the [`Outline`](crate::Outline).
    pub cut_at: Option<String>,
    /// As in the [`Outline`](crate::Outline).
    pub caveats: Vec<String>,
    /// As in the [`Outline`](crate::Outline).
    pub oversubscribed: Option<String>,
}

impl Contents {
    /// If `op` is a collective, its rank is this `member` of so many `members`.
    pub(crate) fn add(&mut self, op: Op, member: u32, members: u32) {
        match op {
            Op::Compute(flops) => self.flops += flops,
            Op::Send { bytes, .. } => self.point_to_point_bytes += u128::from(bytes),
            Op::Collective(call, _) => {
                self.collective_bytes += Self::send_buffer(call, member, members);
                self.flops += call.flops;
            }
            _ => {}
        }
    }

    fn send_buffer(call: Collective, member: u32, members: u32) -> u128 {
        let all_blocks = |sizes| match sizes {
            Sizes::Same(bytes) => u128::from(bytes) * u128::from(members),
            Sizes::ByRank(list) => list.iter().copied().map(u128::from).sum(),
        };
        match call.kind {
            Kind::Bcast | Kind::Scatter | Kind::Scatterv if member != call.root => 0,
            Kind::Scatter | Kind::Scatterv | Kind::Alltoall | Kind::Alltoallv => all_blocks(call.send),
            Kind::ReduceScatter => all_blocks(call.recv),
            _ => call.send.of(member).into(),
        }
    }
}
