//! The simulation that a job is to run, checked now and not after hours in the queue.

use std::ffi::OsString;

use ::slurm::batch::Step;
use clap::{Args, value_parser};
use pdes_core::Failure;

use crate::replay::{self, ReplayArguments};

/// Reads a whole command line of pdes-sim, and gives its arguments if it is that of a replay.
pub type Parse = fn(Vec<OsString>) -> Result<Option<ReplayArguments>, clap::Error>;

#[derive(Args)]
pub struct Simulation {
    /// Processes on each node
    #[arg(long, value_name = "N", default_value = "1", value_parser = value_parser!(u32).range(1..=65533))]
    pub tasks_per_node: u32,

    /// For srun: pmix with Open MPI, pmi2 with MPICH [default: the site's]
    #[arg(long, value_name = "TYPE")]
    mpi: Option<String>,

    /// The arguments of a replay, or `phold` and its arguments
    #[arg(last = true, required = true, value_name = "ARGUMENTS")]
    pub words: Vec<OsString>,
}

impl Simulation {
    pub fn step(&self, nodes: u32) -> Step<'_> {
        Step { nodes, tasks_per_node: self.tasks_per_node, mpi: self.mpi.as_deref() }
    }
}

/// Fails as the job would on `words`, short of reading every line of a trace. Its script appends `added`.
pub fn check(words: &[OsString], added: &[&str], step: Step, parse: Parse) -> Result<(), Failure> {
    let texts: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let has = |option| texts.iter().any(|text| text.split('=').next() == Some(option));
    if let Some(option) = ["--checkpoint", "--resume"].into_iter().find(|option| has(option)) {
        return Err(Failure::Input(format!("leave out {option}: `slurm replay` keeps its checkpoint in --folder")));
    }
    if texts.first().is_some_and(|first| !first.starts_with('-') && first != "phold") {
        return Err(Failure::input("after `--`: expected the arguments of a replay, or `phold` and its arguments"));
    }
    let all = ["pdes-sim".into()].into_iter().chain(words.iter().cloned()).chain(added.iter().map(OsString::from));
    let parsed = parse(all.collect()).map_err(|error| {
        let text = error.to_string();
        Failure::Input(format!("after `--`: {}", text.trim_start_matches("error: ").split("\n\n").next().unwrap_or("")))
    })?;
    let is_sequential = texts.join("=").contains("--engine=sequential");
    if (step.nodes, step.tasks_per_node) != (1, 1) && (is_sequential || !cfg!(feature = "mpi")) {
        let cause = if is_sequential { "--engine sequential" } else { "a build without MPI" };
        return Err(Failure::Input(format!("{cause} runs in one process, but the job has several")));
    }
    parsed.as_ref().map_or(Ok(()), replay::check)
}
