//! How the routers of a dragonfly pass packets on.
//!
//! Adaptive routing is progressive. The first router weighs the way to a global cable into the last group against a
//! detour through a third group. If it chooses the minimal way, the router of that cable sees the cable's own queue, and
//! weighs once more. A packet that is in its last group, or passing through one, may also step aside once in that group.

use std::sync::Arc;

use super::{Bundle, Dragonfly};
use crate::divisor::Divisor;
use crate::network::graph::Graph;
use crate::network::link::Hop;
use crate::network::switching::{Exit, Heading, Home, Sight, Switching};
use crate::network::trip::Routing;

// The flags of a heading. For deadlock, links are in the order local, chassis, global.
/// Holds the place in that order of the last link, from 1.
const LAST_KIND: u8 = 3;
/// The memo is the *turn* of the global cable by which it leaves this group: the cable's number among the group's.
const HAS_TURN: u8 = 4;
/// No detour through a third group can be chosen any more.
const SETTLED: u8 = 8;
const STEPPED_ASIDE: u8 = 16;
/// Under Valiant's routing the memo is the router to pass, and it has been passed.
const PASSED: u8 = 32;
const STARTED: u8 = 64;

/// Of the parallel global cables into the last group, so many are weighed.
const MINIMAL_CANDIDATES: u32 = 4;
/// So many of the router's own global cables are weighed as detours, and one from anywhere in the group.
const OWN_DETOURS: usize = 4;
/// A detour through a third group must be better than the minimal way by so many mean queues.
const HARM_OF_A_DETOUR: f32 = 3.0;
const TRIES_OF_A_TRAIN: u32 = 3;

/// A router's ports are those of [`Dragonfly`], and then one for each terminal.
#[derive(Debug)]
pub(super) struct Routers {
    fly: Arc<Dragonfly>,
    routing: Routing,
    ports_per_host: Divisor,
    global_cables: Divisor,
    /// Of a host's ports, those on each of its routers.
    ports_per_router: u32,
    /// The global cables of a group, with any gap for the group itself.
    turns: u32,
}

/// A router, and its place.
#[derive(Clone, Copy)]
struct At {
    router: u32,
    group: u32,
    /// In the group.
    index: u32,
}

/// The detours that a router has looked at.
struct Detours<T> {
    /// With its queue and its further latency.
    best: Option<(T, f32)>,
    queues: f32,
    count: f32,
}

impl<T> Default for Detours<T> {
    fn default() -> Self {
        Detours { best: None, queues: 0.0, count: 0.0 }
    }
}

impl<T> Detours<T> {
    #[inline]
    fn add(&mut self, detour: T, queue: f32, latency: f32) {
        (self.queues, self.count) = (self.queues + queue, self.count + 1.0);
        if self.best.as_ref().is_none_or(|best| queue + latency < best.1) {
            self.best = Some((detour, queue + latency));
        }
    }

    /// The best, if it beats this `delay` even with so many `mean_queues` more. Those stand for its links that the
    /// router cannot see, and for the harm to others: where all links are busy, detours would only feed one another.
    #[inline]
    fn better_than(self, delay: f32, mean_queues: f32) -> Option<T> {
        let harm = mean_queues * self.queues / self.count;
        self.best.filter(|best| best.1 + harm < delay).map(|best| best.0)
    }
}

impl Routers {
    pub fn new(fly: Arc<Dragonfly>, routing: Routing) -> Routers {
        let ports = fly.spec.injection.cables;
        Routers {
            routing,
            ports_per_host: Divisor::new(ports),
            global_cables: Divisor::new(fly.global.cables),
            ports_per_router: ports / fly.routers_per_host.get(),
            turns: (fly.groups - u32::from(fly.skips_own_group)) * fly.global.cables,
            fly,
        }
    }

    #[inline]
    fn at(&self, router: u32) -> At {
        let (group, index) = self.fly.routers_per_group.div_rem(router);
        At { router, group, index }
    }

    /// The turn of the first cable from `group` to `peer`.
    #[inline]
    fn first_turn(&self, group: u32, peer: u32) -> u32 {
        (peer - u32::from(self.fly.skips_own_group && peer > group)) * self.fly.global.cables
    }

