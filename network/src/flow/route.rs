//! What a route means for a flow: its latency, weight and cap, and the links that it loads.

use std::cell::Cell;
use std::ops::Range;

use pdes_core::LpId;
use pdes_core::time::{self, NEVER, SECOND, Time};
use rustc_hash::FxHashMap;
use topologies::{Condition, Hop, Loopback, Platform, Trip};

use crate::by_size::Factors;
use crate::{FlowId, MEMORY_CLASS, Machine, RouteCode};

/// The size of a worker's cache of routes. A host and then each block of a route need it, all within a short time.
const CACHED_ROUTES: usize = 2048;
/// A worker forgets its ways round faults when they hold more links than this.
const REMEMBERED_HOPS: usize = 1 << 21;
/// Stands for the capacity of a link that flows do not share, but whose changes or bytes a block must still track.
const UNBOUNDED: f64 = 1e30;
const PER_PICOSECOND: f64 = 1.0 / SECOND as f64;

/// A link that a flow loads. It is small, since the cached routes compete with the LPs for the processor's cache.
#[derive(Clone, Copy)]
pub struct Load {
    pub lp: LpId,
    pub link: u32,
    pub class: u32,
    /// In bytes per picosecond, like all rates of the flow model.
    pub capacity: f64,
    share: Share,
}

/// How much of a flow's rate a link carries.
#[derive(Clone, Copy)]
enum Share {
    Whole,
    /// A port, which carries more than the whole if the flow is below its route's `least_volume`.
    Port,
    /// The route's `other_part` of it.
    Other,
}

#[derive(Default)]
pub struct Route {
    trip: Trip,
    /// The route is valid from this time up to `until`.
    since: Time,
    pub until: Time,
    /// A link that is down, with no way round it. The route then has one block, which reports it.
    pub broken: Option<Hop>,
    /// Whether it stays inside a host.
    pub is_local: bool,
    /// In seconds.
    pub latency: f64,
    pub weight: f64,
    /// The rate of a flow that nothing else slows.
    cap: f64,
    /// The [`rate_alone`](Self::rate_alone) of all flows from `least_volume` up, once it is known; until then 0.
    usual_rate_alone: Cell<f64>,
    /// Whether the window sets the cap, and not a link.
    is_windowed: bool,
    /// A smaller flow occupies a port as if it had this volume. That models the port's limit on messages a second.
    least_volume: f64,
    /// The multiple of a flow's rate that loads the links of the reverse route, or the host's memory.
    other_part: f64,
    /// A link may appear more than once. Links that flows do not share only bound `cap`, and are left out.
    pub loads: Vec<Load>,
    /// The blocks of `loads`, once each, the nearest to the receiver first.
    pub blocks: Vec<LpId>,
}

/// A cache of the routes that were used recently.
#[derive(Default)]
pub struct Routes {
    cache: Vec<Route>,
    /// A buffer, which holds nothing between uses.
    pub hops: Vec<Hop>,
    detours: Detours,
}

/// Ways round faults. They cost far more to find than other routes, and so are kept for longer.
#[derive(Default)]
struct Detours {
    /// By the trip and the time of the last cut, the way's place in `hops`, if there is a way.
    known: FxHashMap<(Trip, Time), Option<Range<usize>>>,
    hops: Vec<Hop>,
}

impl Detours {
    fn of(&mut self, platform: &Platform, trip: Trip, last_cut: Time) -> Option<&[Hop]> {
        if self.known.len() + self.hops.len() > REMEMBERED_HOPS {
            *self = Detours::default();
        }
        let first = self.hops.len();
        let find = || platform.reroute(trip, last_cut, &mut self.hops).then_some(first..self.hops.len());
        self.known.entry((trip, last_cut)).or_insert_with(find).clone().map(|place| &self.hops[place])
    }
}

impl Routes {
    /// The route of `trip` at `time`.
    #[inline(always)]
    pub fn of(&mut self, machine: &Machine, trip: Trip, time: Time) -> &Route {
        if self.cache.is_empty() {
            self.cache.resize_with(CACHED_ROUTES, Route::default);
        }
        let route = &mut self.cache[(trip.hash() >> (64 - CACHED_ROUTES.ilog2())) as usize];
        if route.trip != trip || time < route.since || time >= route.until {
            route.compute(machine, trip, time, &mut self.hops, &mut self.detours);
        }
        route
    }

