//! Holds a fit to the bandwidth that the platform states for a host's link.

use crate::PlatformFile;
use crate::error::Error;
use crate::measurement::Series;
use crate::pattern::Pattern;
use crate::platform_file::bandwidth;

/// How far a measured rate may exceed a line rate, for the rounding of both.
const ROUNDING: f64 = 1.02;
/// How far it may exceed the result of an earlier fit, which was somewhat below the line rate.
const REFIT: f64 = 1.25;

/// The bandwidth to write at `key`, which has the value `stated`, given an `estimate` from the benchmarks of two hosts.
///
/// # Errors
/// One of them moved its bytes faster than the link can.
pub(super) fn bounded<'m>(
    file: &PlatformFile,
    (key, stated): (&str, f64),
    estimate: f64,
    benchmarks: impl Iterator<Item = &'m Series>,
) -> Result<f64, Error> {
    let remark = file.remark(key);
    if remark.starts_with("assumed") {
        return Ok(estimate);
    }
    let (was_fitted, link) = (remark.starts_with("fitted"), stated * file.stripes());
    let (rate, place) = benchmarks.flat_map(rates).fold((0.0, ""), |best, run| if run.0 > best.0 { run } else { best });
    if rate > link * if was_fitted { REFIT } else { ROUNDING } {
        let (place, key) = (place.into(), key.into());
        return Err(Error::AboveLineRate { place, rate: bandwidth(rate), line_rate: bandwidth(link), key });
    }
    // An estimate leaves out fixed costs, and can overshoot in doing so.
    Ok(if was_fitted { estimate } else { estimate.min(stated) })
}

/// The bytes per second of each run at each size, and where it is printed.
fn rates(series: &Series) -> impl Iterator<Item = (f64, &str)> {
    let messages = if let Pattern::Stream { window, .. } = series.pattern { f64::from(window) } else { 1.0 };
    let runs = series.times.iter().flat_map(|(&bytes, runs)| runs.iter().map(move |run| (bytes as f64, run)));
    runs.map(move |(bytes, (seconds, place))| (messages * bytes / seconds, place.as_str()))
}
