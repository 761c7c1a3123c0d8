//! A Gantt chart, for a page.

use std::ops::Range;

use maud::{Markup, html};

use crate::axis::Axis;
use crate::chart::colour;
use crate::plot::{FULL, frame, part};

/// In pixels.
const ROW: u32 = 18;

/// A stretch of time in one row.
pub struct Bar {
    /// Counted from the top.
    pub row: usize,
    /// From when to when.
    pub seconds: Range<f64>,
    /// It shows under the pointer.
    pub label: String,
}

/// An `svg` element with a row for each of the `names`, from time 0 to `end`.
pub fn gantt(names: &[String], bars: &[Bar], end: f64) -> Markup {
    let middle = |row: usize| 1.0 - (row as f64 + 0.5) / names.len() as f64;
    let rows = Axis { title: String::new(), ticks: (0..).map(middle).zip(names.iter().cloned()).collect() };
    let across = |seconds: f64| (part(seconds, end) * f64::from(FULL) * 10.0).round() / 10.0;
    let content = html! {
        g fill=(colour(0)) stroke="#fff" stroke-width="0.4" {
            @for Bar { row, seconds, label } in bars {
                @let width = across(seconds.end - seconds.start).max(0.8);
                rect x=(across(seconds.start)) y=(*row as u32 * ROW + 2) width=(width) height=(ROW - 4) { title { (label) } }
            }
        }
    };
    frame("Gantt chart", (FULL, names.len() as u32 * ROW), &[Axis::time("simulated time", end, 12), rows], content)
}
