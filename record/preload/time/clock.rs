//! Measures the gaps of a rank: the time from the end of one call of MPI to the start of the next, on any thread.

use std::time::{Duration, Instant};

use super::meter::Shares;

/// Less computing than this between an empty poll and the next poll is taken for the loop around them, and is dropped.
const POLLING_LOOP: Duration = Duration::from_micros(1);

/// The parts of a gap that are recorded. The rest of it was waiting for a core.
#[derive(Default)]
pub struct Spent {
    pub computing: Duration,
    pub sleeping: Duration,
}

pub struct Clock {
    started: Instant,
    /// When the program last got control back.
    pub resumed: Instant,
    /// Whether the last call was a poll that found nothing.
    pub follows_empty_poll: bool,
    /// The sum over all gaps so far.
    pub waited_for_a_core: Duration,
}

impl Clock {
    pub fn new(now: Instant) -> Clock {
        Clock { started: now, resumed: now, follows_empty_poll: false, waited_for_a_core: Duration::ZERO }
    }

    /// The gap before a call that began at `entered`, with a `least` amount of computing. `None` if another
    /// thread's call has returned since.
    #[inline(always)]
    pub fn spent(&mut self, entered: Instant, shares: Option<Shares>, least: Duration, is_poll: bool) -> Option<Spent> {
        let gap = entered.checked_duration_since(self.resumed)?;
        let mut spent = Spent { computing: gap, sleeping: Duration::ZERO };
        if let Some(Shares { computing, sleeping, .. }) = shares {
            spent = Spent { computing: gap.mul_f64(computing), sleeping: gap.mul_f64(sleeping) };
            self.waited_for_a_core += gap.saturating_sub(spent.computing + spent.sleeping);
        }
        spent.computing = spent.computing.max(least);
        if is_poll && self.follows_empty_poll && spent.computing < POLLING_LOOP {
            spent.computing = Duration::ZERO;
        }
        Some(spent)
    }

    pub fn resume(&mut self, now: Instant, is_empty_poll: bool) {
        (self.resumed, self.follows_empty_poll) = (now, is_empty_poll);
    }

    /// The time from the start to the end of the last call.
    pub fn elapsed(&self) -> Duration {
        self.resumed - self.started
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_time_between_a_vain_poll_and_another_poll_is_dropped() {
        let computed = |is_empty, nanoseconds, is_poll| {
            let now = Instant::now();
            let mut clock = Clock::new(now);
            clock.resume(now, is_empty);
            clock
                .spent(now + Duration::from_nanos(nanoseconds), None, Duration::ZERO, is_poll)
                .unwrap()
                .computing
                .as_nanos()
        };
        assert_eq!(computed(true, 999, true), 0);
        assert_eq!(computed(true, 1000, true), 1000);
        assert_eq!(computed(true, 999, false), 999);
        assert_eq!(computed(false, 999, true), 999);
    }
}
