//! Workflows: graphs of tasks that hand files to one another.
//!
//! A [`Scheduler`] fills a [`Plan`], from estimates of an idle network. [`run`] then simulates that plan, with all
//! transfers sharing the platform's links.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/own_scheduler.rs")]
//! ```

mod cores;
mod formats;
mod graph;
mod plan;
mod running;
mod schedulers;
pub mod show;

pub use graph::{Input, Task, TaskId, Workflow};
pub use plan::{Plan, Slot};
pub use running::{Ran, RanTask, run};
pub use schedulers::{Fixed, Heft, List, MinMin, Scheduler};
