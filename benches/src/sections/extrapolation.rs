//! Extrapolated recordings, against real recordings of the larger run.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::inputs::{self, Topology};
use crate::options::Options;
use crate::process::Line;
use crate::race::median;
use crate::run::{self, Layout, Run};
use crate::table::{Table, mebibytes, percent, seconds, signed};

const GRIDS: &str = include_str!("../../../tests/programs/grids.c");
const LAMMPS: &str = include_str!("../../../examples/weak.lammps");
const PLATFORMS: [(Topology, &str); 2] = [
    (Topology::Dragonfly, include_str!("../../../examples/dragonfly.toml")),
    (Topology::FatTree, include_str!("../../../examples/fat-tree.toml")),
];
/// A program of `grids.c`, and its ranks in the small and in the large run.
const PROGRAMS: [(&str, [u32; 2]); 3] = [("sweep", [16, 64]), ("stencil", [27, 125]), ("pencil", [16, 64])];
/// Traces of the corpus that are scaled weakly, and their ranks.
const APPLICATIONS: [(&str, [u32; 2]); 2] = [("comd", [16, 64]), ("hpccg-adapted", [16, 64])];

/// A small and a large run of one application.
type Pair = [PathBuf; 2];

pub fn accuracy(options: &Options, scratch: &Path) -> Result<Table> {
    let headings = ["application", "ranks", "messages", "bytes", "time, dragonfly", "time, fat-tree"];
    let mut table = Table::new("The error of an extrapolation; in brackets, with `--compute none`", headings);
    let (recorder, mut errors) = (Recorder::new(options, scratch)?, Vec::new());
    let mut compare = |name: &str, [from, to]: [u32; 2], pairs: Vec<Pair>| -> Result<()> {
        let (mut row, mut times) = (vec![name.into(), format!("{from} to {to}")], Vec::new());
        for (topology, text) in PLATFORMS {
            let platform = scratch.join(topology.name()).with_extension("toml");
            fs::write(&platform, text)?;
            let replay = |trace: &Path, more: &str| {
                let arguments = Line::of("--trace").path(trace).words("--platform").path(&platform).words(more);
                run::command(options, "", &arguments, Layout::Auto)
            };
            let replay_all = |more: &str| -> Result<Vec<[Run; 2]>> {
                let extrapolating = format!("--extrapolate {to} {more}");
                pairs.iter().map(|[small, large]| Ok([replay(small, &extrapolating)?, replay(large, more)?])).collect()
            };
            let (whole, bare) = (replay_all("")?, replay_all("--compute none")?);
            let [time, bare_time] = [&whole, &bare].map(|runs| error(runs, |run| run.simulated_time_s));
            if times.is_empty() {
                row.extend(
                    [error(&whole, |run| run.messages as f64), error(&whole, |run| run.bytes as f64)].map(signed),
                );
            }
            times.push(format!("{} ({})", signed(time), signed(bare_time)));
            errors.push(time.abs());
        }
        table.row(row.into_iter().chain(times));
        Ok(())
    };

    let repeated = |record: &dyn Fn() -> Result<Pair>| (0..options.repeats).map(|_| record()).collect::<Result<_>>();
    if !options.quick {
        compare("LAMMPS", [27, 125], repeated(&|| Ok([recorder.lammps(3)?, recorder.lammps(5)?]))?)?;
    }
    for &(name, ranks @ [from, to]) in options.size(&PROGRAMS[..], &[("sweep", [9, 12])]) {
        compare(name, ranks, repeated(&|| Ok([recorder.grids(name, from)?, recorder.grids(name, to)?]))?)?;
    }
    for (name, ranks @ [from, to]) in APPLICATIONS.into_iter().filter(|_| options.corpus.is_some()) {
        let unpack = |ranks| inputs::unpack(options, &format!("{name}-{ranks}"), scratch);
        compare(name, ranks, vec![[unpack(from)?, unpack(to)?]])?;
    }
    let (middle, worst) = (percent(median(&errors, |&it| it)), percent(errors.iter().copied().fold(0.0, f64::max)));
    table.conclusion = Some(format!("The median error of the time is {middle}, and the worst {worst}."));
    Ok(table)
}

pub fn whole_machine(options: &Options, scratch: &Path) -> Result<Table> {
    let headings = ["ranks", "messages", "simulated time", "whole process", "peak memory"];
    let mut table = Table::new("A recording of LAMMPS on 27 ranks, extrapolated to Frontier", headings);
    let recorder = Recorder::new(options, scratch)?;
    let recording = if options.quick { recorder.grids("sweep", 9)? } else { recorder.lammps(3)? };
    for ranks in options.size(&[4096, 75_776][..], &[64]) {
        let arguments = Line::of(&format!("--platform frontier --ranks-per-host 8 --extrapolate {ranks} --trace"));
        let run = run::command(options, "", &arguments.path(&recording), Layout::Auto)?;
        let [simulated, whole] = [run.simulated_time_s, run.whole_s].map(seconds);
        table.row([ranks.to_string(), run.messages.to_string(), simulated, whole, mebibytes(run.peak_bytes)]);
    }
    Ok(table)
}

/// The median, over pairs of an extrapolated and a real run, of the first one's relative error.
fn error(pairs: &[[Run; 2]], figure: impl Fn(&Run) -> f64) -> f64 {
    median(pairs, |[found, real]| figure(found) / figure(real) - 1.0)
}

/// Records the applications, each time into a new folder.
struct Recorder<'a> {
    options: &'a Options,
    scratch: &'a Path,
}

impl<'a> Recorder<'a> {
    fn new(options: &'a Options, scratch: &'a Path) -> Result<Recorder<'a>> {
        fs::write(scratch.join("weak.lammps"), LAMMPS)?;
        fs::write(scratch.join("grids.c"), GRIDS)?;
        Line::of("mpicc -O1 -o").path(scratch.join("grids")).path(scratch.join("grids.c")).run(options.limit)?;
        Ok(Recorder { options, scratch })
    }

    fn lammps(&self, side: u32) -> Result<PathBuf> {
        let program = Line::of(&format!("lmp -log none -screen none -var side {side} -in"));
        self.record(side.pow(3), &program.path(self.scratch.join("weak.lammps")))
    }

    fn grids(&self, name: &str, ranks: u32) -> Result<PathBuf> {
        self.record(ranks, &Line::program(self.scratch.join("grids")).words(name).words(self.options.size("10", "1")))
    }

    fn record(&self, ranks: u32, program: &Line) -> Result<PathBuf> {
        let folder = tempfile::tempdir_in(self.scratch)?.keep();
        let recorder = Line::program(&self.options.pdes_sim).words("record --output").path(&folder);
        recorder.words(&format!("-- mpirun -n {ranks}")).then(program).run(self.options.limit)?;
        Ok(folder)
    }
}
