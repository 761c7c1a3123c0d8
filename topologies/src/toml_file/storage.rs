//! The `[storage]` table, and the `drive` of a host.

use serde::Deserialize;
use units::{Bandwidth, Bytes, Rate, Seconds};

use super::count::Count;
use crate::error::cause;
use crate::{Device, Drive, Error, Platform, Storage};

#[derive(Clone, Copy, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table with `bandwidth`, and optionally `read_bandwidth`, `latency`, `metadata_rate` and `holds_all_files`"
)]
pub(super) struct DriveTable {
    bandwidth: Bandwidth,
    read_bandwidth: Option<Bandwidth>,
    latency: Option<Seconds>,
    metadata_rate: Option<Rate>,
    #[serde(default)]
    holds_all_files: bool,
}

impl From<DriveTable> for Drive {
    fn from(DriveTable { bandwidth, read_bandwidth, latency, metadata_rate, holds_all_files }: DriveTable) -> Drive {
        Drive { device: device(bandwidth, read_bandwidth, latency, metadata_rate), holds_all_files }
    }
}

fn device(write: Bandwidth, read: Option<Bandwidth>, latency: Option<Seconds>, metadata: Option<Rate>) -> Device {
    Device {
        bandwidth: write.0,
        read_bandwidth: read.map(|rate| rate.0),
        latency: latency.map(|time| time.0),
        metadata_rate: metadata.map(|rate| rate.0),
    }
}

/// It repeats keys of a [`DriveTable`], since serde cannot refuse unknown keys beside a flattened table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [storage] table")]
pub(super) struct StorageTable {
    servers: Servers,
    bandwidth: Bandwidth,
    read_bandwidth: Option<Bandwidth>,
    latency: Option<Seconds>,
    metadata_rate: Option<Rate>,
    metadata_servers: Option<Count>,
    stripe_size: Option<Bytes>,
    stripe_count: Option<Count>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number of servers from 1 up, or their names, such as \"node-[0-3]\"")]
enum Servers {
    Last(Count),
    Named(String),
}

impl StorageTable {
    pub fn add_to(&self, platform: &mut Platform) -> Result<(), Error> {
        let all = platform.network.hosts();
        let hosts = match &self.servers {
            Servers::Last(Count(count)) => Vec::from_iter(all.saturating_sub(*count)..all),
            Servers::Named(list) => platform.hosts_named(list)?,
        };
        let servers = hosts.len() as u32;
        if servers == all {
            return Err(cause!("the servers are among the network's {all} hosts, and must leave one for ranks"));
        }
        for (key, count) in [("metadata_servers", self.metadata_servers), ("stripe_count", self.stripe_count)] {
            let fits = count.is_none_or(|count| count.0 <= servers);
            Error::unless(fits, format_args!("`{key}` must be at most the number of servers, which is {servers}"))?;
        }
        Error::unless(self.stripe_size != Some(Bytes(0)), "`stripe_size` must be at least 1 B")?;
        platform.network.set_servers(hosts);
        platform.storage = Some(Storage {
            servers,
            device: device(self.bandwidth, self.read_bandwidth, self.latency, self.metadata_rate),
            metadata_servers: self.metadata_servers.map(|count| count.0),
            stripe_size: self.stripe_size.map(|size| size.0),
            stripe_count: self.stripe_count.map(|count| count.0),
        });
        Ok(())
    }
}
