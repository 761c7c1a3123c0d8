//! How far a worker may run ahead of GVT.
//!
//! The distance is counted in the worker's own uncommitted events, not in time: that suits any model's
//! time scale, and works inside an instant too. A short distance costs mail and waiting, and a long one
//! rollbacks, so it moves towards where the two cost the same. The step at GVT is always allowed, so GVT always advances.
//!
//! That alone does not end a run: a chain of cancelled events can hop between workers for ever, just ahead
//! of its anti-messages. So a worker that undoes nearly all it does stops speculating for a few steps.
//!
//! Among many workers that count fails: one with few events runs far ahead in time, and its cancellations flood the busy
//! ones that all wait for. So if the model has a lookahead, the window stays fixed, and a [`Reach`] in time moves instead.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::time::Duration;

use crate::time::{Key, Time};

/// One event in this many is remembered.
const STRIDE: usize = 8;
const MIN_WINDOW: usize = 2 * STRIDE;
const MAX_WINDOW: usize = 1 << 14;
/// Events between two changes of the window, at least.
const PERIOD: usize = 1024;
/// The window is right when overhead is this many times the part of the events that is undone. An undone step
/// costs about three, and about half of the overhead does not depend on the window.
const OVERHEAD_PER_WASTE: f64 = 6.0;
/// Bounds on the part of the events that may be undone. Past the upper one, a worker with time to spare would
/// harm the one that it is waiting for.
const TOLERATED_WASTE: RangeInclusive<f64> = 0.01..=0.08;
/// Events handled without speculation after a period in which nearly every step was undone.
const PAUSE: usize = 32;
/// From this many workers on, each has a reach and this window.
const MANY_WORKERS: usize = 8;
const WINDOW_BESIDE_REACH: usize = 1024;
/// Bounds on the reach. GVT is a round old, so below two lookaheads workers would wait to run steps that nothing can undo.
/// The upper bound is in what GVT advances in a round, or else in lookaheads.
const REACHES: RangeInclusive<f64> = 2.0..=8.0;
const ROUNDS_PER_CHANGE: u32 = 4;
/// The reach shrinks while a greater part of the events is undone. That is much, because the shortest reach of all
/// workers sets the pace of GVT.
const WASTE_WITHIN_REACH: f64 = 0.25;

/// How far beyond GVT a worker may run, in simulated time.
struct Reach {
    lookahead: f64,
    length: f64,
    /// GVT at the last change, and the rounds and events since then.
    since: Time,
    rounds: u32,
    handled: usize,
    undone: usize,
}

impl Reach {
    fn new(lookahead: f64) -> Reach {
        Reach { lookahead, length: 2.0 * REACHES.start() * lookahead, since: 0, rounds: 0, handled: 0, undone: 0 }
    }

    fn commit(&mut self, gvt: Time) {
        self.rounds += 1;
        if self.rounds == ROUNDS_PER_CHANGE {
            let stride = self.lookahead.max((gvt - self.since) as f64 / f64::from(self.rounds));
            let wasteful = self.undone as f64 > WASTE_WITHIN_REACH * self.handled as f64;
            let length = self.length * if wasteful { 0.8 } else { 1.25 };
            let length = length.clamp(REACHES.start() * self.lookahead, REACHES.end() * stride);
            *self = Reach { length, since: gvt, ..Reach::new(self.lookahead) };
        }
    }
}

pub struct Throttle {
    /// Bytes of history beyond which the worker only repeats steps that were undone, and runs no further ahead. At
    /// twice this it stops speculating.
    budget: usize,
    window: usize,
    /// Keys of sampled steps that GVT has not passed, in order.
    marks: VecDeque<Key>,
    /// Events handled and undone in this period.
    handled: usize,
    undone: usize,
    /// Recent time, and how much of it was not spent on steps.
    time: Duration,
    overhead: Duration,
    /// Events of the period that wait for GVT.
    paused: usize,
    reach: Option<Reach>,
}

