//! Fits a platform to the output of MPI benchmarks, and says how well it then predicts them.
//!
//! [`Measurements`] are read from what the Intel MPI Benchmarks, the OSU Micro-Benchmarks, HPC Challenge and
//! nccl-tests print.
//! [`fit`] edits a [`PlatformFile`]. [`compare`] replays each benchmark on that file with the simulator itself, so the
//! residuals are those that a user of the file gets. [`calibrate`] does all of that, from files to files.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/fit_a_ping_pong.rs")]
//! ```

mod acceptance;
mod calibrate;
mod compare;
mod fit;
mod measurement;
mod output;
mod pattern;
mod platform_file;
mod plot;
mod predict;
mod summary;

pub use acceptance::{Acceptance, Shortfall};
pub use calibrate::{Options, calibrate};
pub use compare::{Comparison, Point, Residuals, compare};
pub use fit::{Unfitted, fit, unfitted};
pub use measurement::{Measurements, Place, ReadOptions};
pub use platform_file::PlatformFile;
pub use plot::plot;
pub use summary::Summary;
