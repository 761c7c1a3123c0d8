//! What a calibration has found.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::acceptance::Acceptance;
use crate::compare::{Comparison, Residuals};
use crate::fit::Unfitted;

/// The fitted figures, and how well the platform then predicts the benchmarks.
#[derive(Serialize)]
pub struct Summary {
    /// Each key that was set, with its value on one line.
    pub fitted: BTreeMap<String, String>,
    /// The figures that the benchmarks could not tell.
    pub unfitted: Vec<Unfitted>,
    /// Benchmarks that were printed but are not used, each with its file, its line and the reason.
    pub passed_over: Vec<String>,
    /// If a tolerance is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance: Option<Acceptance>,
    /// Every measured time beside the model's.
    #[serde(flatten)]
    pub comparison: Comparison,
}

impl Summary {
    /// The figures, and a line for each benchmark.
    pub fn text(&self) -> String {
        let mut lines = Vec::new();
        for (key, value) in &self.fitted {
            let rows = value.matches('{').count() as u64;
            let value = if rows > 0 { units::counted(rows, "row") } else { value.replace('"', "") };
            lines.push(format!("{key:<36}{value}"));
        }
        if !self.unfitted.is_empty() {
            lines.push(format!("\n{:<36}can be fitted to", "not fitted"));
        }
        lines.extend(self.unfitted.iter().map(|Unfitted { key, told_by }| format!("{key:<36}{told_by}")));
        let Comparison { median_error, benchmarks } = &self.comparison;
        let width = benchmarks.iter().map(|benchmark| benchmark.title.len()).max().unwrap_or(0);
        lines.push(format!("\n{:<width$}  sizes  median error  worst", "benchmark"));
        for Residuals { title, median_error, points, .. } in benchmarks {
            let worst = points.iter().max_by(|a, b| a.miss().total_cmp(&b.miss())).expect("it has a size");
            let (sizes, median, error) = (points.len(), median_error * 100.0, worst.error * 100.0);
            lines.push(format!("{title:<width$}  {sizes:>5}  {median:>11.1}%  {error:+.0}% at {} bytes", worst.bytes));
        }
        let points: usize = benchmarks.iter().map(|benchmark| benchmark.points.len()).sum();
        lines.push(format!("{:<width$}  {points:>5}  {:>11.1}%", "all", median_error * 100.0));
        lines.extend(self.passed_over.iter().map(|table| format!("{table}, and was passed over")));
        lines.extend(self.acceptance.iter().flat_map(Acceptance::lines));
        lines.join("\n").trim_matches('\n').to_owned()
    }
}
