//! A scratch file for what a survey has read and cannot hold.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

#[derive(Debug)]
pub(crate) struct Spill {
    file: File,
    end: AtomicU64,
    /// About so many bytes may stay in memory.
    pub held_bytes: usize,
    failure: OnceLock<io::Error>,
}

impl Spill {
    pub fn new(file: File, held_bytes: usize) -> Spill {
        Spill { file, end: AtomicU64::new(0), held_bytes, failure: OnceLock::new() }
    }

    /// Where `bytes` have been put. `None` if the disk has no room, and so they must stay in memory.
    pub fn put(&self, bytes: &[u8]) -> Option<Range<u64>> {
        let start = self.end.fetch_add(bytes.len() as u64, Relaxed);
        self.file.write_all_at(bytes, start).ok().map(|()| start..start + bytes.len() as u64)
    }

    /// The bytes of `parts`, end to end. `None` after a [`failure`](Self::failure).
    pub fn get(&self, parts: &[Range<u64>]) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        for part in parts {
            let before = bytes.len();
            bytes.resize(before + (part.end - part.start) as usize, 0);
            self.file.read_exact_at(&mut bytes[before..], part.start).map_err(|error| self.failure.set(error)).ok()?;
        }
        Some(bytes)
    }

    pub fn failure(&self) -> Option<&io::Error> {
        self.failure.get()
    }
}
