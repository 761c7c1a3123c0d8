//! What a run is told, and what other threads can see of it while it lasts.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::activity::Beacons;
use crate::allowance::Allowance;
use crate::load::Pace;
use crate::output::Records;
use crate::time::{Key, NEVER, Time};
use crate::{LpId, MemoryGauge, Output};

/// Where a run stops, and how far it has come. Another thread may watch it.
#[derive(Debug)]
pub struct Run {
    pub(crate) end: Time,
    position: Mutex<Position>,
    is_interrupted: AtomicBool,
    is_held_back: AtomicBool,
    events: AtomicU64,
    work: AtomicU64,
    pub(crate) beacons: Beacons,
    /// That of this process, up to the last pause.
    pub(crate) pace: Mutex<Pace>,
    gauge: Option<Arc<dyn MemoryGauge>>,
    pub(crate) output: Option<Output>,
}

/// A recent step that will not be rolled back.
#[derive(Clone, Copy, Debug, Default)]
pub struct Position {
    /// Its time.
    pub time: Time,
    /// The events without delay that led to it.
    pub hops: u32,
    /// Its LP.
    pub lp: LpId,
    /// Another process that has kept this one waiting for a second or more.
    pub awaited: Option<Awaited>,
}

/// What is awaited from a process, with its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// Its part in GVT. It hangs, or waits likewise.
    Report(usize),
    /// The new GVT, which any process may be holding up.
    Verdict(usize),
}

impl Run {
    /// A run that ends when no event is left.
    pub fn to_completion() -> Run {
        Run::until(NEVER)
    }

    /// A run that leaves events at `end` and later unhandled.
    pub fn until(end: Time) -> Run {
        Run {
            end,
            position: Mutex::default(),
            is_interrupted: AtomicBool::new(false),
            is_held_back: AtomicBool::new(false),
            events: AtomicU64::new(0),
            work: AtomicU64::new(0),
            beacons: Beacons::default(),
            pace: Mutex::default(),
            gauge: None,
            output: None,
        }
    }

    /// A run that allocates no more than `gauge` has room for. When it needs more, it pauses and
    /// [says so](crate::Paused::lacks_memory).
    pub fn within(self, gauge: Arc<dyn MemoryGauge>) -> Run {
        Run { gauge: Some(gauge), ..self }
    }

    /// A run that gives `output` the records that the LPs of this process [emit](crate::Context::emit).
    pub fn with_output(self, output: Output) -> Run {
        Run { output: Some(output), ..self }
    }

    /// Takes those of a worker's `records` whose steps are before `committed`, and then delivers all that are before
    /// `complete`. No worker of this process may still hold a record from before `complete`.
    pub(crate) fn commit_records(&self, records: &mut Option<Records>, committed: Key, complete: Key) {
        if let Some((output, records)) = self.output.as_ref().zip(records.as_mut()) {
            output.commit(records.take_before(committed), complete);
        }
    }

    /// Once the workers have stopped, delivers the committed records that are before `end`, and drops the others.
    pub(crate) fn flush_records(&self, end: Key) {
        self.output.iter().for_each(|output| output.flush(end));
    }

    pub(crate) fn allowance(&self) -> Allowance {
        Allowance::new(self.gauge.clone())
    }

    /// A recent simulated time that will not be rolled back.
    pub fn time(&self) -> Time {
        self.position().time
    }

    /// Where the run stands.
    pub fn position(&self) -> Position {
        *self.position.lock()
    }

    /// Notes that the run has reached `key`. If several workers are there, one that awaits a report is believed first:
    /// it names the process that is late, while one that awaits the verdict only knows who will pass it on.
    pub(crate) fn stand_at(&self, key: Key, awaited: Option<Awaited>) {
        let mut position = self.position.lock();
        let place = (key.time, key.depth(), key.lp());
        match place.cmp(&(position.time, position.hops, position.lp)) {
            std::cmp::Ordering::Greater if key != Key::END => {
                *position = Position { time: place.0, hops: place.1, lp: place.2, awaited }
            }
            std::cmp::Ordering::Equal if !matches!(position.awaited, Some(Awaited::Report(_))) => {
                position.awaited = awaited.or(position.awaited)
            }
            _ => {}
        }
    }

    /// Asks all processes to [pause](crate::Progress::Paused) soon. The run may end first.
    pub fn interrupt(&self) {
        self.is_interrupted.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.is_interrupted.load(Ordering::Relaxed)
    }

    pub(crate) fn take_interruption(&self) -> bool {
        self.is_interrupted.swap(false, Ordering::Relaxed)
    }

    /// While memory is short, this process speculates so little that it needs next to none for that.
    pub fn hold_back(&self, is_short: bool) {
        self.is_held_back.store(is_short, Ordering::Relaxed);
    }

    pub(crate) fn is_held_back(&self) -> bool {
        self.is_held_back.load(Ordering::Relaxed)
    }

    /// Roughly the events that this process has handled.
    pub fn events(&self) -> u64 {
        self.events.load(Ordering::Relaxed)
    }

    /// Roughly the sum of [`Context::progressed`](crate::Context::progressed) in this process.
    pub fn work(&self) -> u64 {
        self.work.load(Ordering::Relaxed)
    }
}

/// What one worker has added to a [`Run`]'s totals.
#[derive(Default)]
pub(crate) struct Shown {
    events: u64,
    work: u64,
}

impl Shown {
    /// Events between two updates.
    const INTERVAL: u64 = 1 << 12;

    /// Brings the run up to date with the worker's totals, now and then, and says whether it did.
    #[inline]
    pub fn update(&mut self, run: &Run, events: u64, work: u64) -> bool {
        let is_due = events >= self.events + Shown::INTERVAL;
        if is_due {
            run.events.fetch_add(events - self.events, Ordering::Relaxed);
            run.work.fetch_add(work.wrapping_sub(self.work), Ordering::Relaxed);
            *self = Shown { events, work };
        }
        is_due
    }
}
