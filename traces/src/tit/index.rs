//! The list of a trace's files.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use crate::Error;
use crate::limits::{MAX_NAME_BYTES, MAX_RANKS};
use crate::text::blocks::{Blocks, NOT_TEXT, cannot_read_on};
use crate::text::compression::Text;
use crate::text::verb::resembles_action;
use crate::text::words::Words;

#[derive(Debug, Default)]
pub(super) struct Index {
    /// The distinct names, each with its line.
    pub entries: Vec<(PathBuf, u64)>,
    /// The number of names, repeats included.
    pub listed: usize,
}

impl Index {
    /// Reads the `text` of the file at `path`. The index is empty if the first line with any words is an action.
    pub fn read(path: &Path, text: Text) -> Result<Self, Error> {
        let (mut blocks, mut buffer) = (Blocks::new(text.reader, true), Vec::new());
        let (mut index, mut seen, mut number) = (Self::default(), FxHashSet::default(), 0);
        let unreadable = |line, error| Error::at(path.display(), line, cannot_read_on(error));
        while let Some(block) = blocks.next(&mut buffer).map_err(|error| unreadable(number + 1, error))? {
            for line in block.split_inclusive(|&byte| byte == b'\n') {
                number += 1;
                let mut words = Words::new(line);
                if words.at_end_of_line() {
                    continue;
                }
                if index.listed == 0 && resembles_action(&mut words) {
                    return Ok(index);
                }
                let refuse = |cause: &str| Err(Error::at(path.display(), number, cause));
                let Some(name) = str::from_utf8(line).ok().filter(|name| !name.contains('\0')).map(str::trim) else {
                    return refuse(NOT_TEXT);
                };
                if name.len() > MAX_NAME_BYTES {
                    return refuse(&format!("this is no action, and a name has a limit of {MAX_NAME_BYTES} bytes"));
                }
                if index.listed == MAX_RANKS as usize {
                    return refuse(&format!("the index lists more than the limit of {MAX_RANKS} ranks"));
                }
                index.listed += 1;
                if !seen.contains(name) {
                    seen.insert(name.to_owned());
                    index.entries.push((name.into(), number));
                }
            }
        }
        Ok(index)
    }
}
