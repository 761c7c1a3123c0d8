//! Traces of MPI applications.
//!
//! A simulator sees a trace as [`Programs`]: for each rank, a sequence of [`Op`]s. Reading one takes two
//! steps, so that ranks can be placed before they are loaded: a [`Survey`] of the whole trace, shared
//! by all processes, then a [`Trace`] of each process's own ranks. A [`Workload`] is a
//! synthetic application that needs no file, and [`Survey::extrapolate`] scales a trace up to more ranks.
//!
//! ```
//! use traces::{Op, Programs, Trace};
//!
//! let trace = Trace::from_text("example.tit", "0 compute 1e6\n0 compute 5e5\n")?;
//! let (op, next) = trace.op(0, 0).unwrap();
//! assert_eq!(op, Op::Compute(1.5e6));
//! assert_eq!(trace.op(0, next), None);
//! # Ok::<(), traces::Error>(())
//! ```
//!
//! # Adding a format
//!
//! Each format is a folder, and `survey.rs` lists them. `tit/`, `recording/` and `packed/` give [`Op`]s; `otf2/` and
//! `dumpi/` are translated into the lines of a recording. `graph/` has GOAL, Chakra and Kineto, whose ranks are
//! [`TaskGraph`]s. `text/` has decompression, lines and words, and `check/` the
//! checks that hold for any format. The project's `CONTRIBUTING.md` has the steps.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/workload_to_trace.rs")]
//! ```

mod bytes;
mod check;
mod dialect;
mod dumpi;
mod error;
mod extrapolation;
mod format;
mod graph;
mod jobs;
mod limits;
pub mod live;
mod op;
mod options;
mod otf2;
mod outline;
mod packed;
mod parallel;
mod program;
mod recording;
mod spill;
mod survey;
mod text;
mod tit;
mod trace;
mod workload;

pub use check::{Checked, Contents};
pub use dialect::{Dialect, UnknownDialect};
pub use error::Error;
pub use extrapolation::{BadGrid, Boundary, Extrapolated, Extrapolation, Sides};
pub use format::Survey;
pub use graph::{Edge, GraphBuilder, Graphs, Lowered, Task, TaskGraph, TaskKind};
pub use jobs::{JobTable, Jobs};
pub use op::{
    Collective, CollectiveKind, Communicator, FileAccess, FileAccessKind, Folded, MAX_TAG, ONLY_LOOKS, Op, Parallelism,
    Pattern, Programs, Remote, RemoteKind, Request, SendMode, Sizes, TrainingOp,
};
pub use options::Options;
pub use otf2::NO_WILDCARDS;
pub use outline::{Grid, Outline, Unmodelled};
pub use packed::{Packer, is_packed};
pub use recording::{Follower, RecordedLine};
pub use survey::check;
pub use trace::Trace;
pub use workload::{Accelerator, Destinations, Gpcnet, OpenLoop, Recompute, Training, TrainingStep, Workload};
