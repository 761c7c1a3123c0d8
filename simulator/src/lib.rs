//! Replays MPI applications on simulated supercomputers.
//!
//! A [`Scenario`] says what to simulate: a platform, one or more [`Job`]s, and the model. Running it gives a [`Report`]
//! or a [`Failure`]. An [`Execution`] says how to run it, which changes no result: on how many threads, with which
//! checkpoint, who is told of its progress, and the [`Control`] that cancels it.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/halo_on_a_torus.rs")]
//! ```

mod application;
mod assumptions;
pub mod check;
mod computing;
mod gpcnet;
mod jobs;
pub mod phold;
mod provenance;
mod reading;
mod replay;
mod report;
mod resuming;
mod scenario;
mod setup;
mod simulation;
mod slowdown;
mod training;
pub mod waiver;

pub use computing::{Compute, Computing};
pub use jobs::{Application, Hosts, Job};
pub use models::explain::Accounts;
pub use models::{ModelName, NetworkName};
pub use network::LogGops;
pub use network::packet::Resolution;
pub use pdes_core::Failure;
pub use pdes_core::Interconnect;
pub use pdes_core::driver::{Control, Emulated, Emulation, EngineReport, Execution, Executor, Observer, Status};
pub use reading::{Extrapolating, Reading, survey_trace};
pub use report::{Arrangement, Input, JobTimes, Provenance, Report};
pub use scenario::{PlatformSource, Scenario};
pub use simulation::Simulation;
pub use traces::Recompute;
pub use training::{Exposed, StepReport};
