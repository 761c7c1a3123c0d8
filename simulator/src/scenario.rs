//! What to simulate.

use std::path::PathBuf;

use models::explain::Accounts;
use models::{ModelName, NetworkName, Parameters};
use network::LogGops;
use network::packet::Resolution;
use topologies::{Change, Platform, Setting};

use crate::{Computing, Job, Reading};

/// Where the simulated machine comes from.
#[derive(Clone, Debug)]
pub enum PlatformSource {
    /// A file in TOML or in SimGrid's XML or, if there is no such file, the name of a preset.
    Named(PathBuf),
    /// What such a file would hold.
    Text {
        /// For messages and reports.
        name: String,
        /// TOML or XML.
        text: String,
    },
    /// A platform that is already built. A run on it cannot be saved, since nothing identifies it.
    Built {
        /// The machine.
        platform: Box<Platform>,
        /// They take the place of the named model's.
        parameters: Option<Box<Parameters>>,
    },
    /// No machine, which suits only [`ModelName::LogGops`]: each rank has a host, which does a flop in a nanosecond.
    None,
}

impl PlatformSource {
    /// As reports show it.
    pub fn name(&self) -> String {
        match self {
            PlatformSource::Named(path) => path.display().to_string(),
            PlatformSource::Text { name, .. } => name.clone(),
            PlatformSource::Built { platform, .. } => platform.describe(),
            PlatformSource::None => "none".into(),
        }
    }

    /// The preset that it names, unless a file has that name.
    pub fn preset(&self) -> Option<&str> {
        let PlatformSource::Named(path) = self else { return None };
        path.to_str().filter(|name| (!path.exists() || path.is_dir()) && topologies::preset(name).is_some())
    }
}

/// A file's name, or a preset's.
impl From<&str> for PlatformSource {
    fn from(name: &str) -> PlatformSource {
        PlatformSource::Named(name.into())
    }
}

impl From<Platform> for PlatformSource {
    fn from(platform: Platform) -> PlatformSource {
        PlatformSource::Built { platform: platform.into(), parameters: None }
    }
}

/// All that decides a result.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// The machine.
    pub platform: PlatformSource,
    /// Changes to the keys of a TOML platform, in order.
    pub changes: Vec<Change>,
    /// What runs on it.
    pub jobs: Vec<Job>,
    /// A TOML file of further jobs.
    pub jobs_file: Option<PathBuf>,
    /// By default it is the platform's choice, or else `hpc` for TOML and `smpi` for XML.
    pub model: Option<ModelName>,
    /// By default it is the platform's choice, or else packets for `hpc` and flows for the other models.
    pub network: Option<NetworkName>,
    /// How finely packets are simulated, in place of the platform's choice.
    pub resolution: Option<Resolution>,
    /// The parameters of LogGOPS. They also choose that model.
    pub loggops: Option<LogGops>,
    /// Whether messages within a host stay off its links, as under `hpc`, whatever the model.
    pub shares_memory: bool,
    /// SimGrid's settings, which override those of the platform.
    pub settings: Vec<Setting>,
    /// How traces are read.
    pub reading: Reading,
    /// How computing is timed.
    pub computing: Computing,
    /// What is kept of where the time goes. With [`Accounts::Details`] the report also has its provenance.
    pub accounts: Accounts,
}

impl Scenario {
    /// One job on a platform, with every default.
    pub fn new(platform: impl Into<PlatformSource>, job: Job) -> Scenario {
        Scenario { jobs: vec![job], ..Scenario::on(platform) }
    }

    /// A platform with no job yet.
    pub fn on(platform: impl Into<PlatformSource>) -> Scenario {
        Scenario {
            platform: platform.into(),
            changes: Vec::new(),
            jobs: Vec::new(),
            jobs_file: None,
            model: None,
            network: None,
            resolution: None,
            loggops: None,
            shares_memory: false,
            settings: Vec::new(),
            reading: Reading::default(),
            computing: Computing::default(),
            accounts: Accounts::Summary,
        }
    }
}
