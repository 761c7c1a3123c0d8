//! What a finished recording holds.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, ErrorKind};
use std::path::Path;

use serde::Serialize;

use crate::error::Error;
use crate::protocol::file_name;
use crate::tally::{Extent, Tally};

/// How many ranks a message names.
const NAMED: usize = 8;

/// What a recording holds.
#[derive(Serialize)]
pub struct Summary {
    /// The ranks of the recorded job.
    pub ranks: u32,
    /// The point-to-point messages.
    pub messages: u64,
    /// The bytes of those messages.
    pub bytes: u64,
    /// From `MPI_Init` to `MPI_Finalize`, if every rank got there.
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

impl Summary {
    pub(crate) fn of(folder: &Path, ranks: u32) -> Result<Summary, Error> {
        let (mut tally, mut missing_ranks, mut cut_ranks) = (Tally::default(), Vec::new(), Vec::new());
        for rank in 0..ranks {
            let path = folder.join(file_name(rank));
            match File::open(&path).and_then(|file| tally.add_file(BufReader::with_capacity(1 << 16, file))) {
                Ok(Extent::Whole) => {}
                Ok(Extent::Cut) => cut_ranks.push(rank),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(Error::Io(path, error)),
                Ok(Extent::Empty) | Err(_) => missing_ranks.push(rank),
            }
        }
        let warnings = warnings(&tally);
        let Tally { messages, bytes, nanoseconds, waited, unmodelled } = tally;
        let measured_time_s = (missing_ranks.is_empty() && cut_ranks.is_empty()).then_some(nanoseconds as f64 / 1e9);
        let core_wait_s = measured_time_s.map(|_| waited as f64 / 1e9);
        Ok(Summary {
            ranks,
            messages,
            bytes,
            measured_time_s,
            core_wait_s,
            unmodelled,
            missing_ranks,
            cut_ranks,
            warnings,
        })
    }

    pub(crate) fn problems(&self) -> impl Iterator<Item = String> {
        let missing = "recorded nothing; every host must see the output folder, and every rank keep its LD_PRELOAD";
        let cut = "did not reach MPI_Finalize in the recording, which is cut short";
        let problems = [(&self.missing_ranks, missing), (&self.cut_ranks, cut)].into_iter();
        problems.filter(|problem| !problem.0.is_empty()).map(|(ranks, what)| format!("{} {what}", named(ranks)))
    }
}

fn named(ranks: &[u32]) -> String {
    let first = ranks.iter().take(NAMED).map(u32::to_string).collect::<Vec<_>>().join(", ");
    match ranks.len() {
        1 => format!("rank {first}"),
        ..=NAMED => format!("ranks {first}"),
        all => format!("ranks {first} and {} more", all - NAMED),
    }
}

fn warnings(tally: &Tally) -> Vec<String> {
    let threads = tally
        .unmodelled
        .get("MPI_THREAD_MULTIPLE")
        .map(|_| "threads of a rank were in MPI at the same time, which a recording cannot express".to_owned());
    threads.into_iter().collect()
}
