//! What the checks of all formats share: the list of [`problems`], the totals of a trace's [`contents`], and the
//! [`agreement`] of ranks on their messages and collectives.

pub(crate) mod agreement;
mod contents;
pub(crate) mod problems;

pub use contents::Contents;

use crate::Error;

/// The result of [`check`](crate::check()).
#[derive(Clone, Debug, PartialEq)]
pub struct Checked {
    /// `None` if nothing could be read.
    pub contents: Option<Contents>,
    /// Each is `file:line: cause`, in the order of the text. After 100, a last one says how many more there are.
    pub problems: Vec<String>,
}

impl Checked {
    /// For a trace of which nothing could be read.
    pub(crate) fn unreadable(error: Error) -> Checked {
        Checked { contents: None, problems: vec![error.to_string()] }
    }
}
