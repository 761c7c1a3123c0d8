//! The simulated machine, and the LPs that stand for its parts.

use std::ops::Range;

use network::{Lps, Network, Role};
use pdes_core::LpId;
use topologies::{Mapping, Platform};

use crate::striping::Striping;
use crate::{Computing, OpenJob, Parameters};

/// The most rows and columns of the explanation's matrix.
const MATRIX_BINS: u32 = 128;

/// The ranks of a communicator, on which collectives run.
pub(crate) struct Group {
    pub ranks: Vec<u32>,
    /// Where the members run. They are numbered from 0.
    pub mapping: Mapping,
}

/// A platform with ranks placed on it and a model chosen.
pub struct Machine {
    /// The hosts and the network.
    pub platform: Platform,
    /// Where the ranks run.
    pub mapping: Mapping,
    /// The model.
    pub parameters: Parameters,
    /// How each job's computing is timed.
    pub computing: Computing,
    /// In the order of their ranks, which run these in place of their programs.
    pub open_jobs: Vec<OpenJob>,
    pub(crate) groups: Vec<Group>,
    /// Those that a running program has made. Their numbers follow those of the others.
    late_groups: boxcar::Vec<Group>,
    /// Where GPUs are linked across hosts, collectives take each domain for one host.
    pub(crate) by_domain: Option<Mapping>,
    /// `None` on a platform without servers, like the next.
    pub(crate) striping: Option<Striping>,
    with_servers: Option<Mapping>,
    for_network: network::Parameters,
    lps: Lps,
}

impl Machine {
    /// Numbers the LPs of the hosts and of `network`.
    pub fn new(platform: Platform, mapping: Mapping, parameters: Parameters, network: &impl Network) -> Machine {
        let lps = network.lps(&platform, &mapping);
        let for_network = parameters.for_network(platform.details()[0].memory);
        let mut machine = Machine {
            striping: Striping::of(&platform, mapping.ranks()),
            with_servers: platform.storage.map(|_| mapping.with_servers(&platform.network)),
            platform,
            mapping,
            parameters,
            computing: Computing::default(),
            open_jobs: Vec::new(),
            groups: Vec::new(),
            late_groups: boxcar::Vec::new(),
            by_domain: None,
            for_network,
            lps,
        };
        if machine.platform.has_domains() {
            let domains = (0..machine.mapping.ranks()).map(|rank| machine.domain_of_rank(rank));
            machine.by_domain = Some(Mapping::from_hosts(domains.collect()));
        }
        if machine.has_leaders_by_port() {
            let mut mapping = machine.mapping.clone();
            mapping.note_ports(|rank| machine.port_of_rank(rank));
            machine.mapping = mapping;
        }
        machine
    }

    /// Whether a collective may ask which ranks of a host use which of its ports.
    fn has_leaders_by_port(&self) -> bool {
        self.parameters.collectives.thresholds.allreduce_one_leader.is_some()
            && self.platform.network.ports().count > 1
            && self.mapping.occupied() < self.mapping.ranks()
    }

    fn port_of_rank(&self, rank: u32) -> u16 {
        let seat = self.mapping.seat(rank);
        self.platform.network.ports().of_rank(seat.index, self.mapping.ranks_on(seat.occupied))
    }

