//! Rules that put ranks on hosts.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::str::FromStr;

use fastrand::Rng;

use crate::error::cause;
use crate::{Error, Mapping, Network};

/// Which hosts a job gets, and in which order its ranks fill them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Deserialize)]
#[serde(try_from = "String")]
pub enum Placement {
    /// The first hosts, each with consecutive ranks.
    #[default]
    Block,
    /// The same hosts, with the ranks dealt out in turn.
    Cyclic,
    /// Hosts drawn from the whole platform with this seed, each with consecutive ranks.
    Random(u64),
    /// One host of each switch, then a second of each, and so on.
    Switch,
    /// One host of each of a dragonfly's groups or a fat-tree's pods, then a second of each, and so on.
    Group,
}

impl FromStr for Placement {
    type Err = Error;

    fn from_str(text: &str) -> Result<Placement, Error> {
        match text.split_once(':').map_or((text, None), |(name, seed)| (name, Some(seed))) {
            ("block", None) => Ok(Placement::Block),
            ("cyclic", None) => Ok(Placement::Cyclic),
            ("switch", None) => Ok(Placement::Switch),
            ("group", None) => Ok(Placement::Group),
            ("random", None) => Ok(Placement::Random(0)),
            ("random", Some(seed)) => {
                let seed = seed.strip_prefix("seed=").unwrap_or(seed);
                seed.parse().map(Placement::Random).map_err(|_| cause!("the seed `{seed}` is not a whole number"))
            }
            _ => Err(cause!("expected block, cyclic, random, random:SEED, switch or group")),
        }
    }
}

impl TryFrom<String> for Placement {
    type Error = Error;

    fn try_from(text: String) -> Result<Placement, Error> {
        text.parse()
    }
}

impl Placement {
    /// Puts `per_host` ranks on each host; by default, as few as fit.
    pub fn apply(self, network: &Network, ranks: u32, per_host: Option<u32>) -> Result<Mapping, Error> {
        let filled = Mapping::fill(ranks, network.compute_host_count(), per_host)?;
        if self == Placement::Block && network.servers().first().is_none_or(|&first| first >= filled.occupied()) {
            return Ok(filled);
        }
        let per_host = filled.ranks_on(0).max(per_host.unwrap_or(1));
        Allocator::of(network).place(self, ranks, per_host).map(Mapping::from_hosts)
    }

    /// All hosts, in the order in which they are taken.
    fn order(self, network: &Network) -> Result<Box<dyn Iterator<Item = u32>>, Error> {
        let (hosts, graph) = (network.hosts(), network.graph());
        let is_regular = network.arrangement().is_none_or(|(kind, _)| kind != "graph");
        let (size, what) = match self {
            Placement::Block | Placement::Cyclic => return Ok(Box::new(0..hosts)),
            Placement::Random(seed) => return Ok(Box::new(shuffled(hosts, seed))),
            Placement::Switch => (graph.map(|graph| graph.hosts_on(0).end), "regular switches"),
            Placement::Group => (graph.and_then(|graph| graph.hosts_per_group()), "groups or pods"),
        };
        let size = size.filter(|&size| size > 0 && hosts % size == 0 && (self != Placement::Switch || is_regular));
        let size = size.ok_or_else(|| cause!("the platform has no {what} to place ranks by"))?;
        Ok(Box::new((0..hosts).map(move |turn| turn % (hosts / size) * size + turn / (hosts / size))))
    }
}

/// A shuffle of all hosts, of which only as much is made as is taken.
fn shuffled(hosts: u32, seed: u64) -> impl Iterator<Item = u32> {
    let (mut random, mut moved) = (Rng::with_seed(seed), HashMap::new());
    (0..hosts).map(move |place| {
        let (here, other) = (moved.get(&place).copied().unwrap_or(place), random.u32(place..hosts));
        moved.insert(other, here).unwrap_or(other)
    })
}

/// Gives one job after another hosts of its own.
pub struct Allocator<'n> {
    network: &'n Network,
    taken: HashSet<u32>,
    orders: HashMap<Placement, Box<dyn Iterator<Item = u32>>>,
}

impl<'n> Allocator<'n> {
    /// An allocator for which all hosts of `network` are free, but its servers.
    pub fn of(network: &'n Network) -> Self {
        Allocator { network, taken: network.servers().iter().copied().collect(), orders: HashMap::new() }
    }

    /// The number of hosts that no job has.
    pub fn free(&self) -> u32 {
        self.network.hosts() - self.taken.len() as u32
    }

    /// Keeps these hosts from the jobs that follow.
    pub fn reserve(&mut self, hosts: impl IntoIterator<Item = u32>) {
        self.taken.extend(hosts);
    }

    /// The host of each rank of a job, which takes the first free hosts in the order of its `placement`.
    pub fn place(&mut self, placement: Placement, ranks: u32, per_host: u32) -> Result<Vec<u32>, Error> {
        let (needed, free) = (ranks.div_ceil(per_host), self.free());
        if needed > free {
            return Err(cause!("{ranks} ranks at {per_host} a host need {needed} hosts, but {free} are free"));
        }
        let order = match self.orders.entry(placement) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(placement.order(self.network)?),
        };
        let hosts: Vec<_> = order.filter(|&host| self.taken.insert(host)).take(needed as usize).collect();
        let place = |rank| if placement == Placement::Cyclic { rank % needed } else { rank / per_host };
        Ok((0..ranks).map(|rank| hosts[place(rank) as usize]).collect())
    }
}
