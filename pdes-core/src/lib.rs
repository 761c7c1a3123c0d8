//! Sequential and Time Warp executors for discrete-event models.
//!
//! A simulator implements [`Model`]: logical processes (LPs) that own state and send one another events.
//! [`run_sequential`] is the reference. [`run_optimistic`] runs the same code speculatively on the threads
//! and processes of a [`Layout`], and gives the same result, bit for bit.
//!
//! A model whose LPs are of several [`kinds`] is put together from one type for each. What a model reports as it goes,
//! it emits to an [`Output`]. The [`driver`] runs a model to its end, with checkpoints and within its memory.
//!
//! # Order
//!
//! Steps happen in order of time, then of the zero-delay hops taken within that instant. All events that
//! reach an LP together form one step, ordered by sender and then by sending order. Nothing in this depends
//! on the layout, and there is no need for lookahead.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/tandem_queues.rs")]
//! ```

mod activity;
mod allowance;
mod backoff;
pub mod checkpoint;
pub mod driver;
mod failure;
mod fault;
mod idle_shard;
pub mod kinds;
mod layout;
mod load;
mod lp_id;
mod model;
mod outcome;
mod output;
pub mod output_file;
pub mod output_folder;
mod pause;
mod processes;
mod program;
mod queue;
mod raw;
mod run;
mod sequential;
mod shard;
pub mod state;
mod stepper;
pub mod time;
mod timewarp;

pub use allowance::{MemoryGauge, Room};
pub use failure::{Failure, agree, agree_on_first, in_file};
pub use fault::Fault;
pub use layout::Layout;
pub use lp_id::{LpId, MAX_LPS};
pub use model::{Context, Model};
pub use outcome::{Outcome, Statistics};
pub use output::{Output, Record};
pub use pause::{Paused, Progress};
#[cfg(feature = "mpi")]
pub use processes::MpiProcesses;
pub use processes::{Processes, Solo};
pub use program::Program;
pub use raw::prefetch;
pub use run::{Awaited, Position, Run};
pub use sequential::{advance_sequential, run_sequential};
pub use stepper::{LpState, Stepper};
pub use timewarp::{Interconnect, advance_optimistic, run_optimistic};
