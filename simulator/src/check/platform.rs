//! What a platform holds.

use serde::Serialize;
use topologies::{
    Damage, Device, Drive, Figure, Host, LinkClass, Measures, Memory, NamedKind, Platform, PortRule, Storage,
};

#[derive(Serialize)]
pub struct PlatformReport {
    pub description: String,
    pub hosts: u32,
    pub cores: u64,
    pub flops_per_s: f64,
    pub switches: u64,
    pub links: u64,
    pub diameter_links: Figure<u32>,
    pub bisection_bytes_per_s: Figure<f64>,
    pub link_classes: Vec<ClassReport>,
    pub routing: Option<&'static str>,
    pub ports: PortsReport,
    pub memory: Option<MemoryReport>,
    pub faulty_links: Option<Damage>,
    pub drive: Option<DriveReport>,
    pub kinds: Vec<KindReport>,
    pub storage: Option<StorageReport>,
}

/// `cores`, `flops_per_s` and `drive` are those of one host.
#[derive(Serialize)]
pub struct KindReport {
    pub name: String,
    pub hosts: u32,
    pub cores: u32,
    pub flops_per_s: f64,
    pub drive: Option<DriveReport>,
}

#[derive(Serialize)]
pub struct DeviceReport {
    pub write_bytes_per_s: f64,
    pub read_bytes_per_s: f64,
    pub latency_s: f64,
    pub metadata_per_s: Option<f64>,
}

#[derive(Serialize)]
pub struct DriveReport {
    #[serde(flatten)]
    pub device: DeviceReport,
    pub holds_all_files: bool,
}

#[derive(Serialize)]
pub struct StorageReport {
    pub servers: u32,
    #[serde(flatten)]
    pub each: DeviceReport,
    pub metadata_servers: u32,
    pub stripe_bytes: u64,
    pub stripe_count: u32,
}

impl From<Device> for DeviceReport {
    fn from(device: Device) -> DeviceReport {
        DeviceReport {
            write_bytes_per_s: device.bandwidth,
            read_bytes_per_s: device.reading(),
            latency_s: device.latency.unwrap_or(0.0),
            metadata_per_s: device.metadata_rate,
        }
    }
}

impl From<Storage> for StorageReport {
    fn from(storage: Storage) -> StorageReport {
        let (metadata_servers, stripe_bytes, stripe_count) = storage.layout();
        StorageReport {
            servers: storage.servers,
            each: storage.device.into(),
            metadata_servers,
            stripe_bytes,
            stripe_count,
        }
    }
}

/// Those of one host.
#[derive(Serialize)]
pub struct PortsReport {
    pub count: u16,
    pub rule: &'static str,
    pub messages_per_s: Option<f64>,
}

#[derive(Serialize)]
pub struct MemoryReport {
    pub bandwidth_bytes_per_s: f64,
    pub cache_bytes: u64,
    pub cache_bytes_per_s: Option<f64>,
    pub reduction_bytes_per_s: Option<f64>,
}

#[derive(Serialize)]
pub struct ClassReport {
    pub name: String,
    pub links: u64,
    pub bandwidth_bytes_per_s: f64,
    pub latency_s: f64,
    pub fatpipe: bool,
}

impl PlatformReport {
    pub fn of(platform: &Platform) -> PlatformReport {
        let Measures { switches, links, diameter, bisection } = platform.network.measures();
        let hosts = || platform.network.compute_hosts().map(|host| platform.host(host));
        let drive = |kind: u32| {
            let Drive { device, holds_all_files } = platform.details()[kind as usize].drive?;
            Some(DriveReport { device: device.into(), holds_all_files })
        };
        let kind = |&NamedKind { ref name, index, hosts }: &NamedKind| {
            let &Host { cores, speed, .. } = platform.kind(index);
            KindReport { name: name.clone(), hosts, cores, flops_per_s: f64::from(cores) * speed, drive: drive(index) }
        };
        let class = |(LinkClass { name, bandwidth, latency, fatpipe, .. }, links)| ClassReport {
            name,
            links,
            bandwidth_bytes_per_s: bandwidth,
            latency_s: latency,
            fatpipe,
        };
        let ports = platform.network.ports();
        let port_class = links.iter().map(|class| &class.0).find(|class| class.name == "injection");
        let ports = PortsReport {
            count: ports.count,
            rule: if ports.rule == PortRule::Cyclic { "cyclic" } else { "block" },
            messages_per_s: port_class
                .filter(|_| ports.least_bytes > 0.0)
                .map(|class| class.bandwidth / ports.least_bytes),
        };
        let memory = |Memory { bandwidth, cache, cache_bandwidth, reduction }| MemoryReport {
            bandwidth_bytes_per_s: bandwidth,
            cache_bytes: cache,
            cache_bytes_per_s: cache_bandwidth,
            reduction_bytes_per_s: reduction,
        };
        PlatformReport {
            description: platform.describe(),
            hosts: platform.network.hosts(),
            cores: hosts().map(|host| u64::from(host.cores)).sum(),
            flops_per_s: hosts().map(|host| f64::from(host.cores) * host.speed).sum(),
            switches,
            links: links.iter().map(|class| class.1).sum(),
            diameter_links: diameter,
            bisection_bytes_per_s: bisection,
            link_classes: links.into_iter().map(class).collect(),
            routing: platform.network.routing_name(),
            ports,
            memory: platform.details()[0].memory.map(memory),
            faulty_links: platform.damage(),
            drive: drive(0),
            kinds: platform.named_kinds.iter().map(kind).collect(),
            storage: platform.storage.map(Into::into),
        }
    }
}
