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

mod exhaust;
pub mod liveness;
pub mod machine;
pub mod model;
pub mod mpi;
mod space;
pub mod swarm;

pub use exhaust::exhaust;
pub use space::{Answer, Budget, Relation, Search, Space, fingerprint, fingerprint_of_word};
