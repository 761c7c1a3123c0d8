//! Reads the lines of a rank as it writes them.

use super::super::fields::{Header, number};
use super::super::tags::{ANY_TAG, private};
use super::Reader;
use crate::error::{Cause, require};
use crate::program::Writer;
use crate::text::words::Words;
use crate::{Error, MAX_TAG, Op, Options};

/// Turns each line of a running rank into operations at once.
///
/// A blocking call is written before it is made, so receives keep their wildcards. Communicators go by their *index*:
/// the world is 0, and the others count in the order of this rank's `comm` lines. The group of a collective is such an
/// index, and its serial counts the calls on that communicator. A tag stands for a [`channel`](Self::channel).
pub struct Follower {
    reader: Reader,
    lists: [Vec<u64>; 2],
}

impl Follower {
    /// `header` is the rank's first line.
    pub fn new(header: &str) -> Result<Follower, Error> {
        let read = |words: &mut Words| -> Result<Reader, Cause> {
            let (rank, _, header) = (number(words, "a rank number")?, words.word(), Header::read(words)?);
            require(rank < header.ranks.into(), "the rank is not of the job")?;
            let options = Options { whole_run: true, ..Options::default() };
            Ok(Reader {
                has_header: true,
                is_live: true,
                ..Reader::new(rank as u32, header, &options, Writer::default())
            })
        };
        let reader = read(&mut Words::of_line(header)).map_err(|cause| Error::in_file("a rank's first line", cause))?;
        Ok(Follower { reader, lists: Default::default() })
    }

    /// The rank whose lines these are, and the ranks of its job.
    pub fn rank_and_size(&self) -> (u32, u32) {
        (self.reader.draft.rank, self.reader.header.ranks)
    }

    /// Reads a line, and calls `each` with the line's operations in turn.
    pub fn read(&mut self, line: &str, mut each: impl FnMut(Op)) -> Result<(), Error> {
        let reader = &mut self.reader;
        reader.line += 1;
        reader.writer.start(reader.line);
        let action = reader.read_line(&mut Words::of_line(line), &mut self.lists);
        action.map_err(|cause| Error::in_file(format_args!("rank {}", reader.draft.rank), cause))?;
        reader.requests.forget_amendments();
        let program = reader.writer.finish(0, 0);
        program.ops().for_each(|(op, _)| each(op));
        Ok(())
    }

    /// Whether `finalize` has been read.
    pub fn has_ended(&self) -> bool {
        !self.reader.draft.is_cut
    }

    /// The name of a call so far that has no model.
    pub fn unmodelled(&self) -> Option<&str> {
        self.reader.draft.unmodelled.keys().next().map(String::as_str)
    }

    /// One more than the highest slot so far.
    pub fn slots(&self) -> u32 {
        self.reader.requests.slots
    }

    /// The slots of a request, if it is open.
    pub fn slots_of(&self, request: u32) -> Option<Vec<u32>> {
        let requests = &self.reader.requests;
        requests.get(request.into()).map(|open| requests.slots_of(open))
    }

    /// The index of the communicator that the rank's lines call `number`.
    pub fn index_of(&self, number: u32) -> Option<u32> {
        if number == 0 { Some(0) } else { self.reader.communicators.get(&number.into()).copied() }
    }

    /// What all its members know the communicator at `index` by: its place among those with the same members, and these.
    pub fn identity(&self, index: u32) -> Option<(u32, Vec<u32>)> {
        let identity = &self.reader.draft.communicators.get(index as usize)?.identity;
        Some((identity.nth, identity.members.ranks().collect()))
    }

    /// The index of the communicator that the `tag` of an operation stands for, and the tag there, or `None` for any.
    pub fn channel(&self, tag: u32) -> (u32, Option<u32>) {
        let (on, own) = tag.checked_sub(MAX_TAG + 1).map_or((0, tag), |at| self.reader.draft.channels[at as usize]);
        (on, (own != ANY_TAG).then_some(own))
    }

    /// Whether a tag of a [`channel`](Self::channel) is that of messages which MPI sends on its own account. No wildcard
    /// takes those.
    pub fn is_private(tag: u32) -> bool {
        private(tag).is_some()
    }
}
