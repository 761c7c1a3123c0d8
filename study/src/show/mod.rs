//! Results for people and for spreadsheets.

pub mod curves;
mod page;
mod sheets;
mod tables;
mod text;

pub use page::page;
pub use sheets::{cases_csv, points_csv};
pub use text::{columns, text};

use crate::Results;

/// One of the files that hold a study's results.
pub struct ResultFile {
    /// In the study's folder.
    pub name: &'static str,
    /// Its content.
    pub content: fn(&Results) -> Vec<u8>,
    /// Whether a file that starts with this text is one of its kind.
    pub recognises: fn(&str) -> bool,
}

/// The page and the sheets.
pub const FILES: [ResultFile; 3] = [
    ResultFile { name: "report.html", content: |results| page(results).into_bytes(), recognises: page::is_page },
    ResultFile { name: "cases.csv", content: cases_csv, recognises: |start| sheets::is_sheet(start, "switch_cables") },
    ResultFile { name: "points.csv", content: points_csv, recognises: |start| sheets::is_sheet(start, "command") },
];

/// Four digits, in the unit that suits.
pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"), (1e-12, "ps")];
    let Some((size, unit)) = units.into_iter().find(|unit| seconds >= unit.0) else { return "0 s".to_owned() };
    let value = seconds / size;
    format!("{value:.*} {unit}", 3usize.saturating_sub(value.log10() as usize))
}
