//! The cores that a process may use, and which worker runs where.

use std::num::NonZero;

use crate::system::System;

/// The OS indices of a physical core's hardware threads.
pub(crate) type Core = Vec<u32>;
/// The cores of a NUMA node.
pub(crate) type Node = Vec<Core>;

/// What this process may use: the launcher's CPU mask, grouped by NUMA node.
#[derive(Clone, Debug)]
pub struct Cores {
    /// Never empty, and neither is any node or core in it.
    nodes: Vec<Node>,
    /// A bound on busy workers that is tighter than the mask, such as a cgroup's CPU quota.
    quota: Option<usize>,
    /// `None` when workers are not to be pinned.
    system: Option<System>,
}

impl Cores {
    /// Looks at the machine, which takes milliseconds. Without the `hwloc` feature there is one node, whose CPUs are
    /// numbered from 0 whatever the mask, and nothing is pinned.
    pub fn detect() -> Cores {
        // The lesser of the CPUs in the mask and the cgroup's quota.
        let available = std::thread::available_parallelism().map_or(1, NonZero::get);
        let (system, nodes) = System::detect().unzip();
        let nodes = nodes.unwrap_or_else(|| vec![(0..available as u32).map(|cpu| vec![cpu]).collect()]);
        let mut cores = Cores { nodes, quota: None, system };
        cores.quota = (available < cores.physical()).then_some(available);
        cores
    }

    /// So many cores of one NUMA node that is not there. Nothing is pinned to them.
    pub fn imagined(count: u32) -> Cores {
        Cores { nodes: vec![(0..count.max(1)).map(|cpu| vec![cpu]).collect()], quota: None, system: None }
    }

    /// The number of workers that fit: the physical cores in the mask, capped by a cgroup's CPU quota. At least 1.
    pub fn count(&self) -> usize {
        self.physical().min(self.quota.unwrap_or(usize::MAX))
    }

    /// The OS indices of the CPUs, ascending. Processes of one machine with equal masks should [`share`](Self::share).
    pub fn mask(&self) -> Vec<u32> {
        let mut cpus: Vec<u32> = self.nodes.iter().flatten().flatten().copied().collect();
        cpus.sort_unstable();
        cpus
    }

    /// The part of process `index`, when `of` processes of one machine have this same mask.
    ///
    /// The parts are disjoint, and each is whole NUMA nodes or lies inside one. With fewer cores than processes, each
    /// has room for one worker and pins nothing.
    pub fn share(mut self, index: usize, of: usize) -> Cores {
        assert!(index < of, "process {index} of {of}");
        if self.physical() < of {
            return Cores { quota: Some(1), system: None, ..self };
        }
        self.quota = self.quota.map(|quota| (quota / of).max(1));
        self.nodes = if of <= self.nodes.len() {
            part(&self.nodes, index, of).to_vec()
        } else {
            let processes = self.workers_by_node(of);
            let (node, place) = locate(&processes, index);
            vec![part(&self.nodes[node], place, processes[node] as usize).to_vec()]
        };
        self
    }

    /// How many of `workers` run on each NUMA node, in proportion to its cores. Worker numbers run node by node.
    pub fn workers_by_node(&self, workers: usize) -> Vec<u32> {
        let mut counts = vec![0u32; self.nodes.len()];
        for _ in 0..workers {
            let occupancy = |node: usize| f64::from(counts[node]) / self.nodes[node].len() as f64;
            let emptiest = (0..counts.len()).min_by(|&a, &b| occupancy(a).total_cmp(&occupancy(b)));
            counts[emptiest.expect("there is a node")] += 1;
        }
        counts
    }

    /// Pins the calling thread as number `worker` of `workers`: to its own core if they fill the cores exactly, and
    /// otherwise to its NUMA node's part of the mask, so that unrelated runs do not pile up on the first cores.
    pub fn pin(&self, worker: usize, workers: usize) {
        if let Some(system) = &self.system {
            system.bind_thread(self.cores_of(worker, workers).iter().flatten().copied());
        }
    }

    /// Lets the calling thread run on all these cores again.
    pub fn unpin(&self) {
        if let Some(system) = &self.system {
            system.bind_thread(self.nodes.iter().flatten().flatten().copied());
        }
    }

    fn cores_of(&self, worker: usize, workers: usize) -> &[Core] {
        let (node, place) = locate(&self.workers_by_node(workers), worker);
        if workers == self.physical() { &self.nodes[node][place..=place] } else { &self.nodes[node] }
    }

    fn physical(&self) -> usize {
        self.nodes.iter().map(Vec::len).sum()
    }
}

/// Number `index` of `of` near-equal runs.
fn part<T>(items: &[T], index: usize, of: usize) -> &[T] {
    &items[items.len() * index / of..items.len() * (index + 1) / of]
}

/// The node of item `index`, and its place there, when the nodes hold `counts` consecutive items each.
fn locate(counts: &[u32], index: usize) -> (usize, usize) {
    let mut place = index;
    for (node, &count) in counts.iter().enumerate() {
        match place.checked_sub(count as usize) {
            Some(rest) => place = rest,
            None => return (node, place),
        }
    }
    panic!("number {index} is not among {counts:?}")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nodes of the given numbers of cores. Core `c` has the hardware threads `c` and `c + 100`.
    fn machine(sizes: &[usize]) -> Cores {
        let mut cores = (0..).map(|core| vec![core, core + 100]);
        let nodes = sizes.iter().map(|&size| cores.by_ref().take(size).collect()).collect();
        Cores { nodes, quota: None, system: None }
    }

    #[test]
    fn workers_follow_the_cores() {
        let cores = machine(&[2, 6]);
        assert_eq!(cores.count(), 8);
        assert_eq!([1, 4, 8, 16].map(|workers| cores.workers_by_node(workers)), [[1, 0], [1, 3], [2, 6], [4, 12]]);
    }

    #[test]
    fn a_worker_gets_a_core_only_when_the_workers_fill_the_cores() {
        let cores = machine(&[2, 2]);
        assert_eq!(cores.cores_of(3, 4), [[3, 103]]);
        assert_eq!(cores.cores_of(1, 2), [[2, 102], [3, 103]]);
        assert_eq!(cores.cores_of(2, 5), [[0, 100], [1, 101]]);
    }

    #[test]
    fn shares_are_disjoint_and_follow_the_nodes() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let whole = machine(&Vec::from_iter((0..rng.u8(1..=5)).map(|_| rng.usize(1..=8))));
            let of = rng.usize(1..=whole.count());
            let mut cpus = Vec::new();
            for share in (0..of).map(|index| whole.clone().share(index, of)) {
                assert!(share.count() > 0);
                assert!(share.nodes.len() == 1 || share.nodes.iter().all(|node| whole.nodes.contains(node)));
                cpus.extend(share.mask());
            }
            cpus.sort();
            assert_eq!(cpus, whole.mask());
        }
    }

    #[test]
    fn a_quota_is_shared_and_every_process_keeps_a_worker() {
        let capped = Cores { quota: Some(4), ..machine(&[16]) };
        assert_eq!([1, 2, 8, 20].map(|of| capped.clone().share(0, of).count()), [4, 2, 1, 1]);
    }
}
