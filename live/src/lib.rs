//! Runs an unmodified MPI program in the time of a simulated machine.
//!
//! A [`Program`] is started with the recorder of `pdes-record`, whose ranks send their calls here as they make them.
//! The ordinary replay simulates those. It tells the ranks their time, what their wildcards have matched, and how their
//! tests have ended. The data moves through the program's own MPI.
//!
//! - `launch` starts the command, and waits for its ranks to connect. Each is then a `process`.
//! - `session` is what the replay sees of them. It has each line `translate`d into operations, and `questions` answered.
//! - `matching` pairs messages with receives, and `communicators` pairs the ranks' calls of collectives.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/run_a_program.rs")]
//! ```

mod communicators;
mod launch;
mod matching;
mod process;
mod questions;
mod session;
mod stored;
mod translate;

pub use launch::{Program, Ran, Simulate};
