//! The platforms and traces that several sections share.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use simulator::{Job, ModelName, NetworkName, PlatformSource, Scenario};
use traces::Workload;

use crate::options::Options;
use crate::process::Line;

#[derive(Clone, Copy)]
pub enum Topology {
    Torus,
    FatTree,
    Dragonfly,
}

impl Topology {
    pub const ALL: [Topology; 3] = [Topology::Torus, Topology::FatTree, Topology::Dragonfly];

    pub fn name(self) -> &'static str {
        ["torus", "fat-tree", "dragonfly"][self as usize]
    }

    /// Writes a platform of `side` cubed hosts, in XML so that SimGrid reads it too. `side` is a multiple of 4.
    pub fn write(self, side: u32, folder: &Path) -> Result<PathBuf> {
        let (kind, shape) = match self {
            Topology::Torus => ("TORUS", format!("{side},{side},{side}")),
            // Tapered 2:1 above the leaves.
            Topology::FatTree => ("FAT_TREE", format!("3;{side},{side},{side};1,{},{side};1,1,1", side / 2)),
            Topology::Dragonfly => ("DRAGONFLY", format!("{side},{0};1,1;{0},1;{1}", 4 * side, side / 4)),
        };
        let last = side.pow(3) - 1;
        let path = folder.join(format!("{}-{side}.xml", self.name()));
        let xml = format!(
            r#"<?xml version="1.0"?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <cluster id="machine" topology="{kind}" topo_parameters="{shape}" bw="12.5GBps" lat="500ns"
           prefix="host" radical="0-{last}" suffix="" speed="100Gf"/>
</platform>
"#
        );
        fs::write(&path, xml)?;
        Ok(path)
    }
}

/// A link of a platform in TOML.
pub const LINK: &str = r#"{ bandwidth = "12.5 GB/s", latency = "500 ns" }"#;

/// The steps of a halo exchange where its size is what matters.
pub const FEW_STEPS: u32 = 3;

pub fn halo(steps: u32) -> String {
    format!("halo3d:steps={steps},bytes=65536")
}

/// Writes the trace of a halo exchange on `side` cubed ranks.
pub fn write_halo(side: u32, steps: u32, folder: &Path) -> Result<PathBuf> {
    let trace = folder.join(format!("halo-{side}-{steps}.tit"));
    export::save_workload(&Workload::new(&halo(steps), side.pow(3))?, &trace)?;
    Ok(trace)
}

/// Unpacks a trace of the corpus into `folder`.
pub fn unpack(options: &Options, name: &str, folder: &Path) -> Result<PathBuf> {
    let archive = options.corpus.as_ref().context("there is no --corpus")?.join(format!("traces/{name}.tar.xz"));
    Line::of("tar -xf").path(archive).words("-C").path(folder).run(options.limit)?;
    Ok(folder.join(name).join("trace.txt"))
}

/// Writes a recording in each of whose steps a rank computes, sends to the next, and takes part in any `collective`.
pub fn write_recording(folder: &Path, ranks: u32, steps: usize, collective: Option<&str>) -> Result<()> {
    fs::create_dir(folder)?;
    for rank in 0..ranks {
        let [next, last] = [1, ranks - 1].map(|further| (rank + further) % ranks);
        let step = format!(
            "{rank} compute 5000\n{rank} irecv {last} 3 900 0 1\n{rank} send {next} 3 900 0\n{rank} wait 1\n{}",
            collective.map_or(String::new(), |call| format!("{rank} {call}\n"))
        );
        let text = format!("{rank} recording 2 {ranks} 1000000000\n{}{rank} finalize\n", step.repeat(steps));
        fs::write(folder.join(format!("rank-{rank}.tit")), text)?;
    }
    Ok(())
}

pub fn on_flows(platform: impl Into<PlatformSource>, job: Job) -> Scenario {
    Scenario { network: Some(NetworkName::Flow), ..Scenario::new(platform, job) }
}

/// A replay in the model that SimGrid and pdes-sim have in common.
pub fn plain_scenario(trace: &Path, platform: &Path) -> Scenario {
    let platform = PlatformSource::Named(platform.into());
    Scenario { model: Some(ModelName::Plain), ..on_flows(platform, Job::trace(trace)) }
}

/// The same as arguments of the command.
pub fn plain_arguments(trace: &Path, platform: &Path) -> Line {
    Line::of("--model plain --network flow --trace").path(trace).words("--platform").path(platform)
}

/// A model, and the time at which its run stops.
pub struct Phold {
    pub model: simulator::phold::Phold,
    pub end: u32,
}

impl Phold {
    /// It is made smaller if the options ask for that.
    pub fn new(options: &Options, lps: u32, events_per_lp: u32, remote: f64, lookahead: f64, end: u32) -> Phold {
        let (lps, end) = options.size((lps, end), (lps.min(4096), end.div_ceil(64).max(4)));
        Phold { model: simulator::phold::Phold { lps, events_per_lp, remote, lookahead }, end }
    }

    /// In the order in which a peer takes them.
    pub fn parameters(&self) -> [String; 5] {
        let simulator::phold::Phold { lps, events_per_lp, remote, lookahead } = self.model;
        [lps.into(), events_per_lp.into(), remote, lookahead, self.end.into()].map(|number: f64| number.to_string())
    }

    pub fn arguments(&self) -> Line {
        let flags = ["--lps", "--events-per-lp", "--remote", "--lookahead", "--end"].into_iter();
        flags.zip(self.parameters()).fold(Line::of("phold"), |line, (flag, value)| line.words(flag).words(&value))
    }
}
