//! Records MPI programs, by preloading a library into their ranks.
//!
//! A [`Recording`] runs a command such as `mpirun` with that library, which is built from `preload/` and links no MPI,
//! so this crate builds without one. Each rank writes a file that `pdes-traces` reads.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/record_a_program.rs")]
//! ```

mod child;
mod environment;
mod folder;
pub mod protocol;
mod recording;
mod summary;

pub use child::{Stopper, run as run_command};
pub use folder::Folder;
pub use protocol::Mpi;
pub use recording::{NOTHING_RECORDED, Outcome, Recording, library};
pub use summary::Summary;
