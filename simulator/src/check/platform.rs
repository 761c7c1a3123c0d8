//! What a platform holds.

use serde::Serialize;
use topologies::{Damage, Figure, LinkClass, Measures, Memory, Platform, PortRule};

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
        let hosts = || (0..platform.network.hosts()).map(|host| platform.host(host));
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
        }
    }
}
