//! Waiting for another thread or process without keeping a core from it.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// A shorter wait only yields. Waking from a sleep takes about a tenth of this.
const AWAKE: Duration = Duration::from_micros(500);
/// A sleep lasts this many times less than the wait so far, so it makes that wait little longer.
const WAIT_PER_SLEEP: u32 = 8;
const LONGEST_SLEEP: Duration = Duration::from_millis(4);

/// A yield that takes this long has gone to a program that keeps the core for its whole time slice. For a while, a
/// short wait then spins and a longer one sleeps, since a sleeper gets its core back sooner.
const LOST_SLICE: Duration = Duration::from_millis(1);
const WARY_FOR: Duration = Duration::from_millis(100);
const SPINNING: Duration = Duration::from_micros(20);

thread_local! {
    static LAST_LOST_SLICE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// The briefest way to let others run, for one who has `waited` only a little.
fn step_aside(waited: Duration) {
    let now = Instant::now();
    if LAST_LOST_SLICE.get().is_none_or(|lost| now - lost > WARY_FOR) {
        std::thread::yield_now();
        if now.elapsed() > LOST_SLICE {
            LAST_LOST_SLICE.set(Some(Instant::now()));
        }
    } else if waited > SPINNING {
        std::thread::sleep(SPINNING);
    }
}

/// One wait, from the first time that there was nothing to do.
#[derive(Default)]
pub struct Backoff(Option<Instant>);

impl Backoff {
    /// Lets others run before the next look.
    pub fn wait(&mut self) {
        let waited = self.0.get_or_insert_with(Instant::now).elapsed();
        match Backoff::sleep_after(waited) {
            Duration::ZERO => step_aside(waited),
            sleep => std::thread::sleep(sleep),
        }
    }

    /// How long one who has `waited` sleeps before the next look.
    pub fn sleep_after(waited: Duration) -> Duration {
        if waited < AWAKE { Duration::ZERO } else { (waited / WAIT_PER_SLEEP).min(LONGEST_SLEEP) }
    }

    /// Waits until `is_done`.
    pub fn until(mut is_done: impl FnMut() -> bool) {
        let mut backoff = Backoff::default();
        while !is_done() {
            backoff.wait();
        }
    }
}
