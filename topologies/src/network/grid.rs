//! A torus, a mesh, or a mix of their axes. Each host is its own router; the first axis varies fastest.
//!
//! A block is a near-cubic box, with the directions that its hosts transmit on. Boxes follow recursive bisection.

use std::ops::Range;

use super::blocks::{Builder, check_links, check_nodes, product};
use super::graph::{Cable, Graph};
use super::wiring::{Home, Wiring};
use super::{Hop, LinkClass, Routing, Trip, Way};
use crate::divisor::Divisor;

#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub dimensions: Vec<u32>,
    /// For each axis, whether it wraps round.
    pub wraps: Vec<bool>,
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

/// A host's cables are some for each axis, then its ports.
#[derive(Clone, Debug)]
pub(super) struct Grid {
    wiring: Wiring,
    /// Axes of size 1 are left out.
    axes: Vec<Axis>,
    cables: u32,
    links_per_host: u32,
    link: u32,
    injection: Option<u32>,
    homes: Vec<Home>,
    hosts_by_block: Vec<u32>,
}

impl Shape {
    pub(super) fn describe(&self) -> String {
        let sizes: Vec<_> = self.dimensions.iter().map(u32::to_string).collect();
        let kind = match (self.wraps.contains(&true), self.wraps.contains(&false)) {
            (true, true) => "mesh and torus",
            (true, false) => "torus",
            (false, _) => "mesh",
        };
        format!("{kind}, {} hosts", sizes.join(" x "))
    }

    /// The size of each axis, and whether it has a link from its last host to its first beside those between neighbours.
    pub(super) fn axes(&self) -> impl Iterator<Item = (u32, bool)> {
        self.dimensions.iter().zip(&self.wraps).map(|(&size, &wraps)| (size, wraps && size > 2))
    }

    pub(super) fn build(&self, builder: &mut Builder) -> Result<Grid, String> {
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
            homes: vec![Home::default(); hosts as usize],
            hosts_by_block: Vec::with_capacity(hosts as usize),
        };
        bisection.divide(0, &mut extents, 0, 0);
        let Bisection { homes, hosts_by_block, .. } = bisection;
        let link = builder.class(&self.link);
        let injection = self.injection.as_ref().map(|class| builder.injection_class(class));
        Ok(Grid {
            wiring: builder.wiring,
            axes,
            cables: self.link.cables,
            links_per_host: links_per_host as u32,
            link,
            injection,
            homes,
            hosts_by_block,
        })
    }
}

/// Divides the grid into blocks. A box is its lowest host, the `corner`, and its extent along each axis.
struct Bisection<'a> {
    builder: &'a mut Builder,
    axes: &'a [Axis],
    links_per_host: u32,
    homes: Vec<Home>,
    hosts_by_block: Vec<u32>,
}

impl Bisection<'_> {
    fn divide(&mut self, corner: u32, extents: &mut [u32], depth: u8, seam: u8) {
        let cut = if self.builder.sharing.routing == Routing::Adaptive {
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
            self.homes[corner as usize] = self.builder.add_hosts(1, self.links_per_host);
            return self.hosts_by_block.push(corner);
        };
        for step in 0..slowest {
            self.add_hosts(corner + step * self.axes[faster.len()].stride.get(), faster);
        }
    }
}

impl Grid {
    pub(super) fn sizes(&self) -> Vec<u32> {
        self.axes.iter().map(|axis| axis.size.get()).collect()
    }

    #[inline]
    pub fn home(&self, host: u32) -> Home {
        self.homes[host as usize]
    }

    /// The links that leave a host's router and those of its ports, in its block.
    #[inline]
    pub fn links_of(&self, host: u32) -> Range<u32> {
        let first = self.home(host).first_link;
        first..first + self.links_per_host
    }

    pub fn hosts_at(&self, places: Range<u32>) -> Vec<u32> {
        self.hosts_by_block[places.start as usize..places.end as usize].to_vec()
    }

    /// The orders in which a way can correct the axes: from any of them on, upwards or downwards.
    pub fn orders(&self) -> u32 {
        2 * self.axes.len() as u32
    }

    /// A detour first takes one step along the axis that it corrects last.
    pub fn route(&self, trip: Trip, hops: &mut Vec<Hop>) {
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
        self.wiring.limit(self.home(to), hops);
        hops.extend(self.attachment(to, ports[1]).1.map(|both| both[1]));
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
        let (next, next_position) = self.axes[index].next((host, position), forwards);
        let cable = index as u32 * self.cables + cable;
        let (owner, port) = match self.wiring.split_duplex() {
            true => (host, 2 * cable + u32::from(!forwards)),
            // A shared cable belongs to the host that it leaves forwards.
            false => (if forwards { host } else { next }, cable),
        };
        self.wiring.limit(self.home(host), hops);
        hops.push(self.wiring.port(self.home(owner), port, self.link));
        (next, next_position)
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
        self.homes.len() as u32
    }

    fn switch_name(&self, router: u32) -> String {
        format!("router-{router}")
    }

    fn cables(&self, router: u32, cables: &mut Vec<Cable>) {
        let mut hops = Vec::new();
        for (index, axis) in self.axes.iter().enumerate() {
            let here = (router, axis.position(router));
            for forwards in [true, false].into_iter().filter(|&forwards| axis.leads(here.1, forwards)) {
                for number in 0..self.cables {
                    hops.clear();
                    let there = self.step(here, (index, forwards), number, &mut hops);
                    self.step(there, (index, !forwards), number, &mut hops);
                    cables.push(Cable { to: there.0, number, hops: [hops[0], hops[1]] });
                }
            }
        }
    }

    #[inline]
    fn attachment(&self, host: u32, port: u16) -> (u32, Option<[Hop; 2]>) {
        let cable = self.axes.len() as u32 * self.cables + u32::from(port);
        (host, self.injection.map(|class| self.wiring.both_ways(self.home(host), cable, class)))
    }

    fn hosts_on(&self, router: u32) -> Range<u32> {
        router..router + 1
    }
}
