//! Results for people and for spreadsheets.

pub mod curves;
mod page;
mod sheets;
mod tables;
mod text;

pub use page::page;
pub use sheets::{cases_csv, points_csv};
pub use text::{columns, text};
pub(crate) use units::duration;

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
