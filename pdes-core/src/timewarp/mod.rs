//! The optimistic executor: a [`Worker`] on each thread of each process.

mod balance;
mod cargo;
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

use balance::{Balancer, Meter};
pub(crate) use cargo::Cargo;
pub(crate) use history::StepRef;
use partition::Cores;
use post::Port;
use transport::{Gateway, Mailboxes};
pub(crate) use undo::annihilate;
use worker::{Crew, Remains, Shortage, Turn, Worker};

use crate::layout::Assignment;
use crate::pause::to_the_end;
use crate::{Awaited, Fault, Layout, Model, Outcome, Paused, Processes, Progress, Run, Statistics};

/// Bytes of history at which a worker stops breaking new ground.
const HISTORY_BUDGET: usize = 32 << 20;
/// Events in a step that takes so long that a wait for GVT is cheap beside it.
const HEAVY_STEP: usize = 256;
/// Turns between two readings of a worker's useful time.
const METER_TURNS: u32 = 16;
/// A GVT round that takes this long is waiting for someone.
const LONG_ROUND: Duration = Duration::from_secs(1);

/// Runs this process's share of `model` with Time Warp. Every process of `job` must call it, and all get the
/// same statistics or fault. The calling thread becomes the first worker, and alone uses `job`.
pub fn run_optimistic<M: Model>(
    model: &M,
    run: &Run,
    layout: &Layout,
    job: &dyn Processes,
) -> Result<Outcome<M::State>, Fault> {
    to_the_end(|from| advance_optimistic(model, run, layout, job, from))
}

/// Like [`run_optimistic`], from the start or from a pause on this layout, and up to the next interruption of any process.
pub fn advance_optimistic<M: Model>(
    model: &M,
    run: &Run,
    layout: &Layout,
    job: &dyn Processes,
    from: Option<Paused<M>>,
) -> Result<Progress<M>, Fault> {
    let started = Instant::now();
    let mut balancer = Balancer::new(layout.threads().min(layout.cores.count()), layout.lps().len());
    let (mut cargo, mut statistics) = from.map_or_else(Default::default, |from| (from.cargo, from.statistics));
    let mut assignment = match cargo.is_empty() {
        true => layout.assignment.clone(),
        false => Assignment::gather(job, cargo.iter().map(|part| part.first).chain([layout.lps().end]).collect()),
    };
    let remains = loop {
        let crew = Crew { model, run, bounds: &assignment.bounds, budget: HISTORY_BUDGET, heavy: HEAVY_STEP };
        let remains = Stretch { crew, assignment: &assignment, cores: &layout.cores }.run(cargo, job, &mut balancer);
        statistics =
            statistics.then(remains.iter().map(|part| part.statistics).fold(Statistics::default(), Statistics::beside));
        if !remains[0].paused {
            break remains;
        }
        let time = remains[0].gvt.time;
        let shortage = remains.iter().map(|part| part.shortage).fold(Shortage::None, Shortage::max);
        cargo = remains.into_iter().map(|part| part.cargo).collect();
        // A step that has failed for good is half done, and will soon end the run.
        let states = job.share(&(run.take_interruption(), cargo.iter().any(|part| !part.faults.is_empty()), shortage));
        let (is_interrupted, has_failed) = (states.iter().any(|state| state.0), states.iter().any(|state| state.1));
        let shortage = states.iter().map(|state| state.2).fold(Shortage::None, Shortage::max);
        let lacks_memory = shortage != Shortage::None;
        if lacks_memory || is_interrupted && !has_failed {
            layout.cores.unpin();
            statistics.wall += started.elapsed();
            return match has_failed || shortage == Shortage::Spoilt {
                true => Err(Fault::OutOfMemory),
                false => Ok(Progress::Paused(Paused { cargo, statistics, time, lacks_memory })),
            };
        }
        statistics.rebalances += 1;
        let mut bounds = assignment.own_bounds().to_vec();
        if let Some(workers) = balancer.decision {
            // The 1 spreads LPs that have been idle so far.
            let loads: Vec<_> = cargo.iter().flat_map(|part| &part.lps).map(|lp| 16 * u64::from(lp.load) + 1).collect();
            bounds = layout.spread(workers, &loads);
            cargo = Cargo::recut(cargo, &bounds);
        }
        assignment = Assignment::gather(job, bounds);
    };
    layout.cores.unpin();

    statistics.wall += started.elapsed();
    let fault = remains.iter().find_map(|part| part.fault.clone());
    let (statistics, faults): (Vec<_>, Vec<_>) = job.share(&(statistics, fault)).into_iter().unzip();
    faults.into_iter().flatten().next().map_or(Ok(()), Err)?;
    Ok(Progress::Finished(Outcome {
        statistics: statistics.into_iter().fold(Statistics::default(), Statistics::beside),
        first: layout.lps().start,
        shards: remains.into_iter().map(|part| part.cargo.lps).collect(),
    }))
}

