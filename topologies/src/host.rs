//! What a host is like.

use std::sync::Arc;

use crate::{Drive, Error, Profile, Setting};

/// The figures that every host has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Host {
    /// The speed of one core, in flop/s.
    pub speed: f64,
    /// The number of cores.
    pub cores: u32,
    /// How ranks of the same host reach each other, if the platform says.
    pub loopback: Option<Loopback>,
}

/// The path from a host to itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Loopback {
    /// In bytes per second.
    pub bandwidth: f64,
    /// In seconds.
    pub latency: f64,
}

/// What only some platforms say about a host.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Details {
    /// How many times faster it computes than the machine on which a recording was made.
    pub compute_speedup: Option<f64>,
    /// What copies and reductions inside it compete for.
    pub memory: Option<Memory>,
    /// What holds its local files.
    pub drive: Option<Drive>,
    /// The part of its speed that is available, to its cores and to what holds files.
    pub speed: Option<Arc<Profile>>,
    /// 0 while it is off, else 1.
    pub state: Option<Arc<Profile>>,
    /// A bad statement matters only if energy is asked for.
    pub power: Option<Result<Power, Error>>,
    /// Settings that hold on this host alone, which the caller must honour or refuse.
    pub settings: Vec<Setting>,
}

/// A host's memory system.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Memory {
    /// The bytes that all its cores together copy in a second.
    pub bandwidth: f64,
    /// The bytes of all its last-level caches.
    pub cache: u64,
    /// The bytes that all cores together copy in a second within those caches, if there is a limit.
    pub cache_bandwidth: Option<f64>,
    /// The bytes that one core reduces in a second, if that is not as fast as it copies.
    pub reduction: Option<f64>,
}

/// What a host draws in its power state, in watts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Power {
    /// While nothing computes.
    pub idle: f64,
    /// At the least load. From there it rises in proportion to the load.
    pub active: f64,
    /// While every core computes.
    pub full: f64,
    /// While it is off.
    pub off: f64,
}
