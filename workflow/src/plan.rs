//! A schedule as it is made, with estimates of when its tasks run.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use pdes_core::Failure;
use pdes_core::time::{self, Time};
use rustc_hash::FxHashMap;
use topologies::Platform;

use crate::cores::{Cores, Idle};
use crate::{Input, TaskId, Workflow};

/// On a platform of at most so many hosts, each is a candidate for every task.
const FEW_HOSTS: usize = 64;
/// On a larger one, so many hosts of its parents are, and so many of the fastest kinds, and hosts of each.
const SHORTLIST: usize = 8;
const MOST_ROUTES_KEPT: usize = 1 << 20;

/// Where and when a task would run, in picoseconds, if its transfers met no others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    /// It is first, so that the least slot is the one that ends soonest.
    pub end: Time,
    /// When its inputs are there and the core is free.
    pub start: Time,
    /// The platform's number for the host.
    pub host: u32,
    /// Counted within the host.
    pub core: u32,
}

/// The latency in seconds, and the least bandwidth in bytes per second.
type Route = (f64, f64);

/// The tasks that have a host so far.
pub struct Plan<'a> {
    workflow: &'a Workflow,
    platform: &'a Platform,
    /// Whether a task may go into an idle stretch before tasks that were assigned earlier. At first it may not.
    pub inserts: bool,
    /// By task, with its place in the order of assignment.
    slots: Vec<Option<(Slot, usize)>>,
    assigned: usize,
    cores: FxHashMap<u32, Cores>,
    /// For each speed, the fastest first: its hosts, by when they have a free core.
    by_speed: BTreeMap<Reverse<u64>, BTreeSet<(Time, u32)>>,
    routes: RefCell<FxHashMap<(u32, u32), Route>>,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(workflow: &'a Workflow, platform: &'a Platform) -> Plan<'a> {
        let mut by_speed = BTreeMap::<_, BTreeSet<_>>::new();
        for host in platform.network.compute_hosts() {
            by_speed.entry(Reverse(platform.host(host).speed.to_bits())).or_default().insert((0, host));
        }
        let (slots, cores, routes) = (vec![None; workflow.tasks().len()], FxHashMap::default(), RefCell::default());
        Plan { workflow, platform, inserts: false, slots, assigned: 0, cores, by_speed, routes }
    }

    /// What is scheduled.
    pub fn workflow(&self) -> &'a Workflow {
        self.workflow
    }

    /// Where it is scheduled.
    pub fn platform(&self) -> &'a Platform {
        self.platform
    }

    /// That of a task that has been assigned.
    pub fn slot(&self, task: TaskId) -> Option<Slot> {
        self.slots[task].map(|it| it.0)
    }

    /// The host that has a free core first. Of several, it is the fastest.
    pub fn first_free(&self) -> u32 {
        self.by_speed.values().filter_map(BTreeSet::first).min_by_key(|it| it.0).map_or(0, |it| it.1)
    }

    /// The hosts that are worth a look for `task`. Beyond 64 hosts, those are the ones that hold its largest inputs, and
    /// the first to be free.
    pub fn candidates(&self, task: TaskId) -> Vec<u32> {
        if self.platform.network.compute_host_count() as usize <= FEW_HOSTS {
            return self.platform.network.compute_hosts().collect();
        }
        let inputs = self.workflow.tasks()[task].inputs.iter().k_largest_by_key(SHORTLIST, |input| input.bytes);
        let of_parents = inputs.filter_map(|input| self.slot(input.parent)).map(|slot| slot.host);
        let of_speeds = self.by_speed.values().take(SHORTLIST).flat_map(|hosts| hosts.iter().take(SHORTLIST));
        of_parents.chain(of_speeds.map(|it| it.1)).chain([self.first_free()]).sorted_unstable().dedup().collect()
    }

    /// The slot among its [candidates](Self::candidates) in which `task` ends soonest. All its parents must be assigned.
    pub fn best(&self, task: TaskId) -> Slot {
        self.candidates(task).into_iter().map(|host| self.estimate(task, host)).min().expect("a platform has a host")
    }

    /// The seconds that `bytes` take alone from one host to another. Within a host they take none.
    pub fn transfer(&self, from: u32, to: u32, bytes: f64) -> f64 {
        if from == to {
            return 0.0;
        }
        let (mut routes, network) = (self.routes.borrow_mut(), &self.platform.network);
        if routes.len() == MOST_ROUTES_KEPT {
            routes.clear();
        }
        let (latency, bandwidth) = *routes.entry((from, to)).or_insert_with(|| {
            let mut hops = Vec::new();
            let latency = network.route(from, to, &mut hops);
            (
                latency,
                hops.iter().map(|hop| network.classes()[hop.class as usize].bandwidth).fold(f64::INFINITY, f64::min),
            )
        });
        latency + bytes / bandwidth
    }

    /// The slot that `task` would get on `host`. Parents that are not assigned yet are left out.
    pub fn estimate(&self, task: TaskId, host: u32) -> Slot {
        self.place(task, host).0
    }

    fn place(&self, task: TaskId, host: u32) -> (Slot, Idle) {
        let (task, figures) = (&self.workflow.tasks()[task], self.platform.host(host));
        let arrival = |same: &[Input]| {
            let (parent, bytes) = (self.slot(same[0].parent)?, same.iter().map(|input| input.bytes as f64).sum());
            Some(parent.end.saturating_add(time::from_seconds(self.transfer(parent.host, host, bytes))))
        };
        let ready = task.inputs.chunk_by(|a, b| a.parent == b.parent).filter_map(arrival).max().unwrap_or(0);
        let length = time::from_seconds(task.flops / figures.speed);
        let find = |cores: &Cores| cores.find(ready, self.inserts.then_some(length));
        let idle = self.cores.get(&host).map_or_else(|| find(&Cores::new(figures.cores)), find);
        let start = idle.since.max(ready);
        (Slot { start, end: start.saturating_add(length), host, core: idle.core }, idle)
    }

    /// Gives `task` its [estimated](Self::estimate) slot on `host`. It must come after its parents, and only once.
    pub fn assign(&mut self, task: TaskId, host: u32) -> Result<(), Failure> {
        let (own, network) = (&self.workflow.tasks()[task], &self.platform.network);
        let refuse = |cause| Err(Failure::Input(format!("the task {:?} {cause}", own.name)));
        if self.slots[task].is_some() {
            return refuse("is assigned twice");
        } else if own.inputs.iter().any(|input| self.slots[input.parent].is_none()) {
            return refuse("is assigned before one of its parents");
        } else if host >= network.hosts() || network.is_server(host) {
            return refuse("is assigned to what is no host that computes");
        }
        let ((slot, idle), figures) = (self.place(task, host), self.platform.host(host));
        let cores = self.cores.entry(host).or_insert_with(|| Cores::new(figures.cores));
        let peers = self.by_speed.entry(Reverse(figures.speed.to_bits())).or_default();
        peers.remove(&(cores.first_free(), host));
        cores.take(idle, slot.start, slot.end);
        peers.insert((cores.first_free(), host));
        (self.slots[task], self.assigned) = (Some((slot, self.assigned)), self.assigned + 1);
        Ok(())
    }

    /// The slot of each task, and the tasks in an order that agrees with their parents and with each core's sequence.
    pub(crate) fn finish(self) -> Result<(Vec<Slot>, Vec<TaskId>), Failure> {
        let of_task = |(task, slot): (&crate::Task, Option<_>)| {
            slot.ok_or_else(|| Failure::Input(format!("the task {:?} has no host in the schedule", task.name)))
        };
        let slots: Vec<(Slot, usize)> = self.workflow.tasks().iter().zip(self.slots).map(of_task).try_collect()?;
        let order = (0..slots.len()).sorted_by_key(|&task| (slots[task].0.start, slots[task].0.end, slots[task].1));
        Ok((slots.iter().map(|it| it.0).collect(), order.collect()))
    }
}
