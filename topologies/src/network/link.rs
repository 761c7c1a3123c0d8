//! Kinds of link, and the links of a route.

/// What a set of alike links have in common.
#[derive(Clone, Debug, PartialEq)]
pub struct LinkClass {
    /// What the platform file calls these links.
    pub name: String,
    /// In bytes per second.
    pub bandwidth: f64,
    /// In seconds.
    pub latency: f64,
    /// Whether the bandwidth bounds each flow on its own, instead of their sum.
    pub fatpipe: bool,
    /// How many such links run side by side, or how many ports a host has. A message uses one of them.
    pub cables: u32,
}

impl LinkClass {
    /// A single cable whose flows share its bandwidth.
    pub fn new(name: impl Into<String>, bandwidth: f64, latency: f64) -> LinkClass {
        LinkClass { name: name.into(), bandwidth, latency, fatpipe: false, cables: 1 }
    }

    /// The bandwidth of all its cables.
    pub(crate) fn total(&self) -> f64 {
        self.bandwidth * f64::from(self.cables)
    }
}

/// One capacity constraint on a route: a direction of a split-duplex cable, a shared cable, or a limiter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Hop {
    /// The block that owns the link.
    pub block: u32,
    /// The link's index inside that block.
    pub link: u32,
    /// An index into [`Network::classes`](crate::Network::classes).
    pub class: u32,
}
