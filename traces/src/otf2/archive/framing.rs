//! Checks that a file is whole before the library sees it.
//!
//! The library trusts its input. It reads a cut file on into stale memory, perhaps for ever, and follows the count of
//! a list past the end of its buffer. So this walks the chunks and records, and each list that has a count.

use std::io::{self, Read};
use std::path::Path;

use crate::error::{Cause, cause, require};
use crate::text::compression::open_regular;

const END_OF_CHUNK: u8 = 0;
const END_OF_FILE: u8 = 2;
const CHUNK: u8 = 3;
const TIMESTAMP: u8 = 5;
const MAPPING_TABLE: u8 = 5;
const ATTRIBUTES: u8 = 6;
const GROUP: u8 = 18;
const PROGRAM_BEGIN: u8 = 83;
/// Its kind, its byte order, and the numbers of its first and last events.
const CHUNK_HEADER: u64 = 18;
const CUT: &str = "the file is cut short";

#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    GlobalDefinitions,
    LocalDefinitions,
    Events,
}

/// What the anchor file says.
#[derive(Debug)]
pub struct Anchor {
    event_chunk: u64,
    definition_chunk: u64,
    pub is_of_score_p: bool,
}

fn unreadable(error: io::Error) -> Cause {
    cause!("cannot read: {error}")
}

impl Anchor {
    pub fn read(path: &Path) -> Result<Anchor, Cause> {
        let mut data = Vec::new();
        open_regular(path).and_then(|file| file.take(1 << 24).read_to_end(&mut data)).map_err(unreadable)?;
        let bytes = Bytes::of_chunk(&data).and_then(|mut bytes| (bytes.text()? == b"OTF2").then_some(bytes));
        let (anchor, storage) = Anchor::parse(bytes.ok_or("this is not the anchor file of an OTF2 archive")?)
            .ok_or("the anchor file is cut short or damaged")?;
        require(storage == [1, 1], "the archive is compressed or kept in SION files, and only plain files are read")?;
        Ok(anchor)
    }

    fn parse(mut bytes: Bytes) -> Option<(Anchor, [u64; 2])> {
        let (format, _versions) = (bytes.fixed(1)?, bytes.take(4)?);
        let mut chunk = || bytes.fixed(8).filter(|size| (1 << 18..=1 << 24).contains(size));
        let (event_chunk, definition_chunk) = (chunk()?, chunk()?);
        let (storage, _counts) = ([bytes.fixed(1)?, bytes.fixed(1)?], bytes.take(16)?);
        let (_machine, creator, _description) = (bytes.text()?, bytes.text()?, bytes.text()?);
        let properties = if format > 1 { bytes.fixed(4)? } else { 0 };
        (0..2 * properties).try_for_each(|_| bytes.text().map(drop))?;
        Some((Anchor { event_chunk, definition_chunk, is_of_score_p: creator.starts_with(b"Score-P") }, storage))
    }

    /// Returns whether the file has any record.
    pub fn check(&self, path: &Path, contents: Contents) -> Result<bool, Cause> {
        let size = if contents == Contents::Events { self.event_chunk } else { self.definition_chunk };
        let (file, mut chunk) = (open_regular(path).map_err(unreadable)?, Vec::new());
        let (mut start, mut time) = (0, 0);
        loop {
            chunk.clear();
            let length = (&file).take(size).read_to_end(&mut chunk).map_err(unreadable)? as u64;
            let damaged = |offset| cause!("the file is damaged or cut short at byte {}", start + offset);
            let mut bytes = Bytes::of_chunk(&chunk).ok_or_else(|| if length < 2 { CUT.into() } else { damaged(0) })?;
            bytes.take(CHUNK_HEADER - 2).ok_or(CUT)?;
            let mut last = CHUNK;
            while last != END_OF_CHUNK {
                let offset = length - bytes.rest.len() as u64;
                last = bytes.record(contents, last, &mut time).ok_or_else(|| damaged(offset))?;
                if last == END_OF_FILE {
                    // One byte ends the writer's buffer, and a tool for text may have added a newline.
                    let is_end = bytes.rest.trim_ascii_end() == [1] || bytes.rest.is_empty() && length == size;
                    return if is_end { Ok(start + offset > CHUNK_HEADER) } else { Err(damaged(offset)) };
                }
            }
            start += size;
        }
    }
}

