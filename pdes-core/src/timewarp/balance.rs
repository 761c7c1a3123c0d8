//! When to move LPs between the workers of a process, and over how many of them.
//!
//! Expected loads are a guess, and some stretches of a run have no parallelism at all. So the workers' useful
//! time is watched. If it is uneven, LPs are spread again by the events that they really had. If workers
//! mostly wait for one another, fewer are used, and more are tried again later. No result depends on this.

use std::ops::RangeInclusive;
use std::time::Duration;

use parking_lot::Mutex;

use crate::idle_shard::IdleShard;
use crate::layout::has_carrier;
use crate::load::{Pace, is_crowded, is_uneven, patience};
use crate::{Layout, Model};

/// Turns between two readings of a worker's useful time.
pub const METER_TURNS: u32 = 16;
/// The least time between two looks at the load. More is added for each LP, since a move touches them all.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(5);
const INTERVAL_PER_LP: Duration = Duration::from_nanos(1000);
/// A process whose workers are busy for less of their time than this may have too small a part of the model.
const BUSY_ENOUGH: f64 = 0.9;
const RETRY_INTERVALS: RangeInclusive<u32> = 4..=256;

/// What a worker has achieved.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// Time on steps that were not undone, roughly.
    pub useful: Duration,
    /// Time on sending and receiving. That of a process's first worker includes what it carries for the others.
    pub mail: Duration,
    pub events: u64,
}

impl Usage {
    fn and(self, other: Usage) -> Usage {
        Usage { useful: self.useful + other.useful, mail: self.mail + other.mail, events: self.events + other.events }
    }

    fn busy(&self) -> f64 {
        (self.useful + self.mail).as_secs_f64()
    }
}

/// A worker's usage since it was last read, on cache lines of its own.
#[derive(Default)]
#[repr(align(128))]
pub struct Meter(Mutex<Usage>);

impl Meter {
    pub fn add(&self, usage: Usage) {
        let mut total = self.0.lock();
        *total = total.and(usage);
    }
}

/// It reads no clock: times are those since any fixed moment.
pub struct Balancer {
    /// The workers that the process may use: no more than its cores can run at once.
    most: usize,
    /// Those of the run.
    processes: usize,
    interval: Duration,
    since: Duration,
    /// By worker, in the last interval.
    usages: Vec<Usage>,
    /// Intervals in a row with uneven load or too little gain.
    bad_intervals: u32,
    /// Intervals to wait before more workers are tried. It doubles each time that they are given up.
    retry_intervals: u32,
    intervals_to_retry: u32,
    /// The number of workers to go on with, once they have regrouped.
    decision: Option<usize>,
    /// Recent time, and what all workers have achieved in it.
    recent: (Duration, Usage),
}

impl Balancer {
    /// It starts at time zero.
    pub fn new(most: usize, lps: usize, processes: usize) -> Self {
        Balancer {
            most,
            processes,
            interval: (SHORTEST_INTERVAL + INTERVAL_PER_LP * lps as u32) * patience(processes),
            since: Duration::ZERO,
            usages: Vec::new(),
            bad_intervals: 0,
            retry_intervals: *RETRY_INTERVALS.start(),
            intervals_to_retry: 0,
            decision: None,
            recent: Default::default(),
        }
    }

    /// Starts to watch new workers, whose meters are at zero.
    pub fn watch(&mut self, now: Duration) {
        if self.decision.take().is_some() {
            // However often it is asked for, regrouping takes a small and shrinking part of the run.
            self.interval = (self.interval + self.interval / 4).max(2 * (now - self.since));
        }
        self.since = now;
    }

    /// Whether the workers should regroup.
    pub fn wants_regrouping(&mut self, now: Duration, meters: &[Meter]) -> bool {
        if self.decision.is_none() && now - self.since >= self.interval {
            let speedup = self.read(now, meters);
            self.decision = self.judge(speedup, &Vec::from_iter(self.usages.iter().map(Usage::busy)));
        }
        self.decision.is_some()
    }

