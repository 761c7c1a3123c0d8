//! The application to replay: a trace, or a workload that is generated on the fly.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use pdes_core::{Failure, Processes, agree, agree_on_first};
use traces::live::Live;
use traces::{
    Extrapolated, Graphs, Jobs, Lowered, Op, OpenLoop, Outline, Programs, Survey, TaskGraph, Trace, Training,
    TrainingStep, Workload,
};

use crate::{Application, Job, Reading, survey_trace};

/// A job whose size is known, so that its ranks can be placed before they are loaded.
pub struct Surveyed {
    pub job: Job,
    /// Of one copy.
    pub ranks: u32,
    pub outline: Outline,
    pub programs: Unloaded,
}

pub enum Unloaded {
    Trace(Box<Survey>),
    Workload(Workload),
    /// The workload `llm`, once the machine is known.
    Training(Arc<TrainingStep>),
    Live(Arc<dyn Live>),
    /// A trace that has been loaded, and the state of its files then. It is surveyed anew if other ranks are needed.
    Spent(Vec<Stamp>),
}

/// A file, with its size and the time of its last change.
#[derive(PartialEq)]
pub struct Stamp(PathBuf, Option<(u64, SystemTime)>);

impl Stamp {
    fn of(path: PathBuf) -> Stamp {
        let state = path.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok();
        Stamp(path, state)
    }

    /// Those of this process's share of a trace's files. A lone process never reads a trace again, and needs none.
    fn of_share(job: &Job, survey: &Survey, processes: &dyn Processes) -> Vec<Stamp> {
        let (Application::Trace(path), 2..) = (&job.application, processes.count()) else { return Vec::new() };
        // A folder changes with every output that is written into it.
        let files = survey.members().into_iter().chain((!path.is_dir()).then(|| path.clone()));
        files.skip(processes.index()).step_by(processes.count()).map(Stamp::of).collect()
    }
}

/// The programs of this process's ranks.
pub enum Loaded {
    Trace(Trace),
    Extrapolated(Arc<Extrapolated>),
    Workload(Workload),
    Jobs(Jobs<Loaded>),
    Graphs(Graphs),
    Training(Arc<TrainingStep>),
    Lowered(Box<Lowered<Loaded>>),
    Live(Arc<dyn Live>),
}

/// Every process must call it, and all get the same.
pub fn survey(jobs: Vec<Job>, reading: &Reading, processes: &dyn Processes) -> Result<Vec<Surveyed>, Failure> {
    let of_trace = |survey: Survey| (survey.ranks(), survey.outline().clone(), Unloaded::Trace(survey.into()));
    let of_workload = |workload: Workload| {
        let outline =
            Outline { groups: workload.training().map_or(Vec::new(), Training::groups), ..Outline::default() };
        (workload.ranks(), outline, Unloaded::Workload(workload))
    };
    let survey = |job: Job| {
        let (options, request) = (reading.options(), job.extrapolation_under(reading));
        let found = match &job.application {
            Application::Trace(path) => Ok(of_trace(survey_trace(path, &options, request.as_ref(), processes)?)),
            Application::Text(text) => Survey::of_text(&job.title(), text)
                .and_then(|survey| request.iter().try_fold(survey, |it, request| it.extrapolate(request, &options)))
                .map(of_trace),
            Application::Workload { .. } if job.extrapolation.is_some() => {
                return Err(Failure::input("only a trace is extrapolated; a workload runs on any number of ranks"));
            }
            Application::Workload { spec, ranks } => Workload::new(spec, *ranks).map(of_workload),
            Application::Live(live) => Ok((live.ranks(), live.outline(), Unloaded::Live(live.clone()))),
        };
        found.map(|(ranks, outline, programs)| Surveyed { job, ranks, outline, programs }).map_err(Failure::input)
    };
    jobs.into_iter().map(survey).collect()
}

impl Unloaded {
    /// An estimate of the work of `rank`, by which the ranks are split over workers.
    pub fn work_of(&self, rank: u32) -> u64 {
        match self {
            Unloaded::Trace(survey) => survey.load(rank),
            Unloaded::Workload(workload) => workload.load(rank),
            Unloaded::Training(step) => step.load(rank),
            Unloaded::Live(_) => 1,
            Unloaded::Spent(_) => unreachable!("the ranks are split before they are loaded"),
        }
    }

    pub fn open_loop(&self) -> Option<&OpenLoop> {
        if let Unloaded::Workload(workload) = self { workload.open_loop() } else { None }
    }

