//! A torus, a mesh, or a mix of their axes. Each host is its own router; the first axis varies fastest.
//!
//! A block is a nearly cubic box of hosts, with the links that leave them. The boxes come from halving the grid again
//! and again.

mod routers;

use std::ops::Range;
use std::sync::Arc;

use super::blocks::{BlockSize, Builder, LARGE_BLOCK, USUAL_BLOCK};
use super::error::{NetworkError, check_links, check_nodes, check_positive, product, require};
use super::graph::{Cable, Graph};
use super::link::{Hop, LinkClass};
use super::measures::{ClosedForm, Measures};
use super::switching::Switching;
use super::topology::Topology;
use super::trip::{Routing, Trip, Way};
use super::wiring::{NodeLinks, Wiring};
use crate::divisor::Divisor;

/// The size and the links of a torus or a mesh.
#[derive(Clone, Debug)]
pub struct GridSpec {
    /// The number of hosts along each axis.
    pub dimensions: Vec<u32>,
    /// For each axis, whether it wraps round.
    pub wraps: Vec<bool>,
    /// The link between neighbouring routers.
    pub link: LinkClass,
    /// A cable between each host and its router.
    pub injection: Option<LinkClass>,
}

#[derive(Clone, Copy, Debug)]
struct Axis {
    size: Divisor,
    /// The difference in index between neighbours.
    stride: Divisor,
    is_ring: bool,
}

/// A torus or a mesh that has been built.
///
/// A host's cables are numbered axis by axis, and its ports come last.
#[derive(Debug)]
pub struct Grid {
    spec: GridSpec,
    wiring: Wiring,
    /// Axes of size 1 are left out.
    axes: Vec<Axis>,
    cables: u32,
    links_per_host: u32,
    link: u32,
    injection: Option<u32>,
    nodes: Vec<NodeLinks>,
}

impl GridSpec {
    /// A torus whose hosts are their own routers.
    pub fn torus(dimensions: &[u32], link: LinkClass) -> GridSpec {
        GridSpec { dimensions: dimensions.into(), wraps: vec![true; dimensions.len()], link, injection: None }
    }

    /// Parts the first `half` hosts from the rest, in an order in which the weakest axis varies slowest. That axis
    /// bears the most load of an all-to-all, so if it is even no cut is narrower.
    fn bisection(&self, half: u64) -> (f64, bool) {
        let mut axes: Vec<_> = self.axes().collect();
        axes.sort_unstable_by_key(|&(size, is_ring)| u64::from(size) << u32::from(!is_ring));
        let (mut stride, mut cables) = (1, 0);
        for &(size, is_ring) in &axes {
            let span = stride * u64::from(size);
            // The lines along this axis that start before the cut and do not end before it.
            let parted = (half % span).min(stride) - (half % span).saturating_sub(span - stride);
            cables += parted * (1 + u64::from(is_ring));
            stride = span;
        }
        let at_hosts = self.injection.iter().map(|injection| half as f64 * injection.total());
        (at_hosts.fold(cables as f64 * self.link.total(), f64::min), axes.last().is_some_and(|axis| axis.0 % 2 == 0))
    }

    /// The size of each axis, and whether it is a ring. An axis of two hosts is not, even if it wraps: its first and
    /// last hosts are neighbours already.
    fn axes(&self) -> impl Iterator<Item = (u32, bool)> {
        self.dimensions.iter().zip(&self.wraps).map(|(&size, &wraps)| (size, wraps && size > 2))
    }

