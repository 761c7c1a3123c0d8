//! A collective as a workload, with its sizes counted as the Intel MPI Benchmarks count them.

use super::step::{Advance, Step, Work};
use crate::error::{Cause, cause};
use crate::format::COLLECTIVE_LOAD;
use crate::op::{Collective, CollectiveKind as Kind, Op, Request, Sizes};

/// The benchmarks reduce `MPI_FLOAT`s, and move `MPI_BYTE`s.
pub(super) const FLOAT_BYTES: u32 = 4;

#[derive(Clone, Debug)]
pub(super) struct Call {
    at_root: Collective<'static>,
    /// With 0 for the sizes that MPI ignores there, as a trace is read.
    elsewhere: Collective<'static>,
}

impl Call {
    pub fn new(kind: Kind, ranks: u32, root: u32, bytes: u64) -> Result<Self, Cause> {
        if bytes.checked_mul(ranks.into()).is_none() {
            return Err(cause!("{bytes} bytes for each of {ranks} ranks overflow 64 bits"));
        }
        let reduces = matches!(kind, Kind::Reduce | Kind::Allreduce | Kind::Scan | Kind::Exscan | Kind::ReduceScatter);
        let element = if reduces && bytes.is_multiple_of(FLOAT_BYTES.into()) { FLOAT_BYTES } else { 1 };
        let (block, nothing) = (Sizes::Same(bytes), Sizes::Same(0));
        let (send, recv) = match kind {
            Kind::Barrier => (nothing, nothing),
            Kind::ReduceScatter => (nothing, block),
            _ => (block, block),
        };
        let at_root = Collective { kind, root, send, recv, element, flops: 0.0, on: Default::default() };
        let elsewhere = match kind {
            Kind::Gather | Kind::Gatherv => Collective { recv: nothing, ..at_root },
            Kind::Scatter | Kind::Scatterv => Collective { send: nothing, ..at_root },
            _ => at_root,
        };
        Ok(Self { at_root, elsewhere })
    }
}

impl Step for Call {
    fn positions(&self) -> u32 {
        2
    }

    #[inline]
    fn op(&self, work: &Work, rank: u32, step: u32, position: u32) -> Advance {
        let call = if rank == self.at_root.root { &self.at_root } else { &self.elsewhere };
        work.before((rank, step, position), 1, |_| Op::Collective(*call, Request::Blocking))
    }

    fn load(&self, _rank: u32) -> u64 {
        COLLECTIVE_LOAD
    }
}
