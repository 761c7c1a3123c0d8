//! The figures of one case.

use serde::Serialize;

use crate::file::Scaling;
use crate::plan::Case;
use crate::spread::{Change, Spread};

/// A figure is absent if it does not apply, or needs a point that failed.
#[derive(Serialize)]
pub struct Row<'p> {
    #[serde(skip)]
    pub case: Case,
    pub application: &'p str,
    pub ranks: u32,
    /// By the application, and not by other jobs.
    pub hosts_used: u32,
    /// The most on one of those hosts.
    pub ranks_per_host: u32,
    pub platform: &'p str,
    pub placement: &'p str,
    pub condition: &'p str,
    pub time: Option<Spread>,
    pub versus_baseline: Option<Change>,
    pub versus_normal: Option<Change>,
    pub latency_doubled: Option<Change>,
    pub bandwidth_halved: Option<Change>,
    pub scaling: Option<Scaling>,
    pub efficiency: Option<f64>,
    /// Of all its points.
    pub assumptions: Vec<String>,
}
