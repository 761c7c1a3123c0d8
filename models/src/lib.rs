//! Models of MPI ranks, hosts and networks, for the `pdes-core` engine.
//!
//! A [`Replay`] runs an application's programs on a [`Machine`]. It has two kinds of LP: a *host* runs its
//! ranks, matches their messages and expands their collectives; a *block* of the network shares its links
//! among the flows that cross them. [`Phold`] is a benchmark of the engine alone.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/allreduce_on_frontier.rs")]
//! ```

pub mod collectives;
mod computing;
mod digest;
pub mod explain;
mod host;
pub mod listing;
mod network;
mod noise;
mod parameters;
mod phold;
mod replay;
mod settings;
mod simgrid_options;
mod staging;

pub use computing::{Computing, Timing};
pub use digest::Digest;
pub use host::matching;
pub use noise::Noise;
pub use parameters::{Factors, ModelName, Overhead, Overheads, Parameters};
pub use phold::Phold;
pub use replay::{AlgorithmUse, Ending, Energy, LinkEnergy, Machine, Replay, Results, Scope, Stuck};
pub use settings::Settings;
pub use staging::Staging;
