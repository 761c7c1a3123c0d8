//! A [`Paused`] run as one file, which all processes write and read together.
//!
//! The file holds LPs by number, so it knows no layout. All numbers are little-endian.
//!
//! | part | content |
//! |---|---|
//! | start | `PDESCKPT`, the format's version (4 bytes), and the length of the index (4) |
//! | index | the time, the caller's label, and the LPs and bytes of each chunk, in postcard; then the CRC-32 of all so far |
//! | chunks | each LP's state, arena and pending events; then a CRC-32 that goes on from the index's and the first LP |
//!
//! Format 2 adds two things to format 1. A chunk without LPs is filling, which ends the part of one process. A file
//! without chunks stands for the start of the run.

mod chunk;
mod moving;
mod sorted;

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crc32fast::Hasher;
use rustix::fs::{Advice, fadvise};
use serde::{Deserialize, Serialize};

use crate::idle_shard::IdleShard;
use crate::queue::Ladder;
use crate::time::Time;
use crate::{Layout, LpId, Model, Paused, Processes, Statistics};
use chunk::Tally;
pub use moving::Moved;
use sorted::Sorted;

const MAGIC: [u8; 8] = *b"PDESCKPT";
const VERSION: u32 = 2;
const START_BYTES: u64 = 16;
const CHECK_BYTES: u64 = 4;
/// A chunk ends with the LP that makes it this large. A process reads whole chunks.
const CHUNK_BYTES: u64 = 1 << 20;
/// Each process's part starts at a multiple of this, which is the largest usual page. An NFS client may write back a
/// whole page, and so undo what another client has written to the rest of it.
const PAGE_BYTES: u64 = 64 << 10;
/// Filling has at least this many bytes. Its length then always takes three bytes of the index, which comes before it.
const LEAST_FILLING: u64 = 1 << 14;

/// Why a file cannot be resumed from.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It cannot be read.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// It is something else.
    #[error("it is not a checkpoint")]
    Other,
    /// A later release wrote it.
    #[error("it is a checkpoint of format {0}, and this release reads up to {VERSION}")]
    Version(u32),
    /// It has changed since it was written.
    #[error("the checkpoint is damaged: {0}")]
    Damaged(&'static str),
    /// It is of a model with other LPs.
    #[error("the checkpoint is of another model")]
    Foreign,
}

const BAD_CHUNK: Error = Error::Damaged("a part of it fails its checksum");

#[derive(Serialize, Deserialize)]
struct Index {
    time: Time,
    label: Vec<u8>,
    state_bytes: u64,
    /// LPs and bytes, without the check.
    chunks: Vec<(LpId, u64)>,
}

impl Index {
    /// The file up to the index's check.
    fn head(&self) -> Vec<u8> {
        let index = postcard::to_stdvec(self).expect("an index is plain data");
        [&MAGIC[..], &VERSION.to_le_bytes(), &(index.len() as u32).to_le_bytes(), &index].concat()
    }

    /// Lists the chunks of all processes, with filling between them. Gives those of each process, by number.
    fn arrange(&mut self, parts: Vec<Vec<(LpId, u64)>>) -> Vec<Range<usize>> {
        let (mut ranges, last) = (Vec::new(), parts.len() - 1);
        for (process, part) in parts.into_iter().enumerate() {
            let start = self.chunks.len();
            self.chunks.extend(part.into_iter().chain((process < last).then_some((0, LEAST_FILLING))));
            ranges.push(start..self.chunks.len());
        }
        let mut end = self.head().len() as u64 + CHECK_BYTES;
        for (lps, bytes) in &mut self.chunks {
            end += *bytes + CHECK_BYTES;
            let more = if *lps == 0 { end.next_multiple_of(PAGE_BYTES) - end } else { 0 };
            (*bytes, end) = (*bytes + more, end + more);
        }
        ranges
    }

    /// The chunks, if the first is at `offset`.
    fn places(&self, offset: u64) -> impl Iterator<Item = Place> {
        self.chunks.iter().scan((0, offset), |(first, offset), &(count, bytes)| {
            let place = Place { lps: *first..*first + count, offset: *offset, bytes };
            (*first, *offset) = (place.lps.end, *offset + bytes + CHECK_BYTES);
            Some(place)
        })
    }
}

/// Where a chunk is. Its check follows its `bytes`.
struct Place {
    lps: Range<LpId>,
    offset: u64,
    bytes: u64,
}

impl Place {
    /// Filling goes with the LP before it, so that some process checks it.
    fn overlaps(&self, wanted: &Range<LpId>) -> bool {
        self.lps.start.min(self.lps.end.saturating_sub(1)) < wanted.end && self.lps.end > wanted.start
    }
}

