//! The main command, a replay, and `pdes-sim report`, which explains and draws a stored one.

use std::path::{Path, PathBuf};

use clap::Args;
use pdes_core::{Failure, Processes, agree, in_file};
use report::{Outputs, summary};
use simulator::Control;

use crate::arguments::{DrawingArguments, Execution, ReplayArguments};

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
    agree(processes, if is_first { outputs.check(&inputs) } else { Ok(()) })?;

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

pub fn redraw(ReportArguments { run: path, drawings }: &ReportArguments) -> Result<String, Failure> {
    let outputs = outputs(None, drawings);
    outputs.check(&[path])?;
    let report = report::hdf5::read(path).map_err(in_file(path))?;
    outputs.write(&report)?;
    Ok(summary::explanation(&report))
}

pub fn outputs<'a>(
    hdf5: Option<&'a Path>,
    DrawingArguments { report, perfetto, paje }: &'a DrawingArguments,
) -> Outputs<'a> {
    Outputs { hdf5, page: report.as_deref(), perfetto: perfetto.as_deref(), paje: paje.as_deref() }
}
