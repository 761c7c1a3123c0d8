//! What a run ten and a hundred times longer costs.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::inputs::{Topology, plain_arguments, write_recording};
use crate::options::Options;
use crate::process::Line;
use crate::race::race;
use crate::run::{self, Layout};
use crate::table::{Table, mebibytes, seconds};

/// Each is also the name of its file or folder.
const INPUTS: [&str; 3] = ["text", "packed", "recording"];

pub fn measure(options: &Options, scratch: &Path) -> Result<Table> {
    let headings = ["input", "peak memory, 1x", "10x", "100x", "CPU time, 10x", "100x"];
    let mut table = Table::new("A ring exchange at three lengths, whole process on the sequential executor", headings);

    let (side, shortest): (u32, usize) = options.size((8, 100), (4, 1));
    let (ranks, lengths) = (side.pow(3), [1, 10, 100].map(|factor| factor * shortest));
    let platform = Topology::Torus.write(side, scratch)?;
    let folder = |steps: usize| scratch.join(format!("ring-{steps}"));
    lengths.iter().try_for_each(|&steps| write_ring(options, ranks, steps, &folder(steps)))?;

    for input in INPUTS {
        let cases = lengths.map(|steps| plain_arguments(&folder(steps).join(input), &platform));
        let runs = race(options, &cases, |case| run::command(options, "", case, Layout::Sequential))?;
        let peaks = runs.iter().map(|run| mebibytes(run.peak_bytes));
        table.row([input.into()].into_iter().chain(peaks).chain(runs[1..].iter().map(|run| seconds(run.cpu_s))));
    }
    table.conclusion = Some(format!("{ranks} ranks on a torus; 1x is {shortest} steps of four lines."));
    Ok(table)
}

fn write_ring(options: &Options, ranks: u32, steps: usize, folder: &Path) -> Result<()> {
    fs::create_dir(folder)?;
    let [text, packed, recording] = INPUTS.map(|input| folder.join(input));
    let step = |rank| {
        let [next, last] = [1, ranks - 1].map(|further| (rank + further) % ranks);
        format!(
            "{rank} compute 5000\n{rank} irecv {last} 3 900\n{rank} send {next} 3 900\n{rank} wait {last} {rank} 3\n"
        )
    };
    fs::write(&text, String::from_iter((0..ranks).map(|rank| step(rank).repeat(steps))))?;
    write_recording(&recording, ranks, steps, None)?;
    let pack = Line::program(&options.pdes_sim).words("pack --trace").path(text).words("--output").path(packed);
    pack.run(options.limit).map(drop)
}
