//! The settings of a model that concern the network.

use topologies::{Loopback, Memory};

use crate::by_size::{Factors, Overhead};

/// What the platform file and the user have set. A network may ignore those that mean nothing to it, and holds any
/// further settings itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameters {
    /// Bytes added to every message.
    pub envelope: u64,
    /// In ascending order of size, and not empty.
    pub factors: Vec<Factors>,
    /// Added to the latency of a message between hosts.
    pub network_delay: Overhead,
    /// Added to the latency of a message inside a host.
    pub local_delay: Overhead,
    /// Messages inside a host never use the links, even if the platform states no shared memory.
    pub shared_memory: bool,
    /// A copy inside a host whose platform states nothing better.
    pub loopback: Loopback,
    /// The memory of every host, if the platform states it. Copies and reductions share its bandwidth.
    pub memory: Option<Memory>,
    /// The part of a flow's rate that loads the route back.
    pub cross_traffic: f64,
    /// Bounds a flow to this many bytes a round trip; 0 for no bound.
    pub window: u64,
    /// A flow's share is inversely proportional to its route's latency. Otherwise shares are equal.
    pub weighted: bool,
    /// For weights, the time to send this many bytes is added to each link's latency.
    pub weight_bytes: u64,
    /// Links play no part: every message takes a second, times the latency factor.
    pub constant: bool,
    /// The fair share of n flows may drift by n² times this part of itself before their other links hear of it.
    pub tolerance: f64,
    /// The seed of random draws, spread over all bits.
    pub salt: u64,
    /// The number that rank 0 has in those draws.
    pub first_rank: u32,
    /// Whether the bytes of every link must be counted, even of those that flows do not share.
    pub link_energy: bool,
    /// Whether hosts keep accounts, and so want to hear which link held a flow back, and when its route changes.
    pub keeps_accounts: bool,
}