    /// The group that a turn leads to, and the cable's number among the parallel ones.
    #[inline]
    fn peer(&self, group: u32, turn: u32) -> (u32, u32) {
        let (peer, cable) = self.global_cables.div_rem(turn);
        (peer + u32::from(self.fly.skips_own_group && peer >= group), cable)
    }

    /// The first step to another router of the group, by its index: the bundle, its first port there, and the next router.
    #[inline]
    fn step(&self, at: At, index: u32) -> (Bundle, u32, u32) {
        let (fly, slots) = (&*self.fly, self.fly.routers_per_chassis);
        let (slot, (to_chassis, to_slot)) = (slots.div_rem(at.index).1, slots.div_rem(index));
        if slot == to_slot {
            (fly.chassis, fly.chassis.first_port + to_chassis * fly.chassis.cables, at.router - at.index + index)
        } else {
            (fly.local, to_slot * fly.local.cables, at.router - slot + to_slot)
        }
    }

    /// That step on its least busy cable, or on a fixed one, with its delay if that was looked at.
    #[inline]
    fn local(&self, at: At, index: u32, heading: &Heading, sight: &mut dyn Sight) -> (Exit, f32) {
        let (bundle, first, next) = self.step(at, index);
        let (cable, delay) = match self.routing {
            Routing::Adaptive => sight.shortest_queue(first, bundle.cables),
            _ => (heading.draw(at.index, bundle.cables), 0.0),
        };
        (Exit { port: first + cable, class: bundle.class, next }, delay)
    }

    /// Like [`local`](Self::local), but under adaptive routing a busy link may be avoided by way of a third router.
    #[inline]
    fn local_or_aside(&self, at: At, index: u32, heading: &mut Heading, sight: &mut dyn Sight) -> Exit {
        let (direct, delay) = self.local(at, index, heading, sight);
        if delay == 0.0 || heading.stage & STEPPED_ASIDE != 0 {
            return direct;
        }
        let (cost, mut detours) = (sight.cost(direct.class), Detours::default());
        for _ in 0..if delay > cost { self.tries(sight) } else { 0 } {
            let other = sight.below(self.fly.routers_per_group.get());
            let aside = (other != at.index).then(|| self.local(at, other, heading, sight));
            aside
                .filter(|(aside, _)| aside.next != direct.next)
                .inspect(|&(aside, queue)| detours.add(aside, queue, cost));
        }
        let Some(aside) = detours.better_than(delay, 1.0) else { return direct };
        (heading.stage, heading.is_detour) = (heading.stage | STEPPED_ASIDE, 1);
        aside
    }

    /// How many third routers are weighed. The packets of a train would each have tried another.
    #[inline]
    fn tries(&self, sight: &dyn Sight) -> u32 {
        if sight.train(self.fly.local.class) > 0.0 { TRIES_OF_A_TRAIN } else { 1 }
    }

    #[inline]
    fn global(&self, at: At, turn: u32) -> Exit {
        let ((peer, cable), Bundle { class, first_port, .. }) = (self.peer(at.group, turn), self.fly.global);
        let port = first_port + self.fly.routers_per_group.quotient(turn);
        Exit { port, class, next: self.fly.gateway(peer, at.group, cable).router }
    }

    /// The queue on the way to a global cable, and what a local link to that cable's router costs beside.
    #[inline]
    fn delay_to(&self, at: At, turn: u32, sight: &mut dyn Sight) -> (f32, f32) {
        let (round, index) = self.fly.routers_per_group.div_rem(turn);
        if index == at.index {
            return (sight.delay(self.fly.global.first_port + round), 0.0);
        }
        let (bundle, first, _) = self.step(at, index);
        (sight.shortest_queue(first, bundle.cables).1, sight.cost(bundle.class))
    }

