//! The calls whose outcome MPI leaves open: tests, probes, and waits for some of several requests.

use std::fmt::{self, Display};

/// What such a call wants to know. It is written as in `wait any 3 * 5` or `test probe * 7 0`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Question {
    /// Whether it waits for a yes.
    pub blocks: bool,
    /// What it is about.
    pub subject: Subject,
}

/// What a [`Question`] is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// The request at each *position* of the call's list, or `None` where there is nothing to wait for.
    Requests(Quorum, Vec<Option<u32>>),
    /// A message, in the terms of a recording.
    Message {
        /// `None` for any.
        from: Option<u32>,
        /// Likewise.
        tag: Option<u32>,
        /// The rank's number for the communicator.
        comm: u32,
    },
}

/// In place of the number of a request that ends whatever other ranks do, such as one to `MPI_PROC_NULL`.
pub const LOCAL_REQUEST: u32 = u32::MAX;

/// How many of its requests a call completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quorum {
    /// All or none.
    All,
    /// One.
    Any,
    /// One or more.
    Some,
}

impl Display for Question {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (word, numbers) = match &self.subject {
            Subject::Requests(Quorum::All, requests) => ("all", &requests[..]),
            Subject::Requests(Quorum::Any, requests) => ("any", &requests[..]),
            Subject::Requests(Quorum::Some, requests) => ("some", &requests[..]),
            &Subject::Message { from, tag, comm } => ("probe", &[from, tag, Some(comm)][..]),
        };
        write!(f, "{} {word}", if self.blocks { "wait" } else { "test" })?;
        numbers
            .iter()
            .try_for_each(|number| if let Some(number) = number { write!(f, " {number}") } else { write!(f, " *") })
    }
}

impl Question {
    /// `None` if `text` is not one.
    pub fn parse(text: &str) -> Option<Question> {
        let mut words = text.split_ascii_whitespace();
        let (blocks, word) = (words.next()? == "wait", words.next()?);
        let numbers = words.map(|word| if word == "*" { Some(None) } else { word.parse().ok().map(Some) });
        let numbers: Vec<_> = numbers.collect::<Option<_>>()?;
        let subject = match (word, &numbers[..]) {
            ("probe", &[from, tag, Some(comm)]) => Subject::Message { from, tag, comm },
            ("all", _) => Subject::Requests(Quorum::All, numbers),
            ("any", _) => Subject::Requests(Quorum::Any, numbers),
            ("some", _) => Subject::Requests(Quorum::Some, numbers),
            _ => return None,
        };
        Some(Question { blocks, subject })
    }
}
