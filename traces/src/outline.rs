//! What a trace says about its application as a whole.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a trace says of its whole application. It is the same on every process, and empty for a workload.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// The ranks of each group on which collectives run, in the order of its communicator.
    pub groups: Vec<Vec<u32>>,
    /// Each tag on a communicator other than the world is replaced by one that nothing else uses. This maps the
    /// replacements back to the tags that the program used.
    pub own_tags: BTreeMap<u32, u32>,
    /// By name, the calls that communicate and that a replay would leave out.
    pub unmodelled: BTreeMap<String, Unmodelled>,
    /// If the run was killed, the end of the first rank that did not finish, as `file:line`.
    pub cut_at: Option<String>,
    /// The flop/s that a core was taken to do, if its times were turned into flops.
    pub core_speed: Option<f64>,
    /// Reasons to doubt the trace's times, as sentences without a capital or a full stop.
    pub caveats: Vec<String>,
    /// If the recorded computing is known to be too long because ranks shared cores, the trace's name and the proof.
    pub oversubscribed: Option<String>,
    /// The different Cartesian topologies that hold all ranks in the world's order, in the order of their making.
    pub grids: Vec<Grid>,
}

/// A Cartesian topology. As in MPI, the last coordinate changes fastest with the rank.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grid {
    /// The ranks along each dimension.
    pub sizes: Vec<u32>,
    /// Whether each dimension wraps around.
    pub periodic: Vec<bool>,
}

/// The calls of one function that has no model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unmodelled {
    /// On all ranks together.
    pub calls: u64,
    /// The first on the lowest rank, as `file:line`.
    pub first: String,
}

impl Unmodelled {
    /// The name under which plain TiT lists its collectives after a `comm_split`. If the user accepts the loss, they
    /// are replayed on all ranks, whereas other calls without a model are left out.
    pub const COMM_SPLIT: &str = "comm_split";
}
