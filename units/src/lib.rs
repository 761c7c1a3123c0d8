//! Quantities with their units, parsed and printed in one place.
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/parse_and_print.rs")]
//! ```

pub mod notation;
mod parse;
mod print;

pub use notation::Error;
pub use parse::*;
pub use print::*;
