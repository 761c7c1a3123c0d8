//! How a thread has spent its time since its last call.
//!
//! Reading the kernel's counters costs system calls, so a short gap counts as computing without a reading. Whether a
//! gap will be short is not known when it starts, so every gap starts with a reading that is at most [`SHORT`] old.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use super::kernel::{self, Schedstat};
use super::workers::{Busiest, Workers};

/// Every sleep and every time slice is longer than this. A reading takes about a hundredth of it.
const SHORT: Duration = Duration::from_micros(50);
/// Two clocks that are read in a row differ by up to this many seconds. A thread that loses its core is away longer.
const JITTER: f64 = 1e-6;
/// How often a reading is tried, if the thread loses its core in the middle of it.
const ATTEMPTS: u32 = 3;

thread_local! {
    static READING: Cell<Option<Reading>> = const { Cell::new(None) };
    static STARTED: Cell<Option<Instant>> = const { Cell::new(None) };
    static WORKERS: RefCell<Workers> = RefCell::new(Workers::count());
}

/// The fractions of a gap. The rest of it was waiting for a core.
#[derive(Clone, Copy)]
pub struct Shares {
    pub computing: f64,
    pub sleeping: f64,
    /// The part of the computing that the thread did itself.
    running: f64,
}

/// The totals of a thread at one moment, with times in seconds.
#[derive(Clone, Copy)]
struct Reading {
    taken: Instant,
    running: f64,
    others_running: f64,
    queued: f64,
    times_blocked: i64,
}

impl Reading {
    fn take(last: Option<Reading>) -> Reading {
        let mut reading = Reading::attempt(last);
        for _ in 1..ATTEMPTS {
            if reading.taken.elapsed() < SHORT {
                break;
            }
            reading = Reading::attempt(last);
        }
        READING.set(Some(reading));
        reading
    }

    fn attempt(last: Option<Reading>) -> Reading {
        let (taken, running) = (Instant::now(), kernel::cpu_time_of_thread());
        let others_running = kernel::cpu_time_of_process() - running;
        // The other counters stand still for as long as the thread keeps its core.
        let (queued, times_blocked) = match last {
            Some(last) if last.time_away(taken, running) < JITTER => (last.queued, last.times_blocked),
            _ => (Schedstat::of_thread().unwrap_or_default().queued, kernel::times_blocked()),
        };
        Reading { taken, running, others_running, queued, times_blocked }
    }

    /// The time that the thread had no core, between this reading and a later one.
    fn time_away(&self, taken: Instant, running: f64) -> f64 {
        (taken - self.taken).as_secs_f64() - (running - self.running)
    }
}

/// Starts a gap, as the program gets control back from MPI. Returns that moment.
#[inline]
pub fn start() -> Instant {
    let (mut now, last) = (Instant::now(), READING.get());
    if last.is_none_or(|last| now > last.taken + SHORT) {
        if last.is_none() {
            // This takes the first count of the other threads.
            WORKERS.try_with(|_| ()).ok();
        }
        Reading::take(last);
        now = Instant::now();
    }
    STARTED.set(Some(now));
    now
}

/// Ends a gap, as the program calls MPI. `None` if all of it was computing, or if this is the thread's first call.
#[inline]
pub fn stop(now: Instant) -> Option<Shares> {
    shares(STARTED.get().filter(|&started| now > started + SHORT)?, now)
}

/// For how long the thread itself has run in the gap that it has just stopped, or before its first call.
pub fn running(stopped: Instant, shares: Option<Shares>) -> Duration {
    let Some(started) = STARTED.get() else { return Duration::from_secs_f64(kernel::cpu_time_of_thread()) };
    shares.map_or(stopped - started, |shares| (stopped - started).mul_f64(shares.running))
}

#[inline(never)]
fn shares(started: Instant, stopped: Instant) -> Option<Shares> {
    let before = READING.get()?;
    let after = Reading::take(Some(before));
    let away = Some(before.time_away(after.taken, after.running)).filter(|&away| away >= JITTER)?;

    let (gap, lead) = ((stopped - started).as_secs_f64(), (started - before.taken).min(SHORT).as_secs_f64());
    let running = (after.running - before.running - lead).clamp(0.0, gap);
    // A thread that never blocked can only have waited for a core. That holds without `schedstat` too, and for time
    // that a hypervisor took, which `schedstat` does not show.
    let blocked = if after.times_blocked > before.times_blocked { away - (after.queued - before.queued) } else { 0.0 };
    let blocked = blocked.clamp(0.0, gap - running);

    let of_others = after.others_running - before.others_running;
    let busiest = (blocked > 0.0 && of_others > 10.0 * JITTER)
        .then(|| WORKERS.try_with(|workers| workers.borrow_mut().busiest(of_others)).ok())
        .flatten();
    let (computing, sleeping) = busiest.map_or((running, blocked), |worker| with_worker(running, blocked, worker));
    Some(Shares { computing: (computing / gap).min(1.0), sleeping: sleeping / gap, running: running / gap })
}

/// The computing and the sleep of a thread that was `blocked`, and so may have been waiting for a `worker`.
///
/// Being blocked counts as sleep only while the worker was not ready to run. Waiting for the worker counts as
/// computing, less the time that the worker had no core. The computing is at least the worker's own CPU time.
fn with_worker(running: f64, blocked: f64, worker: Busiest) -> (f64, f64) {
    let waiting = (blocked.min(worker.running) - (worker.ready - worker.running)).max(0.0);
    ((running + waiting).max(worker.running), (blocked - worker.ready).max(0.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waiting_for_a_worker_is_computing_without_the_workers_wait_for_a_core() {
        let spent = |own, blocked, running, ready| with_worker(own, blocked, Busiest { running, ready });
        assert_eq!(spent(2.0, 1.0, 2.0, 2.0), (3.0, 0.0), "a barrier, with a core for each thread");
        assert_eq!(spent(2.0, 6.0, 2.0, 8.0), (2.0, 0.0), "four threads on one core");
        assert_eq!(spent(0.0, 8.0, 2.0, 8.0), (2.0, 0.0), "four workers on one core");
        assert_eq!(spent(0.0, 9.0, 2.0, 2.0), (2.0, 7.0), "a worker, and then a sleep");
    }
}
