//! Who acts, and where.

use std::ops::Range;

use pdes_core::time::{NEVER, Time};

/// Actors that run one layer. They are numbered from 0, and the layer tells their roles by that number.
pub struct Actors<L> {
    /// What each runs.
    pub layer: L,
    /// How many there are, with the [dormant](crate::Layer::is_dormant) ones.
    pub count: u32,
    /// The host of each, by its number in the platform. If it is empty, they fill the hosts in order, as few to a host as
    /// fit. An actor in a virtual machine is on the host of that.
    pub hosts: Vec<u32>,
    /// They are numbered from 0 as well.
    pub vms: Vec<Vm>,
    /// The run stops here, unless the actors have fallen idle before.
    pub until: Time,
}

impl<L> Actors<L> {
    /// With the default hosts and no virtual machine, until all are idle.
    pub fn new(layer: L, count: u32) -> Actors<L> {
        Actors { layer, count, hosts: Vec::new(), vms: Vec::new(), until: NEVER }
    }
}

/// A virtual machine. Each of its cores that has work competes for the host's cores as one actor would.
///
/// It migrates by *pre-copy*. A first round sends all its memory while it runs, and each further round sends what was
/// written during the one before. Once that would fit the `downtime`, it halts, and a last round sends the rest.
#[derive(Clone, Debug)]
pub struct Vm {
    /// Where it starts.
    pub host: u32,
    /// Those that run in it.
    pub actors: Range<u32>,
    /// Its actors share these equally.
    pub cores: u32,
    /// In bytes.
    pub memory: u64,
    /// The bytes of its memory that a flop makes dirty.
    pub dirtied_per_flop: f64,
    /// No more bytes than these are ever dirty.
    pub working_set: u64,
    /// In seconds, at the rate of the latest round.
    pub downtime: f64,
    /// After so many rounds it halts whatever is left, since it may write faster than the network sends.
    pub most_rounds: u32,
}

impl Vm {
    /// With one core and nothing that gets dirty. The working set of 90% and the downtime of 30 ms are SimGrid's
    /// defaults. It halts after 30 rounds at most.
    pub fn new(host: u32, actors: Range<u32>, memory: u64) -> Vm {
        let working_set = (memory as f64 * 0.9) as u64;
        Vm { host, actors, cores: 1, memory, dirtied_per_flop: 0.0, working_set, downtime: 0.03, most_rounds: 30 }
    }
}
