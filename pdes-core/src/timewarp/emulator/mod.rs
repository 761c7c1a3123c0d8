//! Runs the workers of any layout in turn on one thread, each on a clock of its own.
//!
//! The worker whose clock is earliest has the next turn, so all that can have reached it has been sent. Its clock
//! advances by the CPU time of that turn, and by what its mail would cost. A worker with nothing to do has no turn until
//! something arrives for it.

mod stopwatch;
mod wires;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

pub use stopwatch::Stopwatch;
pub use wires::Interconnect;
use wires::{HANDOVER, Inbox, Plug};

use super::balance::{Balancer, METER_TURNS, Meter};
use super::post::{Packet, Port};
use super::worker::{Shortage, StoppedWorker, Turn, Worker, WorkerSetup};
use crate::backoff::Backoff;
use crate::idle_shard::IdleShard;
use crate::load::Pace;
use crate::time::Key;
use crate::{Fault, Layout, Model, Outcome, Paused, Progress, Run, Statistics};

/// An idle turn, with the yield after it.
const POLL: Duration = Duration::from_nanos(300);
/// Starting a thread and pinning it, which the first worker does for each of the others.
const SPAWN: Duration = Duration::from_micros(20);
/// The collectives of a stop: draining, agreeing on how to go on, and sharing statistics or paces.
const COLLECTIVES_PER_STOP: u32 = 12;

/// What the emulated processes have taken up to a pause or the end.
pub struct Stretch {
    pub wall: Duration,
    /// By process.
    pub paces: Vec<Pace>,
}

/// Like [`advance_optimistic`](crate::advance_optimistic) in each of the processes that have `layouts`. It gives the LPs
/// of all together. `workers` says how many of a pause's ranges each process has, and is kept up to date.
pub fn advance_emulated<M: Model>(
    (model, run): (&M, &Run),
    (layouts, interconnect): (&[Layout], Interconnect),
    (from, workers): (Option<Paused<M>>, &mut Vec<usize>),
) -> Result<(Progress<M>, Stretch), Fault> {
    let (mut idle, mut statistics) = from.map_or_else(Default::default, |from| (from.idle, from.statistics));
    let (mut wall, mut has_failed) = (Duration::ZERO, false);
    loop {
        let mut machine = Machine::new((model, run), (layouts, interconnect), (idle, workers), has_failed);
        wall += machine.run() + interconnect.collective(layouts.len()) * COLLECTIVES_PER_STOP;
        let (stopped, paces): (Vec<_>, _) = machine.pools.into_iter().map(EmulatedPool::stop).unzip();
        *workers = stopped.iter().map(Vec::len).collect();
        let stopped = Vec::from_iter(stopped.into_iter().flatten());
        statistics =
            statistics.then(stopped.iter().map(|part| part.statistics).fold(Statistics::default(), Statistics::beside));
        let (gvt, is_paused, stretch) = (stopped[0].gvt, stopped[0].paused, Stretch { wall, paces });
        let shortage = stopped.iter().map(|part| part.shortage).fold(Shortage::None, Shortage::max);
        let fault = stopped.iter().find_map(|part| part.fault.clone());
        idle = stopped.into_iter().map(|part| part.idle).collect();
        has_failed = idle.iter().any(|part| !part.faults.is_empty());
        if !is_paused || shortage.is_fatal(has_failed) {
            run.flush_records(gvt);
            let outcome = Outcome { statistics, first: 0, shards: idle.into_iter().map(|part| part.lps).collect() };
            return fault
                .or(is_paused.then_some(Fault::OutOfMemory))
                .map_or(Ok((Progress::Finished(outcome), stretch)), Err);
        }
        run.take_interruption();
        if !has_failed {
            run.flush_records(Key::END);
            let paused = Paused { idle, statistics, time: gvt.time, lacks_memory: shortage != Shortage::None };
            return Ok((Progress::Paused(paused), stretch));
        }
    }
}

/// A worker on its emulated core.
struct Seat<'a, M: Model> {
    worker: Worker<'a, M>,
    packets: Inbox<Packet<M::Event>>,
    /// When its last turn ended, and how.
    clock: Duration,
    last: Turn,
    /// When its next turn starts, if that is known.
    next: Option<Duration>,
    /// When its meter was last read, and its turns since then.
    metered: Duration,
    turns: u32,
}

impl<M: Model> Seat<'_, M> {
    /// When the worker would notice something that arrives at `arrival`, if it is waiting for that.
    fn notices(&self, arrival: Duration) -> Option<Duration> {
        let waited = arrival.saturating_sub(self.clock);
        (self.last == Turn::Idle).then(|| self.clock + waited + (POLL + Backoff::sleep_after(waited)) / 2)
    }
}

