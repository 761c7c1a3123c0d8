//! The simulated machine, and the LPs that stand for its parts.

use std::ops::Range;

use pdes_core::LpId;
use topologies::{Mapping, Memory, Platform};

use crate::{Computing, Parameters};

/// What an LP stands for.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    /// The links of this block of the network.
    Block,
    /// The ranks of a host, by its number among those that have ranks.
    Host(u32),
}

/// Some of the ranks, on which collectives run.
pub(crate) struct Group {
    pub ranks: Vec<u32>,
    /// Of the members, numbered from 0.
    pub mapping: Mapping,
}

/// A platform with ranks placed on it and a model chosen. Each block of the network is an LP, followed by
/// one for each of its hosts that has ranks; so a range of LPs is a compact region of the machine.
pub struct Machine {
    /// The hosts and the network.
    pub platform: Platform,
    /// Where the ranks run.
    pub mapping: Mapping,
    /// The model.
    pub parameters: Parameters,
    /// How each job's computing is timed.
    pub computing: Computing,
    /// Every host's, if the platform states it. Each is one more link in the host's block.
    pub(crate) memory: Option<Memory>,
    /// Those of [`Machine::add_groups`].
    pub(crate) groups: Vec<Group>,
    roles: Vec<Role>,
    block_lps: Vec<LpId>,
    host_lps: Vec<LpId>,
}

impl Machine {
    /// Numbers the LPs.
    pub fn new(platform: Platform, mapping: Mapping, parameters: Parameters) -> Machine {
        let network = &platform.network;
        let mut hosts: Vec<_> =
            (0..mapping.occupied()).map(|host| (network.block_of(mapping.host(host)), host)).collect();
        hosts.sort_unstable();
        let (mut roles, mut block_lps, mut host_lps) = (Vec::new(), Vec::new(), vec![0; hosts.len()]);
        let mut hosts = hosts.into_iter().peekable();
        for block in 0..network.blocks() {
            block_lps.push(roles.len() as LpId);
            roles.push(Role::Block);
            while let Some((_, host)) = hosts.next_if(|host| host.0 == block) {
                host_lps[host as usize] = roles.len() as LpId;
                roles.push(Role::Host(host));
            }
        }
        let memory = platform.details()[0].memory;
        let (computing, groups) = (Computing::default(), Vec::new());
        Machine { platform, mapping, parameters, computing, memory, groups, roles, block_lps, host_lps }
    }

    /// Takes the ranks of each group that the application's collectives name.
    pub fn add_groups(&mut self, groups: impl IntoIterator<Item = Vec<u32>>) {
        for ranks in groups {
            let mapping = Mapping::from_hosts(ranks.iter().map(|&rank| self.host_of_rank(rank)).collect());
            self.groups.push(Group { ranks, mapping });
        }
    }

    /// The number of LPs.
    pub fn lps(&self) -> LpId {
        self.roles.len() as LpId
    }

    /// The LP that runs `rank`.
    #[inline]
    pub fn lp_of_rank(&self, rank: u32) -> LpId {
        self.host_lps[self.mapping.seat(rank).occupied as usize]
    }

    /// The expected work of each LP, from that of each rank. A message costs the blocks at its ends about twice
    /// what it costs the hosts. Blocks without hosts are spread evenly among the others, and count for nothing.
    pub fn loads(&self, load_of_rank: impl Fn(u32) -> u64) -> Vec<u64> {
        let (mut loads, mut block) = (vec![0u64; self.roles.len()], 0);
        for (lp, role) in self.roles.iter().enumerate() {
            let &Role::Host(host) = role else {
                block = lp;
                continue;
            };
            let ranks = (0..self.mapping.ranks_on(host)).map(|index| self.mapping.rank_at(host, index));
            loads[lp] = ranks.map(&load_of_rank).sum();
            loads[block] += 2 * loads[lp];
        }
        loads
    }

    /// The memory that `lps` take once each rank has a message under way, less the programs. Real runs take more.
    pub fn least_bytes(&self, lps: Range<LpId>) -> u64 {
        const PER_HOST: u64 = 1024;
        const PER_RANK: u64 = 256;
        const PER_BLOCK: u64 = 128;
        let of_lp = |lp| match self.role(lp) {
            Role::Host(host) => PER_HOST + PER_RANK * u64::from(self.mapping.ranks_on(host)),
            Role::Block => PER_BLOCK,
        };
        lps.map(of_lp).sum()
    }

    /// What an LP stands for, in words.
    pub fn name_of(&self, lp: LpId) -> String {
        match self.role(lp) {
            Role::Host(host) => format!("the host {}", self.platform.host_name(self.mapping.host(host))),
            Role::Block => match self.hosts_after(lp).next() {
                Some(host) => format!("the links near {}", self.platform.host_name(host)),
                None => format!("the links of block {}", self.block_at(lp)),
            },
        }
    }

    /// For each LP, how bad it is to put it on another worker than the LP before it.
    pub fn seams(&self) -> Vec<u8> {
        let mut seams = vec![u8::MAX; self.roles.len()];
        (0..).zip(&self.block_lps).for_each(|(block, &lp)| seams[lp as usize] = self.platform.network.seam(block));
        seams
    }

    #[inline]
    pub(crate) fn role(&self, lp: LpId) -> Role {
        self.roles[lp as usize]
    }

    #[inline]
    pub(crate) fn lp_of_block(&self, block: u32) -> LpId {
        self.block_lps[block as usize]
    }

    #[inline]
    pub(crate) fn block_lp_of_host(&self, host: u32) -> LpId {
        self.lp_of_block(self.platform.network.block_of(host))
    }

    /// The block that `lp` stands for.
    pub(crate) fn block_at(&self, lp: LpId) -> u32 {
        self.block_lps.partition_point(|&first| first < lp) as u32
    }

    /// The inverse of [`memory_link`](Self::memory_link).
    pub(crate) fn host_of_memory(&self, block: u32, link: u32) -> u32 {
        let place = link - self.platform.network.links_in(block);
        self.hosts_after(self.lp_of_block(block)).nth(place as usize).expect("the link is a memory")
    }

    /// The number of links in the block that `lp` stands for.
    pub(crate) fn links_at(&self, lp: LpId) -> u32 {
        self.platform.network.links_in(self.block_at(lp))
            + self.memory.map_or(0, |_| self.hosts_after(lp).count() as u32)
    }

    /// The block and the link that stand for the memory of a host with ranks.
    pub(crate) fn memory_link(&self, host: u32) -> (LpId, u32) {
        let block = self.platform.network.block_of(host);
        let lp = self.lp_of_block(block);
        let place = self.hosts_after(lp).position(|other| other == host).expect("the host has ranks");
        (lp, self.platform.network.links_in(block) + place as u32)
    }

    /// The hosts with ranks in the block that `lp` stands for.
    fn hosts_after(&self, lp: LpId) -> impl Iterator<Item = u32> {
        self.roles[lp as usize + 1..].iter().map_while(|role| match *role {
            Role::Host(host) => Some(self.mapping.host(host)),
            Role::Block => None,
        })
    }

    /// Whether a message between two hosts is a copy in shared memory.
    #[inline]
    pub(crate) fn copies(&self, from: u32, to: u32) -> bool {
        from == to && (self.parameters.shared_memory || self.platform.host(from).loopback.is_some())
    }

    /// The platform's number for the host of `rank`.
    #[inline]
    pub(crate) fn host_of_rank(&self, rank: u32) -> u32 {
        self.mapping.host(self.mapping.seat(rank).occupied)
    }
}
