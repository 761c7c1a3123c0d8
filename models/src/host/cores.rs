//! The cores of a host whose ranks cannot each compute on their own clock: they are more than the cores and share them
//! equally, or the speed varies, or the energy depends on when they overlap.

use bytemuck::{Pod, Zeroable};
use network::duration;
use pdes_core::state::{Arena, Heap, Ptr};
use pdes_core::time::{SECOND, Time};
use topologies::{Host, Platform, Profile};

use super::rank::Rank;

#[derive(Clone, Copy)]
pub struct Processor<'p> {
    host: &'p Host,
    availability: Option<&'p Profile>,
}

impl<'p> Processor<'p> {
    pub fn of(platform: &'p Platform, kind: u32) -> Self {
        Processor { host: platform.kind(kind), availability: platform.details()[kind as usize].speed.as_deref() }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Cores {
    /// The flops that a rank would have done, had it computed ever since the cores were last idle, up to `at`.
    done: f64,
    at: Time,
    /// For how long any rank has computed, and the flops of all.
    pub busy: Time,
    pub flops: f64,
    /// By the bits of the `done` at which they are through.
    computing: Heap<Rank>,
    padding: u32,
}

impl Cores {
    /// What each computing rank does in a picosecond at the peak speed.
    fn speed(&self, Processor { host, .. }: Processor) -> f64 {
        host.speed * (f64::from(host.cores) / f64::from(self.computing.len())).min(1.0) / SECOND as f64
    }

    fn advance(&mut self, processor: Processor, now: Time) {
        if self.computing.is_empty() {
            self.done = 0.0;
        } else {
            let passed = now - self.at;
            let at_peak = processor.availability.map_or(passed as f64, |part| part.area(now) - part.area(self.at));
            (self.done, self.busy) = (self.done + self.speed(processor) * at_peak, self.busy + passed);
        }
        self.at = now;
    }

    pub fn start(&mut self, arena: &mut Arena, processor: Processor, now: Time, rank: Ptr<Rank>, flops: f64) {
        self.advance(processor, now);
        self.flops += flops;
        self.computing.push(arena, (self.done + flops).to_bits(), rank);
    }

    /// When the next rank is through, as a time since the last change; `None` if no rank computes.
    pub fn next_end(&self, arena: &Arena, processor: Processor) -> Option<(Time, Time)> {
        let (end, _) = self.computing.first(arena)?;
        let at_peak = (f64::from_bits(end) - self.done) / self.speed(processor);
        // Work that ends just as the speed drops to 0 must not be left over by rounding.
        let slowed = |part: &Profile| part.time_of_area(part.area(self.at) + at_peak - 0.5) - self.at as f64;
        Some((self.at, duration(processor.availability.map_or(at_peak, slowed))))
    }

    /// Appends the ranks that are through at `now`.
    pub fn finish(&mut self, arena: &mut Arena, processor: Processor, now: Time, through: &mut Vec<Ptr<Rank>>) {
        if self.next_end(arena, processor).is_some_and(|(at, duration)| duration <= now - at) {
            self.advance(processor, now);
            let done = self.done.to_bits().max(self.computing.at(arena, 0).0);
            through.extend(std::iter::from_fn(|| self.computing.pop_up_to(arena, done)));
        }
    }
}
