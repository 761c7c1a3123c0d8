//! Brings a host's accounts from the layout of checkpoint format 1 into the present one.
//!
//! A host from such a checkpoint goes through here at its first step. It has no trails, and knows only how long its
//! ranks have computed together, so each is given an equal part.

use bytemuck::{Pod, Zeroable};
use network::Token;
use pdes_core::state::{Arena, Array, Ptr};
use pdes_core::time::Time;

use super::HostState;
use super::flights::{Course, Flight};
use super::ledger::RankNotes;
use crate::explain::{Call, Cause, Chain, Path, Timetable};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct FlightOfFormat1 {
    path: Path,
    times: Timetable,
    token: Token,
    from: u32,
    /// 0 at the sender.
    volume: f32,
    /// All ones unless it is spare.
    next: u32,
}

impl HostState {
    #[cold]
    pub fn upgrade(&mut self, arena: &mut Arena) -> Array<RankNotes> {
        self.flights.upgrade(arena, |arena, old| {
            let old: Ptr<FlightOfFormat1> = bytemuck::cast(old);
            let FlightOfFormat1 { path, times, token, from, volume, next } = arena[old];
            let course = Course { chain: Chain { path, ..Chain::default() }, times };
            arena.free(old);
            (next == u32::MAX).then(|| Flight::new(course, token, from, volume.into(), volume > 0.0))
        });
        let calls = self.calls(arena).filter(|call| call.0 != Call::SLEEP);
        let computed: u128 = calls.map(|call| call.1[Cause::Compute as usize].get()).sum();
        let counted = self.ranks(arena).filter(|rank| rank.is_background == 0).count().max(1);
        let notes = RankNotes { computed: (computed / counted as u128) as Time, ..RankNotes::default() };
        arena.alloc_lasting(self.ranks.len(), |_| notes)
    }
}
