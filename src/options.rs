//! The options that several subcommands have, on how a platform is used.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use simulator::{Application, Hosts, Job, LogGops, ModelName, NetworkName, PlatformSource, Resolution, Scenario};
use topologies::{Change, Setting};

/// How the help shows a workload.
pub const WORKLOAD: &str = "NAME[:KEY=VALUE,...]";

pub const MODELS: Choices<ModelName> = &[
    ("hpc", ModelName::Hpc, "MPI on an HPC fabric"),
    ("smpi", ModelName::Smpi, "SimGrid's default"),
    ("plain", ModelName::Plain, "SimGrid's CM02, without cross traffic or window"),
    ("loggops", ModelName::LogGops, "LogGOPSim's, which has no links"),
];

const NETWORKS: Choices<NetworkName> = &[
    ("packet", NetworkName::Packet, "Packets, which queue at the ports of switches"),
    ("flow", NetworkName::Flow, "Flows, which share links by max-min fairness"),
];

/// How a platform is used.
#[derive(Args)]
pub struct SetupArguments {
    /// The host of each rank, one a line [default: ranks fill the hosts in order]
    #[arg(long, value_name = "FILE")]
    pub hostfile: Option<PathBuf>,

    /// How ranks are put on hosts: block, cyclic, random:SEED, switch or group [default: block]
    #[arg(long, value_name = "POLICY", conflicts_with = "hostfile")]
    pub placement: Option<topologies::Placement>,

    /// Ranks on each host [default: 1, as few as make the ranks fit, or one for each GPU]
    #[arg(long, value_name = "N")]
    pub ranks_per_host: Option<NonZeroU32>,

    #[command(flatten)]
    pub model: ModelArguments,
}

/// How a platform is changed and timed.
#[derive(Args)]
pub struct ModelArguments {
    /// How communication is timed [default: hpc for TOML, smpi for XML]
    #[arg(long, value_parser = one_of(MODELS))]
    pub model: Option<ModelName>,

    /// The parameters of --model loggops, in nanoseconds and bytes [default: L=2500,o=1500,g=1000,G=6,O=0,S=65535]
    #[arg(long, value_name = "NAME=VALUE,...")]
    pub loggops: Option<LogGops>,

    /// What carries the bytes [default: packet for hpc, flow for the other models]
    #[arg(long, value_parser = one_of(NETWORKS))]
    pub network: Option<NetworkName>,

    /// The most trains of packets that a message is cut into; `packet` is exact [default: auto]
    #[arg(long, value_name = "N|packet|auto")]
    pub resolution: Option<Resolution>,

    /// Change a key of a TOML platform or a preset, such as network.global.cables=2
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<Change>,

    /// One of SimGrid's settings, such as network/model:CM02; it overrides the platform's
    #[arg(long, value_name = "KEY:VALUE", value_parser = setting)]
    pub cfg: Vec<Setting>,
}

impl ModelArguments {
    /// It has no job yet.
    pub fn scenario(&self, platform: Option<PathBuf>) -> Scenario {
        let (changes, model, settings) = (self.set.clone(), self.model, self.cfg.clone());
        let (network, resolution) = (self.network, self.resolution);
        let platform = platform.map_or(PlatformSource::None, PlatformSource::Named);
        Scenario { changes, model, network, resolution, loggops: self.loggops, settings, ..Scenario::on(platform) }
    }
}

impl SetupArguments {
    pub fn job(&self, application: Application) -> Job {
        let hosts = self.hostfile.clone().map_or(Hosts::Free(self.placement.unwrap_or_default()), Hosts::File);
        Job { hosts, ranks_per_host: self.ranks_per_host, ..Job::new(application) }
    }
}

pub fn setting(text: &str) -> Result<Setting, &'static str> {
    let (key, value) = text.split_once(':').ok_or("expected KEY:VALUE")?;
    Ok(Setting { key: key.to_owned(), value: value.to_owned(), place: "--cfg".to_owned() })
}

/// The words that an option takes, each with its value and its help.
pub type Choices<T> = &'static [(&'static str, T, &'static str)];

pub fn one_of<T: Copy + Send + Sync>(choices: Choices<T>) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|&(word, _, help)| PossibleValue::new(word).help(help)))
        .map(move |word| choices.iter().find(|choice| choice.0 == word).expect("the parser has checked it").1)
}
