//! What a finished recording holds.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::Path;

use itertools::Itertools;
use pdes_core::{Failure, in_file};
use serde::Serialize;
use traces::RecordedLine;

use crate::protocol::{ELAPSED, WAITED, file_name};

/// How many ranks a message names.
const NAMED: usize = 8;

/// What a recording holds.
#[derive(Default, Serialize)]
pub struct Summary {
    /// The ranks of the recorded job.
    pub ranks: u32,
    /// The point-to-point messages.
    pub messages: u64,
    /// The bytes of those messages.
    pub bytes: u64,
    /// The time from `MPI_Init` to `MPI_Finalize`, if every rank got there.
    pub measured_time_s: Option<f64>,
    /// The most that a rank has waited for a core between its calls, which the recording leaves out.
    pub core_wait_s: Option<f64>,
    /// The number of calls of each function that a recording cannot express.
    pub unmodelled: BTreeMap<String, u64>,
    /// The ranks that recorded nothing.
    pub missing_ranks: Vec<u32>,
    /// The ranks whose file ends before `MPI_Finalize`.
    pub cut_ranks: Vec<u32>,
    /// Sentences for the user.
    pub warnings: Vec<String>,
}

/// How far a rank's file goes.
enum Extent {
    Empty,
    Cut,
    Whole,
}

impl Summary {
    pub(crate) fn of(folder: &Path, ranks: u32) -> Result<Summary, Failure> {
        let mut summary = Summary { ranks, measured_time_s: Some(0.0), core_wait_s: Some(0.0), ..Summary::default() };
        for rank in 0..ranks {
            let path = folder.join(file_name(rank));
            match File::open(&path).and_then(|file| summary.add_file(BufReader::with_capacity(1 << 16, file))) {
                Ok(Extent::Whole) => {}
                Ok(Extent::Cut) => summary.cut_ranks.push(rank),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(in_file(&path)(error)),
                Ok(Extent::Empty) | Err(_) => summary.missing_ranks.push(rank),
            }
        }
        if summary.problems().next().is_some() {
            (summary.measured_time_s, summary.core_wait_s) = (None, None);
        }
        if summary.unmodelled.contains_key("MPI_THREAD_MULTIPLE") {
            let warning = "threads of a rank were in MPI at the same time, in calls that a recording cannot interleave";
            summary.warnings.push(warning.to_owned());
        }
        Ok(summary)
    }

    /// A file that was cut short counts up to its last whole line.
    fn add_file(&mut self, mut file: impl BufRead) -> io::Result<Extent> {
        let (mut line, mut extent) = (String::new(), Extent::Empty);
        while file.read_line(&mut line)? > 0 && line.ends_with('\n') && !line.contains('\0') {
            self.add_line(line.trim_end());
            extent = if line.ends_with(" finalize\n") { Extent::Whole } else { Extent::Cut };
            line.clear();
        }
        Ok(extent)
    }

    fn add_line(&mut self, text: &str) {
        for (comment, longest) in [(ELAPSED, &mut self.measured_time_s), (WAITED, &mut self.core_wait_s)] {
            if let Some(Ok(nanoseconds)) = text.strip_prefix(comment).map(str::parse::<u64>) {
                *longest = longest.map(|seconds| seconds.max(nanoseconds as f64 / 1e9));
            }
        }
        let line = RecordedLine::new(text);
        if let Some((_to, _tag, bytes)) = line.send() {
            self.messages += 1;
            self.bytes += bytes;
        } else if let Some(function) = line.unmodelled() {
            *self.unmodelled.entry(function.into()).or_default() += 1;
        }
    }

    pub(crate) fn problems(&self) -> impl Iterator<Item = String> {
        let missing = "recorded nothing; every host must see the output folder, and every rank keep its LD_PRELOAD";
        let cut = "did not reach MPI_Finalize in the recording, which is cut short";
        let problems = [(&self.missing_ranks, missing), (&self.cut_ranks, cut)].into_iter();
        problems.filter(|problem| !problem.0.is_empty()).map(|(ranks, what)| format!("{} {what}", named(ranks)))
    }
}

fn named(ranks: &[u32]) -> String {
    let first = ranks.iter().take(NAMED).join(", ");
    match ranks.len() {
        1 => format!("rank {first}"),
        ..=NAMED => format!("ranks {first}"),
        all => format!("ranks {first} and {} more", all - NAMED),
    }
}
