//! What a block keeps about its links and about the flows that cross them.
//!
//! A flow has one [`Leg`] in each block of its route, and a leg has one [`Crossing`] for each of its links there. The
//! block whose link limits the flow is its *owner*: that block alone follows its progress and ends it. On each of its
//! other links the flow is *passing*: it takes its rate there, whatever that link could offer.

use bytemuck::{Pod, Zeroable};
use pdes_core::LpId;
use pdes_core::state::{Array, Heap, HeapItem, Map, Memory, Ptr};
use pdes_core::time::Time;

use crate::{FlowId, Receipt};

/// Values within this ratio count as equal, and a flow then stays where it is. It is far above rounding
/// error, so that two tied links cannot trade a flow for ever.
pub const TIE: f64 = 1.0 + 1e-9;

/// The fixed state of a block.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct BlockState {
    /// Allocated when the first flow comes.
    pub(super) links: Array<Link>,
    pub(super) legs: Map<Ptr<Leg>>,
    /// By the time at which their next flow ends.
    pub(super) bottlenecks: Heap<Bottleneck>,
    /// Legs that are [`Standing::CAPPED`], by the time at which they end.
    pub(super) capped: Heap<Leg>,
    /// Legs that are [`Standing::EXPIRING`], likewise.
    pub(super) expiring: Heap<Leg>,
    /// Null until something there is needed.
    pub(super) extras: Ptr<Extras>,
}

impl BlockState {
    /// The rate of each flow in the block, as a part of the most that its route allows.
    pub fn rates(&self, memory: &Memory) -> impl Iterator<Item = (FlowId, f64)> {
        self.legs.iter(memory).map(|(_, leg)| (memory[leg].flow, memory[leg].claim.level / memory[leg].cap))
    }
}

/// What few runs need. A block's own state is saved at every step.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Extras {
    /// Legs whose route will change, by the time at which it does.
    pub watched: Heap<Watch>,
}

/// A link, with the flows that it does not limit.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Link {
    pub passing: Passing,
    pub capacity: f64,
    pub list: List,
    /// Null unless the link is full.
    pub bottleneck: Ptr<Bottleneck>,
    /// Flows that this block has routed over it, and that have not started yet.
    pub promised: u32,
    /// The bytes of the flows that have started on it, less what a change of route took elsewhere.
    pub carried: f64,
    /// Set with the capacity.
    pub class: u32,
    pub padding: u32,
}

/// The flows that a link does not limit.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct List {
    pub first: Ptr<Crossing>,
    pub len: u32,
}

/// Sums over the flows that a link does not limit.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Passing {
    pub load: f64,
    /// None has a higher level. It may be out of date upwards.
    pub top: f64,
}

/// A full link, with the flows that it limits. They all advance at one level, so a change of level costs
/// the same however many they are.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Bottleneck {
    pub progress: Progress,
    /// The level when its flows' other links were last told.
    pub told: f64,
    /// The sum of its flows' weights on this link.
    pub weight: f64,
    /// None of its flows has a lower cap. It may be out of date downwards.
    pub lowest_cap: f64,
    /// By the bits of the `served` at which they end; infinite while the handover is on its way.
    pub flows: Heap<Leg>,
    pub position: u32,
    pub link: u32,
    pub padding: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Progress {
    pub level: f64,
    /// The integral of the level up to `at`.
    pub served: f64,
    pub at: Time,
}

impl Progress {
    #[inline]
    pub fn served_by(&self, now: Time) -> f64 {
        self.served + self.level * (now - self.at) as f64
    }
}

/// A flow on one link. Unless that link limits the flow, it is in the link's list.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Crossing {
    /// The load on the link for each unit of the flow's level.
    pub weight: f64,
    pub link: u32,
    pub leg: Ptr<Leg>,
    pub previous: Ptr<Crossing>,
    pub next: Ptr<Crossing>,
}

/// The part of a flow that lies in one block. Its crossings and its peers follow it in memory, and the
/// fields that a change of level needs are next to them.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Leg {
    pub known: Known,
    /// The highest level that the flow can use.
    pub cap: f64,
    pub receipt: Receipt,
    /// In the heap that its standing names.
    pub position: u32,
    pub flow: FlowId,
    pub claim: Claim,
    pub seat: Seat,
    pub tail: Tail,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Tail {
    pub crossings: u32,
    /// Its top bit says whether a [`Watch`] follows the peers.
    pairs_and_flag: u32,
}

