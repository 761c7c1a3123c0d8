//! Markdown tables, and the figures in their cells.

use std::fmt;

pub struct Table {
    title: &'static str,
    /// The headings come first.
    rows: Vec<Vec<String>>,
    /// A line under the table.
    pub conclusion: Option<String>,
}

impl Table {
    pub fn new<'a>(title: &'static str, headings: impl IntoIterator<Item = &'a str>) -> Table {
        let headings: Vec<_> = headings.into_iter().map(String::from).collect();
        let rule = vec!["---".into(); headings.len()];
        Table { title, rows: vec![headings, rule], conclusion: None }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
        // A later run may fail, or take minutes.
        eprintln!("=> {}", self.rows[self.rows.len() - 1].join(" | "));
    }
}

impl fmt::Display for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "## {}\n", self.title)?;
        self.rows.iter().try_for_each(|row| writeln!(out, "| {} |", row.join(" | ")))?;
        self.conclusion.iter().try_for_each(|conclusion| writeln!(out, "\n{conclusion}"))
    }
}

/// Three significant digits, or all before the point.
pub fn figure(value: f64) -> String {
    let decimals = if value.is_normal() { 2.0 - value.abs().log10().floor() } else { 0.0 };
    format!("{value:.*}", decimals as usize)
}

pub fn seconds(value: f64) -> String {
    figure(value) + " s"
}

pub fn times(ratio: f64) -> String {
    figure(ratio) + "x"
}

pub fn mebibytes(bytes: f64) -> String {
    figure(bytes / f64::from(1 << 20)) + " MiB"
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

pub fn signed(share: f64) -> String {
    format!("{:+.1}%", 100.0 * share)
}

pub fn mean_and_least(ratios: &[f64]) -> String {
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let least = ratios.iter().copied().fold(f64::INFINITY, f64::min);
    format!("{} in the geometric mean, and at least {}", times(mean), times(least))
}

#[test]
fn figures_keep_three_digits() {
    assert_eq!([0.0, 0.012_34, -1.5, 12_345.6].map(figure), ["0", "0.0123", "-1.50", "12346"]);
    assert_eq!(mean_and_least(&[8.0, 2.0]), "4.00x in the geometric mean, and at least 2.00x");
}
