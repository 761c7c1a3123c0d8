//! What a rank did when, in bounded memory.

use bytemuck::{Pod, Zeroable};
use pdes_core::state::{Arena, Array, Memory};
use pdes_core::time::Time;
use serde::{Deserialize, Serialize};

use super::path::Entry;
use super::{Call, Cause};

/// How many ranks keep a timeline, and how many stretches each keeps at most.
const SAMPLED_RANKS: u32 = 64;
const STRETCHES: u32 = 1024;

/// A stretch of a rank's time, which starts where the one before it ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    /// When it ends.
    pub end: Time,
    /// Why that time passed. In a long run, short stretches are merged and get the cause that took most of them.
    pub cause: Cause,
    /// The call that the rank was in.
    pub call: Call,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Stretch {
    end: Time,
    /// By cause: the time, and the call that took most of it.
    times: [f32; Cause::BOOKED],
    calls: [Call; Cause::BOOKED],
    padding: [u8; 7],
}

impl Stretch {
    fn cause(&self) -> usize {
        (0..Cause::BOOKED).max_by(|&a, &b| self.times[a].total_cmp(&self.times[b])).unwrap_or(0)
    }

    fn merged(mut self, next: Stretch) -> Stretch {
        for cause in 0..Cause::BOOKED {
            if next.times[cause] > self.times[cause] {
                self.calls[cause] = next.calls[cause];
            }
            self.times[cause] += next.times[cause];
        }
        Stretch { end: next.end, ..self }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Timeline {
    /// Empty if the rank is not in the sample.
    stretches: Array<Stretch>,
    used: u32,
    padding: u32,
    /// Two stretches in a row are merged if together they are no longer than this. It is 0 until the array first fills.
    grain: Time,
}

/// Whether one of so many `ranks` keeps a timeline. The stride is odd, so that the sample has all places on a host.
pub(crate) fn is_sampled(rank: u32, ranks: u32) -> bool {
    rank.is_multiple_of(ranks.div_ceil(SAMPLED_RANKS) | u32::from(ranks > SAMPLED_RANKS))
}

impl Timeline {
    pub fn new(arena: &mut Arena, is_sampled: bool) -> Timeline {
        let stretches =
            if is_sampled { arena.alloc_lasting(STRETCHES, |_| Stretch::zeroed()) } else { Array::zeroed() };
        Timeline { stretches, ..Timeline::zeroed() }
    }

    /// The [segments](Self::segments) of a rank that has logged these `spans`.
    pub fn of_log(spans: &[Entry], origin: Time, start: Time) -> Vec<Segment> {
        let mut arena = Arena::default();
        let mut timeline = Timeline::new(&mut arena, true);
        for span in spans {
            timeline.add(&mut arena, (span.start, span.end), Cause::ALL[usize::from(span.cause)], span.call);
        }
        timeline.segments(&arena, origin, start).unwrap_or_default()
    }

    pub fn add(&mut self, arena: &mut Arena, (start, end): (Time, Time), cause: Cause, call: Call) {
        if self.stretches.is_empty() {
            return;
        }
        let mut stretch = Stretch { end, calls: [call; Cause::BOOKED], ..Stretch::zeroed() };
        stretch.times[cause as usize] = (end - start) as f32;
        // After merging, any two neighbours together are longer than the grain, so at least half the array is free.
        if self.used == STRETCHES {
            (self.grain, self.used) = (end / Time::from(STRETCHES / 4) + 1, 0);
            for old in self.stretches.iter() {
                let old = arena[old];
                self.push(arena, old);
            }
        }
        self.push(arena, stretch);
    }

    fn push(&mut self, arena: &mut Arena, stretch: Stretch) {
        if let Some(last) = self.used.checked_sub(1).map(|last| self.stretches.at(last)) {
            let start = if self.used > 1 { arena[self.stretches.at(self.used - 2)].end } else { 0 };
            let label = |stretch: &Stretch| (stretch.cause(), stretch.calls[stretch.cause()]);
            if stretch.end - start <= self.grain || label(&arena[last]) == label(&stretch) {
                arena[last] = arena[last].merged(stretch);
                return;
            }
        }
        arena[self.stretches.at(self.used)] = stretch;
        self.used += 1;
    }

    /// `None` if the rank is not in the sample. Times count from `origin`, and so does the `start` of the rank's job.
    pub fn segments(&self, memory: &Memory, origin: Time, start: Time) -> Option<Vec<Segment>> {
        let segment = |stretch: &Stretch| {
            let call = stretch.calls[stretch.cause()];
            Segment { end: stretch.end - origin, cause: call.refined(Cause::ALL[stretch.cause()]), call }
        };
        let before = (start > 0).then_some(Segment { end: start, cause: Cause::BeforeStart, call: Call::SLEEP });
        let kept = self.stretches.iter().take(self.used as usize).map(|at| segment(&memory[at]));
        (!self.stretches.is_empty())
            .then(|| before.into_iter().chain(kept.filter(|segment| segment.end > start)).collect())
    }
}
