//! Scales a trace up to more ranks. `docs/how-to/extrapolate.md` has the rules.
//!
//! The ranks of the [`recorded`] run are put on a [`grid`], by [`inference`] from their [`contacts`]. Their [`peers`] then
//! become offsets on it, apart from the root's [`fans`], and their [`collectives`] calls on its rows and planes. If the
//! ranks of each of its [`classes`] behave alike, the run has a [`pattern`]. Each recorded program becomes one of the
//! [`templates`], with the sizes that [`scaling`] gives and variants of its [`jitter`]. The new ranks' [`programs`] are
//! generated from those.

mod classes;
mod collectives;
mod contacts;
mod fans;
mod files;
mod findings;
mod grid;
mod inference;
mod jitter;
mod pattern;
mod peers;
mod programs;
mod recorded;
mod request;
mod rings;
mod scaling;
mod survey;
mod templates;

pub use programs::Extrapolated;
pub use request::{BadGrid, Boundary, Extrapolation, Sides};
