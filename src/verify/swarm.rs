//! `--method swarm`: every thread of every process searches the trace in ways of its own.

use std::path::Path;
use std::time::Instant;

use ::verify::Budget;
use ::verify::mpi::{Finding, Trace};
use ::verify::swarm::{Coverage, Plan};
use clap::{Args, value_parser};
use pdes_core::{Layout, Processes};
use serde::{Deserialize, Serialize};

use super::Arguments;
use super::loaded::Loaded;
use super::report::Report;
use crate::launch::variable;
use crate::summary::counted;
use pdes_core::{Failure, agree};

pub const NO_PROOF: &str = "a swarm proves nothing; another --method can, and another --seed searches elsewhere";

#[derive(Args, Clone, Copy, Serialize, Deserialize)]
#[group(id = "swarm")]
pub struct Options {
    /// A swarm's searches at a time in each process [default: one for each core that it may use]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1024))]
    threads: Option<u32>,

    /// Another one gives a swarm other searches [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl Options {
    /// For any other method.
    pub fn refuse(&self) -> Result<(), Failure> {
        match self {
            Options { threads: None, seed: None } => Ok(()),
            _ => Err(Failure::input("--threads and --seed need --method swarm")),
        }
    }
}

/// What a swarm did.
#[derive(Serialize, Deserialize)]
pub struct Effort {
    processes: usize,
    /// Of all processes.
    threads: usize,
    #[serde(flatten)]
    coverage: Coverage,
}

impl Effort {
    pub fn has_seen_less_than(&self, other: &Effort) -> bool {
        self.coverage.share < other.coverage.share
    }

    pub fn method(&self) -> String {
        let (searches, threads) = (self.coverage.searches, counted(self.threads as u64, "thread"));
        let searches = format!("{} search{}", indicatif::HumanCount(searches), if searches == 1 { "" } else { "es" });
        format!("swarm of {searches} on {threads} of {}", counted(self.processes as u64, "process"))
    }

    pub fn coverage(&self) -> String {
        let states = counted(self.coverage.states, "state");
        match self.coverage.share {
            None => format!("about {states}, an unknown share of all"),
            // Rounded down, as the estimate errs upwards already.
            Some(share) => format!("about {states}, by estimate {:.1}% of all", (share * 1000.0).floor() / 10.0),
        }
    }
}

/// Every process must call it, and gets the same verdict.
pub fn check_trace(path: &Path, arguments: &Arguments, job: &dyn Processes) -> Result<Report, Failure> {
    let (started, budget) = (Instant::now(), arguments.budget());
    let loaded = arguments.in_time(job, || agree(job, Loaded::read(path, arguments)))?;
    let (finding, effort) = search(&loaded.trace, &arguments.swarm, budget, job);
    Ok(Report::of(&loaded, finding, Some(effort), started))
}

/// Every process must call it.
pub fn search(
    trace: &Trace,
    &Options { threads, seed }: &Options,
    budget: Budget,
    job: &dyn Processes,
) -> (Finding, Effort) {
    let cores = Layout::cores_of(job).count().clamp(1, slurm::cpus_per_task(variable).unwrap_or(usize::MAX).max(1));
    let plan = Plan { seed: seed.unwrap_or(0), ..Plan::on(threads.map_or(cores, |threads| threads as usize)) };
    // As for a replay, --memory is for all processes of a machine.
    let machine = job.machine();
    let sharers = job.share(&machine).iter().filter(|other| **other == machine).count();
    let (finding, coverage) = trace.swarm(&plan, &Budget { bytes: budget.bytes / sharers as u64, ..budget }, job);
    (finding, Effort { processes: job.count(), threads: job.share(&plan.threads).iter().sum(), coverage })
}
