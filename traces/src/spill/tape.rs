//! Bytes that are appended, and read through a window.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::budget::{Claim, SMALL};
use super::scratch;
use crate::bytes::take_exact;

/// The buffers of the tapes that are written side by side have about so many bytes together, and one has at most these.
const BUFFERS_BYTES: usize = 4 << 20;
const BUFFER_BYTES: usize = 64 << 10;

/// The file that further tapes go to, while any tape is in it.
static LATEST: Mutex<Weak<Shared>> = Mutex::new(Weak::new());

/// Lets the disk have the room of the present tapes back when they are dropped, whatever tapes come later.
pub(crate) fn start_another_file() {
    *LATEST.lock() = Weak::new();
}

#[derive(Debug)]
struct Shared {
    file: File,
    end: AtomicU64,
}

/// The start of a tape.
#[derive(Debug)]
struct Written {
    shared: Arc<Shared>,
    /// Each is as long as all before it, so they are few. What is not written of the last is a hole in the file.
    extents: Vec<Range<u64>>,
    len: u64,
}

impl Written {
    fn new() -> io::Result<Box<Written>> {
        let mut latest = LATEST.lock();
        let new = || scratch::create().map(|file| Arc::new(Shared { file, end: AtomicU64::new(0) }));
        let shared = latest.upgrade().map_or_else(new, Ok)?;
        *latest = Arc::downgrade(&shared);
        Ok(Box::new(Written { shared, extents: Vec::new(), len: 0 }))
    }

    /// For so many `bytes` from `at`: each place in the file, and which of the bytes lie there.
    fn places(&self, at: u64, bytes: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
        let mut end = 0;
        self.extents.iter().filter_map(move |extent| {
            let start = end;
            end += extent.end - extent.start;
            let part = start.max(at)..end.min(at + bytes as u64);
            (!part.is_empty())
                .then(|| (extent.start + part.start - start, (part.start - at) as usize..(part.end - at) as usize))
        })
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let room: u64 = self.extents.iter().map(|extent| extent.end - extent.start).sum();
        if let Some(lacking @ 1..) = (self.len + bytes.len() as u64).checked_sub(room) {
            let size = lacking.max(room);
            let start = self.shared.end.fetch_add(size, Relaxed);
            scratch::allow(start + size)?;
            self.extents.push(start..start + size);
        }
        self.places(self.len, bytes.len())
            .try_for_each(|(at, part)| self.shared.file.write_all_at(&bytes[part], at))?;
        self.len += bytes.len() as u64;
        Ok(())
    }
}

/// Bytes, of which the start may be in a scratch file.
#[derive(Debug, Default)]
pub(crate) struct Tape {
    /// The rest. Whoever appends to it calls [`Tape::relieve`] now and then.
    pub tail: Vec<u8>,
    /// The length of `tail` at which there is something to do.
    due: usize,
    claim: Claim,
    written: Option<Box<Written>>,
}

/// The part of a tape that its reader has in memory.
#[derive(Debug)]
pub(crate) struct Window {
    start: u64,
    bytes: Vec<u8>,
    /// How much is read at a time.
    span: usize,
}

impl Window {
    pub fn of(span: usize) -> Window {
        Window { start: 0, bytes: Vec::new(), span }
    }

    /// For a pass from start to end.
    pub fn wide() -> Window {
        Window::of(BUFFER_BYTES)
    }
}

impl Tape {
    #[inline]
    fn written_len(&self) -> u64 {
        self.written.as_ref().map_or(0, |written| written.len)
    }

    #[inline]
    pub fn len(&self) -> u64 {
        self.written_len() + self.tail.len() as u64
    }

    /// Empties it, and keeps its buffer.
    pub fn clear(&mut self) {
        self.tail.clear();
        (self.due, self.claim, self.written) = (0, Claim::default(), None);
    }

    #[inline(always)]
    pub fn is_due(&self) -> bool {
        self.tail.len() > self.due
    }

    /// Keeps it within the budget, while so many `tapes` are written side by side.
    #[inline]
    pub fn relieve(&mut self, tapes: usize) {
        if self.is_due() {
            let buffer = (BUFFERS_BYTES / tapes).clamp(SMALL, BUFFER_BYTES);
            self.settle();
            self.due = self.tail.len() + buffer;
            if self.written.is_some() {
                // It may have been long while it was held.
                self.tail.shrink_to(2 * self.due);
            }
        }
    }

