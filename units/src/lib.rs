//! Quantities with their units, parsed and printed in one place.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/parse_and_print.rs")]
//! ```

mod parse;
mod print;

pub use parse::*;
pub use print::{counted, duration, grouped};
