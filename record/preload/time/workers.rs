//! The other threads of a rank, for which the one that calls MPI may be waiting when it is blocked.
//!
//! To read each of them at every call would cost too much. So a gap knows only their CPU time together, and divides it
//! as it was divided between the last two counts.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::time::{Duration, Instant};

use super::kernel::{self, Schedstat};

/// A count is kept so long for each thread, which is some hundred times what the thread adds to its cost.
const LIFE_OF_A_COUNT: Duration = Duration::from_millis(1);

/// The most that any one worker has spent.
#[derive(Clone, Copy)]
pub struct Busiest {
    pub running: f64,
    /// Running, or waiting for a core.
    pub ready: f64,
}

pub struct Workers {
    counted: Instant,
    threads: BTreeMap<OsString, Schedstat>,
    /// Of them all, with those that have ended.
    cpu_time: f64,
    /// For each second of their CPU time.
    busiest: Busiest,
}

impl Workers {
    pub fn count() -> Workers {
        Workers {
            counted: Instant::now(),
            threads: Schedstat::of_other_threads(),
            cpu_time: kernel::cpu_time_of_process() - kernel::cpu_time_of_thread(),
            busiest: Busiest { running: 1.0, ready: 1.0 },
        }
    }

    /// In a gap that has just ended, and in which they have used `cpu_time` together.
    pub fn busiest(&mut self, cpu_time: f64) -> Busiest {
        // Waits for a core differ from gap to gap, and where they prevail, the run's own speed no longer matters.
        let is_crowded = self.busiest.ready > 2.0 * self.busiest.running;
        if is_crowded || self.counted.elapsed() > LIFE_OF_A_COUNT * (self.threads.len() as u32 + 1) {
            let now = Workers::count();
            *self = Workers { busiest: now.busiest_since(self).unwrap_or(self.busiest), ..now };
        }
        Busiest { running: self.busiest.running * cpu_time, ready: self.busiest.ready * cpu_time }
    }

    fn busiest_since(&self, before: &Workers) -> Option<Busiest> {
        let (mut most, mut of_the_living) = (Busiest { running: 0.0, ready: 0.0 }, 0.0);
        for (id, now) in &self.threads {
            let then = before.threads.get(id).copied().unwrap_or_default();
            let (running, queued) = ((now.running - then.running).max(0.0), (now.queued - then.queued).max(0.0));
            most = Busiest { running: most.running.max(running), ready: most.ready.max(running + queued) };
            of_the_living += running;
        }
        // Of the threads that have ended only the sum is left, so they count as one that never waited.
        let of_the_ended = (self.cpu_time - before.cpu_time - of_the_living).max(0.0);
        let all = of_the_living + of_the_ended;
        let share = |time: f64| time.max(of_the_ended) / all;
        (all > 0.0).then(|| Busiest { running: share(most.running), ready: share(most.ready) })
    }
}