    /// How much more latency a flow of `volume` has on the route that was chosen at `time` than on its default route.
    #[inline]
    pub fn further_latency(
        &mut self,
        machine: &Machine,
        (from, flow, route_code): (u32, FlowId, RouteCode),
        volume: f64,
        time: Time,
    ) -> Time {
        if route_code == RouteCode::USUAL || !machine.adapts(machine.direct_trip(from, flow.to)) {
            return 0;
        }
        let [first, own] = [RouteCode::USUAL, route_code]
            .map(|route_code| self.of(machine, machine.trip(from, flow, route_code), time).latency);
        time::from_seconds((own - first) * Factors::of(&machine.parameters.factors, volume as u64).latency)
    }
}

impl Route {
    /// The rate of a flow of `volume` that no other slows.
    #[inline]
    pub fn cap_for(&self, volume: f64) -> f64 {
        if volume >= self.least_volume {
            return self.cap;
        }
        self.loads.iter().map(|load| load.capacity / self.part_for(load, volume)).fold(self.cap, f64::min)
    }

    /// The rate that a flow of `volume` really has if it is alone, and whether the window sets it. It is below the cap
    /// where the flow loads a link twice, as with its own acknowledgements. `sorted` is a buffer.
    #[inline]
    pub fn rate_alone(&self, volume: f64, sorted: &mut Vec<Load>) -> (f64, bool) {
        let is_usual = volume >= self.least_volume;
        if is_usual && self.usual_rate_alone.get() == 0.0 {
            self.usual_rate_alone.set(self.compute_rate_alone(volume, sorted));
        }
        let rate = if is_usual { self.usual_rate_alone.get() } else { self.compute_rate_alone(volume, sorted) };
        (rate, self.is_windowed && rate == self.cap)
    }

    #[inline(never)]
    fn compute_rate_alone(&self, volume: f64, sorted: &mut Vec<Load>) -> f64 {
        sorted.clone_from(&self.loads);
        sorted.sort_by_key(|load| (load.lp, load.link));
        let fills = |same: &[Load]| same[0].capacity / same.iter().map(|load| self.part_for(load, volume)).sum::<f64>();
        sorted.chunk_by(|a, b| (a.lp, a.link) == (b.lp, b.link)).map(fills).fold(self.cap, f64::min)
    }

    /// The part of the rate of a flow of `volume` that the link of `load` carries.
    #[inline]
    pub fn part_for(&self, load: &Load, volume: f64) -> f64 {
        match load.share {
            Share::Other => self.other_part,
            Share::Port if volume < self.least_volume => self.least_volume / volume,
            _ => 1.0,
        }
    }

