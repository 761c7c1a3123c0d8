//! Tells a flow's transfer from its contention, once the flow has ended.
//!
//! A *stint* is a flow's time on one unchanged route. Most flows have one, and a fault or a profile starts another.
//! The transfer is what the bytes of each stint would have taken alone on the route that they really had, and only the
//! rest is contention.

use pdes_core::time::Time;
use traces::Programs;

use super::Host;
use super::details::Details;
use super::flights::{Flight, Timetable};
use crate::explain::LinkNumber;
use crate::network::{self, Passage};
use crate::replay::event::{FlowId, Token};

/// How a stint has ended.
#[derive(Clone, Copy)]
pub struct Stint {
    pub flow: FlowId,
    pub passage: Passage,
    /// The link that held the flow back, if any did.
    pub link: LinkNumber,
    /// The volume that is left for later stints.
    pub left: f64,
}

/// The longest delay that the blocks' rounding can cause to a stint which takes `time`.
fn rounding(time: Time) -> Time {
    2 + (time >> 28)
}

impl<P: Programs, const EXPLAINS: bool> Host<'_, P, EXPLAINS> {
    /// The route of a flight has changed under it.
    #[cold]
    pub(super) fn note_rerouted(&mut self, flight: Token, stint: Stint) {
        let at = self.state.flights.find(&self.cx.arena, flight);
        let mut flight = self.cx.arena[at];
        self.count_traffic(&flight, stint);
        self.end_stint(&mut flight, stint);
        self.cx.arena[at] = flight;
    }

    /// Adds a stint that ends now to the details, if those are kept. Only the receiver does, so that it counts once.
    #[inline]
    pub(super) fn count_traffic(&mut self, flight: &Flight, Stint { flow, passage, left, .. }: Stint) {
        if let Some(details) = self.details().filter(|_| flight.is_received != 0 && flight.volume > left) {
            let (trip, span) = (self.machine.trip(flight.from, flow, passage), (flight.stint_start(), self.cx.now()));
            let route = self.scratch.routes.of(self.machine, trip, span.0);
            Details::count_traffic(details, &mut self.cx.arena, route, flight.volume - left, span);
        }
    }

    /// Corrects the course of `flight` for a stint that ends now.
    #[inline]
    pub(super) fn end_stint(&mut self, flight: &mut Flight, stint: Stint) {
        let went_as_planned = flight.resumed == 0 && stint.left == 0.0 && flight.course.times.due == self.cx.now();
        if flight.volume > 0.0 && !(went_as_planned && self.machine.parameters.window == 0) {
            self.measure_stint(flight, stint);
        }
    }

    #[inline(never)]
    fn measure_stint(&mut self, flight: &mut Flight, Stint { flow, passage, link, left }: Stint) {
        let (machine, now, since) = (self.machine, self.cx.now(), flight.stint_start());
        let (routes, Timetable { ready, start, due }) = (&mut self.scratch.routes, flight.course.times);
        // A flow that took no time has ended before its sender could hear of its timetable.
        let Some(whole) = now.checked_sub(since) else { return };
        let detour = routes.further_latency(machine, (flight.from, flow, passage), flight.volume, since).min(whole);
        let route = routes.of(machine, machine.trip(flight.from, flow, passage), since + detour);
        let (rate, is_windowed) = route.rate_alone(flight.volume, &mut self.scratch.notes.loads);
        let (taken, alone) = (whole - detour, network::duration((flight.volume - left).max(0.0) / rate));
        let alone = if taken <= alone.saturating_add(rounding(taken)) { taken } else { alone };

        let trail = &mut flight.course.chain.trail;
        trail.window += if is_windowed { alone } else { 0 };
        trail.waited(link, taken - alone);
        let due = if flight.resumed == 0 { start } else { due };
        flight.course.times = Timetable { ready, start: start + detour, due: due + detour + alone };
        (flight.volume, flight.resumed) = (left, now);
    }
}
