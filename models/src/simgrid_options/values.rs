//! The values of SimGrid's settings: numbers, switches and tables by size.

use units::{Bytes, Seconds};

use network::by_size::{MAX_ROWS, OverheadRow};

/// A factor by size: (above, factor), ascending.
pub(super) type Table = Vec<(u64, f64)>;

pub(super) fn number(text: &str, range: std::ops::RangeInclusive<f64>) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number| range.contains(number));
    number.ok_or_else(|| format!("`{text}` is not a number from {:e} to {:e}", range.start(), range.end()))
}

pub(super) fn size(text: &str) -> Result<u64, String> {
    Ok(number(text, 0.0..=1e18)? as u64)
}

pub(super) fn boolean(text: &str) -> Result<bool, String> {
    match text.to_lowercase().as_str() {
        "1" | "yes" | "true" | "on" => Ok(true),
        "0" | "no" | "false" | "off" => Ok(false),
        _ => Err("expected yes or no".to_owned()),
    }
}

/// Rows separated by `;`, each a size and `N` more fields separated by `:`, in any order of size. As in SimGrid,
/// further fields are not used, and of two rows of one size the later holds.
fn rows<const N: usize>(text: &str) -> Result<Vec<(u64, [&str; N])>, String> {
    let mut rows = Vec::new();
    for row in text.split(';').filter(|row| !row.trim().is_empty()) {
        if rows.len() == MAX_ROWS {
            return Err(format!("more rows than the limit of {MAX_ROWS}"));
        }
        let fields: Vec<_> = row.split(':').collect();
        let values = *fields[1..].first_chunk().ok_or_else(|| format!("`{row}` does not have {} fields", N + 1))?;
        rows.push((size(fields[0])?, values));
    }
    rows.reverse();
    rows.sort_by_key(|row| row.0);
    rows.dedup_by_key(|row| row.0);
    Ok(rows)
}

/// A table of factors, or one for all sizes.
pub(super) fn table(text: &str, least: f64) -> Result<Table, String> {
    let rows = if text.contains(':') || text.is_empty() { rows(text)? } else { vec![(0, [text])] };
    rows.into_iter().map(|(above, [factor])| Ok((above, number(factor, least..=1e6)?))).collect()
}

pub(super) fn overhead_rows(text: &str) -> Result<Vec<OverheadRow>, String> {
    // A fitted line can have a negative term. A cost below zero counts as none.
    let seconds =
        |text| number(text, -1e6..=1e6).or_else(|cause| topologies::simgrid_time(text).ok_or(cause)).map(Seconds);
    let row = |(above, [fixed, per_byte]): (u64, [_; 2])| {
        Ok(OverheadRow { above: Bytes(above), fixed: seconds(fixed)?, per_byte: seconds(per_byte)? })
    };
    rows(text)?.into_iter().map(row).collect()
}
