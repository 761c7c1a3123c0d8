//! The `[storage]` table, and the `drive` of a host.

use serde::Deserialize;
use units::{Bandwidth, Bytes, Rate, Seconds};

use super::count::Count;
use crate::error::cause;
use crate::{Device, Error, Platform, Storage};

#[derive(Clone, Copy, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table with `bandwidth`, and optionally `read_bandwidth`, `latency` and `metadata_rate`"
)]
pub(super) struct DeviceTable {
    bandwidth: Bandwidth,
    read_bandwidth: Option<Bandwidth>,
    latency: Option<Seconds>,
    metadata_rate: Option<Rate>,
}

impl From<DeviceTable> for Device {
    fn from(table: DeviceTable) -> Device {
        Device {
            bandwidth: table.bandwidth.0,
            read_bandwidth: table.read_bandwidth.map(|rate| rate.0),
            latency: table.latency.map(|time| time.0),
            metadata_rate: table.metadata_rate.map(|rate| rate.0),
        }
    }
}

/// It repeats the keys of a [`DeviceTable`], since serde cannot refuse unknown keys beside a flattened table.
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
        let &StorageTable { bandwidth, read_bandwidth, latency, metadata_rate, .. } = self;
        platform.network.set_servers(hosts);
        platform.storage = Some(Storage {
            servers,
            device: DeviceTable { bandwidth, read_bandwidth, latency, metadata_rate }.into(),
            metadata_servers: self.metadata_servers.map(|count| count.0),
            stripe_size: self.stripe_size.map(|size| size.0),
            stripe_count: self.stripe_count.map(|count| count.0),
        });
        Ok(())
    }
}
