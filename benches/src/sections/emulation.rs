//! `--emulate-layout`: how close it comes to real runs, and what it says of many workers.

use anyhow::{Context, Result};
use report::chart::{self, Chart, Series};

use crate::options::Options;
use crate::process::Line;
use crate::race::{ensure_one_digest, race};
use crate::run::{self, Layout, Run};
use crate::table::{Table, percent, seconds, times};

/// A command line that ends before its size, and that size.
type Case = (&'static str, u32);

const HALO: &str = "--workload halo3d --platform frontier --ranks-per-host 8 --ranks";
const HALO_STEP: &str = "--workload halo3d:steps=1 --platform frontier --ranks-per-host 8 --ranks";
const ALLTOALL: &str = "--workload alltoall:bytes=4KiB --platform frontier --ranks";
const PHOLD: &str = "phold --events-per-lp 16 --remote 0.1 --lookahead 0.1 --end 4 --lps";
const BESIDE_REAL_RUNS: [Case; 5] = [
    (HALO, 16_384),
    (ALLTOALL, 768),
    ("--workload permutation:bytes=1MiB --platform fugaku --ranks", 4096),
    ("--workload halo3d --network flow --platform taihulight --ranks-per-host 4 --ranks", 16_384),
    (PHOLD, 262_144),
];
/// What Open MPI takes from one process to another over shared memory, besides its calls.
const SHARED_MEMORY: &str = "--emulate-latency 200ns";
/// Of each emulated process.
const THREADS: u32 = 8;
const PROCESSES: [u32; 4] = [1, 8, 32, 128];

fn line(options: &Options, (words, size): Case) -> Line {
    Line::of(&format!("{words} {}", options.size(size, 16)))
}

fn emulated_s(run: &Run) -> Result<f64> {
    run.engine.emulated_wall_s.context("the report has no emulated time")
}

pub fn beside_real_runs(options: &Options) -> Result<Table> {
    let headings = ["1x2", "2x1"].map(|layout| [layout, "emulated", "error"]);
    let mut table = Table::new("Real and emulated event loop", [&["run"], headings.as_flattened()].concat());
    let contenders = [
        ("", String::new(), Layout::Threads(2)),
        ("", "--emulate-layout 1x2".into(), Layout::Auto),
        ("mpirun -n 2", String::new(), Layout::Threads(1)),
        ("", format!("--emulate-layout 2x1 {SHARED_MEMORY}"), Layout::Auto),
    ];
    let mut worst = 0f64;
    for case in BESIDE_REAL_RUNS.map(|case| line(options, case)) {
        let runs = race(options, &contenders, |(launcher, emulation, layout)| {
            run::command(options, launcher, &case.clone().words(emulation), *layout)
        })?;
        ensure_one_digest(&runs)?;
        let mut cells = vec![format!("`{case}`")];
        for pair in runs.chunks(2) {
            let (real, emulated) = (pair[0].engine.wall_s, emulated_s(&pair[1])?);
            let error = emulated / real - 1.0;
            worst = worst.max(error.abs());
            cells.extend([seconds(real), seconds(emulated), format!("{:+.0}%", 100.0 * error)]);
        }
        table.row(cells);
    }
    table.conclusion = Some(format!("The largest error is {}.", percent(worst)));
    Ok(table)
}

fn speedup_table(title: &'static str) -> Table {
    Table::new(title, ["run", "layout", "sequential", "emulated", "emulated speed-up", "rolled back"])
}

/// Adds a row for `case` on each number of `processes`, and gives the workers and the speed-up of each.
fn speedups(options: &Options, table: &mut Table, case: Case, processes: &[u32]) -> Result<Vec<(f64, f64)>> {
    let case = line(options, case);
    let sequential = run::command(options, "", &case, Layout::Sequential)?;
    // Time in which another program had the core counts on neither side.
    let sequential_s = sequential.engine.wall_s * (sequential.cpu_s / sequential.whole_s).min(1.0);
    let point = |&processes: &u32| {
        let layout = format!("{}x{THREADS}", options.size(processes, processes.min(2)));
        let run = run::command(options, "", &case.clone().words("--emulate-layout").words(&layout), Layout::Auto)?;
        let (emulated_s, rolled_back) = (emulated_s(&run)?, percent(run.engine.rollback_share));
        ensure_one_digest(&[sequential.clone(), run])?;
        let speedup = sequential_s / emulated_s;
        table.row([
            format!("`{case}`"),
            layout,
            seconds(sequential_s),
            seconds(emulated_s),
            times(speedup),
            rolled_back,
        ]);
        Ok((f64::from(processes * THREADS), speedup))
    };
    processes.iter().map(point).collect()
}

/// Strong scaling keeps the size of a run, and weak scaling its size for each process.
pub fn scaling(options: &Options) -> Result<Table> {
    let mut table = speedup_table("Emulated strong and weak scaling, event loop");
    let (mut strong, mut weak) = (Vec::new(), Vec::new());
    for (label, case) in [("halo, 75,776 ranks", (HALO, 75_776)), ("PHOLD, 131,072 LPs", (PHOLD, 131_072))] {
        strong.push((label, speedups(options, &mut table, case, &PROCESSES)?));
    }
    for (label, (words, each)) in
        [("halo, 74 ranks a worker", (HALO_STEP, 592)), ("PHOLD, 128 LPs a worker", (PHOLD, 1024))]
    {
        let points = PROCESSES.map(|processes| speedups(options, &mut table, (words, each * processes), &[processes]));
        weak.push((label, points.into_iter().collect::<Result<Vec<_>>>()?.concat()));
    }
    if let Some(path) = &options.plot {
        let svg = chart::svg(&[plot("Emulated strong scaling", strong), plot("Emulated weak scaling", weak)]);
        std::fs::write(path, svg).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(table)
}

pub fn large_alltoall(options: &Options) -> Result<Table> {
    let mut table = speedup_table("An emulated all-to-all on 8,192 hosts, event loop");
    speedups(options, &mut table, (ALLTOALL, 8192), &PROCESSES[1..]).map(|_| table)
}

fn plot(title: &str, lines: Vec<(&str, Vec<(f64, f64)>)>) -> Chart {
    let points = lines[0].1.iter().map(|&(workers, _)| (workers, workers)).collect();
    let ideal = Series { label: "ideal".into(), colour: "#999", line_width: 1, dot_radius: 0, points };
    let series = lines.into_iter().enumerate().map(|(index, (label, points))| Series {
        label: label.into(),
        colour: chart::colour(index),
        line_width: 2,
        dot_radius: 3,
        points,
    });
    Chart::log_log(title, ["workers, 8 to a process", "emulated speed-up"], series.chain([ideal]).collect())
}
