//! Preloaded into an MPI program, this writes a recording of each rank, as `docs/reference/recordings.md` defines it.
//!
//! It links no MPI and runs nothing before MPI starts, so launchers and shells can inherit it. It has no dependency,
//! so one call of `rustc` builds it. A panic aborts the process, so no lock is ever poisoned.
//!
//! `calls/` has the functions that replace MPI's. Each runs the real function, and then has the [`recorder`] write a
//! line for it. Under `pdes-sim verify` a run is also *steered*: it follows a [`plan`], which says what its wildcard
//! receives match, how its tests end and which of its sends are buffered. Under `pdes-sim run` it is [`live`]: the
//! lines go to a simulator, which decides those things.

#[macro_use]
mod ffi;
#[macro_use]
mod query;

mod abi;
mod call_site;
mod calls;
mod communicators;
mod handles;
mod job;
mod lines;
mod live;
mod loader;
mod mapped;
mod open_file;
mod plan;
mod problems;
#[path = "../src/protocol/mod.rs"]
pub mod protocol;
mod recorder;
mod requests;
mod steering;
mod threads;
mod time;
mod topology;
mod world;
