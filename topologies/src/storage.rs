//! What holds files: the servers of a parallel file system, and the drives of hosts.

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

/// What holds the local files of a host.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Drive {
    /// Its figures.
    pub device: Device,
    /// Whether every file of the host's ranks counts as local. No recording says that one is.
    pub holds_all_files: bool,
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

    /// The `metadata_servers`, the `stripe_size` and the `stripe_count` that are in force.
    pub fn layout(&self) -> (u32, u64, u32) {
        let [metadata_servers, count] = [self.metadata_servers, self.stripe_count].map(|it| it.unwrap_or(self.servers));
        (metadata_servers, self.stripe_size.unwrap_or(Storage::STRIPE_SIZE), count)
    }
}

impl Device {
    /// The bytes that it reads in a second, whether that is stated or not.
    pub fn reading(&self) -> f64 {
        self.read_bandwidth.unwrap_or(self.bandwidth)
    }
}
