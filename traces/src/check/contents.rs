//! The totals of a trace.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    Collective, CollectiveKind as Kind, Op, Outline, Remote, RemoteKind, Request, SendMode, Sizes, Unmodelled,
};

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
    /// The bytes of all one-sided accesses, in both directions.
    pub one_sided_bytes: u128,
    /// The bytes that are read from files, or written to them.
    pub file_bytes: u128,
    /// The flops of all computes and reductions.
    pub flops: f64,
    /// The number of communicators that a recording declares. The world is not one of them.
    pub communicators: u64,
    /// As in the [`Outline`].
    pub unmodelled: BTreeMap<String, Unmodelled>,
    /// As in the [`Outline`].
    pub cut_at: Option<String>,
    /// As in the [`Outline`].
    pub caveats: Vec<String>,
    /// As in the [`Outline`].
    pub oversubscribed: Option<String>,
}

impl Contents {
    /// Copies what the outline says of the trace.
    pub(crate) fn with_outline(self, outline: Outline) -> Contents {
        let Outline { unmodelled, cut_at, caveats, oversubscribed, .. } = outline;
        Contents { unmodelled, cut_at, caveats, oversubscribed, ..self }
    }

    /// Counts `op`. If it is a collective, it runs on `members` ranks, of which the caller is number `member`.
    pub(crate) fn add(&mut self, op: Op, member: u32, members: u32) {
        match op {
            Op::Compute(flops) => self.flops += flops,
            Op::Send { bytes, .. } => self.point_to_point_bytes += u128::from(bytes),
            Op::Collective(call, _) => {
                self.collective_bytes += Self::send_buffer(call, member, members);
                self.flops += call.flops;
            }
            Op::Remote(remote, _) => self.one_sided_bytes += u128::from(remote.out) + u128::from(remote.back),
            Op::File(access, _) => self.file_bytes += u128::from(access.bytes),
            _ => {}
        }
    }

    /// Counts the `ops` of `rank` with their calls, so many `times`. `sizes` are those of the world and of each group.
    pub(crate) fn add_program<'a>(&mut self, ops: impl Iterator<Item = Op<'a>>, rank: u32, sizes: &[u32], times: u64) {
        let (mut own, mut calls) = (Contents::default(), BTreeMap::<_, u64>::new());
        for op in ops {
            let on = if let Op::Collective(call, _) = op { call.on } else { Default::default() };
            own.add(op, if on.group == 0 { rank } else { on.member }, sizes[on.group as usize]);
            *calls.entry(name(op)).or_default() += times;
        }
        self.point_to_point_bytes += own.point_to_point_bytes * u128::from(times);
        self.collective_bytes += own.collective_bytes * u128::from(times);
        self.one_sided_bytes += own.one_sided_bytes * u128::from(times);
        self.file_bytes += own.file_bytes * u128::from(times);
        self.flops += own.flops * times as f64;
        for ((prefix, name), count) in calls {
            *self.calls.entry(format!("{prefix}{name}")).or_default() += count;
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

/// The name of the action as a trace spells it, in two parts: `i` if it does not block, and the rest.
fn name(op: Op) -> (&'static str, &'static str) {
    let prefix = |request| if request == Request::Blocking { "" } else { "i" };
    match op {
        Op::Compute(_) => ("", "compute"),
        Op::Sleep(_) => ("", "sleep"),
        Op::Send { mode: SendMode::Standard, request, .. } => (prefix(request), "send"),
        Op::Send { mode: SendMode::Synchronous, request, .. } => (prefix(request), "ssend"),
        Op::Send { mode: SendMode::Buffered, request, .. } => (prefix(request), "bsend"),
        Op::Recv { request, .. } => (prefix(request), "recv"),
        Op::Probe(_) => ("", "probe"),
        Op::Wait(_) => ("", "wait"),
        Op::Test(_) => ("", "test"),
        Op::WaitAll => ("", "waitall"),
        Op::WaitAny => ("", "waitany"),
        Op::TestAll => ("", "testall"),
        Op::Collective(call, request) => (prefix(request), call.kind.name()),
        Op::Remote(Remote { kind: RemoteKind::Access, .. }, _) => ("", "access"),
        Op::Remote(Remote { kind: RemoteKind::Lock { .. }, .. }, _) => ("", "lock"),
        Op::Remote(Remote { kind: RemoteKind::Unlock, .. }, _) => ("", "unlock"),
        Op::File(access, request) => (prefix(request), access.kind.into()),
        Op::Training(_) => ("", "training"),
    }
}
