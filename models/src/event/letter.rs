//! A request from one host to another, or its answer.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// What a host does for another, or for one of its own ranks, without any rank of its own taking part.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Letter {
    /// The sending rank. Like the next, it may stand for the port of a server.
    pub from: u32,
    pub to: u32,
    /// The number of what waits for the reply, at the host that began the exchange. The reply has the same.
    pub ticket: u32,
    pub purpose: Purpose,
    /// Into how many turns a device may cut a read or a write.
    pub turns: u16,
    /// The bytes that come with it. It is acted on when they have arrived.
    pub payload: u64,
    /// As its purpose says.
    pub argument: u64,
}

impl Letter {
    pub fn new(from: u32, to: u32, ticket: u32, purpose: Purpose) -> Letter {
        Letter { from, to, ticket, purpose, ..Letter::zeroed() }
    }

    pub fn reply(&self, purpose: Purpose) -> Letter {
        Letter::new(self.to, self.from, self.ticket, purpose)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Purpose(u16);

impl Purpose {
    /// To the rank that asked: a part of its request is complete.
    pub const ANSWER: Purpose = Purpose(0);
    /// Likewise, for a lock that another rank had to give back first.
    pub const HANDOVER: Purpose = Purpose(1);
    /// The argument is the payload of the answer.
    pub const ACCESS: Purpose = Purpose(2);
    /// For these three, the argument is the window.
    pub const LOCK_SHARED: Purpose = Purpose(3);
    pub const LOCK_EXCLUSIVE: Purpose = Purpose(4);
    pub const UNLOCK: Purpose = Purpose(5);
    pub const METADATA: Purpose = Purpose(6);
    /// For these two, the argument is the bytes that the device holds of the access.
    pub const READ: Purpose = Purpose(7);
    pub const WRITE: Purpose = Purpose(8);
    /// From a host to itself: its device is through with a turn.
    pub const TURN_OVER: Purpose = Purpose(9);
    /// From a server to a rank: the bytes of one turn of a read.
    pub const DELIVERY: Purpose = Purpose(10);
    /// To a server: the bytes of one turn have crossed the network. Those of a write are its own payload.
    pub const CROSSED: Purpose = Purpose(11);
    /// From a host to itself: its device, which was idle, has work.
    pub const WAKE: Purpose = Purpose(12);
    /// For these two, the argument is the time that the letter takes. The ticket of a pause is the token that waits for it.
    pub const PAUSE: Purpose = Purpose(13);
    /// Its ticket is the tag of its collective, and its turns are its own ticket there.
    pub const SIGNAL: Purpose = Purpose(14);
}
