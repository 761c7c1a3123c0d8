//! The simulated machine as a network sees it, and the LPs that stand for its parts.

use pdes_core::LpId;
use topologies::{Mapping, Platform};

use crate::Parameters;

/// What an LP stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A part of the network, in this block.
    Network(u32),
    /// The ranks of a host, by its number among those that have ranks.
    Host(u32),
}

/// The numbering of the LPs. The topology divides the platform into *blocks* of links and hosts. For each block, the
/// network's LPs come first, and then one for each host that has ranks; so a range of LPs is a compact region.
pub struct Lps {
    roles: Vec<Role>,
    block_lps: Vec<LpId>,
    host_lps: Vec<LpId>,
}

impl Lps {
    /// `network_lps` says how many LPs the network has in a block: at least one.
    pub fn new(platform: &Platform, mapping: &Mapping, network_lps: impl Fn(u32) -> u32) -> Lps {
        let network = &platform.network;
        let mut hosts: Vec<_> =
            (0..mapping.occupied()).map(|host| (network.block_of(mapping.host(host)), host)).collect();
        hosts.sort_unstable();
        let (mut roles, mut block_lps, mut host_lps) = (Vec::new(), Vec::new(), vec![0; hosts.len()]);
        let mut hosts = hosts.into_iter().peekable();
        for block in 0..network.blocks() {
            block_lps.push(roles.len() as LpId);
            roles.extend((0..network_lps(block).max(1)).map(|_| Role::Network(block)));
            while let Some((_, host)) = hosts.next_if(|host| host.0 == block) {
                host_lps[host as usize] = roles.len() as LpId;
                roles.push(Role::Host(host));
            }
        }
        Lps { roles, block_lps, host_lps }
    }

    /// How many there are.
    pub fn count(&self) -> LpId {
        self.roles.len() as LpId
    }

    /// What `lp` stands for.
    #[inline]
    pub fn role(&self, lp: LpId) -> Role {
        self.roles[lp as usize]
    }

    /// The LP of each host with ranks, and the host's number among those.
    pub fn hosts(&self) -> impl Iterator<Item = (LpId, u32)> {
        self.host_lps.iter().copied().zip(0..)
    }

    /// The network's first LP in `block`.
    #[inline]
    pub fn of_block(&self, block: u32) -> LpId {
        self.block_lps[block as usize]
    }

    /// The block of one of the network's LPs.
    #[inline]
    pub fn block_at(&self, lp: LpId) -> u32 {
        let Role::Network(block) = self.role(lp) else { panic!("the LP is a host") };
        block
    }
}

/// All that a network may look at beside its own state.
#[derive(Clone, Copy)]
pub struct Machine<'a> {
    /// The hosts and the topology.
    pub platform: &'a Platform,
    /// Where the ranks run.
    pub mapping: &'a Mapping,
    /// Which LP stands for what.
    pub lps: &'a Lps,
    /// The settings of the model.
    pub parameters: &'a Parameters,
}

impl Machine<'_> {
    /// The LP that runs `rank`.
    #[inline]
    pub fn lp_of_rank(&self, rank: u32) -> LpId {
        self.lps.host_lps[self.mapping.seat(rank).occupied as usize]
    }

    /// The platform's number for the host of `rank`.
    #[inline]
    pub fn host_of_rank(&self, rank: u32) -> u32 {
        self.mapping.host(self.mapping.seat(rank).occupied)
    }

    /// The network's first LP in the block of `host`.
    #[inline]
    pub fn block_lp_of_host(&self, host: u32) -> LpId {
        self.lps.of_block(self.platform.network.block_of(host))
    }

    /// The hosts with ranks in the block of `lp`, which is one of the network's.
    pub fn hosts_near(&self, lp: LpId) -> impl Iterator<Item = u32> {
        let block = self.lps.block_at(lp);
        let roles = self.lps.roles[lp as usize..].iter().skip_while(move |&&role| role == Role::Network(block));
        roles.map_while(|role| match *role {
            Role::Host(host) => Some(self.mapping.host(host)),
            Role::Network(_) => None,
        })
    }

    /// The LP and the link that stand for the memory of a host with ranks. A block's memories follow its real links.
    pub fn memory_link(&self, host: u32) -> (LpId, u32) {
        let block = self.platform.network.block_of(host);
        let lp = self.lps.of_block(block);
        let place = self.hosts_near(lp).position(|other| other == host).expect("the host has ranks");
        (lp, self.platform.network.links_in(block) + place as u32)
    }

    /// The inverse of [`memory_link`](Self::memory_link).
    pub fn host_of_memory(&self, block: u32, link: u32) -> u32 {
        let place = link - self.platform.network.links_in(block);
        self.hosts_near(self.lps.of_block(block)).nth(place as usize).expect("the link is a memory")
    }

    /// The number of links, with the memories, in the block of `lp`.
    pub(crate) fn links_at(&self, lp: LpId) -> u32 {
        self.platform.network.links_in(self.lps.block_at(lp))
            + self.parameters.memory.map_or(0, |_| self.hosts_near(lp).count() as u32)
    }

    /// Whether a message between two hosts is a copy in shared memory.
    #[inline]
    pub(crate) fn copies(&self, from: u32, to: u32) -> bool {
        from == to && (self.parameters.shared_memory || self.platform.host(from).loopback.is_some())
    }
}
