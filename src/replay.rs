//! The main command, a replay, and `pdes-sim report`, which explains and draws a stored one.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use pdes_core::{Failure, Processes, Solo, agree, in_file};
use report::{Outputs, summary};
use simulator::{Accounts, Application, Compute, Computing, Control, Job, Scenario};
use units::Speedup;

use crate::execution::Execution;
use crate::options::{ReadingArguments, SetupArguments, WORKLOAD};

// Clap lists no members for a group with flattened parts, and tells by them whether the group is present.
#[derive(Args)]
#[group(args = ["platform"])]
pub struct ReplayArguments {
    /// A time-independent trace: an index of files, or one file of all ranks
    #[arg(long, value_name = "FILE", required_unless_present_any = ["workload", "jobs"], conflicts_with_all = ["workload", "ranks"])]
    pub trace: Option<PathBuf>,

    /// A synthetic application instead: halo3d, sweep, permutation, incast, or a collective
    #[arg(long, value_name = WORKLOAD, requires = "ranks")]
    pub workload: Option<String>,

    /// The workload's number of ranks
    #[arg(long, value_name = "N")]
    pub ranks: Option<u32>,

    /// Run so many copies of the application side by side, as separate jobs
    #[arg(long, value_name = "N")]
    pub copies: Option<NonZeroU32>,

    /// Further jobs on the same platform, in TOML
    #[arg(long, value_name = "FILE")]
    pub jobs: Option<PathBuf>,

    /// The machine: a file in TOML or in SimGrid's XML, or the name of a preset
    #[arg(long, value_name = "FILE|PRESET")]
    pub platform: PathBuf,

    /// Keep no account of where the time goes, which is a little faster
    #[arg(long, conflicts_with_all = ["output", "report", "perfetto", "paje"])]
    pub no_explain: bool,

    /// Store the results and their provenance as HDF5
    #[arg(long, value_name = "RUN.h5")]
    pub output: Option<PathBuf>,

    #[command(flatten)]
    pub drawings: DrawingArguments,

    #[command(flatten)]
    pub computing: ComputeArguments,

    #[command(flatten)]
    pub setup: SetupArguments,

    #[command(flatten)]
    pub reading: ReadingArguments,
}

impl ReplayArguments {
    pub fn scenario(&self) -> Result<Scenario, Failure> {
        let (setup, DrawingArguments { report, perfetto, paje }) = (&self.setup, &self.drawings);
        let workload = self.workload.clone().zip(self.ranks).map(|(spec, ranks)| Application::Workload { spec, ranks });
        let application = self.trace.clone().map(Application::Trace).or(workload);
        let is_placed = setup.hostfile.is_some() || setup.placement.is_some() || setup.ranks_per_host.is_some();
        if application.is_none() && (is_placed || self.copies.is_some()) {
            return Err(Failure::input(
                "placement options and --copies are for --trace or --workload; a [[job]] has keys of its own",
            ));
        }
        let job = application.map(|it| Job { copies: self.copies.unwrap_or(NonZeroU32::MIN), ..setup.job(it) });
        let compute = self.computing.compute.map(|name| match name {
            ComputeName::Recorded => Compute::Recorded,
            ComputeName::Flops => Compute::Flops,
            ComputeName::None => Compute::None,
        });
        let accounts = match [&self.output, report, perfetto, paje].iter().any(|path| path.is_some()) {
            true => Accounts::Details,
            false if self.no_explain => Accounts::None,
            false => Accounts::Summary,
        };
        Ok(Scenario {
            jobs: job.into_iter().collect(),
            jobs_file: self.jobs.clone(),
            reading: self.reading.reading(),
            computing: Computing { compute, speedup: self.computing.compute_speedup },
            accounts,
            ..setup.scenario(self.platform.clone())
        })
    }
}

/// What is drawn from a run.
#[derive(Args)]
pub struct DrawingArguments {
    /// Write one self-contained page on where the time went
    #[arg(long, value_name = "RUN.html")]
    pub report: Option<PathBuf>,

