//! The options that several subcommands have, on how a platform is used and how a trace is read.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use pdes_core::Failure;
use simulator::{Application, Hosts, Job, PlatformSource, Reading, Scenario};
use topologies::{Change, Setting};

/// How the help shows a workload.
pub const WORKLOAD: &str = "NAME[:KEY=VALUE,...]";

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

pub fn setting(text: &str) -> Result<Setting, &'static str> {
    let (key, value) = text.split_once(':').ok_or("expected KEY:VALUE")?;
    Ok(Setting { key: key.to_owned(), value: value.to_owned(), place: "--cfg".to_owned() })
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

impl From<ModelName> for simulator::ModelName {
    fn from(name: ModelName) -> Self {
        match name {
            ModelName::Hpc => Self::Hpc,
            ModelName::Smpi => Self::Smpi,
            ModelName::Plain => Self::Plain,
        }
    }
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

/// Marks a replay that was asked for with SimGrid's command line, and holds its `-np`.
#[derive(Clone, Copy)]
pub struct AsSmpirun {
    pub ranks: Option<u32>,
}

impl AsSmpirun {
    /// SimGrid drops the lines of ranks beyond `-np` without a word.
    pub fn check_ranks(self, in_trace: u32) -> Result<(), Failure> {
        let stated = self.ranks.filter(|&ranks| ranks != in_trace);
        stated.map_or(Ok(()), |ranks| {
            Err(Failure::Input(format!("smpirun: -np is {ranks}, but the trace has {in_trace} ranks")))
        })
    }
}
