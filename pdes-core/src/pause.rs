//! A run between two steps, with nothing speculative and nothing in flight.

use crate::idle_shard::IdleShard;
use crate::load::MeasuredLoads;
use crate::time::Time;
use crate::{Fault, Model, Outcome, Processes, Run, Statistics};

/// How far an executor has come.
pub enum Progress<M: Model> {
    /// The run has ended.
    Finished(Outcome<M::State>),
    /// It was [interrupted](crate::Run::interrupt).
    Paused(Paused<M>),
}

/// This process's part of an interrupted run. It can go on at once, or be [saved](crate::checkpoint) and go on later,
/// on any layout.
pub struct Paused<M: Model> {
    /// By worker.
    pub(crate) idle: Vec<IdleShard<M>>,
    /// Of this process, since the run started or was loaded.
    pub(crate) statistics: Statistics,
    pub(crate) time: Time,
    pub(crate) lacks_memory: bool,
}

impl<M: Model> Paused<M> {
    /// A simulated time that all processes have reached.
    pub fn time(&self) -> Time {
        self.time
    }

    /// Whether the run has paused because some process was refused memory, so that it can only be saved.
    pub fn lacks_memory(&self) -> bool {
        self.lacks_memory
    }

    /// What `run` has measured. Every process must call it.
    pub(crate) fn loads(&self, run: &Run, processes: &dyn Processes) -> MeasuredLoads {
        let events = Vec::from_iter(self.idle.iter().flat_map(|part| &part.lps).map(|lp| u64::from(lp.load)));
        MeasuredLoads::gather(processes, self.idle.first().map_or(0, |part| part.first), &events, *run.pace.lock())
    }
}

/// Calls `advance` until the run has ended.
pub(crate) fn to_the_end<M: Model>(
    mut advance: impl FnMut(Option<Paused<M>>) -> Result<Progress<M>, Fault>,
) -> Result<Outcome<M::State>, Fault> {
    let mut from = None;
    loop {
        match advance(from)? {
            Progress::Finished(outcome) => return Ok(outcome),
            Progress::Paused(paused) if paused.lacks_memory => return Err(Fault::OutOfMemory),
            Progress::Paused(paused) => from = Some(paused),
        }
    }
}
