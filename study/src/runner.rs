//! Runs the points of one process, several at a time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use crate::points::{Outcome, Point};
use crate::process;
use crate::store::Store;

/// Runs points and stores their outcomes.
pub struct Runner<'a> {
    /// The `pdes-sim` program.
    pub simulator: &'a Path,
    /// Its folder and its inputs must exist.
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
                let outcome = self.run_and_store(point, &stamps);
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

    fn run_and_store(&self, point: &Point, stamps: &HashMap<&Path, Option<SystemTime>>) -> Outcome {
        let outcome = process::run(point, self.simulator, &self.store.folder);
        // The key stands for the content that the files had at the start, so the outcome of any other must not be stored.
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
}

fn stamp(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|metadata| metadata.modified()).ok()
}
