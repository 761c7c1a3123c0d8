//! The `[host]` table, and the `[kind.NAME]` tables of hosts that differ from it.

use serde::Deserialize;

use super::count::Count;
use super::gpu::GpuTable;
use super::network::Channel;
use super::storage::DriveTable;
use crate::error::cause;
use crate::platform::{HostKind, NAME_PREFIX};
use crate::{Details, Error, Gpus, Host, Loopback, Memory, NamedKind, Platform, Power};
use units::{Bandwidth, Bytes, Speed, Speedup, Watts};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [host] table")]
struct HostTable {
    #[serde(alias = "speed")]
    speed_per_host: Option<Speed>,
    speed_per_core: Option<Speed>,
    compute_speedup: Option<Speedup>,
    #[serde(default)]
    cores: Count,
    shared_memory: Option<Channel>,
    memory: Option<MemoryTable>,
    power: Option<PowerTable>,
    drive: Option<DriveTable>,
    gpu: Option<GpuTable>,
    name_prefix: Option<String>,
}

/// What it does not state is as in `[host]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [kind.NAME] table")]
pub(super) struct KindTable {
    hosts: String,
    #[serde(alias = "speed")]
    speed_per_host: Option<Speed>,
    speed_per_core: Option<Speed>,
    compute_speedup: Option<Speedup>,
    cores: Option<Count>,
    shared_memory: Option<Channel>,
    power: Option<PowerTable>,
    drive: Option<DriveTable>,
}

impl KindTable {
    pub fn add_to(&self, platform: &mut Platform, name: &str, Hosts { table: usual, .. }: &Hosts) -> Result<(), Error> {
        let (speed_per_host, speed_per_core) = match (self.speed_per_host, self.speed_per_core) {
            (None, None) => (usual.speed_per_host, usual.speed_per_core),
            (Some(_), Some(_)) => return Err(cause!("it may have only one of `speed_per_host` and `speed_per_core`")),
            own => own,
        };
        let table = HostTable {
            speed_per_host,
            speed_per_core,
            compute_speedup: self.compute_speedup.or(usual.compute_speedup),
            cores: self.cores.unwrap_or(usual.cores),
            shared_memory: self.shared_memory.or(usual.shared_memory),
            power: self.power.or(usual.power),
            drive: self.drive.or(usual.drive),
            ..usual.clone()
        };
        let hosts = platform.hosts_named(&self.hosts)?;
        if let Some(&taken) = hosts.iter().find(|&&host| platform.kind_of(host) != 0) {
            return Err(cause!("`{}` is of another kind too", platform.host_name(taken)));
        }
        let index = platform.details().len() as u32;
        platform.named_kinds.push(NamedKind { name: name.into(), index, hosts: hosts.len() as u32 });
        platform.add_kind(Hosts::try_from(table)?.kind, &hosts);
        Ok(())
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table with `bandwidth`, and optionally `cache`, `cache_bandwidth` and `reduction`"
)]
struct MemoryTable {
    bandwidth: Bandwidth,
    #[serde(default)]
    cache: Bytes,
    cache_bandwidth: Option<Bandwidth>,
    reduction: Option<Bandwidth>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `idle`, `full` and optionally `active`")]
struct PowerTable {
    idle: Watts,
    active: Option<Watts>,
    full: Watts,
}

#[derive(Deserialize)]
#[serde(try_from = "HostTable")]
pub(super) struct Hosts {
    pub kind: HostKind,
    pub gpus: Option<Gpus>,
    table: HostTable,
}

impl Hosts {
    pub fn prefix(&self) -> &str {
        self.table.name_prefix.as_deref().unwrap_or(NAME_PREFIX)
    }
}

impl TryFrom<HostTable> for Hosts {
    type Error = Error;

    fn try_from(table: HostTable) -> Result<Hosts, Error> {
        let speed = match (table.speed_per_host, table.speed_per_core) {
            (Some(host), None) => host.0 / f64::from(table.cores.0),
            (None, Some(core)) => core.0,
            _ => return Err(cause!("[host] needs exactly one of `speed_per_host` (or `speed`) and `speed_per_core`")),
        };
        let loopback =
            table.shared_memory.map(|memory| Loopback { bandwidth: memory.bandwidth.0, latency: memory.latency.0 });
        let memory = table.memory.map(|MemoryTable { bandwidth, cache, cache_bandwidth, reduction }| Memory {
            bandwidth: bandwidth.0,
            cache: cache.0,
            cache_bandwidth: cache_bandwidth.map(|of_cache| of_cache.0),
            reduction: reduction.map(|reduction| reduction.0),
        });
        let power = table.power.map(|PowerTable { idle, active, full }| {
            Ok(Power { idle: idle.0, active: active.unwrap_or(idle).0, full: full.0, off: 0.0 })
        });
        let rises = power.iter().flatten().all(|power| [power.idle, power.active, power.full].is_sorted());
        Error::unless(rises, "`power` must not fall from `idle` to `active` to `full`")?;
        let compute_speedup = table.compute_speedup.map(|speedup| speedup.0);
        let details =
            Details { compute_speedup, memory, power, drive: table.drive.map(Into::into), ..Details::default() };
        let gpus = table.gpu.map(GpuTable::gpus).transpose()?;
        Ok(Hosts { kind: (Host { speed, cores: table.cores.0, loopback }, details.into()), gpus, table })
    }
}
