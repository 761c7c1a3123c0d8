//! A hash of results that does not depend on which process holds which.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The sum of a hash of each (owner, value) pair, so parts can be merged in any order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(u64);

impl Digest {
    /// That of one owner, whose value is a sequence.
    pub fn of(owner: u32, words: impl Iterator<Item = u64>) -> Digest {
        let mut digest = Digest::default();
        digest.add(owner, words.fold(1, |hash, word| scramble(hash ^ word).wrapping_add(1)));
        digest
    }

    pub(crate) fn add(&mut self, owner: u32, value: u64) {
        self.merge(Digest(scramble(scramble(u64::from(owner) + 1) ^ value)));
    }

    /// Adds all pairs of `other`.
    pub fn merge(&mut self, other: Digest) {
        self.0 = self.0.wrapping_add(other.0);
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

/// The output function of SplitMix64: one-to-one, and every bit affects all others.
#[inline]
pub(crate) fn scramble(value: u64) -> u64 {
    let value = (value ^ value >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ value >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ value >> 31
}
