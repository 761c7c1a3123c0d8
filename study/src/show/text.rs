//! Results on a terminal.

use std::io::Write;

use itertools::Itertools;
use tabwriter::TabWriter;

use super::ranking::decision;
use super::tables::{self, Table};
use crate::Results;

/// Every table, and the verdict last, where it stays in view.
pub fn text(results: &Results) -> String {
    let mut tables = tables::all(results);
    tables.rotate_left(usize::from(!results.criteria.is_empty()) + usize::from(!results.scores.is_empty()));
    let head = format!("{}\n{}", results.title, tables::legend(results));
    [head]
        .into_iter()
        .chain(tables.iter().map(|table| aligned(table, results)))
        .chain(decision(results))
        .chain(results.verdict())
        .join("\n\n")
}

/// Aligns the cells of `text`, which tabs separate.
pub fn columns(text: &str) -> String {
    let mut writer = TabWriter::new(Vec::new());
    writer.write_all(text.as_bytes()).expect("memory takes all");
    String::from_utf8(writer.into_inner().expect("memory takes all")).expect("it was text")
}

fn aligned(table: &Table, results: &Results) -> String {
    let rows = table.rows.iter().map(|row| row.iter().map(|cell| cell.text(results)).collect_vec()).collect_vec();
    let columns =
        (0..table.header.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect_vec();
    let header = table.header.iter().map(|name| name.to_string()).collect_vec();
    let lines = [&header].into_iter().chain(&rows).map(|row| columns.iter().map(|&column| &row[column]).join("\t"));
    let body = self::columns(&lines.collect_vec().join("\n"));
    let lines = table.note.lines().chain(body.lines()).map(|line| format!("  {}", line.trim_end()));
    [table.title.clone()].into_iter().chain(lines).join("\n")
}
