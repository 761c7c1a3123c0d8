//! The inputs of the features, each made when it is first needed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use pdes_core::Failure;
use simulator::{Execution, Job, Scenario};

use crate::inputs::{LINK, write_recording};
use crate::options::Options;
use crate::process::Line;
use crate::run::{self, Layout};

/// Random neighbours, and messages of several packets.
const RING: &str = "ring:bytes=20000,flops=1e5";
const PLATFORM: &str = "summit";

/// The files of one size.
pub struct Files<'a> {
    options: &'a Options,
    folder: PathBuf,
    size: u32,
}

impl<'a> Files<'a> {
    pub fn new(options: &'a Options, scratch: &Path, size: u32) -> Result<Files<'a>> {
        let folder = scratch.join(size.to_string());
        fs::create_dir_all(&folder)?;
        Ok(Files { options, folder, size })
    }

    /// The replay that `RING` stands for.
    pub fn ring(&self) -> Scenario {
        Scenario::new(PLATFORM, Job::workload(RING, self.size))
    }

    /// In `words`, `N` is the size, `RING` a replay, `<NAME` an input and `>NAME` an output. A replay gets one thread.
    pub fn arguments(&self, words: &str) -> Result<Line> {
        let words = words.replace("RING", &format!("--workload {RING} --ranks N --platform {PLATFORM}"));
        let mut line = Line::program(&self.options.pdes_sim);
        for word in words.split_whitespace() {
            line = match word.split_at(1) {
                ("N", "") => line.words(&self.size.to_string()),
                ("<", name) => line.path(self.input(name)?),
                (">", name) => line.path(self.output(name)?),
                _ => line.words(word),
            };
        }
        Ok(line.words(if words.starts_with("--") { "--engine sequential" } else { "" }))
    }

    /// A path at which there is nothing.
    pub fn output(&self, name: &str) -> Result<PathBuf> {
        let path = self.folder.join(name);
        if path.is_dir() {
            fs::remove_dir_all(&path)?;
        } else if path.exists() {
            fs::remove_file(&path)?;
        }
        Ok(path)
    }

    pub fn input(&self, name: &str) -> Result<PathBuf> {
        let path = self.folder.join(name);
        if path.exists() {
            return Ok(path);
        }
        let make = |words: &str| self.arguments(words)?.run(self.options.limit).map(drop);
        match name {
            "sweep.tit" => make("write-trace --workload sweep:steps=20 --ranks N --output >sweep.tit")?,
            "sweep.pack" => make("pack --trace <sweep.tit --output >sweep.pack")?,
            "ranks/index.txt" => make("export --trace <sweep.pack --output >ranks")?,
            "stored.h5" => make("RING --output >stored.h5")?,
            "site.xml" => {
                make("slurm platform <topology.conf --speed 1Gf --bandwidth 9GBps --latency 1us --output >site.xml")?
            }
            "start.checkpoint" => self.save_start(&path)?,
            "recording" => write_recording(&path, self.size, 20, Some("allreduce 0 0 8 8 8"))?,
            _ => fs::write(&path, self.text(name)?)?,
        }
        Ok(path)
    }

    fn text(&self, name: &str) -> Result<String> {
        let size = self.size;
        let torus = |dimensions: &[u32], fault: &str| {
            format!(
                "host.speed = '1 Tflop/s'\nnetwork = {{ topology = 'torus', dimensions = {dimensions:?}, link = {LINK} }}\n\
                 fault = [{{ class = 'link', {fault} }}]\n"
            )
        };
        Ok(match name {
            "cut.toml" => torus(&self.options.size([36, 30, 28], [5, 4, 3]), "fraction = '10%'"),
            "slowed.toml" => torus(&[size / 16, 4, 4], "fraction = '50%', slow_to = 0.3"),
            "farm.tit" => (1..size).map(|rank| format!("0 recv -333 0 8\n{rank} send 0 0 8\n")).collect(),
            "topology.conf" => {
                let leaves = size / 16;
                let leaf = |leaf| format!("SwitchName=leaf{leaf} Nodes=rack{leaf}n[0-15]\n");
                format!("{}SwitchName=top Switches=leaf[0-{}]\n", String::from_iter((0..leaves).map(leaf)), leaves - 1)
            }
            "study.toml" => format!(
                "title = 'Seeds'\nplacements = ['random']\nseeds = {size}\nsensitivity = false\n\
                 platform = [{{ name = 'one', file = '{PLATFORM}' }}]\n\
                 application = [{{ name = 'ring', workload = '{RING}', ranks = 48 }}]\n"
            ),
            "osu.txt" => {
                let table = |test: &str, column: &str, factor: f64| {
                    let row = |power| format!("{} {:.2}\n", 1 << power, factor * (1.7 + f64::from(1 << power) / 9e3));
                    let rows = String::from_iter((2..self.options.size(19, 10)).map(row));
                    format!("# OSU MPI {test} Test v7.4\n# Size {column}\n{rows}")
                };
                table("Latency", "Latency (us)", 1.0)
                    + &table("Allreduce Latency", "Avg Latency(us)", size.ilog2().into())
            }
            _ => bail!("no input is named {name}"),
        })
    }

    /// The engine first heeds a request after a few thousand events, so the replay must be longer than that.
    fn save_start(&self, path: &Path) -> Result<()> {
        let execution = Execution { checkpoint: Some(path.into()), ..run::execution(self.options, Layout::Sequential) };
        execution.control.cancel();
        let ended = self.ring().prepare(&pdes_core::Solo)?.run(&execution);
        ensure!(matches!(ended, Err(Failure::Stopped(_))), "the replay was not stopped at its start");
        Ok(())
    }
}