fn checker(of_index: u32, first: LpId) -> Hasher {
    let mut hasher = Hasher::new_with_initial(of_index);
    hasher.update(&first.to_le_bytes());
    hasher
}

/// Writes `paused` into the empty file `path`, down to the disk, with a `label` that says what it is a run of, and
/// reads it back. `None` stands for the start of the run. Every process must call it with the same `label` and `path`,
/// and the file is whole only if all succeed.
pub fn write<M: Model>(
    paused: Option<&Paused<M>>,
    processes: &dyn Processes,
    label: &[u8],
    path: &Path,
) -> io::Result<()> {
    let parts: Vec<_> = paused.iter().flat_map(|paused| &paused.idle).map(Sorted::of).collect();
    let lps = || parts.iter().flat_map(Sorted::by_lp);
    let mut sizes: Vec<(LpId, u64)> = Vec::new();
    for (lp, events) in lps() {
        let mut size = Tally::new(io::sink(), None);
        chunk::write(lp, events, &mut size).expect("an event must be serialisable");
        match sizes.last_mut().filter(|chunk| chunk.1 < CHUNK_BYTES) {
            Some(chunk) => *chunk = (chunk.0 + 1, chunk.1 + size.bytes),
            None => sizes.push((1, size.bytes)),
        }
    }
    let (time, state_bytes) = (paused.map_or(0, Paused::time), size_of::<M::State>() as u64);
    let mut index = Index { time, label: label.into(), state_bytes, chunks: Vec::new() };
    let mine =
        if paused.is_some() { index.arrange(processes.share(&sizes)).swap_remove(processes.index()) } else { 0..0 };
    let head = index.head();
    let check = crc32fast::hash(&head);
    let places: Vec<_> = index.places(head.len() as u64 + CHECK_BYTES).take(mine.end).skip(mine.start).collect();

    let write_mine = || {
        let file = File::options().write(true).open(path)?;
        let (mut out, mut lps) = (BufWriter::with_capacity(1 << 20, &file), lps());
        if processes.index() == 0 {
            out.write_all(&[&head[..], &check.to_le_bytes()].concat())?;
        } else if let Some(first) = places.first() {
            out.seek(SeekFrom::Start(first.offset))?;
        }
        for place in &places {
            let mut chunk = Tally::new(&mut out, Some(checker(check, place.lps.start)));
            lps.by_ref().take(place.lps.len()).try_for_each(|(lp, events)| chunk::write(lp, events, &mut chunk))?;
            if place.lps.is_empty() {
                chunk.write_all(&vec![0; place.bytes as usize])?;
            }
            chunk.end()?;
        }
        out.flush()?;
        file.sync_all()
    };
    let written = write_mine();
    if processes.share(&written.is_ok()).contains(&false) {
        return written;
    }
    Stored::open(path).and_then(|stored| stored.verify(&places)).map_err(|error| match error {
        Error::Io(error) => error,
        _ => io::Error::other("it does not read back as it was written"),
    })
}

/// A checkpoint whose index has been read and checked.
pub struct Stored {
    file: File,
    index: Index,
    check: u32,
    first_chunk: u64,
}

impl Stored {
    /// Reads the index.
    pub fn open(path: &Path) -> Result<Stored, Error> {
        // Opening a pipe could wait for ever.
        if !path.metadata()?.is_file() {
            return Err(Error::Other);
        }
        let (file, mut head) = (File::open(path)?, Vec::new());
        (&file).take(START_BYTES).read_to_end(&mut head)?;
        let cut_short = Error::Damaged("it is cut short");
        let Some(rest) = head.strip_prefix(&MAGIC) else { return Err(Error::Other) };
        let Ok(numbers) = <[u8; 8]>::try_from(rest) else { return Err(cut_short) };
        let [version, length] = bytemuck::cast::<_, [[u8; 4]; 2]>(numbers).map(u32::from_le_bytes);
        if !(1..=VERSION).contains(&version) {
            return Err(Error::Version(version));
        }
        let (first_chunk, size) = (START_BYTES + u64::from(length) + CHECK_BYTES, file.metadata()?.len());
        if size < first_chunk {
            return Err(cut_short);
        }
        (&file).take(first_chunk - START_BYTES).read_to_end(&mut head)?;
        let bad_index = || Error::Damaged("its index fails its checksum");
        let (head, check) = checked(&head, Hasher::new()).ok_or_else(bad_index)?;
        let index: Index = postcard::from_bytes(&head[START_BYTES as usize..]).map_err(|_| bad_index())?;
        let end =
            index.chunks.iter().fold(first_chunk, |end, chunk| end.saturating_add(chunk.1).saturating_add(CHECK_BYTES));
        if size != end {
            return Err(if size < end { cut_short } else { Error::Damaged("something follows its end") });
        }
        Ok(Stored { file, index, check, first_chunk })
    }

