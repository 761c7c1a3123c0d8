//! Values as colours, in cells.

use maud::{Markup, html};

use super::places::Places;
use super::table::swatch;
use crate::axis::round_step;
use crate::plot::{Areas, place, plot};

const CLASSES: [&str; 8] = ["heat0", "heat1", "heat2", "heat3", "heat4", "heat5", "heat6", "heat7"];

/// Lines between more cells than this would hide their colours.
const MOST_DIVIDED: usize = 32;

/// The edges of at most as many steps as there are colours.
pub struct Scale(Vec<f64>);

impl Scale {
    /// Round steps from 0 to `peak` or just beyond.
    pub fn linear(peak: f64) -> Scale {
        let step = round_step(peak.max(1e-12) / CLASSES.len() as f64);
        let steps = ((peak / step).ceil() as usize).clamp(1, CLASSES.len());
        Scale((0..=steps).map(|edge| edge as f64 * step).collect())
    }

    pub fn logarithmic(least: f64, peak: f64) -> Scale {
        let edge = |edge: usize| least * (peak / least).powf(edge as f64 / CLASSES.len() as f64);
        Scale((0..=CLASSES.len()).map(edge).collect())
    }

    /// The last step is always the darkest.
    pub fn class(&self, value: f64) -> &'static str {
        let inner = &self.0[1..self.0.len() - 1];
        let lighter = inner.iter().filter(|&&edge| value <= edge).count();
        if value > 0.0 {
            CLASSES[CLASSES.len() - 1 - lighter * (CLASSES.len() - 1) / inner.len().max(1)]
        } else {
            "unused"
        }
    }

    pub fn legend(&self, title: &str, text: impl Fn(f64) -> String) -> Markup {
        html! {
            div.legend {
                b { (title) }
                (swatch("unused", "none"))
                @for &edge in &self.0[1..] { (swatch(self.class(edge), &format!("≤ {}", text(edge)))) }
            }
        }
    }
}

/// Columns and rows of places. Where they are too many to see, neighbours share a cell, which keeps their highest value.
pub struct Cells {
    shown: [Places; 2],
    /// How many those are.
    places: [usize; 2],
    per_cell: [usize; 2],
    columns: usize,
    values: Vec<f64>,
}

impl Cells {
    /// At most `most` cells each way.
    pub fn new(shown: [&Places; 2], most: usize) -> Cells {
        let places = shown.map(Places::count);
        let per_cell = places.map(|places| places.div_ceil(most));
        let [columns, rows] = [0, 1].map(|axis| places[axis].div_ceil(per_cell[axis]));
        Cells { shown: shown.map(Places::clone), places, per_cell, columns, values: vec![0.0; columns * rows] }
    }

    /// Raises the cell of a place to at least `value`. A place that is not shown is ignored.
    pub fn raise(&mut self, [x, y]: [usize; 2], value: f64) {
        if let Some((x, y)) = self.shown[0].index(x).zip(self.shown[1].index(y)) {
            let cell = &mut self.values[y / self.per_cell[1] * self.columns + x / self.per_cell[0]];
            *cell = cell.max(value);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.values.iter().all(|&value| value == 0.0)
    }

    /// The first row is at the top.
    pub fn areas(&self, scale: &Scale) -> Areas {
        let mut areas = Areas::default();
        let edge = |axis: usize, cell: usize| place(cell * self.per_cell[axis], self.places[axis]).start;
        for (row, values) in self.values.chunks(self.columns).enumerate() {
            let (classes, mut column) = (values.iter().map(|&value| scale.class(value)).collect::<Vec<_>>(), 0);
            for same in classes.chunk_by(|a, b| a == b) {
                let across = edge(0, column)..edge(0, column + same.len());
                areas.add(same[0], across, 1.0 - edge(1, row + 1)..1.0 - edge(1, row));
                column += same.len();
            }
        }
        let seams = |axis: usize, cells: usize| {
            (1..cells).filter(move |_| cells <= MOST_DIVIDED).map(move |cell| edge(axis, cell))
        };
        let rows = self.values.len() / self.columns;
        areas.divide([seams(0, self.columns).collect(), seams(1, rows).map(|at| 1.0 - at).collect()]);
        areas
    }

    /// A heat map, whose axes have these `titles`.
    pub fn map(&self, caption: &str, width: u32, titles: [&str; 2], scale: &Scale) -> Markup {
        let height = (self.places[1].saturating_mul(28)).clamp(48, width as usize) as u32;
        let axis = |axis: usize| {
            let label_width = if self.places[axis] > 100 || self.shown[axis].is_cropped() { 44 } else { 21 };
            self.shown[axis].axis(titles[axis], width / label_width)
        };
        plot(caption, (width, height), [axis(0), axis(1).reversed()], &self.areas(scale))
    }
}