    pub fn training(&self) -> Option<&Training> {
        if let Unloaded::Workload(workload) = self { workload.training() } else { None }
    }

    /// Loads the ranks that are `mine`. Every process must call it.
    pub fn load(
        &mut self,
        (job, reading): (&Job, &Reading),
        processes: &dyn Processes,
        mine: &(dyn Fn(u32) -> bool + Sync),
    ) -> Result<Loaded, Failure> {
        if let Some(programs) = if let Unloaded::Trace(survey) = self { survey.extrapolated() } else { None } {
            return Ok(Loaded::Extrapolated(programs));
        }
        match std::mem::replace(self, Unloaded::Spent(Vec::new())) {
            Unloaded::Trace(mut survey) => {
                *self = Unloaded::Spent(Stamp::of_share(job, &survey, processes));
                if let Some(graphs) = survey.take_graphs(mine) {
                    return Ok(Loaded::Graphs(graphs));
                }
                let trace = survey
                    .into_trace_among(processes, mine)
                    .map_err(|error| (error.rank().unwrap_or(0), Failure::input(error)));
                let mut trace = agree_on_first(processes, trace)?;
                if job.copies.get() > 1 {
                    trace.hold_in_memory();
                }
                Ok(Loaded::Trace(trace))
            }
            Unloaded::Workload(workload) => {
                *self = Unloaded::Workload(workload.clone());
                Ok(Loaded::Workload(workload))
            }
            Unloaded::Training(step) => {
                *self = Unloaded::Training(step.clone());
                Ok(Loaded::Training(step))
            }
            Unloaded::Live(live) => Ok(Loaded::Live(live)),
            Unloaded::Spent(before) => {
                *self = survey(vec![job.clone()], reading, processes)?.remove(0).programs;
                let loaded = self.load((job, reading), processes, mine)?;
                let is_same = matches!(self, Unloaded::Spent(now) if *now == before);
                let changed = || Failure::Input(format!("{} has changed while it was replayed", job.title()));
                agree(processes, is_same.then_some(loaded).ok_or_else(changed))
            }
        }
    }
}

/// Calls a method of [`Programs`] on whichever kind is loaded. A trait object would keep `op` from being inlined.
macro_rules! dispatch {
    ($application:expr, $method:ident($($argument:expr),*)) => {
        match $application {
            Loaded::Trace(trace) => trace.$method($($argument),*),
            Loaded::Extrapolated(programs) => programs.$method($($argument),*),
            Loaded::Workload(workload) => workload.$method($($argument),*),
            Loaded::Jobs(jobs) => jobs.$method($($argument),*),
            Loaded::Graphs(graphs) => graphs.$method($($argument),*),
            Loaded::Training(step) => step.$method($($argument),*),
            Loaded::Lowered(lowered) => lowered.$method($($argument),*),
            Loaded::Live(live) => live.$method($($argument),*),
        }
    };
}

impl Programs for Loaded {
    fn ranks(&self) -> u32 {
        dispatch!(self, ranks())
    }

    #[inline]
    fn op(&self, rank: u32, cursor: u64) -> Option<(Op<'_>, u64)> {
        dispatch!(self, op(rank, cursor))
    }

    #[inline]
    fn graph(&self, rank: u32) -> Option<(&TaskGraph, u64)> {
        dispatch!(self, graph(rank))
    }

    #[inline(always)]
    fn live(&self) -> Option<&dyn Live> {
        if let Loaded::Live(live) = self { Some(&**live) } else { None }
    }

    fn end(&self, rank: u32) -> u64 {
        dispatch!(self, end(rank))
    }

    fn slots(&self, rank: u32) -> u32 {
        dispatch!(self, slots(rank))
    }

    fn locate(&self, rank: u32, cursor: u64) -> String {
        dispatch!(self, locate(rank, cursor))
    }

    fn name_tag(&self, rank: u32, tag: u32) -> String {
        dispatch!(self, name_tag(rank, tag))
    }

    #[inline]
    fn job_of(&self, rank: u32) -> u32 {
        dispatch!(self, job_of(rank))
    }

    fn start_time(&self, rank: u32) -> f64 {
        dispatch!(self, start_time(rank))
    }

    fn is_background(&self, rank: u32) -> bool {
        dispatch!(self, is_background(rank))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_tells_a_file_that_was_written_again_with_as_many_bytes() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "0 compute 1\n").unwrap();
        file.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let stamp = || Stamp::of(file.path().into());
        let before = stamp();
        assert!(stamp() == before);
        std::fs::write(&file, "0 compute 2\n").unwrap();
        assert!(stamp() != before);
    }
}
