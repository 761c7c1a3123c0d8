//! A model checker: it searches all the states that a system can reach for one that is wrong.
//!
//! - A system is a [`Space`]. [`model::Schedules`] makes one of any simulation model, such as the layered state machines
//!   of [`machine`].
//! - [`exhaust()`] proves that no state is wrong, [`swarm`] looks for faults in spaces too large for that, and
//!   [`liveness`] checks what should keep happening.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/jugs.rs")]
//! ```

mod exhaust;
pub mod liveness;
pub mod machine;
pub mod model;
mod space;
pub mod swarm;

pub use exhaust::exhaust;
pub use space::{Answer, Budget, Relation, Search, Space, fingerprint, fingerprint_of_word};
