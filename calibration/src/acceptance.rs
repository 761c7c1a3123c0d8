//! Where a delivered machine is slower than it was predicted to be.

use serde::Serialize;
use units::{counted, duration, percent};

use crate::compare::Comparison;

/// The outcome of holding benchmarks against a tolerance.
#[derive(Serialize)]
pub struct Acceptance {
    /// The part of a predicted time that a measured one may add.
    pub tolerance: f64,
    /// All that were compared.
    pub points: usize,
    /// Those that add more, in the order of the benchmarks and their sizes.
    pub shortfalls: Vec<Shortfall>,
}

/// One size of a benchmark that is too slow.
#[derive(Serialize)]
pub struct Shortfall {
    /// Its name, with its ranks and its hosts.
    pub benchmark: String,
    /// Those that it ran on.
    pub hosts: u32,
    /// As the benchmark counts them.
    pub bytes: u64,
    /// The mean of its runs.
    pub measured_s: f64,
    /// What the platform promises.
    pub predicted_s: f64,
}

impl Acceptance {
    pub(crate) fn of(comparison: &Comparison, tolerance: f64) -> Acceptance {
        let points =
            comparison.benchmarks.iter().flat_map(|benchmark| benchmark.points.iter().map(move |it| (benchmark, it)));
        let slow = points.clone().filter(|(_, point)| point.measured_s > (1.0 + tolerance) * point.predicted_s);
        let shortfalls = slow.map(|(benchmark, &crate::Point { bytes, measured_s, predicted_s, .. })| Shortfall {
            benchmark: benchmark.title.clone(),
            hosts: benchmark.hosts,
            bytes,
            measured_s,
            predicted_s,
        });
        Acceptance { tolerance, points: points.count(), shortfalls: shortfalls.collect() }
    }

    /// Why the machine is not accepted, if it is not.
    pub fn refusal(&self) -> Option<String> {
        let (short, all, tolerance) =
            (self.shortfalls.len(), counted(self.points as u64, "point"), percent(self.tolerance));
        (short > 0).then(|| format!("over {tolerance} slower than predicted at {short} of {all}"))
    }

    /// The shortfalls of each benchmark, and then the verdict.
    pub(crate) fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for sizes in self.shortfalls.chunk_by(|a, b| a.benchmark == b.benchmark) {
            lines.push(format!(
                "\n{} falls short at\n{:>14}{:>12}{:>12}{:>10}",
                sizes[0].benchmark, "bytes", "measured", "predicted", "slower"
            ));
            lines.extend(sizes.iter().map(|&Shortfall { bytes, measured_s, predicted_s, .. }| {
                let ([measured, predicted], by) =
                    ([measured_s, predicted_s].map(duration), percent(measured_s / predicted_s - 1.0));
                format!("{bytes:>14}{measured:>12}{predicted:>12}{by:>10}")
            }));
        }
        let passed = || format!("\nPASS: no point is over {} slower than predicted", percent(self.tolerance));
        lines.push(self.refusal().map_or_else(passed, |cause| format!("\nFAIL: {cause}")));
        lines
    }
}
