//! What the LP of a host is told.
//!
//! An actor's state never leaves its home, so a sender always knows where to write. When a virtual machine moves, only
//! its load does: its home has its computing and its messages done by the host that it is on, in no simulated time.

use network::{ReplayEvent, Stint, Token};
use serde::{Deserialize, Serialize};

/// With the messages `M`, on a network whose own events are `N`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Event<M, N> {
    Network(N),
    Note(Note<M>),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Note<M> {
    /// From a host to itself: its actors start.
    Begin,
    /// To the host of the rank `to`, or to the home of an actor in a virtual machine: bytes are to move.
    Envelope { from: u32, to: u32, bytes: u64, cargo: Cargo<M> },
    /// To the receiver's host: the transfer with this token has ended.
    Delivered(Token),
    /// To an actor's home.
    Mail(Mail<M>),
    /// To an actor's home: a timer runs out, unless it was stopped or set again.
    Alarm(Ticket),
    /// To the host that an actor is on: it computes so many flops, or with `None` it gives that up.
    Compute(Ticket, Option<f64>),
    /// About the virtual machine with this number.
    Vm(u32, Order),
}

/// What takes effect when a transfer has ended.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Cargo<M> {
    Mail(Mail<M>),
    /// A round of the migration of this virtual machine, which is at this berth.
    Memory(u32, u32),
    /// The end of a migration, for the actor that has asked for it.
    Alarm(Ticket),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Mail<M> {
    pub from: u32,
    pub to: u32,
    pub message: M,
}

/// One setting of one of an actor's timers.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Ticket {
    pub actor: u32,
    pub serial: u32,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Order {
    /// From an actor to the home: it is suspended, or else resumed.
    Suspend(bool),
    /// From an actor to the home: it is to go to this berth.
    Migrate(u32, Ticket),
    /// From the home to the host that it is on: whether its cores run.
    Run(bool),
    /// From the home to that host: the first round to this berth begins.
    Leave(u32),
    /// From the destination to that host: a round has ended.
    Copied,
    /// From that host to the home: the last round begins.
    Halted,
    /// From that host to the destination, after its jobs.
    Arrived,
    /// From the destination to the home: it is at this berth now.
    Moved(u32),
}

impl<M, N> From<N> for Event<M, N> {
    #[inline(always)]
    fn from(event: N) -> Self {
        Event::Network(event)
    }
}

impl<M: Copy, N: Copy> ReplayEvent<N> for Event<M, N> {
    #[inline(always)]
    fn delivered(_: u32, token: Token, _: Stint) -> Self {
        Event::Note(Note::Delivered(token))
    }

    fn rerouted(_: Token, _: Stint) -> Self {
        unreachable!("only hosts that keep accounts hear of routes")
    }
}