    #[inline(never)]
    fn compute(&mut self, machine: &Machine, trip: Trip, time: Time, hops: &mut Vec<Hop>, detours: &mut Detours) {
        let (parameters, platform) = (machine.parameters, machine.platform);
        (self.trip, self.since, self.until, self.broken, self.least_volume) = (trip, 0, NEVER, None, 0.0);
        self.other_part = parameters.cross_traffic;
        self.usual_rate_alone.set(0.0);
        self.loads.clear();
        self.blocks.clear();
        hops.clear();
        let mut distance = f64::from(u8::from(parameters.constant));
        // A host that states its memory never goes out to the switch, least of all for a reduction.
        let stays = machine.copies(trip.from, trip.to) || trip.from == trip.to && machine.parameters.memory.is_some();
        if !parameters.constant && !stays {
            distance = self.follow(machine, trip, time, hops, detours);
        }
        let forward = hops.len();
        if forward > 0 && parameters.cross_traffic > 0.0 {
            let back = Trip { from: trip.to, to: trip.from, ports: [trip.ports[1], trip.ports[0]], ..trip };
            self.follow(machine, back, time, hops, detours);
        }

        self.is_local = forward == 0 && distance == 0.0;
        let (mut latency, mut cap) =
            if self.is_local { self.inside_host(machine, trip) } else { (distance, f64::INFINITY) };
        let (varies, least_bytes, mut send_time) = (platform.links_vary(), platform.network.ports().least_bytes, 0.0);
        for index in (0..forward).rev().chain(forward..hops.len()) {
            let (hop, is_forward) = (hops[index], index < forward);
            let class = &platform.network.classes()[hop.class as usize];
            let state =
                if varies { self.expire_with(platform.condition(hop, time)) } else { Condition::nominal(class) };
            if is_forward {
                latency += state.latency;
                cap = cap.min(state.bandwidth);
                if parameters.weight_bytes > 0 {
                    send_time += parameters.weight_bytes as f64 / state.bandwidth;
                }
            } else if class.fatpipe {
                cap = cap.min(state.bandwidth / parameters.cross_traffic);
            }
            // A block counts the bytes of the links that it watches, and their energy follows from those.
            if !class.fatpipe || state.until != NEVER || parameters.link_energy {
                let share = match is_forward {
                    true if least_bytes > 0.0 && platform.network.is_port(hop) => Share::Port,
                    true => Share::Whole,
                    false => Share::Other,
                };
                let capacity = if class.fatpipe { UNBOUNDED } else { state.bandwidth * PER_PICOSECOND };
                let lp = machine.lps.of_block(hop.block);
                self.add(Load { lp, link: hop.link, class: hop.class, capacity, share });
            }
        }
        if !self.is_local {
            self.least_volume = least_bytes;
        }
        let of_links = cap;
        // As in SimGrid, a message that crosses no link between two hosts takes only its latency.
        if parameters.window > 0 && latency > 0.0 && (forward > 0 || self.is_local) {
            cap = cap.min(parameters.window as f64 / (2.0 * latency));
        }
        if self.broken.is_some() {
            self.blocks = vec![machine.block_lp_of_host(trip.from)];
        }
        (self.latency, self.is_windowed) = (latency, cap < of_links);
        self.weight = if parameters.weighted && latency > 0.0 { 1.0 / (latency + send_time) } else { 1.0 };
        self.cap = cap * PER_PICOSECOND;
    }

    /// Appends the links of `trip` or, if one is down, of a way round. Gives the latency that is on no link.
    #[inline]
    fn follow(
        &mut self,
        Machine { platform, .. }: &Machine,
        trip: Trip,
        time: Time,
        hops: &mut Vec<Hop>,
        detours: &mut Detours,
    ) -> f64 {
        let start = hops.len();
        let distance = platform.network.follow(trip, hops);
        if platform.links_vary()
            && let Some(&down) = hops[start..].iter().find(|&&hop| !platform.is_up(hop, time))
        {
            let span = platform.between_cuts(time);
            (self.since, self.until) = (self.since.max(span.start), self.until.min(span.end));
            if let Some(detour) = detours.of(platform, trip, span.start) {
                hops.truncate(start);
                hops.extend(detour);
            } else {
                self.broken = Some(down);
            }
        }
        distance
    }

    /// Shortens the route's validity to that of the `condition` of one of its links.
    fn expire_with(&mut self, condition: Condition) -> Condition {
        (self.since, self.until) = (self.since.max(condition.since), self.until.min(condition.until));
        condition
    }

    /// Adds the load on the host's memory, if any. Gives the route's latency, and its cap in bytes a second.
    fn inside_host(&mut self, machine: &Machine, Trip { from: host, way, .. }: Trip) -> (f64, f64) {
        let Loopback { latency, bandwidth } =
            machine.platform.host(host).loopback.unwrap_or(machine.parameters.loopback);
        let route_code = RouteCode(way.0 as u8);
        let Some(memory) = machine.parameters.memory.filter(|_| route_code != RouteCode::USUAL) else {
            return (latency, bandwidth);
        };
        let (lp, link) = machine.memory_link(host);
        let part = route_code.copies();
        self.other_part = part;
        let capacity = memory.bandwidth * PER_PICOSECOND;
        self.add(Load { lp, link, class: MEMORY_CLASS, capacity, share: Share::Other });
        let (latency, of_core) = match route_code {
            RouteCode::REDUCTION => (0.0, memory.reduction.unwrap_or(bandwidth)),
            _ => (latency, bandwidth),
        };
        (latency, of_core.min(memory.bandwidth / part))
    }

    #[inline(always)]
    fn add(&mut self, load: Load) {
        self.loads.push(load);
        if self.blocks.last() != Some(&load.lp) && self.blocks.iter().all(|&lp| lp != load.lp) {
            self.blocks.push(load.lp);
        }
    }
}
