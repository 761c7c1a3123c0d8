//! What a launcher's processes cost a run that has little use for them.

use std::path::Path;

use anyhow::Result;

use crate::options::Options;
use crate::process::Line;
use crate::race::{ensure_one_digest, race};
use crate::run::{self, Layout};
use crate::table::{Table, seconds, times};

const LAUNCHERS: [&str; 3] = ["", "mpirun -n 2", "mpirun -n 4 --oversubscribe"];
/// The workload, its ranks, and the other options.
const CASES: [(&str, u32, &str); 6] = [
    ("halo3d:steps=100", 64, "--platform frontier"),
    ("allreduce:steps=200", 256, "--platform frontier"),
    ("incast:steps=3", 40_960, "--platform taihulight"),
    ("alltoall:bytes=4KiB", 512, "--platform frontier"),
    ("halo3d", 8192, "--ranks-per-host 8 --platform frontier"),
    ("halo3d", 4096, "--platform frontier --network flow"),
];

pub fn measure(options: &Options, scratch: &Path) -> Result<Table> {
    let headings = ["case", "alone", "2 processes", "4 processes"];
    let mut table = Table::new("Whole process with default options, less MPI's start", headings);
    let whole_times = |line: &Line| -> Result<Vec<f64>> {
        let runs = race(options, &LAUNCHERS, |launcher| run::command(options, launcher, line, Layout::Auto))?;
        ensure_one_digest(&runs)?;
        Ok(runs.iter().map(|run| run.whole_s).collect())
    };
    let empty = whole_times(&Line::of("--workload barrier --ranks 2 --platform frontier"))?;

    let (trace, rounds) = (scratch.join("ping-pong.tit"), options.size(200_000, 10));
    let ranks = ["0 send 1 0 100\n0 recv 1 0 100\n", "1 recv 0 0 100\n1 send 0 0 100\n"];
    std::fs::write(&trace, ranks.map(|round| round.repeat(rounds)).concat())?;
    let ping_pong = ("a ping-pong".to_owned(), Line::of("--platform frontier --trace").path(&trace));
    let workloads = CASES[..options.size(CASES.len(), 1)].iter().map(|&(workload, ranks, rest)| {
        let words = format!("{workload} --ranks {} {rest}", options.size(ranks, 2));
        (format!("`{words}`"), Line::of("--workload").words(&words))
    });
    for (name, line) in [ping_pong].into_iter().chain(workloads) {
        let whole = whole_times(&line)?;
        let ratios = [1, 2].map(|launcher| times((whole[launcher] - (empty[launcher] - empty[0])) / whole[0]));
        table.row([name, seconds(whole[0])].into_iter().chain(ratios));
    }
    Ok(table)
}
