//! The condition of a link at a given time, under faults and profiles.

use std::ops::Range;

use crate::profile::{NEVER, Time};
use crate::variation::{Damage, Variation, Variations};
use crate::{Hop, LinkClass, Platform};

/// A link as it is at some time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Condition {
    /// In bytes per second.
    pub bandwidth: f64,
    /// In seconds.
    pub latency: f64,
    /// Whether it carries anything.
    pub is_up: bool,
    /// Since when that is so.
    pub since: Time,
    /// When it may next change.
    pub until: Time,
}

impl Condition {
    /// A link that is as its class says, at all times.
    #[inline]
    pub fn nominal(class: &LinkClass) -> Condition {
        Condition { bandwidth: class.bandwidth, latency: class.latency, is_up: true, since: 0, until: NEVER }
    }
}

impl Platform {
    /// Whether any link ever differs from its class.
    #[inline]
    pub fn links_vary(&self) -> bool {
        !(self.variations.by_class.is_empty() && self.variations.by_link.is_empty())
    }

    /// What the `[[fault]]` tables do, if they hit anything.
    pub fn damage(&self) -> Option<Damage> {
        Some(self.variations.damage).filter(|&damage| damage != Damage::default())
    }

    /// The span around `time` in which no link is cut, and so no [detour](Self::reroute) changes.
    pub fn between_cuts(&self, time: Time) -> Range<Time> {
        let (past, coming) = self.variations.cuts.split_at(self.variations.cuts.partition_point(|&cut| cut <= time));
        past.last().copied().unwrap_or(0)..coming.first().copied().unwrap_or(NEVER)
    }

    /// The bytes that a link could carry in a span of time, if it were never cut.
    pub fn capacity(&self, hop: Hop, Range { start: mut time, end }: Range<Time>) -> f64 {
        let mut bytes = 0.0;
        while time < end {
            let Condition { bandwidth, until, .. } = self.condition(hop, time);
            bytes += bandwidth * (until.min(end) - time) as f64 / 1e12;
            time = until;
        }
        bytes
    }

    /// The [`Condition::is_up`] of a link at `time`.
    #[inline]
    pub fn is_up(&self, hop: Hop, time: Time) -> bool {
        let state = self.variation(hop).and_then(|variation| variation.state.as_ref());
        state.is_none_or(|state| state.at(time).0 != Some(0.0))
    }

    #[inline]
    fn variation(&self, hop: Hop) -> Option<&Variation> {
        let Variations { by_class, by_link, fates, .. } = &self.variations;
        match by_link.get(hop) {
            0 => by_class.get(&hop.class),
            fate => Some(&fates[fate as usize]),
        }
    }

    /// A link at `time`.
    pub fn condition(&self, hop: Hop, time: Time) -> Condition {
        let nominal = Condition::nominal(&self.network.classes()[hop.class as usize]);
        let Some(variation) = self.variation(hop) else { return nominal };
        let [bandwidth, latency, state] = [&variation.bandwidth, &variation.latency, &variation.state]
            .map(|profile| profile.as_ref().map_or((None, 0..NEVER), |profile| profile.at(time)));
        Condition {
            bandwidth: bandwidth.0.unwrap_or(nominal.bandwidth),
            latency: latency.0.unwrap_or(nominal.latency),
            is_up: state.0 != Some(0.0),
            since: bandwidth.1.start.max(latency.1.start).max(state.1.start),
            until: bandwidth.1.end.min(latency.1.end).min(state.1.end),
        }
    }
}