    /// Builds it, as part of [`Network::new`](crate::Network::new).
    pub fn build(&self, builder: &mut Builder) -> Result<Grid, NetworkError> {
        let count = self.dimensions.len();
        require(count > 0, "`dimensions` is empty; expected sizes such as [8, 8, 8]")?;
        require(
            self.wraps.len() == count,
            format_args!("`wrap` needs a true or false for each of the {count} dimensions"),
        )?;
        let cables = self.injection.iter().chain([&self.link]).map(|class| class.cables);
        check_positive(self.dimensions.iter().copied().chain(cables))?;
        let hosts = check_nodes("hosts", product(self.dimensions.iter().copied()))?;
        let mut axes = Vec::new();
        let mut stride = 1;
        for (size, is_ring) in self.axes().filter(|axis| axis.0 > 1) {
            axes.push(Axis { size: Divisor::new(size), stride: Divisor::new(stride), is_ring });
            stride *= size;
        }
        let ports = self.injection.as_ref().map_or(0, |injection| injection.cables);
        let links_per_host = builder.wiring.links(product([axes.len() as u32, self.link.cables]) + u64::from(ports));
        check_links(links_per_host.saturating_mul(hosts.into()))?;

        let mut extents: Vec<_> = axes.iter().map(|axis| axis.size.get()).collect();
        let mut bisection = Bisection {
            builder,
            axes: &axes,
            links_per_host: links_per_host as u32,
            nodes: vec![NodeLinks::default(); hosts as usize],
        };
        bisection.divide(0, &mut extents, 0, 0);
        let nodes = bisection.nodes;
        let link = builder.class(&self.link);
        let injection = self.injection.as_ref().map(|class| builder.injection_class(class));
        Ok(Grid {
            spec: self.clone(),
            wiring: builder.wiring,
            axes,
            cables: self.link.cables,
            links_per_host: links_per_host as u32,
            link,
            injection,
            nodes,
        })
    }
}

/// Divides the grid into blocks. A box is its lowest host, the `corner`, and its extent along each axis.
struct Bisection<'a> {
    builder: &'a mut Builder,
    axes: &'a [Axis],
    links_per_host: u32,
    nodes: Vec<NodeLinks>,
}

impl Bisection<'_> {
    fn divide(&mut self, corner: u32, extents: &mut [u32], depth: u8, seam: u8) {
        let cut = if self.builder.options.routing == Routing::Adaptive {
            self.between_tiles(extents)
        } else {
            self.in_half(extents)
        };
        let Some((axis, lower)) = cut else {
            self.builder.open_block(seam);
            return self.add_hosts(corner, extents);
        };
        let whole = extents[axis];
        extents[axis] = lower;
        self.divide(corner, extents, depth + 1, seam);
        extents[axis] = whole - lower;
        self.divide(corner + lower * self.axes[axis].stride.get(), extents, depth + 1, depth);
        extents[axis] = whole;
    }

    /// The axis across which a box is cut and the extent of its lower part, unless the box is small enough for a block.
    fn in_half(&self, extents: &[u32]) -> Option<(usize, u32)> {
        // Of equally long axes this is the slowest, which keeps consecutive hosts together.
        let axis = (0..extents.len()).max_by_key(|&axis| extents[axis])?;
        (extents.iter().product::<u32>() > self.builder.block_hosts).then(|| (axis, extents[axis] / 2))
    }

    /// Like [`in_half`](Self::in_half), but the blocks are equal tiles laid from host 0 on, in Morton order. A grid
    /// that grows along any axis keeps the tiles that it had, and their order.
    fn between_tiles(&self, extents: &[u32]) -> Option<(usize, u32)> {
        let (bits, axes) = (self.builder.block_hosts.ilog2() as usize, extents.len());
        let side = |axis: usize| 1u32 << (bits / axes + usize::from(axis < bits % axes));
        let tiles = |axis: usize| extents[axis].div_ceil(side(axis)).next_power_of_two();
        let axis = (0..axes).max_by_key(|&axis| tiles(axis))?;
        (tiles(axis) > 1).then(|| (axis, tiles(axis) / 2 * side(axis)))
    }

    fn add_hosts(&mut self, corner: u32, extents: &[u32]) {
        let Some((&slowest, faster)) = extents.split_last() else {
            self.nodes[corner as usize] = self.builder.add_host(corner, self.links_per_host);
            return;
        };
        for step in 0..slowest {
            self.add_hosts(corner + step * self.axes[faster.len()].stride.get(), faster);
        }
    }
}

impl Grid {
    #[inline]
    fn host_links(&self, host: u32) -> NodeLinks {
        self.nodes[host as usize]
    }

