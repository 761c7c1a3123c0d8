//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Parser, ValueEnum, value_parser};

/// Runs pdes-sim beside other simulators, and against itself, and prints Markdown tables.
///
/// Contenders take turns within each repeat, so that a machine whose speed drifts treats them alike. A run that
/// fails, or two layouts of pdes-sim that give different digests, end the comparison.
#[derive(Parser)]
#[command(name = "compare")]
pub struct Options {
    /// The tables to print [default: all; simgrid only with --smpirun]
    #[arg(value_name = "SECTION")]
    pub sections: Vec<Section>,

    /// The binary, for what is measured of a whole process; all else runs through the library
    #[arg(long, value_name = "PATH", default_value = "target/release/pdes-sim")]
    pub pdes_sim: PathBuf,

    /// Another engine's PHOLD; may be repeated
    ///
    /// It is run as `PATH LPS EVENTS_PER_LP REMOTE LOOKAHEAD END WORKERS`, and the last line that it prints must be
    /// `COMMITTED_EVENTS EVENTS_PER_SECOND`, timing the event loop alone. Each event before END schedules one more,
    /// LOOKAHEAD plus an exponential delay of mean 1 - LOOKAHEAD later: on a uniformly chosen LP with probability
    /// REMOTE, else on its own.
    #[arg(long = "phold-peer", value_name = "NAME=PATH", value_parser = peer)]
    pub phold_peers: Vec<Peer>,

    /// SimGrid's launcher
    #[arg(long, value_name = "PATH")]
    pub smpirun: Option<PathBuf>,

    /// The folder with the programs `LogGOPSim` and `txt2bin`
    #[arg(long, value_name = "FOLDER")]
    pub loggopsim: Option<PathBuf>,

    /// Another build of pdes-sim, such as an earlier release, to run beside this one in packet-runs
    #[arg(long, value_name = "PATH")]
    pub baseline: Option<PathBuf>,

    /// The corpus of reference traces, from whose `traces/NAME.tar.xz` the sections trains and extrapolation take applications
    #[arg(long, value_name = "FOLDER")]
    pub corpus: Option<PathBuf>,

    /// The traces of the sections pack, explain and trains [default: only synthetic ones]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub traces: Vec<PathBuf>,

    /// Where the section scaling or megatron draws its figures, as SVG
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,

    /// Runs of each contender
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    pub repeats: u32,

    /// The time for one run. Past it, SimGrid's time shows as a lower bound, and any other run has failed
    #[arg(long, value_name = "SECONDS", default_value_t = 600, value_parser = value_parser!(u32).range(1..))]
    pub limit: u32,

    /// Shrink every size, as a smoke test
    #[arg(long)]
    pub quick: bool,

    /// Only run this command, and print what it cost
    #[arg(long, hide = true, num_args = 1.., allow_hyphen_values = true)]
    pub measure: Vec<OsString>,
}

impl Options {
    /// The size to run at.
    pub fn size<T>(&self, full: T, quick: T) -> T {
        if self.quick { quick } else { full }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Section {
    /// Event rates beside other Time Warp engines
    Phold,
    /// Replay of a halo exchange beside SimGrid
    Simgrid,
    /// Two workers against the sequential executor
    Parallel,
    /// What each routing costs, and links that are cut
    Routing,
    /// Up to every core of TaihuLight; needs many GiB
    Scale,
    /// The memory of each of up to 64 processes; needs `mpirun` and many GiB
    Memory,
    /// Time and memory for runs ten and a hundred times longer
    Length,
    /// Cases that are bad for optimism
    Hostile,
    /// Size and loading time of packed traces, against their text
    Pack,
    /// What the explanation and a report cost
    Explain,
    /// Every feature, small and large
    Features,
    /// The error of the default resolution against `packet`
    Trains,
    /// The same for the slowdown of a job beside others
    Victims,
    /// Eight large runs with default options, once each, beside --baseline
    PacketRuns,
    /// Packets a CPU second at `--resolution packet`
    PacketRate,
    /// Two workers against the sequential executor, on packets
    PacketParallel,
    /// Two and four processes against one, with default options
    Processes,
    /// `--emulate-layout` against real runs on two workers
    Emulator,
    /// Emulated strong and weak scaling up to 1,024 workers, once each
    Scaling,
    /// An emulated all-to-all on 8,192 hosts, once on each layout; give it a --limit of an hour
    LargeAlltoall,
    /// Extrapolated recordings against real larger ones; needs `mpicc` and LAMMPS
    Extrapolation,
    /// A recording of LAMMPS, extrapolated to all of Frontier, once
    WholeMachine,
    /// A ring allreduce as GOAL text, beside --loggopsim
    Goal,
    /// Steps of the largest language models
    Training,
    /// The error of simulating only a few times what NCCL and a training step repeat
    Folding,
    /// Training steps against the times that are published for Megatron
    Megatron,
}

#[derive(Clone)]
pub struct Peer {
    pub name: String,
    pub path: PathBuf,
}

fn peer(text: &str) -> Result<Peer, &'static str> {
    let (name, path) = text.split_once('=').ok_or("expected NAME=PATH")?;
    Ok(Peer { name: name.into(), path: path.into() })
}
