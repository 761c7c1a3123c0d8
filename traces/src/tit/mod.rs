//! SimGrid's time-independent traces (TiT).
//!
//! Text is parsed once, in pieces and in any order, into compact [`action`]s that say what each line
//! says ([`files`], [`scan`], [`parse`]). What a line *means* may depend on the rank count, on the rank's
//! other lines or on other ranks' sends, so a second step turns each rank's actions into its
//! program ([`lower`], with [`collective`], [`requests`] and [`unnamed`]). [`survey`] drives both,
//! and in between recognises the [`dialect`] ([`grammar`], [`waits`]) and calls the [`roll`] of ranks.
//! [`mod@check`] drives the same steps, but goes on after a fault.

mod action;
pub(crate) mod blocks;
pub(crate) mod check;
mod collective;
pub(crate) mod compression;
mod datatype;
mod dialect;
mod files;
mod folder;
mod grammar;
mod index;
mod last_rank;
pub(crate) mod limits;
mod lower;
mod older;
pub(crate) mod parse;
mod pass;
mod pool;
mod requests;
mod roll;
mod scan;
mod script;
mod steps;
mod survey;
mod unnamed;
mod waits;
pub(crate) mod words;

pub use check::{Checked, Contents};
pub use dialect::Dialect;
pub(crate) use files::Files;
pub(crate) use script::COLLECTIVE_LOAD;
pub use survey::Survey;

/// What the user knows about a trace that the trace does not say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// The size of datatype -1, which the tracer writes for every derived type. Refused if `None`.
    pub derived_type_bytes: Option<u32>,
    /// Recognised from the trace if `None`.
    pub dialect: Option<Dialect>,
    /// Whether to keep what a recording has outside its regions.
    pub whole_run: bool,
    /// Reads a recording for verification, by one process: all of it, with its wildcards instead of their matches and
    /// without computing. A request that is left open is pooled.
    pub keeps_wildcards: bool,
}

impl Options {
    fn dialect(&self) -> Dialect {
        self.dialect.unwrap_or_default()
    }
}
