//! A picture of a comparison.

use report::chart::{self, Chart, Series};

use crate::compare::{Comparison, Point, Residuals};

/// An SVG with a chart for each benchmark, in which every point is shown.
pub fn plot(comparison: &Comparison) -> String {
    chart::svg(&Vec::from_iter(comparison.benchmarks.iter().map(chart_of)))
}

fn chart_of(benchmark: &Residuals) -> Chart {
    let in_microseconds = |seconds: fn(&Point) -> f64| {
        benchmark.points.iter().map(|point| (point.bytes.max(1) as f64, seconds(point) * 1e6)).collect()
    };
    let (label, points) = ("measured".into(), in_microseconds(|point| point.measured_s));
    let measured = Series { label, colour: "#1e1e1e", line_width: 0, dot_radius: 2, points };
    let label = format!("pdes-sim, median error {:.0}%", benchmark.median_error * 100.0);
    let points = in_microseconds(|point| point.predicted_s);
    let predicted = Series { label, colour: "#d55e00", line_width: 2, dot_radius: 0, points };
    Chart::log_log(&benchmark.title, ["bytes", "µs"], vec![measured, predicted])
}
