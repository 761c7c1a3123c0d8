//! The `[host.gpu]` table.

use serde::Deserialize;
use units::{Bandwidth, Bytes, Fraction, Seconds, Speed};

use super::count::Count;
use crate::{Error, GpuLinks, Gpus};

/// What the A100 reaches in Megatron's published steps on up to 128 GPUs; `docs/how-it-works/accuracy.md` has the fit.
const SPEED_EFFICIENCY: f64 = 0.89;
const MEMORY_EFFICIENCY: f64 = 0.74;
/// Direct links take memory for each pair of GPUs.
const MAX_GPUS: u32 = 1024;

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [host.gpu] table")]
pub(super) struct GpuTable {
    count: Count,
    speed: Speed,
    memory: Bytes,
    memory_bandwidth: Bandwidth,
    speed_efficiency: Option<Fraction>,
    memory_efficiency: Option<Fraction>,
    links: LinksTable,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `bandwidth` and `latency`")]
struct LinksTable {
    bandwidth: Bandwidth,
    latency: Seconds,
    #[serde(default)]
    kind: LinksKind,
    #[serde(default)]
    reduces: bool,
    #[serde(default)]
    hosts: Count,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum LinksKind {
    #[default]
    Switch,
    Direct,
}

impl GpuTable {
    pub fn gpus(self) -> Result<Gpus, Error> {
        let LinksTable { bandwidth, latency, kind, reduces, hosts: Count(hosts) } = self.links;
        let are_direct = kind == LinksKind::Direct;
        let speed_efficiency = self.speed_efficiency.map_or(SPEED_EFFICIENCY, |part| part.0);
        let memory_efficiency = self.memory_efficiency.map_or(MEMORY_EFFICIENCY, |part| part.0);
        Error::unless(!are_direct || hosts == 1 && !reduces, "`hosts` and `reduces` are for GPUs on a switch")?;
        Error::unless(speed_efficiency.min(memory_efficiency) >= 0.01, "an efficiency must be at least 0.01")?;
        Error::unless(self.count.0 <= MAX_GPUS, format_args!("a host has more GPUs than the limit of {MAX_GPUS}"))?;
        Ok(Gpus {
            count: self.count.0,
            speed: self.speed.0,
            memory: self.memory.0,
            memory_bandwidth: self.memory_bandwidth.0,
            speed_efficiency,
            memory_efficiency,
            links: GpuLinks { bandwidth: bandwidth.0, latency: latency.0, are_direct, reduces, hosts },
        })
    }
}
