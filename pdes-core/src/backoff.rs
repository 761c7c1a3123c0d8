//! Waiting for another thread or process without keeping a core from it.

use std::time::{Duration, Instant};

/// A shorter wait only yields. Waking from a sleep takes about a tenth of this.
const AWAKE: Duration = Duration::from_micros(500);
/// A sleep lasts this many times less than the wait so far, so it makes that wait little longer.
const WAIT_PER_SLEEP: u32 = 8;
const LONGEST_SLEEP: Duration = Duration::from_millis(4);

/// One wait, from the first time that there was nothing to do.
#[derive(Default)]
pub struct Backoff(Option<Instant>);

impl Backoff {
    /// Lets others run before the next look.
    pub fn wait(&mut self) {
        match Backoff::sleep_after(self.0.get_or_insert_with(Instant::now).elapsed()) {
            Duration::ZERO => std::thread::yield_now(),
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
