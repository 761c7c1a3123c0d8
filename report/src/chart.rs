//! Charts of lines and dots, for a page or as an SVG file.

use maud::{Markup, html};

use crate::axis::{Axis, round_step};
use crate::plot::frame;

/// The pixels between a chart's axes, and those that a chart of an SVG file takes with its title and its labels.
const BOX: (u32, u32) = (340, 210);
const PANEL: (usize, usize) = (480, 300);
const COLUMNS: usize = 3;
const MOST_TICKS: usize = 6;

/// Okabe and Ito's, which the colour-blind tell apart.
const COLOURS: [&str; 7] = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#5a5a5a"];

/// The colour of the `index`th line of [`Chart::scaling`], as CSS writes it.
pub fn colour(index: usize) -> &'static str {
    COLOURS[index % COLOURS.len()]
}

/// Points that are drawn alike.
pub struct Series {
    /// Its entry in the legend. An empty one is left out.
    pub label: String,
    /// As CSS writes it.
    pub colour: &'static str,
    /// The width in pixels of the line through the points, or 0 for none.
    pub line_width: usize,
    /// The radius in pixels of each point's dot, or 0 for none.
    pub dot_radius: usize,
    /// Each as x and y.
    pub points: Vec<(f64, f64)>,
}

/// Several series between two axes.
pub struct Chart {
    title: String,
    axes: [Axis; 2],
    /// Their points are parts of the axes, from 0 to 1.
    series: Vec<Series>,
}

impl Chart {
    /// How a value grows with a count, such as of ranks: each of `lines` in its [`colour`], over a logarithmic axis of
    /// the count and a linear one from 0, whose ticks `show` prints. It is `None` if no line has a point.
    pub fn scaling([x, y]: [&str; 2], show: fn(f64) -> String, lines: &[Vec<(f64, f64)>]) -> Option<Chart> {
        let top = 1.1 * lines.iter().flatten().map(|point| point.1).reduce(f64::max)?.max(1e-12);
        let (x, across) = logarithmic(x, 2.0, lines.iter().flatten().map(|point| point.0));
        let step = round_step(top / MOST_TICKS as f64);
        let ticks = (0..).map(|index| f64::from(index) * step).take_while(|&value| value <= top).take(MOST_TICKS + 1);
        let y = Axis { title: y.into(), ticks: ticks.map(|value| (value / top, show(value))).collect() };
        let series = lines.iter().enumerate().map(|(index, line)| {
            // The first lines are the widest, so that they show where others cover them.
            let line_width = 2 + 2 * (lines.len() - 1 - index).min(2);
            let points = line.iter().map(|&(count, value)| (across(count), value / top)).collect();
            Series { label: String::new(), colour: colour(index), line_width, dot_radius: line_width + 1, points }
        });
        Some(Chart { title: String::new(), axes: [x, y], series: series.collect() })
    }

    /// Both axes are linear, from 0, and have the titles `x` and `y`.
    pub fn linear([x, y]: [&str; 2], mut series: Vec<Series>) -> Chart {
        let points = || series.iter().flat_map(|series| &series.points);
        let (right, top) = points()
            .fold((1e-12, 1e-12), |ends, point| (f64::max(ends.0, 1.1 * point.0), f64::max(ends.1, 1.1 * point.1)));
        series
            .iter_mut()
            .flat_map(|series| &mut series.points)
            .for_each(|point| *point = (point.0 / right, point.1 / top));
        let axes = [(x, right), (y, top)].map(|(title, end)| Axis::linear(title.into(), end, MOST_TICKS as u32));
        Chart { title: String::new(), axes, series }
    }

