//! The options on how a simulation is run.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::{Args, value_parser};
use pdes_core::Processes;
use simulator::{Control, Emulation, Executor, Interconnect};

use crate::allocator;
use crate::options::{Choices, one_of};
use crate::progress::Progress;

const EXECUTORS: Choices<Executor> = &[
    ("auto", Executor::Auto, "Optimistic if several workers are asked for, or the model is large enough to gain"),
    ("sequential", Executor::Sequential, "One thread, no speculation"),
    ("optimistic", Executor::Optimistic, "Time Warp"),
];

/// How a simulation is run and reported. None of this changes its result.
#[derive(Args)]
pub struct Execution {
    /// The executor; all give the same result
    #[arg(long, default_value = "auto", value_parser = one_of(EXECUTORS))]
    pub engine: Executor,

    /// Workers in each process [default: one for each core that it may use]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1024))]
    pub threads: Option<u32>,

    /// Run the workers of P processes with T threads each in turn, and report the wall time that such a layout would take
    #[arg(long, value_name = "PxT", value_parser = layout)]
    pub emulate_layout: Option<(u32, u32)>,

    /// The latency between emulated processes [default: 2us]
    #[arg(long, value_name = "TIME", requires = "emulate_layout")]
    pub emulate_latency: Option<units::Seconds>,

    /// The bandwidth out of each emulated process [default: 10GB/s]
    #[arg(long, value_name = "RATE", requires = "emulate_layout")]
    pub emulate_bandwidth: Option<units::Bandwidth>,

    /// Print one JSON object instead of the summary
    #[arg(long)]
    pub json: bool,

    /// Also report where the engine's time went, and the model's parallelism; this runs the model twice
    #[arg(long, conflicts_with_all = ["checkpoint", "resume"])]
    pub profile: bool,

    /// Save the run here: now and then, on SIGUSR1, and before it stops for a signal, for Slurm's time limit or for lack of memory
    #[arg(long, value_name = "PATH")]
    pub checkpoint: Option<PathBuf>,

    /// The time between checkpoints, such as 90s or 2h
    #[arg(long, value_name = "TIME", default_value = "30min", requires = "checkpoint", value_parser = humantime::parse_duration)]
    pub checkpoint_every: Duration,

    /// Go on from a checkpoint of the same inputs, on any layout
    #[arg(long, value_name = "PATH")]
    pub resume: Option<PathBuf>,

    /// What all processes on one machine may use, such as 8GiB [default: the limit of the cgroup or the allocation]
    #[arg(long, value_name = "SIZE", value_parser = units::Bytes::parse_lenient)]
    pub memory: Option<units::Bytes>,
}

fn layout(text: &str) -> Result<(u32, u32), &'static str> {
    let numbers =
        text.split_once('x').and_then(|(processes, threads)| processes.parse().ok().zip(threads.parse().ok()));
    numbers.ok_or("expected processes and the threads of each, such as 32x8")
}

impl Execution {
    pub fn options(&self, processes: &dyn Processes, control: Control) -> simulator::Execution {
        let mut allocation = slurm::allocation();
        if self.checkpoint.is_some() && processes.index() == 0 {
            allocation.end = slurm::time_left(slurm::variable).and_then(|left| Instant::now().checked_add(left));
        }
        let usual = Interconnect::default();
        let interconnect = Interconnect {
            latency: self.emulate_latency.map_or(usual.latency, |latency| Duration::from_secs_f64(latency.0)),
            bandwidth: self.emulate_bandwidth.map_or(usual.bandwidth, |bandwidth| bandwidth.0),
        };
        simulator::Execution {
            executor: self.engine,
            threads: self.threads,
            emulation: self.emulate_layout.map(|(processes, threads)| Emulation { processes, threads, interconnect }),
            profile: self.profile,
            checkpoint: self.checkpoint.clone(),
            checkpoint_every: self.checkpoint_every,
            resume: self.resume.clone(),
            memory: self.memory.map(|size| size.0),
            release_memory: allocator::give_back,
            is_watched: true,
            allocation,
            control,
            observer: Arc::new(Progress::new(processes.count())),
        }
    }
}
