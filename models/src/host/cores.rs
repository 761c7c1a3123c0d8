//! The cores of a host whose ranks cannot each compute on their own clock: they are more than the cores and share them
//! equally, or the speed varies, or the energy depends on when they overlap.

use bytemuck::{Pod, Zeroable};
use pdes_core::state::{Arena, Heap, Ptr};
use pdes_core::time::Time;

use super::rank::Rank;
use crate::{FlopClock, Processor};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Cores {
    pub clock: FlopClock,
    /// Those of all ranks.
    pub flops: f64,
    /// By the bits of the reading at which they are through.
    computing: Heap<Rank>,
    padding: u32,
}

impl Cores {
    pub fn start(&mut self, arena: &mut Arena, processor: Processor, now: Time, rank: Ptr<Rank>, flops: f64) {
        self.clock.advance(processor, self.computing.len(), now);
        self.flops += flops;
        self.computing.push(arena, (self.clock.done + flops).to_bits(), rank);
    }

    /// When the next rank is through, as a time since the last change; `None` if no rank computes.
    pub fn next_end(&self, arena: &Arena, processor: Processor) -> Option<(Time, Time)> {
        let (end, _) = self.computing.first(arena)?;
        Some((self.clock.at, self.clock.time_to(processor, self.computing.len(), f64::from_bits(end))))
    }

    /// Appends the ranks that are through at `now`.
    pub fn finish(&mut self, arena: &mut Arena, processor: Processor, now: Time, through: &mut Vec<Ptr<Rank>>) {
        if self.next_end(arena, processor).is_some_and(|(at, duration)| duration <= now - at) {
            self.clock.advance(processor, self.computing.len(), now);
            let done = self.clock.done.to_bits().max(self.computing.at(arena, 0).0);
            through.extend(std::iter::from_fn(|| self.computing.pop_up_to(arena, done)));
        }
    }
}
