//! Where a trace waits that is too long for memory.
//!
//! All traces of a process share one [`budget`]. What does not fit goes to a [`scratch`] file: bytes that are copied out
//! again on a [`Tape`], and items that must be borrowed in an [`Array`]. Writing never loses anything. If the file has no
//! room the data stays in memory, and the reader learns of it at its next [`check`].

mod array;
mod budget;
mod scratch;
mod tape;

pub(crate) use array::Array;
pub(crate) use budget::{Claim, SMALL};
pub(crate) use scratch::check;
pub(crate) use tape::{Tape, Window, start_another_file};
