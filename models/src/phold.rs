//! PHOLD, the usual benchmark of parallel simulators: a fixed population of events hops between LPs.

use bytemuck::{Pod, Zeroable};
use pdes_core::time::{self, Time};
use pdes_core::{Context, Fault, LpId, Model, Outcome, Processes};

use crate::digest::{Digest, scramble};

/// Each event schedules one more, a mean of one second later.
pub struct Phold {
    /// The number of LPs.
    pub lps: LpId,
    /// The events that each starts with.
    pub events_per_lp: u32,
    /// The chance that an event goes to an LP drawn from all, instead of staying.
    pub remote: f64,
    /// The least delay, from 0 to 1 second. The rest of a delay is exponential.
    pub lookahead: f64,
}

/// An LP's stream of random numbers (SplitMix64).
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Stream(u64);

impl Stream {
    /// Uniform in [0, 1).
    #[inline]
    fn draw(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        (scramble(self.0) >> 11) as f64 / (1u64 << 53) as f64
    }
}

impl Phold {
    #[inline]
    fn delay(&self, stream: &mut Stream) -> Time {
        time::from_seconds(self.lookahead - (1.0 - self.lookahead) * (1.0 - stream.draw()).ln())
    }

    /// A hash of every LP's final state. Every process must call it.
    pub fn digest(&self, outcome: &Outcome<Stream>, processes: &dyn Processes) -> Digest {
        let (mut mine, mut all) = (Digest::default(), Digest::default());
        outcome.lps().for_each(|(lp, stream, _)| mine.add(lp, stream.0));
        processes.share(&mine).into_iter().for_each(|part| all.merge(part));
        all
    }
}

impl Model for Phold {
    type State = Stream;
    type Event = ();
    type Scratch = ();

    fn lps(&self) -> LpId {
        self.lps
    }

    fn start(&self, cx: &mut Context<()>) -> Stream {
        let mut stream = Stream(cx.lp().into());
        (0..self.events_per_lp).for_each(|_| cx.send(cx.lp(), self.delay(&mut stream), ()));
        stream
    }

    fn lookahead(&self) -> Time {
        time::from_seconds(self.lookahead)
    }

    #[inline(always)]
    fn step(
        &self,
        stream: &mut Stream,
        events: impl Iterator<Item = ()>,
        cx: &mut Context<()>,
        (): &mut (),
    ) -> Result<(), Fault> {
        for () in events {
            let remote = stream.draw() < self.remote;
            let target = if remote { (stream.draw() * f64::from(self.lps)) as LpId } else { cx.lp() };
            cx.send(target, self.delay(stream), ());
        }
        Ok(())
    }
}
