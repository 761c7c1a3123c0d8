//! Which worker of which process runs which LPs, and on which cores.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use partition::Cores;

use crate::{LpId, Processes};

/// The threads of a process, and the workers of a job, from which the traffic between processes needs a [carrier](has_carrier).
const CARRIER_FROM: (usize, usize) = (8, 64);

/// The contiguous range of LPs that each process has, and that each worker of this process starts with.
pub struct Layout {
    pub(crate) cores: Cores,
    /// Process `p` has the LPs `processes[p]..processes[p + 1]`. Any later ones rest, and have no workers.
    pub(crate) processes: Vec<LpId>,
    /// Likewise for the workers of this process.
    pub(crate) bounds: Vec<LpId>,
    /// The seams of this process's LPs.
    pub(crate) seams: Vec<u8>,
    /// The run pauses, so that it can get another layout, once some process has been short of work for so long.
    pub(crate) review_if_underused: Option<Duration>,
    /// And after so long in any case.
    pub(crate) review_after: Option<Duration>,
}

/// Where a process runs.
pub(crate) struct Site {
    /// The launcher's CPU mask, and the processes that have the same one on this machine.
    cores: Cores,
    sharers: Vec<usize>,
    /// So many of the first processes have a core each.
    pub with_cores: usize,
}

impl Site {
    /// Every process must call it.
    pub fn of(processes: &dyn Processes) -> Site {
        let cores = Cores::detect();
        let masks = processes.share(&(processes.machine(), cores.mask(), cores.count()));
        let sharers = (0..masks.len()).filter(|&other| masks[other] == masks[processes.index()]).collect();
        let mut left = HashMap::new();
        let mut take_core = |mask, cores: usize| {
            let left = left.entry(mask).or_insert(cores);
            std::mem::replace(left, left.saturating_sub(1)) > 0
        };
        Site { cores, sharers, with_cores: masks.iter().take_while(|&mask| take_core(mask, mask.2)).count() }
    }

    /// Whether all `count` processes have one mask, with fewer cores than that. All agree on it.
    pub fn is_overbooked(&self, count: usize) -> bool {
        self.sharers.len() == count && self.with_cores < count
    }

    /// The share of `process`, if the first `busy` processes have workers.
    fn share(&self, process: usize, busy: usize) -> Cores {
        let before = |end: usize| self.sharers.partition_point(|&other| other < end);
        if process < busy { self.cores.clone().share(before(process), before(busy)) } else { self.cores.clone() }
    }

    /// Like [`Layout::plan`], on the first `busy` processes.
    pub fn plan(
        &self,
        (processes, busy): (&dyn Processes, usize),
        threads: RangeInclusive<usize>,
        loads: &[u64],
        seams: &[u8],
    ) -> Layout {
        let (cores, process) = (self.share(processes.index(), busy), processes.index());
        let machine = processes.share(&cores.workers_by_node(cores.count().clamp(*threads.start(), *threads.end())));
        Layout::of(process, cores, (&machine[..busy], &split(loads, seams, &machine[..busy], busy)), seams)
    }
}

impl Layout {
    /// That of `process`, if the workers of `machine` have `all` these bounds.
    pub(crate) fn of(process: usize, cores: Cores, (machine, all): (&[Vec<u32>], &[LpId]), seams: &[u8]) -> Layout {
        let (mut first_workers, busy) = (vec![0], machine.len());
        for (process, nodes) in machine.iter().enumerate() {
            first_workers.push(first_workers[process] + nodes.iter().sum::<u32>() as usize);
        }
        let bounds = all[first_workers[process.min(busy)]..=first_workers[(process + 1).min(busy)]].to_vec();
        let seams = seams[bounds[0] as usize..bounds[bounds.len() - 1] as usize].to_vec();
        let processes = first_workers.into_iter().map(|worker| all[worker]).collect();
        Layout { cores, processes, bounds, seams, review_if_underused: None, review_after: None }
    }

    /// Spreads LPs over the processes by their expected `loads`. `seams[lp]` says how bad a cut just before that
    /// LP is (see [`partition::split`]). A process gets a worker for each core of its share of the launcher's
    /// CPU mask, as far as `threads` allows. Every process must call it, with the same loads and seams.
    pub fn plan(processes: &dyn Processes, threads: RangeInclusive<usize>, loads: &[u64], seams: &[u8]) -> Layout {
        Site::of(processes).plan((processes, processes.count()), threads, loads, seams)
    }

    /// This process's share of the launcher's CPU mask. Every process must call it.
    pub fn cores_of(processes: &dyn Processes) -> Cores {
        Site::of(processes).share(processes.index(), processes.count())
    }

    /// The LPs of this process. They may move between its workers.
    pub fn lps(&self) -> Range<LpId> {
        self.bounds[0]..self.bounds[self.threads()]
    }

    /// The number of workers of this process.
    pub fn threads(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The number of processes that have workers.
    pub(crate) fn busy(&self) -> usize {
        self.processes.len() - 1
    }

    /// The bounds of `workers` ranges of this process's LPs, by their measured `loads`.
    pub(crate) fn spread(&self, workers: usize, loads: &[u64]) -> Vec<LpId> {
        let bounds = split(loads, &self.seams, &[self.cores.workers_by_node(workers)], self.busy());
        bounds.into_iter().map(|bound| self.lps().start + bound).collect()
    }
}

/// Whether the first of the `threads` of one of so many `processes` gets no LPs, and only carries the others' mail. With
/// steps of its own it would be the slowest worker, and each of its turns would delay that mail and GVT.
pub(crate) fn has_carrier(processes: usize, threads: usize) -> bool {
    processes > 1 && threads >= CARRIER_FROM.0 && processes * threads >= CARRIER_FROM.1
}

/// Like [`partition::split`] for a `machine` of all or some of the `processes`, with an empty range for each carrier.
pub(crate) fn split(loads: &[u64], seams: &[u8], machine: &[Vec<u32>], processes: usize) -> Vec<LpId> {
    let (mut stepping, mut carriers, mut first) = (machine.to_vec(), Vec::new(), 0);
    for nodes in &mut stepping {
        let threads = nodes.iter().sum::<u32>() as usize;
        if has_carrier(processes, threads) {
            nodes[0] -= 1;
            carriers.push(first);
        }
        first += threads;
    }
    let mut bounds = partition::split(loads, seams, &stepping);
    carriers.into_iter().for_each(|carrier| bounds.insert(carrier, bounds[carrier]));
    bounds
}

/// The worker that has `lp`, if worker `w` has the LPs `bounds[w]..bounds[w + 1]`.
#[inline]
pub(crate) fn owner_of(bounds: &[LpId], lp: LpId) -> usize {
    bounds.partition_point(|&first| first <= lp) - 1
}

#[test]
fn only_a_large_job_leaves_the_first_worker_of_each_process_without_lps() {
    let sizes = |processes| {
        let bounds = split(&[1; 448], &[0; 448], &vec![vec![4, 4]; processes], processes);
        Vec::from_iter(bounds.windows(2).map(|ends| ends[1] - ends[0]))
    };
    assert_eq!((sizes(8), sizes(2)), ([0, 8, 8, 8, 8, 8, 8, 8].repeat(8), vec![28; 16]));
}