    /// The label that [`write()`] was given.
    pub fn label(&self) -> &[u8] {
        &self.index.label
    }

    /// The [`Paused::time`] of the saved run.
    pub fn time(&self) -> Time {
        self.index.time
    }

    /// A CRC-32 of all LPs and events as they are saved, whatever the label. Kept for a fixed point of a small run, it
    /// lets a test notice that a model's saved layout has changed.
    pub fn content_checksum(&self) -> io::Result<u32> {
        let (mut hasher, mut buffer) = (Hasher::new(), Vec::new());
        for place in self.index.places(self.first_chunk).filter(|place| !place.lps.is_empty()) {
            buffer.resize(place.bytes as usize, 0);
            self.file.read_exact_at(&mut buffer, place.offset)?;
            hasher.update(&buffer);
        }
        Ok(hasher.finalize())
    }

    /// Checks the chunks at `places` as they are on the disk, in little memory.
    fn verify(&self, places: &[Place]) -> Result<(), Error> {
        // This machine's cache would show what was meant to be written. It is only advice, which may be refused.
        fadvise(&self.file, 0, None, Advice::DontNeed).ok();
        let mut input = BufReader::with_capacity(1 << 20, &self.file);
        input.seek(SeekFrom::Start(places.first().map_or(0, |first| first.offset)))?;
        for place in places {
            let (mut content, mut check) = (Tally::new(io::sink(), Some(checker(self.check, place.lps.start))), [0; 4]);
            io::copy(&mut input.by_ref().take(place.bytes), &mut content)?;
            input.read_exact(&mut check)?;
            if content.check() != Some(check) {
                return Err(BAD_CHUNK);
            }
        }
        Ok(())
    }

    fn places_of(&self, wanted: &Range<LpId>) -> impl Iterator<Item = Place> {
        self.index.places(self.first_chunk).filter(|place| place.overlaps(wanted))
    }

    /// The memory that it takes at least to load `lps`. It counts the buffer that holds one chunk.
    pub fn least_bytes(&self, lps: Range<LpId>) -> u64 {
        let sizes = || self.places_of(&lps).map(|place| place.bytes);
        sizes().sum::<u64>() + sizes().max().unwrap_or(0)
    }

    /// Reads this process's LPs of `layout`, or all for the sequential executor. `None` is the start of the run. The
    /// label must have shown that the file is of this very `model`.
    pub fn load<M: Model>(&self, model: &M, layout: Option<&Layout>) -> Result<Option<Paused<M>>, Error> {
        let Index { time, state_bytes, ref chunks, .. } = self.index;
        let lps: u64 = chunks.iter().map(|chunk| u64::from(chunk.0)).sum();
        if chunks.is_empty() {
            return Ok(None);
        } else if lps != u64::from(model.lps()) || state_bytes != size_of::<M::State>() as u64 {
            return Err(Error::Foreign);
        }
        let whole = [0, model.lps()];
        let bounds = layout.map_or(&whole[..], |layout| &layout.bounds);
        let idle = bounds.windows(2).map(|ends| self.read(ends[0]..ends[1])).collect::<Result<_, _>>()?;
        Ok(Some(Paused { idle, statistics: Statistics::default(), time, lacks_memory: false }))
    }

    fn read<M: Model>(&self, wanted: Range<LpId>) -> Result<IdleShard<M>, Error> {
        let lps = Vec::with_capacity(wanted.len());
        let mut idle = IdleShard { first: wanted.start, lps, pending: Ladder::new(), faults: Vec::new() };
        let mut buffer = Vec::new();
        for Place { lps, offset, bytes } in self.places_of(&wanted) {
            buffer.resize((bytes + CHECK_BYTES) as usize, 0);
            self.file.read_exact_at(&mut buffer, offset)?;
            let (content, _) = checked(&buffer, checker(self.check, lps.start)).ok_or(BAD_CHUNK)?;
            if !lps.is_empty() {
                chunk::read(content, lps, &wanted, &mut idle).ok_or(Error::Foreign)?;
            }
        }
        Ok(idle)
    }
}

/// What comes before the check at the end of `bytes`, and the check, if it holds.
fn checked(bytes: &[u8], mut hasher: Hasher) -> Option<(&[u8], u32)> {
    let (content, check) = bytes.split_last_chunk()?;
    hasher.update(content);
    Some((content, hasher.finalize())).filter(|found| found.1 == u32::from_le_bytes(*check))
}
