//! Measured times beside the model's.

use rayon::prelude::*;
use serde::Serialize;

use crate::error::Error;
use crate::measurement::Series;
use crate::predict::Model;
use crate::{Measurements, PlatformFile};

/// All benchmarks.
#[derive(Serialize)]
pub struct Comparison {
    /// The median of the absolute errors of all points.
    pub median_error: f64,
    /// In the order of the files.
    pub benchmarks: Vec<Residuals>,
}

/// One benchmark.
#[derive(Serialize)]
pub struct Residuals {
    /// Its name and its ranks.
    pub title: String,
    /// The median of its points' absolute errors.
    pub median_error: f64,
    /// By size.
    pub points: Vec<Point>,
}

/// One size of a benchmark.
#[derive(Clone, Copy, Serialize)]
pub struct Point {
    /// As the benchmark counts them.
    pub bytes: u64,
    /// The mean of the runs. For a bandwidth test, the time of one window.
    pub measured_s: f64,
    /// The model's.
    pub predicted_s: f64,
    /// The prediction over the measurement, less 1.
    pub error: f64,
}

/// Replays every point on `file`.
pub fn compare(file: &PlatformFile, measurements: &Measurements) -> Result<Comparison, Error> {
    let model = file.model()?;
    let residuals = |series: &Series| {
        let points = points(&model, series)?;
        Ok(Residuals { title: series.title(), median_error: median_error(&points), points })
    };
    let benchmarks: Vec<_> = measurements.series.iter().map(residuals).collect::<Result<_, Error>>()?;
    Ok(Comparison { median_error: median_error(benchmarks.iter().flat_map(|benchmark| &benchmark.points)), benchmarks })
}

pub(crate) fn points(model: &Model, series: &Series) -> Result<Vec<Point>, Error> {
    let point = |(bytes, measured_s): (u64, f64)| {
        let predicted_s = model.predict(series, bytes)?;
        Ok(Point { bytes, measured_s, predicted_s, error: predicted_s / measured_s - 1.0 })
    };
    series.means().into_par_iter().map(point).collect()
}

fn median_error<'p>(points: impl IntoIterator<Item = &'p Point>) -> f64 {
    median(points.into_iter().map(|point| point.error.abs()).collect())
}

/// Of at least one value.
pub(crate) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