/// An emulated process.
struct EmulatedPool<'a, M: Model> {
    setup: WorkerSetup<'a, M>,
    layout: &'a Layout,
    seats: Vec<Seat<'a, M>>,
    meters: Vec<Meter>,
    balancer: Balancer,
    messages: Inbox<Vec<u8>>,
    /// When all that it has transmitted will have left.
    sending_until: Duration,
}

impl<'a, M: Model> EmulatedPool<'a, M> {
    /// Starts a thread at `time` for each of the `workers`, which first takes the given time to get ready.
    fn seat(&mut self, time: Duration, workers: Vec<(Worker<'a, M>, Duration)>) {
        let count = workers.len() as u32;
        let seat = |(thread, (worker, preparing)): (u32, (_, Duration))| {
            let clock = time + SPAWN * if thread == 0 { count - 1 } else { thread } + preparing;
            Seat { worker, packets: Inbox::default(), clock, last: Turn::Busy, next: None, metered: clock, turns: 0 }
        };
        self.seats = (0..).zip(workers).map(seat).collect();
        self.meters = self.seats.iter().map(|_| Meter::default()).collect();
        self.balancer.watch(self.seats[0].clock);
    }

    fn clock(&self) -> Duration {
        self.seats.iter().map(|seat| seat.clock).max().unwrap_or_default()
    }

    fn regroup(&mut self, stopwatch: &mut Stopwatch) {
        let (time, mut mail) = (self.clock(), Vec::new());
        let leave = |mut seat: Seat<'a, M>| {
            let mut packets = VecDeque::new();
            seat.packets.deliver(Duration::MAX, &mut packets);
            mail.push(packets.into());
            seat.worker
        };
        let workers = self.seats.drain(..).map(leave).collect();
        let (workers, took) = stopwatch.time(|| {
            Worker::regroup(&self.setup, workers, mail, |idle| {
                let (workers, loads) = self.balancer.new_work(idle);
                self.layout.spread(workers, &loads)
            })
        });
        self.seat(time + took, workers.into_iter().map(|worker| (worker, Duration::ZERO)).collect());
    }

    fn stop(mut self) -> (Vec<StoppedWorker<M>>, Pace) {
        self.balancer.read(self.clock(), &self.meters);
        (self.seats.into_iter().map(|seat| seat.worker.stop()).collect(), self.balancer.pace())
    }
}

/// All processes, from time zero until they stop.
struct Machine<'a, M: Model> {
    pools: Vec<EmulatedPool<'a, M>>,
    interconnect: Interconnect,
    plug: Plug<M::Event>,
    /// The start, process and thread of coming turns. One that its seat no longer has as `next` is stale.
    agenda: BinaryHeap<Reverse<(Duration, u32, u32)>>,
    /// The run is about to end in a fault, so no other layout could help.
    has_failed: bool,
}

