//! The command line.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use pdes_core::{Failure, Processes};
use simulator::{
    Accounts, Application, Compute, Computing, Control, Executor, Hosts, Job, PlatformSource, Reading, Scenario,
};
use topologies::{Change, Setting};
use units::Speedup;

use crate::progress::Progress;
use crate::smpirun::AsSmpirun;
use crate::{allocator, launch};

/// Replays the trace of an MPI application on a simulated supercomputer.
///
/// Run it alone, or under mpirun or srun to spread one simulation over several processes.
#[derive(Parser)]
#[command(version, after_help = EXIT_STATUS, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,

    #[command(flatten)]
    pub replay: Option<ReplayArguments>,

    #[command(flatten)]
    pub execution: Execution,
}

impl Arguments {
    pub fn keeps_checkpoints(&self) -> bool {
        match &self.command {
            Some(Command::Phold(phold)) => phold.execution.checkpoint.is_some(),
            Some(Command::Smpirun { words }) => {
                crate::smpirun::translate(words).is_ok_and(|ours| ours.keeps_checkpoints())
            }
            _ => self.execution.checkpoint.is_some(),
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Say what a trace and a platform hold, and list all their problems, without a replay
    Check(crate::check::Arguments),
    /// Look for deadlocks and other faults in every matching of a trace
    Verify(crate::verify::Arguments),
    /// Compare platforms over applications, placements, faults and seeds, and judge them by criteria
    Study(crate::study::Arguments),
    /// Write or submit batch jobs, and import a centre's topology.conf or a job's nodes
    #[command(subcommand)]
    Slurm(crate::slurm::Command),
    /// Fit a platform to the output of MPI benchmarks, and report the residuals
    Calibrate(crate::calibrate::Arguments),
    /// Record an unmodified MPI program: record --output DIR -- mpirun -n 4 ./app
    Record(crate::record::Arguments),
    /// Write any trace as plain TiT, which SimGrid replays
    Export(crate::export::Arguments),
    /// Write a trace as one compressed file, from which each process reads only its own ranks
    Pack(crate::export::PackArguments),
    /// Explain or draw a result that --output stored, without a replay
    Report(crate::replay::ReportArguments),
    /// Run the PHOLD benchmark of the engine
    Phold(crate::phold::Arguments),
    /// List the built-in platforms, or print one as TOML
    Preset { name: Option<String> },
    /// Write a workload as a time-independent trace
    WriteTrace(WriteTraceArguments),
    /// Replay with SimGrid's command line: -np N -platform FILE -hostfile FILE -replay FILE --cfg=KEY:VALUE
    Smpirun {
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true, value_name = "ARGUMENTS")]
        words: Vec<String>,
    },
    #[command(flatten)]
    Manual(crate::manual::Command),
}

#[derive(Args)]
pub struct WriteTraceArguments {
    /// A synthetic application, such as halo3d:steps=10
    #[arg(long, value_name = WORKLOAD)]
    pub workload: String,

    /// Its number of ranks
    #[arg(long, value_name = "N")]
    pub ranks: u32,

    /// Where to write [default: standard output]
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

// Clap lists no members for a group with flattened parts, and tells by them whether the group is present.
#[derive(Args)]
#[group(args = ["platform"])]
pub struct ReplayArguments {
    /// A time-independent trace: an index of files, or one file of all ranks
    #[arg(long, value_name = "FILE", required_unless_present_any = ["workload", "jobs"], conflicts_with_all = ["workload", "ranks"])]
    pub trace: Option<PathBuf>,

    /// A synthetic application instead: halo3d, sweep, permutation, incast, or a collective
    #[arg(long, value_name = WORKLOAD, requires = "ranks")]
    pub workload: Option<String>,

    /// The workload's number of ranks
    #[arg(long, value_name = "N")]
    pub ranks: Option<u32>,

    /// Run so many copies of the application side by side, as separate jobs
    #[arg(long, value_name = "N")]
    pub copies: Option<NonZeroU32>,

    /// Further jobs on the same platform, in TOML
    #[arg(long, value_name = "FILE")]
    pub jobs: Option<PathBuf>,

    /// The machine: a file in TOML or in SimGrid's XML, or the name of a preset
    #[arg(long, value_name = "FILE|PRESET")]
    pub platform: PathBuf,

