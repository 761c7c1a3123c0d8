//! A regular network as switches and the cables between them, for naming its parts and for routing round faults.
//!
//! Faults and the ways round them assume what holds in every TOML file: that each direction of a cable is a link of
//! its own, and that there are no limiters.

use std::ops::Range;

use super::link::Hop;

/// A cable from a switch, or from a host's port, to a switch.
#[derive(Clone, Copy, Debug)]
pub struct Cable {
    /// The switch at its far end.
    pub to: u32,
    /// Its number among parallel ones.
    pub number: u32,
    /// The way there and the way back.
    pub hops: [Hop; 2],
}

/// The switches of a topology, numbered from 0, and their cables.
pub trait Graph {
    /// The number of switches.
    fn switches(&self) -> u32;

    /// What results and faults call a switch.
    fn switch_name(&self, switch: u32) -> String;

    /// Appends the cables from `switch` to switches.
    fn cables(&self, switch: u32, cables: &mut Vec<Cable>);

    /// The switch that a host's port leads to, with the link there and the link back. A host that is its own router has
    /// no such links.
    fn attachment(&self, host: u32, port: u16) -> (u32, Option<[Hop; 2]>);

    /// A range that has all the hosts with a port on `switch`. On a regular topology it has no others.
    fn hosts_on(&self, switch: u32) -> Range<u32>;

    /// A lower bound on the cables between two switches, which differs by at most 1 between neighbours and is the same
    /// both ways. It guides the search for a way round faults.
    fn least_distance(&self, _from: u32, _to: u32) -> u32 {
        0
    }

    /// The number of hosts in a dragonfly's group or in a fat-tree's pod.
    fn hosts_per_group(&self) -> Option<u32> {
        None
    }

    /// The switches of a group that a file can name.
    fn group_named(&self, _name: &str) -> Option<Range<u32>> {
        None
    }
}