impl<'a, M: Model> Machine<'a, M> {
    /// `idle` is by worker, and `workers` has their number in each process. Both are empty at the start of the run.
    fn new(
        (model, run): (&'a M, &'a Run),
        (layouts, interconnect): (&'a [Layout], Interconnect),
        (idle, workers): (Vec<IdleShard<M>>, &[usize]),
        has_failed: bool,
    ) -> Self {
        let (mut plug, mut idle) = (Plug::new(), VecDeque::from(idle));
        let pool = |(process, layout): (usize, &'a Layout)| {
            let setup = WorkerSetup::usual(model, run, process, &layout.processes);
            let own = Vec::from_iter(idle.drain(..workers.get(process).copied().unwrap_or(0)));
            let (bounds, mut own) = (IdleShard::bounds(&own, layout), own.into_iter());
            let new = |thread| plug.stopwatch.time(|| Worker::new(&setup, &bounds, thread, own.next()));
            let ready = (0..bounds.len() - 1).map(new).collect();
            let mut pool = EmulatedPool {
                setup,
                layout,
                seats: Vec::new(),
                meters: Vec::new(),
                balancer: Balancer::new(layout.threads(), layout.lps().len(), layout.busy()),
                messages: Inbox::default(),
                sending_until: Duration::ZERO,
            };
            pool.seat(Duration::ZERO, ready);
            pool
        };
        let pools = layouts.iter().enumerate().map(pool).collect();
        Machine { pools, interconnect, plug, agenda: BinaryHeap::new(), has_failed }
    }

    /// Gives the time at which the last worker stops.
    fn run(&mut self) -> Duration {
        (0..self.pools.len()).for_each(|process| self.start(process));
        while let Some(Reverse((time, process, thread))) = self.agenda.pop() {
            let (process, thread) = (process as usize, thread as usize);
            let seat = self.pools[process].seats.get_mut(thread);
            if seat.and_then(|seat| seat.next.take_if(|next| *next == time)).is_some() {
                self.turn(time, process, thread);
            }
        }
        assert!(self.pools.iter().flat_map(|pool| &pool.seats).all(|seat| seat.last == Turn::Stopped), "a deadlock");
        let workers = self.pools.iter().map(|pool| pool.seats.len() as u32).sum();
        self.pools.iter().map(EmulatedPool::clock).max().unwrap_or_default() + self.plug.stopwatch.paging / workers
    }

    fn start(&mut self, process: usize) {
        for thread in 0..self.pools[process].seats.len() {
            self.call(Some(self.pools[process].seats[thread].clock), process, thread);
        }
    }

    /// Gives a worker a turn at `time`, unless it has an earlier one.
    fn call(&mut self, time: Option<Duration>, process: usize, thread: usize) {
        let next = &mut self.pools[process].seats[thread].next;
        if let Some(time) = time.filter(|&time| next.is_none_or(|next| time < next)) {
            *next = Some(time);
            self.agenda.push(Reverse((time, process as u32, thread as u32)));
        }
    }

    fn turn(&mut self, time: Duration, process: usize, thread: usize) {
        let (has_peers, plug) = (thread == 0 && self.pools.len() > 1, &mut self.plug);
        let pool = &mut self.pools[process];
        let seat = &mut pool.seats[thread];
        seat.packets.deliver(time, &mut plug.packets);
        if has_peers {
            pool.messages.deliver(time, &mut plug.messages);
        }
        let had_mail = !plug.packets.is_empty() || !plug.messages.is_empty();
        let polls = (time - seat.clock).div_duration_f32(POLL).min(METER_TURNS as f32) as u32;
        plug.start_turn(time, has_peers);
        seat.last = seat.worker.turn(plug);
        (seat.clock, seat.turns) = (plug.now(), seat.turns + polls + 1);
        // Mail may have let the worker go on, even after it had looked for steps to run.
        if seat.last == Turn::Idle && (had_mail || !plug.sent.is_empty() || seat.worker.standing().2.is_none()) {
            seat.last = Turn::Busy;
        }
        // It has not read all, if a window of bytes had come.
        plug.messages.drain(..).rev().for_each(|message| pool.messages.put_back(message));
        if seat.turns >= METER_TURNS && matches!(seat.last, Turn::Busy | Turn::Idle) {
            let (now, run) = (seat.clock, pool.setup.run);
            let usage = seat.worker.account_for(now - seat.metered);
            pool.meters[thread].add(usage);
            (seat.metered, seat.turns) = (now, 0);
            if thread == 0 {
                run.stand_at(seat.worker.standing().0, None);
                if run.is_interrupted() || !self.has_failed && pool.balancer.wants_review(pool.layout, now) {
                    seat.worker.pause();
                } else if pool.balancer.wants_regrouping(now, &pool.meters) {
                    seat.worker.ask_to_regroup();
                }
            }
        }
        let arrivals = [seat.packets.next_arrival(), pool.messages.next_arrival().filter(|_| has_peers)];
        let next = match seat.last {
            Turn::Busy => Some(seat.clock),
            _ => arrivals.into_iter().flatten().min().and_then(|arrival| seat.notices(arrival)),
        };
        let last = seat.last;
        self.call(next, process, thread);
        self.post(process);
        let pool = &mut self.pools[process];
        if last == Turn::Regrouping && pool.seats.iter().all(|seat| seat.last == last) {
            pool.regroup(&mut self.plug.stopwatch);
            self.start(process);
        }
    }

    /// Puts on its way what a worker of `process` has sent in its turn.
    fn post(&mut self, process: usize) {
        let (mut sent, mut transmitted) =
            (std::mem::take(&mut self.plug.sent), std::mem::take(&mut self.plug.transmitted));
        for (time, thread, packet) in sent.drain(..) {
            let (seat, arrival) = (&mut self.pools[process].seats[thread], time + HANDOVER);
            seat.packets.post(arrival, packet);
            let noticed = seat.notices(arrival);
            self.call(noticed, process, thread);
        }
        for (time, to, message) in transmitted.drain(..) {
            let left = &mut self.pools[process].sending_until;
            *left = time.max(*left) + self.interconnect.transfer(message.len());
            let arrival = *left + self.interconnect.latency;
            self.pools[to].messages.post(arrival, message);
            self.call(self.pools[to].seats[0].notices(arrival), to, 0);
        }
        (self.plug.sent, self.plug.transmitted) = (sent, transmitted);
    }
}
