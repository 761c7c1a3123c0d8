//! Counts what the files of a recording hold. A file that was cut short counts up to its last whole line.

use std::collections::BTreeMap;
use std::io::{self, BufRead};

use traces::RecordedLine;

use crate::protocol::{ELAPSED, WAITED};

#[derive(Default)]
pub struct Tally {
    pub messages: u64,
    pub bytes: u64,
    /// Of the slowest rank.
    pub nanoseconds: u64,
    /// The most nanoseconds that a rank has waited for a core between its calls.
    pub waited: u64,
    pub unmodelled: BTreeMap<String, u64>,
}

/// How far a rank's file goes.
pub enum Extent {
    Empty,
    Cut,
    Whole,
}

impl Tally {
    pub fn add_file(&mut self, mut file: impl BufRead) -> io::Result<Extent> {
        let (mut line, mut extent) = (String::new(), Extent::Empty);
        while file.read_line(&mut line)? > 0 && line.ends_with('\n') && !line.contains('\0') {
            self.add_line(line.trim_end());
            extent = if line.ends_with(" finalize\n") { Extent::Whole } else { Extent::Cut };
            line.clear();
        }
        Ok(extent)
    }

    fn add_line(&mut self, line: &str) {
        let number = |word: &str| word.parse::<u64>().unwrap_or(0);
        if let Some(nanoseconds) = line.strip_prefix(ELAPSED) {
            self.nanoseconds = self.nanoseconds.max(number(nanoseconds));
        } else if let Some(nanoseconds) = line.strip_prefix(WAITED) {
            self.waited = self.waited.max(number(nanoseconds));
        }
        let line = RecordedLine::new(line);
        if let Some((_to, _tag, bytes)) = line.send() {
            self.messages += 1;
            self.bytes += bytes;
        } else if let Some(function) = line.unmodelled() {
            *self.unmodelled.entry(function.into()).or_default() += 1;
        }
    }
}
