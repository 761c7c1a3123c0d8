//! Synthetic applications, whose operations are computed when they are asked for and never stored.

mod collective;
mod grid;
mod halo;
mod incast;
mod permutation;
mod random;
mod spec;
mod step;
mod sweep;
mod write;

use std::io;

use self::collective::Call;
use self::halo::Halo;
use self::incast::Incast;
use self::permutation::Permutation;
use self::spec::{Kind, Spec};
use self::step::{Step, Work};
use self::sweep::Sweep;
use crate::error::{Cause, Error, cause};
use crate::op::{Op, Programs};

/// MPI's ranks are C `int`s.
const MAX_RANKS: u32 = i32::MAX as u32;

/// An application that repeats one step. Its size in memory depends on neither its ranks nor its steps.
///
/// ```
/// use traces::{Op, Programs, Workload};
///
/// let workload = Workload::new("halo3d:steps=10,bytes=64KiB,noise=0", 4096)?;
/// assert_eq!(workload.op(7, 0).unwrap().0, Op::Compute(5e6));
/// # Ok::<(), traces::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Workload {
    name: &'static str,
    ranks: u32,
    steps: u32,
    /// A cursor is a step above this many bits of position, so that it splits without a division.
    position_bits: u32,
    work: Work,
    any_step: AnyStep,
}

#[derive(Clone, Debug)]
enum AnyStep {
    Halo(Halo),
    Sweep(Sweep),
    Permutation(Permutation),
    Incast(Incast),
    Collective(Call),
}

/// Calls a method of [`Step`] on whichever workload it is. Unlike a trait object, this can be inlined.
macro_rules! dispatch {
    ($any_step:expr, $($call:tt)+) => {
        match $any_step {
            AnyStep::Halo(step) => step.$($call)+,
            AnyStep::Sweep(step) => step.$($call)+,
            AnyStep::Permutation(step) => step.$($call)+,
            AnyStep::Incast(step) => step.$($call)+,
            AnyStep::Collective(step) => step.$($call)+,
        }
    };
}

impl Workload {
    /// The workload that `spec` describes, as `NAME[:KEY=VALUE,...]`.
    pub fn new(spec: &str, ranks: u32) -> Result<Workload, Error> {
        Self::build(spec, ranks).map_err(|cause| Error::in_file(format_args!("workload `{spec}`"), cause))
    }

    fn build(spec: &str, ranks: u32) -> Result<Workload, Cause> {
        let Spec { kind, steps, bytes, flops, noise, seed, root } = Spec::parse(spec)?;
        // With one rank, these two would have no message at all.
        let fewest = if matches!(kind, Kind::Sweep | Kind::Incast) { 2 } else { 1 };
        if !(fewest..=MAX_RANKS).contains(&ranks) {
            return Err(cause!("it takes {fewest} to {MAX_RANKS} ranks, not {ranks}"));
        }
        if root >= ranks {
            return Err(cause!("root {root} is not a rank: they go from 0 to {}", ranks - 1));
        }
        let any_step = match kind {
            Kind::Halo => AnyStep::Halo(Halo::new(ranks, bytes)),
            Kind::Sweep => AnyStep::Sweep(Sweep::new(ranks, bytes)),
            Kind::Permutation => AnyStep::Permutation(Permutation::new(ranks, bytes, seed)),
            Kind::Incast => AnyStep::Incast(Incast { ranks, root, bytes }),
            Kind::Collective(kind) => AnyStep::Collective(Call::new(kind, ranks, root, bytes)?),
        };
        let position_bits = dispatch!(&any_step, positions()).next_power_of_two().ilog2();
        Ok(Workload { name: kind.name(), ranks, steps, position_bits, work: Work::new(flops, noise, seed), any_step })
    }

    /// The expected work of simulating `rank`, as [`Survey::load`](crate::Survey::load) counts it.
    pub fn load(&self, rank: u32) -> u64 {
        u64::from(self.steps) * dispatch!(&self.any_step, load(rank))
    }

    /// Writes a single-file trace that reads back as the same operations. It buffers `out`, and flushes it.
    pub fn write_tit(&self, out: &mut impl io::Write) -> io::Result<()> {
        write::trace(self, out)
    }
}

impl Programs for Workload {
    fn ranks(&self) -> u32 {
        self.ranks
    }

    #[inline]
    fn op(&self, rank: u32, cursor: u64) -> Option<(Op<'_>, u64)> {
        let step = cursor >> self.position_bits;
        if step >= u64::from(self.steps) {
            return None;
        }
        let start = step << self.position_bits;
        let (op, next) = dispatch!(&self.any_step, op(&self.work, rank, step as u32, (cursor - start) as u32));
        Some((op, start + next.map_or(1 << self.position_bits, u64::from)))
    }

    fn end(&self, _rank: u32) -> u64 {
        u64::from(self.steps) << self.position_bits
    }

    fn slots(&self, _rank: u32) -> u32 {
        0
    }

    fn locate(&self, _rank: u32, cursor: u64) -> String {
        format!("{}, step {}", self.name, (cursor >> self.position_bits).min(u64::from(self.steps) - 1) + 1)
    }
}
