//! Tags that the trace does not use, for the messages of collectives and for those that a wait could not name.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::ops::Range;

use traces::MAX_TAG;

use super::inventory::{Channel, Tag};

pub struct Tags {
    unused: Range<u32>,
    by_serial: HashMap<u32, u32>,
    /// The channels in which each message has its own tag, and those given so far. The n-th send matches the n-th
    /// receive, so both ends come to the same one.
    by_message: HashMap<Channel, Vec<u32>>,
}

impl Tags {
    pub fn new(used: &BTreeSet<u32>, separated: impl Iterator<Item = Channel>) -> Self {
        let starts = [0].into_iter().chain(used.iter().map(|tag| tag + 1));
        let gaps = starts.zip(used.iter().copied().chain([MAX_TAG])).map(|(start, end)| start..end);
        let unused = gaps.max_by_key(Range::len).unwrap_or_default();
        Self { unused, by_serial: HashMap::new(), by_message: separated.map(|channel| (channel, Vec::new())).collect() }
    }

    pub fn is_separated(&self, channel: Channel) -> bool {
        self.by_message.contains_key(&channel)
    }

    /// What to write for the `nth` message of `channel`; `None` for a wildcard.
    pub fn of(&mut self, channel: Channel, nth: u64) -> io::Result<Option<u32>> {
        let mut fresh = || self.unused.next().ok_or_else(|| io::Error::other("the trace leaves too few tags unused"));
        if let Some(given) = self.by_message.get_mut(&channel) {
            while given.len() as u64 <= nth {
                given.push(fresh()?);
            }
            return Ok(Some(given[nth as usize]));
        }
        Ok(match channel.tag {
            None => None,
            Some(Tag::Own(tag)) => Some(tag),
            Some(Tag::Collective(serial)) => Some(match self.by_serial.get(&serial) {
                Some(&tag) => tag,
                None => *self.by_serial.entry(serial).or_insert(fresh()?),
            }),
        })
    }
}
