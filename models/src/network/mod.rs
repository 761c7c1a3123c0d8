//! Weighted max-min sharing of links, with no global solver.
//!
//! A flow's rate is its weight times its *level*. A full link limits some of its flows to one common level,
//! and lets pass those whose level is lower anyway. When every flow is limited by its lowest link, or runs
//! at its cap, the rates are the weighted max-min ones.
//!
//! Each block of the platform is an LP that keeps this true of its own links ([`sharing`]), and tells a
//! flow's other blocks when it has changed that flow's level ([`block`]). Zero-delay events carry the change
//! outwards until nothing moves. That ends: the link with the lowest fair share settles first, whatever it
//! is told, then the next lowest, and so on. Changes within the model's `tolerance` are not passed on until
//! they have added up; with none, the rates are exact.

mod adaptive;
mod block;
mod changes;
mod legs;
mod passage;
mod prefetch;
mod records;
mod route;
mod sharing;
#[cfg(test)]
mod tests;

use pdes_core::Context;
use pdes_core::time::{self, Time};

use crate::explain::LinkNumber;
use crate::replay::event::{Event, FlowId, Receipt, Token};
use crate::{Machine, Parameters};
pub use block::{Block, Worklists};
pub use passage::Passage;
pub use records::BlockState;
pub use route::{Load, MEMORY_CLASS, Route, Routes};

/// A duration this close above a whole picosecond is taken for rounding error.
const TIME_SLACK: f64 = 1e-3;

/// `picoseconds`, rounded up to at least one.
#[inline]
pub fn duration(picoseconds: f64) -> Time {
    time::whole(picoseconds - TIME_SLACK).saturating_add(1)
}

/// A flow that is about to take bandwidth.
#[derive(Clone, Copy)]
pub struct Departure {
    pub flow: FlowId,
    pub receipt: Receipt,
    /// What its links must carry: more than its bytes if the model's factor slows it.
    pub volume: f64,
    pub passage: Passage,
}

/// The volume of a message of `payload` bytes, and the factor of its latency.
#[inline(always)]
pub fn volume_of(parameters: &Parameters, payload: u64) -> (f64, f64) {
    let bytes = payload.saturating_add(parameters.envelope);
    let factors = parameters.factors_for(bytes);
    (bytes as f64 / factors.bandwidth, factors.latency)
}

/// Sends a message of `payload` bytes on its way, `delay` from now. It takes no bandwidth during its latency,
/// of which `head_start` has passed already. Gives when its bytes leave, from now, and its volume and its rate alone.
#[inline(always)]
pub fn launch(
    machine: &Machine,
    routes: &mut Routes,
    cx: &mut Context<Event>,
    (flow, receipt, passage): (FlowId, Receipt, Passage),
    payload: u64,
    (delay, head_start): (Time, Time),
) -> (Time, (f64, f64)) {
    let parameters = &machine.parameters;
    let ((volume, latency_factor), trip) = (volume_of(parameters, payload), machine.trip(receipt.from, flow, passage));
    let route = routes.of(machine, trip, cx.now().saturating_add(delay));
    let by_size = if route.is_local { &parameters.local_delay } else { &parameters.network_delay };
    let latency = time::from_seconds(route.latency * latency_factor).saturating_add(by_size.of(payload));
    let delay = if route.broken.is_some() { delay } else { delay.saturating_add(latency.saturating_sub(head_start)) };
    let departure = Departure { flow, receipt, volume, passage };
    let alone = (departure.volume, route.cap_for(departure.volume));
    if route.until > cx.now().saturating_add(delay) && !machine.adapts(trip) {
        set_off(machine, cx, route, departure, delay);
    } else {
        dispatch(machine, routes, cx, departure, delay);
    }
    (delay, alone)
}

/// Starts a flow `delay` from now, on the route that is in force or is chosen then.
#[inline(never)]
pub fn dispatch(machine: &Machine, routes: &mut Routes, cx: &mut Context<Event>, departure: Departure, delay: Time) {
    let Departure { flow, receipt, volume, passage } = departure;
    let trip = machine.trip(receipt.from, flow, passage);
    if machine.adapts(trip) && volume > 0.0 {
        cx.send(machine.block_lp_of_host(trip.from), delay, Event::Route { flow, receipt, volume, is_resumed: false });
    } else {
        let route = routes.of(machine, trip, cx.now().saturating_add(delay));
        set_off(machine, cx, route, departure, delay);
    }
}

/// Starts a flow on `route`, which is the one in force `delay` from now.
#[inline]
fn set_off(machine: &Machine, cx: &mut Context<Event>, route: &Route, departure: Departure, delay: Time) {
    let Departure { flow, receipt, volume, passage } = departure;
    if route.blocks.is_empty() || volume == 0.0 && route.broken.is_none() {
        let transfer = if volume == 0.0 { 0 } else { duration(volume / route.cap_for(volume)) };
        deliver(machine, cx, (flow, receipt, passage), LinkNumber::NONE, delay.saturating_add(transfer));
    } else {
        route.blocks.iter().for_each(|&block| {
            cx.send(block, delay, Event::Start { flow, receipt, volume, passage, is_resumed: false })
        });
    }
}

#[inline]
fn deliver(
    machine: &Machine,
    cx: &mut Context<Event>,
    (flow, receipt, passage): (FlowId, Receipt, Passage),
    link: LinkNumber,
    delay: Time,
) {
    tell_hosts(machine, cx, (flow, receipt), delay, |rank, token| match link {
        LinkNumber::NONE => Event::Done { rank, token, flow, passage },
        _ => Event::Held { rank, token, flow, passage, link },
    });
}

/// Sends the event for a rank and its token to the flow's receiver, and to its sender if that waits.
#[inline(always)]
fn tell_hosts(
    machine: &Machine,
    cx: &mut Context<Event>,
    (flow, receipt): (FlowId, Receipt),
    delay: Time,
    event: impl Fn(u32, Token) -> Event,
) {
    cx.send(machine.lp_of_rank(flow.to), delay, event(flow.to, receipt.receiver));
    if receipt.sender != Token::NOBODY {
        cx.send(machine.lp_of_rank(receipt.from), delay, event(receipt.from, receipt.sender));
    }
}
