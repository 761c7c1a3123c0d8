//! When to move LPs between the workers of a process, and over how many of them.
//!
//! Expected loads are a guess, and some stretches of a run have no parallelism at all. So the workers' useful
//! time is watched. If it is uneven, LPs are spread again by the events that they really had. If workers
//! mostly wait for one another, fewer are used, and more are tried again later. No result depends on this.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The least time between two looks at the load. More is added for each LP, since a move touches them all.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(5);
const INTERVAL_PER_LP: Duration = Duration::from_nanos(1000);
/// The load is uneven when the busiest worker has this many times the mean.
const UNEVEN: f64 = 1.25;
const RETRY_INTERVALS: RangeInclusive<u32> = 4..=256;

/// What a worker has achieved.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// Time on steps that were not undone, roughly.
    pub time: Duration,
    pub events: u64,
}

/// A worker's usage since it was last read, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
pub struct Meter(Mutex<Usage>);

impl Meter {
    pub fn add(&self, usage: Usage) {
        let mut total = self.0.lock();
        *total = Usage { time: total.time + usage.time, events: total.events + usage.events };
    }
}

pub struct Balancer {
    /// The workers that the process may use: no more than its cores can run at once.
    most: usize,
    interval: Duration,
    since: Instant,
    /// Intervals in a row with uneven load or too little gain.
    bad_intervals: u32,
    /// Intervals to wait before more workers are tried. It doubles each time that they are given up.
    retry_intervals: u32,
    intervals_to_retry: u32,
    /// The number of workers to go on with, once the run has paused.
    pub decision: Option<usize>,
}

impl Balancer {
    pub fn new(most: usize, lps: usize) -> Self {
        let interval = SHORTEST_INTERVAL + INTERVAL_PER_LP * lps as u32;
        Balancer {
            most,
            interval,
            since: Instant::now(),
            bad_intervals: 0,
            retry_intervals: *RETRY_INTERVALS.start(),
            intervals_to_retry: 0,
            decision: None,
        }
    }

    /// Starts to watch workers whose meters are at zero, after a pause or at the start of the run.
    pub fn watch(&mut self, after_pause: bool) {
        if after_pause {
            // Whichever process asks for them, and however often, pauses take a small and shrinking part of the run.
            let cost = if self.decision.is_some() { self.since.elapsed() } else { Duration::ZERO };
            self.interval = (self.interval + self.interval / 4).max(2 * cost);
        }
        (self.since, self.decision) = (Instant::now(), None);
    }

    /// Whether the run should pause, for the sake of `decision`.
    pub fn wants_pause(&mut self, meters: &[Meter]) -> bool {
        let elapsed = self.since.elapsed();
        if self.decision.is_none() && elapsed >= self.interval {
            let usages: Vec<_> = meters.iter().map(|meter| std::mem::take(&mut *meter.0.lock())).collect();
            let speedup = usages.iter().map(|usage| usage.time).sum::<Duration>().div_duration_f64(elapsed);
            self.since = Instant::now();
            self.decision = self.judge(speedup, &usages.iter().map(|usage| usage.events).collect::<Vec<_>>());
        }
        self.decision.is_some()
    }

    /// In the last interval each worker kept `events`, and together they did the work of `speedup` workers.
    fn judge(&mut self, speedup: f64, events: &[u64]) -> Option<usize> {
        let (workers, total) = (events.len(), events.iter().sum::<u64>() as f64);
        let uneven = events.iter().any(|&events| events as f64 * workers as f64 > total * UNEVEN);
        let crowded = workers > 1 && speedup < 0.8 * (workers as f64).sqrt();
        // One bad interval may be the operating system's doing.
        self.bad_intervals = if uneven || crowded { self.bad_intervals + 1 } else { 0 };
        match self.bad_intervals {
            _ if workers > self.most => Some(self.most),
            0 if workers < self.most => {
                self.intervals_to_retry = self.intervals_to_retry.saturating_sub(1);
                (self.intervals_to_retry == 0).then(|| self.most.min(workers * 2))
            }
            0 => {
                self.retry_intervals = (self.retry_intervals - 1).max(*RETRY_INTERVALS.start());
                None
            }
            2 if uneven => Some(workers),
            2.. if crowded => {
                self.bad_intervals = 0;
                self.retry_intervals = (self.retry_intervals * 2).min(*RETRY_INTERVALS.end());
                self.intervals_to_retry = self.retry_intervals;
                Some(workers / 2)
            }
            _ => (self.bad_intervals % 4 == 2).then_some(workers),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn workers_are_evened_out_first_then_given_up_then_tried_again() {
        let mut balancer = Balancer::new(4, 0);
        let (uneven, slow) = ((1.2, &[9, 1, 1, 1][..]), (0.8, &[4, 4][..]));
        let seen = [(3.0, &[2; 16][..]), (3.4, &[9, 8, 9, 8]), uneven, uneven, uneven, slow, slow];
        let decisions = [Some(4), None, None, Some(4), Some(2), None, Some(1)];
        assert_eq!(seen.map(|(speedup, events)| balancer.judge(speedup, events)), decisions);
        assert_eq!((1..).find(|_| balancer.judge(1.0, &[9]) == Some(2)), Some(16));
        assert_eq!(balancer.judge(1.8, &[9, 9]), Some(4));
    }
}
