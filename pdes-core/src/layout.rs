//! Which worker of which process runs which LPs, and on which cores.

use std::collections::HashMap;
use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use partition::Cores;

use crate::idle_shard::IdleShard;
use crate::{LpId, Model, Processes};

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
        Layout::of(process, cores, (&machine[..busy], &partition::split(loads, seams, &machine[..busy])), seams)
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

    /// The bounds of the workers that take over `idle`, which is empty at the start of a run.
    pub(crate) fn bounds_of<M: Model>(&self, idle: &[IdleShard<M>]) -> Vec<LpId> {
        match idle.is_empty() {
            true => self.bounds.clone(),
            false => idle.iter().map(|part| part.first).chain([self.lps().end]).collect(),
        }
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
        let bounds = partition::split(loads, &self.seams, &[self.cores.workers_by_node(workers)]);
        bounds.into_iter().map(|bound| self.lps().start + bound).collect()
    }
}

/// The worker that has `lp`, if worker `w` has the LPs `bounds[w]..bounds[w + 1]`.
#[inline]
pub(crate) fn owner_of(bounds: &[LpId], lp: LpId) -> usize {
    bounds.partition_point(|&first| first <= lp) - 1
}
