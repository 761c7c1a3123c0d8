//! Simulated time, and the order in which steps happen.

use serde::{Deserialize, Serialize};

use crate::LpId;

/// An instant or a delay in picoseconds. The range is 213 days.
pub type Time = u64;

/// One second.
pub const SECOND: Time = 1_000_000_000_000;

/// Later than any instant. As a timer it means none; as an event's time, that time has overflowed.
pub const NEVER: Time = Time::MAX;

/// The nearest time to `seconds`, or [`NEVER`] if it is out of range.
#[inline]
pub fn from_seconds(seconds: f64) -> Time {
    whole(seconds * SECOND as f64 + 0.5)
}

/// The whole part of a number of `picoseconds`: 0 if it is negative, [`NEVER`] if it is out of range.
#[inline]
pub fn whole(picoseconds: f64) -> Time {
    // Converting to a signed integer is one instruction, and to an unsigned one a dozen.
    if (0.0..9e18).contains(&picoseconds) { picoseconds as i64 as Time } else { whole_out_of_range(picoseconds) }
}

#[cold]
fn whole_out_of_range(picoseconds: f64) -> Time {
    picoseconds as Time
}

/// `time` in seconds.
pub fn to_seconds(time: Time) -> f64 {
    time as f64 / SECOND as f64
}

/// The place of a step in the total order: by time, then by the number of zero-delay hops that led to it
/// within that instant, then by LP. All three are facts of the model, so no layout can change the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Key {
    #[serde(with = "postcard::fixint::le")]
    pub time: Time,
    #[serde(with = "postcard::fixint::le")]
    pub depth_and_lp: u64,
}

impl Key {
    pub const FIRST: Key = Key::new(0, 0, 0);
    pub const END: Key = Key::new(NEVER, u32::MAX, LpId::MAX);

    #[inline]
    pub const fn new(time: Time, depth: u32, lp: LpId) -> Key {
        Key { time, depth_and_lp: (depth as u64) << 32 | lp as u64 }
    }

    #[inline]
    pub fn depth(self) -> u32 {
        (self.depth_and_lp >> 32) as u32
    }

    #[inline]
    pub fn lp(self) -> LpId {
        self.depth_and_lp as LpId
    }

    /// The first key of this time and depth. Steps of one wave cannot cause one another.
    #[inline]
    pub fn wave(self) -> Key {
        Key::new(self.time, self.depth(), 0)
    }

    /// The first key after this wave.
    pub fn next_wave(self) -> Key {
        Key::new(self.time, self.depth().saturating_add(1), 0)
    }

    /// As one number, so that a comparison needs no branch.
    #[inline]
    fn number(self) -> u128 {
        u128::from(self.time) << 64 | u128::from(self.depth_and_lp)
    }
}

impl Ord for Key {
    #[inline]
    fn cmp(&self, other: &Key) -> std::cmp::Ordering {
        self.number().cmp(&other.number())
    }
}

impl PartialOrd for Key {
    #[inline]
    fn partial_cmp(&self, other: &Key) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }

    #[inline]
    fn lt(&self, other: &Key) -> bool {
        self.number() < other.number()
    }
}
