//! How traces are read.

use std::path::{Path, PathBuf};

use pdes_core::{Failure, Processes, agree};
use traces::{Boundary, Extrapolation, Sides, Survey};

/// The options for reading traces, which hold for all jobs.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct Reading {
    /// The size of the datatypes that the trace records as -1.
    #[cfg_attr(feature = "clap", arg(long, value_name = "BYTES"))]
    pub derived_type_size: Option<u32>,
    /// The trace's dialect: tagged, waits-from-1, converted, untagged, untagged-3.9 or msg [default: recognised].
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME"))]
    pub dialect: Option<traces::Dialect>,
    /// Keep what a recording has outside its MPI_Pcontrol regions.
    #[cfg_attr(feature = "clap", arg(long))]
    pub whole_run: bool,
    /// Go on without what a trace lacks: functions that have no model, `cut` for a killed run, `oversubscribed`,
    /// `comm_split` for collectives of TiT after one, or `all`.
    #[cfg_attr(feature = "clap", arg(long, value_name = "NAME,...", value_delimiter = ','))]
    pub waive: Vec<String>,
    /// Whether the trace is scaled up.
    #[cfg_attr(feature = "clap", command(flatten))]
    pub extrapolating: Extrapolating,
}

/// An [`Extrapolation`] as options, which may all be absent.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct Extrapolating {
    /// Scale the trace up to so many ranks, or to a grid such as 64x37x32.
    #[cfg_attr(feature = "clap", arg(long, value_name = "RANKS", requires = "trace"))]
    pub extrapolate: Option<Sides>,
    /// The grid of the trace's own ranks, such as 2x2x4; consecutive ranks lie along the last side [default: inferred].
    #[cfg_attr(feature = "clap", arg(long, value_name = "SIDES", requires = "extrapolate"))]
    pub grid: Option<Sides>,
    /// Whether that grid is periodic or bounded: one word, or one for each side [default: inferred].
    #[cfg_attr(feature = "clap", arg(long, value_name = "KIND,...", value_delimiter = ',', requires = "extrapolate"))]
    pub boundaries: Vec<Boundary>,
    /// A trace of the same application on another number of ranks, to fit how bytes and computing change with the
    /// ranks; it may be repeated [default: weak scaling].
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE", requires = "extrapolate"))]
    pub other_size: Vec<PathBuf>,
}

impl Extrapolating {
    /// `None` unless there is something to `extrapolate` to.
    pub fn request(&self) -> Option<Extrapolation> {
        let Extrapolating { extrapolate, grid, boundaries, other_size } = self.clone();
        Some(Extrapolation { to: extrapolate?, grid, boundaries, other_sizes: other_size })
    }
}

/// Surveys the trace at `path`, and scales it up if there is a `request`. All `processes` must call it, and get the same.
pub fn survey_trace(
    path: &Path,
    options: &traces::Options,
    request: Option<&Extrapolation>,
    processes: &dyn Processes,
) -> Result<Survey, Failure> {
    let survey = Survey::take(path, options, processes).map_err(Failure::input)?;
    let Some(request) = request else { return Ok(survey) };
    agree(processes, survey.extrapolate(request, options).map_err(Failure::input))
}

impl Reading {
    /// The options that the readers of traces need, which are all but `waive` and `extrapolating`.
    pub fn options(&self) -> traces::Options {
        let (derived_type_bytes, dialect) = (self.derived_type_size, self.dialect);
        traces::Options { derived_type_bytes, dialect, whole_run: self.whole_run, keeps_wildcards: false }
    }
}
