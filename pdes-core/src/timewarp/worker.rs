//! One worker of a Time Warp run: it speculates, rolls back and cancels. It never blocks and knows no threads.
//!
//! An anti-message waits in the queue like any event. When its step comes up it annihilates with its
//! event, after a rollback if the event has been handled. So cancellations spread in key order, and one
//! that meets an identical event, sent again in the meantime, disturbs nobody.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use gvt::{Node, Peer, Place, Signal};
use serde::{Deserialize, Serialize};

use super::balance::{METER_TURNS, Usage};
use super::gateway::{Gateway, Note};
use super::history::History;
use super::post::{Batches, Floor, FloorKind, Packet, Port};
use super::throttle::Throttle;
use super::undo::cancel_sends;
use crate::activity::{Activity, Beacon};
use crate::idle_shard::IdleShard;
use crate::queue::{Entry, Ladder, annihilate};
use crate::run::Shown;
use crate::shard::Shard;
use crate::time::{Key, Time};
use crate::{Fault, LpId, Model, Run, Statistics};

/// A step that is undone costs about this many: it runs, runs again to find its events, and is replaced.
const COST_OF_UNDOING: f64 = 3.0;
/// About what the mail of a turn costs, however few its events.
const COST_OF_A_TURN: Duration = Duration::from_micros(1);
/// After a heavy step, this many more of its LP's are taken to be heavy too.
const CAUTIOUS_STEPS: u32 = 16;
/// About what a step saves for each event, for weighing one that only changes state.
const JOURNAL_WORDS_PER_EVENT: usize = 64;

