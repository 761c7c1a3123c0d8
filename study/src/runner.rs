//! Runs points, each in a process of its own, so that one that runs out of memory takes no other with it.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Mutex;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::{Point, Store};

/// Set for the process of a point.
const IN_STUDY: &str = "PDES_SIM_IN_STUDY";

/// The starts of the variables by which a point would take itself for a task of the study's own launch.
const OF_LAUNCHERS: [&str; 8] =
    ["OMPI_", "PMI_", "PMIX_", "SLURM_", "PALS_", "ALPS_", "MPI_LOCAL", "I_MPI_PMI_LIBRARY"];

/// How a point ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The replay finished.
    Finished {
        /// The application's time in seconds.
        time_s: f64,
        /// What the replay says that this rests on.
        assumptions: Vec<String>,
    },
    /// The simulated program failed, as it would again.
    Failed(String),
    /// The simulator did not finish. It is not stored, and so is tried again.
    NotRun(String),
}

/// Runs points and stores their outcomes.
pub struct Runner<'a> {
    /// The `pdes-sim` program.
    pub simulator: &'a Path,
    /// It has been prepared.
    pub store: &'a Store,
    /// How many points run at a time.
    pub workers: usize,
}

impl Runner<'_> {
    /// The outcome of each point, by its key. `finished` is called after each.
    pub fn run(&self, points: &[&Point], finished: &(dyn Fn() + Sync)) -> Vec<(String, Outcome)> {
        let files = points.iter().flat_map(|point| self.files(point));
        let mut stamps = HashMap::new();
        files.for_each(|file| _ = stamps.entry(file).or_insert_with(|| stamp(file)));
        let (queue, outcomes) = (Mutex::new(points.iter()), Mutex::new(Vec::new()));
        let next = || queue.lock().expect("nothing panics under the lock").next();
        let work = || {
            while let Some(point) = next() {
                let outcome = self.settle(point, &stamps);
                outcomes.lock().expect("nothing panics under the lock").push((point.key.clone(), outcome));
                finished();
            }
        };
        std::thread::scope(|scope| (0..self.workers.min(points.len())).for_each(|_| _ = scope.spawn(work)));
        outcomes.into_inner().expect("nothing panics under the lock")
    }

    fn files<'p>(&'p self, point: &'p Point) -> impl Iterator<Item = &'p Path> {
        point.traces.iter().map(PathBuf::as_path).chain([self.simulator])
    }

    fn settle(&self, point: &Point, stamps: &HashMap<&Path, Option<SystemTime>>) -> Outcome {
        let outcome = match self.replay(point) {
            Ok(output) => outcome_of(&output),
            Err(error) => Outcome::NotRun(format!("{}: {error}", self.simulator.display())),
        };
        // The key stands for the content that the file had at the start.
        if let Some(file) = self.files(point).find(|file| stamp(file) != stamps[file]) {
            return Outcome::NotRun(format!("{} has changed during the study", file.display()));
        } else if matches!(outcome, Outcome::NotRun(_)) {
            return outcome;
        }
        match self.store.keep(point, &outcome) {
            Ok(()) => outcome,
            Err(error) => Outcome::NotRun(format!("{}: {error}", self.store.folder.display())),
        }
    }

    fn replay(&self, point: &Point) -> io::Result<Output> {
        let mut command = Command::new(self.simulator);
        command.args(&point.arguments).args(["--json", "--engine=sequential"]).current_dir(&self.store.folder);
        for (name, _) in std::env::vars_os() {
            if OF_LAUNCHERS.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
                command.env_remove(name);
            }
        }
        // The other points have the other cores.
        command.env(IN_STUDY, "1").env("RAYON_NUM_THREADS", "1");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let _lifeline = child.stdin.take();
        child.wait_with_output()
    }
}

/// In the process of a point, sees to it that it ends when the study does. Elsewhere it does nothing.
pub fn end_with_study() {
    if std::env::var_os(IN_STUDY).is_some() {
        std::thread::spawn(|| {
            // The study holds the other end, and writes nothing.
            io::copy(&mut io::stdin(), &mut io::sink()).ok();
            std::process::exit(2);
        });
    }
}

fn stamp(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|metadata| metadata.modified()).ok()
}

fn outcome_of(Output { status, stdout, stderr }: &Output) -> Outcome {
    let report: serde_json::Value = serde_json::from_slice(stdout).unwrap_or_default();
    // Among several jobs the application is the first, and others may end after it.
    let time = report["jobs"][0]["time_s"].as_f64().or(report["simulated_time_s"].as_f64());
    // Lines of progress come before the message, and its details are indented.
    let errors = String::from_utf8_lossy(stderr);
    let message = errors.lines().rev().find_map(|line| line.strip_prefix("pdes-sim: "));
    match (status.code(), time, message.map(|message| message.replace(char::is_control, " "))) {
        (Some(0), Some(time_s), _) => {
            let sentences = report["assumptions"].as_array().into_iter().flatten().filter_map(|it| it.as_str());
            Outcome::Finished { time_s, assumptions: sentences.map(|it| it.replace(char::is_control, " ")).collect() }
        }
        (Some(1), _, Some(message)) => Outcome::Failed(message),
        (Some(_), _, Some(message)) => Outcome::NotRun(message),
        _ => Outcome::NotRun(format!("the simulator ended with {status}")),
    }
}
