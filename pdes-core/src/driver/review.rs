//! When to move LPs between processes, and over how many of them.
//!
//! A process balances its own workers. If it is short of work all the same, the run pauses, and all processes judge
//! their paces alike. They even out their loads, or leave the run to fewer and try more again later. A move must be
//! worth its cost, which may be that of reading a trace again. No result depends on this.

use std::time::Duration;

use crate::Layout;
use crate::load::{Pace, is_crowded, is_uneven, patience};

/// The least time before a review. More is added for each LP of a process, since a pause touches them all.
const SHORTEST_PERIOD: Duration = Duration::from_millis(10);
const PERIOD_PER_LP: Duration = Duration::from_micros(2);
/// More processes are tried after this many times what the trial costs, doubled for each time that some were given up.
const RETRY_TRIALS: u32 = 4;
/// Below this speed-up the processes get no second chance.
const HOPELESS: f64 = 0.6;
/// From so many processes on, LPs move only if two reviews in a row find the same one busiest.
const MANY_PROCESSES: usize = 8;

pub struct Review {
    /// The fewest processes that may have workers, and the most that have a use and a core each.
    fewest: usize,
    most: usize,
    shortest: Duration,
    /// For how long a process must be short of work. It grows, so that pauses take a shrinking part of the run.
    period: Duration,
    was_crowded: bool,
    /// At the last review.
    busiest: Option<usize>,
    /// The time from the last move until more processes are tried, and what it is in costs of a trial.
    retry_after: Duration,
    retry_trials: u32,
}

impl Review {
    pub fn new(fewest: usize, most: usize, lps: usize) -> Review {
        let shortest = (SHORTEST_PERIOD + PERIOD_PER_LP * (lps / most) as u32) * patience(most);
        let (retry_after, retry_trials) = (Duration::ZERO, RETRY_TRIALS);
        Review {
            fewest,
            most,
            shortest,
            period: shortest,
            was_crowded: false,
            busiest: None,
            retry_after,
            retry_trials,
        }
    }

    /// From now on the run needs the memory of so many `processes`.
    pub fn keep(&mut self, processes: usize) {
        self.fewest = processes;
    }

    /// Tells `layout`, which has been in use for its `age`, when to pause.
    pub fn schedule(&self, layout: &mut Layout, age: Duration) {
        let may_change = (2..=self.most).contains(&layout.busy()) || layout.busy() > self.fewest;
        layout.review_if_underused = may_change.then_some(self.period);
        let retry = self.retry_after.saturating_sub(age).max(self.period);
        layout.review_after = (layout.busy() < self.most).then_some(retry);
    }

    /// The number of processes to spread the LPs over, if they should move. `paces` are of those that have had them for
    /// `age`, and the last move took `cost`.
    pub fn judge(&mut self, paces: &[Pace], age: Duration, cost: Duration) -> Option<usize> {
        if paces.iter().any(|pace| pace.time < self.period / 2) {
            return None;
        }
        self.period += self.period / 2;
        let (busy, with_cores) = (paces.len(), paces.len().min(self.most));
        let workers = paces[..with_cores].iter().map(|pace| pace.workers).sum();
        let speedup = paces.iter().map(|pace| pace.useful).sum();
        let is_crowded = busy > self.fewest && is_crowded(workers, speedup);
        let was_crowded = std::mem::replace(&mut self.was_crowded, is_crowded);
        // The run is taken to go on for as long again.
        let pays = |gain: f64| age.as_secs_f64() * gain >= cost.as_secs_f64();
        // A trial that fails is a move there and a move back.
        self.retry_after = (self.shortest + 2 * cost).saturating_mul(self.retry_trials);
        if is_crowded && (was_crowded || speedup < HOPELESS) && pays(1.0) {
            (self.period, self.was_crowded, self.retry_trials) =
                (self.shortest, false, self.retry_trials.saturating_mul(2));
            let enough = (2.0 * speedup * with_cores as f64 / workers as f64) as usize;
            return Some(enough.min(with_cores / 2).max(self.fewest));
        } else if !is_crowded && busy < self.most && age >= self.retry_after {
            self.period = self.shortest;
            return Some((2 * busy).min(self.most));
        }
        let mean = paces.iter().map(|pace| pace.busy).sum::<f64>() / workers as f64;
        let most = paces.iter().map(|pace| pace.busy / pace.workers as f64).fold(0.0, f64::max);
        // Among many, one is always in a busier phase, and a cut that suits this phase would spoil the next.
        let busiest = paces.iter().position(|pace| pace.busy / pace.workers as f64 == most);
        let lasts = std::mem::replace(&mut self.busiest, busiest) == busiest || busy < MANY_PROCESSES;
        // Processes that share a core cannot tell their loads from their times.
        (busy == with_cores && is_uneven(most, mean, busy) && lasts && pays(1.0 - mean / most)).then_some(busy)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(review: &mut Review, busy: &[f64], age_s: u64) -> Option<usize> {
        let pace = |&busy| Pace { time: Duration::from_secs(1), useful: busy, busy, workers: 1 };
        review.judge(&Vec::from_iter(busy.iter().map(pace)), Duration::from_secs(age_s), Duration::from_secs(1))
    }

    #[test]
    fn processes_are_evened_out_when_it_pays_then_given_up_then_tried_again() {
        let review = &mut Review::new(1, 4, 0);
        assert_eq!(judge(review, &[0.9, 0.88, 0.9, 0.85], 100), None);
        assert_eq!([2, 10].map(|age| judge(review, &[1.0, 0.5, 0.7, 0.6], age)), [None, Some(4)]);
        assert_eq!([5, 5].map(|age| judge(review, &[0.2; 4], age)), [None, Some(1)]);
        assert_eq!([15, 17].map(|age| judge(review, &[1.0], age)), [None, Some(2)]);
        assert_eq!(judge(review, &[0.2, 0.2], 2), Some(1));
        assert_eq!([31, 33].map(|age| judge(review, &[1.0], age)), [None, Some(2)]);
    }

    #[test]
    fn processes_that_share_cores_are_given_up_but_never_evened_out() {
        assert_eq!(judge(&mut Review::new(1, 2, 0), &[0.9, 0.1, 0.1, 0.1], 100), None);
        assert_eq!(judge(&mut Review::new(1, 2, 0), &[0.1; 4], 100), Some(1));
    }

    #[test]
    fn many_processes_are_evened_out_only_if_the_same_one_stays_much_busier() {
        let review = &mut Review::new(8, 8, 0);
        let mut with = |(process, busy): (usize, f64)| {
            let mut all = [0.5; 8];
            all[process] = busy;
            judge(review, &all, 100)
        };
        assert_eq!(
            [(1, 0.55), (1, 0.55), (2, 0.9), (3, 0.9), (3, 0.9)].map(&mut with),
            [None, None, None, None, Some(8)]
        );
    }

    #[test]
    fn no_fewer_are_used_than_the_model_needs() {
        assert_eq!(judge(&mut Review::new(3, 8, 0), &[0.01; 8], 9), Some(3));
        assert_eq!(judge(&mut Review::new(8, 8, 0), &[0.01; 8], 9), None);
    }
}
