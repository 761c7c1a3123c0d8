//! Models of MPI ranks and hosts, for the `pdes-core` engine.
//!
//! A [`Replay`] runs an application's programs on a [`Machine`]. Each *host* is an LP that runs its
//! ranks, matches their messages and expands their collectives. It hands the bytes to any [`network::Network`], which has
//! the other LPs. [`Phold`] is a benchmark of the engine alone.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/allreduce_on_frontier.rs")]
//! ```

pub mod collectives;
mod computing;
mod digest;
mod event;
pub mod explain;
mod gpus;
mod host;
pub mod listing;
mod lowering;
mod machine;
mod network_choice;
mod noise;
mod open_loop;
mod parameters;
mod phold;
mod replay;
mod settings;
mod sharing;
mod simgrid_options;
mod staging;
mod storage_use;
mod striping;

pub use computing::{Computing, Timing};
pub use digest::Digest;
pub use gpus::{NoGpus, Users};
pub use host::matching;
pub use lowering::{NoSchedule, lower};
pub use machine::Machine;
pub use network::by_size::{Factors, Overhead};
pub use network_choice::NoNetwork;
pub use noise::Noise;
pub use open_loop::{BadOpenLoop, OpenJob};
pub use parameters::{ModelName, NetworkName, Overheads, Parameters, Topic, Unstated};
pub use phold::Phold;
pub use replay::{AlgorithmUse, Ending, Energy, Latencies, LinkEnergy, Replay, Results, Scope, Stuck, Traffic};
pub use settings::Settings;
pub use sharing::{FlopClock, Processor};
pub use simgrid_options::{Refusal, SettingError};
pub use staging::Staging;
pub use storage_use::{StorageUse, Tier};
