//! The optimistic executor: a [`Worker`] on each thread of each process.

mod balance;
mod emulator;
mod gateway;
mod history;
mod post;
#[cfg(test)]
mod schedules;
mod throttle;
mod transport;
mod undo;
mod worker;

use std::panic::resume_unwind;
use std::time::{Duration, Instant};

use balance::{Balancer, METER_TURNS, Meter};
pub use emulator::Interconnect;
pub(crate) use emulator::{Stopwatch, advance_emulated};
use gateway::Note;
use gvt::{Peer, Wait};
use post::Port;
use transport::Mailboxes;
use worker::{Shortage, StoppedWorker, Turn, Worker, WorkerSetup};

use crate::backoff::Backoff;
use crate::idle_shard::IdleShard;
use crate::pause::to_the_end;
use crate::time::Key;
use crate::{Awaited, Fault, Layout, LpId, Model, Outcome, Paused, Processes, Progress, Run, Statistics};

/// Bytes of history at which a worker stops running further ahead.
const HISTORY_BUDGET: usize = 32 << 20;
/// Events in a step that takes so long that a wait for GVT is cheap beside it.
const HEAVY_STEP: usize = 256;
/// The bytes that may be under way to one process from all others together, and bounds on those from one.
const INCOMING_BYTES: usize = 16 << 20;
const WINDOW_BYTES: std::ops::RangeInclusive<usize> = 64 << 10..=1 << 20;
/// A GVT round that takes this long is waiting for someone.
const LONG_ROUND: Duration = Duration::from_secs(1);

/// Runs this process's share of `model` with Time Warp. Every process of `processes` must call it, and all get the
/// same statistics or fault. The calling thread becomes the first worker, and alone uses `processes`.
pub fn run_optimistic<M: Model>(
    model: &M,
    run: &Run,
    layout: &Layout,
    processes: &dyn Processes,
) -> Result<Outcome<M::State>, Fault> {
    to_the_end(|from| advance_optimistic(model, run, layout, processes, from))
}

/// Like [`run_optimistic`], from the start or from a pause on this layout, and up to the next interruption of any process.
pub fn advance_optimistic<M: Model>(
    model: &M,
    run: &Run,
    layout: &Layout,
    processes: &dyn Processes,
    from: Option<Paused<M>>,
) -> Result<Progress<M>, Fault> {
    let (started, setup) = (Instant::now(), WorkerSetup::usual(model, run, processes.index(), &layout.processes));
    let mut pool = ThreadPool { setup, layout, started, has_failed: false };
    let mut balancer = Balancer::new(layout.threads().min(layout.cores.count()), layout.lps().len(), layout.busy());
    let (mut idle, mut statistics) = from.map_or_else(Default::default, |from| (from.idle, from.statistics));
    let (gvt, fault) = loop {
        let stopped = match layout.threads() {
            0 => rest(run, processes),
            _ => pool.run(idle, processes, &mut balancer),
        };
        if processes.index() == 0 {
            (layout.busy()..processes.count()).for_each(|process| processes.send(process, Note::Stopped.message()));
        }
        processes.drain();
        layout.cores.unpin();
        statistics =
            statistics.then(stopped.iter().map(|part| part.statistics).fold(Statistics::default(), Statistics::beside));
        let stop = stopped.first().map(|first| (first.gvt, first.paused));
        let shortage = stopped.iter().map(|part| part.shortage).fold(Shortage::None, Shortage::max);
        let fault = stopped.iter().find_map(|part| part.fault.clone());
        idle = stopped.into_iter().map(|part| part.idle).collect();
        // A step that has failed for good is half done, and will soon end the run.
        let states = processes.share(&(stop, idle.iter().any(|part| !part.faults.is_empty()), shortage));
        let (gvt, is_paused) = states[0].0.expect("the first process has workers");
        if !is_paused {
            break (gvt, fault);
        }
        run.take_interruption();
        let has_failed = states.iter().any(|state| state.1);
        let shortage = states.iter().map(|state| state.2).fold(Shortage::None, Shortage::max);
        let lacks_memory = shortage != Shortage::None;
        if shortage.is_fatal(has_failed) {
            run.flush_records(gvt);
            return Err(Fault::OutOfMemory);
        } else if !has_failed {
            statistics.wall += started.elapsed();
            run.flush_records(Key::END);
            *run.pace.lock() = balancer.pace();
            return Ok(Progress::Paused(Paused { idle, statistics, time: gvt.time, lacks_memory }));
        }
        pool.has_failed = true;
    };
    run.flush_records(gvt);

    statistics.wall += started.elapsed();
    let (statistics, faults): (Vec<_>, Vec<_>) = processes.share(&(statistics, fault)).into_iter().unzip();
    faults.into_iter().flatten().next().map_or(Ok(()), Err)?;
    Ok(Progress::Finished(Outcome {
        statistics: statistics.into_iter().fold(Statistics::default(), Statistics::beside),
        first: layout.lps().start,
        shards: idle.into_iter().map(|part| part.lps).collect(),
    }))
}

impl<'a, M> WorkerSetup<'a, M> {
    /// That of a real run.
    fn usual(model: &'a M, run: &'a Run, process: usize, processes: &'a [LpId]) -> Self {
        let window = (INCOMING_BYTES / processes.len()).clamp(*WINDOW_BYTES.start(), *WINDOW_BYTES.end());
        WorkerSetup { model, run, process, processes, budget: HISTORY_BUDGET, heavy: HEAVY_STEP, window }
    }
}

