//! What `record` says about a recording.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, ErrorKind};
use std::path::Path;

use human_repr::HumanCount;
use record::protocol::file_name;
use serde::Serialize;

use super::tally::{Extent, Tally};
use crate::summary::{counted, duration};

/// How many ranks a message names.
const NAMED: usize = 8;
/// The share of the measured time from which waiting for a core is worth a row.
const NOTABLE_WAIT: f64 = 0.01;

#[derive(Serialize)]
pub struct Report {
    ranks: u32,
    /// Point to point.
    messages: u64,
    bytes: u64,
    /// From `MPI_Init` to `MPI_Finalize`, if every rank got there.
    measured_time_s: Option<f64>,
    /// The most that a rank has waited for a core between its calls, which the recording leaves out.
    core_wait_s: Option<f64>,
    unmodelled: BTreeMap<String, u64>,
    missing_ranks: Vec<u32>,
    cut_ranks: Vec<u32>,
    pub warnings: Vec<String>,
}

impl Report {
    pub fn of(folder: &Path, ranks: u32) -> Result<Report, String> {
        let (mut tally, mut missing_ranks, mut cut_ranks) = (Tally::default(), Vec::new(), Vec::new());
        for rank in 0..ranks {
            let path = folder.join(file_name(rank));
            match File::open(&path).and_then(|file| tally.add_file(BufReader::with_capacity(1 << 16, file))) {
                Ok(Extent::Whole) => {}
                Ok(Extent::Cut) => cut_ranks.push(rank),
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(format!("{}: {error}", path.display()));
                }
                Ok(Extent::Empty) | Err(_) => missing_ranks.push(rank),
            }
        }
        let warnings = warnings(&tally);
        let Tally { messages, bytes, nanoseconds, waited, unmodelled } = tally;
        let measured_time_s = (missing_ranks.is_empty() && cut_ranks.is_empty()).then_some(nanoseconds as f64 / 1e9);
        let core_wait_s = measured_time_s.map(|_| waited as f64 / 1e9);
        Ok(Report {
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

    pub fn text(&self) -> String {
        let mut rows = vec![
            ("recorded", counted(self.ranks, "rank")),
            ("point to point", format!("{}, {}", counted(self.messages, "message"), self.bytes.human_count_bytes())),
        ];
        rows.extend(self.measured_time_s.map(|time| ("measured time", duration(time))));
        let waiting = self.core_wait_s.filter(|&wait| Some(wait / NOTABLE_WAIT) > self.measured_time_s);
        rows.extend(waiting.map(|wait| ("left out", format!("up to {} a rank of waiting for a core", duration(wait)))));
        rows.extend(
            self.unmodelled.iter().map(|(name, &calls)| ("unmodelled", format!("{name}, {}", counted(calls, "call")))),
        );
        rows.iter().map(|(label, value)| format!("{label:<16}{value}")).collect::<Vec<_>>().join("\n")
    }

    pub fn problems(&self) -> impl Iterator<Item = String> {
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
