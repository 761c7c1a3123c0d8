//! `pdes-sim verify`: what else could have happened.

mod loaded;
pub mod program;
mod report;
mod swarm;
mod verdict;
mod watchdog;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ::verify::Budget;
use ::verify::mpi::{Buffering, Finding, Method, Trace};
use clap::{Args, ValueEnum};
use pdes_core::{Processes, Solo};

use crate::arguments::ReadingArguments;
use crate::summary;
use loaded::Loaded;
use pdes_core::{Failure, agree};
use report::Report;
use swarm::Effort;

#[derive(Args)]
pub struct Arguments {
    /// The trace whose every matching is checked
    #[arg(long, value_name = "FILE", required_unless_present_any = ["command", "swarm_order"], conflicts_with = "program")]
    trace: Option<PathBuf>,

    /// How `--launcher` starts this program
    #[arg(long, hide = true, exclusive = true)]
    swarm_order: Option<PathBuf>,

    /// When a standard send returns
    #[arg(long, default_value = "any")]
    buffering: BufferingName,

    /// How the matchings of a trace, or of each trace of a program, are explored
    #[arg(long, default_value = "auto")]
    method: MethodName,

    /// Give up after this long, such as 90s or 2h
    #[arg(long, value_name = "TIME", default_value = "10min", value_parser = humantime::parse_duration)]
    time: Duration,

    /// Give up at this much memory, such as 8GiB [default: half of what a replay may use]
    #[arg(long, value_name = "SIZE")]
    memory: Option<bytesize::ByteSize>,

    #[command(flatten)]
    swarm: swarm::Options,

    #[command(flatten)]
    reading: ReadingArguments,

    /// Print one JSON object instead of the text
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    pub program: program::Options,
}

#[derive(Clone, Copy, ValueEnum)]
enum BufferingName {
    /// When it is matched
    Zero,
    /// At once
    Infinite,
    /// Each send does either, which covers more than the two extremes
    Any,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodName {
    /// A short search, then SAT, then a long search
    Auto,
    /// A search that remembers its states
    Search,
    /// A SAT solver
    Sat,
    /// Many small searches, on all threads and processes; it finds faults but proves nothing
    Swarm,
}

impl Arguments {
    fn buffering(&self) -> Buffering {
        [Buffering::Zero, Buffering::Infinite, Buffering::Any][self.buffering as usize]
    }

    fn reading(&self) -> traces::Options {
        traces::Options { keeps_wildcards: true, ..self.reading.options() }
    }

    fn check(&self) -> Result<(), Failure> {
        if matches!(self.method, MethodName::Swarm) { Ok(()) } else { self.swarm.refuse() }
    }

    /// In this process alone.
    fn decide(&self, trace: &Trace, budget: Budget) -> (Finding, Option<Effort>) {
        match self.method {
            MethodName::Auto => (trace.decide(&budget), None),
            MethodName::Search => (trace.decide_by(Method::Search, &budget), None),
            MethodName::Sat => (trace.decide_by(Method::Sat, &budget), None),
            MethodName::Swarm => {
                let (finding, effort) = swarm::search(trace, &self.swarm, budget, &Solo);
                (finding, Some(effort))
            }
        }
    }

    /// Does `work`. If that overruns `--time`, the first process says that nothing was found, and ends the job.
    fn in_time<T>(&self, job: &dyn Processes, work: impl FnOnce() -> T) -> T {
        let (started, buffering, json) = (Instant::now(), self.buffering(), self.json);
        let give_up =
            move || speak(&Report::out_of_time(buffering, started.elapsed()), json).expect_err("there is no answer");
        if job.index() == 0 { watchdog::limit(self.time, give_up, work) } else { work() }
    }

    fn budget(&self) -> Budget {
        budget(Instant::now(), self.time, self.memory.map(|size| size.0))
    }
}

fn budget(start: Instant, time: Duration, bytes: Option<u64>) -> Budget {
    let bytes = bytes.unwrap_or_else(|| pdes_core::driver::memory_limit(&crate::launch::allocation()) / 2);
    Budget { deadline: start.checked_add(time), bytes, ..Budget::UNLIMITED }
}

/// Every process must call it.
pub fn run(arguments: &Arguments, job: &dyn Processes) -> Result<(), Failure> {
    if let Some(folder) = &arguments.swarm_order {
        return program::swarm_job::serve(folder, job);
    }
    let path = arguments.trace.as_ref().expect("there is no command");
    let swarmed = matches!(arguments.method, MethodName::Swarm).then(|| swarm::check_trace(path, arguments, job));
    let report = || swarmed.unwrap_or_else(|| arguments.in_time(job, || check_trace(path, arguments)));
    agree(job, if job.index() == 0 { report().and_then(|report| speak(&report, arguments.json)) } else { Ok(()) })
}

/// Prints the report, and gives its exit status.
fn speak(report: &Report, json: bool) -> Result<(), Failure> {
    let text = if json { summary::json(report) } else { report.text() };
    crate::printed(writeln!(io::stdout(), "{text}")).and(report.verdict.status())
}

fn check_trace(path: &Path, arguments: &Arguments) -> Result<Report, Failure> {
    let (started, budget) = (Instant::now(), arguments.budget());
    arguments.check()?;
    let loaded = Loaded::read(path, arguments)?;
    let (finding, effort) = arguments.decide(&loaded.trace, budget);
    Ok(Report::of(&loaded, finding, effort, started))
}
