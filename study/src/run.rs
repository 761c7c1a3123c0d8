//! A whole study on one or more processes: the first plans and gathers, and all run their part of the points.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use pdes_core::{Failure, Layout, Processes, Program, agree, in_file};
use simulator::Execution;

use crate::fingerprint::of_files;
use crate::points::{Outcome, Point};
use crate::runner::Runner;
use crate::show;
use crate::store::Store;
use crate::study::Study;

/// Which study to run, and how.
pub struct Options<'a> {
    /// The study, in TOML.
    pub file: &'a Path,
    /// Where outcomes are stored, and found again to resume.
    pub folder: &'a Path,
    /// The program that is started for each point. It must call [`serve_point`](crate::serve_point).
    pub simulator: &'a Program,
    /// How a large point is run.
    pub execution: &'a Execution,
    /// `(i, n)` runs only the `i`th of `n` shares of the points, counted from 1.
    pub share: Option<(usize, usize)>,
    /// The points that each process runs at a time. By default there is one for each core that it may use.
    pub workers: Option<usize>,
}

/// How far a study is. Only the first process is told.
pub enum Progress {
    /// The file has been read.
    Planned {
        /// All points of the study.
        points: usize,
        /// The points of this share that have no stored outcome.
        to_run: usize,
    },
    /// A point of this process has ended.
    Ran {
        /// How many of its points have ended by now.
        done: usize,
        /// How many this process runs.
        of: usize,
    },
}

/// Checks the study in `file` and makes its `folder`, but runs nothing.
pub fn prepare(file: &Path, simulator: &Program, folder: &Path) -> Result<Study, Failure> {
    // Two builds of one version may well differ in their results.
    let build = of_files([simulator.code.clone()]).map_err(in_file(&simulator.code))?;
    let study = Study::read(file, &build)?;
    // A file that is in the way of the results is better found before the points have run.
    if folder.is_dir() {
        show::drafts(folder, file)?;
    }
    Store::at(folder).prepare(&study)?;
    Ok(study)
}

/// Runs the points that have no stored outcome. All `processes` must call it. The first gets the study and the outcome
/// of each of its points, which make the [`Results`](crate::Results). A share gives nothing, and fails if a point did.
pub fn run(
    options: &Options,
    processes: &dyn Processes,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Option<(Study, Vec<Outcome>)>, Failure> {
    let Options { file, folder, simulator, .. } = *options;
    let (store, is_first) = (Store::at(folder), processes.index() == 0);
    let study = agree(processes, is_first.then(|| prepare(file, simulator, folder)).transpose())?;
    // Shares are cut from all points, so that they do not depend on what other shares have finished by now.
    let (index, count) = options.share.unwrap_or((1, 1));
    let share: Vec<_> = study.iter().flat_map(Study::distinct_points).skip(index - 1).step_by(count).collect();
    let mut known: HashMap<_, _> =
        share.iter().filter_map(|point| Some((point.key.clone(), store.find(point)?))).collect();
    let pending: Vec<Point> = share.iter().filter(|point| !known.contains_key(&point.key)).copied().cloned().collect();
    if let Some(study) = &study {
        progress(Progress::Planned { points: study.points.len(), to_run: pending.len() });
    }
    let pending = processes.share(&pending).swap_remove(0);

    // Points are dealt to the workers of all processes in turn. Neighbours in the list cost about the same.
    let workers = processes.share(&options.workers.unwrap_or(Layout::cores_of(processes).count()));
    let owners = workers.iter().enumerate().flat_map(|(process, &count)| std::iter::repeat_n(process, count)).cycle();
    let (large, small): (Vec<_>, Vec<_>) = pending.iter().partition(|point| point.is_large);
    let mine: Vec<_> = small.into_iter().zip(owners).filter(|it| it.1 == processes.index()).map(|it| it.0).collect();
    let (done, of) = (AtomicUsize::new(0), mine.len() + large.len());
    let finished = || {
        if is_first {
            progress(Progress::Ran { done: done.fetch_add(1, Ordering::Relaxed) + 1, of });
        }
    };
    let runner = Runner::new(&pending, &simulator.path, &store, &finished);
    let mut outcomes = runner.side_by_side(&mine, workers[processes.index()]);
    outcomes.extend(runner.together(&large, processes, options.execution));
    known.extend(processes.share(&outcomes).concat());

    if options.share.is_some() {
        let failures = share.iter().filter_map(|point| match &known[&point.key] {
            Outcome::Finished { .. } => None,
            Outcome::Failed(cause) => Some(Failure::Program(format!("a point failed: {cause}"))),
            Outcome::NotRun(cause) => Some(Failure::Input(format!("a point could not be run: {cause}"))),
        });
        return agree(processes, failures.max_by_key(Failure::exit_status).map_or(Ok(None), Err));
    }
    Ok(study.map(|study| {
        let outcomes = study.points.iter().map(|point| known[&point.key].clone()).collect();
        (study, outcomes)
    }))
}
