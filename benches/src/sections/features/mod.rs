//! Every feature at three sizes. One that grows faster than its input, or is slow to start, stands out.

mod files;

use std::path::Path;

use anyhow::Result;
use cpu_time::ProcessTime;
use report::Outputs;
use simulator::Reading;
use traces::Survey;

use crate::options::Options;
use crate::race::race;
use crate::run::{self, Layout, Run};
use crate::table::{Table, figure, mebibytes, seconds, times};
use files::Files;

/// The largest N of each feature, its name, and its arguments as [`Files::arguments`] takes them.
const FEATURES: &[(u32, &str, &str)] = &[
    (16_384, REPLAY, "RING"),
    (16_384, "replay, `--no-explain`", "RING --no-explain"),
    (4096, "replay, `--resolution packet`", "RING --resolution packet"),
    (16_384, "replay, `--network flow`", "RING --network flow"),
    (16_384, "replay, `--model smpi`", "RING --model smpi"),
    (16_384, "replay, `--model plain`", "RING --model plain"),
    (32_768, "incast", "--workload incast:steps=1,flops=2e6 --ranks N --platform taihulight"),
    (32_768, "incast on flows", "--workload incast:steps=1,flops=2e6 --ranks N --platform taihulight --network flow"),
    (256, "`--copies` of 16 ranks", "--workload sweep --ranks 16 --copies N --platform summit"),
    (4096, "round cut links", "--workload permutation:steps=1,bytes=3000 --ranks N --platform <cut.toml"),
    (
        4096,
        "round cut links on flows",
        "--workload permutation:steps=1,bytes=3000 --ranks N --platform <cut.toml --network flow",
    ),
    (16_384, "`--output`", "RING --output >run.h5"),
    (16_384, "`--report`", "RING --report >run.html"),
    (16_384, "`--perfetto` and `--paje`", "RING --perfetto >run.json --paje >run.paje"),
    (16_384, "`report` of a stored run", "report <stored.h5 --report >run.html"),
    (16_384, "`--checkpoint-every 200ms`", "RING --checkpoint >run.checkpoint --checkpoint-every 200ms"),
    (16_384, "`--resume`, from the start", "RING --resume <start.checkpoint"),
    (16_384, "`write-trace`", "write-trace --workload sweep:steps=20 --ranks N --output >written.tit"),
    (16_384, CHECK, "check --trace <sweep.tit"),
    (16_384, "`check`, TiT with a file for each rank", "check --trace <ranks/index.txt"),
    (16_384, "`check`, packed", "check --trace <sweep.pack"),
    (16_384, "`check`, a recording", "check --trace <recording"),
    (16_384, PACK, "pack --trace <sweep.tit --output >written.pack"),
    (16_384, "`export`", "export --trace <sweep.pack --output >exported"),
    (1 << 20, "`check`, a torus with half its links slowed", "check --platform <slowed.toml"),
    (16_384, "`slurm platform`", "slurm platform <topology.conf --speed 1Gf --bandwidth 9GBps --latency 1us"),
    (16_384, "`check`, the XML of that", "check --platform <site.xml"),
    (16_384, "`verify`", "verify --trace <sweep.pack"),
    (65_536, "`verify`, wildcards", "verify --trace <farm.tit"),
    (256, "`study` of N seeds", "study <study.toml --output >results --threads 1"),
    (1024, "`calibrate`", "calibrate <osu.txt --ranks N --ranks-per-host 4 --output >fitted.toml"),
];

// The features that a program is likely to call many times, and so are timed through the library too.
const REPLAY: &str = "replay";
const CHECK: &str = "`check`, TiT in one file";
const PACK: &str = "`pack`";

pub fn measure(options: &Options, scratch: &Path) -> Result<Table> {
    let headings = ["feature", "N", "small", "through the library", "large", "growth", "peak memory"];
    let mut table = Table::new("Every feature, in CPU time", headings);
    let milliseconds = |run: &Run| figure(run.cpu_s * 1e3) + " ms";
    for &(largest, name, arguments) in FEATURES {
        let sizes = &[(largest / 256).max(16), largest / 4, largest][..options.size(3, 1)];
        let files = |size| Files::new(options, scratch, size);
        let runs = race(options, sizes, |&size| Ok(run::costs(options, &files(size)?.arguments(arguments)?)?.1))?;
        let (small, quarter, large) = (&runs[0], &runs[runs.len() / 2], &runs[runs.len() - 1]);
        let library = match name {
            REPLAY | CHECK | PACK => {
                milliseconds(&race(options, &[files(sizes[0])?], |files| through_library(options, name, files))?[0])
            }
            _ => String::new(),
        };
        table.row([
            name.into(),
            format!("{} and {}", sizes[0], sizes[sizes.len() - 1]),
            milliseconds(small),
            library,
            seconds(large.cpu_s),
            times(large.cpu_s / quarter.cpu_s),
            mebibytes(large.peak_bytes),
        ]);
    }
    table.conclusion = Some("Growth is the large time over that at a quarter of the size.".into());
    Ok(table)
}

fn through_library(options: &Options, feature: &str, files: &Files) -> Result<Run> {
    let (trace, packed) = (files.input("sweep.tit")?, files.output("written.pack")?);
    let start = ProcessTime::now();
    match feature {
        REPLAY => _ = run::replay(options, &files.ring(), Layout::Sequential, &Outputs::default())?,
        PACK => _ = export::pack(&trace, &packed, &Reading::default())?,
        _ => _ = Survey::take(&trace, &traces::Options::default(), &pdes_core::Solo)?.into_trace(&|_| true)?,
    }
    Ok(Run { cpu_s: start.elapsed().as_secs_f64(), ..Run::default() })
}
