//! Ways to give each task a host.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::path::PathBuf;

use itertools::Itertools;
use pdes_core::Failure;
use rustc_hash::FxHashMap;

use crate::Plan;
use crate::graph::Flaw;

/// How many hosts HEFT's mean time of a transfer is taken between.
const SAMPLED_HOSTS: usize = 64;
/// How many of the tasks that are ready min-min compares at a time.
const WINDOW: usize = 256;

/// Decides where tasks run, and in which order on each core.
pub trait Scheduler {
    /// Must [assign](Plan::assign) every task. Each process of a run calls it, so it must depend on the plan alone.
    fn schedule(&self, plan: &mut Plan) -> Result<(), Failure>;
}

/// Heterogeneous Earliest Finish Time, by Topcuoglu, Hariri and Wu. The task with the longest mean way to the
/// workflow's end comes first, and goes where it ends soonest, even between other tasks.
pub struct Heft;

impl Scheduler for Heft {
    fn schedule(&self, plan: &mut Plan) -> Result<(), Failure> {
        let (workflow, platform) = (plan.workflow(), plan.platform());
        let (hosts, count) = (|| platform.network.compute_hosts(), platform.network.compute_host_count());
        let per_flop = hosts().map(|host| 1.0 / platform.host(host).speed).sum::<f64>() / f64::from(count);
        let sample = hosts().step_by((count as usize).div_ceil(SAMPLED_HOSTS)).collect_vec();
        let pairs = sample.iter().copied().tuple_combinations().collect_vec();
        let mean =
            |bytes| pairs.iter().map(|&(a, b)| plan.transfer(a, b, bytes)).sum::<f64>() / pairs.len().max(1) as f64;
        let (latency, per_byte) = (mean(0.0), (mean(1e9) - mean(0.0)) / 1e9);

        let mut to_end = vec![0.0; workflow.tasks().len()];
        for id in workflow.order(|_| ()).into_iter().rev() {
            let task = &workflow.tasks()[id];
            to_end[id] += task.flops * per_flop;
            for same in task.inputs.chunk_by(|a, b| a.parent == b.parent) {
                let transfer = latency + per_byte * same.iter().map(|input| input.bytes as f64).sum::<f64>();
                to_end[same[0].parent] = f64::max(to_end[same[0].parent], transfer + to_end[id]);
            }
        }
        plan.inserts = true;
        // The bits of numbers that are not negative have their order.
        let order = workflow.order(|task| Reverse(to_end[task].to_bits()));
        order.into_iter().try_for_each(|task| plan.assign(task, plan.best(task).host))
    }
}

/// Of the tasks whose parents are assigned, the one that can end soonest goes where it does.
pub struct MinMin;

impl Scheduler for MinMin {
    fn schedule(&self, plan: &mut Plan) -> Result<(), Failure> {
        let (workflow, mut waits) = (plan.workflow(), plan.workflow().parent_counts());
        let mut ready = VecDeque::from_iter((0..waits.len()).filter(|&task| waits[task] == 0));
        // Each task with when it could end when that was last looked at. Assigning others only makes that later.
        let mut window = BinaryHeap::new();
        loop {
            let entering = ready.drain(..ready.len().min(WINDOW - window.len()));
            window.extend(entering.map(|task| Reverse((0, task))));
            let Some(Reverse((_, task))) = window.pop() else { return Ok(()) };
            let best = plan.best(task);
            if window.peek().is_some_and(|next| next.0 < (best.end, task)) {
                window.push(Reverse((best.end, task)));
            } else {
                plan.assign(task, best.host)?;
                ready.extend(workflow.freed_by(task, &mut waits));
            }
        }
    }
}

/// In the order of the file, each task goes to the host that has a free core first, wherever its inputs are.
pub struct List;

impl Scheduler for List {
    fn schedule(&self, plan: &mut Plan) -> Result<(), Failure> {
        plan.workflow().order(|_| ()).into_iter().try_for_each(|task| plan.assign(task, plan.first_free()))
    }
}

/// The schedule in a CSV file with the columns `task` and `host`. A host takes its tasks in the order of the rows, as
/// far as their parents allow.
pub struct Fixed(pub PathBuf);

impl Fixed {
    /// For each task, its row and its host.
    fn rows(text: &str, plan: &Plan) -> Result<Vec<Option<(usize, u32)>>, Flaw> {
        let tasks = plan.workflow().tasks();
        let ids = FxHashMap::from_iter(tasks.iter().enumerate().map(|(id, task)| (task.name.as_str(), id)));
        // Spreadsheets of many countries put semicolons between cells.
        let delimiter = text.bytes().find(|byte| b",;\t".contains(byte)).unwrap_or(b',');
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .flexible(true)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes());
        let header = reader.headers().map_err(Flaw::new)?.clone();
        let [task, host] = ["task", "host"].map(|name| header.iter().position(|it| it.eq_ignore_ascii_case(name)));
        let lack = || Flaw::new("the first line must name the columns `task` and `host`");
        let ((task, host), mut rows) = (task.zip(host).ok_or_else(lack)?, vec![None; tasks.len()]);
        for record in reader.records() {
            let record = record.map_err(Flaw::new)?;
            if record.iter().all(str::is_empty) {
                continue;
            }
            let line = record.position().map_or(0, |at| at.line() as usize);
            let [task, host] = [task, host].map(|column| record.get(column).unwrap_or_default());
            let refuse = |cause: String| Flaw::new(cause).at(line);
            let id = *ids.get(task).ok_or_else(|| refuse(format!("the workflow has no task {task:?}")))?;
            let host =
                plan.platform().host_named(host).ok_or_else(|| refuse(format!("the platform has no host {host:?}")))?;
            if rows[id].replace((line, host)).is_some() {
                return Err(refuse(format!("the task {task:?} has a row already")));
            }
        }
        match rows.iter().position(Option::is_none) {
            Some(id) => Err(Flaw::new(format!("the task {:?} has no row", tasks[id].name))),
            None => Ok(rows),
        }
    }
}

impl Scheduler for Fixed {
    fn schedule(&self, plan: &mut Plan) -> Result<(), Failure> {
        let text = topologies::read_text(&self.0).map_err(Failure::input)?;
        let rows = Fixed::rows(&text, plan).map_err(|flaw| flaw.in_file(&self.0.display().to_string()))?;
        let rows = rows.into_iter().flatten().collect_vec();
        plan.workflow().order(|task| rows[task].0).into_iter().try_for_each(|task| plan.assign(task, rows[task].1))
    }
}
