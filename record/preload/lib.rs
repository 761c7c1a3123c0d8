//! Preloaded into an MPI program, this writes a recording of each rank, as `docs/recording-format.md` defines it.
//!
//! It links no MPI and runs nothing before MPI starts, so launchers and shells can inherit it. It has no dependency,
//! so one call of `rustc` builds it.

#[macro_use]
mod ffi;
#[macro_use]
mod query;

mod abi;
mod calls;
mod communicators;
mod handles;
mod job;
mod lines;
mod loader;
mod mapped;
mod plan;
mod problems;
#[path = "../src/protocol.rs"]
mod protocol;
mod requests;
mod session;
mod site;
mod steering;
mod time;
mod world;