    /// Keep no account of where the time goes, which is a little faster
    #[arg(long, conflicts_with_all = ["output", "report", "perfetto", "paje"])]
    pub no_explain: bool,

    /// Store the results and their provenance as HDF5
    #[arg(long, value_name = "RUN.h5")]
    pub output: Option<PathBuf>,

    #[command(flatten)]
    pub drawings: DrawingArguments,

    #[command(flatten)]
    pub computing: ComputeArguments,

    #[command(flatten)]
    pub setup: SetupArguments,

    #[command(flatten)]
    pub reading: ReadingArguments,
}

/// What is drawn from a run.
#[derive(Args)]
pub struct DrawingArguments {
    /// Write one self-contained page on where the time went
    #[arg(long, value_name = "RUN.html")]
    pub report: Option<PathBuf>,

    /// Write a timeline that Perfetto opens
    #[arg(long, value_name = "FILE.json")]
    pub perfetto: Option<PathBuf>,

    /// Write a timeline in the Paje format
    #[arg(long, value_name = "FILE")]
    pub paje: Option<PathBuf>,
}

/// How a platform is used.
#[derive(Args)]
pub struct SetupArguments {
    /// The host of each rank, one a line [default: ranks fill the hosts in order]
    #[arg(long, value_name = "FILE")]
    pub hostfile: Option<PathBuf>,

    /// How ranks are put on hosts: block, cyclic, random:SEED, switch or group [default: block]
    #[arg(long, value_name = "POLICY", conflicts_with = "hostfile")]
    pub placement: Option<topologies::Placement>,

    /// Ranks on each host [default: 1, or as few as make the ranks fit]
    #[arg(long, value_name = "N")]
    pub ranks_per_host: Option<NonZeroU32>,

    /// How communication is timed [default: hpc for TOML, smpi for XML]
    #[arg(long)]
    pub model: Option<ModelName>,

    /// Change a key of a TOML platform or a preset, such as network.global.cables=2
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<Change>,

    /// One of SimGrid's settings, such as network/model:CM02; it overrides the platform's
    #[arg(long, value_name = "KEY:VALUE", value_parser = setting)]
    pub cfg: Vec<Setting>,

    #[arg(skip)]
    pub as_smpirun: Option<AsSmpirun>,
}

/// How a trace is read.
#[derive(Args)]
pub struct ReadingArguments {
    /// The size of the datatypes that the trace records as -1
    #[arg(long, value_name = "BYTES")]
    pub derived_type_size: Option<u32>,

    /// The trace's dialect: tagged, waits-from-1, converted, untagged, untagged-3.9 or msg [default: recognised]
    #[arg(long, value_name = "NAME")]
    pub dialect: Option<traces::Dialect>,

    /// Keep what a recording has outside its MPI_Pcontrol regions
    #[arg(long)]
    pub whole_run: bool,

    /// Go on without what a trace lacks: functions that have no model, `cut` for a killed run, `oversubscribed`,
    /// `comm_split` for collectives of TiT after one, or `all`
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub waive: Vec<String>,
}

impl ReadingArguments {
    pub fn reading(&self) -> Reading {
        let &ReadingArguments { derived_type_size, dialect, whole_run, ref waive } = self;
        Reading { derived_type_size, dialect, whole_run, waive: waive.clone() }
    }
}

/// How computing is timed.
#[derive(Args)]
pub struct ComputeArguments {
    /// How long computing takes [default: recorded for a recording, otherwise flops]
    #[arg(long, value_name = "HOW")]
    compute: Option<ComputeName>,

    /// How many times faster the machine computes [default: for recorded times the host's compute_speedup, or 1]
    #[arg(long, value_name = "X")]
    compute_speedup: Option<Speedup>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ComputeName {
    /// The times that were measured, on any platform
    Recorded,
    /// Flops at the peak speed of the platform's cores
    Flops,
    /// No time
    None,
}

impl SetupArguments {
    /// It has no job yet.
    pub fn scenario(&self, platform: PathBuf) -> Scenario {
        let (changes, model, settings) = (self.set.clone(), self.model.map(Into::into), self.cfg.clone());
        Scenario { changes, model, settings, ..Scenario::on(PlatformSource::Named(platform)) }
    }

