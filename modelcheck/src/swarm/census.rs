//! How much of a space a swarm has seen, from how often its searches meet the same states.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The most states in the sample. A large space leaves at least half as many, which estimates its size to about 1%.
const MOST_SAMPLES: usize = 1 << 14;
/// Coverage is unknown unless this share of the states was seen again. Below it, the states seen again are mostly those
/// near the start, which all searches pass.
const LEAST_OVERLAP: f64 = 0.2;

/// How much a swarm saw.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    /// How many searches were started.
    pub searches: u64,
    /// The sum of their states.
    pub visits: u64,
    /// The number of distinct states. Above 16,384 it is estimated from a sample.
    pub states: u64,
    /// Their estimated share of all states; `None` if the searches overlap too little to tell, or a path did not
    /// fit in memory. It errs upwards: states that searches are unlikely to reach leave no trace in it.
    pub share: Option<f64>,
}

/// The states whose hash ends in `level` zeros, and how many searches saw each.
#[derive(Default, Serialize, Deserialize)]
pub struct Census {
    level: u32,
    sightings: FxHashMap<u64, u8>,
    searches: u64,
    visits: u64,
    /// Grows whenever a state of the sample is seen for the first time.
    pub discoveries: u64,
    /// A search turned back for lack of memory. All do so at about the same depth, so their overlap says nothing.
    pub is_cramped: bool,
}

impl Census {
    /// A search calls it once for each of its states.
    #[inline(always)]
    pub fn note(&mut self, hash: u64) {
        if hash.trailing_zeros() >= self.level {
            self.add(hash, 1);
        }
    }

    pub fn searched(&mut self, states: u64) {
        self.searches += 1;
        self.visits += states;
    }

    fn add(&mut self, hash: u64, times: u8) {
        let sightings = self.sightings.entry(hash).or_default();
        self.discoveries += u64::from(*sightings == 0);
        *sightings = sightings.saturating_add(times);
        if self.sightings.len() > MOST_SAMPLES {
            self.thin(self.level + 1);
        }
    }

    fn thin(&mut self, level: u32) {
        self.level = level;
        self.sightings.retain(|hash, _| hash.trailing_zeros() >= level);
    }

    pub fn merge(mut self, other: Census) -> Census {
        self.thin(self.level.max(other.level));
        for (hash, times) in other.sightings {
            if hash.trailing_zeros() >= self.level {
                self.add(hash, times);
            }
        }
        self.searches += other.searches;
        self.visits += other.visits;
        self.is_cramped |= other.is_cramped;
        self
    }

    /// Chao's estimate: the more states were seen once rather than twice, the more were not seen at all.
    pub fn coverage(&self) -> Coverage {
        let seen = |times| self.sightings.values().filter(|&&sightings| sightings == times).count() as f64;
        let (once, twice, all, searches) = (seen(1), seen(2), self.sightings.len() as f64, self.searches as f64);
        let unseen = (searches - 1.0) / searches * once * (once - 1.0) / (2.0 * (twice + 1.0));
        Coverage {
            searches: self.searches,
            visits: self.visits,
            states: ((self.sightings.len() as u64) << self.level).min(self.visits),
            share: (all - once >= LEAST_OVERLAP * all && all > 0.0 && !self.is_cramped).then(|| all / (all + unseen)),
        }
    }
}
