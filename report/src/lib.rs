//! Every table, page, plot and export of a simulation's [`Report`](simulator::Report).
//!
//! [`summary::text`] and [`json`] take any report. The [`page`], the timelines and the HDF5 file need a [`Detailed`]
//! one, and [`Outputs`] writes them as files. Other crates build their pages and plots with [`document`] and [`chart`].
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/page_of_a_replay.rs")]
//! ```

mod axis;
pub mod chart;
pub mod check;
mod detailed;
mod document;
mod explanation;
pub mod gantt;
#[cfg_attr(not(feature = "hdf5"), path = "without_hdf5.rs")]
pub mod hdf5;
mod json;
mod outputs;
mod page;
mod path;
mod plot;
#[cfg(test)]
mod sample;
pub mod summary;
mod timeline;

pub use detailed::{Detailed, NoDetails};
pub use document::document;
pub use json::json;
pub use outputs::{Drawings, Outputs};
pub use page::page;
pub use timeline::{paje, perfetto};
