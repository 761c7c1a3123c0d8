//! The GPUs of a platform's hosts, and the links between them.

use std::sync::Arc;

use crate::error::cause;
use crate::{Details, Error, Loopback, Platform};

/// The GPUs that every host has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gpus {
    /// On one host.
    pub count: u32,
    /// The peak flop/s of one, in dense products of 16-bit matrices.
    pub speed: f64,
    /// The bytes of its memory.
    pub memory: u64,
    /// The peak bytes a second of that memory.
    pub memory_bandwidth: f64,
    /// The part of `speed` that large products reach.
    pub speed_efficiency: f64,
    /// The part of `memory_bandwidth` that kernels reach.
    pub memory_efficiency: f64,
    /// How they reach one another.
    pub links: GpuLinks,
}

/// NVLink, xGMI or the like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GpuLinks {
    /// The bytes that all links of one GPU carry in a second, in one direction.
    pub bandwidth: f64,
    /// In seconds.
    pub latency: f64,
    /// Whether a GPU's links are divided evenly among the other GPUs. Otherwise they lead to a switch.
    pub are_direct: bool,
    /// Whether that switch can reduce.
    pub reduces: bool,
    /// The consecutive hosts whose GPUs it joins: a scale-up *domain*.
    pub hosts: u32,
}

impl Gpus {
    /// The bytes that one GPU sends another in a second.
    pub fn pair_bandwidth(&self) -> f64 {
        self.links.bandwidth / if self.links.are_direct { f64::from(self.count.max(2) - 1) } else { 1.0 }
    }
}

impl Platform {
    /// Makes each rank a GPU, if the platform has any: a host then has room for as many ranks as GPUs, and messages
    /// between them take the GPUs' links and not the host's memory.
    pub fn put_ranks_on_gpus(&mut self) -> Result<(), Error> {
        let Some(gpus) = self.gpus else { return Ok(()) };
        let ports = u32::from(self.network.ports().count);
        if ports > gpus.count {
            return Err(cause!(
                "a GPU uses one port, and a host has {ports} for {}; state one port for each, with the bandwidth of all of its own",
                units::counted(gpus.count, "GPU")
            ));
        }
        let loopback = Some(Loopback { bandwidth: gpus.pair_bandwidth(), latency: gpus.links.latency });
        self.kinds.iter_mut().for_each(|kind| (kind.cores, kind.loopback) = (gpus.count, loopback));
        self.details.iter_mut().for_each(|it| *it = Arc::new(Details { memory: None, ..Details::clone(it) }));
        self.gpus_in_use = Some(gpus);
        Ok(())
    }

    /// Its GPUs, if [its ranks are on them](Self::put_ranks_on_gpus).
    #[inline]
    pub fn gpus_in_use(&self) -> Option<&Gpus> {
        self.gpus_in_use.as_ref()
    }

    /// The ranks of hosts with the same number reach one another without the network.
    #[inline]
    pub fn domain_of(&self, host: u32) -> u32 {
        self.gpus_in_use.as_ref().map_or(host, |gpus| host / gpus.links.hosts)
    }

    /// Whether any two hosts have the same [domain](Self::domain_of).
    pub fn has_domains(&self) -> bool {
        self.gpus_in_use.is_some_and(|gpus| gpus.links.hosts > 1)
    }
}
