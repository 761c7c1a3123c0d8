//! Divides the time between a rank's calls into computing, sleep, and waiting for a core, which is left out.
//!
//! The rank's [`clock`] gives the length of a gap. The [`meter`] of the calling thread gives its shares, from the
//! counters of the [`kernel`], and from those of the other threads ([`workers`]) if the caller was blocked.

pub mod clock;
pub mod kernel;
pub mod meter;
mod workers;
