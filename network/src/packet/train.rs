//! Trains of packets, and the other events of the packet network.

use bytemuck::{Pod, Zeroable};
use pdes_core::state::MapKey;
use serde::{Deserialize, Serialize};
use topologies::Heading;

use crate::{FlowId, LinkNumber, NetworkEvent, Receipt, RouteCode};

/// By this a receiver's host knows a message when its packets arrive.
///
/// A message that waited for its receive has the serial of its flow. An eager one leaves before it has a serial, so it
/// is known by its two ranks and its length in packets. Messages with one name end in the order in which they were
/// sent, each as soon as one more message's worth of packets has come. A [requested](FlowId::REQUESTED) flow has the
/// highest bit too, so it must be eager if its receiver gets any eager message.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Name {
    /// The receiving rank.
    pub to: u32,
    /// The serial or, with the highest bit set, the sending rank.
    other: u32,
    /// The packets of the whole message.
    pub packets: u32,
}

const EAGER: u32 = 1 << 31;

impl Name {
    pub fn of_flow(FlowId { to, serial }: FlowId, packets: u32) -> Name {
        Name { to, other: serial, packets }
    }

    /// Its flow, if no receive waits for it.
    #[inline]
    pub fn unmatched(self) -> Option<FlowId> {
        Some(FlowId { to: self.to, serial: self.other }).filter(|flow| flow.is_unmatched())
    }

    pub fn of_eager(from: u32, to: u32, packets: u32) -> Name {
        Name { to, other: EAGER | from, packets }
    }

    #[inline]
    pub fn key(self) -> MapKey {
        [self.to, self.other, self.packets]
    }
}

/// Consecutive packets of one message, which take one route. Its event is the arrival of its first byte.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Train {
    pub name: Name,
    pub heading: Heading,
    pub packets: u32,
    /// With headers.
    pub bytes: f32,
    /// The picoseconds from its first byte to its last.
    pub span: f32,
    /// The port that it came from, among all ports, or [`FROM_SOURCE`].
    pub upstream: u32,
    /// The port, among all, at which it has waited longest.
    pub worst_port: u32,
    /// The port by which it will probably leave the switch that it is bound for. This only tells what to prefetch.
    pub likely_port: u16,
    /// Its longest wait, as a [`rough_time`]; 0 if it has not waited.
    pub worst_wait: u8,
    /// Its traffic class, and above that the flags.
    pub flags: u8,
}

/// Set in a port's number if it stands for the link from a terminal, whose number the other bits are.
pub const FROM_SOURCE: u32 = 1 << 31;

/// Set in a train's likely port if that leads to a host.
pub const TO_HOST: u16 = 1 << 15;

// The flags of a train.
/// Its sender was being held back, and waits for a grant.
pub const HELD_BACK: u8 = 16;
/// Its sender has more to send to that terminal.
pub const MORE: u8 = 32;
/// A fault has taken it off its topology's routes.
pub const ESCAPING: u8 = 64;
/// On its way it has met a crowd that is bound for its own terminal.
pub const MARKED: u8 = 128;

/// Keeps the order of times, to about a fifth: it is the exponent and two more bits.
#[inline]
pub fn rough_time(picoseconds: u64) -> u8 {
    (((picoseconds as i64 as f32).to_bits() >> 21).saturating_sub(126 << 2)).min(u8::MAX.into()) as u8
}

impl Train {
    /// A message for [`Event::Send`], to be cut into trains of so many `packets`. It has not waited yet, so the field
    /// for that holds the number.
    #[inline]
    pub fn in_trains_of(self, packets: u32) -> Train {
        Train { worst_port: packets, ..self }
    }

    /// What [`in_trains_of`](Self::in_trains_of) was given.
    #[inline]
    pub fn packets_per_train(&self) -> u32 {
        self.worst_port
    }

    #[inline]
    pub fn class(&self) -> u8 {
        self.flags % HELD_BACK
    }

    #[inline]
    pub fn note_wait(&mut self, picoseconds: u64, port: impl FnOnce() -> u32) {
        let wait = rough_time(picoseconds);
        if wait > self.worst_wait {
            (self.worst_wait, self.worst_port) = (wait, port());
        }
    }
}

/// A copy or a reduction inside a host.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Transfer {
    pub flow: FlowId,
    pub receipt: Receipt,
    /// A [`RouteCode`].
    pub route_code: u32,
    /// The picoseconds that its core needs, if the memory keeps up.
    pub core_time: f64,
    /// The bytes that it then moves through memory in a picosecond.
    pub load: f64,
}

impl Transfer {
    pub fn route_code(&self) -> RouteCode {
        RouteCode(self.route_code as u8)
    }
}

/// What the LPs of the packet network, and hosts, are told.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Event {
    /// To a switch: a train arrives.
    Arrive(Train),
    /// To the first switch: a terminal has these packets of a message to send. The bytes are those of the last packet
    /// alone, since the others are full, and it says [how it is cut](Train::in_trains_of).
    Send(Train),
    /// From a switch to itself: the link of a terminal is free.
    SourceFree { terminal: u32 },
    /// From a switch to itself: a port has sent all that was in its output buffer.
    PortFree { port: u32 },
    /// To a switch: the far end of a port asks it to stop sending on a channel, or allows it again.
    Pause { port: u32, channel: u16, class: u8, is_paused: bool },
    /// To a sender's switch: it may send to the terminal `to` only what it is granted.
    Hold { from: u32, to: u32 },
    /// To the same: it may send so many more bytes. With `releases` it may send freely again.
    Grant { from: u32, to: u32, bytes: f32, wanted_more: bool, releases: bool },
    /// From a switch to itself: a crowded port may grant again.
    GrantDue { port: u32, class: u8 },
    /// To the receiver's host: so many packets of a message are there. Their longest `wait` was at `link`.
    Landed { name: Name, packets: u32, link: LinkNumber, wait: u8 },
    /// From a host to itself: a transfer is ready to wait for its core or, if it has that, to start.
    Copy { transfer: Transfer, has_core: bool },
    /// From a host to itself: a transfer through its memory may be through.
    CopyDue,
    /// From a host to itself: a message from a GPU of another host in its domain is there, and its sender waits.
    Copied { transfer: Transfer },
}

impl NetworkEvent for Event {}
