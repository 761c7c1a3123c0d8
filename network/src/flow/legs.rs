//! The moves of a leg within its block, each of which keeps the links' sums and lists right.

use pdes_core::state::Ptr;
use pdes_core::time::NEVER;

use super::block::Block;
use super::event::Event;
use super::passing::{Passed, let_pass};
use super::records::{Bottleneck, Claim, Crossing, Known, Leg, Seat, Standing};
use crate::ReplayEvent;

impl<E: ReplayEvent<Event>> Block<'_, E> {
    #[inline(always)]
    pub(super) fn unsettle(&mut self, link: u32) {
        self.lists.unsettled.add(&self.cx.arena, self.state.links, link);
    }

    /// To be called before this block changes a leg's claim, so that the other blocks are told.
    #[inline]
    pub(super) fn note_change(&mut self, leg: Ptr<Leg>) {
        let Leg { tail, claim, .. } = self.cx.arena[leg];
        if tail.peer_pairs() > 0 {
            self.lists.changed.push((leg, claim));
        }
    }

    /// Sets a leg's claim, and so its load on the links that it passes.
    #[inline]
    pub(super) fn set_claim(&mut self, leg: Ptr<Leg>, claim: Claim) {
        let old = std::mem::replace(self.cx.arena.field(leg, |leg| &mut leg.claim), claim);
        let Leg { tail, seat, .. } = self.cx.arena[leg];
        let passed = Passed { crossings: tail.crossings_of(leg), limit: seat.limit };
        passed.change_level(&mut self.cx.arena, self.state.links, &mut self.lists.unsettled, (old.level, claim.level));
    }

    /// Makes this block the flow's owner, at `level`.
    #[inline]
    pub(super) fn claim(&mut self, leg: Ptr<Leg>, level: f64) {
        self.note_change(leg);
        self.set_claim(leg, Claim { level, owner: self.cx.lp(), ..self.cx.arena[leg].claim });
    }

    /// Lets a leg that has no seat run at its cap. `work` is `None` while the handover is awaited.
    #[inline]
    pub(super) fn seat_at_cap(&mut self, leg: Ptr<Leg>, standing: Standing, work: Option<f64>) {
        let end = work.map_or(NEVER, |work| self.deadline(work / self.cx.arena[leg].cap));
        self.cx.arena.field(leg, |leg| &mut leg.seat).standing = standing;
        let heap = if standing == Standing::CAPPED { &mut self.state.capped } else { &mut self.state.expiring };
        heap.push(&mut self.cx.arena, end, leg);
    }

    /// Puts a leg that has no seat among the flows that the link of `limit` limits, which it does not pass.
    pub(super) fn seat_in_bottleneck(&mut self, leg: Ptr<Leg>, limit: Ptr<Crossing>, work: Option<f64>) {
        let (now, arena) = (self.cx.now(), &mut self.cx.arena);
        let Crossing { weight, link, .. } = arena[limit];
        let at = arena[self.state.links.at(link)].bottleneck;
        let mut bottleneck = arena[at];
        let end = bottleneck.progress.served_by(now) + work.unwrap_or(f64::INFINITY);
        bottleneck.flows.push(arena, end.to_bits(), leg);
        bottleneck.weight += weight;
        bottleneck.lowest_cap = bottleneck.lowest_cap.min(arena[leg].cap);
        arena[at] = bottleneck;
        let is_shared = bottleneck.flows.len() + arena[self.state.links.at(link)].list.len > 1;
        let place = arena[leg].tail.place_of(leg, limit);
        let seat = arena.field(leg, |leg| &mut leg.seat);
        let shared_limit = if is_shared { place } else { seat.shared_limit };
        *seat = Seat { limit, standing: Standing::LIMITED, shared_limit, ..*seat };
        self.unsettle(link);
    }

    /// Takes a leg out of its heap, and gives its key there.
    #[inline]
    fn leave_heap(&mut self, leg: Ptr<Leg>) -> u64 {
        let arena = &mut self.cx.arena;
        let Leg { seat, position, .. } = arena[leg];
        match seat.standing {
            Standing::EXPIRING => self.state.expiring.remove(arena, position),
            Standing::CAPPED => self.state.capped.remove(arena, position),
            Standing::LIMITED => {
                let Crossing { weight, link, .. } = arena[seat.limit];
                let at = arena[self.state.links.at(link)].bottleneck;
                let Bottleneck { mut flows, weight: total, .. } = arena[at];
                let key = flows.remove(arena, position);
                *arena.field(at, |bottleneck| &mut bottleneck.flows) = flows;
                *arena.field(at, |bottleneck| &mut bottleneck.weight) =
                    if flows.is_empty() { 0.0 } else { total - weight };
                self.unsettle(link);
                key
            }
            _ => NEVER,
        }
    }

    /// Prepares a leg for a new limit: it passes all its links and is in no heap. Gives the work that is
    /// left, if this block knows it.
    pub(super) fn unseat(&mut self, leg: Ptr<Leg>) -> Option<f64> {
        let (Leg { seat, claim, cap, mut known, .. }, now) = (self.cx.arena[leg], self.cx.now());
        let key = self.leave_heap(leg);
        *self.cx.arena.field(leg, |leg| &mut leg.seat) =
            Seat { limit: Ptr::NULL, standing: Standing::ELSEWHERE, contended: 1, ..seat };
        if seat.contended == 0 {
            known = Known { work: (known.work - cap * (now - known.at) as f64).max(0.0), at: now };
            *self.cx.arena.field(leg, |leg| &mut leg.known) = known;
        }
        let followed = match seat.standing {
            Standing::LIMITED => {
                let_pass(&mut self.cx.arena, self.state.links, &mut self.lists.unsettled, seat.limit, claim.level);
                let arena = &self.cx.arena;
                let bottleneck = arena[self.state.links.at(arena[seat.limit].link)].bottleneck;
                Some((f64::from_bits(key) - arena[bottleneck].progress.served_by(now)).max(0.0))
                    .filter(|w| w.is_finite())
            }
            _ => (key != NEVER).then(|| (key - now) as f64 * cap),
        };
        if known.at == now { Some(known.work) } else { followed }
    }

    /// Forgets a flow that has ended.
    pub(super) fn remove(&mut self, leg: Ptr<Leg>) {
        self.leave_heap(leg);
        let Leg { flow, tail, seat, claim, .. } = self.cx.arena[leg];
        let passed = Passed { crossings: tail.crossings_of(leg), limit: seat.limit };
        passed.stop(&mut self.cx.arena, self.state.links, &mut self.lists.unsettled, claim.level);
        if tail.is_watched() {
            self.unwatch(leg);
        }
        let arena = &mut self.cx.arena;
        self.state.legs.remove(arena, flow.key());
        arena.free_with_tail(leg, tail.words());
    }
}
