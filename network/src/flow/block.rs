//! A block's step: it handles the events of flows, settles its links, and tells other blocks what has changed.

use bytemuck::Zeroable;
use pdes_core::state::Ptr;
use pdes_core::time::{self, NEVER, Time};
use pdes_core::{Context, Fault};
use topologies::Hop;

use super::departure::Departure;
use super::event::Event;
use super::passing::{PassedLinks, Unsettled};
use super::records::{BlockState, Claim, Crossing, KnownWork, Leg, Link, Mode, NO_PEER, Status, Tail};
use super::route::Routes;
use crate::interface::TIME_SLACK;
use crate::{LinkNumber, Machine, ReplayEvent, RouteCode, Stint, deliver, duration};

/// A search of fewer passing flows than this is cheap. It also adds up their load afresh, and the last digit of a result
/// can depend on that.
const CROWD: u32 = 1024;

/// A passing flow that may be above the link's level.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub crossing: Ptr<Crossing>,
    pub weight: f64,
    pub level: f64,
}

/// What a step still has to look at. Empty between steps.
#[derive(Default)]
pub struct Worklists {
    pub(super) unsettled: Unsettled,
    /// For each change that this block has made to a claim: the leg, and its claim before the change.
    pub(super) changed: Vec<(Ptr<Leg>, Claim)>,
    pub(super) candidates: Vec<Candidate>,
    pub(super) released: Vec<Ptr<Leg>>,
    pub(super) starts: Vec<Departure>,
    /// Flows that wait for this block to choose their route.
    pub(super) requests: Vec<Departure>,
    /// The links of a starting flow, with its weight on each.
    crossings: Vec<(u32, f64)>,
}

pub struct Block<'a, E> {
    pub machine: &'a Machine<'a>,
    pub state: &'a mut BlockState,
    pub cx: &'a mut Context<E>,
    pub lists: &'a mut Worklists,
}

