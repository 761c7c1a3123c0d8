//! Stores the results of a replay, and draws them.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/page_of_a_replay.rs")]
//! ```

pub mod check;
#[cfg(feature = "hdf5")]
pub mod hdf5;
mod page;
mod run;
mod timeline;

pub use page::{STYLE, page};
pub use run::{Input, JobTimes, Provenance, Run, Shape};
pub use timeline::{paje, perfetto};
