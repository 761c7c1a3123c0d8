//! How a model is run. None of it changes a result.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::control::{Control, Observer};
use crate::{Failure, Interconnect};

/// An emulated worker takes memory, and each emulated process a few bytes for every other.
const MOST_EMULATED_PROCESSES: u32 = 1 << 11;
const MOST_EMULATED_WORKERS: u64 = 1 << 16;

/// The executors. All give the same result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Executor {
    /// Optimistic if several workers are asked for, or if the model is large enough to gain.
    #[default]
    Auto,
    /// One thread, no speculation.
    Sequential,
    /// Time Warp.
    Optimistic,
}

/// A layout whose workers take turns on one thread, to find out how long the run would take on it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Emulation {
    /// The number of processes.
    pub processes: u32,
    /// The workers of each.
    pub threads: u32,
    /// What joins the processes.
    pub interconnect: Interconnect,
}

impl Emulation {
    /// Fails unless it can be run with these `options` by so many real `processes`.
    pub(super) fn check(&self, options: &Execution, processes: usize) -> Result<(), Failure> {
        let (workers, Interconnect { latency, bandwidth }) =
            (u64::from(self.processes) * u64::from(self.threads), self.interconnect);
        let is_saved = options.checkpoint.is_some() || options.resume.is_some();
        let objection = if !(1..=MOST_EMULATED_WORKERS).contains(&workers) || self.processes > MOST_EMULATED_PROCESSES {
            format!("takes 1 to {MOST_EMULATED_PROCESSES} processes, with 1 to {MOST_EMULATED_WORKERS} workers in all")
        } else if latency > Duration::from_secs(1) || !(1e3..).contains(&bandwidth) {
            "takes a latency of at most 1 s, and a bandwidth of at least 1 kB/s".into()
        } else if processes > 1 {
            format!("runs in one process, but {processes} were started")
        } else if options.executor == Executor::Sequential || options.threads.is_some() || options.profile || is_saved {
            "cannot be used with --engine sequential, --threads, --profile, --checkpoint or --resume".into()
        } else {
            return Ok(());
        };
        Err(Failure::Input(format!("--emulate-layout {objection}")))
    }
}

/// What a batch system has given the processes. The default is no limit.
#[derive(Clone, Debug, Default)]
pub struct Allocation {
    /// The CPUs that each process may use.
    pub cpus_per_process: Option<usize>,
    /// The bytes that all processes of one node may use.
    pub memory_per_node: Option<u64>,
    /// The name of this process's node. A batch system can run several nodes on one machine.
    pub node: Option<String>,
    /// When the processes are killed. A run that has a checkpoint saves itself and stops before then.
    pub end: Option<Instant>,
}

/// The options of the driver. The default picks an executor, keeps no checkpoint and reports to nobody.
#[derive(Clone)]
pub struct Execution {
    /// Which executor runs the model.
    pub executor: Executor,
    /// Workers in each process. By default there is one for each core that the model can keep busy.
    pub threads: Option<u32>,
    /// Run the workers of this layout in turn, and report the wall time that it would take.
    pub emulation: Option<Emulation>,
    /// Also measure where the engine's time goes, and the model's parallelism. That runs the model twice.
    pub profile: bool,
    /// Where the run is saved: a file, or a folder for one.
    pub checkpoint: Option<PathBuf>,
    /// The time between checkpoints.
    pub checkpoint_every: Duration,
    /// A checkpoint of the same run to go on from.
    pub resume: Option<PathBuf>,
    /// The bytes that all processes on one machine may use. By default it is the least limit that can be found.
    pub memory: Option<u64>,
    /// Makes the program's allocator return freed memory to the system. It is called when memory is short.
    pub release_memory: fn(),
    /// Whether a thread watches the run. Without it there is no progress, no limit on memory, no periodic checkpoint and
    /// no cancelling under way, which saves a program that makes thousands of tiny runs most of their cost.
    pub is_watched: bool,
    /// The limits of a batch job.
    pub allocation: Allocation,
    /// A clone of it cancels or saves the run.
    pub control: Control,
    /// Is told how the run goes.
    pub observer: Arc<dyn Observer>,
}

impl Default for Execution {
    fn default() -> Execution {
        Execution {
            executor: Executor::Auto,
            threads: None,
            emulation: None,
            profile: false,
            checkpoint: None,
            checkpoint_every: Duration::from_secs(30 * 60),
            resume: None,
            memory: None,
            release_memory: || {},
            is_watched: true,
            allocation: Allocation::default(),
            control: Control::default(),
            observer: Arc::new(()),
        }
    }
}