/// What a process without workers does until the others stop.
fn rest<M: Model>(run: &Run, processes: &dyn Processes) -> Vec<StoppedWorker<M>> {
    Backoff::until(|| {
        if run.take_interruption() {
            processes.send(0, Note::PauseWanted.message());
        }
        processes.receive(&mut Vec::new())
    });
    Vec::new()
}

/// The threads of one process.
struct ThreadPool<'a, M> {
    setup: WorkerSetup<'a, M>,
    layout: &'a Layout,
    started: Instant,
    /// The run is about to end in a fault, so no other layout could help.
    has_failed: bool,
}

impl<'a, M: Model> ThreadPool<'a, M> {
    /// Up to a pause or the end. `idle` is by worker, and empty at the start of the run.
    fn run(
        &self,
        idle: Vec<IdleShard<M>>,
        processes: &dyn Processes,
        balancer: &mut Balancer,
    ) -> Vec<StoppedWorker<M>> {
        let bounds = IdleShard::bounds(&idle, self.layout);
        let (bounds, mut idle) = (&bounds, idle.into_iter());
        let new = |thread| {
            let idle = idle.next();
            move || Worker::new(&self.setup, bounds, thread, idle)
        };
        let (mut workers, mut last, mut mailboxes) = self.shift((0..bounds.len() - 1).map(new), processes, balancer);
        while last == Turn::Regrouping {
            let regrouped = Worker::regroup(&self.setup, workers, mailboxes.into_mail(), |idle| {
                let (workers, loads) = balancer.new_work(idle);
                self.layout.spread(workers, &loads)
            });
            (workers, last, mailboxes) = self.shift(regrouped.into_iter().map(|it| || it), processes, balancer);
        }
        workers.into_iter().map(Worker::stop).collect()
    }

    /// Runs each of `workers` on a thread until they stop or regroup, and gives which of the two it was.
    fn shift(
        &self,
        mut workers: impl ExactSizeIterator<Item = impl FnOnce() -> Worker<'a, M> + Send>,
        processes: &dyn Processes,
        balancer: &mut Balancer,
    ) -> (Vec<Worker<'a, M>>, Turn, Mailboxes<M::Event>) {
        let mailboxes = Mailboxes::new(workers.len());
        let (meters, mail) = (&Vec::from_iter((0..workers.len()).map(|_| Meter::default())), &mailboxes);
        let first = workers.next().expect("there is a worker");
        let (workers, last) = std::thread::scope(|scope| {
            let _guard = AbortOnPanic;
            let spawn = |(thread, worker)| {
                scope.spawn(move || self.work(thread, worker, &mut mail.port(thread, None), meters, None).0)
            };
            let others: Vec<_> = (1..).zip(workers).map(spawn).collect();
            let (first, last) = self.work(0, first, &mut mail.port(0, Some(processes)), meters, Some(balancer));
            let others = others.into_iter().map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)));
            (std::iter::once(first).chain(others).collect(), last)
        });
        if last == Turn::Stopped {
            balancer.read(self.started.elapsed(), meters);
        }
        (workers, last, mailboxes)
    }

    fn work(
        &self,
        thread: usize,
        worker: impl FnOnce() -> Worker<'a, M>,
        port: &mut impl Port<M::Event>,
        meters: &[Meter],
        mut balancer: Option<&mut Balancer>,
    ) -> (Worker<'a, M>, Turn) {
        let _guard = AbortOnPanic;
        // Pinned first, so that the LPs' memory is allocated on this worker's NUMA node.
        self.layout.cores.pin(thread, meters.len());
        let (run, mut worker, mut backoff) = (self.setup.run, worker(), Backoff::default());
        let mut since = self.started.elapsed();
        balancer.iter_mut().for_each(|balancer| balancer.watch(since));
        let mut round = (0, since);
        loop {
            for _ in 0..METER_TURNS {
                match worker.turn(port) {
                    Turn::Busy => backoff = Backoff::default(),
                    Turn::Idle => backoff.wait(),
                    last => return (worker, last),
                }
            }
            let now = self.started.elapsed();
            meters[thread].add(worker.account_for(now - std::mem::replace(&mut since, now)));
            let Some(balancer) = &mut balancer else { continue };
            let (gvt, rounds, wait) = worker.standing();
            round = if rounds == round.0 { round } else { (rounds, now) };
            let awaited = match wait.filter(|_| now - round.1 > LONG_ROUND) {
                Some(Wait::Report(Peer::Process(process))) => Some(Awaited::Report(process)),
                Some(Wait::Verdict(Peer::Process(process))) => Some(Awaited::Verdict(process)),
                _ => None,
            };
            run.stand_at(gvt, awaited);
            if run.is_interrupted() || !self.has_failed && balancer.wants_review(self.layout, now) {
                worker.pause();
            } else if balancer.wants_regrouping(now, meters) {
                worker.ask_to_regroup();
            }
        }
    }
}

/// A model's panic is a fault. One that gets this far, as when no thread can be started, would leave the other
/// workers waiting for ever.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() {
            std::process::abort();
        }
    }
}
