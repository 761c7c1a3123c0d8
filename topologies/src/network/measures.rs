//! Figures that sum up a network: its parts, its diameter and its bisection bandwidth.

use serde::Serialize;

use super::link::LinkClass;

/// What is known of a quantity.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "is", content = "value", rename_all = "snake_case")]
pub enum Figure<T> {
    /// The quantity itself.
    Exactly(T),
    /// A lower bound.
    AtLeast(T),
    /// An upper bound.
    AtMost(T),
    /// Nothing.
    NotComputed,
}

/// A network in figures. A link counts once for both its directions, and a limiter is no link.
#[derive(Clone, Debug, PartialEq)]
pub struct Measures {
    /// Switches and routers that are not hosts.
    pub switches: u64,
    /// Each kind of link, with how many there are.
    pub links: Vec<(LinkClass, u64)>,
    /// The most links on a route between two different hosts.
    pub diameter: Figure<u32>,
    /// The least bandwidth, in bytes per second and one direction, of links whose removal parts half the hosts from
    /// the rest.
    pub bisection: Figure<f64>,
}

/// What a regular topology works out from its sizes.
pub(super) struct ClosedForm<'a> {
    pub hosts: u64,
    pub switches: u64,
    /// How many links of each class there are, before they are multiplied by their cables. The first class is that of
    /// the ordinary links.
    pub links: Vec<(&'a LinkClass, u64)>,
    /// It need only be right for a network of several hosts.
    pub diameter: u32,
    /// The bandwidth of a real cut, which is an upper bound, and whether a lower bound shows that none is narrower.
    pub bisection: (f64, bool),
}

impl ClosedForm<'_> {
    pub fn measures(self, has_limiters: bool) -> Measures {
        let ClosedForm { hosts, switches, links, diameter, bisection: (bandwidth, is_exact) } = self;
        let bisection = match hosts {
            1 => Figure::Exactly(0.0),
            // Fat pipes put no bound on the sum of their flows.
            _ if links[0].0.fatpipe => Figure::NotComputed,
            _ if is_exact && !has_limiters => Figure::Exactly(bandwidth),
            _ => Figure::AtMost(bandwidth),
        };
        let links = links
            .into_iter()
            .filter(|link| link.1 > 0)
            .map(|(class, count)| (class.clone(), count * u64::from(class.cables)))
            .collect();
        Measures { switches, links, diameter: Figure::Exactly(if hosts > 1 { diameter } else { 0 }), bisection }
    }
}
