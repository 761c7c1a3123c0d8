//! The two ends of a file: what it is, and where its index lies.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::stream::Extent;
use crate::error::{Cause, cause, require};
use crate::text::compression::open_regular;

/// No text starts so, and a transfer that changes line ends or clears the top bit spoils it.
const MAGIC: [u8; 8] = *b"\x89PDES\r\n\x1a";
const VERSION: u32 = 3;
pub(super) const HEADER_BYTES: u64 = 12;
const TRAILER_BYTES: u64 = 20;
/// Starts the index's chain of checksums. A chunk's chain starts with its first rank, and no rank has this number.
pub(super) const INDEX_SEED: u32 = u32::MAX;

pub(super) fn header() -> Vec<u8> {
    [&MAGIC[..], &VERSION.to_le_bytes()].concat()
}

pub(super) fn trailer(index_start: u64, index_checksum: u32) -> Vec<u8> {
    [&index_start.to_le_bytes()[..], &index_checksum.to_le_bytes(), &MAGIC].concat()
}

/// Whether `path` is a packed trace, be it whole or not.
pub fn is_packed(path: &Path) -> bool {
    open(path).is_some()
}

/// The file and its length, if either end says that it is packed.
pub(super) fn open(path: &Path) -> Option<(File, u64)> {
    let file = open_regular(path).ok()?;
    let length = file.metadata().ok()?.len();
    let known = &MAGIC[..length.min(8) as usize];
    let has_magic_at = |at| {
        let mut found = vec![0; known.len()];
        file.read_exact_at(&mut found, at).is_ok() && found == known
    };
    (length > 0 && (has_magic_at(0) || has_magic_at(length - known.len() as u64))).then_some((file, length))
}

/// The file's version, and where its index lies.
pub(super) fn find_index(file: &File, length: u64) -> Result<(u32, Extent), Cause> {
    const CUT: &str = "the packed trace is cut short, or its end is damaged";
    let unreadable = |error: io::Error| match error.kind() {
        io::ErrorKind::UnexpectedEof => Cause::new(CUT),
        _ => cause!("cannot read the trace: {error}"),
    };
    require(field(file, 0).map_err(unreadable)? == MAGIC, "the packed trace is damaged at its start")?;
    let version = u32::from_le_bytes(field(file, 8).map_err(unreadable)?);
    if !(1..=VERSION).contains(&version) {
        return Err(cause!(
            "the packed trace is of version {version}, but this release reads versions 1 to {VERSION}: it is \
             damaged, or needs a later release"
        ));
    }
    let end = length.checked_sub(TRAILER_BYTES).ok_or(CUT)?;
    let start = u64::from_le_bytes(field(file, end).map_err(unreadable)?);
    let checksum = u32::from_le_bytes(field(file, end + 8).map_err(unreadable)?);
    require(field(file, end + 12).map_err(unreadable)? == MAGIC && (HEADER_BYTES..end).contains(&start), CUT)?;
    Ok((version, Extent { bytes: start..end, seed: INDEX_SEED, checksum }))
}

fn field<const N: usize>(file: &File, at: u64) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact_at(&mut bytes, at).map(|()| bytes)
}