    /// Write a timeline that Perfetto opens
    #[arg(long, value_name = "FILE.json")]
    pub perfetto: Option<PathBuf>,

    /// Write a timeline in the Paje format
    #[arg(long, value_name = "FILE")]
    pub paje: Option<PathBuf>,
}

/// How computing is timed.
#[derive(Args)]
pub struct ComputeArguments {
    /// How long computing takes [default: recorded for a recording, otherwise flops]
    #[arg(long, value_name = "HOW")]
    compute: Option<ComputeName>,

    /// How many times faster the machine computes [default: for recorded times the host's compute_speedup, or 1]
    #[arg(long, value_name = "X")]
    compute_speedup: Option<Speedup>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ComputeName {
    /// The times that were measured, on any platform
    Recorded,
    /// Flops at the peak speed of the platform's cores
    Flops,
    /// No time
    None,
}

#[derive(Args)]
pub struct ReportArguments {
    /// A file that --output wrote
    #[arg(value_name = "RUN.h5")]
    run: PathBuf,

    #[command(flatten)]
    drawings: DrawingArguments,
}

pub fn run(
    arguments: &ReplayArguments,
    execution: &Execution,
    processes: &dyn Processes,
    control: Control,
) -> Result<String, Failure> {
    let (scenario, is_first) = (arguments.scenario()?, processes.index() == 0);
    let simulation = scenario.prepare(processes)?;
    arguments.setup.as_smpirun.map_or(Ok(()), |smpirun| smpirun.check_ranks(simulation.ranks()))?;
    let outputs = outputs(arguments.output.as_deref(), &arguments.drawings);
    let checkpoints = execution.checkpoint.iter().chain(&execution.resume).map(PathBuf::as_path);
    let inputs: Vec<_> = simulation.files().into_iter().chain(checkpoints).collect();
    let check = || {
        outputs.check(&inputs)?;
        pdes_core::output_file::check_distinct(outputs.paths().chain(execution.checkpoint.as_deref()))
    };
    agree(processes, if is_first { check() } else { Ok(()) })?;

    let report = simulation.run(&execution.options(processes, control))?;
    let written = if is_first { outputs.write(&report) } else { Ok(()) };
    // A run may have taken days, so its result is reported even if a full disk has lost its files.
    agree(processes, written).map_err(|failure| {
        Failure::Input(format!(
            "{failure}; the simulated time is {} s, and the digest {}",
            report.seconds(),
            report.digest
        ))
    })?;
    if arguments.setup.as_smpirun.is_some() && is_first {
        // Scripts look for these lines.
        eprintln!("Simulation time {:.6}", report.seconds());
        report.energy.inspect(|energy| eprintln!("Total energy consumption: {:.6} Joules", energy.joules));
        report.link_energy.inspect(|energy| eprintln!("Total energy over all links: {:.6}", energy.joules));
    }
    Ok(if execution.json { report::json(&report) } else { summary::text(&report) })
}

/// Fails as [`run`] would before it starts to simulate.
pub fn check(arguments: &ReplayArguments) -> Result<(), Failure> {
    outputs(arguments.output.as_deref(), &arguments.drawings).check(&arguments.scenario()?.prepare(&Solo)?.files())
}

pub fn redraw(ReportArguments { run: path, drawings }: &ReportArguments) -> Result<String, Failure> {
    let outputs = outputs(None, drawings);
    outputs.check(&[path])?;
    let report = report::hdf5::read(path).map_err(in_file(path))?;
    outputs.write(&report)?;
    Ok(summary::explanation(&report))
}

fn outputs<'a>(
    hdf5: Option<&'a Path>,
    DrawingArguments { report, perfetto, paje }: &'a DrawingArguments,
) -> Outputs<'a> {
    Outputs { hdf5, page: report.as_deref(), perfetto: perfetto.as_deref(), paje: paje.as_deref() }
}
