//! One worker of a Time Warp run, and its turn. It never blocks and knows no threads.

mod mail;
mod rounds;
mod steps;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use gvt::{Node, Place};
use serde::{Deserialize, Serialize};

use super::balance::{METER_TURNS, Usage};
use super::gateway::Gateway;
use super::history::History;
use super::post::{Batches, Floor, FloorKind, Packet, Port};
use super::throttle::Throttle;
use crate::activity::{Activity, Beacon};
use crate::idle_shard::IdleShard;
use crate::queue::Ladder;
use crate::run::Shown;
use crate::shard::Shard;
use crate::time::{Key, Time};
use crate::{Fault, LpId, Model, Run, Statistics};

/// A step that is undone costs about this many: it runs, runs again to find its events, and is replaced.
const COST_OF_UNDOING: f64 = 3.0;
/// About what the mail of a turn costs, however few its events.
const COST_OF_A_TURN: Duration = Duration::from_micros(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Busy,
    /// Nothing can be done before another worker speaks.
    Idle,
    /// It waits for [`Worker::regroup`], as all workers of its process soon will.
    Regrouping,
    /// The run has ended or paused.
    Stopped,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Running,
    PauseWanted,
    /// Rolled back to GVT. After this many more GVTs, nothing is in flight.
    Draining(u8),
}

/// What a refusal of memory has done to a worker, from least to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Shortage {
    None,
    /// It has stopped between two steps.
    Stopped,
    /// It has stopped in a step that cannot be undone, or before all its LPs had started.
    StateLost,
}

impl Shortage {
    /// Whether a run that has paused with it can neither go on nor be saved, given whether a step `has_failed`.
    pub fn is_fatal(self, has_failed: bool) -> bool {
        self == Shortage::StateLost || self == Shortage::Stopped && has_failed
    }
}

/// The LPs and figures of a worker that has paused or reached the end.
pub struct StoppedWorker<M: Model> {
    /// With no pending entries, unless `paused`.
    pub idle: IdleShard<M>,
    pub paused: bool,
    pub shortage: Shortage,
    pub gvt: Key,
    pub statistics: Statistics,
    /// The fault that ended the run, if it was this worker's.
    pub fault: Option<Fault>,
}

/// What all workers of a process have in common.
pub struct WorkerSetup<'a, M> {
    pub model: &'a M,
    pub run: &'a Run,
    pub process: usize,
    /// Process `p` has the LPs `processes[p]..processes[p + 1]`. Those that rest are left out.
    pub processes: &'a [LpId],
    /// The bytes of history that each may hold, roughly.
    pub budget: usize,
    /// A step of more events than this is not run speculatively.
    pub heavy: usize,
    /// The bytes that may be under way from one process to another.
    pub window: usize,
}

pub struct Worker<'a, M: Model> {
    run: &'a Run,
    shard: Shard<'a, M>,
    history: History<M::State, M::Event>,
    batches: Batches<M::Event>,
    /// The first worker of a process has it, and for each worker the parcels that it has just collected.
    gateway: Option<(Gateway<'a>, Vec<Vec<u8>>)>,
    is_congested: bool,
    throttle: Throttle,
    node: Node<Floor>,
    gvt: Floor,
    /// No earlier step can be undone, so none is saved.
    safe_before: Key,
    lookahead: Time,
    /// The last step that was not saved. It is final, and so is every step before it on this worker.
    last_safe: Key,
    budget: usize,
    heavy: usize,
    phase: Phase,
    wants_regrouping: bool,
    is_state_lost: bool,
    /// The greatest key that has run. A later one cannot be a straggler.
    furthest: Key,
    /// Failed steps that may yet be undone.
    faults: BTreeMap<Key, Fault>,
    statistics: Statistics,
    /// Those of the workers that this one has replaced.
    earlier: Statistics,
    /// Time that has not been accounted for: that of the turns in which there was work, and that of their steps.
    working: Duration,
    stepping: Duration,
    /// Events kept and undone at that time.
    events_accounted: (u64, u64),
    shown: Shown,
    beacon: Arc<Beacon>,
}

