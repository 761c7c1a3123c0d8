//! Measured times beside the model's.

use pdes_core::Failure;
use rayon::prelude::*;
use serde::Serialize;

use crate::measurement::Series;
use crate::predict::Model;
use crate::{Measurements, PlatformFile};

/// The measured and the predicted times of all benchmarks.
#[derive(Serialize)]
pub struct Comparison {
    /// The median of the absolute errors of all points.
    pub median_error: f64,
    /// The benchmarks, in the order of the files.
    pub benchmarks: Vec<Residuals>,
}

/// One benchmark.
#[derive(Serialize)]
pub struct Residuals {
    /// Its name and its ranks.
    pub title: String,
    /// Those that it ran on.
    pub hosts: u32,
    /// The median of its points' absolute errors.
    pub median_error: f64,
    /// Its points, in order of size.
    pub points: Vec<Point>,
}

/// One size of a benchmark.
#[derive(Clone, Copy, Serialize)]
pub struct Point {
    /// The size, as the benchmark counts it.
    pub bytes: u64,
    /// The mean of the runs. For a bandwidth test, the time of one window.
    pub measured_s: f64,
    /// The time that the model gives.
    pub predicted_s: f64,
    /// The prediction over the measurement, less 1.
    pub error: f64,
}

impl Point {
    /// The logarithm of the factor by which the prediction is off. Twice and half the time count alike.
    pub(crate) fn miss(&self) -> f64 {
        self.error.ln_1p().abs()
    }
}

/// Replays every point on `file`.
pub fn compare(file: &PlatformFile, measurements: &Measurements) -> Result<Comparison, Failure> {
    let model = file.model()?;
    let residuals = |series: &Series| {
        let points = points(&model, series)?;
        Ok(Residuals { title: series.title(), hosts: series.hosts(), median_error: median_error(&points), points })
    };
    let benchmarks: Vec<_> = measurements.series.iter().map(residuals).collect::<Result<_, Failure>>()?;
    Ok(Comparison { median_error: median_error(benchmarks.iter().flat_map(|benchmark| &benchmark.points)), benchmarks })
}

pub(crate) fn points(model: &Model, series: &Series) -> Result<Vec<Point>, Failure> {
    let point = |(bytes, measured_s): (u64, f64)| {
        let predicted_s = model.predict(series, bytes)?;
        Ok(Point { bytes, measured_s, predicted_s, error: predicted_s / measured_s - 1.0 })
    };
    series.means().into_par_iter().map(point).collect()
}

fn median_error<'p>(points: impl IntoIterator<Item = &'p Point>) -> f64 {
    median(points.into_iter().map(|point| point.error.abs()).collect())
}

/// There must be at least one value.
pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
