//! When the cores of one host are free, as far as a plan has come.

use std::collections::{BTreeSet, VecDeque};

use pdes_core::time::Time;

/// How many of the idle stretches between its tasks a host remembers.
const MOST_GAPS: usize = 64;

/// A core that is idle from `since` until a task that is planned, or for good.
#[derive(Clone, Copy, PartialEq)]
pub struct Idle {
    pub core: u32,
    pub since: Time,
    until: Option<Time>,
}

pub struct Cores {
    /// The end of the last task of each core that has one, and that core. If some core has none, one such is here too.
    ends: BTreeSet<(Time, u32)>,
    /// The cores that are in `ends`, and all.
    listed: u32,
    count: u32,
    gaps: VecDeque<Idle>,
}

impl Cores {
    pub fn new(count: u32) -> Cores {
        Cores { ends: [(0, 0)].into(), listed: 1, count, gaps: VecDeque::new() }
    }

    /// From when on some core has nothing more to do.
    pub fn first_free(&self) -> Time {
        self.ends.first().map_or(0, |end| end.0)
    }

    /// Where a task that is `ready` then starts soonest. Only with a `length` may it go between other tasks.
    pub fn find(&self, ready: Time, length: Option<Time>) -> Idle {
        // Of the cores that are free in time, the last to be so wastes least.
        let end = self.ends.range(..=(ready, u32::MAX)).next_back().or(self.ends.first());
        let after_all = end.map(|&(since, core)| Idle { core, since, until: None }).expect("a host has a core");
        let fits = |gap: &Idle| length.is_some_and(|it| Some(gap.since.max(ready).saturating_add(it)) <= gap.until);
        self.gaps
            .iter()
            .copied()
            .filter(fits)
            .chain([after_all])
            .min_by_key(|it| it.since.max(ready))
            .unwrap_or(after_all)
    }

    /// Puts a task into a stretch that was just [found](Self::find).
    pub fn take(&mut self, idle: Idle, start: Time, end: Time) {
        if idle.until.is_some() {
            self.gaps.retain(|gap| *gap != idle);
        } else {
            self.ends.remove(&(idle.since, idle.core));
            self.ends.insert((end, idle.core));
            if idle.core + 1 == self.listed && self.listed < self.count {
                self.ends.insert((0, self.listed));
                self.listed += 1;
            }
        }
        let left = [Idle { until: Some(start), ..idle }, Idle { since: end, ..idle }];
        self.gaps.extend(left.into_iter().filter(|gap| gap.until > Some(gap.since)));
        self.gaps.drain(..self.gaps.len().saturating_sub(MOST_GAPS));
    }
}