impl Tail {
    #[inline]
    pub fn new(crossings: u32, peer_pairs: u32, is_watched: bool) -> Tail {
        Tail { crossings, pairs_and_flag: peer_pairs | u32::from(is_watched) << 31 }
    }

    #[inline]
    pub fn peer_pairs(self) -> u32 {
        self.pairs_and_flag & !(1 << 31)
    }

    #[inline]
    pub fn is_watched(self) -> bool {
        self.pairs_and_flag >> 31 != 0
    }

    #[inline]
    pub fn words(self) -> u32 {
        self.words_before_watch() + Array::<Watch>::words(self.is_watched().into())
    }

    #[inline]
    fn words_before_watch(self) -> u32 {
        Array::<Crossing>::words(self.crossings) + Array::<[LpId; 2]>::words(self.peer_pairs())
    }

    pub fn watch_of(self, leg: Ptr<Leg>) -> Ptr<Watch> {
        leg.tail(self.words_before_watch(), 1).at(0)
    }

    #[inline]
    pub fn crossings_of(self, leg: Ptr<Leg>) -> Array<Crossing> {
        leg.tail(0, self.crossings)
    }

    /// What [`Seat::shared_limit`] holds for one of the leg's crossings. It is 0 for one that is too far on.
    #[inline]
    pub fn place_of(self, leg: Ptr<Leg>, crossing: Ptr<Crossing>) -> u8 {
        let [first, this] = [self.crossings_of(leg).at(0), crossing].map(bytemuck::cast::<_, u32>);
        u8::try_from((this - first) / Array::<Crossing>::words(1) + 1).unwrap_or(0)
    }

    /// The flow's other blocks, two to an item, and filled up with [`NO_PEER`].
    #[inline]
    pub fn peers_of(self, leg: Ptr<Leg>) -> Array<[LpId; 2]> {
        leg.tail(Array::<Crossing>::words(self.crossings), self.peer_pairs())
    }
}

/// The part of a leg whose route will change.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Watch {
    /// The flow's, which turns its work back into bytes.
    pub weight: f64,
    pub leg: Ptr<Leg>,
    pub position: u32,
}

pub const NO_PEER: LpId = LpId::MAX;

/// What a flow's blocks agree on once an instant has settled.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Claim {
    /// The flow's rate divided by its weight.
    pub level: f64,
    /// The block that limits the flow, follows its progress, and ends it.
    pub owner: LpId,
    /// 0 until a link has limited the flow.
    pub round: u32,
}

/// What all of a flow's blocks know of its progress: the work (level times picoseconds) left at the start
/// or, once a link has limited the flow, at the instant when one first did.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Known {
    pub work: f64,
    pub at: Time,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Seat {
    /// The crossing of the link that limits the flow, if that is in this block.
    pub limit: Ptr<Crossing>,
    pub standing: Standing,
    /// Whether a link has ever limited the flow.
    pub contended: u8,
    /// The flow's [`RouteCode`](crate::RouteCode).
    pub route_code: u8,
    /// For the accounts: the crossing whose link last limited the flow among others, counted from 1; or 0.
    pub shared_limit: u8,
}

#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Standing(u8);

impl Standing {
    /// Another block owns the flow, and will say when it ends.
    pub const ELSEWHERE: Standing = Standing(0);
    /// Another block owns the flow, which has run at its cap from the start; so its end needs no event.
    pub const EXPIRING: Standing = Standing(1);
    /// This block owns the flow, which runs at its cap.
    pub const CAPPED: Standing = Standing(2);
    /// This block owns the flow, and a bottleneck here limits it.
    pub const LIMITED: Standing = Standing(3);
}

impl HeapItem for Leg {
    #[inline]
    fn position(&mut self) -> &mut u32 {
        &mut self.position
    }
}

impl HeapItem for Watch {
    fn position(&mut self) -> &mut u32 {
        &mut self.position
    }
}

impl HeapItem for Bottleneck {
    #[inline]
    fn position(&mut self) -> &mut u32 {
        &mut self.position
    }
}
