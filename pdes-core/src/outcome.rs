//! What a run gives back.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::LpId;
use crate::shard::Lp;
use crate::state::Memory;

/// What the engine did, over all processes. A timer that fires counts as an event.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Statistics {
    /// Events that are part of the result: the same on every layout.
    pub events_committed: u64,
    /// Events that were handled and then undone.
    pub events_rolled_back: u64,
    /// Times that GVT was established.
    pub gvt_rounds: u64,
    /// Times that LPs were moved between workers, in the process where that was most often.
    pub rebalances: u64,
    /// The most bytes that one worker held for undoing steps.
    pub peak_history_bytes: u64,
    /// The event loop, with the start of the LPs.
    pub wall: Duration,
}

impl Statistics {
    /// The part of all handled events that was undone.
    pub fn rollback_share(&self) -> f64 {
        self.events_rolled_back as f64 / (self.events_committed + self.events_rolled_back).max(1) as f64
    }

    /// The figures of two parts that ran side by side.
    pub(crate) fn beside(self, other: Statistics) -> Statistics {
        Statistics {
            events_committed: self.events_committed + other.events_committed,
            events_rolled_back: self.events_rolled_back + other.events_rolled_back,
            gvt_rounds: self.gvt_rounds.max(other.gvt_rounds),
            rebalances: self.rebalances.max(other.rebalances),
            peak_history_bytes: self.peak_history_bytes.max(other.peak_history_bytes),
            wall: self.wall.max(other.wall),
        }
    }

    /// The figures of two parts that ran one after the other.
    pub(crate) fn then(self, next: Statistics) -> Statistics {
        let (gvt_rounds, rebalances) = (self.gvt_rounds + next.gvt_rounds, self.rebalances + next.rebalances);
        Statistics { gvt_rounds, rebalances, wall: self.wall + next.wall, ..self.beside(next) }
    }
}

/// The end of a run, with the LPs of this process.
pub struct Outcome<S> {
    /// What the engine did.
    pub statistics: Statistics,
    pub(crate) first: LpId,
    pub(crate) shards: Vec<Vec<Lp<S>>>,
}

impl<S> Outcome<S> {
    /// The final state and arena of each of this process's LPs, in order.
    pub fn lps(&self) -> impl Iterator<Item = (LpId, &S, &Memory)> {
        (self.first..).zip(self.shards.iter().flatten()).map(|(id, lp)| (id, &lp.current.state, &lp.memory))
    }
}