    /// A route travels along one axis after another. It may start with any axis, and then take the others in rising or
    /// in falling order. This is the number of such orders.
    fn orders(&self) -> u32 {
        2 * self.axes.len() as u32
    }

    /// Crosses `host` and a cable along an axis. Gives the next host and its position on that axis.
    #[inline(always)]
    fn step(
        &self,
        (host, position): (u32, u32),
        (index, forwards): (usize, bool),
        cable: u32,
        hops: &mut Vec<Hop>,
    ) -> (u32, u32) {
        let next = self.axes[index].next((host, position), forwards);
        self.wiring.limit(self.host_links(host), hops);
        hops.push(self.hop([host, next.0], (index, forwards), cable));
        next
    }

    /// The link from `host` to its neighbour `next` along an axis.
    #[inline(always)]
    fn hop(&self, [host, next]: [u32; 2], (index, forwards): (usize, bool), cable: u32) -> Hop {
        let cable = index as u32 * self.cables + cable;
        let (owner, port) = match self.wiring.split_duplex() {
            true => (host, 2 * cable + u32::from(!forwards)),
            // A shared cable belongs to the host that it leaves forwards.
            false => (if forwards { host } else { next }, cable),
        };
        self.wiring.port(self.host_links(owner), port, self.link)
    }
}

impl Topology for Grid {
    fn describe(&self) -> String {
        let sizes: Vec<_> = self.spec.dimensions.iter().map(u32::to_string).collect();
        let kind = match (self.spec.wraps.contains(&true), self.spec.wraps.contains(&false)) {
            (true, true) => "mesh and torus",
            (true, false) => "torus",
            (false, _) => "mesh",
        };
        format!("{kind}, {} hosts", sizes.join(" x "))
    }

    /// A detour first takes one step along the axis that comes last in its order.
    fn route(&self, trip: Trip, hops: &mut Vec<Hop>) {
        let (Trip { from, to, ports, way }, mut dice) = (trip, trip.dice());
        hops.extend(self.attachment(from, ports[0]).1.map(|both| both[0]));
        let (count, mut host) = (self.axes.len(), from);
        let order = if way == Way::FIXED || from == to { 0 } else { (way.number() % self.orders()) as usize };
        let axis_at = |turn: usize| match order {
            0 => turn,
            _ if order % 2 == 0 => (order / 2 + turn) % count,
            _ => (order / 2 + count - turn) % count,
        };
        if way.is_detour() && from != to {
            let (index, axis) = (axis_at(count - 1), self.axes[axis_at(count - 1)]);
            let (position, forwards) = (axis.position(host), dice.below(2) == 0);
            let forwards = if axis.leads(position, forwards) { forwards } else { !forwards };
            (host, _) = self.step((host, position), (index, forwards), dice.below(self.cables), hops);
        }
        for index in (0..count).map(axis_at) {
            if host == to {
                break;
            }
            let axis = self.axes[index];
            let (mut position, target) = (axis.position(host), axis.position(to));
            let forwards = axis
                .goes_forwards(position, target, || if way == Way::FIXED { target != 0 } else { dice.below(2) == 0 });
            while position != target {
                (host, position) = self.step((host, position), (index, forwards), dice.below(self.cables), hops);
            }
        }
        self.wiring.limit(self.host_links(to), hops);
        hops.extend(self.attachment(to, ports[1]).1.map(|both| both[1]));
    }

    fn measures(&self, _: &[LinkClass]) -> Measures {
        let (spec, hosts) = (&self.spec, self.nodes.len() as u64);
        let cables = |(size, is_ring): (u32, bool)| hosts / u64::from(size) * u64::from(size - 1 + u32::from(is_ring));
        let steps: u32 = spec.axes().map(|(size, is_ring)| if is_ring { size / 2 } else { size - 1 }).sum();
        let mut links = Vec::from_iter(spec.injection.iter().map(|injection| (injection, hosts)));
        links.push((&spec.link, spec.axes().map(cables).sum()));
        let (switches, diameter) = if spec.injection.is_some() { (hosts, steps + 2) } else { (0, steps) };
        let bisection = spec.bisection(hosts / 2);
        ClosedForm { hosts, switches, links, diameter, bisection }.measures(self.wiring.limiters != 0)
    }