struct Bytes<'a> {
    rest: &'a [u8],
    is_big_endian: bool,
}

impl<'a> Bytes<'a> {
    fn of_chunk(chunk: &'a [u8]) -> Option<Self> {
        let [CHUNK, order @ (0x23 | 0x42), rest @ ..] = chunk else { return None };
        Some(Bytes { rest, is_big_endian: *order == 0x23 })
    }

    fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..usize::try_from(length).ok()?)
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        self.take(memchr::memchr(0, self.rest)? as u64 + 1)?.split_last().map(|(_, text)| text)
    }

    fn fixed(&mut self, length: u64) -> Option<u64> {
        let (digits, shift) = (self.take(length)?.iter(), |value, &digit| value << 8 | u64::from(digit));
        Some(if self.is_big_endian { digits.fold(0, shift) } else { digits.rev().fold(0, shift) })
    }

    /// A number after its length.
    fn compressed(&mut self) -> Option<u64> {
        match self.fixed(1)? {
            0xff => Some(u64::MAX),
            length @ ..=8 => self.fixed(length),
            _ => None,
        }
    }

    fn list(&mut self, count: u64) -> Option<()> {
        (0..count).try_for_each(|_| self.compressed().map(drop))
    }

    /// Passes the record after one of the kind `last`, and returns its own kind.
    fn record(&mut self, contents: Contents, last: u8, time: &mut u64) -> Option<u8> {
        let (kind, is_event) = (self.fixed(1)? as u8, contents == Contents::Events);
        match kind {
            END_OF_CHUNK | END_OF_FILE => {}
            TIMESTAMP | ATTRIBUTES if is_event && (kind == last || last == ATTRIBUTES) => return None,
            TIMESTAMP if is_event => *time = self.fixed(8).filter(|next| next >= time)?,
            // The oldest events that have only one number have no length.
            12 | 13 | 16 | 17 | 20 | 21 | 24 | 28..=30 if is_event => drop(self.compressed()?),
            ..TIMESTAMP => return None,
            _ => {
                let length = self.fixed(1).and_then(|short| if short == 0xff { self.fixed(8) } else { Some(short) })?;
                Bytes { rest: self.take(length)?, ..*self }.lists(contents, kind)?;
            }
        }
        Some(kind)
    }

    /// Passes those lists of a record that may have more than 255 items.
    fn lists(&mut self, contents: Contents, kind: u8) -> Option<()> {
        match (contents, kind) {
            (Contents::Events, ATTRIBUTES) => (0..self.compressed()?).try_for_each(|_| {
                let (_name, value_type) = (self.compressed()?, self.fixed(1)?);
                match value_type {
                    1 | 5 => self.fixed(1),
                    2 | 6 => self.fixed(2),
                    9 => self.fixed(4),
                    10 => self.fixed(8),
                    _ => self.compressed(),
                }
                .map(drop)
            }),
            (Contents::Events, PROGRAM_BEGIN) => {
                let (_name, arguments) = (self.compressed()?, self.compressed()?);
                self.list(arguments)
            }
            (Contents::LocalDefinitions, MAPPING_TABLE) => {
                let (_kind, count, is_sparse) = (self.fixed(1)?, self.compressed()?, self.fixed(1)? != 0);
                self.list(count.saturating_mul(1 + u64::from(is_sparse)))
            }
            (Contents::GlobalDefinitions | Contents::LocalDefinitions, GROUP) => {
                let (_names, _kind, members) = (self.list(2)?, self.fixed(1)?, self.compressed()?);
                self.list(members)
            }
            _ => Some(()),
        }
    }
}