    /// The best of some cables into the group `last`, and its delay.
    #[inline]
    fn minimal_turn(&self, at: At, last: u32, sight: &mut dyn Sight) -> (u32, f32) {
        let (first, cables) = (self.first_turn(at.group, last), self.fly.global.cables);
        let (start, mut best) = (sight.below(cables), (0, f32::INFINITY));
        // If one of the cables leaves from this very router, it is always weighed.
        let routers = self.fly.routers_per_group;
        let own = routers.div_rem(at.index + routers.get() - routers.div_rem(first).1).1;
        let own = (cables > MINIMAL_CANDIDATES && own < cables).then_some(own);
        for cable in (start..cables).chain(0..start).take(MINIMAL_CANDIDATES as usize).chain(own) {
            let (queue, cost) = self.delay_to(at, first + cable, sight);
            best = if queue + cost < best.1 { (first + cable, queue + cost) } else { best };
        }
        best
    }

    /// A cable into a third group, if that beats a minimal way with this `delay`.
    #[inline]
    fn detour_turn(&self, at: At, last: u32, delay: f32, sight: &mut dyn Sight) -> Option<u32> {
        let longer = sight.cost(self.fly.global.class) + sight.cost(self.fly.local.class);
        if delay <= longer || self.fly.groups <= 2 {
            return None;
        }
        let routers = self.fly.routers_per_group;
        let own_cables = routers.quotient((self.turns + routers.get() - 1).saturating_sub(at.index));
        let (start, mut detours) = (sight.below(own_cables.max(1)), Detours::default());
        let own = (start..own_cables).chain(0..start).take(OWN_DETOURS).map(|round| at.index + round * routers.get());
        for turn in own.chain([sight.below(self.turns)]) {
            let (peer, _) = self.peer(at.group, turn);
            if peer != at.group && peer != last {
                let (queue, cost) = self.delay_to(at, turn, sight);
                detours.add(turn, queue, cost + longer);
            }
        }
        detours.better_than(delay, HARM_OF_A_DETOUR)
    }

    #[inline]
    fn adaptive(&self, at: At, target: At, heading: &mut Heading, sight: &mut dyn Sight) -> Exit {
        if at.group == target.group {
            return self.local_or_aside(at, target.index, heading, sight);
        }
        let gateway = |turn| self.fly.routers_per_group.div_rem(turn).1;
        let minimal_delay = if heading.stage & HAS_TURN == 0 {
            let (turn, delay) = self.minimal_turn(at, target.group, sight);
            (heading.memo, heading.stage) = (turn, heading.stage | HAS_TURN);
            delay
        } else if heading.stage & SETTLED == 0 && gateway(heading.memo) == at.index {
            self.delay_to(at, heading.memo, sight).0
        } else {
            0.0
        };
        let is_passing = heading.stage & PASSED != 0;
        if heading.stage & SETTLED == 0
            && let Some(turn) = self.detour_turn(at, target.group, minimal_delay, sight)
        {
            (heading.memo, heading.stage, heading.is_detour) = (turn, heading.stage | SETTLED, 1);
        }
        match gateway(heading.memo) {
            index if index == at.index => {
                heading.stage = heading.stage & !(HAS_TURN | STEPPED_ASIDE) | SETTLED | PASSED;
                self.global(at, heading.memo)
            }
            index if is_passing => self.local_or_aside(at, index, heading, sight),
            index => self.local(at, index, heading, sight).0,
        }
    }

    /// The minimal way to `goal`, on cables that the memo draws.
    #[inline]
    fn minimal(&self, at: At, goal: At, heading: &Heading, sight: &mut dyn Sight) -> Exit {
        if at.group == goal.group {
            return self.local(at, goal.index, heading, sight).0;
        }
        let turn = self.first_turn(at.group, goal.group) + heading.draw(!at.group, self.fly.global.cables);
        match self.fly.routers_per_group.div_rem(turn).1 {
            index if index == at.index => self.global(at, turn),
            index => self.local(at, index, heading, sight).0,
        }
    }

