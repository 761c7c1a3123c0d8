//! Tells a flow's transfer from its contention, once the flow has ended.
//!
//! A *stint* is a flow's time on one unchanged route. Most flows have one, and a fault or a profile starts another.
//! The transfer is what the bytes of each stint would have taken alone on the route that they really had, and only the
//! rest is contention.

use network::{Alone, Network, Stint, Token};
use pdes_core::time::Time;
use traces::Programs;

use super::Host;
use super::details::Details;
use super::flights::Flight;
use crate::explain::Timetable;

/// The longest delay that the network's rounding can cause to a stint which takes `time`.
fn rounding(time: Time) -> Time {
    2 + (time >> 28)
}

impl<P: Programs, N: Network, const EXPLAINS: bool> Host<'_, P, N, EXPLAINS> {
    /// The route of a flight has changed under it.
    #[cold]
    pub(super) fn note_rerouted(&mut self, token: Token, stint: Stint) {
        let mut flight = self.state.flights.take(&mut self.cx.arena, token);
        self.count_traffic(&flight, stint);
        self.end_stint(&mut flight, stint);
        self.state.flights.keep(&mut self.cx.arena, token, flight);
    }

    /// Adds a stint that ends now to the details, if those are kept. Only the receiver does, so that it counts once.
    #[inline]
    pub(super) fn count_traffic(&mut self, flight: &Flight, stint: Stint) {
        let span = (flight.stint_start(), self.cx.now());
        let has_moved = || flight.is_received && flight.volume > stint.left && span.0 < span.1;
        if let Some(details) = self.details().filter(|_| has_moved()) {
            let (machine, scratch) = (&self.machine.for_network(), &mut self.scratch.network);
            let add = |class, bytes| Details::count_traffic(details, &mut self.cx.arena, class, bytes, span);
            self.network.traffic(machine, scratch, (flight.from, stint, flight.volume), span.0, add);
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
    fn measure_stint(&mut self, flight: &mut Flight, stint @ Stint { link, left, .. }: Stint) {
        let (now, since, Timetable { ready, start, due }) = (self.cx.now(), flight.stint_start(), flight.course.times);
        // A flow that took no time has ended before its sender could hear of its timetable.
        let Some(whole) = now.checked_sub(since) else { return };
        let (machine, scratch) = (&self.machine.for_network(), &mut self.scratch.network);
        let alone = self.network.alone(machine, scratch, (flight.from, stint, flight.volume), (since, now));
        let Some(Alone { detour, rate, is_windowed }) = alone else { return };
        let (taken, alone) = (whole - detour, network::duration((flight.volume - left).max(0.0) / rate));
        let alone = if taken <= alone.saturating_add(rounding(taken)) { taken } else { alone };

        let trail = &mut flight.course.chain.trail;
        trail.add_window(if is_windowed { alone } else { 0 });
        trail.waited(link, taken - alone);
        let due = if flight.resumed == 0 { start } else { due };
        flight.course.times = Timetable { ready, start: start + detour, due: due + detour + alone };
        (flight.volume, flight.resumed) = (left, now);
    }
}
