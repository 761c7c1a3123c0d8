//! Random graphs of routers, drawn from a seed. Each is connected.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::Blueprint;
use crate::network::error::{NetworkError, check_positive, product, require};
use crate::network::link::LinkClass;

/// Which routers are joined.
#[derive(Clone, Copy, Debug)]
pub enum Law {
    /// Routers lie in a square, and each joins earlier ones with a weight of exp(-distance / (`reach` x the diagonal)).
    Waxman {
        /// Waxman's alpha. The smaller it is, the more local the links are.
        reach: f64,
    },
    /// Each router joins earlier ones with a weight of their number of links.
    BarabasiAlbert,
    /// Watts and Strogatz's: a ring in which each router joins the next few, and some of those links lead anywhere
    /// instead. The links to the very next router stay, which keeps the graph connected.
    SmallWorld {
        /// The chance for each other link.
        rewiring: f64,
    },
}

/// The size and the links of a random graph.
#[derive(Clone, Debug)]
pub struct RandomSpec {
    /// Which routers are joined.
    pub law: Law,
    /// How many there are.
    pub routers: u32,
    /// The links that each adds, so that the mean router has about twice as many.
    pub links_per_router: u32,
    /// Equal seeds give equal graphs.
    pub seed: u64,
    /// The hosts of a router.
    pub hosts_per_router: u32,
    /// The link between a host and its router.
    pub injection: LinkClass,
    /// The link between two routers.
    pub link: LinkClass,
}

/// Each with its lower router first.
type Pairs = BTreeSet<[u32; 2]>;

impl RandomSpec {
    /// Its switches and cables.
    pub fn blueprint(&self) -> Result<Blueprint, NetworkError> {
        let &RandomSpec { law, routers, links_per_router: added, seed, hosts_per_router, .. } = self;
        check_positive([routers, added, hosts_per_router, self.link.cables])?;
        require(added <= (routers - 1) / 2, "`routers` must be more than twice `links_per_router`")?;
        let sizes = [product([routers, hosts_per_router]), routers.into(), product([routers, added, self.link.cables])];
        let (mut plan, random) = (Blueprint::sized(&self.injection, sizes)?, &mut Rng::with_seed(seed));
        let (name, pairs) = match law {
            Law::Waxman { reach } => {
                require(reach > 0.0, "`reach` must be above 0")?;
                ("Waxman", waxman(routers, added, reach, random))
            }
            Law::BarabasiAlbert => ("Barabási-Albert", barabasi_albert(routers, added, random)),
            Law::SmallWorld { rewiring } => {
                require((0.0..=1.0).contains(&rewiring), "`rewiring` must be from 0 to 1")?;
                ("small-world", small_world(routers, added, rewiring, random))
            }
        };
        for router in 0..routers {
            plan.switches.push(format!("router-{router}"));
            plan.attach(router, hosts_per_router);
        }
        Ok(Blueprint {
            description: format!("{name} graph of seed {seed}, {routers} routers x {hosts_per_router} hosts"),
            classes: vec![self.link.clone()],
            trunks: pairs.into_iter().map(|pair| (pair, 0)).collect(),
            detours_within: 1,
            ..plan
        })
    }
}

fn waxman(routers: u32, added: u32, reach: f64, random: &mut Rng) -> Pairs {
    let places = Vec::from_iter((0..routers).map(|_| [random.f64(), random.f64()]));
    let mut pairs = Pairs::new();
    for (router, [x, y]) in (0..).zip(&places).skip(1) {
        // With Gumbel's noise on the logarithms of the weights, the largest are a weighted draw without replacement.
        let cost = |(other, [u, v]): (u32, &[f64; 2])| {
            let distance = (((x - u).powi(2) + (y - v).powi(2)) / 2.0).sqrt();
            (distance / reach + (-random.f64().ln()).ln(), other)
        };
        let (mut costs, count) = (Vec::from_iter((0..router).zip(&places).map(cost)), added.min(router) as usize);
        costs.select_nth_unstable_by(count - 1, |a, b| a.0.total_cmp(&b.0));
        pairs.extend(costs[..count].iter().map(|&(_, other)| [other, router]));
    }
    pairs
}

fn barabasi_albert(routers: u32, added: u32, random: &mut Rng) -> Pairs {
    // Each router is among the `ends` once for each of its links. The first few join all before them.
    let (mut pairs, mut ends) = (Pairs::new(), Vec::new());
    for router in 1..routers {
        let mut chosen = BTreeSet::from_iter(0..if router <= added { router } else { 0 });
        while chosen.len() < added.min(router) as usize {
            chosen.insert(ends[random.usize(..ends.len())]);
        }
        ends.extend(chosen.iter().flat_map(|&other| [other, router]));
        pairs.extend(chosen.into_iter().map(|other| [other, router]));
    }
    pairs
}

fn small_world(routers: u32, added: u32, rewiring: f64, random: &mut Rng) -> Pairs {
    let pair = |a: u32, b: u32| [a.min(b), a.max(b)];
    let lattice = |first| (first..=added).flat_map(|step| (0..routers).map(move |it| (it, (it + step) % routers)));
    let mut pairs = Pairs::from_iter(lattice(1).map(|(router, next)| pair(router, next)));
    for (router, next) in lattice(2) {
        let (is_rewired, other) = (random.f64() < rewiring, random.u32(..routers));
        if is_rewired && other != router && pairs.insert(pair(router, other)) {
            pairs.remove(&pair(router, next));
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn degrees(pairs: &Pairs) -> Vec<usize> {
        let mut degrees = vec![0; 2000];
        pairs.iter().flatten().for_each(|&router| degrees[router as usize] += 1);
        degrees
    }

    #[test]
    fn barabasi_and_albert_give_the_power_law() {
        let degrees = degrees(&barabasi_albert(2000, 3, &mut Rng::with_seed(1)));
        // The part of the routers with at least k links is m (m + 1) / (k (k + 1)).
        for least in [3, 6, 12] {
            let part = degrees.iter().filter(|&&degree| degree >= least).count() as f64 / 2000.0;
            assert!((part * (least * (least + 1)) as f64 / 12.0 - 1.0).abs() < 0.15, "{least}: {part}");
        }
    }

    #[test]
    fn a_small_world_keeps_its_ring_and_rewires_the_stated_part() {
        let pairs = small_world(2000, 3, 0.25, &mut Rng::with_seed(1));
        let far = pairs.iter().filter(|[a, b]| (4..=1996).contains(&(b - a))).count();
        assert!(pairs.len() == 6000 && (900..1100).contains(&far), "{far}");
        assert!((0..1999).all(|router| pairs.contains(&[router, router + 1])));
    }

    #[test]
    fn the_links_of_waxmans_graph_are_as_long_as_its_reach() {
        let mut random = Rng::with_seed(1);
        let places = Vec::from_iter((0..2000).map(|_| [random.f64(), random.f64()]));
        let pairs = waxman(2000, 2, 0.02, &mut Rng::with_seed(1));
        let length = |pair: &[u32; 2]| {
            let [[x, y], [u, v]] = pair.map(|router| places[router as usize]);
            (x - u).hypot(y - v)
        };
        // In a plane, lengths with the weight exp(-d / s) have the mean 2 s. Early routers have few neighbours so near.
        let late = Vec::from_iter(pairs.iter().filter(|pair| pair[1] >= 1000).map(length));
        let mean = late.iter().sum::<f64>() / late.len() as f64;
        assert!(pairs.len() == 3997 && (mean / (2.0 * 0.02 * 2f64.sqrt()) - 1.0).abs() < 0.15, "{mean}");
    }
}