    /// The part of the machine that a network may see.
    #[inline(always)]
    pub fn for_network(&self) -> network::Machine<'_> {
        let Machine { platform, mapping, lps, with_servers, for_network: parameters, .. } = self;
        network::Machine { platform, mapping: with_servers.as_ref().unwrap_or(mapping), lps, parameters }
    }

    /// The ranks of the host that has this number in its [`Role`]. A server has none.
    pub(crate) fn ranks_on(&self, host: u32) -> u32 {
        if host < self.mapping.occupied() { self.mapping.ranks_on(host) } else { 0 }
    }

    /// The platform's number for such a host.
    pub(crate) fn host(&self, host: u32) -> u32 {
        self.for_network().mapping.host(host)
    }

    /// The rank that the network takes a port of a server for.
    pub(crate) fn rank_of_server(&self, server: u32, port: u32) -> u32 {
        self.mapping.ranks() + server * u32::from(self.platform.network.ports().count) + port
    }

    /// The number of the server that such a rank stands for; `None` for a real rank.
    pub(crate) fn server_of(&self, rank: u32) -> Option<u32> {
        Some(rank.checked_sub(self.mapping.ranks())? / u32::from(self.platform.network.ports().count))
    }

    /// Adds the communicators that the application's collectives name, each as a list of ranks.
    pub fn add_groups(&mut self, groups: impl IntoIterator<Item = Vec<u32>>) {
        for ranks in groups {
            self.groups.push(self.group_of(ranks));
        }
    }

    /// Adds one while the model runs, and gives its [number](traces::Communicator::group).
    pub(crate) fn add_late_group(&self, ranks: Vec<u32>) -> u32 {
        (self.groups.len() + self.late_groups.push(self.group_of(ranks))) as u32 + 1
    }

    fn group_of(&self, ranks: Vec<u32>) -> Group {
        let mut mapping = Mapping::from_hosts(ranks.iter().map(|&rank| self.domain_of_rank(rank)).collect());
        if self.has_leaders_by_port() && mapping.occupied() < mapping.ranks() {
            mapping.note_ports(|member| self.port_of_rank(ranks[member as usize]));
        }
        Group { ranks, mapping }
    }

    /// The group with this number; `None` for that of all ranks.
    #[inline]
    pub(crate) fn group(&self, number: u32) -> Option<&Group> {
        let index = number.checked_sub(1)? as usize;
        Some(self.groups.get(index).unwrap_or_else(|| &self.late_groups[index - self.groups.len()]))
    }

    /// The open-loop job that `rank` belongs to, if any.
    #[inline]
    pub fn open_job_of(&self, rank: u32) -> Option<&OpenJob> {
        let place = self.open_jobs.partition_point(|job| job.ranks.end <= rank);
        self.open_jobs.get(place).filter(|job| job.ranks.start <= rank)
    }

    /// The number of LPs.
    pub fn lps(&self) -> LpId {
        self.lps.count()
    }

    /// The LP that runs `rank`.
    #[inline]
    pub fn lp_of_rank(&self, rank: u32) -> LpId {
        self.for_network().lp_of_rank(rank)
    }

    /// The expected work of each LP, from that of each rank. A message costs the network about twice what it costs the
    /// hosts, and that is shared among the network's last LPs before each host, as far as they are of one block.
    pub fn loads(&self, load_of_rank: impl Fn(u32) -> u64) -> Vec<u64> {
        let (mut loads, mut near) = (vec![0u64; self.lps() as usize], 0..0);
        for lp in 0..self.lps() as usize {
            let Role::Host(host) = self.role(lp as LpId) else {
                let follows = near.end == lp && self.role(near.start as LpId) == self.role(lp as LpId);
                near = if follows { near.start } else { lp }..lp + 1;
                continue;
            };
            let ranks = (0..self.ranks_on(host)).map(|index| self.mapping.rank_at(host, index));
            loads[lp] = ranks.map(&load_of_rank).sum();
            let share = (2 * loads[lp]).div_ceil(near.len() as u64);
            loads[near.clone()].iter_mut().for_each(|load| *load += share);
        }
        loads
    }

    /// A lower bound on the memory of `lps`, without their programs, once each rank has a message under way.
    pub fn least_bytes(&self, lps: Range<LpId>) -> u64 {
        const PER_HOST: u64 = 1024;
        const PER_RANK: u64 = 192;
        const PER_BLOCK: u64 = 128;
        let of_lp = |lp| match self.role(lp) {
            Role::Host(host) => PER_HOST + PER_RANK * u64::from(self.ranks_on(host)),
            Role::Network(_) => PER_BLOCK,
        };
        lps.map(of_lp).sum()
    }

    /// What an LP stands for, in words.
    pub fn name_of(&self, lp: LpId) -> String {
        match self.role(lp) {
            Role::Host(host) => format!("the host {}", self.platform.host_name(self.host(host))),
            Role::Network(block) => match self.for_network().hosts_near(lp).next() {
                Some(host) => format!("the links near {}", self.platform.host_name(host)),
                None => format!("the links of block {block}"),
            },
        }
    }

    /// For each LP, how bad it is to put it on another worker than the LP before it.
    pub fn seams(&self) -> Vec<u8> {
        self.lps.seams(&self.platform)
    }

    #[inline]
    pub(crate) fn role(&self, lp: LpId) -> Role {
        self.lps.role(lp)
    }

    /// The platform's number for the host of `rank`.
    #[inline]
    pub(crate) fn host_of_rank(&self, rank: u32) -> u32 {
        self.for_network().host_of_rank(rank)
    }

    /// The ranks that have the same reach one another without the network.
    pub fn domain_of_rank(&self, rank: u32) -> u32 {
        self.platform.domain_of(self.host_of_rank(rank))
    }

    /// How many consecutive ranks share a row and a column of the explanation's matrix.
    pub(crate) fn ranks_per_bin(&self) -> u32 {
        self.mapping.ranks().div_ceil(MATRIX_BINS).max(1)
    }
}
