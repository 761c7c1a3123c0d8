//! Reads what benchmark programs print, among whatever else a job's log holds.

mod hpcc;
mod imb;
mod label;
mod nccl;
mod osu;
mod rows;

use std::collections::BTreeSet;

use regex::Regex;
use traces::CollectiveKind;

use crate::pattern::Pattern;
use label::Label;

/// Each label takes a pass over the log, so their number is limited.
const MAX_LABELS: usize = 1024;
const MAX_LABEL_BYTES: usize = 256;

/// The results of one benchmark.
#[derive(Default)]
pub(crate) struct Table {
    pub name: String,
    /// The line of its heading.
    pub line: usize,
    /// `None` if the benchmark is not modelled. Its rows are then not read.
    pub pattern: Option<Pattern>,
    pub ranks: Option<u32>,
    /// The ranks on each host, if the output says.
    pub per_host: Option<u32>,
    /// Further ranks of the job, which took no part.
    pub idle: u32,
    /// How many of the job's ranks lie from one of the benchmark's to the next, if they are not consecutive.
    pub stride: Option<u32>,
    /// Whether the messages went from and to the memory of accelerators.
    pub is_on_devices: bool,
    /// The last size, if the output says that more were to follow.
    pub stops_at: Option<u64>,
    pub rows: Vec<Row>,
    /// Present if the rows are means over many pairs of ranks.
    pub pairs: Option<hpcc::Pairs>,
}

pub(crate) struct Row {
    pub line: usize,
    pub bytes: u64,
    /// The time of one repetition of the pattern.
    pub seconds: f64,
}

/// Why a log cannot be read.
pub(crate) struct ParseError {
    pub line: usize,
    pub cause: String,
}

/// A line of the log, without its label, and trimmed.
struct Line {
    number: usize,
    text: String,
    /// False if the log ends in it.
    is_ended: bool,
}

impl Line {
    fn refuse(&self, cause: impl Into<String>) -> ParseError {
        ParseError { line: self.number, cause: cause.into() }
    }
}

/// All tables of a log, in the order of their headings.
pub(crate) fn tables(log: &str) -> Result<Vec<Table>, ParseError> {
    let (log, mut tables) = (&plain(log), Vec::new());
    for label in labels(log)? {
        let (lines, mut run, mut title) = (label.lines(log), imb::Run::default(), None);
        let starts_section = |line: &Line| is_heading(&line.text) || imb::is_banner(&line.text);
        for section in lines.chunk_by(|_, next| !starts_section(next)) {
            let first = &section[0].text;
            if imb::is_banner(first) {
                run = imb::Run::of(section);
            } else if first.starts_with(imb::HEADING) {
                tables.push(imb::read(section, &run)?);
            } else if first.starts_with(hpcc::HEADING) {
                tables.extend(hpcc::read(section)?);
            } else if first.starts_with(nccl::HEADING) {
                tables.push(nccl::read(section, title)?);
            } else if is_heading(first) {
                tables.push(osu::read(section)?);
            }
            title = section.iter().rev().find_map(|line| Some(line.text.strip_prefix(nccl::TITLE)?.trim()));
        }
    }
    tables.sort_by_key(|table| table.line);
    Ok(tables)
}

/// Removes a terminal's colours, replaces a web page's no-break spaces, and makes all line breaks alike.
fn plain(log: &str) -> String {
    let colours = Regex::new(r"\x1b\[[0-9;]*[mK]").expect("it is a pattern");
    colours.replace_all(log, "").replace('\u{a0}', " ").replace("\r\n", "\n").replace('\r', "\n")
}

const HEADINGS: [&str; 5] = [imb::HEADING, hpcc::HEADING, nccl::HEADING, "# OSU ", "# OMB "];

fn is_heading(line: &str) -> bool {
    HEADINGS.iter().any(|heading| line.starts_with(heading))
}

/// The labels that headings have, the empty one included.
fn labels(log: &str) -> Result<BTreeSet<Label>, ParseError> {
    let mut labels = BTreeSet::new();
    for (line, text) in (1..).zip(log.lines()) {
        let before = HEADINGS.iter().find_map(|heading| Some(&text[..text.find(heading)?]));
        // A script that the shell echoes, or a title in someone's notes, is no output.
        let sample = before.filter(|before| before.len() <= MAX_LABEL_BYTES && !before.ends_with(['\'', '"', '#']));
        labels.extend(sample.map(Label::like));
        if labels.len() > MAX_LABELS {
            let cause = format!("more than {MAX_LABELS} ranks print benchmarks in one file");
            return Err(ParseError { line, cause });
        }
    }
    Ok(labels)
}

/// A collective whose size the benchmarks count as the workloads do.
fn collective(name: &str) -> Option<CollectiveKind> {
    let is_known =
        |kind: &CollectiveKind| kind.name().eq_ignore_ascii_case(name) && *kind != CollectiveKind::ReduceScatter;
    CollectiveKind::ALL.into_iter().find(is_known)
}

/// The word after `key`, in the first comment that has it.
fn word_after<'s>(section: &'s [Line], key: &str) -> Option<&'s str> {
    let mut comments = section.iter().filter(|line| line.text.starts_with('#'));
    comments.find_map(|line| line.text.split_once(key)?.1.split_whitespace().next())
}

/// The whole number after `key`.
fn stated<T: std::str::FromStr>(section: &[Line], key: &str) -> Option<T> {
    word_after(section, key)?.trim_end_matches(';').parse().ok()
}
