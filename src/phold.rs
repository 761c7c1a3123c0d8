//! The `phold` command.

use clap::{Args, value_parser};
use models::Phold;
use pdes_core::{MAX_LPS, Processes, Run, time};
use serde::Serialize;

use crate::arguments::Execution;
use crate::summary;
use pdes_core::Failure;
use pdes_core::driver::{Checkpoints, Control, Engine, EngineReport, Gauges, Label, Loads};

/// Pending events, and events in all, that a worker needs to be worth its synchronisation.
const POPULATION_PER_WORKER: u64 = 512;
const EVENTS_PER_WORKER: f64 = 200_000.0;
const BYTES_PER_LP: u64 = 64;
const BYTES_PER_EVENT: u64 = 32;
/// 32 GiB of pending events.
const MAX_POPULATION: u64 = 1 << 30;

#[derive(Args)]
pub struct Arguments {
    /// Logical processes
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_LPS)))]
    lps: u32,

    /// Events that each starts with
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    events_per_lp: u32,

    /// The chance that an event goes to a random LP
    #[arg(long, value_name = "P", value_parser = from_zero_to(1.0))]
    remote: f64,

    /// The least delay; the mean is 1
    #[arg(long, value_name = "T", value_parser = from_zero_to(1.0))]
    lookahead: f64,

    /// The time at which the run stops
    #[arg(long, value_name = "T", value_parser = from_zero_to(1e7))]
    end: f64,

    #[command(flatten)]
    pub execution: Execution,
}

fn from_zero_to(most: f64) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| (0.0..=most).contains(number));
        number.ok_or_else(|| format!("expected a number from 0 to {most}"))
    }
}

#[derive(Serialize)]
struct Report {
    simulated_time_s: f64,
    lps: u32,
    digest: String,
    engine: EngineReport,
}

pub fn run(arguments: &Arguments, job: &dyn Processes, control: Control) -> Result<String, Failure> {
    let &Arguments { lps, events_per_lp, remote, lookahead, end, ref execution } = arguments;
    let population = u64::from(lps) * u64::from(events_per_lp);
    if population > MAX_POPULATION * job.count() as u64 {
        return Err(Failure::Input(format!(
            "{population} pending events are too many: a process holds {MAX_POPULATION}"
        )));
    }
    let worthy = (population / POPULATION_PER_WORKER).min((population as f64 * end / EVENTS_PER_WORKER) as u64);
    let worthy_workers = worthy.min(lps.into()) as usize;
    let loads = Loads { by_lp: vec![1; lps as usize], seams: vec![0; lps as usize], worthy_workers };

    let model = Phold { lps, events_per_lp, remote, lookahead };
    let facts = [
        ("lps", lps.into()),
        ("events-per-lp", events_per_lp.into()),
        ("remote", remote),
        ("lookahead", lookahead),
        ("end", end),
    ];
    let facts = facts.map(|(option, value)| (format!("phold --{option}"), value.to_string()));
    let options = &execution.options(job, control);
    let checkpoints = Checkpoints::open(options, job, Label::new(facts.into(), 0))?;
    let engine = Engine::choose(options, job, &checkpoints, loads)?;
    engine.admit(engine.lps().len() as u64 * (BYTES_PER_LP + BYTES_PER_EVENT * u64::from(events_per_lp)))?;
    let gauges = Gauges { done: &|run: &Run, _| time::to_seconds(run.time()) / end, name: &|lp| format!("LP {lp}") };
    let (outcome, engine) = engine.run(&model, time::from_seconds(end), &gauges)?;
    let report = Report { simulated_time_s: end, lps, digest: model.digest(&outcome, job).to_string(), engine };
    if execution.json {
        return Ok(summary::json(&report));
    }
    let rate = report.engine.events_committed as f64 / report.engine.wall_s / 1e6;
    let rows = vec![("rate", format!("{rate:.2} million events a second")), ("digest", report.digest)];
    Ok(summary::table(rows, &report.engine))
}
