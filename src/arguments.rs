//! The command line.

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum, value_parser};
use models::Preset;
use serde::Serialize;
use topologies::{Change, Setting};

use crate::computing::ComputeArguments;
use crate::smpirun::AsSmpirun;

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
    Check(CheckArguments),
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
    Pack(crate::pack::Arguments),
    /// Explain or draw a result that --output stored, without a replay
    Report(crate::outputs::ReportArguments),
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
#[command(group = ArgGroup::new("inputs").args(["trace", "platform"]).required(true).multiple(true))]
pub struct CheckArguments {
    /// A time-independent trace: an index of files, or one file of all ranks
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,

    /// The machine: a file in TOML or in SimGrid's XML, or the name of a preset
    #[arg(long, value_name = "FILE|PRESET")]
    pub platform: Option<PathBuf>,

    #[command(flatten)]
    pub setup: SetupArguments,

    #[command(flatten)]
    pub reading: ReadingArguments,

    /// Print one JSON object instead of the text
    #[arg(long)]
    pub json: bool,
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
    pub fn options(&self) -> traces::Options {
        let (derived_type_bytes, dialect) = (self.derived_type_size, self.dialect);
        traces::Options { derived_type_bytes, dialect, whole_run: self.whole_run, keeps_wildcards: false }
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
    #[arg(long, value_name = "SIZE")]
    pub memory: Option<bytesize::ByteSize>,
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

impl From<ModelName> for Preset {
    fn from(name: ModelName) -> Preset {
        match name {
            ModelName::Hpc => Preset::Hpc,
            ModelName::Smpi => Preset::Smpi,
            ModelName::Plain => Preset::Plain,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum EngineName {
    /// Optimistic if several workers are asked for, or the model is large enough to gain
    Auto,
    /// One thread, no speculation
    Sequential,
    /// Time Warp
    Optimistic,
}
