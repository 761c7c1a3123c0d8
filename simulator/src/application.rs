//! The application to replay: a trace, or a workload that is generated on the fly.

use pdes_core::Processes;
use traces::{Jobs, Op, Outline, Programs, Survey, Trace, Workload};

use crate::{Application, Job, Reading};
use pdes_core::{Failure, agree_on_first};

/// An application whose size is known, so that its ranks can be placed before they are loaded.
pub enum Surveyed {
    Trace(Box<Survey>),
    Workload(Workload),
}

/// The programs of this process's ranks.
pub enum Loaded {
    Trace(Trace),
    Workload(Workload),
    Jobs(Jobs<Loaded>),
}

impl Surveyed {
    /// Every process must call it, and all get the same.
    pub fn open(job: &Job, reading: &Reading, processes: &dyn Processes) -> Result<Surveyed, Failure> {
        match &job.application {
            Application::Trace(path) => {
                Survey::take(path, &reading.options(), processes).map(|survey| Surveyed::Trace(survey.into()))
            }
            Application::Text(text) => Survey::of_text(&job.title(), text).map(|survey| Surveyed::Trace(survey.into())),
            Application::Workload { spec, ranks } => Workload::new(spec, *ranks).map(Surveyed::Workload),
        }
        .map_err(Failure::input)
    }

    pub fn ranks(&self) -> u32 {
        match self {
            Surveyed::Trace(survey) => survey.ranks(),
            Surveyed::Workload(workload) => workload.ranks(),
        }
    }

    pub fn outline(&self) -> Outline {
        match self {
            Surveyed::Trace(survey) => survey.outline().clone(),
            Surveyed::Workload(_) => Outline::default(),
        }
    }

    pub fn load_of(&self, rank: u32) -> u64 {
        match self {
            Surveyed::Trace(survey) => survey.load(rank),
            Surveyed::Workload(workload) => workload.load(rank),
        }
    }

    /// Loads the ranks that are `mine`. Every process must call it.
    pub fn load(self, processes: &dyn Processes, mine: &(dyn Fn(u32) -> bool + Sync)) -> Result<Loaded, Failure> {
        match self {
            Surveyed::Trace(survey) => {
                let trace = survey.into_trace(mine).map_err(|error| (error.rank().unwrap_or(0), Failure::input(error)));
                agree_on_first(processes, trace).map(Loaded::Trace)
            }
            Surveyed::Workload(workload) => Ok(Loaded::Workload(workload)),
        }
    }
}

/// Calls a method of [`Programs`] on either kind. A trait object would keep `op` from being inlined.
macro_rules! on_either {
    ($application:expr, $method:ident($($argument:expr),*)) => {
        match $application {
            Loaded::Trace(trace) => trace.$method($($argument),*),
            Loaded::Workload(workload) => workload.$method($($argument),*),
            Loaded::Jobs(jobs) => jobs.$method($($argument),*),
        }
    };
}

impl Programs for Loaded {
    fn ranks(&self) -> u32 {
        on_either!(self, ranks())
    }

    #[inline]
    fn op(&self, rank: u32, cursor: u64) -> Option<(Op<'_>, u64)> {
        on_either!(self, op(rank, cursor))
    }

    fn end(&self, rank: u32) -> u64 {
        on_either!(self, end(rank))
    }

    fn slots(&self, rank: u32) -> u32 {
        on_either!(self, slots(rank))
    }

    fn locate(&self, rank: u32, cursor: u64) -> String {
        on_either!(self, locate(rank, cursor))
    }

    fn name_tag(&self, rank: u32, tag: u32) -> String {
        on_either!(self, name_tag(rank, tag))
    }

    fn start_time(&self, rank: u32) -> f64 {
        on_either!(self, start_time(rank))
    }

    fn is_background(&self, rank: u32) -> bool {
        on_either!(self, is_background(rank))
    }
}
