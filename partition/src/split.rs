//! Cuts a sequence of LPs into one contiguous range for each worker.

use std::ops::{Range, RangeInclusive};

/// To reach a better seam, a cut may move by one part in this many of the lighter side's load.
const SLACK: u128 = 50;

/// Gives each worker a range of LPs: worker `w` gets `boundaries[w]..boundaries[w + 1]`.
///
/// The LPs are in locality order. `loads[i]` is the expected work of LP `i`, and `seams[i]` how bad a cut just before
/// it is. `machine[process][node]` is the number of workers on a NUMA node; workers are numbered in that order.
///
/// The load is split over processes, then nodes, then workers, in proportion to their workers, and each cut moves to
/// the best seam that costs at most 2% of balance. No worker gets a second loaded LP while another has none. If every
/// load is zero, the LPs count as equal.
///
/// # Panics
/// If there is no worker, or `loads` and `seams` differ in length.
pub fn split(loads: &[u64], seams: &[u8], machine: &[Vec<u32>]) -> Vec<u32> {
    assert_eq!(loads.len(), seams.len(), "each LP has a load and a seam");
    let processes: Vec<u32> = machine.iter().map(|nodes| nodes.iter().sum()).collect();
    assert!(processes.iter().any(|&workers| workers > 0), "the machine has no worker");
    let line = Line::new(loads, seams);
    let mut boundaries = vec![0];
    for (nodes, lps) in machine.iter().zip(line.divide(0..loads.len(), &processes)) {
        for (&workers, lps) in nodes.iter().zip(line.divide(lps, nodes)) {
            boundaries.extend(line.divide(lps, &vec![1; workers as usize]).iter().map(|lps| lps.end as u32));
        }
    }
    boundaries
}

/// The LPs in their order. Cut `i` lies just before LP `i`, and the tables have an entry for the cut after the last.
struct Line<'a> {
    load_before: Vec<u128>,
    /// The number of LPs with a load above zero.
    loaded_before: Vec<u32>,
    seams: &'a [u8],
}

impl<'a> Line<'a> {
    fn new(loads: &[u64], seams: &'a [u8]) -> Line<'a> {
        let least = u64::from(loads.iter().all(|&load| load == 0));
        let mut line = Line { load_before: vec![0], loaded_before: vec![0], seams };
        line.load_before.reserve_exact(loads.len());
        line.loaded_before.reserve_exact(loads.len());
        for (lp, load) in loads.iter().map(|&load| load.max(least)).enumerate() {
            line.load_before.push(line.load_before[lp] + u128::from(load));
            line.loaded_before.push(line.loaded_before[lp] + u32::from(load > 0));
        }
        line
    }

    /// Divides `lps` among parts that have `workers[part]` workers each.
    fn divide(&self, lps: Range<usize>, workers: &[u32]) -> Vec<Range<usize>> {
        let mut ranges = Vec::with_capacity(workers.len());
        let mut start = lps.start;
        let mut later: u32 = workers.iter().sum();
        // Each cut aims at a share beyond the previous aim, not the previous cut, so that small moves do not add up.
        let mut aim = self.load_before[start];
        for (part, &own) in workers.iter().enumerate() {
            later -= own;
            let end = if own == 0 {
                start
            } else if later == 0 {
                lps.end
            } else {
                let share =
                    |workers: u32| (self.load_before[lps.end] - aim) * u128::from(workers) / u128::from(own + later);
                let next = workers[part + 1..].iter().copied().find(|&next| next > 0).unwrap_or(own);
                let slack = share(own.min(next)) / SLACK;
                aim += share(own);
                let cut = self.best_cut(self.fair_cuts(start..lps.end, own, later), aim, slack);
                // A heavy LP has kept the cut far from its aim, so the later parts share the load that really remains.
                if self.load_before[cut].abs_diff(aim) > slack {
                    aim = self.load_before[cut];
                }
                cut
            };
            ranges.push(start..end);
            start = end;
        }
        ranges
    }

    /// The cuts of `lps` that leave each of `before` and `after` workers a loaded LP; or, if there are too few, that
    /// leave each loaded LP a worker.
    fn fair_cuts(&self, lps: Range<usize>, before: u32, after: u32) -> RangeInclusive<usize> {
        let counts = &self.loaded_before[lps.start..=lps.end];
        let one_each_before = counts[0].saturating_add(before);
        let one_each_after = self.loaded_before[lps.end].saturating_sub(after);
        let first = counts.partition_point(|&count| count < one_each_before.min(one_each_after));
        let end = counts.partition_point(|&count| count <= one_each_before.max(one_each_after));
        lps.start + first..=lps.start + end - 1
    }

    /// The best seam among `cuts` within `slack` of the load `aim`, or among the nearest cuts if none is that close.
    fn best_cut(&self, cuts: RangeInclusive<usize>, aim: u128, slack: u128) -> usize {
        let loads = &self.load_before[cuts.clone()];
        let miss = |index: usize| loads[index].abs_diff(aim);
        let above = loads.partition_point(|&load| load < aim).min(loads.len() - 1);
        let reach = slack.max(miss(above).min(miss(above.saturating_sub(1))));
        let near =
            loads.partition_point(|&load| load + reach < aim)..loads.partition_point(|&load| load <= aim + reach);
        let seam = |index: usize| self.seams.get(cuts.start() + index).copied().unwrap_or(0);
        cuts.start() + near.min_by_key(|&index| (seam(index), miss(index))).expect("the nearest cut is in reach")
    }
}