    /// Both axes are logarithmic, and have the titles `x` and `y`.
    pub fn log_log(title: &str, [x, y]: [&str; 2], mut series: Vec<Series>) -> Chart {
        let points: Vec<_> = series.iter().flat_map(|series| series.points.clone()).collect();
        let (x, across) = logarithmic(x, 10.0, points.iter().map(|point| point.0));
        let (y, up) = logarithmic(y, 10.0, points.iter().map(|point| point.1));
        for point in series.iter_mut().flat_map(|series| &mut series.points) {
            *point = (across(point.0), up(point.1));
        }
        Chart { title: title.into(), axes: [x, y], series }
    }

    /// An `svg` element for a page, without the title.
    pub fn markup(&self) -> Markup {
        let in_pixels = |&(x, y): &(f64, f64)| ((x * f64::from(BOX.0)).round(), ((1.0 - y) * f64::from(BOX.1)).round());
        let labelled = self.series.iter().filter(|series| !series.label.is_empty());
        let content = html! {
            @for series in &self.series { (series.draw(&Vec::from_iter(series.points.iter().map(in_pixels)), None)) }
            @for (row, series) in (1..).zip(labelled) {
                @let y = 15.0 * f64::from(row);
                (series.draw(&[(8.0, y), (24.0, y)], Some(&[(16.0, y)])))
                text x="30" y=(y + 4.0) { (series.label) }
            }
        };
        frame(&format!("{} by {}", self.axes[1].title, self.axes[0].title), BOX, &self.axes, content)
    }
}

impl Series {
    /// A line through these pixels, with a dot at each of them unless other `dots` are given.
    fn draw(&self, line: &[(f64, f64)], dots: Option<&[(f64, f64)]>) -> Markup {
        html! {
            @if self.line_width > 0 {
                polyline fill="none" stroke=(self.colour) stroke-width=(self.line_width)
                    points={ @for (x, y) in line { (x) "," (y) " " } } {}
            }
            @if self.dot_radius > 0 {
                @for (x, y) in dots.unwrap_or(line) { circle cx=(x) cy=(y) r=(self.dot_radius) fill=(self.colour) {} }
            }
        }
    }
}

/// An axis from the power of `base` below all `values` to that above them, and the part of it at which a value lies.
fn logarithmic<I: Iterator<Item = f64>>(title: &str, base: f64, values: I) -> (Axis, impl Fn(f64) -> f64 + use<I>) {
    // A value of 0 has no logarithm, and is drawn as a very small one.
    let power = move |value: f64| value.max(1e-6).log2() / base.log2();
    let powers: Vec<_> = values.map(power).collect();
    let [least, most] = [f64::min, f64::max].map(|pick| powers.iter().copied().reduce(pick).unwrap_or(0.0));
    let (first, last) = ((least + 1e-9).floor() as i32, (most - 1e-9).ceil() as i32);
    // The margin keeps the outermost dots off the frame, and gives a single value some room.
    let place = move |power: f64| (power - f64::from(first) + 0.2) / (f64::from(last - first) + 0.4);
    let label = |value: f64| if base == 10.0 && value >= 1e4 { format!("{value:e}") } else { units::rounded(value, 3) };
    let ticks = (first..=last).step_by((last - first) as usize / MOST_TICKS + 1);
    let ticks = ticks.map(|power| (place(power.into()), label(base.powi(power)))).collect();
    (Axis { title: title.into(), ticks }, move |value| place(power(value)))
}

/// A whole SVG file, with the charts in rows of three, each under its title.
pub fn svg(charts: &[Chart]) -> String {
    let (width, height) = (PANEL.0 * charts.len().min(COLUMNS), PANEL.1 * charts.len().div_ceil(COLUMNS));
    let file = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) font-family="sans-serif" {
            rect width=(width) height=(height) fill="#fff" {}
            @for (index, chart) in charts.iter().enumerate() {
                g transform={ "translate(" (index % COLUMNS * PANEL.0) " " (index / COLUMNS * PANEL.1 + 32) ")" } {
                    text x=(PANEL.0 / 2) y="-6" text-anchor="middle" font-size="15" { (chart.title) }
                    (chart.markup())
                }
            }
        }
    };
    file.into_string()
}
