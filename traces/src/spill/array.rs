//! Items that are used as a slice, and so must be mapped when they are in a file.
//!
//! Nobody says which items are in use. A thread takes all pages of all mappings from the process every few
//! milliseconds, and those that are still needed come back from the system's cache.

#![allow(unsafe_code, reason = "a mapped file has no safe form")]

use std::fmt::{self, Debug};
use std::fs::File;
use std::io::{self, Read};
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Weak};
use std::time::Duration;

use memmap2::{MmapRaw, UncheckedAdvice};
use parking_lot::Mutex;

use super::budget::{self, Claim};
use super::scratch;
use crate::bytes::take_exact;

/// Small arrays share a file of this size, since a process may have only so many mappings.
const SEGMENT_BYTES: usize = 16 << 20;
/// An array that is being filled may have so many bytes in memory, whatever the budget.
const WORKING_BYTES: usize = 512 << 10;
const SWEEP_PERIOD: Duration = Duration::from_millis(5);

fn most_held() -> usize {
    budget::most_for_one().max(WORKING_BYTES)
}

struct Segments {
    /// While there are any, the sweeping thread runs.
    all: Vec<Weak<MmapRaw>>,
    /// The one that small arrays go to, and its bytes that are taken.
    open: (Weak<MmapRaw>, usize),
}

static SEGMENTS: Mutex<Segments> = Mutex::new(Segments { all: Vec::new(), open: (Weak::new(), 0) });

fn sweep() {
    loop {
        std::thread::sleep(SWEEP_PERIOD);
        let mut segments = SEGMENTS.lock();
        // SAFETY: the mapping is a shared one of a file, so its contents stay as they are.
        let give_back = |segment: Arc<MmapRaw>| unsafe { segment.unchecked_advise(UncheckedAdvice::DontNeed) };
        segments.all.retain(|segment| segment.upgrade().map(give_back).is_some());
        if segments.all.is_empty() {
            return;
        }
    }
}

fn new_segment(bytes: usize) -> io::Result<Arc<MmapRaw>> {
    scratch::allow(bytes as u64)?;
    let mut file = scratch::create()?;
    // A store to a page for which the disk has no room would end the process.
    io::copy(&mut io::repeat(0).take(bytes as u64), &mut file)?;
    let (segment, mut segments) = (Arc::new(MmapRaw::map_raw(&file)?), SEGMENTS.lock());
    if segments.all.is_empty() {
        std::thread::Builder::new().spawn(sweep)?;
    }
    segments.all.push(Arc::downgrade(&segment));
    Ok(segment)
}

/// Some `bytes` of a segment from `start`, which nothing else uses.
struct Region {
    segment: Arc<MmapRaw>,
    start: usize,
    bytes: usize,
    /// The items that have been written.
    len: usize,
}

impl Region {
    fn new(bytes: usize) -> io::Result<Region> {
        let (bytes, mut segments) = (bytes.next_multiple_of(align_of::<u64>()), SEGMENTS.lock());
        let start = segments.open.1;
        if let Some(segment) = segments.open.0.upgrade().filter(|segment| start + bytes <= segment.len()) {
            segments.open.1 += bytes;
            return Ok(Region { segment, start, bytes, len: 0 });
        }
        drop(segments);
        let is_small = bytes < SEGMENT_BYTES / 8;
        let segment = new_segment(if is_small { SEGMENT_BYTES } else { bytes })?;
        if is_small {
            SEGMENTS.lock().open = (Arc::downgrade(&segment), bytes);
        }
        Ok(Region { segment, start: 0, bytes, len: 0 })
    }

    fn first<T>(&self) -> *mut T {
        const { assert!(align_of::<T>() <= align_of::<u64>()) };
        self.segment.as_mut_ptr().wrapping_add(self.start).cast()
    }

    /// Appends `items` if there is room, and says whether there was.
    fn append<T: Clone>(&mut self, items: &[T]) -> bool {
        const { assert!(!std::mem::needs_drop::<T>(), "a region never drops its items") };
        let has_room = (self.len + items.len()) * size_of::<T>() <= self.bytes;
        if has_room {
            let end = self.first::<T>().wrapping_add(self.len);
            for (index, item) in items.iter().enumerate() {
                // SAFETY: the place is aligned, lies within the region, and is not borrowed.
                unsafe { end.add(index).write(item.clone()) };
            }
            self.len += items.len();
        }
        has_room
    }
}

/// Like a `Vec`, until it is large.
pub(crate) struct Array<T> {
    /// It has no room while the items are in `region`.
    held: Vec<T>,
    region: Option<Box<Region>>,
    claim: Claim,
}

