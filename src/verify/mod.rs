//! `pdes-sim verify`: what else could have happened.

pub mod program;
mod report;
mod swarm;
mod verdict;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ::verify::Budget;
use ::verify::mpi::{Buffering, Finding, Method, Trace};
use clap::{Args, ValueEnum};
use pdes_core::{Job, Solo};
use traces::{Alone, Survey};

use crate::arguments::ReadingArguments;
use crate::failure::{Failure, agree};
use crate::{engine, summary, waiver};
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

    fn budget(&self) -> Budget {
        budget(Instant::now(), self.time, self.memory.map(|size| size.0))
    }
}

fn budget(start: Instant, time: Duration, bytes: Option<u64>) -> Budget {
    let bytes = bytes.unwrap_or_else(|| engine::memory_limit() / 2);
    Budget { deadline: start.checked_add(time), bytes, ..Budget::UNLIMITED }
}

/// Every process must call it.
pub fn run(arguments: &Arguments, job: &dyn Job) -> Result<(), Failure> {
    if let Some(folder) = &arguments.swarm_order {
        return program::swarm_job::serve(folder, job);
    }
    let path = arguments.trace.as_ref().expect("there is no command");
    let swarmed = matches!(arguments.method, MethodName::Swarm).then(|| swarm::check_trace(path, arguments, job));
    let speak = || {
        let report = swarmed.unwrap_or_else(|| check_trace(path, arguments))?;
        let text = if arguments.json { summary::json(&report) } else { report.text() };
        crate::printed(writeln!(io::stdout(), "{text}")).and(report.verdict.status())
    };
    agree(job, if job.process() == 0 { speak() } else { Ok(()) })
}

/// With its programs, and what has been waived.
fn load(path: &Path, arguments: &Arguments) -> Result<(Trace, traces::Trace, Vec<String>), Failure> {
    let survey = Survey::take(path, &arguments.reading(), &Alone).map_err(Failure::input)?;
    let outline = survey.outline().clone();
    let waived = waiver::check(&outline, &arguments.reading.waive)?;
    let programs = survey.into_trace(&|_| true).map_err(Failure::input)?;
    Ok((Trace::new(&programs, &outline, arguments.buffering()), programs, waived))
}

fn check_trace(path: &Path, arguments: &Arguments) -> Result<Report, Failure> {
    let (started, budget) = (Instant::now(), arguments.budget());
    arguments.check()?;
    let (trace, programs, waived) = load(path, arguments)?;
    let (finding, _) = arguments.decide(&trace, budget);
    Ok(Report::of((&trace, &programs), finding, arguments.buffering(), waived, started.elapsed()))
}