    /// Ends an interval, and gives how many workers' useful work was done in it.
    pub fn read(&mut self, now: Duration, meters: &[Meter]) -> f64 {
        let elapsed = now - std::mem::replace(&mut self.since, now);
        self.usages = meters.iter().map(|meter| std::mem::take(&mut *meter.0.lock())).collect();
        let total = self.usages.iter().copied().fold(Usage::default(), Usage::and);
        self.recent = (self.recent.0 + elapsed, self.recent.1.and(total));
        total.useful.div_duration_f64(elapsed)
    }

    /// The number of workers that was decided on, and the time that each of the old workers' LPs has taken.
    pub fn new_work<M: Model>(&self, idle: &[IdleShard<M>]) -> (usize, Vec<u64>) {
        let all = self.usages.iter().copied().fold(Usage::default(), Usage::and);
        let cost = |usage: &Usage| if usage.events > 0 { usage.busy() / usage.events as f64 } else { 0.0 };
        let mut loads = Vec::new();
        for (part, usage) in idle.iter().zip(&self.usages) {
            // A worker with few events says little of what they cost.
            let ratio = Some(cost(usage) / cost(&all)).filter(|ratio| *ratio > 0.0).unwrap_or(1.0).clamp(0.25, 4.0);
            // Adding 1 makes LPs that have been idle so far spread evenly too.
            loads.extend(part.lps.iter().map(|lp| (64.0 * ratio * f64::from(lp.load)) as u64 + 1));
        }
        (self.decision.unwrap_or(idle.len()), loads)
    }

    /// How the process has fared lately.
    pub fn pace(&self) -> Pace {
        let (time, usage) = self.recent;
        let of_time = |seconds: f64| seconds / time.as_secs_f64().max(f64::MIN_POSITIVE);
        Pace { time, useful: of_time(usage.useful.as_secs_f64()), busy: of_time(usage.busy()), workers: self.most }
    }

    /// Whether the run should pause, so that it can get another `layout`.
    pub fn wants_review(&mut self, layout: &Layout, now: Duration) -> bool {
        let Layout { review_if_underused, review_after, .. } = *layout;
        review_after.is_some_and(|time| now >= time) || review_if_underused.is_some_and(|it| self.is_underused(it))
    }

    /// Whether the process has been short of work for a `period`. If it has had enough, a new period starts.
    fn is_underused(&mut self, period: Duration) -> bool {
        let is_due = self.recent.0 >= period;
        if is_due && self.pace().busy >= BUSY_ENOUGH * self.most as f64 {
            let (time, Usage { useful, mail, events }) = self.recent;
            self.recent = (time / 2, Usage { useful: useful / 2, mail: mail / 2, events: events / 2 });
            return false;
        }
        is_due
    }

    /// In the last interval each worker was `busy` so long, and together they did the work of `speedup` workers.
    fn judge(&mut self, speedup: f64, busy: &[f64]) -> Option<usize> {
        let (workers, stepping) = (busy.len(), &busy[usize::from(has_carrier(self.processes, busy.len()))..]);
        let mean = stepping.iter().sum::<f64>() / stepping.len() as f64;
        let uneven = stepping.iter().any(|&busy| is_uneven(busy, mean, self.processes));
        // Workers also wait for other processes, so they are judged as if the whole run fared as they do.
        let crowded = workers > 1 && is_crowded(workers * self.processes, speedup * self.processes as f64);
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
        let mut balancer = Balancer::new(4, 0, 1);
        let (uneven, slow) = ((1.2, &[9.0, 1.0, 1.0, 1.0][..]), (0.8, &[4.0, 4.0][..]));
        let seen = [(3.0, &[2.0; 16][..]), (3.4, &[9.0, 8.5, 9.0, 8.5]), uneven, uneven, uneven, slow, slow];
        let decisions = [Some(4), None, None, Some(4), Some(2), None, Some(1)];
        assert_eq!(seen.map(|(speedup, busy)| balancer.judge(speedup, busy)), decisions);
        assert_eq!((1..).find(|_| balancer.judge(1.0, &[9.0]) == Some(2)), Some(16));
        assert_eq!(balancer.judge(1.8, &[9.0, 9.0]), Some(4));
    }
}