impl Throttle {
    /// For one of about so many `workers`.
    pub fn new(budget: usize, workers: usize, lookahead: Time) -> Self {
        let reach = (workers >= MANY_WORKERS && lookahead > 0).then(|| Reach::new(lookahead as f64));
        let window = if reach.is_some() { WINDOW_BESIDE_REACH } else { 256 };
        let (time, overhead) = (Duration::ZERO, Duration::ZERO);
        Throttle { budget, window, reach, marks: VecDeque::new(), handled: 0, undone: 0, time, overhead, paused: 0 }
    }

    /// Events to handle between two looks at the mailbox.
    pub fn turn_length(&self) -> usize {
        (self.window / 32).clamp(STRIDE, 512)
    }

    /// The greatest key that may run now. `furthest` is the greatest that has run.
    pub fn limit(&self, gvt: Key, furthest: Key, history_bytes: usize) -> Key {
        let by_window = self.marks.get(self.window / STRIDE).copied().unwrap_or(Key::END);
        let by_time = |reach: &Reach| Key::new(gvt.time.saturating_add(reach.length as Time), 0, 0).max(gvt);
        let limit = by_window.min(self.reach.as_ref().map_or(Key::END, by_time));
        match history_bytes / self.budget {
            _ if self.handled < self.paused => gvt,
            0 => limit,
            1 => limit.min(furthest).max(gvt),
            _ => gvt,
        }
    }

    /// Notes a step of `events`, with its key if it may be undone.
    #[inline]
    pub fn handled(&mut self, events: usize, speculative: Option<Key>) {
        let marks = (self.handled % STRIDE + events) / STRIDE;
        self.handled += events;
        self.reach.iter_mut().for_each(|reach| reach.handled += events);
        if marks > 0 {
            self.mark(marks, speculative);
        }
    }

    pub fn undid(&mut self, events: usize) {
        self.undone += events;
        self.reach.iter_mut().for_each(|reach| reach.undone += events);
    }

    /// Notes that `overhead` of some `time` went on mail and on waiting.
    pub fn spent(&mut self, time: Duration, overhead: Duration) {
        self.time += time;
        self.overhead += overhead;
    }

    pub fn commit(&mut self, gvt: Key) {
        self.reach.iter_mut().for_each(|reach| reach.commit(gvt.time));
        self.marks.drain(..self.marks.partition_point(|&mark| mark < gvt));
    }

    fn mark(&mut self, marks: usize, key: Option<Key>) {
        for key in key.into_iter().cycle().take(marks) {
            if self.marks.back().is_none_or(|&last| last <= key) {
                self.marks.push_back(key);
            } else {
                self.marks.insert(self.marks.partition_point(|&mark| mark < key), key);
            }
        }
        if self.handled >= PERIOD.max(self.window) {
            self.adapt();
        }
    }

    fn adapt(&mut self) {
        let waste = self.undone as f64 / self.handled as f64;
        let overhead = self.overhead.as_secs_f64() / self.time.as_secs_f64().max(f64::MIN_POSITIVE);
        let wasteful = waste > (overhead / OVERHEAD_PER_WASTE).clamp(*TOLERATED_WASTE.start(), *TOLERATED_WASTE.end());
        if self.reach.is_none() {
            self.window =
                (if wasteful { self.window * 4 / 5 } else { self.window * 5 / 4 }).clamp(MIN_WINDOW, MAX_WINDOW);
        }
        self.paused = if waste > 0.875 { PAUSE } else { 0 };
        (self.handled, self.undone, self.time, self.overhead) = (0, 0, self.time / 2, self.overhead / 2);
    }
}

#[test]
fn among_many_workers_the_reach_in_time_follows_the_waste() {
    let reach_after = |workers, undone, stride: Time| {
        let mut throttle = Throttle::new(1, workers, 100);
        for round in 1..=100 {
            throttle.handled(10, None);
            throttle.undid(undone);
            throttle.commit(Key::new(round * stride, 0, 0));
        }
        throttle.limit(Key::FIRST, Key::FIRST, 0).time
    };
    assert_eq!([(5, 10), (0, 10), (0, 1000)].map(|(undone, stride)| reach_after(64, undone, stride)), [200, 800, 8000]);
    assert_eq!(reach_after(2, 5, 10), Key::END.time);
}
