//! An application, and where and when it runs; and files that list several.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pdes_core::Failure;
use serde::Deserialize;
use toml::Spanned;
use topologies::Placement;
use traces::live::Live;
use traces::{Boundary, Extrapolation, Sides, Workload};
use units::Seconds;

use crate::{Extrapolating, Reading};

/// What a job's ranks do.
#[derive(Clone, Debug)]
pub enum Application {
    /// A trace of any format: a file, an index or a folder.
    Trace(PathBuf),
    /// The lines of a time-independent trace.
    Text(String),
    /// A synthetic application.
    Workload {
        /// Such as `halo3d:steps=10`.
        spec: String,
        /// Its number of ranks.
        ranks: u32,
    },
    /// Processes that run while they are simulated, as `pdes-live` starts them. They can be simulated only once, alone
    /// and on the sequential executor.
    Live(Arc<dyn Live>),
}

impl Application {
    /// A workload on so many `ranks`, which one that says itself how many it has does not need.
    pub fn workload(spec: String, ranks: Option<u32>) -> Result<Application, Failure> {
        let ranks = ranks.map_or_else(|| Workload::own_ranks(&spec), Ok).map_err(Failure::input)?;
        Ok(Application::Workload { spec, ranks })
    }
}

/// Which hosts a job gets.
#[derive(Clone, Debug)]
pub enum Hosts {
    /// Free ones, by a policy.
    Free(Placement),
    /// Those of a host file.
    File(PathBuf),
    /// The host of each rank, by its number.
    Listed(Vec<u32>),
    /// As SimGrid's `smpirun` without a host file: ranks go round the hosts in alphabetical order.
    Alphabetical,
}

/// An application, and where and when it runs.
#[derive(Clone, Debug)]
pub struct Job {
    /// Its name in reports. By default it is that of the application.
    pub name: Option<String>,
    /// What its ranks do.
    pub application: Application,
    /// How its trace is scaled up. By default that is as the scenario's [`Reading`] says.
    pub extrapolation: Option<Extrapolation>,
    /// Where they run.
    pub hosts: Hosts,
    /// The ranks that share a host. By default they are as few as lets all ranks fit.
    pub ranks_per_host: Option<NonZeroU32>,
    /// How many run side by side.
    pub copies: NonZeroU32,
    /// When its ranks start.
    pub start: Seconds,
    /// It starts again whenever it ends, for as long as another job runs.
    pub background: bool,
    /// The name of its traffic class. By default it is in the platform's first.
    pub class: Option<String>,
}

impl Job {
    /// One copy, on the first free hosts, from time 0.
    pub fn new(application: Application) -> Job {
        let (hosts, copies, start) = (Hosts::Free(Placement::default()), NonZeroU32::MIN, Seconds(0.0));
        let (name, extrapolation, ranks_per_host, class) = (None, None, None, None);
        Job { name, application, extrapolation, hosts, ranks_per_host, copies, start, background: false, class }
    }

    /// A job of [`Application::Trace`].
    pub fn trace(path: impl Into<PathBuf>) -> Job {
        Job::new(Application::Trace(path.into()))
    }

    /// A job of [`Application::Workload`].
    pub fn workload(spec: impl Into<String>, ranks: u32) -> Job {
        Job::new(Application::Workload { spec: spec.into(), ranks })
    }

    pub(crate) fn extrapolation_under(&self, reading: &Reading) -> Option<Extrapolation> {
        self.extrapolation.clone().or_else(|| reading.extrapolating.request())
    }

    /// Its name, or else that of its application.
    pub fn title(&self) -> String {
        match (&self.name, &self.application) {
            (Some(name), _) | (None, Application::Workload { spec: name, .. }) => name.clone(),
            (None, Application::Trace(path)) => path.display().to_string(),
            (None, Application::Text(_)) => "trace".into(),
            (None, Application::Live(_)) => "program".into(),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    job: Vec<Spanned<JobTable>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[job]] table")]
struct JobTable {
    name: Option<String>,
    trace: Option<PathBuf>,
    workload: Option<String>,
    ranks: Option<u32>,
    extrapolate: Option<Sides>,
    grid: Option<Sides>,
    #[serde(default)]
    boundaries: Vec<Boundary>,
    #[serde(default)]
    other_sizes: Vec<PathBuf>,
    hostfile: Option<PathBuf>,
    placement: Option<Placement>,
    ranks_per_host: Option<NonZeroU32>,
    copies: Option<NonZeroU32>,
    #[serde(default)]
    start: Seconds,
    #[serde(default)]
    background: bool,
    class: Option<String>,
}

/// Reads a TOML file of jobs. The paths in it are relative to its folder.
pub(crate) fn read(path: &Path) -> Result<Vec<Job>, Failure> {
    let (name, text) = (path.display(), topologies::read_text(path).map_err(Failure::input)?);
    let at = |offset: usize, cause: &str| {
        Failure::Input(format!("{name}:{}: {}", 1 + text[..offset].matches('\n').count(), cause.trim_end()))
    };
    let file: File =
        toml::from_str(&text).map_err(|error| at(error.span().map_or(0, |span| span.start), error.message()))?;
    let beside = |other: PathBuf| path.parent().unwrap_or(path).join(other);
    let job = |table: Spanned<JobTable>| {
        let (offset, table) = (table.span().start, table.into_inner());
        let hosts = match (table.hostfile, table.placement) {
            (Some(_), Some(_)) => return Err(at(offset, "a job has a `hostfile` or a `placement`, not both")),
            (Some(hostfile), None) => Hosts::File(beside(hostfile)),
            (None, placement) => Hosts::Free(placement.unwrap_or_default()),
        };
        let application = match (table.trace, table.workload, table.ranks) {
            (Some(trace), None, None) => Application::Trace(beside(trace)),
            (None, Some(spec), Some(ranks)) => Application::Workload { spec, ranks },
            (None, Some(spec), None) if spec.starts_with("llm") => {
                Application::workload(spec, None).map_err(|failure| at(offset, failure.message()))?
            }
            _ => return Err(at(offset, "a job needs a `trace`, or a `workload` and its `ranks`")),
        };
        let JobTable { name, extrapolate, grid, boundaries, ranks_per_host, copies, start, background, class, .. } =
            table;
        let other_size = Vec::from_iter(table.other_sizes.into_iter().map(beside));
        if extrapolate.is_none() && (grid.is_some() || !boundaries.is_empty() || !other_size.is_empty()) {
            return Err(at(offset, "`grid`, `boundaries` and `other_sizes` need `extrapolate`"));
        }
        let extrapolation = Extrapolating { extrapolate, grid, boundaries, other_size }.request();
        let copies = copies.unwrap_or(NonZeroU32::MIN);
        Ok(Job { name, application, extrapolation, hosts, ranks_per_host, copies, start, background, class })
    };
    file.job.into_iter().map(job).collect()
}