impl<'a, M: Model> Worker<'a, M> {
    /// Worker `thread` of a process in which worker `w` has the LPs `bounds[w]..bounds[w + 1]`. It takes over `idle` from
    /// a paused run, or else starts its LPs.
    pub fn new(setup: &WorkerSetup<'a, M>, bounds: &[LpId], thread: usize, idle: Option<IdleShard<M>>) -> Self {
        let &WorkerSetup { model, run, process, processes, budget, heavy, window } = setup;
        let place = Place { process, processes: processes.len() - 1, thread, threads: bounds.len() - 1 };
        let (beacon, mut faults) = (run.beacons.add(), BTreeMap::new());
        let is_starting = idle.is_none();
        let shard = match idle {
            Some(idle) => {
                faults.extend(idle.faults);
                Shard::adopt(model, idle.first, idle.lps, idle.pending, run)
            }
            None => Shard::start(model, bounds[thread]..bounds[thread + 1], run, |key, fault| {
                drop(faults.insert(key, fault))
            }),
        };
        let is_state_lost = is_starting && shard.lacks_memory();
        Worker {
            run,
            shard,
            history: History::new(),
            batches: Batches::new(bounds),
            gateway: (thread == 0).then(|| (Gateway::new(process, processes, window), vec![Vec::new(); place.threads])),
            is_congested: false,
            throttle: Throttle::new(budget, place.processes * place.threads, model.lookahead()),
            node: Node::new(place),
            gvt: Floor::pending(Key::FIRST),
            safe_before: if (place.processes, place.threads) == (1, 1) { Key::END } else { Key::FIRST },
            // Output comes in the order of the steps, which a pause keeps only if no worker stops beyond GVT's wave.
            lookahead: if run.output.is_some() { 0 } else { model.lookahead() },
            last_safe: Key::FIRST,
            budget,
            heavy,
            phase: Phase::Running,
            wants_regrouping: false,
            is_state_lost,
            furthest: Key::FIRST,
            faults,
            statistics: Statistics::default(),
            earlier: Statistics::default(),
            working: Duration::ZERO,
            stepping: Duration::ZERO,
            events_accounted: (0, 0),
            shown: Shown::default(),
            beacon,
        }
    }

    /// Reads the mail, runs a few steps, sends what they caused and takes part in GVT.
    pub fn turn(&mut self, port: &mut impl Port<M::Event>) -> Turn {
        let (known, started) = (self.gvt, port.now());
        let had_mail = self.read_mail(port);
        if self.gvt.is_final() || self.phase == Phase::Draining(0) {
            return Turn::Stopped;
        }
        let is_halted = matches!(self.phase, Phase::Draining(_)) || self.is_regrouping() || self.is_congested;
        let advanced = !is_halted && !self.shard.lacks_memory() && self.speculate(port);
        if self.shard.lacks_memory() {
            self.pause();
        }
        self.send_mail(port);
        if self.node.is_due() && !self.is_regrouping() {
            self.beacon.show(if advanced { Activity::Gvt } else { Activity::Idle });
            self.take_part_in_gvt(None, port);
        }
        let has_worked = advanced || had_mail;
        self.beacon.show(if has_worked { Activity::Mail } else { Activity::Idle });
        self.working += if has_worked { port.now() - started } else { Duration::ZERO };
        if self.is_regrouping() {
            self.send_mail(port);
            return Turn::Regrouping;
        }
        if has_worked || self.gvt != known { Turn::Busy } else { Turn::Idle }
    }

    /// Asks the workers of this process, of which this is the first, to go back to GVT and wait for [`Worker::regroup`].
    pub fn ask_to_regroup(&mut self) {
        self.wants_regrouping = true;
    }

    fn is_regrouping(&self) -> bool {
        self.gvt.kind == FloorKind::Regroup
    }

