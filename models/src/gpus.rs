//! What changes when the ranks are GPUs.

use topologies::{Mapping, Platform};

use crate::collectives::{Hardware, Selector};
use crate::{NetworkName, Parameters, Topic};

/// The latency between hosts is the mean of so many pairs.
const SAMPLED_PAIRS: u32 = 61;

/// What the jobs of a run are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Users {
    /// One of them runs on GPUs.
    OfGpus,
    /// Each is a lone collective, which could be a benchmark of MPI or of NCCL.
    Benchmarks,
    /// Anything else.
    OfMpi,
}

/// The GPUs of a platform cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum NoGpus {
    /// As the platform says.
    #[error(transparent)]
    Platform(#[from] topologies::Error),
    /// Flows know no links between hosts but the network's.
    #[error("GPUs that are linked across hosts need --network packet")]
    DomainsOnFlows,
}

impl Parameters {
    /// Takes NCCL's collectives if the platform states no selector and the jobs call for them. With those, the ranks are
    /// the platform's GPUs. It must follow [`choose_network`](Self::choose_network).
    pub fn choose_gpus(&mut self, platform: &mut Platform, users: Users) -> Result<(), NoGpus> {
        let is_open = !self.stated.contains(&"collectives")
            && self.collectives.selector == Selector::Scalable
            && self.loggops.is_none();
        if is_open && (users == Users::OfGpus || users == Users::Benchmarks && self.stated.contains(&"nccl")) {
            self.collectives.selector = Selector::Nccl;
        }
        let is_nccl = self.collectives.selector == Selector::Nccl;
        if is_nccl {
            self.unstated.retain(|key| key.topic != Topic::Collectives);
        }
        if is_nccl || users == Users::OfGpus {
            platform.put_ranks_on_gpus()?;
        }
        match platform.has_domains() && self.network == Some(NetworkName::Flow) {
            true => Err(NoGpus::DomainsOnFlows),
            false => Ok(()),
        }
    }

    /// Keeps the present selector, whatever the jobs are.
    pub fn fix_collectives(&mut self) {
        self.stated.push("collectives");
    }

    /// Whether the platform has a `[model.nccl]` table.
    pub fn is_tuned_for_nccl(&self) -> bool {
        self.stated.contains(&"nccl")
    }

    /// Tells the collectives what they need to know of the machine, once the ranks are placed.
    pub fn note_hardware(&mut self, platform: &Platform, mapping: &Mapping) {
        let switches_reduce = self.collectives.nccl.hardware.switches_reduce;
        if self.collectives.selector != Selector::Nccl && !switches_reduce {
            return;
        }
        let (network, gaps, mut hops) = (&platform.network, mapping.occupied() - 1, Vec::new());
        let pairs = gaps.min(SAMPLED_PAIRS);
        let beside_links = |pair| {
            let first = (u64::from(pair) * u64::from(gaps) / u64::from(pairs)) as u32;
            network.route(mapping.host(first), mapping.host(first + 1), &mut hops)
        };
        let beside_links: f64 = if self.constant { 0.0 } else { (0..pairs).map(beside_links).sum() };
        let on_links: f64 = hops.iter().map(|hop| network.classes()[hop.class as usize].latency).sum();
        let (gpus, ports) = (platform.gpus_in_use(), u32::from(network.ports().count));
        let loopback = platform.host(mapping.host(0)).loopback.unwrap_or(self.loopback);
        self.collectives.nccl.hardware = Hardware {
            link_bandwidth: loopback.bandwidth,
            link_latency: loopback.latency,
            are_links_direct: gpus.is_some_and(|gpus| gpus.links.are_direct),
            link_switch_reduces: gpus.is_some_and(|gpus| gpus.links.reduces),
            ports: ports.saturating_mul(gpus.map_or(1, |gpus| gpus.links.hosts)),
            port_bandwidth: network.host_bandwidth() / f64::from(ports),
            latency: (beside_links + on_links) / f64::from(pairs.max(1)),
            switches_reduce,
        };
    }
}
