//! Results for people and for spreadsheets.

mod page;
mod ranking;
mod sheets;
mod tables;
mod text;

use std::path::Path;

use pdes_core::Failure;
use pdes_core::output_file::{Kind, OutputFile};

pub use page::page;
pub use sheets::{cases_csv, points_csv};
pub use text::{columns, text};

use crate::results::Results;

/// Writes `report.html`, `cases.csv` and `points.csv` in `folder`. None is replaced before all are complete, and none
/// replaces the file of the `study`.
pub fn write_files(results: &Results, folder: &Path, study: &Path) -> Result<(), Failure> {
    let [of_page, of_cases, of_points] = drafts(folder, study)?;
    let filled = [
        of_page.fill(page(results).as_bytes())?,
        of_cases.fill(&cases_csv(results))?,
        of_points.fill(&points_csv(results))?,
    ];
    filled.into_iter().try_for_each(OutputFile::place)
}

/// Fails if one of the three files would replace a file of another kind.
pub(crate) fn drafts(folder: &Path, study: &Path) -> Result<[OutputFile; 3], Failure> {
    let draft = |name: &str, recognises: fn(&str) -> bool| {
        let kind = Kind { name: "a result of a study", recognises: &|old| recognises(old.start) };
        OutputFile::new(&folder.join(name), &kind, [study])
    };
    Ok([
        draft("report.html", page::is_page)?,
        draft("cases.csv", |start| sheets::is_sheet(start, "switch_cables"))?,
        draft("points.csv", |start| sheets::is_sheet(start, "command"))?,
    ])
}
