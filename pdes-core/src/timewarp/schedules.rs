//! The executor as a distributed system, on random models. A seeded scheduler steps the workers in any order, delays
//! their packets and their processes' messages, moves their LPs, regroups the workers of one process and takes them through checkpoints. Every result must be the sequential one.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use bytemuck::{Pod, Zeroable};
use fastrand::Rng;
use parking_lot::Mutex;

use super::gateway::Note;
use super::post::{Packet, Port};
use super::worker::{Shortage, StoppedWorker, Turn, Worker, WorkerSetup};
use crate::checkpoint::{self, Stored};
use crate::idle_shard::IdleShard;
use crate::state::{Map, Memory};
use crate::time::{Key, NEVER, Time};
use crate::{
    Context, Fault, LpId, MemoryGauge, Model, Outcome, Output, Paused, Progress, Room, Run, Solo, Statistics,
    advance_sequential, run_sequential,
};

/// LPs whose every move depends on all that they have seen, so that any misordering changes the result.
struct Chaos {
    seed: u64,
    lps: LpId,
    steps: u32,
    zero_delay_percent: u8,
    max_delay: Time,
    /// One step in this many fails, by error or by panic.
    failure_odds: u32,
    /// Added to the delay of each event for another LP.
    lookahead: Time,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Memo {
    hash: u64,
    notes: Map<u32>,
    steps: u32,
}

fn mix(hash: u64, value: u64) -> u64 {
    (hash ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

impl Chaos {
    fn random(random: &mut Rng) -> Chaos {
        Chaos {
            seed: random.u64(..),
            lps: random.u32(1..14),
            steps: random.u32(5..120),
            zero_delay_percent: [0, 30, 70, 100][random.usize(..4)],
            max_delay: [1, 4, 1000, 1 << 40][random.usize(..4)],
            failure_odds: [u32::MAX, u32::MAX, u32::MAX, 600][random.usize(..4)],
            lookahead: 0,
        }
    }

    fn scatter(&self, random: &mut Rng, count: u8, cx: &mut Context<u8>) {
        for _ in 0..count {
            let delay = if random.u8(..100) < self.zero_delay_percent { 0 } else { random.u64(1..=self.max_delay) };
            // Few distinct payloads, so that events which are sent again often equal their cancellations.
            let to = random.u32(..self.lps);
            cx.send(to, delay + if to == cx.lp() { 0 } else { self.lookahead }, random.u8(..3));
        }
    }
}

impl Model for Chaos {
    type State = Memo;
    type Event = u8;
    type Scratch = ();

    fn lps(&self) -> LpId {
        self.lps
    }

    fn lookahead(&self) -> Time {
        self.lookahead
    }

    fn start(&self, cx: &mut Context<u8>) -> Memo {
        let hash = mix(self.seed, cx.lp().into());
        self.scatter(&mut Rng::with_seed(hash), 2, cx);
        cx.emit(hash);
        Memo { hash, ..Memo::zeroed() }
    }

    fn step(
        &self,
        memo: &mut Memo,
        events: impl Iterator<Item = u8>,
        cx: &mut Context<u8>,
        (): &mut (),
    ) -> Result<(), Fault> {
        let seen = mix(mix(memo.hash, cx.now()), cx.timer_fired().into());
        memo.hash = events.fold(seen, |hash, event| mix(hash, event.into()));
        memo.steps += 1;
        (0..memo.hash % 3).for_each(|more| cx.emit(memo.hash ^ more));
        let random = &mut Rng::with_seed(memo.hash);
        let (forgotten, noted) = ([random.u32(..20), 0, 0], [random.u32(..20), 0, 0]);
        memo.hash = mix(memo.hash, memo.notes.remove(&mut cx.arena, forgotten).unwrap_or(0).into());
        memo.notes.insert(&mut cx.arena, noted, random.u32(..));
        if memo.steps < self.steps {
            let count = random.u8(..4);
            self.scatter(random, count, cx);
            match random.u8(..6) {
                0 => cx.set_timer(NEVER),
                1 | 2 => {
                    let time = cx.after(random.u64(1..=self.max_delay));
                    cx.set_timer(time);
                }
                _ => {}
            }
        }
        match random.u32(..self.failure_odds) {
            0 => Err(Fault::Simulated(format!("{:x}", memo.hash))),
            1 => panic!("{:x}", memo.hash),
            _ => Ok(()),
        }
    }
}

fn digest(memo: &Memo, memory: &Memory) -> u64 {
    memo.notes.iter(memory).fold(memo.hash, |hash, (key, value)| mix(mix(hash, key[0].into()), value.into()))
}

fn digests(outcome: &Outcome<Memo>) -> Vec<u64> {
    outcome.lps().map(|(_, memo, memory)| digest(memo, memory)).collect()
}

fn through_checkpoint(model: &Chaos, paused: &Paused<Chaos>) -> Paused<Chaos> {
    let file = tempfile::NamedTempFile::new().unwrap();
    checkpoint::write(Some(paused), &Solo, b"", file.path()).unwrap();
    Stored::open(file.path()).unwrap().load(model, None).unwrap().unwrap()
}

/// The time, hops and LP of each record, and its value.
type Seen = Arc<Mutex<Vec<((Time, u32, LpId), u64)>>>;

fn recorded(run: Run) -> (Run, Seen) {
    let seen = Seen::default();
    let list = seen.clone();
    (run.with_output(Output::new(move |it| list.lock().push(((it.time, it.hops, it.lp), it.value())))), seen)
}

/// A run that was saved may have the LPs of one wave in another order.
#[track_caller]
fn assert_same_records(found: &Seen, expected: &Seen, was_saved: bool, seed: u64) {
    let mut found = found.lock();
    if was_saved {
        assert!(found.is_sorted_by_key(|((time, hops, _), _)| (*time, *hops)), "seed {seed}");
        found.sort_by_key(|record| record.0);
    }
    assert!(*found == *expected.lock(), "seed {seed}");
}

/// What is under way to one receiver: a queue for each sender, and the chance in a hundred that its next item is ready
/// when looked for. So an item may be held back for any number of turns.
struct Wires<T>(Vec<(VecDeque<T>, u8)>);

impl<T> Wires<T> {
    fn between(count: usize, random: &mut Rng) -> Vec<Wires<T>> {
        let mut wire = |_| (VecDeque::new(), [5, 40, 95][random.usize(..3)]);
        (0..count).map(|_| Wires((0..count).map(&mut wire).collect())).collect()
    }

    fn take(&mut self, random: &mut Rng) -> Option<T> {
        self.0.iter_mut().find(|(wire, chance)| !wire.is_empty() && random.u8(..100) < *chance)?.0.pop_front()
    }
}

struct Plug<'a> {
    process: usize,
    thread: usize,
    packets: &'a mut [Wires<Packet<u8>>],
    messages: &'a mut [Wires<Vec<u8>>],
    random: &'a mut Rng,
    window: usize,
}

impl Port<u8> for Plug<'_> {
    fn now(&mut self) -> std::time::Duration {
        std::time::Duration::ZERO
    }

    fn send(&mut self, thread: usize, packet: Packet<u8>) {
        CONGESTIONS.set(CONGESTIONS.get() + u32::from(matches!(packet, Packet::Congested(true))));
        self.packets[thread].0[self.thread].0.push_back(packet);
    }

    fn receive(&mut self) -> Option<Packet<u8>> {
        self.packets[self.thread].take(self.random)
    }

    fn transmit(&mut self, process: usize, message: Vec<u8>) {
        let wire = &mut self.messages[process].0[self.process].0;
        let is_parcels = |message: &&Vec<u8>| matches!(postcard::from_bytes(message), Ok(Note::Parcels { .. }));
        let under_way = || wire.iter().filter(is_parcels).map(Vec::len).sum::<usize>();
        assert!(self.thread == 0 && (self.window > 200 || !is_parcels(&&message) || under_way() < self.window));
        wire.push_back(message);
    }

    fn collect(&mut self, message: &mut Vec<u8>) -> bool {
        self.messages[self.process].take(self.random).map(|taken| *message = taken).is_some()
    }
}

thread_local! {
    /// How often a worker has been told to wait for credit, and how often one of several processes has regrouped.
    static CONGESTIONS: Cell<u32> = const { Cell::new(0) };
    static LONE_REGROUPINGS: Cell<u32> = const { Cell::new(0) };
}

/// The bounds of `count` ranges of `lps`, with both ends.
fn cut(lps: Range<LpId>, count: usize, random: &mut Rng) -> Vec<LpId> {
    let mut bounds: Vec<_> = (1..count).map(|_| random.u32(lps.start..=lps.end)).chain([lps.start, lps.end]).collect();
    bounds.sort_unstable();
    bounds
}

/// Runs workers with `bounds`, in processes of any sizes, until they stop. Now and then one of them asks for a pause,
/// and the first of a process for its workers to regroup.
fn run_epoch(
    (model, run, budget, heavy): (&Chaos, &Run, usize, usize),
    bounds: &[LpId],
    idle: Vec<IdleShard<Chaos>>,
    random: &mut Rng,
) -> Vec<StoppedWorker<Chaos>> {
    let (count, split_odds) = (bounds.len() - 1, [0, 1, 2][random.usize(..3)]);
    let firsts: Vec<_> = (0..=count).filter(|&it| it % count == 0 || random.u8(..2) < split_odds).collect();
    let processes = &Vec::from_iter(firsts.iter().map(|&worker| bounds[worker]));
    let (window, mut idle) = ([150, 600, 1 << 20, 1 << 20][random.usize(..4)], idle.into_iter());
    let setup = |process| WorkerSetup { model, run, process, processes, budget, heavy, window };
    let mut pools = Vec::new();
    for (process, ends) in firsts.windows(2).enumerate() {
        let new = |thread| Worker::new(&setup(process), &bounds[ends[0]..=ends[1]], thread, idle.next());
        let workers = Vec::from_iter((0..ends[1] - ends[0]).map(new));
        pools.push((vec![Turn::Busy; workers.len()], Wires::between(workers.len(), random), workers));
    }
    let messages = &mut Wires::between(pools.len(), random);
    let pause_at = if random.bool() { random.u32(..600) } else { u32::MAX };
    let regroup_odds = [u32::MAX, 400, 40][random.usize(..3)];
    for round in 0..20_000_000 {
        let process = random.usize(..pools.len());
        let (turns, packets, workers) = &mut pools[process];
        let thread = random.usize(..workers.len());
        if round == pause_at {
            workers[thread].pause();
        } else if round < 2000 && random.u32(..regroup_odds) == 0 {
            workers[0].ask_to_regroup();
        }
        for _ in 0..if random.u8(..10) == 0 { 30 } else { 1 } {
            if matches!(turns[thread], Turn::Busy | Turn::Idle) {
                turns[thread] = workers[thread].turn(&mut Plug { process, thread, packets, messages, random, window });
            }
        }
        // The other processes may go on for long meanwhile.
        if turns.iter().all(|&turn| turn == Turn::Regrouping) && random.u8(..4) == 0 {
            let mail = packets.drain(..).map(|wires| wires.0.into_iter().flat_map(|wire| wire.0).collect()).collect();
            let bounds = cut(processes[process]..processes[process + 1], random.usize(1..4), random);
            *workers = Worker::regroup(&setup(process), std::mem::take(workers), mail, |_| bounds);
            (*turns, *packets) = (vec![Turn::Busy; workers.len()], Wires::between(workers.len(), random));
            LONE_REGROUPINGS.set(LONE_REGROUPINGS.get() + u32::from(processes.len() > 2));
        }
        if pools.iter().flat_map(|pool| &pool.0).all(|&turn| turn == Turn::Stopped) {
            return pools.into_iter().flat_map(|pool| pool.2).map(Worker::stop).collect();
        }
    }
    panic!("the run does not end");
}

/// Also gives whether the run went through a checkpoint.
fn run_scheduled(
    model: &Chaos,
    run: &Run,
    budget: usize,
    random: &mut Rng,
) -> (Result<Vec<u64>, Fault>, Statistics, bool) {
    let (mut statistics, mut paused, mut was_saved) = (Statistics::default(), None, false);
    loop {
        let count = if random.u8(..20) == 0 { 11 } else { random.usize(1..5) };
        let bounds = cut(0..model.lps, count, random);
        let heavy = [2, 256, 256][random.usize(..3)];
        let idle = paused.map_or(Vec::new(), |idle| IdleShard::recut(idle, &bounds));
        let stopped = run_epoch((model, run, budget, heavy), &bounds, idle, random);
        statistics = stopped.iter().map(|part| part.statistics).fold(statistics, Statistics::beside);
        if !stopped[0].paused {
            let fault = stopped.iter().find_map(|part| part.fault.clone());
            let lps = stopped.iter().flat_map(|part| &part.idle.lps);
            let digests = lps.map(|lp| digest(&lp.current.state, &lp.memory)).collect();
            run.flush_records(stopped[0].gvt);
            return (fault.map_or(Ok(digests), Err), statistics, was_saved);
        }
        statistics.rebalances += 1;
        let idle: Vec<_> = stopped.into_iter().map(|part| part.idle).collect();
        let is_stored = random.u8(..4) == 0 && idle.iter().all(|part| part.faults.is_empty());
        let mut pause = Paused { idle, statistics, time: 0, lacks_memory: false };
        if is_stored {
            was_saved = true;
            run.flush_records(Key::END);
            let loaded = through_checkpoint(model, &pause);
            match random.u8(..3) {
                0 => pause = loaded,
                1 => {}
                _ => match advance_sequential(model, run, Some(Paused { statistics, ..loaded })) {
                    Ok(Progress::Finished(outcome)) => return (Ok(digests(&outcome)), outcome.statistics, true),
                    Ok(Progress::Paused(_)) => unreachable!("nothing interrupts it"),
                    Err(fault) => return (Err(fault), statistics, true),
                },
            }
        }
        paused = Some(pause.idle);
    }
}

#[test]
fn every_schedule_gives_the_sequential_result() {
    let (mut rolled_back, mut faults, mut moves, mut emitted) = (0, 0, 0, 0);
    for seed in 0..4000 {
        let random = &mut Rng::with_seed(seed);
        let model = Chaos::random(random);
        let end = if random.u8(..4) == 0 { model.max_delay * 9 } else { NEVER };
        let [(run, records), (reference_run, reference_records)] = [end; 2].map(Run::until).map(recorded);
        let reference = run_sequential(&model, &reference_run);
        let reference_count = reference_records.lock().len();
        let budget = [1, 40_000, 1 << 25][random.usize(..3)];
        let (result, statistics, was_saved) = run_scheduled(&model, &run, budget, random);
        if was_saved && result.is_err() {
            // The checkpoint may hold steps of the wave that fails later, of LPs after the one that fails.
            records.lock().sort_by_key(|record| record.0);
            let extra = records.lock().split_off(reference_count);
            assert!(extra.windows(2).all(|two| (two[0].0.0, two[0].0.1) == (two[1].0.0, two[1].0.1)), "seed {seed}");
        }
        assert_same_records(&records, &reference_records, was_saved, seed);
        emitted += reference_count;
        if let Ok(reference) = &reference {
            assert_eq!(statistics.events_committed, reference.statistics.events_committed, "seed {seed}");
        }
        assert_eq!(result, reference.map(|outcome| digests(&outcome)), "seed {seed}");
        rolled_back += statistics.events_rolled_back;
        moves += statistics.rebalances;
        faults += u32::from(result.is_err());
    }
    assert!(rolled_back > 1_000_000 && faults > 100, "{rolled_back} events rolled back, {faults} faults");
    assert!(moves > 500 && emitted > 100_000, "{moves} moves, {emitted} records");
    let (congestions, regroupings) = (CONGESTIONS.get(), LONE_REGROUPINGS.get());
    assert!(congestions > 1000 && regroupings > 1000, "{congestions} congestions, {regroupings} regroupings");
}

#[test]
fn steps_within_the_lookahead_are_not_saved_and_the_result_is_the_same() {
    let (mut rolled_back, mut moves) = (0, 0);
    for seed in 0..1000 {
        let random = &mut Rng::with_seed(seed);
        let model = Chaos::random(random);
        let model = Chaos { lookahead: model.max_delay.div_ceil(4) << random.u32(..5), ..model };
        let (result, statistics, _) = run_scheduled(&model, &Run::to_completion(), 1 << 20, random);
        assert_eq!(
            result,
            run_sequential(&model, &Run::to_completion()).map(|outcome| digests(&outcome)),
            "seed {seed}"
        );
        (rolled_back, moves) = (rolled_back + statistics.events_rolled_back, moves + statistics.rebalances);
    }
    assert!(rolled_back > 10_000 && moves > 100, "{rolled_back} events rolled back, {moves} moves");
}

/// It has so little room that every step is guarded, and after some readings it has none.
#[derive(Debug)]
struct Dwindling(AtomicU32);

impl MemoryGauge for Dwindling {
    fn room(&self, wanted: u64) -> Room {
        let has_room = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok();
        Room { free: if has_room { wanted + 1 } else { 0 }, utmost: u64::MAX, workers: 1 }
    }
}

#[test]
fn a_run_that_is_refused_memory_at_any_claim_goes_on_from_its_checkpoint_to_the_same_result() {
    // Only a refusal while the LPs start leaves nothing to save. Each of up to 13 LPs makes 5 claims at most.
    const START_READINGS: u32 = 73;
    let mut stops = 0;
    for seed in 0..1200 {
        let random = &mut Rng::with_seed(seed);
        let model = &Chaos { failure_odds: u32::MAX, ..Chaos::random(random) };
        let (reference_run, reference_records) = recorded(Run::to_completion());
        let expected = digests(&run_sequential(model, &reference_run).unwrap());
        let readings = random.u32(..600);
        let (run, records) = &recorded(Run::to_completion().within(Arc::new(Dwindling(readings.into()))));
        let paused = if seed % 2 == 0 {
            match advance_sequential(model, run, None) {
                Ok(Progress::Paused(paused)) => paused,
                Err(fault) => {
                    assert!(fault == Fault::OutOfMemory && readings < START_READINGS, "seed {seed}: {fault}");
                    continue;
                }
                Ok(Progress::Finished(outcome)) => {
                    assert_eq!(digests(&outcome), expected, "seed {seed}");
                    continue;
                }
            }
        } else {
            let bounds = &[0, random.u32(..=model.lps), model.lps];
            let stopped = run_epoch((model, run, 1 << 20, 256), bounds, Vec::new(), random);
            let is_state_lost = stopped.iter().any(|part| part.shortage == Shortage::StateLost);
            assert!(!is_state_lost || readings < START_READINGS, "seed {seed}");
            if is_state_lost || !stopped[0].paused {
                continue;
            }
            let lacks_memory = stopped.iter().any(|part| part.shortage == Shortage::Stopped);
            run.flush_records(Key::END);
            let idle = stopped.into_iter().map(|part| part.idle).collect();
            Paused { idle, statistics: Statistics::default(), time: 0, lacks_memory }
        };
        stops += u32::from(paused.lacks_memory());
        let loaded = Some(through_checkpoint(model, &paused));
        let resumed = Run::to_completion().with_output(run.output.clone().unwrap());
        let Ok(Progress::Finished(outcome)) = advance_sequential(model, &resumed, loaded) else {
            panic!("seed {seed}: the run does not end");
        };
        assert_eq!(digests(&outcome), expected, "seed {seed}");
        assert_same_records(records, &reference_records, true, seed);
    }
    assert!(stops > 400, "{stops} stops");
}

#[test]
fn history_stays_within_its_budget_however_long_the_run() {
    let model = Chaos {
        seed: 1,
        lps: 200,
        steps: 1500,
        zero_delay_percent: 0,
        max_delay: 99,
        failure_odds: u32::MAX,
        lookahead: 0,
    };
    let (result, statistics, _) = run_scheduled(&model, &Run::to_completion(), 1 << 16, &mut Rng::with_seed(3));
    assert!(result.is_ok() && statistics.events_committed > 300_000, "{statistics:?}");
    assert!((1..1 << 18).contains(&statistics.peak_history_bytes), "{statistics:?}");
}

#[test]
fn a_run_that_is_held_back_keeps_little_history_and_its_result() {
    let model = Chaos {
        seed: 1,
        lps: 2000,
        steps: 30,
        zero_delay_percent: 0,
        max_delay: 99,
        failure_odds: u32::MAX,
        lookahead: 0,
    };
    let [free, held] = [false, true].map(|is_short| {
        let run = Run::to_completion();
        run.hold_back(is_short);
        // Some schedules leave little room to speculate in any case.
        let runs = (3..7).map(|seed| run_scheduled(&model, &run, 1 << 22, &mut Rng::with_seed(seed)));
        runs.max_by_key(|run| run.1.peak_history_bytes).unwrap()
    });
    assert_eq!(free.0, held.0);
    assert!(held.1.peak_history_bytes * 2 < free.1.peak_history_bytes, "{:?}, {:?}", held.1, free.1);
}

#[test]
fn time_that_overflows_is_a_fault() {
    let model = Chaos {
        seed: 1,
        lps: 3,
        steps: 99,
        zero_delay_percent: 0,
        max_delay: NEVER,
        failure_odds: u32::MAX,
        lookahead: 0,
    };
    let (result, ..) = run_scheduled(&model, &Run::to_completion(), 1 << 20, &mut Rng::with_seed(1));
    assert_eq!(result.clone().err(), run_sequential(&model, &Run::to_completion()).err());
    assert!(matches!(result, Err(Fault::Limit(_))), "{result:?}");
}

#[test]
fn records_are_delivered_while_the_run_lasts() {
    let model = Chaos {
        seed: 1,
        lps: 200,
        steps: 300,
        zero_delay_percent: 0,
        max_delay: 99,
        failure_odds: u32::MAX,
        lookahead: 0,
    };
    let (run, records) = &recorded(Run::to_completion());
    let (setup, bounds) = ((&model, run, 1 << 16, 256), &[0, 90, 200]);
    let random = &mut Rng::with_seed(3);
    let mut stopped = run_epoch(setup, bounds, Vec::new(), random);
    while stopped[0].paused {
        let idle = IdleShard::recut(stopped.into_iter().map(|part| part.idle).collect(), bounds);
        stopped = run_epoch(setup, bounds, idle, random);
    }
    let early = records.lock().len();
    run.flush_records(Key::END);
    let all = records.lock().len();
    assert!(all > 30_000 && all - early < all / 20, "{early} of {all}");
}
