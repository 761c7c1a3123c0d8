//! One run of pdes-sim. It goes through the library, unless what is measured is the whole process.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use report::Outputs;
use serde::Deserialize;
use simulator::{Control, EngineReport, Execution, Executor, Observer, Scenario, Status, phold};

use crate::inputs::Phold;
use crate::options::Options;
use crate::process::Line;

/// What a run gave, by the names of the command's JSON, and what it cost.
#[derive(Clone, Default, Deserialize)]
pub struct Run {
    pub simulated_time_s: f64,
    /// PHOLD has none.
    #[serde(default)]
    pub messages: u64,
    /// Only a run of the command has them.
    #[serde(default)]
    pub bytes: u64,
    pub digest: String,
    pub engine: Engine,
    /// Only a run of the command on packets has them.
    pub queues: Option<Queues>,
    /// With reading the inputs and writing the outputs; for the command, the time of its whole process.
    #[serde(skip)]
    pub whole_s: f64,
    /// Only a run of the command has it.
    #[serde(skip)]
    pub peak_bytes: f64,
    /// Likewise. It is the time in the program and in the kernel.
    #[serde(skip)]
    pub cpu_s: f64,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Queues {
    /// Those that were delivered.
    pub packets: u64,
}

#[derive(Clone, Default, Deserialize)]
pub struct Engine {
    pub events_committed: u64,
    pub rollback_share: f64,
    /// The time of the event loop.
    pub wall_s: f64,
    pub emulated_wall_s: Option<f64>,
}

impl From<EngineReport> for Engine {
    fn from(EngineReport { events_committed, rollback_share, wall_s, emulated, .. }: EngineReport) -> Engine {
        Engine { events_committed, rollback_share, wall_s, emulated_wall_s: emulated.map(|it| it.emulated_wall_s) }
    }
}

#[derive(Clone, Copy)]
pub enum Layout {
    /// Whatever the default options choose.
    Auto,
    Sequential,
    /// The optimistic executor, with so many workers in each process.
    Threads(u32),
}

pub fn replay(options: &Options, scenario: &Scenario, layout: Layout, outputs: &Outputs) -> Result<Run> {
    let start = Instant::now();
    let report = outputs.run(scenario.prepare(&pdes_core::Solo)?, &execution(options, layout))?;
    let (simulated_time_s, messages, whole_s) = (report.seconds(), report.messages, start.elapsed().as_secs_f64());
    Ok(Run {
        simulated_time_s,
        messages,
        digest: report.digest,
        engine: report.engine.into(),
        whole_s,
        ..Run::default()
    })
}

pub fn phold(options: &Options, Phold { model, end }: &Phold, layout: Layout) -> Result<Run> {
    let report = phold::run(model, (*end).into(), &execution(options, layout), &pdes_core::Solo)?;
    Ok(Run { digest: report.digest, engine: report.engine.into(), ..Run::default() })
}

/// Starts the binary with `arguments`. `launcher` is empty, or a command such as `mpirun -n 2`.
pub fn command(options: &Options, launcher: &str, arguments: &Line, layout: Layout) -> Result<Run> {
    command_of(&options.pdes_sim, options, launcher, arguments, layout)
}

/// The same with any build of pdes-sim.
pub fn command_of(binary: &Path, options: &Options, launcher: &str, arguments: &Line, layout: Layout) -> Result<Run> {
    let engine = match layout {
        Layout::Auto => String::new(),
        Layout::Sequential => "--engine sequential".into(),
        Layout::Threads(threads) => format!("--engine optimistic --threads {threads}"),
    };
    let line = Line::of(launcher).path(binary).then(arguments).words(&engine).words("--json");
    let (report, Run { whole_s, cpu_s, peak_bytes, .. }) = costs(options, &line)?;
    let run = serde_json::from_str(&report).with_context(|| format!("`{line}` printed no report"))?;
    Ok(Run { whole_s, cpu_s, peak_bytes, ..run })
}

/// What any command prints, and a run that has only its costs.
pub fn costs(options: &Options, line: &Line) -> Result<(String, Run)> {
    let printed = Line::program(std::env::current_exe()?).words("--measure").then(line).run(options.limit)?.stdout;
    let (output, costs) = printed.trim_end().rsplit_once('\n').unwrap_or(("", &printed));
    let [whole_s, cpu_s, peak_bytes] = serde_json::from_str(costs)?;
    Ok((output.into(), Run { whole_s, cpu_s, peak_bytes, ..Run::default() }))
}

pub fn execution(options: &Options, layout: Layout) -> Execution {
    let (executor, threads) = match layout {
        Layout::Auto => (Executor::Auto, None),
        Layout::Sequential => (Executor::Sequential, None),
        Layout::Threads(threads) => (Executor::Optimistic, Some(threads)),
    };
    let limit = TimeLimit(Duration::from_secs(options.limit.into()), Control::default());
    Execution { executor, threads, control: limit.1.clone(), observer: Arc::new(limit), ..Execution::default() }
}

/// Cancels a run that takes longer than this.
struct TimeLimit(Duration, Control);

impl Observer for TimeLimit {
    fn progress(&self, status: Status) {
        if status.elapsed > self.0 {
            self.1.cancel();
        }
    }
}
