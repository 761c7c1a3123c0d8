//! The accounts that only stored results and drawings need: by rank, by pair of ranks, and over time.

use bytemuck::{Pod, Zeroable};
use pdes_core::state::{Arena, Array, Map, MapKey, Ptr};
use pdes_core::time::Time;

use crate::Machine;
use crate::event::Envelope;
use crate::explain::timeline::{Timeline, is_sampled};
use crate::explain::traffic::{Bins, shift_for};
use crate::explain::{Call, Cause, Split};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Details {
    /// In the order of the host's ranks.
    pub ranks: Array<RankDetails>,
    /// Bytes, by the bins of sender and receiver.
    pub matrix: Map<Ptr<u64>>,
    /// By class of link.
    pub by_class: Map<Ptr<Bins>>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RankDetails {
    booked: [Time; Cause::BOOKED],
    pub messages: u64,
    pub bytes: u64,
    pub timeline: Timeline,
}

impl RankDetails {
    /// For a rank that has `slept` so long, of which `start` was before its job began, and has waited for `storage`.
    pub fn split(&self, slept: Time, start: Time, storage: Time) -> Split {
        let mut split = Split::default();
        split.0[..Cause::BOOKED].copy_from_slice(&self.booked);
        (split[Cause::Compute], split[Cause::Storage]) = (split[Cause::Compute] - storage, storage);
        let idle = slept.max(start).min(split[Cause::Compute]);
        split[Cause::Compute] -= idle;
        (split[Cause::BeforeStart], split[Cause::Sleep]) = (start.min(idle), idle.saturating_sub(start));
        split
    }
}

/// What one of the maps holds under `key`; zero at first.
fn entry<T: Pod>(
    details: Ptr<Details>,
    arena: &mut Arena,
    pick: impl Fn(&mut Details) -> &mut Map<Ptr<T>>,
    key: MapKey,
) -> Ptr<T> {
    let mut map = *pick(&mut { arena[details] });
    map.get(arena, key).unwrap_or_else(|| {
        let at = arena.alloc_lasting(1, |_| T::zeroed()).at(0);
        map.insert(arena, key, at);
        *arena.field(details, pick) = map;
        at
    })
}

impl Details {
    pub fn of(machine: &Machine, host: u32, arena: &mut Arena) -> Ptr<Details> {
        let mapping = &machine.mapping;
        let ranks = arena.alloc_lasting(machine.ranks_on(host), |_| RankDetails::zeroed());
        for (index, at) in (0..).zip(ranks.iter()) {
            arena[at].timeline = Timeline::new(arena, is_sampled(mapping.rank_at(host, index), mapping.ranks()));
        }
        arena.alloc(Details { ranks, ..Details::zeroed() })
    }

    /// The host's rank at `index` spent `span` like this.
    #[inline(never)]
    pub fn book(details: Ptr<Details>, arena: &mut Arena, index: u32, span: (Time, Time), cause: Cause, call: Call) {
        let at = arena[details].ranks.at(index);
        let mut rank = arena[at];
        rank.booked[cause as usize] += span.1 - span.0;
        rank.timeline.add(arena, span, cause, call);
        arena[at] = rank;
    }

    #[inline(never)]
    pub fn count_message(details: Ptr<Details>, arena: &mut Arena, machine: &Machine, envelope: &Envelope) {
        let (at, per_bin) =
            (arena[details].ranks.at(machine.mapping.seat(envelope.from).index), machine.ranks_per_bin());
        let cell =
            entry(details, arena, |details| &mut details.matrix, [envelope.from / per_bin, envelope.to / per_bin, 0]);
        *arena.field(at, |rank| &mut rank.messages) += 1;
        *arena.field(at, |rank| &mut rank.bytes) = arena[at].bytes.saturating_add(envelope.bytes);
        arena[cell] = arena[cell].saturating_add(envelope.bytes);
    }

    /// The links of `class` have carried `bytes` during `span`.
    #[inline(never)]
    pub fn count_traffic(details: Ptr<Details>, arena: &mut Arena, class: u32, bytes: f64, span: (Time, Time)) {
        let at = entry(details, arena, |details| &mut details.by_class, [class, 0, 0]);
        if arena[at].shift < shift_for(span.1) {
            arena[at] = arena[at].widened(shift_for(span.1));
        }
        for (bin, bytes) in Bins::spread(arena[at].shift, span, bytes as u64) {
            let sum = arena.field(at, |bins| &mut bins.bytes[bin]);
            *sum = sum.saturating_add(bytes);
        }
    }
}
