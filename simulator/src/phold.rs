//! PHOLD, the usual benchmark of parallel simulators, run by the same driver as a replay.

pub use models::Phold;
use pdes_core::driver::{Checkpoints, Engine, EngineReport, Execution, Gauges, Identity, Loads};
use pdes_core::{Failure, Processes, Run, time};
use serde::Serialize;

use crate::resuming::PHOLD_REVISION;

/// Pending events, and events in all, that a worker needs to be worth its synchronisation.
const POPULATION_PER_WORKER: u64 = 512;
const EVENTS_PER_WORKER: f64 = 200_000.0;
const BYTES_PER_LP: u64 = 64;
const BYTES_PER_EVENT: u64 = 32;
/// 32 GiB of pending events.
const MAX_POPULATION: u64 = 1 << 30;

/// What a run of PHOLD gave. The names are those of the JSON report.
#[derive(Clone, Debug, Serialize)]
pub struct Report {
    /// The time at which it stopped.
    pub simulated_time_s: f64,
    /// The number of LPs.
    pub lps: u32,
    /// A hash of every LP's final state.
    pub digest: String,
    /// What the engine did.
    pub engine: EngineReport,
}

/// Runs `model` for `end` simulated seconds. All `processes` must call it.
pub fn run(model: &Phold, end: f64, execution: &Execution, processes: &dyn Processes) -> Result<Report, Failure> {
    let &Phold { lps, events_per_lp, remote, lookahead } = model;
    let population = u64::from(lps) * u64::from(events_per_lp);
    if population > MAX_POPULATION * processes.count() as u64 {
        return Err(Failure::Input(format!(
            "{population} pending events are too many: a process holds {MAX_POPULATION}"
        )));
    }
    let worthy = (population / POPULATION_PER_WORKER).min((population as f64 * end / EVENTS_PER_WORKER) as u64);
    let worthy_workers = worthy.min(lps.into()) as usize;
    let loads = Loads { by_lp: vec![1; lps as usize], seams: vec![0; lps as usize], worthy_workers };

    let facts = [
        ("lps", lps.into()),
        ("events-per-lp", events_per_lp.into()),
        ("remote", remote),
        ("lookahead", lookahead),
        ("end", end),
    ];
    let facts = facts.map(|(option, value)| (format!("phold --{option}"), value.to_string())).into();
    let identity = Identity { revision: PHOLD_REVISION, facts, ..Identity::default() };
    let checkpoints = Checkpoints::open(execution, processes, identity, 0)?;
    let mut engine = Engine::choose(execution, processes, &checkpoints, loads)?;
    engine.admit(engine.lps().len() as u64 * (BYTES_PER_LP + BYTES_PER_EVENT * u64::from(events_per_lp)))?;
    let gauges = Gauges { done: &|run: &Run, _| time::to_seconds(run.time()) / end, name: &|lp| format!("LP {lp}") };
    let (outcome, engine) = engine.run(model, time::from_seconds(end), &gauges)?;
    Ok(Report { simulated_time_s: end, lps, digest: model.digest(&outcome, processes).to_string(), engine })
}
