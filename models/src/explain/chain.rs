//! The critical path up to an instant: the longest chain of computations and messages that leads to it.

use bytemuck::{Pod, Zeroable};
use network::LinkNumber;
use pdes_core::time::Time;
use serde::{Deserialize, Serialize};

use super::{Cause, Split};

/// What a chain has spent on the network. Every message carries it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Path {
    pub(crate) latency: Time,
    pub(crate) transfer: Time,
    pub(crate) contention: Time,
}

/// The rarer details of a chain. In most runs at most one of sleep, window and link is in use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Trail {
    pub(crate) sleep: Time,
    /// The part of the transfer time in which the window set the rate or, with [`IS_STORAGE`], the time in storage. Few
    /// runs have either, so they share a word, and a chain that meets storage forgets the window.
    pub(crate) window: Time,
    /// A link at which the chain has waited.
    pub(crate) link: LinkNumber,
    /// The picoseconds by which that link leads the vote of [`Trail::waited`].
    pub(crate) lead: f32,
}

const IS_STORAGE: Time = 1 << 63;

/// When each stage of a transfer begins. A stage lasts until the next one begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Timetable {
    /// When the later of the send and the receive is called.
    pub ready: Time,
    /// When the bytes leave.
    pub start: Time,
    /// When the bytes would have arrived if no other message slowed them.
    pub due: Time,
}

impl Trail {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.sleep | self.window == 0 && self.link == LinkNumber::NONE
    }

    pub(crate) fn in_window(&self) -> Time {
        if self.window < IS_STORAGE { self.window } else { 0 }
    }

    #[inline]
    pub(crate) fn add_window(&mut self, time: Time) {
        if self.window < IS_STORAGE {
            self.window = self.window.saturating_add(time).min(IS_STORAGE - 1);
        }
    }

    fn in_storage(&self) -> Time {
        self.window.saturating_sub(IS_STORAGE)
    }

    pub(crate) fn add_storage(&mut self, time: Time) {
        self.window = self.window.max(IS_STORAGE).saturating_add(time);
    }

    /// Counts a wait at `link` in Boyer and Moore's majority vote. A link that holds more than half of all the
    /// waiting wins it, in whatever order the waits come.
    pub(crate) fn waited(&mut self, link: LinkNumber, time: Time) {
        if link == LinkNumber::NONE || time == 0 {
            return;
        }
        self.lead += if link == self.link { time as f32 } else { -(time as f32) };
        if self.lead < 0.0 {
            (self.link, self.lead) = (link, -self.lead);
        }
    }

    pub(crate) fn without_link(self) -> Trail {
        Trail { link: LinkNumber::NONE, lead: 0.0, ..self }
    }
}

/// A chain never waits for a late peer, since it follows that peer. So the time that is in neither part is computing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Chain {
    pub(crate) path: Path,
    pub(crate) trail: Trail,
}

impl Chain {
    /// This chain, cut so that it is no longer than `time`. That of a graph may include what another stream has begun.
    #[inline]
    pub(crate) fn within(mut self, time: Time) -> Chain {
        let (Path { latency, transfer, contention }, mut left) = (&mut self.path, time);
        for part in [contention, latency, transfer] {
            *part = left.min(*part);
            left -= *part;
        }
        self
    }

    /// The time by cause of a chain that ends at `end`, in a job that begins at `start`.
    pub(crate) fn split(self, start: Time, end: Time) -> Split {
        let (Path { latency, transfer, contention }, mut split) = (self.path, Split::default());
        (split[Cause::Latency], split[Cause::Transfer], split[Cause::Contention]) = (latency, transfer, contention);
        split[Cause::BeforeStart] = start.min(end - split.total());
        split[Cause::Sleep] = self.trail.sleep.min(end - split.total());
        split[Cause::Storage] = self.trail.in_storage().min(end - split.total());
        split[Cause::Compute] = end - split.total();
        split
    }
}

#[test]
fn the_link_with_most_of_the_waiting_wins_in_any_order() {
    let mut waits = Vec::from_iter((2..40).map(|link| (link, 10)).chain([(99, 300)]).chain([(1, 1); 700]));
    for seed in 0..100 {
        fastrand::Rng::with_seed(seed).shuffle(&mut waits);
        let mut trail = Trail::default();
        waits.iter().for_each(|&(link, time)| trail.waited(LinkNumber(link), time));
        assert_eq!(trail.link, LinkNumber(1), "seed {seed}");
    }
}
