//! How links change over time.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::Hop;
use crate::profile::{Profile, Time};

/// What makes a link differ from its class.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Variation {
    /// In bytes per second.
    pub bandwidth: Option<Arc<Profile>>,
    /// In seconds.
    pub latency: Option<Arc<Profile>>,
    /// 0 while the link is down, else 1.
    pub state: Option<Arc<Profile>>,
}

/// The links that vary.
#[derive(Clone, Debug, Default)]
pub(crate) struct Variations {
    /// A `<link>` of SimGrid's is a class of its own.
    pub by_class: FxHashMap<u32, Variation>,
    /// The faults of a TOML file.
    pub by_link: ByLink,
    /// What the numbers in `by_link` stand for. The first is a link that no fault hits.
    pub fates: Vec<Variation>,
    /// When those cut a link, in order.
    pub cuts: Vec<Time>,
    pub damage: Damage,
}

/// A number for each link, which is 0 until it is set. Only blocks with such a link take room.
#[derive(Clone, Debug, Default)]
pub(crate) struct ByLink(Vec<Vec<u32>>);

impl ByLink {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn get(&self, Hop { block, link, .. }: Hop) -> u32 {
        self.0.get(block as usize).and_then(|links| links.get(link as usize)).copied().unwrap_or(0)
    }

    pub fn set(&mut self, Hop { block, link, .. }: Hop, number: u32) {
        self.0.resize_with(self.0.len().max(block as usize + 1), Vec::new);
        let links = &mut self.0[block as usize];
        links.resize(links.len().max(link as usize + 1), 0);
        links[link as usize] = number;
    }
}

/// How much the faults of a platform hit, sooner or later. A link counts once for both directions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Damage {
    /// The links that are slowed, and never cut.
    pub slowed: usize,
    /// The links that are cut.
    pub cut: usize,
    /// The hosts that are slowed.
    #[serde(skip_serializing_if = "is_zero")]
    pub slowed_hosts: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Such as `2 links slowed, 1 cut, 3 hosts slowed`.
impl std::fmt::Display for Damage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let links = format!("{} slowed, {} cut", units::counted(self.slowed as u64, "link"), units::grouped(self.cut));
        let hosts = format!("{} slowed", units::counted(self.slowed_hosts as u64, "host"));
        match (self.slowed + self.cut, self.slowed_hosts) {
            (_, 0) => f.write_str(&links),
            (0, _) => f.write_str(&hosts),
            _ => write!(f, "{links}, {hosts}"),
        }
    }
}
