//! The main command, a replay, and `pdes-sim report`, which explains and draws a stored one.

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::{Args, Parser};
use pdes_core::{Failure, Processes, Solo};
use report::{Drawings, Outputs, summary};
use simulator::{Accounts, Application, Computing, Control, Job, Reading, Report, Scenario};

use crate::execution::Execution;
use crate::options::{SetupArguments, WORKLOAD};
use crate::output::{on_first, print};

// Clap lists no members for a group with flattened parts, and tells by them whether the group is present.
#[derive(Args)]
#[group(args = ["platform", "trace", "workload", "jobs"], multiple = true)]
pub struct ReplayArguments {
    /// A trace, or its folder: TiT, a recording, a packed trace, OTF2, DUMPI, GOAL, Chakra or Kineto
    #[arg(long, value_name = "FILE", required_unless_present_any = ["workload", "jobs"], conflicts_with_all = ["workload", "ranks"])]
    pub trace: Option<PathBuf>,

    /// A synthetic application instead: halo3d, sweep, permutation, incast, ring, uniform, shift, gpcnet, checkpoint, llm, or a collective
    #[arg(long, value_name = WORKLOAD)]
    pub workload: Option<String>,

    /// The workload's number of ranks [default for llm: tp x pp x dp]
    #[arg(long, value_name = "N")]
    pub ranks: Option<u32>,

    /// Run so many copies of the application side by side, as separate jobs
    #[arg(long, value_name = "N")]
    pub copies: Option<NonZeroU32>,

    /// Further jobs on the same platform, in TOML
    #[arg(long, value_name = "FILE")]
    pub jobs: Option<PathBuf>,

    /// The machine: a file in TOML or in SimGrid's XML, or the name of a preset. --model loggops needs none
    #[arg(long, value_name = "FILE|PRESET", required_unless_present_any = ["model", "loggops"])]
    pub platform: Option<PathBuf>,

    /// Name the ranks, calls and links of the critical path, as a run that writes any file does
    #[arg(long)]
    pub critical_path: bool,

    /// Keep no account of where the time goes, which is a little faster
    #[arg(long, conflicts_with_all = ["critical_path", "output", "report", "perfetto", "paje"])]
    pub no_explain: bool,

    #[command(flatten)]
    pub outputs: Outputs,

    #[command(flatten)]
    pub computing: Computing,

    #[command(flatten)]
    pub setup: SetupArguments,

    #[command(flatten)]
    pub reading: Reading,
}

impl ReplayArguments {
    pub fn scenario(&self) -> Result<Scenario, Failure> {
        let setup = &self.setup;
        let workload = self.workload.clone().map(|spec| Application::workload(spec, self.ranks)).transpose()?;
        let application = self.trace.clone().map(Application::Trace).or(workload);
        let is_placed = setup.hostfile.is_some() || setup.placement.is_some() || setup.ranks_per_host.is_some();
        if application.is_none() && (is_placed || self.copies.is_some()) {
            return Err(Failure::input(
                "placement options and --copies are for --trace or --workload; a [[job]] has keys of its own",
            ));
        }
        // The jobs of a file are extrapolated only if they say so.
        let (mut reading, copies) = (self.reading.clone(), self.copies.unwrap_or(NonZeroU32::MIN));
        let extrapolation = std::mem::take(&mut reading.extrapolating).request();
        let job = application.map(|it| Job { copies, extrapolation, ..setup.job(it) });
        let accounts = match self.critical_path || self.outputs.paths().next().is_some() {
            true => Accounts::Details,
            false if self.no_explain => Accounts::None,
            false => Accounts::Summary,
        };
        let (jobs, jobs_file) = (Vec::from_iter(job), self.jobs.clone());
        let on_platform = setup.model.scenario(self.platform.clone());
        Ok(Scenario { jobs, jobs_file, reading, computing: self.computing, accounts, ..on_platform })
    }

    /// Every process must call it.
    pub fn run(&self, execution: &Execution, processes: &dyn Processes, control: Control) -> Result<(), Failure> {
        let report = self.outputs.run(self.scenario()?.prepare(processes)?, &execution.options(processes, control))?;
        on_first(processes, || print_result(&report, execution.json))
    }
}

/// A replay that another program asks for with the command's options.
#[derive(Parser)]
#[command(no_binary_name = true, disable_help_flag = true)]
pub struct Replay {
    #[command(flatten)]
    arguments: ReplayArguments,

    #[command(flatten)]
    execution: Execution,
}

impl Replay {
    /// Fails with the first paragraph of what the command would say.
    pub fn of(options: Vec<OsString>) -> Result<Replay, Failure> {
        Replay::try_parse_from(options).map_err(|error| {
            let text = error.to_string();
            Failure::input(text.trim_start_matches("error: ").split("\n\nUsage:").next().unwrap_or_default().trim_end())
        })
    }

    /// Whether it saves itself when it is cancelled.
    pub fn keeps_checkpoints(&self) -> bool {
        self.execution.checkpoint.is_some()
    }

    /// Runs it in this process and writes its files, once `adjust` has changed its scenario.
    pub fn run(&self, adjust: impl FnOnce(&mut Scenario), control: Control) -> Result<Report, Failure> {
        let mut scenario = self.arguments.scenario()?;
        adjust(&mut scenario);
        self.arguments.outputs.run(scenario.prepare(&Solo)?, &self.execution.options(&Solo, control))
    }
}

pub fn print_result(report: &Report, as_json: bool) -> Result<(), Failure> {
    print(&if as_json { report::json(report) } else { summary::text(report) })
}

#[derive(Args)]
pub struct ReportArguments {
    /// A file that --output wrote
    #[arg(value_name = "RUN.h5")]
    run: PathBuf,

    #[command(flatten)]
    drawings: Drawings,
}

pub fn redraw(ReportArguments { run, drawings }: &ReportArguments) -> Result<(), Failure> {
    print(&summary::explanation(&drawings.of_stored(run)?))
}