    /// Replaces the `workers` of a process, which are all [regrouping](Turn::Regrouping) and have not read their `mail`.
    /// `cut` gives the bounds of the new ones. Other processes notice only that GVT stands still meanwhile.
    pub fn regroup(
        setup: &WorkerSetup<'a, M>,
        mut workers: Vec<Self>,
        mail: Vec<Vec<Packet<M::Event>>>,
        cut: impl FnOnce(&[IdleShard<M>]) -> Vec<LpId>,
    ) -> Vec<Self> {
        for (worker, packets) in workers.iter_mut().zip(mail) {
            packets.into_iter().for_each(|packet| assert!(worker.read(packet).is_none(), "no round is under way"));
            (worker.gvt.kind, worker.wants_regrouping) = (FloorKind::Pending, false);
        }
        // The run is about to pause, and moving LPs may take memory that is not there.
        if workers.iter().any(|worker| worker.phase != Phase::Running || worker.shard.lacks_memory()) {
            return workers;
        }
        let nodes = Vec::from_iter(workers.iter().map(|worker| worker.node.clone()));
        let (gvt, (gateway, _)) = (workers[0].gvt, workers[0].gateway.take().expect("the first worker has it"));
        let earlier = std::mem::take(&mut workers[0].earlier);
        let (statistics, mut idle): (Vec<_>, Vec<_>) =
            workers.into_iter().map(Worker::stop).map(|part| (part.statistics, part.idle)).unzip();
        let bounds = cut(&idle);
        idle.iter_mut().flat_map(|part| &mut part.lps).for_each(|lp| lp.load /= 2);
        let parts = IdleShard::recut(idle, &bounds).into_iter().zip(Node::regroup(&nodes, bounds.len() - 1));
        let is_congested = gateway.is_congested;
        let new = |(thread, (idle, node))| Worker {
            node,
            gvt,
            is_congested,
            ..Worker::new(setup, &bounds, thread, Some(idle))
        };
        let mut workers = Vec::from_iter(parts.enumerate().map(new));
        workers[0].gateway = Some((gateway, vec![Vec::new(); workers.len()]));
        let moved = Statistics { rebalances: 1, ..Statistics::default() };
        workers[0].earlier = earlier.then(statistics.into_iter().fold(moved, Statistics::beside));
        workers
    }

    /// Asks all workers to go back to GVT and stop there, so that LPs can move or be saved.
    pub fn pause(&mut self) {
        if self.phase == Phase::Running {
            self.phase = Phase::PauseWanted;
        }
    }

    /// Tells the worker how much `time` has passed since the last call, and gives how much of it was useful.
    /// Left untold, it behaves the same whatever the clock does.
    pub fn account_for(&mut self, time: Duration) -> Usage {
        let (working, stepping) = (std::mem::take(&mut self.working), std::mem::take(&mut self.stepping));
        // What mail costs for each event, no window can save.
        let for_turns = working.saturating_sub(stepping).min(COST_OF_A_TURN * METER_TURNS);
        self.throttle.spent(time, time.saturating_sub(working) + for_turns);
        let totals = (self.statistics.events_committed, self.statistics.events_rolled_back);
        let before = std::mem::replace(&mut self.events_accounted, totals);
        let (kept, undone) = (totals.0.saturating_sub(before.0), totals.1 - before.1);
        let useful = kept as f64 / (kept as f64 + COST_OF_UNDOING * undone as f64).max(1.0);
        Usage { useful: stepping.mul_f64(useful), mail: working.saturating_sub(stepping), events: kept }
    }

    /// GVT, the rounds that led to it, and what the next round waits for here.
    pub fn standing(&self) -> (Key, u64, Option<gvt::Wait>) {
        (self.gvt.key, self.statistics.gvt_rounds, self.node.wait())
    }

    pub fn stop(mut self) -> StoppedWorker<M> {
        // At a pause, the steps from GVT on that could be undone have been. Those that are left are final.
        let committed = if self.gvt.is_final() || self.is_state_lost { self.gvt.key } else { Key::END };
        self.run.commit_records(&mut self.shard.runner.cx.records, committed, Key::FIRST);
        let intact = if self.shard.lacks_memory() { Shortage::Stopped } else { Shortage::None };
        let shortage = if self.is_state_lost { Shortage::StateLost } else { intact };
        let (Shard { first, lps, runner, .. }, paused) = (self.shard, !self.gvt.is_final());
        let pending = if paused { runner.cx.queue.into_ladder() } else { Ladder::new() };
        let fault = self.faults.get(&self.gvt.key).filter(|_| !paused).cloned();
        let idle = IdleShard { first, lps, pending, faults: self.faults.into_iter().collect() };
        StoppedWorker {
            idle,
            paused,
            shortage,
            gvt: self.gvt.key,
            statistics: self.earlier.then(self.statistics),
            fault,
        }
    }
}
