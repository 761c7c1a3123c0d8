//! `pdes-sim workflow`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use pdes_core::output_file::OutputFile;
use pdes_core::{Failure, Processes, agree};
use simulator::Control;
use units::Speed;
use workflow::{Fixed, Heft, List, MinMin, Scheduler, Workflow, show};

use crate::execution::Execution;
use crate::options::ModelArguments;
use crate::output::{on_first, print_report};

#[derive(Clone, Copy, ValueEnum)]
enum Policy {
    /// The task with the longest way to the end first, to where it ends soonest
    Heft,
    /// The task that can end soonest first
    #[value(alias = "minmin")]
    MinMin,
    /// In the order of the file, to the first free core
    List,
}

#[derive(Args)]
pub struct Arguments {
    /// The workflow: WfCommons JSON, DAX or DOT
    #[arg(value_name = "FILE")]
    file: PathBuf,

    /// The machine: a file in TOML or in SimGrid's XML, or the name of a preset
    #[arg(long, value_name = "FILE|PRESET")]
    platform: PathBuf,

    /// How tasks get their hosts
    #[arg(long, value_name = "NAME", default_value = "heft")]
    scheduler: Policy,

    /// A schedule of your own instead, with the columns `task` and `host`
    #[arg(long, value_name = "FILE.csv", conflicts_with = "scheduler")]
    schedule: Option<PathBuf>,

    /// The speed of the cores on which the times in JSON or DAX were measured
    #[arg(long, value_name = "SPEED", default_value = "4.2 Gflop/s")]
    core_speed: Speed,

    /// Write one self-contained page with a Gantt chart
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,

    #[command(flatten)]
    model: ModelArguments,

    #[command(flatten)]
    pub execution: Execution,
}

pub fn run(arguments: &Arguments, processes: &dyn Processes, control: Control) -> Result<(), Failure> {
    let Arguments { file, platform, schedule, report, execution, .. } = arguments;
    let inputs = || [file, platform].into_iter().chain(schedule).map(PathBuf::as_path);
    let draft = || report.as_ref().map(|path| OutputFile::new(path, &show::PAGE, inputs())).transpose();
    on_first(processes, || draft().map(drop))?;
    let workflow = agree(processes, Workflow::read(file, arguments.core_speed.0))?;
    let scheduler: &dyn Scheduler = match (schedule, arguments.scheduler) {
        (Some(path), _) => &Fixed(path.clone()),
        (None, Policy::Heft) => &Heft,
        (None, Policy::MinMin) => &MinMin,
        (None, Policy::List) => &List,
    };
    let scenario = arguments.model.scenario(Some(platform.clone()));
    let ran = workflow::run(&workflow, scheduler, scenario, processes, &execution.options(processes, control))?;
    on_first(processes, || {
        print_report(&ran, execution.json, show::text)?;
        draft()?.map_or(Ok(()), |draft| draft.fill(show::page(&ran).as_bytes())?.place())
    })
}