    pub fn job(&self, application: Application) -> Job {
        let hosts = match (&self.hostfile, self.placement) {
            (Some(path), _) => Hosts::File(path.clone()),
            (None, None) if self.as_smpirun.is_some() => Hosts::Alphabetical,
            (None, placement) => Hosts::Free(placement.unwrap_or_default()),
        };
        Job { hosts, ranks_per_host: self.ranks_per_host, ..Job::new(application) }
    }
}

impl ReplayArguments {
    pub fn scenario(&self) -> Result<Scenario, Failure> {
        let (setup, DrawingArguments { report, perfetto, paje }) = (&self.setup, &self.drawings);
        let workload = self.workload.clone().zip(self.ranks).map(|(spec, ranks)| Application::Workload { spec, ranks });
        let application = self.trace.clone().map(Application::Trace).or(workload);
        let is_placed = setup.hostfile.is_some() || setup.placement.is_some() || setup.ranks_per_host.is_some();
        if application.is_none() && (is_placed || self.copies.is_some()) {
            return Err(Failure::input(
                "placement options and --copies are for --trace or --workload; a [[job]] has keys of its own",
            ));
        }
        let job = application.map(|it| Job { copies: self.copies.unwrap_or(NonZeroU32::MIN), ..setup.job(it) });
        let compute = self.computing.compute.map(|name| match name {
            ComputeName::Recorded => Compute::Recorded,
            ComputeName::Flops => Compute::Flops,
            ComputeName::None => Compute::None,
        });
        let accounts = match [&self.output, report, perfetto, paje].iter().any(|path| path.is_some()) {
            true => Accounts::Details,
            false if self.no_explain => Accounts::None,
            false => Accounts::Summary,
        };
        Ok(Scenario {
            jobs: job.into_iter().collect(),
            jobs_file: self.jobs.clone(),
            reading: self.reading.reading(),
            computing: Computing { compute, speedup: self.computing.compute_speedup },
            accounts,
            ..setup.scenario(self.platform.clone())
        })
    }
}

impl Execution {
    pub fn options(&self, processes: &dyn Processes, control: Control) -> simulator::Execution {
        let mut allocation = launch::allocation();
        if self.checkpoint.is_some() && processes.index() == 0 {
            allocation.end = slurm::time_left(launch::variable).and_then(|left| Instant::now().checked_add(left));
        }
        simulator::Execution {
            executor: match self.engine {
                EngineName::Auto => Executor::Auto,
                EngineName::Sequential => Executor::Sequential,
                EngineName::Optimistic => Executor::Optimistic,
            },
            threads: self.threads,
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

pub fn setting(text: &str) -> Result<Setting, &'static str> {
    let (key, value) = text.split_once(':').ok_or("expected KEY:VALUE")?;
    Ok(Setting { key: key.to_owned(), value: value.to_owned(), place: "--cfg".to_owned() })
}

const WORKLOAD: &str = "NAME[:KEY=VALUE,...]";
const EXIT_STATUS: &str =
    "Exit status: 0 done, 1 the simulated program is at fault, 2 bad input or usage, 3 stopped without an answer.";

/// How a simulation is run and reported. None of this changes its result.
#[derive(Args)]
pub struct Execution {
    /// The executor; all give the same result
    #[arg(long, default_value = "auto")]
    pub engine: EngineName,

    /// Workers in each process [default: one for each core that it may use]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1024))]
    pub threads: Option<u32>,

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

#[derive(Clone, Copy, ValueEnum)]
pub enum ModelName {
    /// MPI on an HPC fabric
    Hpc,
    /// SimGrid's default
    Smpi,
    /// SimGrid's CM02, without cross traffic or window
    Plain,
}

impl From<ModelName> for models::ModelName {
    fn from(name: ModelName) -> Self {
        match name {
            ModelName::Hpc => Self::Hpc,
            ModelName::Smpi => Self::Smpi,
            ModelName::Plain => Self::Plain,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum EngineName {
    /// Optimistic if several workers are asked for, or the model is large enough to gain
    Auto,
    /// One thread, no speculation
    Sequential,
    /// Time Warp
    Optimistic,
}
