//! Simulates a schedule, as a trace in which each task is a rank on its host.
//!
//! Such a rank receives its inputs, computes, and sends its outputs without waiting for them to arrive. An empty message
//! from the task before it on its core keeps the order of the schedule.

use std::collections::BTreeMap;
use std::fmt::Write;

use models::explain::{Cause, RankAccount};
use models::{ModelName, NetworkName};
use pdes_core::time::to_seconds;
use pdes_core::{Failure, Processes, agree};
use rustc_hash::FxHashMap;
use serde::Serialize;
use simulator::{Accounts, Application, EngineReport, Execution, Hosts, Job, Scenario};

use crate::{Input, Plan, Scheduler, Slot, TaskId, Workflow};

/// A workflow that has been simulated. The names are those of the JSON report.
#[derive(Serialize)]
pub struct Ran {
    /// The name of its file.
    #[serde(skip)]
    pub workflow: String,
    /// One line on the platform.
    #[serde(skip)]
    pub platform: String,
    /// When the last task ends.
    pub simulated_time_s: f64,
    /// What the scheduler expected, on a network without contention.
    pub planned_time_s: f64,
    /// Those that have tasks.
    pub hosts: u32,
    /// Files that have gone from one host to another.
    pub transfers: u64,
    /// Their sizes together.
    pub bytes: u128,
    /// The model that was in force.
    pub model: ModelName,
    /// What carried the bytes.
    pub network: NetworkName,
    /// The chain of tasks and transfers that ends last, by cause.
    pub critical_path_s: BTreeMap<&'static str, f64>,
    /// What the result rests on, as sentences.
    pub assumptions: Vec<String>,
    /// In the order of the schedule. Only the first process has them.
    pub tasks: Vec<RanTask>,
    /// A hash of every task's end.
    pub digest: String,
    /// What the engine did.
    pub engine: EngineReport,
}

/// Where and when a task has run.
#[derive(Serialize)]
pub struct RanTask {
    /// As its file has it.
    pub name: String,
    /// The name of its host.
    pub host: String,
    /// Counted within the host.
    pub core: u32,
    /// When it began to compute.
    pub start_s: f64,
    /// When it had handed its outputs over.
    pub end_s: f64,
}

/// What each task waits for. A file that stays on its host is not sent.
fn messages(workflow: &Workflow, slots: &[Slot], order: &[TaskId]) -> Vec<Vec<Input>> {
    let (mut all, mut last_on_core) = (vec![Vec::new(); slots.len()], FxHashMap::default());
    for &task in order {
        let Slot { host, core, .. } = slots[task];
        let sent = |&input: &Input| if slots[input.parent].host == host { Input { bytes: 0, ..input } } else { input };
        let before = last_on_core.insert((host, core), task).map(|parent| Input { parent, bytes: 0 });
        all[task] = workflow.tasks()[task].inputs.iter().map(sent).chain(before).collect();
        all[task].sort_unstable();
        all[task].dedup_by(|later, first| later == first && first.bytes == 0);
    }
    all
}

fn trace(workflow: &Workflow, messages: &[Vec<Input>]) -> Result<String, std::fmt::Error> {
    let (mut text, mut sends) = (String::new(), vec![Vec::new(); messages.len()]);
    for (child, inputs) in messages.iter().enumerate() {
        inputs.iter().for_each(|input| sends[input.parent].push((child, input.bytes)));
    }
    for (rank, task) in workflow.tasks().iter().enumerate() {
        messages[rank].iter().try_for_each(|it| writeln!(text, "{rank} irecv {} 0 {}", it.parent, it.bytes))?;
        writeln!(text, "{rank} waitall\n{rank} compute {:e}", task.flops)?;
        sends[rank].iter().try_for_each(|(child, bytes)| writeln!(text, "{rank} bsend {child} 0 {bytes}"))?;
    }
    Ok(text)
}

/// Schedules `workflow` and simulates it on the platform and the model of `scenario`. All `processes` must call it.
pub fn run(
    workflow: &Workflow,
    scheduler: &dyn Scheduler,
    scenario: Scenario,
    processes: &dyn Processes,
    execution: &Execution,
) -> Result<Ran, Failure> {
    let (platform, model, _) = agree(processes, scenario.machine())?;
    if model == ModelName::LogGops {
        return Err(Failure::input("a workflow needs a platform with links, which the model loggops lacks"));
    }
    let mut plan = Plan::new(workflow, &platform);
    let (slots, order) = agree(processes, scheduler.schedule(&mut plan).and_then(|()| plan.finish()))?;
    let messages = messages(workflow, &slots, &order);
    let job = Job {
        name: Some(workflow.name.clone()),
        hosts: Hosts::Listed(slots.iter().map(|slot| slot.host).collect()),
        ..Job::new(Application::Text(trace(workflow, &messages).expect("a string takes all")))
    };
    let scenario = Scenario { jobs: vec![job], accounts: Accounts::Details, shares_memory: true, ..scenario };
    let report = scenario.prepare(processes)?.run(execution)?;
    let simulated_time_s = report.seconds();
    let mut explanation = report.explanation.expect("the details were asked for");
    explanation.gather(processes);

    let ran = |&task: &TaskId| {
        let (RankAccount { split, .. }, Slot { host, core, .. }) = (explanation.ranks.get(task)?, slots[task]);
        let [start_s, end_s] = [split.total() - split[Cause::Compute], split.total()].map(to_seconds);
        Some(RanTask {
            name: workflow.tasks()[task].name.clone(),
            host: platform.host_name(host),
            core,
            start_s,
            end_s,
        })
    };
    let sizes = || messages.iter().flatten().map(|input| u128::from(input.bytes)).filter(|&bytes| bytes > 0);
    let causes = [Cause::Compute, Cause::Latency, Cause::Transfer, Cause::Contention];
    // What the replay says of ranks is about the tasks' stand-ins.
    let of_platform = report.assumptions.into_iter().filter(|sentence| !sentence.contains("rank"));
    Ok(Ran {
        workflow: workflow.name.clone(),
        platform: report.description,
        simulated_time_s,
        planned_time_s: to_seconds(slots.iter().map(|slot| slot.end).max().unwrap_or(0)),
        hosts: report.hosts,
        transfers: sizes().count() as u64,
        bytes: sizes().sum(),
        model,
        network: report.network,
        critical_path_s: causes.map(|cause| (cause.name(), to_seconds(explanation.critical_path[cause]))).into(),
        assumptions: workflow.assumptions.iter().cloned().chain(of_platform).collect(),
        tasks: order.iter().filter_map(ran).collect(),
        digest: report.digest,
        engine: report.engine,
    })
}
