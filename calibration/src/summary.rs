//! What a calibration has found.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use crate::compare::Comparison;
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
    /// Every measured time beside the model's.
    #[serde(flatten)]
    pub comparison: Comparison,
}

impl Summary {
    /// The figures, and a line for each benchmark.
    pub fn text(&self) -> String {
        let mut text = String::new();
        let mut line = |line: String| writeln!(text, "{line}").expect("it is in memory");
        for (key, value) in &self.fitted {
            let rows = value.matches('{').count() as u64;
            line(format!("{key:<36}{}", if rows > 0 { units::counted(rows, "row") } else { value.replace('"', "") }));
        }
        if !self.unfitted.is_empty() {
            line(format!("\n{:<36}can be fitted to", "not fitted"));
        }
        self.unfitted.iter().for_each(|Unfitted { key, told_by }| line(format!("{key:<36}{told_by}")));
        let Comparison { median_error, benchmarks } = &self.comparison;
        let width = benchmarks.iter().map(|benchmark| benchmark.title.len()).max().unwrap_or(0);
        line(format!("\n{:<width$}  sizes  median error  worst", "benchmark"));
        for benchmark in benchmarks {
            let (title, points) = (&benchmark.title, &benchmark.points);
            let worst = points
                .iter()
                .max_by(|a, b| a.error.ln_1p().abs().total_cmp(&b.error.ln_1p().abs()))
                .expect("it has a size");
            let (median, error) = (benchmark.median_error * 100.0, worst.error * 100.0);
            line(format!(
                "{title:<width$}  {:>5}  {median:>11.1}%  {error:+.0}% at {} bytes",
                points.len(),
                worst.bytes
            ));
        }
        let points: usize = benchmarks.iter().map(|benchmark| benchmark.points.len()).sum();
        line(format!("{:<width$}  {points:>5}  {:>11.1}%", "all", median_error * 100.0));
        self.passed_over.iter().for_each(|table| line(format!("{table}, and was passed over")));
        text.trim_matches('\n').to_owned()
    }
}
