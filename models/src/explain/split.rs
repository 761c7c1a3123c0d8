//! The causes and the calls by which time is broken down.

use std::ops::{Index, IndexMut};

use bytemuck::{Pod, Zeroable};
use pdes_core::time::Time;
use serde::{Deserialize, Serialize};
use traces::{CollectiveKind, Request};

/// Why time passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// Computing and reducing.
    Compute,
    /// The other side of a message had not reached its call.
    LatePeer,
    /// Latency, handshakes, overheads and polling.
    Latency,
    /// The time that the bytes would have taken with the route to themselves.
    Transfer,
    /// The further time that they took because other messages shared the route.
    Contention,
    /// Sleeping, or being blocked outside MPI.
    Sleep,
    /// The job had not started.
    BeforeStart,
    /// Waiting for a file operation, with its way through the network.
    Storage,
}

impl Cause {
    /// All causes, each at the index that `as usize` gives it.
    pub const ALL: [Cause; Cause::COUNT] = [
        Cause::Compute,
        Cause::LatePeer,
        Cause::Latency,
        Cause::Transfer,
        Cause::Contention,
        Cause::Sleep,
        Cause::BeforeStart,
        Cause::Storage,
    ];
    /// How many there are.
    pub const COUNT: usize = 8;
    /// A host's accounts record only the first five causes. They record the others as computing inside a sleep call or a
    /// file operation, which [`Call::refined`] undoes.
    pub(crate) const BOOKED: usize = 5;

    /// In lower case, with `_` between words.
    pub fn name(self) -> &'static str {
        ["compute", "late_peer", "latency", "transfer", "contention", "sleep", "before_start", "storage"][self as usize]
    }
}

/// Seconds, by [`Cause`].
pub type Seconds = [f64; Cause::COUNT];

/// Picoseconds, by [`Cause`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Split(pub [Time; Cause::COUNT]);

impl Split {
    /// The sum over all causes.
    pub fn total(&self) -> Time {
        self.0.iter().fold(0, |sum, part| part.saturating_add(sum))
    }
}

impl Index<Cause> for Split {
    type Output = Time;

    fn index(&self, cause: Cause) -> &Time {
        &self.0[cause as usize]
    }
}

impl IndexMut<Cause> for Split {
    fn index_mut(&mut self, cause: Cause) -> &mut Time {
        &mut self.0[cause as usize]
    }
}

const NAMES: [&str; 12] =
    ["compute", "sleep", "send", "isend", "recv", "irecv", "probe", "wait", "test", "waitall", "waitany", "finalize"];

/// Those that follow the collectives. Most runs have none, and so a host's ledger has no room for them.
const RARE_NAMES: [&str; 5] = ["rma", "lock", "read", "write", "metadata"];

/// A kind of operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Call(pub(crate) u8);

impl Call {
    pub(crate) const USUAL: usize = NAMES.len() + CollectiveKind::ALL.len();
    pub(crate) const COUNT: usize = Call::USUAL + RARE_NAMES.len();

    pub(crate) const COMPUTE: Call = Call(0);
    pub(crate) const SLEEP: Call = Call(1);
    pub(crate) const PROBE: Call = Call(6);
    pub(crate) const WAIT: Call = Call(7);
    pub(crate) const TEST: Call = Call(8);
    pub(crate) const WAIT_ALL: Call = Call(9);
    pub(crate) const WAIT_ANY: Call = Call(10);
    pub(crate) const FINALIZE: Call = Call(11);
    pub(crate) const RMA: Call = Call(Call::USUAL as u8);
    pub(crate) const LOCK: Call = Call(Call::RMA.0 + 1);
    pub(crate) const READ: Call = Call(Call::RMA.0 + 2);
    pub(crate) const WRITE: Call = Call(Call::RMA.0 + 3);
    pub(crate) const METADATA: Call = Call(Call::RMA.0 + 4);

    pub(crate) fn is_of_file(self) -> bool {
        self.0 >= Call::READ.0
    }

    #[inline]
    pub(crate) fn send(request: Request) -> Call {
        Call(2 + u8::from(request != Request::Blocking))
    }

    #[inline]
    pub(crate) fn receive(request: Request) -> Call {
        Call(4 + u8::from(request != Request::Blocking))
    }

    #[inline]
    pub(crate) fn collective(kind: CollectiveKind) -> Call {
        Call(NAMES.len() as u8 + kind as u8)
    }

    /// That of the operation of a task.
    #[inline]
    pub(crate) fn of_task(op: traces::Op) -> Call {
        match op {
            traces::Op::Sleep(_) => Call::SLEEP,
            traces::Op::Send { request, .. } => Call::send(request),
            traces::Op::Recv { request, .. } => Call::receive(request),
            traces::Op::Collective(call, _) => Call::collective(call.kind),
            _ => Call::COMPUTE,
        }
    }

    /// The cause that is recorded for the time that a rank spends in such a call without waiting for anyone.
    #[inline]
    pub(crate) fn own_cause(self) -> Cause {
        if matches!(self, Call::COMPUTE | Call::SLEEP) { Cause::Compute } else { Cause::Latency }
    }

    /// The true cause of time that was recorded as `cause` in such a call.
    pub(crate) fn refined(self, cause: Cause) -> Cause {
        match cause {
            Cause::Compute if self == Call::SLEEP => Cause::Sleep,
            Cause::Compute if self.is_of_file() => Cause::Storage,
            _ => cause,
        }
    }

    /// The call with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Call> {
        (0..Call::COUNT as u8).map(Call).find(|call| call.name() == name)
    }

    /// As a trace spells it.
    pub fn name(self) -> &'static str {
        match usize::from(self.0) {
            index if index < NAMES.len() => NAMES[index],
            index if index < Call::USUAL => CollectiveKind::ALL[index - NAMES.len()].name(),
            index => RARE_NAMES[index - Call::USUAL],
        }
    }
}
