//! What hosts are told. No event holds a pointer, so one that is about to be cancelled can at worst name something
//! that is not there.

mod bundle;
mod letter;
mod stored;

use bytemuck::{Pod, Zeroable};
use network::{FlowId, LinkNumber, ReplayEvent, RouteCode, Stint, Token};
use serde::{Deserialize, Serialize};

use crate::explain::{Path, Timetable, Trail};
pub use letter::{Letter, Purpose};

// The queue moves every event several times. With its key and its origin, this size fills one cache line.
const _: () = assert!(size_of::<Option<Event<[u64; 4]>>>() == 40);

/// An event of a replay, on a network whose own events are `N`. `stored.rs` gives each variant its number in checkpoints.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(remote = "Self")]
pub enum Event<N> {
    /// From a host to itself: its ranks start their programs.
    Begin,
    /// To the receiver's host: a send has been posted.
    Posted(Envelope),
    /// To a rank's host: a transfer has ended. The last two fields are for its accounts.
    Done { rank: u32, token: Token, flow: FlowId, route_code: RouteCode },
    /// To a host, for its accounts: the chain that leads to the next event from the same sender.
    Path(Path),
    /// To the sender's host, for its accounts: how a message that it waits for will go. With no flight, how the message
    /// has gone that the next event acknowledges.
    Plan { flight: Token, times: Timetable },
    /// A [`Path`](Event::Path) and the event after it, in one.
    Bundle([u64; 3], u32, [u8; 3]),
    /// From a host to itself: it is switched off.
    Fail,
    /// In place of [`Done`](Event::Done), for a flow that `link` has held back.
    Held { rank: u32, token: Token, flow: FlowId, route_code: RouteCode, link: LinkNumber },
    /// To a host, for its accounts: like [`Path`](Event::Path), the rest of that chain, if there is any.
    Trail(Trail),
    /// To the hosts of a flow, for their accounts: its route has changed, with the volume `left` still to go.
    Rerouted { flight: Token, flow: FlowId, route_code: RouteCode, link: LinkNumber, left: f64 },
    /// A [`Bundle`](Event::Bundle) with a trail that has only a link and its lead.
    BundleWithLink([u64; 3], u32, [u8; 3], [u32; 2]),
    /// The same with a trail that has only sleep.
    BundleWithSleep([u64; 3], u32, [u8; 3], [u32; 2]),
    /// To the receiver's host: a message that no receive waits for has been made, at the time that its token tells.
    Unmatched(Envelope),
    /// A [`Bundle`](Event::Bundle) of an envelope whose two ranks are too large for it.
    BundleWithRanks([u64; 3], u32, [u8; 3], [u32; 2]),
    /// To a host: a request from another or from itself, or an answer.
    Letter(Letter),
    /// To one of the network's LPs.
    Network(N),
}

impl<N> From<N> for Event<N> {
    #[inline(always)]
    fn from(event: N) -> Self {
        Event::Network(event)
    }
}

impl<N: Copy> ReplayEvent<N> for Event<N> {
    #[inline(always)]
    fn delivered(rank: u32, token: Token, Stint { flow, route_code, link, .. }: Stint) -> Self {
        match link {
            LinkNumber::NONE => Event::Done { rank, token, flow, route_code },
            _ => Event::Held { rank, token, flow, route_code, link },
        }
    }

    fn rerouted(flight: Token, Stint { flow, route_code, link, left }: Stint) -> Self {
        Event::Rerouted { flight, flow, route_code, link, left }
    }
}

/// A message as its receiver first learns of it.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Envelope {
    /// The sending rank.
    pub from: u32,
    /// The receiving rank.
    pub to: u32,
    /// The program's, or that of a collective.
    pub tag: u32,
    /// What waits at the sender, if the send is not complete yet.
    pub token: Token,
    /// The payload.
    pub bytes: u64,
}

/// What, within a rank, waits for a transfer.
#[derive(Clone, Copy)]
pub enum Waiter {
    Nobody,
    /// The operation that the rank is in.
    Current,
    Pool,
    Slot(u32),
    /// A non-blocking collective, by its number among the rank's collectives.
    Background(u32),
    /// Not known yet: the flow of this serial left before a receive matched it.
    Early(u32),
}

impl Waiter {
    /// Numbers in tokens wrap around here.
    pub const NUMBER_MASK: u32 = (1 << 30) - 1;

    #[inline]
    pub(crate) fn token(self) -> Token {
        Token(match self {
            Waiter::Nobody => 0,
            Waiter::Current => 1,
            Waiter::Pool => 2,
            Waiter::Slot(slot) => 1 << 30 | slot,
            Waiter::Background(call) => 2 << 30 | call,
            Waiter::Early(serial) => 3 << 30 | serial,
        })
    }

    #[inline]
    pub(crate) fn of(Token(token): Token) -> Waiter {
        match (token >> 30, token & Waiter::NUMBER_MASK) {
            (0, 0) => Waiter::Nobody,
            (0, 1) => Waiter::Current,
            (0, _) => Waiter::Pool,
            (1, slot) => Waiter::Slot(slot),
            (2, call) => Waiter::Background(call),
            (_, serial) => Waiter::Early(serial),
        }
    }
}
