//! How fast a host computes when its cores are shared equally, and its speed may vary.

use bytemuck::{Pod, Zeroable};
use network::duration;
use pdes_core::time::{SECOND, Time};
use topologies::{Host, Platform, Profile};

/// The cores of one kind of host.
#[derive(Clone, Copy)]
pub struct Processor<'p> {
    host: &'p Host,
    availability: Option<&'p Profile>,
}

impl<'p> Processor<'p> {
    /// Those of the hosts of this [kind](Platform::kind_of).
    pub fn of(platform: &'p Platform, kind: u32) -> Self {
        Processor { host: platform.kind(kind), availability: platform.details()[kind as usize].speed.as_deref() }
    }

    /// What each of so many `threads` does in a picosecond at the peak speed.
    fn speed(self, threads: u32) -> f64 {
        self.host.speed * (f64::from(self.host.cores) / f64::from(threads)).min(1.0) / SECOND as f64
    }
}

/// Counts in flops. All threads advance alike, so each ends at a reading that is known when it starts.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct FlopClock {
    /// What a thread would have done, had it computed ever since the cores were last idle.
    pub done: f64,
    /// The time of that reading.
    pub at: Time,
    /// For how long any thread has computed.
    pub busy: Time,
}

impl FlopClock {
    /// Reads it anew. So many `threads` have computed since the last reading.
    pub fn advance(&mut self, processor: Processor, threads: u32, now: Time) {
        if threads == 0 {
            self.done = 0.0;
        } else {
            let passed = now - self.at;
            let at_peak = processor.availability.map_or(passed as f64, |part| part.area(now) - part.area(self.at));
            (self.done, self.busy) = (self.done + processor.speed(threads) * at_peak, self.busy + passed);
        }
        self.at = now;
    }

    /// How long after the last reading it will read `end`, while so many `threads` compute.
    pub fn time_to(&self, processor: Processor, threads: u32, end: f64) -> Time {
        let at_peak = (end - self.done) / processor.speed(threads);
        // Work that ends just as the speed drops to 0 must not be left over by rounding.
        let slowed = |part: &Profile| part.time_of_area(part.area(self.at) + at_peak - 0.5) - self.at as f64;
        duration(processor.availability.map_or(at_peak, slowed))
    }
}
