//! Recordings: the extension of TiT that `docs/reference/recordings.md` defines.
//!
//! Each file of the [`folder`] is parsed once ([`text`], [`fields`], [`parse`], [`collective`]) into a [`draft`],
//! in which communicators and their tags still have the rank's own numbers. The [`census`] of all drafts gives them
//! the job's ([`numbering`]), and a second pass, over byte code, makes the program. [`mod@survey`] drives these steps,
//! and so does [`mod@check`], which goes on after a fault. [`timing`] says how far the recorded times can be trusted.
//! Other formats with communicators and requests come this way too, by [`translation`].

mod census;
mod check;
mod collective;
mod draft;
mod fields;
mod folder;
mod line;
mod members;
mod numbering;
mod parse;
mod requests;
mod survey;
mod tags;
mod text;
mod timing;
pub(crate) mod translation;
mod wildcards;

pub(crate) use check::check;
pub(crate) use folder::Folder;
pub use line::RecordedLine;
pub use parse::Follower;
pub(crate) use survey::survey;
pub(crate) use timing::WALL_TIME;
