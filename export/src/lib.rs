//! Writes traces: any trace as [plain TiT](to_tit) or as one [packed](pack) file, and a [workload](save_workload) as a
//! trace. An output appears whole or not at all, and replaces only an earlier output of its kind.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/pack_a_workload.rs")]
//! ```

mod packed;
mod tit;
mod workload;

pub use packed::{Packed, pack};
pub use tit::{Changes, Exported, INDEX, TitOptions, to_tit};
pub use workload::{save_workload, write_workload};
