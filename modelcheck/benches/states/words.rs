//! Every word of some length, built bit by bit.

use modelcheck::{Space, fingerprint_of_word};

pub struct Words {
    pub bits: u32,
    /// Whether bits are appended one after another, which makes a tree. Otherwise any bit that is clear may be set, as
    /// in the model that Spin's swarm was shown on, and many paths lead to each word.
    pub in_order: bool,
    /// Sorted. These words are faults.
    pub targets: Vec<u64>,
}

impl Space for Words {
    /// A one, then the bits so far.
    type State = u64;
    /// The bit to append, or the one to set.
    type Step = u64;
    type Fault = u64;

    fn start(&self) -> u64 {
        if self.in_order { 1 } else { 1 << self.bits }
    }

    #[inline]
    fn steps(&self, state: &u64, steps: &mut Vec<u64>) -> Result<(), u64> {
        if state >> self.bits == 0 {
            steps.extend_from_slice(&[0, 1]);
            return Ok(());
        }
        let word = state ^ 1 << self.bits;
        let mut clear = if self.in_order { 0 } else { word ^ ((1 << self.bits) - 1) };
        while clear != 0 {
            steps.push(1 << clear.trailing_zeros());
            clear &= clear - 1;
        }
        if self.targets.binary_search(&word).is_ok() { Err(word) } else { Ok(()) }
    }

    #[inline]
    fn after(&self, state: &u64, bit: &u64) -> u64 {
        state << u32::from(self.in_order) | bit
    }

    #[inline]
    fn fingerprint(&self, state: &u64) -> u128 {
        fingerprint_of_word(*state)
    }
}
