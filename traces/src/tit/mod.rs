//! SimGrid's time-independent traces (TiT).
//!
//! Text is parsed once, in pieces and in any order, into compact [`action`]s that say what each line
//! says ([`files`], [`scan`], [`parse`]). What a line *means* may depend on the rank count, on the rank's
//! other lines or on other ranks' sends, so a second step turns each rank's actions into its
//! program ([`lower`], with [`collective`], [`requests`] and [`unnamed`]). [`mod@survey`] drives both,
//! and in between recognises the dialect ([`grammar`], [`waits`]) and checks that no rank is missing ([`completeness`]).
//! [`mod@check`] drives the same steps, but goes on after a fault.

mod action;
mod check;
mod collective;
mod completeness;
mod datatype;
mod files;
mod folder;
mod grammar;
mod index;
mod last_rank;
mod lower;
mod older;
mod parse;
mod pool;
mod requests;
mod scan;
mod script;
mod steps;
mod survey;
mod trade;
mod unnamed;
mod waits;

pub(crate) use check::check;
pub(crate) use survey::{survey, survey_text};
