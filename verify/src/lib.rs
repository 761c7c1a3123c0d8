//! Explores what else could have happened: every matching of an MPI program, and every schedule of a model.
//!
//! All searches work on one interface, [`Space`].
//!
//! - Spaces: [`mpi::Trace`] for the matchings of a trace, and [`model::Schedules`] for any model, such as the layered
//!   state machines of [`machine`].
//! - Searches: [`exhaust()`] for a proof of safety, [`swarm`] for spaces too large for that, and [`liveness`] for what
//!   should keep happening.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/stolen_message.rs")]
//! ```

pub mod mpi;

pub use modelcheck::*;
