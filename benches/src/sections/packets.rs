//! The speed of the packet network.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::options::Options;
use crate::process::Line;
use crate::race::race;
use crate::run::{self, Layout};
use crate::sections::parallel;
use crate::table::{Table, figure, mean_and_least, mebibytes, seconds, times};

/// The workload, its ranks, and the other options.
type Case = (&'static str, u32, &'static str);

const FRONTIER: &str = "--ranks-per-host 8 --platform frontier";
const ALLTOALL: Case = ("alltoall:bytes=64KiB", 2048, FRONTIER);
const LARGE_RUNS: [Case; 8] = [
    ("halo3d", 75_776, FRONTIER),
    ("halo3d", 158_976, "--platform fugaku"),
    ("halo3d", 163_840, "--ranks-per-host 4 --platform taihulight"),
    ("halo3d", 16_384, "--placement random:1 --platform fugaku"),
    ("alltoall:bytes=4KiB", 1024, "--platform frontier"),
    ALLTOALL,
    ("permutation:bytes=1MiB", 75_776, FRONTIER),
    ("allreduce:bytes=64MiB", 75_776, FRONTIER),
];

/// Three levels of switches with 16 ports, and the packets and buffers that htsim was run with.
const SPRAYED_TREE: &str = "
host = { speed = '1 Gflop/s' }
[network]
topology = 'fat-tree'
routing = 'sprayed'
hosts_per_leaf = 8
injection = { bandwidth = '100 Gb/s', latency = '1 us' }
level = [
    { children = 8, parents = 8, link = { bandwidth = '100 Gb/s', latency = '1 us' } },
    { children = 16, parents = 8, link = { bandwidth = '100 Gb/s', latency = '1 us' } },
]
[model]
packet_payload = 4000
buffer = 60960
handshake = false
envelope = 0
overhead = '0 ns'
";

/// The shape that CODES was run with.
const DRAGONFLY: &str = "
host = { speed = '1 Tflop/s' }
[network]
topology = 'dragonfly'
groups = 33
routers_per_group = 8
hosts_per_router = 4
injection = { bandwidth = '200 Gb/s', latency = '500 ns' }
local = { bandwidth = '200 Gb/s', latency = '350 ns' }
global = { bandwidth = '200 Gb/s', latency = '600 ns' }
";

/// What follows `--workload`.
fn words(options: &Options, (workload, ranks, rest): Case) -> String {
    format!("{workload} --ranks {} {rest}", options.size(ranks, 16))
}

pub fn large_runs(options: &Options) -> Result<Table> {
    let headings = ["`--workload`", "time", "peak memory"];
    let beside = options.baseline.iter().flat_map(|_| ["time, baseline", "peak memory, baseline", "faster"]);
    let mut table = Table::new("Large runs with default options, whole process", headings.into_iter().chain(beside));

    let mut ratios = Vec::new();
    for case in LARGE_RUNS.map(|case| words(options, case)) {
        let run = |binary| run::command_of(binary, options, "", &Line::of("--workload").words(&case), Layout::Auto);
        let runs = [&options.pdes_sim].into_iter().chain(&options.baseline).map(|binary| run(binary));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let ratio = runs.get(1).map(|baseline| baseline.whole_s / runs[0].whole_s);
        let costs = runs.iter().flat_map(|run| [seconds(run.whole_s), mebibytes(run.peak_bytes)]);
        table.row([format!("`{case}`")].into_iter().chain(costs).chain(ratio.map(times)));
        ratios.extend(ratio);
    }
    let against = |_| format!("One run of each. Against the baseline: {}.", mean_and_least(&ratios));
    table.conclusion = options.baseline.as_ref().map(against);
    Ok(table)
}

pub fn rate(options: &Options, scratch: &Path) -> Result<Table> {
    let headings = ["platform", "workload", "ranks", "packets", "CPU time", "million packets a CPU second"];
    let mut table = Table::new("Delivered packets at `--resolution packet`, whole process on one thread", headings);

    let (bytes, duration) = options.size(("2MB", "400us"), ("8kB", "2us"));
    let cases = [
        ("fat-tree, sprayed", SPRAYED_TREE, format!("permutation:bytes={bytes},steps=1"), 1024),
        ("dragonfly, adaptive", DRAGONFLY, format!("uniform:load=0.5,bytes=4KiB,duration={duration}"), 1056),
    ];
    let platform = scratch.join("platform.toml");
    let runs = race(options, &cases, |(_, text, workload, ranks)| {
        fs::write(&platform, text)?;
        let case = format!("--workload {workload} --ranks {ranks} --network packet --resolution packet --platform");
        run::command(options, "", &Line::of(&case).path(&platform), Layout::Sequential)
    })?;
    for ((name, _, workload, ranks), run) in cases.into_iter().zip(runs) {
        let packets = run.queues.context("the report counts no packets")?.packets;
        let labels = [name.into(), format!("`{workload}`"), ranks.to_string(), packets.to_string()];
        table.row(labels.into_iter().chain([seconds(run.cpu_s), figure(packets as f64 / run.cpu_s / 1e6)]));
    }
    Ok(table)
}

pub fn on_two_workers(options: &Options) -> Result<Table> {
    let mut table = parallel::table("Packets on two workers, event loop", &["`--workload`"]);
    for case in [("halo3d", 32_768, FRONTIER), ALLTOALL].map(|case| words(options, case)) {
        let line = Line::of("--network packet --workload").words(&case);
        let cells = parallel::cells(options, |launcher, layout| run::command(options, launcher, &line, layout))?;
        table.row([format!("`{case}`")].into_iter().chain(cells));
    }
    table.conclusion = Some("The three layouts gave the same digests.".into());
    Ok(table)
}