    fn graph(&self) -> Option<&dyn Graph> {
        Some(self)
    }

    fn switching(self: Arc<Self>, routing: Routing) -> Option<Box<dyn Switching>> {
        Some(Box::new(routers::Routers::new(self, routing)))
    }

    fn arrangement(&self) -> Option<(&'static str, Vec<u32>)> {
        Some(("grid", self.axes.iter().map(|axis| axis.size.get()).collect()))
    }

    fn fixed_routing_name(&self) -> Option<&'static str> {
        Some("dimension-order")
    }

    /// Routes are long here, so larger blocks save many events.
    fn block_size(&self, routing: Routing) -> BlockSize {
        BlockSize::Preferred(if routing == Routing::Adaptive { LARGE_BLOCK } else { USUAL_BLOCK })
    }

    fn adaptive_choices(&self) -> u32 {
        1 + self.orders()
    }

    /// The links that leave a host's router, and those of its ports.
    fn links_known_at(&self, host: u32) -> Option<Range<u32>> {
        let first = self.host_links(host).first_link;
        Some(first..first + self.links_per_host)
    }
}

impl Axis {
    #[inline]
    fn position(self, host: u32) -> u32 {
        self.size.div_rem(self.stride.quotient(host)).1
    }

    /// Whether a link leads on from `position`.
    fn leads(self, position: u32, forwards: bool) -> bool {
        self.is_ring || position != if forwards { self.size.get() - 1 } else { 0 }
    }

    #[inline]
    fn next(self, (host, position): (u32, u32), forwards: bool) -> (u32, u32) {
        let last = self.size.get() - 1;
        let next = match forwards {
            true if position == last => 0,
            true => position + 1,
            false if position == 0 => last,
            false => position - 1,
        };
        (host - position * self.stride.get() + next * self.stride.get(), next)
    }

    /// The shorter way round. On the fixed way a tie goes forwards unless the target is 0, as in SimGrid.
    #[inline]
    fn goes_forwards(self, position: u32, target: u32, on_tie: impl FnOnce() -> bool) -> bool {
        if !self.is_ring {
            return target > position;
        }
        let size = self.size.get();
        let ahead = if target >= position { target - position } else { target + size - position };
        2 * ahead < size || (2 * ahead == size && on_tie())
    }
}

/// A router has the number of its host.
impl Graph for Grid {
    fn switches(&self) -> u32 {
        self.nodes.len() as u32
    }

    fn switch_name(&self, router: u32) -> String {
        format!("router-{router}")
    }

    fn cables(&self, router: u32, cables: &mut Vec<Cable>) {
        for (index, axis) in self.axes.iter().enumerate() {
            let here = (router, axis.position(router));
            for forwards in [true, false].into_iter().filter(|&forwards| axis.leads(here.1, forwards)) {
                let (to, _) = axis.next(here, forwards);
                for number in 0..self.cables {
                    let there = self.hop([router, to], (index, forwards), number);
                    let back = self.hop([to, router], (index, !forwards), number);
                    cables.push(Cable { to, number, hops: [there, back] });
                }
            }
        }
    }

    fn least_distance(&self, from: u32, to: u32) -> u32 {
        let along = |axis: &Axis| {
            let apart = axis.position(from).abs_diff(axis.position(to));
            if axis.is_ring { apart.min(axis.size.get() - apart) } else { apart }
        };
        self.axes.iter().map(along).sum()
    }

    #[inline]
    fn attachment(&self, host: u32, port: u16) -> (u32, Option<[Hop; 2]>) {
        let cable = self.axes.len() as u32 * self.cables + u32::from(port);
        (host, self.injection.map(|class| self.wiring.both_ways(self.host_links(host), cable, class)))
    }

    fn hosts_on(&self, router: u32) -> Range<u32> {
        router..router + 1
    }
}
