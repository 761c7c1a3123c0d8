//! Studies: applications x machines x placements x conditions x seeds.
//!
//! A study file becomes a checked [`Plan`] of [`Point`]s. A [`Runner`] replays those that the [`Store`] lacks, and
//! their [`Outcome`]s make the [`Results`], which [`show`] writes as text, CSV and a page.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/plan_a_study.rs")]
//! ```

mod assumptions;
mod criteria;
mod differences;
mod file;
mod plan;
mod results;
mod runner;
pub mod show;
mod source;
mod spread;
mod store;

pub use plan::{Examine, Facts, Plan, Point, Program, fingerprint};
pub use results::Results;
pub use runner::{Outcome, Runner, end_with_study};
pub use store::Store;
