//! Actors on a platform: the state machines that the model checker explores, with time for what they compute and send.
//!
//! A [`Layer`] says how an actor reacts. [`Actors`] puts many on the hosts of any platform, or into [`Vm`]s that can be
//! suspended and migrated, and runs them on any executor. [`Machines`] gives the same layer to the checker.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/migration.rs")]
//! ```
//!
//! The examples `master_and_workers` and `chord` are larger.

mod cast;
mod event;
mod host;
mod model;
mod running;
mod seating;

pub use cast::{Actors, Vm};
pub use modelcheck::machine::{Input, Layer, Machines, OnChange, OnSilence, Out, Stack};
pub use running::{Actor, Ran};