    /// Appends `bytes`, and [relieves](Tape::relieve) it.
    pub fn extend(&mut self, bytes: &[u8], tapes: usize) {
        // Doubling would waste up to as much memory as the trace takes.
        if self.tail.capacity() - self.tail.len() < bytes.len() + 16 {
            self.tail.reserve_exact(bytes.len() + 16 + self.tail.len() / 8);
        }
        self.tail.extend_from_slice(bytes);
        self.relieve(tapes);
        // Parts that are worth a write of their own need no buffer, and this one may have been the last.
        if self.written.is_some() && bytes.len() >= SMALL {
            self.settle();
            self.tail.shrink_to_fit();
        }
    }

    /// Writes the tail to the file, unless all of the tape fits the budget.
    #[cold]
    pub fn settle(&mut self) {
        if self.written.is_none() && self.claim.grow_to(self.tail.len()) {
            return;
        }
        self.written = self.written.take().or_else(|| scratch::noting_failure(Written::new()));
        if self.written.as_mut().and_then(|written| scratch::noting_failure(written.append(&self.tail))).is_some() {
            self.tail.clear();
            self.claim = Claim::default();
        }
    }

    /// Its contents with no spare room. It is left empty, perhaps with its buffer.
    pub fn take(&mut self) -> Tape {
        let (tail, claim) = (take_exact(&mut self.tail).into(), std::mem::take(&mut self.claim));
        Tape { tail, due: std::mem::take(&mut self.due), claim, written: self.written.take() }
    }

    /// All its bytes with their part of the budget, if they are in memory.
    pub fn into_held(self) -> Result<(Box<[u8]>, Claim), Tape> {
        if self.written.is_none() { Ok((self.tail.into(), self.claim)) } else { Err(self) }
    }

    /// The bytes from `at` on: `least` of them or more, unless the tape ends before.
    ///
    /// # Panics
    /// If the system cannot read the scratch file.
    #[inline]
    pub fn view<'a>(&'a self, at: u64, least: usize, window: &'a mut Window) -> &'a [u8] {
        if let Some(offset) = at.checked_sub(self.written_len()) {
            return self.tail.get(offset as usize..).unwrap_or_default();
        }
        let end = self.len().min(at + least as u64);
        if at < window.start || end > window.start + window.bytes.len() as u64 {
            self.move_window(at..end, window);
        }
        &window.bytes[(at - window.start) as usize..]
    }

    /// The window starts a little earlier than is `wanted`, since a rollback goes back.
    #[cold]
    fn move_window(&self, wanted: Range<u64>, window: &mut Window) {
        let written = self.written.as_ref().expect("the start of the tape is wanted");
        window.start = wanted.start.saturating_sub(window.span as u64 / 8);
        let end = (window.start + window.span as u64).clamp(wanted.end, self.len());
        window.bytes.resize((end.min(written.len) - window.start) as usize, 0);
        for (at, part) in written.places(window.start, window.bytes.len()) {
            let result = written.shared.file.read_exact_at(&mut window.bytes[part], at);
            result.unwrap_or_else(|error| panic!("cannot read the scratch file of the trace: {error}"));
        }
        window.bytes.extend_from_slice(&self.tail[..end.saturating_sub(written.len) as usize]);
    }
}

#[test]
fn every_window_shows_what_was_appended_wherever_that_lies() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut tapes = [(); 3].map(|()| (Tape { written: Some(Written::new().unwrap()), ..Tape::default() }, Vec::new()));
    for _ in 0..600 {
        let (tape, plain) = &mut tapes[random.usize(..3)];
        let more = Vec::from_iter((0..random.usize(..400)).map(|_| random.u8(..)));
        tape.tail.extend(&more);
        plain.extend(more);
        tape.relieve(usize::MAX);
        let mut window = Window::of(random.usize(1..2000));
        for _ in 0..10 {
            let (at, least) = (plain.len() - random.usize(..=plain.len()) / random.usize(1..50), random.usize(1..900));
            let view = tape.view(at as u64, least, &mut window);
            assert!(plain[at..].starts_with(view) && view.len() >= least.min(plain.len() - at));
        }
    }
    for (tape, plain) in tapes {
        assert!(tape.len() == plain.len() as u64 && tape.tail.len() <= SMALL);
        assert!(tape.written.unwrap().extents.len() <= 1 + plain.len().ilog2() as usize);
    }
}
