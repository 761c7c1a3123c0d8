//! The simulated machine as a network sees it, and the LPs that stand for its parts.

use std::sync::Arc;

use pdes_core::LpId;
use topologies::{Mapping, Platform, Trip};

use crate::Parameters;

/// What an LP stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// A part of the network, in this block.
    Network(u32),
    /// A host, by its number among those that have ranks. The storage servers are numbered after those.
    Host(u32),
}

/// The numbering of the LPs. The topology divides the platform into *blocks* of links and hosts, and the LPs of a block
/// are consecutive; so a range of LPs is a compact region. A block's first LP is one of the network's.
/// Every process has these tables whole, so they are small, and clones share them.
#[derive(Clone)]
pub struct Lps {
    /// The number in the [`Role`] of each.
    numbers: Arc<[u32]>,
    /// A bit for each LP. Every step asks, and this stays in the cache when `numbers` does not.
    is_host: Arc<[u64]>,
    block_lps: Arc<[LpId]>,
    host_lps: Arc<[LpId]>,
}

impl Lps {
    /// One LP of the network in each block, and then the block's hosts with ranks and its servers.
    pub fn by_block(platform: &Platform, mapping: &Mapping) -> Lps {
        // Checkpoints fix this order, in which the hosts of a block come as their first ranks do.
        Lps::numbered(platform, mapping, (0..platform.network.blocks()).map(|block| (block, 0)), |_| 0).0
    }

    /// `places` has a block for each of the network's LPs, and the host that it comes before. Also gives their numbers.
    pub fn around(
        platform: &Platform,
        mapping: &Mapping,
        places: impl Iterator<Item = (u32, u32)>,
    ) -> (Lps, Vec<LpId>) {
        Lps::numbered(platform, mapping, places, |host| host)
    }

    fn numbered(
        platform: &Platform,
        mapping: &Mapping,
        places: impl Iterator<Item = (u32, u32)>,
        place_of_host: impl Fn(u32) -> u32,
    ) -> (Lps, Vec<LpId>) {
        let network = &platform.network;
        let places = places.zip(0..).map(|((block, host), index)| (block, host, false, index));
        let hosts =
            (0..mapping.occupied()).map(|index| mapping.host(index)).chain(network.servers().iter().copied()).zip(0..);
        let hosts = hosts.map(|(host, index)| (network.block_of(host), place_of_host(host), true, index));
        let mut all = Vec::from_iter(places.chain(hosts));
        all.sort_unstable();
        let (mut host_lps, mut block_lps) =
            (vec![0; mapping.occupied() as usize + network.servers().len()], Vec::new());
        let mut network_lps = vec![0; all.len() - host_lps.len()];
        for (&(block, _, is_host, index), lp) in all.iter().zip(0..) {
            block_lps.resize(block as usize + 1, lp);
            (if is_host { &mut host_lps } else { &mut network_lps })[index as usize] = lp;
        }
        let numbers = all.iter().map(|&(block, _, is_host, index)| if is_host { index } else { block }).collect();
        let mut is_host = vec![0; all.len().div_ceil(64)];
        host_lps.iter().for_each(|&lp| is_host[lp as usize / 64] |= 1 << (lp % 64));
        (Lps { numbers, is_host: is_host.into(), block_lps: block_lps.into(), host_lps: host_lps.into() }, network_lps)
    }

    /// For each LP, how bad it is to put it on another worker than the LP before it.
    pub fn seams(&self, platform: &Platform) -> Vec<u8> {
        let mut seams = vec![u8::MAX; self.numbers.len()];
        for (block, &lp) in (0..).zip(&*self.block_lps) {
            seams[lp as usize] = seams[lp as usize].min(platform.network.seam(block));
        }
        seams
    }

    /// How many there are.
    pub fn count(&self) -> LpId {
        self.numbers.len() as LpId
    }

    /// What `lp` stands for.
    #[inline]
    pub fn role(&self, lp: LpId) -> Role {
        let number = self.numbers[lp as usize];
        if self.is_host(lp) { Role::Host(number) } else { Role::Network(number) }
    }

    /// Whether the role of `lp` is that of a host.
    #[inline]
    pub fn is_host(&self, lp: LpId) -> bool {
        self.is_host[lp as usize / 64] >> (lp % 64) & 1 == 1
    }

    /// The network's first LP in `block`.
    #[inline]
    pub fn of_block(&self, block: u32) -> LpId {
        self.block_lps[block as usize]
    }

    /// The block of one of the network's LPs.
    #[inline]
    pub fn block_at(&self, lp: LpId) -> u32 {
        debug_assert!(!self.is_host(lp));
        self.numbers[lp as usize]
    }
}

/// All that a network may look at beside its own state.
#[derive(Clone, Copy)]
pub struct Machine<'a> {
    /// The hosts and the topology.
    pub platform: &'a Platform,
    /// Where the ranks run, [with the servers](Mapping::with_servers).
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

    /// A rank with its host, or else the server that it stands for, in words.
    pub(crate) fn name_of_rank(&self, rank: u32) -> String {
        let host = self.host_of_rank(rank);
        let name = self.platform.host_name(host);
        if self.platform.network.is_server(host) {
            format!("the server `{name}`")
        } else {
            format!("rank {rank} on `{name}`")
        }
    }

    /// The fixed route between two ranks, which envelopes take.
    #[inline(always)]
    pub(crate) fn direct_trip(&self, from: u32, to: u32) -> Trip {
        let (ports, seats) = (self.platform.network.ports(), [self.mapping.seat(from), self.mapping.seat(to)]);
        let trip = Trip::fixed(self.mapping.host(seats[0].occupied), self.mapping.host(seats[1].occupied));
        if ports.count == 1 || trip.from == trip.to {
            return trip;
        }
        let port = |end: usize| ports.of_rank(seats[end].index, self.mapping.ranks_on(seats[end].occupied));
        Trip { ports: ports.in_one_plane([port(0), port(1)]), ..trip }
    }

    /// The network's first LP in the block of `host`.
    #[inline]
    pub fn block_lp_of_host(&self, host: u32) -> LpId {
        self.lps.of_block(self.platform.network.block_of(host))
    }

    /// The hosts with ranks in the block of `lp`, which is one of the network's.
    pub fn hosts_near(&self, lp: LpId) -> impl Iterator<Item = u32> {
        let block = self.lps.block_at(lp);
        let end = self.lps.block_lps.get(block as usize + 1).copied().unwrap_or(self.lps.count());
        (self.lps.of_block(block)..end).filter_map(|lp| match self.lps.role(lp) {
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
