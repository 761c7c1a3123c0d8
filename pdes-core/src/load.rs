//! The load that a run has measured, in a form that is small enough to be shared and stored.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{LpId, Processes};

/// The load is uneven when the busiest worker or process has this many times the mean.
const UNEVEN: f64 = 1.06;
/// Each process describes its LPs in so many stretches: about 4,096 in all, within these bounds.
const STRETCHES: usize = 4096;
const STRETCHES_PER_PROCESS: std::ops::RangeInclusive<usize> = 32..=512;
/// The load of a worker that is always busy.
const FULL_LOAD: f64 = (1u64 << 36) as f64;

/// Whether so many `workers`, which together do the work of `speedup`, mostly wait for one another.
pub fn is_crowded(workers: usize, speedup: f64) -> bool {
    workers > 1 && speedup < 0.8 * (workers as f64).sqrt()
}

/// How many times longer loads are watched on so many `processes`. Whatever moves LPs stalls them all, for some rounds of
/// GVT, which grow with the logarithm.
pub fn patience(processes: usize) -> u32 {
    processes.max(2).ilog2()
}

/// Whether the load is uneven, in a run of so many `processes`. The more there are, the further chance takes the `most`
/// from the `mean`, and the more a move stalls.
pub fn is_uneven(most: f64, mean: f64, processes: usize) -> bool {
    most > mean * UNEVEN.powi(patience(processes) as i32)
}

/// How a process has fared lately. The default is that it is not known.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Pace {
    /// For how long it was watched.
    pub time: Duration,
    /// The mean number of its workers that ran steps which were not undone.
    pub useful: f64,
    /// The same with those that sent and received.
    pub busy: f64,
    /// The workers that it may use.
    pub workers: usize,
}

/// For consecutive stretches of all LPs, where each ends and its load. It is empty if nothing is known.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct MeasuredLoads(Vec<(LpId, u64)>);

impl MeasuredLoads {
    /// This process's LPs start at `first` and have had `events`. Every process must call it.
    pub fn gather(processes: &dyn Processes, first: LpId, events: &[u64], pace: Pace) -> MeasuredLoads {
        let count = (STRETCHES / processes.count()).clamp(*STRETCHES_PER_PROCESS.start(), *STRETCHES_PER_PROCESS.end());
        let mut ends = partition::split(events, &vec![0; events.len()], &[vec![count as u32]]);
        ends.dedup();
        // The counts of two processes may cover different times, so only their own parts can be compared.
        let busy = if processes.count() == 1 { 1.0 } else { pace.busy };
        let scale = FULL_LOAD * busy / events.iter().sum::<u64>().max(1) as f64;
        let load = |ends: &[LpId]| events[ends[0] as usize..ends[1] as usize].iter().sum::<u64>() as f64 * scale;
        let mine = Vec::from_iter(ends.windows(2).map(|ends| (first + ends[1], load(ends) as u64)));
        let all = processes.exchange(mine).concat();
        MeasuredLoads(if all.iter().any(|stretch| stretch.1 > 0) { all } else { Vec::new() })
    }

    /// The load of each LP. What was `expected` of them, which also speaks for the rest of the run, keeps a small say.
    pub fn by_lp(&self, expected: &[u64]) -> Vec<u64> {
        const MEASURED_PER_EXPECTED: f64 = 31.0;
        let ends = || self.0.iter().map(|stretch| stretch.0 as usize);
        if !ends().is_sorted() || ends().next_back() != Some(expected.len()) {
            return expected.into();
        }
        let measured: f64 = self.0.iter().map(|stretch| stretch.1 as f64).sum();
        let scale = measured / MEASURED_PER_EXPECTED / expected.iter().sum::<u64>().max(1) as f64;
        let mut loads = Vec::with_capacity(expected.len());
        for &(end, load) in &self.0 {
            let stretch = &expected[loads.len()..end as usize];
            let each = load / stretch.len().max(1) as u64;
            loads.extend(stretch.iter().map(|&expected| each + (expected as f64 * scale) as u64));
        }
        loads
    }
}

#[test]
fn a_cut_by_the_measured_loads_halves_the_events_whatever_was_expected() {
    let events = Vec::from_iter((0..100_000).map(|lp| if lp % 50_000 < 40_000 { lp / 50_000 } else { 9 }));
    let expected = Vec::from_iter((0..events.len()).map(|lp| u64::from(lp < 1000)));
    let loads = MeasuredLoads::gather(&crate::Solo, 0, &events, Pace::default()).by_lp(&expected);
    let cut = partition::split(&loads, &vec![0; loads.len()], &[vec![2]])[1] as usize;
    let share = events[..cut].iter().sum::<u64>() as f64 / events.iter().sum::<u64>() as f64;
    assert!((0.47..0.5).contains(&share), "{share}");
    let unknown = MeasuredLoads::gather(&crate::Solo, 0, &vec![0; events.len()], Pace::default());
    assert_eq!(unknown.by_lp(&expected), expected);
}