/// A part of the run, up to a pause or the end, in which no LP changes worker.
struct Stretch<'a, M> {
    crew: Crew<'a, M>,
    assignment: &'a Assignment,
    cores: &'a Cores,
}

impl<M: Model> Stretch<'_, M> {
    /// `cargo` is by worker, and empty at the start of the run.
    fn run(&self, cargo: Vec<Cargo<M>>, job: &dyn Processes, balancer: &mut Balancer) -> Vec<Remains<M>> {
        let (seats, mailboxes) = (self.assignment.workers().len(), &Mailboxes::new(self.assignment.workers()));
        let meters: &Vec<_> = &(0..seats).map(|_| Meter::default()).collect();
        let (mut gateway, mut cargo) = (Gateway::new(mailboxes, self.assignment, job), cargo.into_iter());
        let first_cargo = cargo.next();

        let remains = std::thread::scope(|scope| {
            let _guard = AbortOnPanic;
            let spawn = |seat| {
                let cargo = cargo.next();
                scope.spawn(move || self.work(seat, cargo, &mut mailboxes.port(seat), meters, None))
            };
            let others: Vec<_> = (1..seats).map(spawn).collect();
            let mine = self.work(0, first_cargo, &mut gateway, meters, Some(balancer));
            // The others may still need the last verdict, or have to pass it on.
            while !others.iter().all(|other| other.is_finished()) {
                gateway.poll();
                std::thread::yield_now();
            }
            let others = others.into_iter().map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)));
            std::iter::once(mine).chain(others).collect()
        });
        gateway.poll();
        job.drain();
        remains
    }

    fn of_other_process(&self, wait: gvt::Wait) -> Option<Awaited> {
        let other = |worker| (!self.assignment.workers().contains(&worker)).then(|| self.assignment.process_of(worker));
        match wait {
            gvt::Wait::Report(worker) => other(worker).map(Awaited::Report),
            gvt::Wait::Verdict(worker) => other(worker).map(Awaited::Verdict),
        }
    }

    fn work(
        &self,
        seat: usize,
        cargo: Option<Cargo<M>>,
        port: &mut impl Port<M::Event>,
        meters: &[Meter],
        mut balancer: Option<&mut Balancer>,
    ) -> Remains<M> {
        let _guard = AbortOnPanic;
        // Pinned first, so that the LPs' memory is allocated on this worker's NUMA node.
        self.cores.pin(seat, meters.len());
        let after_pause = cargo.is_some();
        let mut worker = Worker::new(&self.crew, self.assignment.workers().start + seat, cargo);
        balancer.iter_mut().for_each(|balancer| balancer.watch(after_pause));
        let mut since = Instant::now();
        let mut round = (0, since);
        loop {
            for _ in 0..METER_TURNS {
                match worker.turn(port) {
                    Turn::Busy => {}
                    Turn::Idle => std::thread::yield_now(),
                    Turn::Stopped => return worker.stop(),
                }
            }
            let now = Instant::now();
            meters[seat].add(worker.account_for(now - std::mem::replace(&mut since, now)));
            let (gvt, rounds, wait) = worker.standing();
            round = if rounds == round.0 { round } else { (rounds, now) };
            let awaited = wait.filter(|_| now - round.1 > LONG_ROUND).and_then(|wait| self.of_other_process(wait));
            if seat == 0 || awaited.is_some() {
                self.crew.run.stand_at(gvt, awaited);
            }
            if balancer.as_mut().is_some_and(|balancer| self.crew.run.is_interrupted() || balancer.wants_pause(meters))
            {
                worker.pause();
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
