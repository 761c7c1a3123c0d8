//! One depth-first search that keeps a few bits a state.

use fastrand::Rng;

use super::path::Path;
use super::{Census, Shared};
use crate::Space;
use crate::space::scramble;

/// The clock is read after states of this many bytes.
const BYTES_PER_LOOK: u64 = 1 << 18;

#[derive(Clone, Copy)]
pub enum Order {
    Forward,
    Backward,
    Shuffled,
}

impl Order {
    /// The last of the `turns` is tried first.
    #[inline(always)]
    fn arrange(self, turns: &mut [u32], random: &mut Rng) {
        match self {
            Order::Forward => turns.reverse(),
            Order::Backward => {}
            Order::Shuffled => random.shuffle(turns),
        }
    }
}

/// What makes a search differ from the others.
pub struct Variant {
    pub seed: u64,
    pub bits: u64,
    pub bits_per_state: u32,
    pub order: Order,
    pub depth: usize,
    pub path_bytes: u64,
}

impl Variant {
    /// Gives the states that it saw, and the length of its longest path.
    pub(super) fn search<S: Space>(
        &self,
        space: &S,
        start: S::State,
        shared: &Shared,
        census: &mut Census,
    ) -> (u64, usize) {
        let mut table = vec![0; self.bits.div_ceil(64).max(1) as usize];
        let (mut path, mut random) = (Path::new(space, self.path_bytes), Rng::with_seed(self.seed));
        let (mut next, mut states, mut deepest, mut unclocked_bytes) = (start, 0, 0, 0);
        loop {
            let (fingerprint, bytes) = (space.fingerprint(&next), space.bytes(&next) as u64);
            if self.mark(&mut table, fingerprint as u64) {
                states += 1;
                census.note((fingerprint >> 64) as u64);
                let may_go_on = path.len() < self.depth && !path.is_full();
                census.is_cramped |= path.is_full();
                let arrange = |turns: &mut [u32]| self.order.arrange(turns, &mut random);
                if path.enter(next, may_go_on, arrange).is_err() && shared.found(fingerprint, path.route()) {
                    break;
                }
                deepest = deepest.max(path.len());
            }
            unclocked_bytes += bytes.max(64);
            if states >= shared.budget.states || unclocked_bytes >= BYTES_PER_LOOK && shared.is_over() {
                break;
            }
            unclocked_bytes %= BYTES_PER_LOOK;
            let Some(state) = path.advance(shared.budget) else { break };
            next = state;
        }
        census.searched(states);
        (states, deepest)
    }

    /// Says whether the state seems new. Its bits share a word, so that it costs one cache miss.
    #[inline(always)]
    fn mark(&self, table: &mut [u64], fingerprint: u64) -> bool {
        let hash = scramble(fingerprint ^ self.seed);
        let word = &mut table[((u128::from(hash) * table.len() as u128) >> 64) as usize];
        let bit = |index: u32| u64::from(index < self.bits_per_state) << (hash >> (6 * index) & 63);
        let (before, bits) = (*word, bit(0) | bit(1) | bit(2));
        *word |= bits;
        *word != before
    }
}
