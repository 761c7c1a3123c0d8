//! Which host runs which rank.

use std::collections::{BTreeSet, HashMap};

use crate::divisor::Divisor;
use crate::error::cause;
use crate::{Error, Network};

/// Ranks on hosts. The hosts that run at least one rank are *occupied*, and are numbered from 0 in the order of their
/// lowest ranks.
#[derive(Clone, Debug)]
pub struct Mapping {
    ranks: u32,
    seating: Seating,
    fewest_and_most: [u32; 2],
    common_ports: u32,
    /// For each occupied host, that many places among its ranks.
    firsts_on_ports: Vec<u32>,
}

/// Where a rank runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Seat {
    /// The number of its host among the occupied ones.
    pub occupied: u32,
    /// Its place among that host's ranks, in ascending order.
    pub index: u32,
}

#[derive(Clone, Debug)]
enum Seating {
    /// Consecutive ranks fill consecutive hosts, so nothing is stored per rank.
    Filled { per_host: Divisor },
    Listed {
        seat_of_rank: Vec<Seat>,
        hosts: Vec<u32>,
        /// Occupied host `o` runs `ranks_by_host[starts[o]..starts[o + 1]]`.
        starts: Vec<u32>,
        ranks_by_host: Vec<u32>,
    },
}

impl Mapping {
    /// Fills hosts in the platform's order with `per_host` consecutive ranks each; by default, with as few as fit.
    pub fn fill(ranks: u32, hosts: u32, per_host: Option<u32>) -> Result<Mapping, Error> {
        let fewest = ranks.div_ceil(hosts.max(1)).max(1);
        let per_host = ranks_per_host(per_host, fewest)?;
        let needed = ranks.div_ceil(per_host);
        if needed > hosts {
            let need = format!("{ranks} ranks at {per_host} a host need {needed} hosts");
            return Err(cause!("{need}, but the platform has {hosts}; they fit at {fewest} a host"));
        }
        Ok(Mapping::new(ranks, Seating::Filled { per_host: Divisor::new(per_host) }))
    }

    /// Like [`from_hosts`](Self::from_hosts), for a list that is still to be checked against the `ranks` and `hosts`.
    pub fn listed(host_of_rank: &[u32], ranks: u32, hosts: u32) -> Result<Mapping, Error> {
        let is_valid = host_of_rank.len() == ranks as usize && host_of_rank.iter().all(|&host| host < hosts);
        Error::unless(is_valid, format_args!("expected a host below {hosts} for each of {ranks} ranks"))?;
        Ok(Mapping::from_hosts(host_of_rank.into()))
    }

    /// Runs rank `r` on the platform's host `host_of_rank[r]`.
    pub fn from_hosts(host_of_rank: Vec<u32>) -> Mapping {
        let mut numbers = HashMap::new();
        let mut hosts = Vec::new();
        let mut counts = Vec::new();
        let mut seat_of_rank = Vec::with_capacity(host_of_rank.len());
        for &host in &host_of_rank {
            let occupied = *numbers.entry(host).or_insert_with(|| {
                hosts.push(host);
                counts.push(0);
                hosts.len() - 1
            });
            seat_of_rank.push(Seat { occupied: occupied as u32, index: counts[occupied] });
            counts[occupied] += 1;
        }
        let mut starts = vec![0];
        for count in counts {
            starts.push(starts[starts.len() - 1] + count);
        }
        let mut ranks_by_host = host_of_rank;
        for (rank, seat) in seat_of_rank.iter().enumerate() {
            ranks_by_host[(starts[seat.occupied as usize] + seat.index) as usize] = rank as u32;
        }
        let ranks = seat_of_rank.len() as u32;
        Mapping::new(ranks, Seating::Listed { seat_of_rank, hosts, starts, ranks_by_host })
    }

    /// The same, with one more rank after the last for each port of each server of `network`. A network of links
    /// knows no other ends than ranks.
    pub fn with_servers(&self, network: &Network) -> Mapping {
        let of_ranks = (0..self.ranks).map(|rank| self.host(self.seat(rank).occupied));
        let ports = network.servers().iter().flat_map(|&host| std::iter::repeat_n(host, network.ports().count.into()));
        Mapping::from_hosts(of_ranks.chain(ports).collect())
    }

