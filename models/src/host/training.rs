//! The operations that only a training step has, and the communication that its ranks do not hide.

use bytemuck::{Pod, Zeroable};
use network::Network;
use pdes_core::state::Memory;
use pdes_core::time::{self, Time};
use traces::{Folded, Programs, TrainingOp};

use super::rank::{Progress, Rank};
use super::records::{Kind, Record};
use super::{Host, HostState};
use crate::explain::{Call, Cause};

/// For one job, the picoseconds of all its ranks on a host, by [`Parallelism`](traces::Parallelism). A rank subtracts its
/// clock when it starts to wait and adds it at the end, so a sum is right only when no rank waits.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct Exposed([Time; 4]);

impl Record for Exposed {
    const KIND: Kind = Kind::Exposed;
}

impl HostState {
    /// Each job that trains on this host, with its exposed communication.
    pub fn exposed(&self, memory: &Memory) -> impl Iterator<Item = (u32, [Time; 4])> {
        self.records::<Exposed>(memory).map(|([job, _], sums)| (job, sums.0))
    }
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    #[inline(never)]
    pub(super) fn train(&mut self, rank: &mut Rank, op: TrainingOp) -> Progress {
        let (purpose, change) = match op {
            TrainingOp::Expose(purpose) => (purpose, rank.clock.wrapping_neg()),
            TrainingOp::Resume(purpose) => (purpose, rank.clock),
            TrainingOp::Folded(Folded { purpose, kind, calls, seconds, bytes }) => {
                rank.call = Call::collective(kind);
                rank.spend(time::from_seconds(seconds));
                self.settle_network(rank, rank.clock, Cause::Transfer);
                self.state.messages += u64::from(calls);
                self.state.bytes = self.state.bytes.saturating_add(bytes);
                (purpose, time::from_seconds(seconds))
            }
        };
        let at = self.record::<Exposed>([self.programs.job_of(rank.id), 0]);
        let sum = self.cx.arena.field(at, |sums| &mut sums.0[purpose as usize]);
        *sum = sum.wrapping_add(change);
        Progress::Complete
    }
}
