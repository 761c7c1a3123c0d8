//! Counts what the files of a recording hold. A file that was cut short counts up to its last whole line.

use std::collections::BTreeMap;
use std::io::{self, BufRead};

use record::protocol::{ELAPSED, WAITED};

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
        let number = |word: Option<&str>| word.and_then(|word| word.parse::<u64>().ok()).unwrap_or(0);
        if let Some(nanoseconds) = line.strip_prefix(ELAPSED) {
            self.nanoseconds = self.nanoseconds.max(number(Some(nanoseconds)));
        } else if let Some(nanoseconds) = line.strip_prefix(WAITED) {
            self.waited = self.waited.max(number(Some(nanoseconds)));
        }
        let mut words = line.split_ascii_whitespace();
        match words.nth(1) {
            Some("send" | "ssend" | "bsend" | "isend" | "issend" | "ibsend") => {
                self.messages += 1;
                self.bytes += number(words.nth(2));
            }
            Some("unmodelled") => *self.unmodelled.entry(words.collect()).or_default() += 1,
            _ => {}
        }
    }
}