/// While memory is short, the budget for history is this many times smaller.
const HELD_BACK: usize = 256;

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

    /// Gives whether there were any entries, for this worker or for it to pass on.
    fn read_mail(&mut self, port: &mut impl Port<M::Event>) -> bool {
        let mut had_entries = self.collect(port);
        while let Some(packet) = port.receive() {
            match self.read(packet) {
                Some(signal) => self.take_part_in_gvt(Some(signal), port),
                None => had_entries = true,
            }
        }
        had_entries
    }

    /// Deals out what other processes have sent, and gives whether there were any parcels.
    fn collect(&mut self, port: &mut impl Port<M::Event>) -> bool {
        while let Some((gateway, incoming)) = &mut self.gateway {
            match gateway.collect(&self.batches.bounds, incoming, port) {
                Some(Note::Gvt(signal)) => self.take_part_in_gvt(Some(signal), port),
                Some(_) => self.pause(),
                None => break,
            }
        }
        let Some((_, incoming)) = &mut self.gateway else { return false };
        let had_parcels = incoming.iter().any(|parcels| !parcels.is_empty());
        for (thread, parcels) in incoming.iter_mut().enumerate().skip(1).filter(|(_, parcels)| !parcels.is_empty()) {
            port.send(thread, Packet::Incoming(std::mem::replace(parcels, Vec::with_capacity(parcels.len()))));
        }
        if !incoming[0].is_empty() {
            self.beacon.show(Activity::Mail);
            let entries = self.batches.open(&incoming[0], &mut self.node);
            incoming[0].clear();
            self.enqueue(entries);
        }
        had_parcels
    }

    /// A signal is left to the caller.
    fn read(&mut self, packet: Packet<M::Event>) -> Option<Signal<Floor>> {
        let entries = match packet {
            Packet::Entries(colour, entries) => {
                self.node.received(entries.len(), colour);
                entries
            }
            Packet::Incoming(parcels) => self.batches.open(&parcels, &mut self.node),
            Packet::Outgoing(parcels) => {
                self.gateway.as_mut().expect("the first worker has it").0.accept(&parcels);
                return None;
            }
            Packet::Congested(is_congested) => {
                self.is_congested = is_congested;
                return None;
            }
            Packet::Gvt(signal) => return Some(signal),
        };
        self.beacon.show(Activity::Mail);
        self.enqueue(entries);
        None
    }

    fn send_mail(&mut self, port: &mut impl Port<M::Event>) {
        if !self.shard.runner.cx.outbox.is_empty() {
            self.beacon.show(Activity::Mail);
            let parcels = self.batches.send(&mut self.shard.runner.cx.outbox, &mut self.node, port);
            match &mut self.gateway {
                Some((gateway, _)) => gateway.accept(&parcels),
                None if parcels.is_empty() => {}
                None => port.send(0, Packet::Outgoing(parcels)),
            }
        }
        if let Some((gateway, incoming)) = &mut self.gateway {
            gateway.ship(incoming.len(), port);
            self.is_congested = gateway.is_congested;
        }
    }

    /// Handles a `signal`, or else reports.
    fn take_part_in_gvt(&mut self, signal: Option<Signal<Floor>>, port: &mut impl Port<M::Event>) {
        // Between a verdict and their next reports, the workers of a process can go back to GVT whatever the others do.
        let may_regroup = self.wants_regrouping && self.phase == Phase::Running;
        let for_this_process = |gvt: Floor| {
            let regroups = may_regroup && gvt.kind == FloorKind::Pending && gvt.key > Key::FIRST && !gvt.is_final();
            if regroups { Floor { kind: FloorKind::Regroup, ..gvt } } else { gvt }
        };
        let send = |to, signal| match (to, signal) {
            (Peer::Process(process), _) => port.transmit(process, Note::Gvt(signal).message()),
            (Peer::Thread(thread), Signal::Verdict(gvt)) => {
                port.send(thread, Packet::Gvt(Signal::Verdict(gvt.map(for_this_process))))
            }
            (Peer::Thread(thread), _) => port.send(thread, Packet::Gvt(signal)),
        };
        let gvt = match signal {
            Some(signal) => self.node.signalled(signal, send),
            None => {
                let floor = self.floor();
                self.node.report(floor, send)
            }
        };
        self.commit(gvt.map(for_this_process));
    }

    fn enqueue(&mut self, entries: Vec<Entry<M::Event>>) {
        let cx = &mut self.shard.runner.cx;
        // The list that they join may double.
        let joined = 2 * (entries.len() + cx.queue.lane_lengths().0);
        if !cx.arena.allowance.claim(joined * size_of::<Entry<M::Event>>()) {
            return cx.queue.set_aside(entries);
        }
        for &entry in &entries {
            assert!(entry.key >= self.gvt.key || entry.key.time >= self.run.end, "an event before GVT");
            assert!(entry.key >= self.last_safe, "an event within the lookahead");
            cx.queue.push(entry);
        }
        self.batches.recycle(entries);
    }

    fn floor(&mut self) -> Floor {
        match self.phase {
            Phase::PauseWanted if self.gvt.key > Key::FIRST => Floor { key: self.gvt.key, kind: FloorKind::Pause },
            Phase::Draining(_) => Floor::pending(self.gvt.key),
            _ => {
                let front = if self.shard.lacks_memory() { Key::END } else { self.shard.front() };
                // Without its front, a worker knows only that no entry is before GVT or in the wave of the LPs' start.
                let front = if self.shard.lacks_memory() { self.gvt.key.max(Key::FIRST.next_wave()) } else { front };
                let pending = Floor::pending(if front.time < self.run.end { front } else { Key::END });
                let failed = self.faults.first_key_value().map(|(&key, _)| Floor { key, kind: FloorKind::Failed });
                failed.map_or(pending, |failed| failed.min(pending))
            }
        }
    }

    fn commit(&mut self, gvt: Option<Floor>) {
        let Some(gvt) = gvt else { return };
        let statistics = &mut self.statistics;
        statistics.gvt_rounds += 1;
        // The last GVT showed that all waves before its own had finished, and this one shows that all they sent has
        // arrived. So nothing can undo a step of that wave.
        self.safe_before = self.safe_before.max(self.gvt.key.next_wave());
        // What the steps from that wave on send to other workers is later by the lookahead, and so is its cancellation.
        self.safe_before = self.safe_before.max(Key::new(self.gvt.key.time.saturating_add(self.lookahead), 0, 0));
        // Every worker has handed over its records up to the last GVT, since it has reported for this one.
        self.run.commit_records(&mut self.shard.runner.cx.records, gvt.key, self.gvt.key);
        if std::mem::replace(&mut self.gvt, gvt).key < gvt.key && !gvt.is_final() {
            self.beacon.show(Activity::Gvt);
            statistics.peak_history_bytes = statistics.peak_history_bytes.max(self.history.bytes() as u64);
            self.history.collect_fossils(gvt.key);
            self.throttle.commit(gvt.key);
            self.shown.update(self.run, statistics.events_committed, self.shard.runner.cx.work);
        }
        if let Phase::Draining(left) = &mut self.phase {
            *left -= 1;
        } else if matches!(gvt.kind, FloorKind::Pause | FloorKind::Regroup) {
            if !self.is_state_lost {
                self.history.keys_from(gvt.key.max(self.last_safe)).into_iter().for_each(|key| self.roll_back(key));
            }
            // The next GVT shows that what was sent before now has arrived, and the one after it that the
            // anti-messages of this rollback have.
            self.phase = if self.is_regrouping() { self.phase } else { Phase::Draining(2) };
        }
    }

    /// Runs steps while the throttle allows. Returns whether there were any. Real and emulated workers share one copy of
    /// this, and so of the model's code.
    fn speculate(&mut self, port: &mut dyn Port<M::Event>) -> bool {
        // Undoing all of the history must fit into the worker's share of the memory that is left.
        let share = if self.run.is_held_back() { 0 } else { self.shard.runner.cx.arena.allowance.share };
        let weight = if share >= self.budget { 1 } else { (self.budget / share.max(1)).min(HELD_BACK) };
        let held = self.history.bytes() + self.shard.runner.cx.records.as_ref().map_or(0, |records| records.bytes());
        let limit = self.throttle.limit(self.gvt.key, self.furthest, held * weight);
        self.shard.is_sound = self.faults.is_empty();
        let (mut started, mut quota) = (None, self.throttle.turn_length());
        let mut last = self.faults.first_key_value().map_or(Key::END, |(&failed, _)| failed);
        // The events of steps that are final, those of the others, and the last key among these.
        let (mut safe, mut bold, mut reached) = (0, 0, Key::FIRST);
        // Once memory is refused, every step needs a guard and finds no room, which ends the loop.
        while safe + bold < quota {
            let key = self.shard.front();
            let (speculative, is_lone) = (key >= self.safe_before, self.shard.runner.cx.queue.is_lone(key));
            if key.time >= self.run.end || key > last || speculative && (key > limit || self.is_heavy(key, is_lone)) {
                break;
            }
            let is_guarded = self.shard.needs_guard(key);
            if is_guarded && (speculative || !self.shard.make_room(key, &mut self.history.open.events)) {
                break;
            }
            started.get_or_insert_with(|| port.now());
            match self.advance(key, (speculative, is_lone, is_guarded)) {
                Ok(_) if is_guarded && self.shard.lacks_memory() => break,
                Ok(0) => quota -= 1,
                Ok(events) if speculative => (bold, reached) = (bold + events, key),
                Ok(events) => safe += events,
                Err(fault) if *fault == Fault::OutOfMemory => {
                    (self.is_state_lost, self.shard.is_sound) = (true, false);
                    break;
                }
                // Nothing later runs on this worker while the fault is held, so no step sees half of this one.
                Err(fault) => {
                    self.faults.insert(key, *fault);
                    (last, self.shard.is_sound) = (key, false);
                }
            }
        }
        self.throttle.handled(safe, None);
        self.throttle.handled(bold, Some(reached));
        self.stepping += started.map_or(Duration::ZERO, |started| port.now() - started);
        started.is_some()
    }

    /// Whether the step at the front may be so large that it should wait until it is safe. Its events come in
    /// batch by batch, and each batch would undo it.
    #[inline(always)]
    fn is_heavy(&self, key: Key, is_lone: bool) -> bool {
        self.shard.lps[(key.lp() - self.shard.first) as usize].caution > 0
            || !is_lone && self.shard.runner.cx.queue.has_more_than(self.heavy, key)
    }

    /// Deals with the entries of `key`, the front of the queue, and gives the number of events handled.
    #[inline(always)]
    fn advance(
        &mut self,
        key: Key,
        (speculative, is_lone, is_guarded): (bool, bool, bool),
    ) -> Result<usize, Box<Fault>> {
        let Shard { first, lps, runner, .. } = &mut self.shard;
        let queue = &mut runner.cx.queue;
        let log = &mut self.history.open.events;
        let start = log.len();
        let unmatched = if is_lone {
            queue.take_lone(log);
            false
        } else {
            queue.take(key, log);
            log[start..].iter().any(|entry| entry.origin.is_anti()) && annihilate(log, start)
        };
        let lp = &mut lps[(key.lp() - *first) as usize];
        lp.entries_taken(key);
        let count = log.len() - start + usize::from(lp.timer_fires_at(key));
        if count == 0 {
            lp.remind(key.lp(), queue);
            return Ok(0);
        }
        if key > self.furthest {
            self.furthest = key;
        } else if self.history.reaches(lp.last_step, key) {
            self.history.open.events.drain(start..).for_each(|entry| queue.push(entry));
            self.roll_back(key);
            return Ok(0);
        }
        assert!(!unmatched, "an anti-message without its event");

        let (sent, journal) = (lp.current.sent, runner.cx.arena.journal.len());
        runner.cx.arena.journalling = speculative;
        if speculative {
            self.history.begin(key, lp);
        }
        self.beacon.show(Activity::Model);
        let log = &mut self.history.open.events;
        let result = match is_guarded {
            false => runner.step::<Self>(lp, key, &log[start..]),
            true => match runner.guarded_step(lp, key, &log[start..]) {
                Ok(false) => {
                    // The step's events are many, so it is the earlier ones that are copied.
                    let earlier = log.drain(..start).collect();
                    runner.cx.queue.set_aside(std::mem::replace(log, earlier));
                    return Ok(0);
                }
                result => result.map(drop),
            },
        };
        self.beacon.show(Activity::Queue);
        let sent = runner.cx.sent_now as usize + (lp.current.sent - sent) as usize;
        let weight = count + sent + (runner.cx.arena.journal.len() - journal) / JOURNAL_WORDS_PER_EVENT;
        lp.caution = if weight > 2 * self.heavy { CAUTIOUS_STEPS } else { lp.caution.saturating_sub(1) };
        lp.load = lp.load.saturating_add(count as u32);
        if speculative {
            self.history.end(&mut runner.cx.arena.journal, sent);
        } else {
            self.history.open.events.truncate(start);
            self.last_safe = key;
        }
        lp.remind(key.lp(), &mut runner.cx.queue);
        self.statistics.events_committed += count as u64;
        result.map(|()| count)
    }

    /// Undoes the steps of `key`'s LP from `key` on.
    #[cold]
    fn roll_back(&mut self, key: Key) {
        self.beacon.show(Activity::Rollback);
        let Shard { first, lps, runner, .. } = &mut self.shard;
        let lp = &mut lps[(key.lp() - *first) as usize];
        self.history.swap_journal(&mut runner.cx.arena.journal);
        while self.history.reaches(lp.last_step, key) {
            let (step, events, journal) = self.history.strike(lp.last_step);
            lp.memory.undo(journal);
            (lp.current, lp.last_step) = (step.before, step.previous);
            cancel_sends(runner, lp, step.key, events);
            self.faults.remove(&step.key);
            events.iter().for_each(|&entry| runner.cx.queue.push(entry));

            let count = events.len() as u64 + u64::from(lp.timer_fires_at(step.key));
            self.statistics.events_committed -= count;
            self.statistics.events_rolled_back += count;
            self.throttle.undid(count as usize);
        }
        self.history.swap_journal(&mut runner.cx.arena.journal);
        lp.remind(key.lp(), &mut runner.cx.queue);
        self.beacon.show(Activity::Queue);
    }
}
