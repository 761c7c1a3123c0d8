//! The gaps between the calls of a rank, whichever threads make them.

use std::time::{Duration, Instant};

use super::meter::Shares;

/// Less computing between a poll that found nothing and the next poll is the loop around them, and no work.
const LOOP_TURN: Duration = Duration::from_micros(1);

/// What a replay repeats of a gap.
pub struct Spent {
    pub computing: Duration,
    pub sleeping: Duration,
}

pub struct Clock {
    started: Instant,
    /// When the program last got control back.
    resumed: Instant,
    polled_in_vain: bool,
    /// In all gaps so far.
    pub waited_for_a_core: Duration,
}

impl Clock {
    pub fn new(now: Instant) -> Clock {
        Clock { started: now, resumed: now, polled_in_vain: false, waited_for_a_core: Duration::ZERO }
    }

    /// The gap before a call that began at `entered`. `None` if another thread was in a call at that time.
    #[inline]
    pub fn spent(&mut self, entered: Instant, shares: Option<Shares>, is_poll: bool) -> Option<Spent> {
        let gap = entered.checked_duration_since(self.resumed)?;
        let mut spent = Spent { computing: gap, sleeping: Duration::ZERO };
        if let Some(Shares { computing, sleeping }) = shares {
            spent = Spent { computing: gap.mul_f64(computing), sleeping: gap.mul_f64(sleeping) };
            self.waited_for_a_core += gap.saturating_sub(spent.computing + spent.sleeping);
        }
        if is_poll && self.polled_in_vain && spent.computing < LOOP_TURN {
            spent.computing = Duration::ZERO;
        }
        Some(spent)
    }

    pub fn resume(&mut self, now: Instant, polled_in_vain: bool) {
        (self.resumed, self.polled_in_vain) = (now, polled_in_vain);
    }

    pub fn has_polled_in_vain(&self) -> bool {
        self.polled_in_vain
    }

    /// Up to the end of the last call.
    pub fn elapsed(&self) -> Duration {
        self.resumed - self.started
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_short_time_between_a_vain_poll_and_another_poll_is_dropped() {
        let computed = |in_vain, nanoseconds, is_poll| {
            let now = Instant::now();
            let mut clock = Clock::new(now);
            clock.resume(now, in_vain);
            clock.spent(now + Duration::from_nanos(nanoseconds), None, is_poll).unwrap().computing.as_nanos()
        };
        assert_eq!(computed(true, 999, true), 0);
        assert_eq!(computed(true, 1000, true), 1000);
        assert_eq!(computed(true, 999, false), 999);
        assert_eq!(computed(false, 999, true), 999);
    }
}
