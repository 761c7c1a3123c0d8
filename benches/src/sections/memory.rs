//! How the memory of a run divides among its processes.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::inputs::LINK;
use crate::options::Options;
use crate::process::Line;
use crate::race::ensure_one_digest;
use crate::run::{self, Layout};
use crate::table::{Table, mebibytes, times};

pub fn measure(options: &Options, scratch: &Path) -> Result<Table> {
    let headings = ["processes", "largest process", "an empty run", "the difference", "over an equal share"];
    let mut table = Table::new("Peak memory of a halo exchange on a torus, with `--output`", headings);

    let halo = |side: u32, launcher: &str, has_output: bool| {
        let platform = scratch.join("torus.toml");
        let network = format!("topology = 'torus'\ndimensions = {:?}\ninjection = {LINK}\nlink = {LINK}", [side; 3]);
        fs::write(&platform, format!("[host]\nspeed_per_core = '10 Gflop/s'\ncores = 8\n[network]\n{network}"))?;
        let line = Line::of(&format!("--workload halo3d:steps=1 --ranks {} --platform", side.pow(3))).path(platform);
        let line = if has_output { line.words("--output").path(scratch.join("run.h5")) } else { line };
        run::command(options, launcher, &line, Layout::Threads(1))
    };
    let (side, mut runs, mut of_one) = (options.size(80, 8), Vec::new(), None);
    for processes in options.size(&[1, 4, 16, 64][..], &[1, 2]) {
        let launcher = if *processes > 1 { format!("mpirun -n {processes}") } else { String::new() };
        let (empty, run) = (halo(2, &launcher, true)?, halo(side, &launcher, true)?);
        let more = run.peak_bytes - empty.peak_bytes;
        let share = *of_one.get_or_insert(more) / f64::from(*processes);
        let sizes = [run.peak_bytes, empty.peak_bytes, more].map(mebibytes);
        table.row([processes.to_string()].into_iter().chain(sizes).chain([times(more / share)]));
        runs.push(run);
    }
    runs.push(halo(side, "", false)?);
    ensure_one_digest(&runs)?;
    let without = mebibytes(runs[runs.len() - 1].peak_bytes);
    table.conclusion = Some(format!("It has {} ranks. Without `--output`, one process takes {without}.", side.pow(3)));
    Ok(table)
}
