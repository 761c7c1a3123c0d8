//! What a run is told, and what it gives back.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::allowance::Allowance;
use crate::profile::{Beacons, TimeSplit};
use crate::shard::Lp;
use crate::state::Memory;
use crate::time::{Key, NEVER, Time};
use crate::{LpId, MemoryGauge};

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
    gauge: Option<Arc<dyn MemoryGauge>>,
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
            gauge: None,
        }
    }

    /// A run that allocates no more than `gauge` has room for. When it needs more, it pauses and
    /// [says so](crate::Paused::lacks_memory).
    pub fn within(self, gauge: Arc<dyn MemoryGauge>) -> Run {
        Run { gauge: Some(gauge), ..self }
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

    /// Of several workers, one that waits for a report says most.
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

    /// Adds what each worker of this process is doing now to `split`.
    pub fn sample(&self, split: &mut TimeSplit) {
        self.beacons.sample(split);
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

/// What the engine did, over all processes. A timer that fires counts as an event.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Statistics {
    /// Events that are part of the result: the same on every layout.
    pub events_committed: u64,
    /// Events that were handled and then undone.
    pub events_rolled_back: u64,
    /// Times that GVT was established.
    pub gvt_rounds: u64,
    /// Times that LPs were moved between workers.
    pub rebalances: u64,
    /// The most bytes that one worker held for undoing steps.
    pub peak_history_bytes: u64,
    /// The event loop, with the start of the LPs.
    pub wall: Duration,
}

impl Statistics {
    /// The part of all handled events that was undone.
    pub fn rollback_share(&self) -> f64 {
        self.events_rolled_back as f64 / (self.events_committed + self.events_rolled_back).max(1) as f64
    }

    /// The figures of two parts that ran side by side.
    pub(crate) fn beside(self, other: Statistics) -> Statistics {
        Statistics {
            events_committed: self.events_committed + other.events_committed,
            events_rolled_back: self.events_rolled_back + other.events_rolled_back,
            gvt_rounds: self.gvt_rounds.max(other.gvt_rounds),
            rebalances: self.rebalances.max(other.rebalances),
            peak_history_bytes: self.peak_history_bytes.max(other.peak_history_bytes),
            wall: self.wall.max(other.wall),
        }
    }

    /// The figures of two parts that ran one after the other.
    pub(crate) fn then(self, next: Statistics) -> Statistics {
        Statistics { gvt_rounds: self.gvt_rounds + next.gvt_rounds, wall: self.wall + next.wall, ..self.beside(next) }
    }
}

/// The end of a run, with the LPs of this process.
pub struct Outcome<S> {
    /// What the engine did.
    pub statistics: Statistics,
    pub(crate) first: LpId,
    pub(crate) shards: Vec<Vec<Lp<S>>>,
}

impl<S> Outcome<S> {
    /// The final state and arena of each of this process's LPs, in order.
    pub fn lps(&self) -> impl Iterator<Item = (LpId, &S, &Memory)> {
        (self.first..).zip(self.shards.iter().flatten()).map(|(id, lp)| (id, &lp.current.state, &lp.memory))
    }
}