    /// Where a packet is bound under Valiant's routing: first a random router of a third group or, if it stays in one
    /// group, of that. With two groups there is no third.
    fn valiant_goal(&self, at: At, target: At, heading: &mut Heading, sight: &mut dyn Sight) -> At {
        if heading.stage & STARTED == 0 {
            let mut group = at.group;
            if at.group != target.group && self.fly.groups > 2 {
                group = sight.below(self.fly.groups - 2);
                group += u32::from(group >= at.group.min(target.group));
                group += u32::from(group >= at.group.max(target.group));
            } else if at.group != target.group {
                heading.stage |= PASSED;
            }
            let routers = self.fly.routers_per_group.get();
            heading.memo = group * routers + sight.below(routers);
            heading.is_detour = (heading.stage & PASSED == 0).into();
        }
        heading.stage |= STARTED | if heading.memo == at.router { PASSED } else { 0 };
        if heading.stage & PASSED == 0 { self.at(heading.memo) } else { target }
    }
}

impl Switching for Routers {
    fn switches(&self) -> u32 {
        self.fly.switches()
    }

    fn ports(&self, _: u32) -> u32 {
        self.fly.links_per_router + self.fly.hosts_per_router.get() * self.ports_per_router
    }

    fn home(&self, router: u32) -> Home {
        Home::Hosts(self.fly.hosts_on(router), 0.0)
    }

    fn first_switch(&self, from: u32, _: u32) -> u32 {
        let (host, port) = self.ports_per_host.div_rem(from);
        self.fly.router_of(host, port as u16)
    }

    fn link_from(&self, terminal: u32) -> Option<Hop> {
        let (host, port) = self.ports_per_host.div_rem(terminal);
        self.fly.attachment(host, port as u16).1.map(|both| both[0])
    }

    fn choose(&self, router: u32, heading: &mut Heading, sight: &mut dyn Sight) -> Exit {
        let (fly, (host, port)) = (&*self.fly, self.ports_per_host.div_rem(heading.to));
        let target = fly.router_of(host, port as u16);
        if router == target {
            let place =
                fly.hosts_per_router.div_rem(host).1 * self.ports_per_router + fly.routers_per_host.quotient(port);
            return Exit { port: fly.links_per_router + place, class: fly.injection, next: Exit::HOST };
        }
        let (at, target) = (self.at(router), self.at(target));
        let exit = match self.routing {
            Routing::Adaptive => self.adaptive(at, target, heading, sight),
            Routing::Valiant => self.minimal(at, self.valiant_goal(at, target, heading, sight), heading, sight),
            _ => self.minimal(at, target, heading, sight),
        };
        let kind = 1 + u8::from(exit.class != fly.local.class) + u8::from(exit.class == fly.global.class);
        heading.raise_channel(kind <= heading.stage & LAST_KIND);
        heading.stage = heading.stage & !LAST_KIND | kind;
        exit
    }

    fn link(&self, router: u32, port: u32) -> (u32, u32) {
        let fly = &*self.fly;
        let hop = match port.checked_sub(fly.links_per_router) {
            None => fly.wiring.port(fly.nodes[router as usize], port, 0),
            Some(place) => {
                let host = fly.hosts_on(router).start + place / self.ports_per_router;
                let port = place % self.ports_per_router * fly.routers_per_host.get();
                fly.wiring.both_ways(fly.host_links(host), port + fly.routers_per_host.div_rem(router).1, 0)[1]
            }
        };
        (hop.block, hop.link)
    }

    fn exit(&self, router: u32, port: u32) -> Option<Exit> {
        let (fly, at, slots) = (&*self.fly, self.at(router), self.fly.routers_per_chassis);
        if port >= fly.links_per_router {
            return Some(Exit { port, class: fly.injection, next: Exit::HOST });
        }
        if let Some(round) = port.checked_sub(fly.global.first_port) {
            let turn = round * fly.routers_per_group.get() + at.index;
            return (turn < self.turns && self.peer(at.group, turn).0 != at.group).then(|| self.global(at, turn));
        }
        let slot = slots.div_rem(at.index).1;
        let (class, next) = match port.checked_sub(slots.get() * fly.local.cables) {
            None => (fly.local.class, router - slot + port / fly.local.cables),
            Some(place) => (fly.chassis.class, router - at.index + place / fly.chassis.cables * slots.get() + slot),
        };
        (next != router).then_some(Exit { port, class, next })
    }
}
