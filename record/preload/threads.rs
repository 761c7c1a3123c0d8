//! Makes one sequence of lines of the calls of a rank's threads, under `MPI_THREAD_MULTIPLE`.
//!
//! A replay of that sequence ends if each post stands where MPI made it, and each wait no earlier than MPI ended it. So:
//!
//! - a call that only posts holds [`ORDER`] until it is written;
//! - a call that only waits is written when it returns, as ever;
//! - a call that does both leaves a [`Post`]. If another thread comes in between, that writes the call's non-blocking
//!   form, and the call itself then writes a wait;
//! - a call that does both and has no non-blocking form is unmodelled if another thread's lines come in between.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::requests::Started;
use crate::time::meter::{self, Shares};

static ARE_FREE: AtomicBool = AtomicBool::new(false);
/// Locked before the recorder, and never while MPI may block.
static ORDER: Mutex<()> = Mutex::new(());
/// How many calls have written lines on their return.
static WRITES: AtomicU64 = AtomicU64::new(0);
static THREADS_SEEN: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static THREAD: u64 = THREADS_SEEN.fetch_add(1, SeqCst);
    /// [`Threads::recorded`] when this thread's last call returned.
    static RECORDED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// The requests of a call's non-blocking form. An exchange has two.
pub type Posted = [Option<Started>; 2];

/// Says that threads may call MPI at the same time from now on.
pub fn set_free() {
    ARE_FREE.store(true, SeqCst);
}

#[inline]
pub fn are_free() -> bool {
    ARE_FREE.load(SeqCst)
}

/// What a thread did between its last call and this one.
#[derive(Clone, Copy)]
pub struct Gap {
    pub thread: u64,
    pub entered: Instant,
    pub shares: Option<Shares>,
    running: Duration,
    recorded_before: Duration,
}

/// One thread's call, while it is under way.
pub struct Turn {
    pub gap: Gap,
    writes: u64,
    order: Option<MutexGuard<'static, ()>>,
}

impl Turn {
    /// It is boxed so that the calls of a program without threads stay small.
    #[inline(never)]
    pub fn begin(entered: Instant, shares: Option<Shares>) -> Box<Turn> {
        let (thread, running) = (THREAD.with(|&thread| thread), meter::running(entered, shares));
        let gap = Gap { thread, entered, shares, running, recorded_before: RECORDED.get() };
        Box::new(Turn { gap, writes: WRITES.load(SeqCst), order: None })
    }

    /// Keeps other threads from posting and from writing, and tells whether any has written since this was last asked.
    pub fn hold(&mut self) -> bool {
        self.order.get_or_insert_with(|| ORDER.lock().unwrap());
        let writes = WRITES.load(SeqCst);
        std::mem::replace(&mut self.writes, writes) != writes
    }

    pub fn release(&mut self) {
        self.order = None;
    }

    pub fn end(&self, threads: &Threads<impl Sized>, has_written: bool) {
        WRITES.fetch_add(has_written.into(), SeqCst);
        RECORDED.set(threads.recorded);
    }
}

/// A blocking call that is under way, and of which nothing is written yet.
pub struct Post<R> {
    pub gap: Gap,
    pub function: &'static str,
    /// Writes its non-blocking form with the recorder.
    pub write: Box<dyn FnOnce(&mut R) -> Posted + Send>,
}

/// What the recorder `R` keeps of all threads.
pub struct Threads<R> {
    pub unwritten: Option<Post<R>>,
    /// By thread, the blocking calls whose non-blocking form has been written.
    pub waiting: BTreeMap<u64, Posted>,
    /// The entry of `waiting` that belongs to the call which is being written.
    pub posted: Option<Posted>,
    /// Whether another thread has written lines during the call which is being written.
    pub is_overtaken: bool,
    /// All the computing and sleep so far.
    pub recorded: Duration,
    /// The thread whose call is being written.
    pub writer: u64,
    /// The thread that has made the last communicator, and whether that call waited for the other members.
    pub last_maker: Option<(u64, bool)>,
    /// Whether the lines `threads` and `overlap` have been written.
    pub are_several: bool,
    pub have_overlapped: bool,
}

impl<R> Threads<R> {
    pub fn new() -> Self {
        let (unwritten, waiting, posted, is_overtaken, recorded, are_several, have_overlapped) = Default::default();
        let (writer, last_maker) = (0, None);
        Threads { unwritten, waiting, posted, is_overtaken, recorded, writer, last_maker, are_several, have_overlapped }
    }

    /// How much of a thread's own computing the time that others have recorded meanwhile does not cover.
    pub fn uncovered(&self, gap: &Gap) -> Duration {
        gap.running.saturating_sub(self.recorded - gap.recorded_before)
    }
}