impl<E: ReplayEvent<Event>> Block<'_, E> {
    #[inline]
    pub fn step(&mut self, events: impl Iterator<Item = Event>, routes: &mut Routes) -> Result<(), Fault> {
        if self.state.links.is_empty() {
            let links = self.machine.links_at(self.cx.lp());
            self.state.links = self.cx.arena.alloc_lasting(links, |_| Link::zeroed());
        }
        if self.lists.unsettled.is_listed.len() < self.state.links.len() as usize {
            self.lists.unsettled.is_listed.resize(self.state.links.len() as usize, false);
        }
        self.end_due_flows();
        if !self.state.extras.is_null() {
            self.restart_changed_flows(routes);
        }
        // A flow may have ended here while an event about it was on its way.
        for event in events {
            match event {
                Event::Route { flow, receipt, volume, .. } => {
                    self.lists.requests.push(Departure { flow, receipt, volume, route_code: RouteCode::USUAL });
                }
                Event::Start { flow, receipt, volume, route_code, .. } => {
                    self.lists.starts.push(Departure { flow, receipt, volume, route_code });
                }
                Event::Claim { flow, round, owner, level } => {
                    if let Some(leg) = self.state.legs.get(&self.cx.arena, flow.key()) {
                        self.receive_claim(leg, Claim { level, owner, round });
                    }
                }
                Event::Handover { flow, work } => {
                    if let Some(leg) = self.state.legs.get(&self.cx.arena, flow.key()) {
                        self.take_over_work(leg, work);
                    }
                }
                Event::End { flow } => {
                    if let Some(leg) = self.state.legs.get(&self.cx.arena, flow.key()) {
                        self.remove(leg);
                    }
                }
                Event::Settle { link } => self.unsettle(link),
                Event::Withdrawn { flow, from, route_code, left } => {
                    self.withdraw((from, flow, route_code), left, routes)
                }
            }
        }
        for index in 0..self.lists.starts.len() {
            self.start(self.lists.starts[index], routes)?;
        }
        if !self.lists.requests.is_empty() {
            self.route_flows(routes);
        }
        while let Some(link) = self.lists.unsettled.queue.pop_front() {
            self.settle(link);
            self.lists.unsettled.is_listed[link as usize] = false;
        }
        self.lists.starts.clear();
        self.announce();
        self.set_timer();
        Ok(())
    }

    #[inline]
    fn end_due_flows(&mut self) {
        let now = self.cx.now();
        while let Some((_, leg)) = self.state.expiring.first(&self.cx.arena).filter(|first| first.0 <= now) {
            self.remove(leg);
        }
        if !self.cx.timer_fired() {
            return;
        }
        // If this is the last instant, some flow would end beyond the range of time. `after` then fails the step.
        if self.cx.after(1) == NEVER {
            return;
        }
        while let Some((_, leg)) = self.state.capped.first(&self.cx.arena).filter(|first| first.0 <= now) {
            self.finish(leg);
        }
        while let Some((_, bottleneck)) = self.state.bottlenecks.first(&self.cx.arena).filter(|first| first.0 <= now) {
            self.state.bottlenecks.rekey(&mut self.cx.arena, 0, NEVER);
            let progress = self.cx.arena[bottleneck].progress;
            let (first, _) = self.cx.arena[bottleneck].flows.at(&self.cx.arena, 0);
            let served = (progress.served_by(now) + progress.level * TIME_SLACK).to_bits().max(first);
            while let Some((_, leg)) = self.cx.arena[bottleneck].flows.first(&self.cx.arena).filter(|f| f.0 <= served) {
                self.finish(leg);
            }
        }
    }

    /// The instant `picoseconds` from now. A flow's projected end may be out of range and yet come closer later,
    /// so that is an error only when the last instant is reached.
    #[inline]
    pub(super) fn deadline(&self, picoseconds: f64) -> Time {
        self.cx.now().saturating_add(duration(picoseconds)).min(NEVER - 1)
    }

    /// Ends a flow that this block owns.
    fn finish(&mut self, leg: Ptr<Leg>) {
        let Leg { flow, receipt, status, .. } = self.cx.arena[leg];
        let link = self.limiting_link(leg);
        let stint = Stint { flow, route_code: RouteCode(status.route_code), link, left: 0.0 };
        deliver(self.machine, self.cx, receipt, stint, 0);
        if status.contended != 0 {
            self.tell_peers(leg, Event::End { flow });
        }
        self.remove(leg);
    }

    /// For the accounts: the link of this block that last limited a flow while other flows were on it or, failing that,
    /// the one that limits it now.
    #[inline]
    pub(super) fn limiting_link(&self, leg: Ptr<Leg>) -> LinkNumber {
        if !self.machine.parameters.keeps_accounts {
            return LinkNumber::NONE;
        }
        let Leg { status, tail, .. } = self.cx.arena[leg];
        let shared = status.shared_limit.checked_sub(1).map(|index| tail.crossings_of(leg).at(index.into()));
        shared.or(status.limit.non_null()).map_or(LinkNumber::NONE, |crossing| {
            let block = self.machine.lps.block_at(self.cx.lp());
            LinkNumber::of(&self.machine.platform.network, block, self.cx.arena[crossing].link)
        })
    }

    /// Adds the leg of a flow that begins to take bandwidth.
    fn start(&mut self, departure: Departure, routes: &mut Routes) -> Result<(), Fault> {
        let Departure { flow, receipt, volume, route_code } = departure;
        let (trip, me, now) = (self.machine.trip(receipt.from, flow, route_code), self.cx.lp(), self.cx.now());
        let route = routes.of(self.machine, trip, now);
        if let Some(link) = route.broken {
            return Err(cut_off(self.machine, (receipt.from, flow.to), link, now));
        }
        if self.machine.adapts(trip) && me == self.machine.block_lp_of_host(trip.from) {
            self.count_pending_on(trip.from, route, -1);
        }
        let arena = &mut self.cx.arena;
        let merged = &mut self.lists.crossings;
        merged.clear();
        for load in route.loads.iter().filter(|load| load.lp == me) {
            let (at, part) = (self.state.links.at(load.link), route.part_for(load, volume));
            // No flow is on a link when its capacity changes, since all have been restarted.
            if arena[at].capacity != load.capacity {
                arena[at] = Link { capacity: load.capacity, class: load.class, ..arena[at] };
            }
            *arena.field(at, |link| &mut link.carried) += volume * part;
            match merged.iter_mut().find(|(link, _)| *link == load.link) {
                Some((_, weight)) => *weight += route.weight * part,
                None => merged.push((load.link, route.weight * part)),
            }
        }
        let cap = route.cap_for(volume) / route.weight;
        let work = volume / route.weight;
        let (claim, known) = (Claim { level: cap, owner: route.blocks[0], round: 0 }, KnownWork { work, at: now });
        let tail = Tail::new(merged.len() as u32, route.blocks.len() as u32 / 2, route.until != NEVER);
        let status = Status { route_code: route_code.0, ..Status::zeroed() };
        let leg = arena
            .alloc_with_tail(Leg { claim, status, tail, receipt, flow, cap, known, ..Leg::zeroed() }, tail.words());
        assert!(self.state.legs.insert(arena, flow.key(), leg).is_none(), "a flow starts once");
        let crossings = tail.crossings_of(leg);
        for (crossing, &(link, weight)) in crossings.iter().zip(&*merged) {
            arena[crossing] = Crossing { weight, link, leg, ..Crossing::zeroed() };
        }
        let mut others = route.blocks.iter().copied().filter(|&block| block != me);
        for pair in tail.peers_of(leg).iter() {
            arena[pair] = [others.next().unwrap_or(NO_PEER), others.next().unwrap_or(NO_PEER)];
        }

        // A link that is full already will almost surely limit the flow. Assuming so saves it a search.
        let mut lowest = (cap, Ptr::NULL);
        if !self.state.bottlenecks.is_empty() {
            for crossing in crossings.iter() {
                let bottleneck = arena[self.state.links.at(arena[crossing].link)].bottleneck;
                if bottleneck.non_null().is_some_and(|bottleneck| arena[bottleneck].announced < lowest.0) {
                    lowest = (arena[bottleneck].announced, crossing);
                }
            }
        }
        let (level, limit) = lowest;
        if limit.is_null() {
            self.run_at_cap(leg, if claim.owner == me { Mode::CAPPED } else { Mode::EXPIRING }, Some(work));
        } else {
            self.note_change(leg);
            self.cx.arena.field(leg, |leg| &mut leg.status).contended = 1;
            *self.cx.arena.field(leg, |leg| &mut leg.claim) = Claim { level, owner: me, round: 0 };
            self.join_bottleneck(leg, limit, Some(work));
        }
        PassedLinks { crossings, limit }.start(&mut self.cx.arena, self.state.links, &mut self.lists.unsettled, level);
        if tail.is_watched() {
            self.watch(leg, route);
        }
        Ok(())
    }

    /// Accepts another block's claim if it is newer or lower than the present one, and hands the flow over.
    #[inline]
    fn receive_claim(&mut self, leg: Ptr<Leg>, claim: Claim) {
        let Leg { claim: held, status, .. } = self.cx.arena[leg];
        let lower = (claim.level, claim.owner) < (held.level, held.owner);
        if !(claim.round > held.round || claim.round == held.round && lower) {
            return;
        }
        // A flow that leaves a bottleneck passes its link at the old level for a moment. If that were left in the link's
        // bound, each such flow would cause a search of all that pass, and an incast would take quadratic time.
        let left = status.limit.non_null().map(|limit| self.state.links.at(self.cx.arena[limit].link));
        let crowded = left.filter(|&link| self.cx.arena[link].list.len >= CROWD);
        let bound = crowded.map(|link| (link, self.cx.arena[link].passing.highest.max(claim.level)));
        if status.mode != Mode::ELSEWHERE {
            let work = self.detach(leg);
            if let Some(work) = work.filter(|_| self.cx.arena[leg].known.at != self.cx.now()) {
                self.cx.send(claim.owner, 0, Event::Handover { flow: self.cx.arena[leg].flow, work }.into());
            }
        }
        self.set_claim(leg, claim);
        if let Some((link, highest)) = bound {
            *self.cx.arena.field(link, |link| &mut link.passing.highest) = highest;
        }
    }

    fn take_over_work(&mut self, leg: Ptr<Leg>, work: f64) {
        let Leg { claim, status, position, flow, cap, .. } = self.cx.arena[leg];
        match status.mode {
            Mode::LIMITED => {
                let link = self.cx.arena[status.limit].link;
                let bottleneck = self.cx.arena[self.cx.arena[self.state.links.at(link)].bottleneck];
                let end = bottleneck.progress.served_by(self.cx.now()) + work;
                bottleneck.flows.rekey(&mut self.cx.arena, position, end.to_bits());
                self.unsettle(link);
            }
            Mode::CAPPED => {
                let end = self.deadline(work / cap);
                self.state.capped.rekey(&mut self.cx.arena, position, end);
            }
            _ => self.cx.send(claim.owner, 0, Event::Handover { flow, work }.into()),
        }
    }

    /// Sends each claim that has changed in this step to the flow's other blocks, once.
    #[inline]
    fn announce(&mut self) {
        for index in 0..self.lists.changed.len() {
            let (leg, before) = self.lists.changed[index];
            let Leg { claim: Claim { level, owner, round }, flow, .. } = self.cx.arena[leg];
            let is_sent = round != before.round;
            if !is_sent && (round == 0 || (level, owner) != (before.level, before.owner)) {
                *self.cx.arena.field(leg, |leg| &mut leg.claim.round) = round + 1;
                self.tell_peers(leg, Event::Claim { flow, round: round + 1, owner, level });
            }
        }
        self.lists.changed.clear();
    }

    #[inline(always)]
    pub(super) fn tell_peers(&mut self, leg: Ptr<Leg>, event: Event) {
        for pair in self.cx.arena[leg].tail.peers_of(leg).iter() {
            let [first, second] = self.cx.arena[pair];
            self.cx.send(first, 0, event.into());
            if second != NO_PEER {
                self.cx.send(second, 0, event.into());
            }
        }
    }

    #[inline]
    fn set_timer(&mut self) {
        let (state, arena) = (&*self.state, &self.cx.arena);
        let mut next = state.capped.first(arena).map_or(NEVER, |first| first.0);
        // While no link is full, no flow gains from the end of an expiring one, so that can wait until the next step.
        if let Some((end, _)) = state.bottlenecks.first(arena) {
            next = next.min(end).min(state.expiring.first(arena).map_or(NEVER, |first| first.0));
        }
        if !state.extras.is_null() {
            next = next.min(self.next_change());
        }
        self.cx.set_timer(next);
    }
}

/// Why a message from one rank to another cannot go on.
#[cold]
fn cut_off(machine: &Machine, (from, to): (u32, u32), down: Hop, now: Time) -> Fault {
    let hosts = [from, to].map(|rank| machine.host_of_rank(rank));
    let [sender, receiver] = [from, to].map(|rank| machine.name_of_rank(rank));
    Fault::Simulated(format!(
        "at {} s, {sender} is cut off from {receiver}, with a message under way: {}",
        time::to_seconds(now),
        machine.platform.describe_cut(hosts, Some(down), now)
    ))
}