impl<T> Default for Array<T> {
    fn default() -> Self {
        Array { held: Vec::new(), region: None, claim: Claim::default() }
    }
}

impl<T: Clone> Array<T> {
    #[inline(always)]
    pub fn push(&mut self, item: T) {
        if self.held.len() < self.held.capacity() { self.held.push(item) } else { self.extend_beyond_buffer(&[item]) }
    }

    #[inline]
    pub fn extend_from_slice(&mut self, items: &[T]) {
        let has_room = items.len() <= self.held.capacity() - self.held.len();
        if has_room { self.held.extend_from_slice(items) } else { self.extend_beyond_buffer(items) }
    }

    #[inline(never)]
    fn extend_beyond_buffer(&mut self, items: &[T]) {
        let append = |array: &mut Self| array.region.as_mut().is_some_and(|region| region.append(items));
        if append(self) {
            return;
        }
        let len = self.len() + items.len();
        if self.region.is_some() || len * size_of::<T>() > most_held() {
            self.move_to_file(2 * len);
        }
        if !append(self) {
            // The buffer doubles, so a disk without room is tried seldom.
            self.held.extend_from_slice(items);
        }
    }

    pub fn clear(&mut self) {
        self.held.clear();
        (self.region, self.claim) = (None, Claim::default());
    }

    /// Its items, which are to be kept for long, and so count for the budget. It is left empty, perhaps with its buffer.
    pub fn take(&mut self) -> Array<T> {
        let mut taken =
            Array { held: take_exact(&mut self.held).into(), region: self.region.take(), ..Array::default() };
        if !taken.claim.grow_to(size_of_val(&taken.held[..])) {
            taken.move_to_file(taken.len());
        }
        taken
    }

    /// If the disk has no room for `capacity` items, they are in memory afterwards.
    #[cold]
    fn move_to_file(&mut self, capacity: usize) {
        if let Some(mut region) = scratch::noting_failure(Region::new(capacity * size_of::<T>())) {
            assert!(region.append(self), "the capacity is no less than the length");
            (self.held, self.region) = (Vec::new(), Some(Box::new(region)));
        } else if self.region.is_some() {
            (self.held, self.region) = (self.to_vec(), None);
        }
    }
}

impl<T> Deref for Array<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: so many items have been written there. The file has no name, so nobody else changes it.
        self.region
            .as_ref()
            .map_or(&self.held, |region| unsafe { std::slice::from_raw_parts(region.first(), region.len) })
    }
}

impl<T> DerefMut for Array<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above, and the region is this array's alone.
        let mapped = |region: &mut Box<Region>| unsafe { std::slice::from_raw_parts_mut(region.first(), region.len) };
        self.region.as_mut().map_or(&mut self.held, mapped)
    }
}

impl<T: Clone> Extend<T> for Array<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.push(item));
    }
}

impl<T> AsRef<[T]> for Array<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl fmt::Write for Array<u8> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.extend_from_slice(text.as_bytes());
        Ok(())
    }
}

impl Array<u8> {
    /// All that is in `file`.
    pub fn read(mut file: File) -> io::Result<Array<u8>> {
        let (mut array, length) = (Array::default(), file.metadata()?.len() as usize);
        if length > most_held() {
            array.move_to_file(length);
        }
        if array.region.is_none() {
            return file.read_to_end(&mut array.held).map(|_| array);
        }
        let mut part = Vec::new();
        while (&file).take(WORKING_BYTES as u64).read_to_end(&mut part)? > 0 {
            array.extend_from_slice(&part);
            part.clear();
        }
        Ok(array)
    }
}

impl<T: Debug> Debug for Array<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        (**self).fmt(f)
    }
}

#[test]
fn items_in_files_survive_growth_neighbours_and_sweeps() {
    let mut arrays = [(); 3].map(|()| Array::default());
    let item = |array: usize, index: usize| (array as u32, index as u16, index.is_multiple_of(3));
    arrays.iter_mut().for_each(|array| array.move_to_file(1));
    for index in 0..600_000 {
        arrays[index % 3].push(item(index % 3, index / 3));
    }
    arrays.iter_mut().for_each(|array| array.reverse());
    std::thread::sleep(2 * SWEEP_PERIOD);
    for (number, array) in arrays.iter_mut().map(Array::take).enumerate() {
        assert!(
            array.region.is_some() && array.iter().copied().eq((0..200_000).rev().map(|index| item(number, index)))
        );
    }
}
