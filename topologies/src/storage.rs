//! What holds files: the servers of a parallel file system, and the drives of hosts.

use std::fmt;

use units::{counted, duration, grouped, si};

/// One server's disks together, or the drives of one host. What is `None` has not been stated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Device {
    /// The bytes that it writes in a second.
    pub bandwidth: f64,
    /// The bytes that it reads in a second; by default as many.
    pub read_bandwidth: Option<f64>,
    /// The seconds that are added to each request without occupying it; by default none.
    pub latency: Option<f64>,
    /// How often it opens, closes or syncs a file in a second; by default without limit.
    pub metadata_rate: Option<f64>,
}

/// A parallel file system, on the hosts that [`Network::servers`](crate::Network::servers) lists.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Storage {
    /// The number of those hosts.
    pub servers: u32,
    /// What each is like.
    pub device: Device,
    /// So many of the first servers hold the metadata; by default all.
    pub metadata_servers: Option<u32>,
    /// The bytes of a file that follow one another on one server; by default [`Storage::STRIPE_SIZE`].
    pub stripe_size: Option<u64>,
    /// The servers of each file; by default all.
    pub stripe_count: Option<u32>,
}

impl Storage {
    /// The default of Lustre.
    pub const STRIPE_SIZE: u64 = 1 << 20;
}

/// Such as `2 GB/s, 5 GB/s for reading, 20.00 µs`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let parts = [
            Some(si(self.bandwidth, "B/s")),
            self.read_bandwidth.map(|rate| format!("{} for reading", si(rate, "B/s"))),
            self.latency.map(duration),
            self.metadata_rate.map(|rate| format!("{} metadata operations a second", grouped(rate.round() as u64))),
        ];
        f.write_str(&Vec::from_iter(parts.into_iter().flatten()).join(", "))
    }
}

impl fmt::Display for Storage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}, each {}", counted(self.servers, "server"), self.device)
    }
}