    fn new(ranks: u32, seating: Seating) -> Mapping {
        let mapping = Mapping { ranks, seating, fewest_and_most: [0; 2], common_ports: 0, firsts_on_ports: Vec::new() };
        let last = mapping.occupied().saturating_sub(1) as usize;
        // Only the last of the hosts that are filled can differ from the first.
        let step = if matches!(mapping.seating, Seating::Filled { .. }) { last.max(1) } else { 1 };
        let counts = || (0..mapping.occupied()).step_by(step).map(|host| mapping.ranks_on(host));
        Mapping { fewest_and_most: [counts().min(), counts().max()].map(|count| count.unwrap_or(0)), ..mapping }
    }

    /// The fewest ranks on an occupied host, and the most.
    #[inline]
    pub fn fewest_and_most(&self) -> [u32; 2] {
        self.fewest_and_most
    }

    /// Takes note of the port that each rank uses.
    pub fn note_ports(&mut self, port_of_rank: impl Fn(u32) -> u16) {
        let firsts = |host| {
            let (mut seen, port_of_rank) = (BTreeSet::new(), &port_of_rank);
            let ports = (0..self.ranks_on(host)).map(|index| (index, port_of_rank(self.rank_at(host, index))));
            Vec::from_iter(ports.filter(|&(_, port)| seen.insert(port)).map(|(index, _)| index))
        };
        let by_host = Vec::from_iter((0..self.occupied()).map(firsts));
        let common = by_host.iter().map(Vec::len).min().unwrap_or(0);
        self.common_ports = common as u32;
        self.firsts_on_ports = by_host.iter().flat_map(|firsts| &firsts[..common]).copied().collect();
    }

    /// The fewest ports that the ranks of a host use. It is 0 until they are [noted](Self::note_ports).
    #[inline]
    pub fn common_ports(&self) -> u32 {
        self.common_ports
    }

    /// For that many ports of an occupied host, the [place](Seat::index) of the first rank that uses each. They ascend.
    pub fn firsts_on_ports(&self, occupied: u32) -> &[u32] {
        let count = self.common_ports as usize;
        &self.firsts_on_ports[occupied as usize * count..][..count]
    }

    /// The number of ranks.
    #[inline]
    pub fn ranks(&self) -> u32 {
        self.ranks
    }

    /// The number of occupied hosts.
    #[inline]
    pub fn occupied(&self) -> u32 {
        match &self.seating {
            Seating::Filled { per_host } => self.ranks.div_ceil(per_host.get()),
            Seating::Listed { hosts, .. } => hosts.len() as u32,
        }
    }

    /// The platform's index of an occupied host.
    #[inline]
    pub fn host(&self, occupied: u32) -> u32 {
        match &self.seating {
            Seating::Filled { .. } => occupied,
            Seating::Listed { hosts, .. } => hosts[occupied as usize],
        }
    }

    /// Where `rank` runs.
    #[inline]
    pub fn seat(&self, rank: u32) -> Seat {
        match &self.seating {
            Seating::Filled { per_host } => {
                let (occupied, index) = per_host.div_rem(rank);
                Seat { occupied, index }
            }
            Seating::Listed { seat_of_rank, .. } => seat_of_rank[rank as usize],
        }
    }

    /// How many ranks an occupied host runs.
    #[inline]
    pub fn ranks_on(&self, occupied: u32) -> u32 {
        match &self.seating {
            Seating::Filled { per_host } => per_host.get().min(self.ranks - occupied * per_host.get()),
            Seating::Listed { starts, .. } => starts[occupied as usize + 1] - starts[occupied as usize],
        }
    }

    /// How many ranks the occupied hosts before this one run; it may be one past the last.
    pub fn ranks_before(&self, occupied: u32) -> u32 {
        match &self.seating {
            Seating::Filled { per_host } => per_host.get().saturating_mul(occupied).min(self.ranks),
            Seating::Listed { starts, .. } => starts[occupied as usize],
        }
    }

    /// The rank in a seat: the inverse of [`seat`](Self::seat).
    #[inline]
    pub fn rank_at(&self, occupied: u32, index: u32) -> u32 {
        match &self.seating {
            Seating::Filled { per_host } => occupied * per_host.get() + index,
            Seating::Listed { starts, ranks_by_host, .. } => {
                ranks_by_host[(starts[occupied as usize] + index) as usize]
            }
        }
    }
}

pub(crate) fn ranks_per_host(asked: Option<u32>, default: u32) -> Result<u32, Error> {
    Error::unless(asked != Some(0), "the number of ranks per host must be at least 1")?;
    Ok(asked.unwrap_or(default))
}
