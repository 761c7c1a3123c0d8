//! Runs points and stores their outcomes: most several at a time, and large ones on all cores and processes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use itertools::Itertools;
use pdes_core::{Processes, agree};
use simulator::Execution;

use crate::points::{Outcome, Point};
use crate::process;
use crate::store::Store;

pub struct Runner<'a> {
    simulator: &'a Path,
    store: &'a Store,
    /// When each file that the points read was last changed, as of the start.
    at_start: HashMap<&'a Path, Option<SystemTime>>,
    /// It is called after each point.
    finished: &'a (dyn Fn() + Sync),
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata().and_then(|metadata| metadata.modified()).ok()
}

fn files_of<'p>(point: &'p Point, simulator: &'p Path) -> impl Iterator<Item = &'p Path> {
    point.files.iter().map(PathBuf::as_path).chain([simulator])
}

impl<'a> Runner<'a> {
    /// For any of these `points`.
    pub fn new(points: &'a [Point], simulator: &'a Path, store: &'a Store, finished: &'a (dyn Fn() + Sync)) -> Self {
        let files = points.iter().flat_map(|point| files_of(point, simulator)).unique();
        Runner { simulator, store, at_start: files.map(|file| (file, modified(file))).collect(), finished }
    }

    /// Runs `workers` points at a time. Gives their outcomes by key.
    pub fn side_by_side(&self, points: &[&Point], workers: usize) -> Vec<(String, Outcome)> {
        let (queue, outcomes) = (Mutex::new(points.iter()), Mutex::new(Vec::new()));
        let next = || queue.lock().expect("nothing panics under the lock").next();
        let work = || {
            while let Some(point) = next() {
                let outcome = self.stored(point, process::run(point, self.simulator, &self.store.folder));
                outcomes.lock().expect("nothing panics under the lock").push(outcome);
            }
        };
        std::thread::scope(|scope| (0..workers.min(points.len())).for_each(|_| _ = scope.spawn(work)));
        outcomes.into_inner().expect("nothing panics under the lock")
    }

    /// Runs one point after the other on all `processes`, each of which must call it. The first gets the outcomes.
    pub fn together(&self, points: &[&Point], processes: &dyn Processes, how: &Execution) -> Vec<(String, Outcome)> {
        let run = |point: &&Point| {
            let scenario = agree(processes, point.scenario(&self.store.folder));
            let outcome = Outcome::of(scenario.and_then(|scenario| scenario.prepare(processes)?.run(how)));
            (processes.index() == 0).then(|| self.stored(point, outcome))
        };
        points.iter().filter_map(run).collect()
    }

    /// A key stands for the content that the files had at the start, so the outcome of any other is not stored.
    fn stored(&self, point: &Point, mut outcome: Outcome) -> (String, Outcome) {
        if let Some(file) = files_of(point, self.simulator).find(|file| modified(file) != self.at_start[file]) {
            outcome = Outcome::NotRun(format!("{} has changed during the study", file.display()));
        } else if !matches!(outcome, Outcome::NotRun(_))
            && let Err(error) = self.store.keep(point, &outcome)
        {
            outcome = Outcome::NotRun(format!("{}: {error}", self.store.folder.display()));
        }
        (self.finished)();
        (point.key.clone(), outcome)
    }
}
