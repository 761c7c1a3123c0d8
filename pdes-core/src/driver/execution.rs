//! How a model is run. None of it changes a result.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::control::{Control, Observer};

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
