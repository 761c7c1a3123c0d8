//! What hosts and blocks tell one another. No event holds a pointer, so one that is about to be cancelled
//! can at worst name something that is not there.

use bytemuck::{Pod, Zeroable};
use pdes_core::LpId;
use pdes_core::state::MapKey;
use serde::{Deserialize, Serialize};

use crate::explain::{LinkNumber, Path, Trail};
use crate::host::Timetable;
use crate::network::Passage;

// The queue moves every event several times. With its key and its origin, this size fills one cache line.
const _: () = assert!(size_of::<Option<Event>>() == 40);

/// An event of a replay. Checkpoints hold the number of a variant and its fields, so new variants go last.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// From a host to itself: its ranks start their programs.
    Begin,
    /// To the receiver's host: a send has been posted.
    Posted(Envelope),
    /// To a rank's host: a transfer has ended. The last two fields are for its accounts.
    Done { rank: u32, token: Token, flow: FlowId, passage: Passage },
    /// To a host, for its accounts: the chain that leads to the next event from the same sender.
    Path(Path),
    /// To the sender's host, for its accounts: how a message that it waits for will go.
    Plan { flight: Token, times: Timetable },
    /// A [`Path`](Event::Path) and the event after it, in one.
    Bundle([u64; 3], u32, [u8; 3]),
    /// From a host to itself: it is switched off.
    Fail,
    /// To the sender's block: a flow needs a route. Here and in `Start`, `is_resumed` only fills a place that
    /// checkpoints have.
    Route { flow: FlowId, receipt: Receipt, volume: f64, is_resumed: bool },
    /// To each block on the route: a flow starts to take bandwidth.
    Start { flow: FlowId, receipt: Receipt, volume: f64, passage: Passage, is_resumed: bool },
    /// To the flow's other blocks: `owner` limits it, to `level`. The latest `round` counts, and in it the lowest.
    Claim { flow: FlowId, round: u32, owner: LpId, level: f64 },
    /// To a flow's new owner: what is left to do.
    Handover { flow: FlowId, work: f64 },
    /// From a block to itself: a link may be over capacity.
    Settle { link: u32 },
    /// From a flow's owner to its other blocks.
    End { flow: FlowId },
    /// In place of [`Done`](Event::Done), for a flow that `link` has held back.
    Held { rank: u32, token: Token, flow: FlowId, passage: Passage, link: LinkNumber },
    /// To a host, for its accounts: like [`Path`](Event::Path), the rest of that chain, if there is any.
    Trail(Trail),
    /// To the hosts of a flow, for their accounts: its route has changed, with the volume `left` still to go.
    Rerouted { flight: Token, flow: FlowId, passage: Passage, link: LinkNumber, left: f64 },
    /// To the other blocks of that route: their links will not carry that volume.
    Withdrawn { flow: FlowId, from: u32, passage: Passage, left: f64 },
    /// A [`Bundle`](Event::Bundle) with a trail that has only a link and its lead.
    BundleWithLink([u64; 3], u32, [u8; 3], [u32; 2]),
    /// The same with a trail that has only sleep.
    BundleWithSleep([u64; 3], u32, [u8; 3], [u32; 2]),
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

/// A flow, by its receiving rank and that rank's count of flows.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct FlowId {
    pub to: u32,
    pub serial: u32,
}

impl FlowId {
    #[inline]
    pub fn key(self) -> MapKey {
        [self.to, self.serial, 0]
    }
}

/// Who is told when a flow ends.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Receipt {
    pub from: u32,
    pub sender: Token,
    pub receiver: Token,
}

/// What waits for a transfer, in four bytes.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Token(u32);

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

impl Token {
    /// Nothing does.
    pub const NOBODY: Token = Token(0);
    /// Numbers in tokens wrap around here.
    pub const NUMBER_MASK: u32 = (1 << 30) - 1;

    #[inline]
    pub(crate) fn of(waiter: Waiter) -> Token {
        Token(match waiter {
            Waiter::Nobody => 0,
            Waiter::Current => 1,
            Waiter::Pool => 2,
            Waiter::Slot(slot) => 1 << 30 | slot,
            Waiter::Background(call) => 2 << 30 | call,
            Waiter::Early(serial) => 3 << 30 | serial,
        })
    }

    #[inline]
    pub(crate) fn waiter(self) -> Waiter {
        match (self.0 >> 30, self.0 & Token::NUMBER_MASK) {
            (0, 0) => Waiter::Nobody,
            (0, 1) => Waiter::Current,
            (0, _) => Waiter::Pool,
            (1, slot) => Waiter::Slot(slot),
            (2, call) => Waiter::Background(call),
            (_, serial) => Waiter::Early(serial),
        }
    }
}
