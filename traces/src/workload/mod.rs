//! Synthetic applications, whose operations are computed when they are asked for and never stored.

mod gpcnet;
mod grid;
mod open_loop;
mod permutation;
mod random;
mod spec;
mod step;
mod training;
mod write;

pub use self::gpcnet::Gpcnet;
pub use self::open_loop::{Destinations, OpenLoop};
use self::spec::{Kind, Spec};
pub(crate) use self::step::BARRIER;
use self::step::Step;
pub use self::training::{Accelerator, Recompute, Training, TrainingStep};
use crate::error::{Cause, require};
use crate::{Error, Op, Programs, Request};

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
    /// A barrier follows every so many steps, at the last position.
    sync: Option<u32>,
    /// This many low bits of a cursor are the position in a step, and the rest the step, so no division is needed.
    position_bits: u32,
    plan: Plan,
}

#[derive(Clone, Debug)]
enum Plan {
    Steps(Step),
    OpenLoop(OpenLoop),
    Gpcnet(Box<Gpcnet>),
    Training(Box<Training>),
}

fn blame(spec: &str, cause: Cause) -> Error {
    Error::in_file(format_args!("workload `{spec}`"), cause)
}

impl Workload {
    /// The workload that `spec` describes, as `NAME[:KEY=VALUE,...]`.
    pub fn new(spec: &str, ranks: u32) -> Result<Workload, Error> {
        Self::build(spec, ranks).map_err(|cause| blame(spec, cause))
    }

    /// The ranks of a workload that says itself how many it has.
    pub fn own_ranks(spec: &str) -> Result<u32, Error> {
        let unknown = || Spec::parse(spec).and(Err("state its number of ranks, as with --ranks".into()));
        Training::parse(spec).map_or_else(unknown, |it| it.map(|it| it.ranks())).map_err(|cause| blame(spec, cause))
    }

    /// Whether it is nothing but a collective, as a benchmark is.
    pub fn is_collective(&self) -> bool {
        crate::CollectiveKind::ALL.iter().any(|kind| kind.name() == self.name)
    }

    /// What it is, if it is `llm`. Its programs are then empty, since they depend on the GPUs.
    pub fn training(&self) -> Option<&Training> {
        if let Plan::Training(training) = &self.plan { Some(training) } else { None }
    }

    fn build(spec: &str, ranks: u32) -> Result<Workload, Cause> {
        if let Some(training) = Training::parse(spec).transpose()? {
            let own = training.ranks();
            require(own == ranks, format_args!("tp x pp x dp is {own} ranks, not {ranks}"))?;
            let plan = Plan::Training(training.into());
            return Ok(Workload { name: training::NAME, ranks, steps: 1, sync: None, position_bits: 0, plan });
        }
        let spec = Spec::parse(spec)?;
        let Spec { kind, steps, root, sync, .. } = spec;
        // With one rank, these would have no message at all.
        let fewest = if matches!(kind, Kind::Sweep | Kind::Incast | Kind::Uniform | Kind::Shift) { 2 } else { 1 };
        let is_in_range = (fewest..=MAX_RANKS).contains(&ranks);
        require(is_in_range, format_args!("it takes {fewest} to {MAX_RANKS} ranks, not {ranks}"))?;
        require(root < ranks, format_args!("root {root} is not a rank: they go from 0 to {}", ranks - 1))?;
        let plan = match kind {
            Kind::Uniform | Kind::Shift => Plan::OpenLoop(spec.open_loop(ranks)?),
            Kind::Gpcnet => Plan::Gpcnet(spec.gpcnet().into()),
            _ => Plan::Steps(Step::new(&spec, ranks)?),
        };
        let positions = if let Plan::Steps(step) = &plan { step.positions() } else { 0 };
        let position_bits = (u64::from(positions) + u64::from(sync.is_some())).next_power_of_two().ilog2();
        Ok(Workload { name: kind.name(), ranks, steps, sync, position_bits, plan })
    }

    /// The expected work of simulating `rank`, as [`Survey::load`](crate::Survey::load) counts it.
    pub fn load(&self, rank: u32) -> u64 {
        if let Plan::Steps(step) = &self.plan { u64::from(self.steps) * step.load(rank) } else { 1 }
    }

    /// What it is, if it is `uniform` or `shift`. Its programs are then empty.
    pub fn open_loop(&self) -> Option<&OpenLoop> {
        if let Plan::OpenLoop(open_loop) = &self.plan { Some(open_loop) } else { None }
    }

    /// Likewise, if it is `gpcnet`.
    pub fn gpcnet(&self) -> Option<&Gpcnet> {
        if let Plan::Gpcnet(gpcnet) = &self.plan { Some(gpcnet) } else { None }
    }

    /// Whether a trace can say what it does.
    pub fn check_writable(&self) -> Result<(), Error> {
        let cause = match &self.plan {
            Plan::Steps(step) if step.has_files() => "TiT cannot hold it, since that has no file operations",
            Plan::Steps(_) => return Ok(()),
            Plan::OpenLoop(_) => "no trace can hold it, since its rate depends on the platform and it has no receives",
            Plan::Gpcnet(_) => "no trace can hold it, since it is several jobs",
            Plan::Training(_) => "no trace can hold it, since its times depend on the platform's GPUs",
        };
        Err(Error::in_file(format_args!("workload `{}`", self.name), Cause::from(cause)))
    }
}

impl Programs for Workload {
    fn ranks(&self) -> u32 {
        self.ranks
    }

    #[inline]
    fn op(&self, rank: u32, cursor: u64) -> Option<(Op<'_>, u64)> {
        let (Plan::Steps(repeated), step) = (&self.plan, cursor >> self.position_bits) else { return None };
        if step >= u64::from(self.steps) {
            return None;
        }
        let (start, end) = (step << self.position_bits, (step + 1) << self.position_bits);
        let has_barrier = self.sync.is_some_and(|sync| (step + 1).is_multiple_of(sync.into()));
        if has_barrier && cursor == end - 1 {
            return Some((Op::Collective(BARRIER, Request::Blocking), end));
        }
        let (op, next) = repeated.op(rank, step as u32, (cursor - start) as u32);
        Some((op, next.map_or(end - u64::from(has_barrier), |next| start + u64::from(next))))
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
