//! Studies: applications x machines x placements x conditions x seeds.
//!
//! A study file becomes a checked [`Study`] of [`Point`]s. [`run`] replays those that the [`Store`] lacks, most in a
//! process of its own, and their [`Outcome`]s make the [`Results`], which [`show`] writes as text, CSV and a page.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/plan_a_study.rs")]
//! ```

mod assumptions;
mod criteria;
mod differences;
mod figures;
mod file;
mod fingerprint;
mod plan;
mod points;
mod process;
mod results;
mod run;
mod runner;
mod scores;
pub mod show;
mod source;
mod store;
mod study;

pub use points::{Outcome, Point};
pub use process::serve_point;
pub use results::Results;
pub use run::{Options, Progress, prepare, run};
pub use store::Store;
pub use study::Study;
