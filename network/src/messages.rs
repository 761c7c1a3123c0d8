//! What hosts and a network tell one another.

use bytemuck::{Pod, Zeroable};
use pdes_core::state::MapKey;
use pdes_core::time::Time;
use serde::{Deserialize, Serialize};
use topologies::Hop;

/// The bytes of one message, as its receiver's host hands them to the network.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    /// Its name, which includes the receiving rank.
    pub flow: FlowId,
    /// The sending rank, and who is told of the arrival.
    pub receipt: Receipt,
    /// The payload.
    pub bytes: u64,
    /// Inside a host, how often each byte passes through its memory, at most 2. Otherwise 0.
    pub copies: f64,
    /// How long from now the message is ready to go.
    pub delay: Time,
    /// How much of its latency has passed already: an eager message set out together with its envelope.
    pub head_start: Time,
    /// Whether it was [sent ahead](crate::Network::send_ahead).
    pub is_eager: bool,
    /// About how many messages its rank and those that share its port have under way in one direction; at least 1.
    pub company: u32,
}

/// How a message will go if nothing slows it. The accounts put any further time down to contention.
#[derive(Clone, Copy, Debug)]
pub struct Forecast {
    /// How long from now its latency is over, and its bytes start to move.
    pub leaves_in: Time,
    /// Its [volume](crate::Network::volume).
    pub volume: f64,
    /// The volume that moves in a picosecond.
    pub rate: f64,
}

/// What a message costs its two ends, on a network with [handovers](crate::Network::HAS_HANDOVERS).
#[derive(Clone, Copy, Debug, Default)]
pub struct Handover {
    /// For how long it holds the sender's processor.
    pub sending: Time,
    /// For how long it holds the receiver's.
    pub receiving: Time,
    /// For the accounts: the part of each of those that does not depend on its size.
    pub overhead: Time,
    /// For how long it holds the port at each end.
    pub gap: Time,
    /// Whether its send is complete without a receive.
    pub is_eager: bool,
}

/// A flow's time on one unchanged route. Most flows have one; a fault or a change of bandwidth starts another.
#[derive(Clone, Copy, Debug)]
pub struct Stint {
    /// The flow.
    pub flow: FlowId,
    /// The route that it had.
    pub route_code: RouteCode,
    /// The link that held the flow back, if any did.
    pub link: LinkNumber,
    /// The volume that is left for later stints.
    pub left: f64,
}

impl Stint {
    /// This stint as a network with packets tells it to the sender.
    #[inline]
    pub fn acknowledged(self) -> Stint {
        Stint { flow: FlowId { serial: FlowId::ACKNOWLEDGED, ..self.flow }, ..self }
    }

    /// The only stint of a flow that nothing has held back.
    #[inline]
    pub fn unhindered(flow: FlowId) -> Stint {
        Stint { flow, route_code: RouteCode::USUAL, link: LinkNumber::NONE, left: 0.0 }
    }
}

/// What a flow would have got on the route that it really had, with no other flow there.
#[derive(Clone, Copy, Debug)]
pub struct Alone {
    /// The latency that this route has beyond that of the [`Forecast`].
    pub detour: Time,
    /// The volume that moves in a picosecond.
    pub rate: f64,
    /// Whether the window sets that rate, and not a link.
    pub is_windowed: bool,
}

/// What has queued in a part of a network of packets.
#[derive(Clone, Debug, Default)]
pub struct Queueing {
    /// The packets that hosts have sent into it.
    pub packets: u64,
    /// The packets that it has handed to hosts after they had left the shortest routes.
    pub detoured: u64,
    /// The picoseconds that all packets together have waited at its ports.
    pub waited: u128,
    /// Each link that was ever paused because a buffer at its far end was full, and for how long.
    pub stalls: Vec<(Hop, Time)>,
}

/// The bytes of one message or reduction on their way, named by the receiving rank and that rank's count of flows.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct FlowId {
    /// The receiving rank.
    pub to: u32,
    /// How many flows that rank had before.
    pub serial: u32,
}

impl FlowId {
    /// In place of a serial, in what a network with packets tells the sender of a flow.
    pub const ACKNOWLEDGED: u32 = u32::MAX;

    /// Set in the serial of a message that no receive waits for. No other serial has it, but for the one above.
    pub const UNMATCHED: u32 = 1 << 30;

    /// Set in the serial of a flow that belongs to a request from one host to another, or to its answer. A network
    /// treats it as any other.
    pub const REQUESTED: u32 = 2 << 30;

    /// Whether it is [`UNMATCHED`](Self::UNMATCHED) or [`REQUESTED`](Self::REQUESTED).
    #[inline]
    pub fn bypasses_matching(self) -> bool {
        matches!(self.serial >> 30, 1 | 2)
    }

    /// Whether no receive waits for it.
    #[inline]
    pub fn is_unmatched(self) -> bool {
        self.serial >> 30 == 1
    }

    /// For maps in an LP's arena.
    #[inline]
    pub fn key(self) -> MapKey {
        [self.to, self.serial, 0]
    }
}

/// Who is told when a flow ends.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Receipt {
    /// The sending rank.
    pub from: u32,
    /// What waits there. The sender is not told if it is [`Token::NOBODY`].
    pub sender: Token,
    /// What waits at the receiving rank.
    pub receiver: Token,
}

/// A host's own number for what waits for a flow. The network only hands it back.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Token(pub u32);

impl Token {
    /// Nothing waits.
    pub const NOBODY: Token = Token(0);
}

/// A network's own number for the route that a flow took. A host hands it back when it asks about that flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RouteCode(pub u8);

impl RouteCode {
    /// The network's first choice.
    pub const USUAL: RouteCode = RouteCode(0);
    /// Marks the end of a [reduction](crate::Network::reduce). It is the only code that means anything to a host.
    pub const REDUCTION: RouteCode = RouteCode(u8::MAX);
    const PARTS_OF_A_COPY: f64 = 100.0;

    /// Inside a host there is no route to choose, and the code says how often each byte passes through memory: at most
    /// twice.
    #[inline]
    pub(crate) fn copying(copies: f64) -> RouteCode {
        RouteCode((copies * Self::PARTS_OF_A_COPY).round() as u8)
    }

    #[inline]
    pub(crate) fn copies(self) -> f64 {
        if self == RouteCode::REDUCTION { 1.0 } else { f64::from(self.0) / Self::PARTS_OF_A_COPY }
    }
}

/// Names a link of the machine, or none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable, Serialize, Deserialize)]
#[repr(transparent)]
pub struct LinkNumber(pub u32);

impl LinkNumber {
    /// No link.
    pub const NONE: LinkNumber = LinkNumber(0);

    /// That of a link of `block`.
    #[inline]
    pub fn of(network: &topologies::Network, block: u32, link: u32) -> LinkNumber {
        LinkNumber(network.first_number_in(block).wrapping_add(link + 1))
    }
}

/// The class of the links that stand for hosts' memories. No key of a map may start with a higher number.
pub const MEMORY_CLASS: u32 = u32::MAX - 1;
