//! The first problems in the order of the text, and the number of the others.

use std::collections::BTreeMap;

use crate::Error;
use crate::trace::Sources;

pub(crate) const MOST: usize = 100;

/// A file and a line. Line 0 stands for the whole file.
pub(crate) type Position = (u32, u64);

#[derive(Default)]
pub(crate) struct Problems {
    /// The second key keeps those of one line in the order in which they were found.
    first: BTreeMap<(Position, u64), Error>,
    count: u64,
}

impl Problems {
    pub fn count(&self) -> u64 {
        self.count
    }

    /// `error` is called only if the problem may be shown: naming a file asks the file system.
    pub fn add(&mut self, position: Position, error: impl FnOnce() -> Error) {
        self.count += 1;
        if self.first.len() == MOST {
            match self.first.last_entry().filter(|last| position < last.key().0) {
                Some(last) => last.remove(),
                None => return,
            };
        }
        self.first.insert((position, self.count), error());
    }

    pub fn at(&mut self, files: &dyn Sources, position: Position, cause: impl std::fmt::Display) {
        self.add(position, || Error::in_file(files.place(position), cause));
    }

    /// Counts problems that are not worth placing, because [`MOST`] of their kind came before.
    pub fn add_unseen(&mut self, count: usize) {
        self.count += count as u64;
    }

    pub fn into_lines(self) -> Vec<String> {
        let more = self.count - self.first.len() as u64;
        let last = (more > 0).then(|| format!("and {more} more problem{}", if more == 1 { "" } else { "s" }));
        self.first.values().map(Error::to_string).chain(last).collect()
    }
}
