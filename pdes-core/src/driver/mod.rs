//! Runs a model to its end: chooses an executor, watches memory and progress, and saves the run when asked to.
//!
//! A program describes how to run in an [`Execution`], opens the [`Checkpoints`] of the run's [`Identity`], lets
//! [`Engine::choose`] plan the layout, and calls [`Engine::run`]. Messages name the options of the `pdes-sim` command.

mod checkpoints;
mod control;
mod emulation;
mod execution;
mod label;
mod memory;
mod parallelism;
mod profile;
mod review;
pub mod signals;
#[cfg(test)]
mod tests;
mod watch;

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::activity::Samples;
use crate::checkpoint::Moved;
use crate::layout::Site;
use crate::time::Time;
use crate::{Failure, Fault, Layout, LpId, Model, Outcome, Output, Paused, Processes, Progress, Run};
use crate::{advance_optimistic, advance_sequential};
pub use checkpoints::Checkpoints;
use control::Request;
pub use control::{Control, Observer, Status};
pub use emulation::Emulated;
use emulation::Emulator;
pub use execution::{Allocation, Emulation, Execution, Executor};
pub use label::Identity;
use memory::Budget;
pub use memory::{address_limits, memory_limit, peak_memory};
use parallelism::Measured;
pub use profile::Profile;
use review::Review;
pub use watch::Gauges;
use watch::Watch;

/// A model with so many LPs that have work starts on all processes, which may be there for their memory.
const LARGE_MODEL: usize = 1 << 15;
/// Likewise, no process gets more expected work than this while others rest: that of a trace takes memory.
const MOST_LOAD: u64 = 1 << 30;
/// And a run gives up none once they hold so many bytes together.
const MOST_HELD: u64 = 1 << 30;

/// What the engine needs to know of a model's LPs before it exists.
pub struct Loads {
    /// The expected work of each LP.
    pub by_lp: Vec<u64>,
    /// For each LP, how bad it is to put it on another worker than the LP before it.
    pub seams: Vec<u8>,
    /// The number of workers that the model can keep busy.
    pub worthy_workers: usize,
}

impl Loads {
    /// The threads that each of so many `busy` processes may have.
    fn threads(&self, options: &Execution, busy: usize) -> RangeInclusive<usize> {
        let allotted = options.allocation.cpus_per_process.unwrap_or(usize::MAX);
        match options.threads {
            Some(threads) => threads as usize..=threads as usize,
            None if options.executor == Executor::Auto => 1..=(self.worthy_workers / busy).clamp(1, allotted),
            None => 1..=allotted,
        }
    }
}

fn unpacked(loads: &[u8]) -> Vec<u64> {
    postcard::from_bytes(loads).expect("the engine has packed them")
}

/// An executor, ready to run a model.
pub struct Engine<'j> {
    processes: &'j dyn Processes,
    /// Their `by_lp` is in `expected`.
    loads: Loads,
    /// The expected work of all LPs, in a byte or two for each, since every process holds it throughout the run.
    expected: Vec<u8>,
    /// With neither, it is the sequential executor.
    layout: Option<Layout>,
    emulator: Option<Emulator>,
    /// `None` if the processes keep their LPs.
    planner: Option<Planner>,
    options: &'j Execution,
    budget: Arc<Budget>,
    checkpoints: &'j Checkpoints,
    output: Option<Output>,
    /// How far the run was when LPs last moved, and where the engine's time has gone so far.
    done: f64,
    samples: Samples,
    has_told_of_resting: bool,
}

/// What it takes to plan another layout while the run lasts.
struct Planner {
    site: Site,
    review: Review,
    /// When the present layout was planned, and how long it then took to get going.
    planned: Instant,
    cost: Duration,
}

/// How [`Engine::run_until_moved`] has ended.
pub enum Ran<S, E> {
    /// The run is over.
    Ended(Outcome<S>, EngineReport),
    /// The process has other [LPs](Engine::lps) now.
    Moved(Moved<S, E>),
}

type MovedOf<M> = Moved<<M as Model>::State, <M as Model>::Event>;

/// What really ran. The names are those of the JSON report.
#[allow(missing_docs, reason = "`Statistics` describes the figures")]
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct EngineReport {
    pub executor: Executor,
    pub processes: usize,
    /// Those that had workers at the end.
    pub busy_processes: usize,
    pub threads: usize,
    pub events_committed: u64,
    pub events_rolled_back: u64,
    pub rollback_share: f64,
    pub gvt_rounds: u64,
    pub rebalances: u64,
    pub wall_s: f64,
    #[serde(flatten)]
    pub emulated: Option<Emulated>,
    /// See [`peak_memory`].
    pub peak_memory_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
}

impl<'j> Engine<'j> {
    /// Plans the layout. Every process must call it.
    pub fn choose(
        options: &'j Execution,
        processes: &'j dyn Processes,
        checkpoints: &'j Checkpoints,
        loads: Loads,
    ) -> Result<Self, Failure> {
        let (count, is_auto) = (processes.count(), options.executor == Executor::Auto);
        if options.executor == Executor::Sequential && count > 1 {
            return Err(Failure::Input(format!(
                "--engine sequential runs in one process, but {count} were started; start one, or leave the option out"
            )));
        }
        let alone = |threads| is_auto && count == 1 && threads == 1;
        let (mut layout, mut planner) = (None, None);
        options.emulation.map_or(Ok(()), |emulation| emulation.check(options, count))?;
        let emulator = options.emulation.map(|emulation| Emulator::new(emulation, &loads.by_lp, &loads.seams));
        // Looking at the cores takes milliseconds, which a small run would notice.
        if emulator.is_none() && options.executor != Executor::Sequential && !alone(*loads.threads(options, 1).end()) {
            let site = Site::of(processes);
            let is_large = loads.by_lp.iter().filter(|&&load| load > 0).nth(LARGE_MODEL).is_some();
            let for_memory = loads.by_lp.iter().sum::<u64>().div_ceil(MOST_LOAD) as usize;
            let fewest = if is_auto { for_memory.clamp(1, count) } else { count };
            let useful = loads.worthy_workers.min(site.with_cores).max(1);
            // Threads talk more cheaply, and where processes are short of cores nobody has given each its own.
            let are_threads_enough = site.is_overbooked(count) && *loads.threads(options, 1).end() >= useful;
            let most = if are_threads_enough && is_auto { 1 } else { useful };
            let busy = if is_large { count } else { most.max(fewest) };
            let by_lp = checkpoints.measured_loads().by_lp(&loads.by_lp);
            let planned = site.plan((processes, busy), loads.threads(options, busy), &by_lp, &loads.seams);
            layout = Some(planned).filter(|layout| !alone(layout.threads()));
            let review = (busy > 1).then(|| Review::new(fewest, busy.min(site.with_cores), by_lp.len()));
            let (planned, cost) = (Instant::now(), Duration::ZERO);
            planner = review.map(|review| Planner { site, review, planned, cost });
        }
        let emulated_workers = options.emulation.map_or(1, |it| (it.processes * it.threads) as usize);
        let workers = layout.as_ref().map_or(emulated_workers, Layout::threads);
        let budget = Arc::new(Budget::of(options, processes, workers.max(1)));
        Ok(Engine {
            processes,
            expected: postcard::to_stdvec(&loads.by_lp).expect("they are numbers"),
            loads: Loads { by_lp: Vec::new(), ..loads },
            layout,
            emulator,
            planner,
            options,
            budget,
            checkpoints,
            output: None,
            done: 0.0,
            samples: Samples::default(),
            has_told_of_resting: checkpoints.is_preparing(),
        })
    }

    /// An engine that gives `output` the records that the LPs of this process emit.
    pub fn with_output(self, output: Output) -> Self {
        Engine { output: Some(output), ..self }
    }

    /// The LPs of this process.
    pub fn lps(&self) -> Range<LpId> {
        self.layout.as_ref().map_or(0..self.loads.seams.len() as LpId, Layout::lps)
    }

    /// Fails unless there is room for the `bytes` that this process's LPs will take at least. Every process must call it.
    pub fn admit(&self, bytes: u64) -> Result<(), Failure> {
        if self.options.is_watched { self.budget.admit(self.processes, bytes) } else { Ok(()) }
    }

    /// Runs `model` up to `end`. It must be able to run any of its LPs on any process.
    pub fn run<M: Model>(
        &mut self,
        model: &M,
        end: Time,
        gauges: &Gauges,
    ) -> Result<(Outcome<M::State>, EngineReport), Failure> {
        let mut from = None;
        loop {
            match self.run_until_moved(model, end, gauges, from)? {
                Ran::Ended(outcome, report) => return Ok((outcome, report)),
                Ran::Moved(moved) => from = Some(moved),
            }
        }
    }

    /// For a `model` that holds what the [LPs](Engine::lps) of this process need, and no more. If they change, the caller
    /// builds the model for the new ones, and goes on `from` there.
    pub fn run_until_moved<M: Model>(
        &mut self,
        model: &M,
        end: Time,
        gauges: &Gauges,
        from: Option<MovedOf<M>>,
    ) -> Result<Ran<M::State, M::Event>, Failure> {
        let (processes, checkpoints, budget) = (self.processes, self.checkpoints, self.budget.clone());
        let is_watched = self.options.is_watched;
        let new_run = || if is_watched { Run::until(end).within(budget.clone()) } else { Run::until(end) };
        let run = self.output.iter().cloned().fold(new_run(), Run::with_output);
        let (mut samples, is_profiled) = (self.samples, self.options.profile);
        let execute = || self.execute(model, (&run, gauges), checkpoints, from);
        let ran = if is_profiled { profile::sampling(processes, &run, &mut samples, execute) } else { execute() };
        self.samples = samples;
        let outcome = match ran? {
            Ok(outcome) => outcome,
            Err(moved) => return Ok(Ran::Moved(moved)),
        };
        let mut profile = None;
        if is_profiled {
            // Counting would distort the times, so it gets a run of its own, in which no LP changes process.
            let expected = unpacked(&self.expected);
            let measured = Measured::new(model, &expected, &self.loads.seams);
            self.planner = None;
            self.layout.iter_mut().for_each(|layout| (layout.review_if_underused, layout.review_after) = (None, None));
            // No other command could go on from that one, so it is never saved.
            let counted = self.execute(&measured, (&new_run(), gauges), &Checkpoints::default(), None)?;
            let counted = counted.ok().expect("there is no planner");
            profile = Some(Profile::new(samples, &Measured::<M>::parallelism(&counted, processes)));
        }
        let statistics = outcome.statistics;
        let report = EngineReport {
            executor: if self.layout.is_some() || self.emulator.is_some() {
                Executor::Optimistic
            } else {
                Executor::Sequential
            },
            processes: processes.count(),
            busy_processes: self.layout.as_ref().map_or(1, Layout::busy),
            threads: self.layout.as_ref().map_or(1, Layout::threads),
            events_committed: statistics.events_committed,
            events_rolled_back: statistics.events_rolled_back,
            rollback_share: statistics.rollback_share(),
            gvt_rounds: statistics.gvt_rounds,
            rebalances: statistics.rebalances,
            wall_s: statistics.wall.as_secs_f64(),
            emulated: self.emulator.as_ref().map(Emulator::report),
            peak_memory_bytes: peak_memory(processes),
            profile,
        };
        Ok(Ran::Ended(outcome, report))
    }

    /// Up to the end, or else up to a move.
    fn execute<M: Model>(
        &mut self,
        model: &M,
        (run, gauges): (&Run, &Gauges),
        checkpoints: &Checkpoints,
        moved: Option<MovedOf<M>>,
    ) -> Result<Result<Outcome<M::State>, MovedOf<M>>, Failure> {
        let (processes, options, budget) = (self.processes, self.options, self.budget.clone());
        let machines = processes.share(&processes.machine());
        let (mut from, done) = match moved {
            Some(moved) => (Some(Paused::after_move(moved)), self.done),
            None => checkpoints.start(model, self.layout.as_ref(), processes, &budget)?,
        };
        let mut watch = Watch::new(run, gauges, &budget, options, (processes.index(), &machines), done);
        watch.notice = self.why_some_rest();
        let has_notice = watch.notice.is_some();
        self.planner.iter_mut().for_each(|planner| planner.cost = planner.planned.elapsed());
        loop {
            if let Some((planner, layout)) = self.planner.as_ref().zip(self.layout.as_mut()) {
                planner.review.schedule(layout, planner.planned.elapsed() - planner.cost);
            }
            let advance = || match (&self.layout, &mut self.emulator) {
                (Some(layout), _) => advance_optimistic(model, run, layout, processes, from),
                (_, Some(emulator)) => emulator.advance((model, run), &self.loads.seams, from),
                _ => advance_sequential(model, run, from),
            };
            let paused = match watch.during(checkpoints.alarms(), advance) {
                Ok(Progress::Finished(outcome)) => {
                    watch.notice.take().inspect(|notice| options.observer.notice(notice));
                    self.has_told_of_resting |= has_notice;
                    return Ok(Ok(outcome));
                }
                Ok(Progress::Paused(paused)) => Some(paused),
                // The state is lost, but the last checkpoint or the start of the run is still there to go on from.
                Err(Fault::OutOfMemory) => None,
                Err(fault) => return Err(fault.into()),
            };
            if paused.as_ref().is_none_or(Paused::lacks_memory) {
                options.control.request(Request::OutOfMemory);
                (options.release_memory)();
            }
            if let Some(request) = processes.share(&options.control.take()).into_iter().max().flatten() {
                let target = if request == Request::OutOfMemory { checkpoints.find_target(processes) } else { Ok(()) };
                let saved = target.and_then(|()| checkpoints.save(paused.as_ref(), (run, watch.done()), processes));
                let notice = self.after(request, saved)?;
                notice.filter(|_| processes.index() == 0).inspect(|notice| options.observer.notice(notice));
            }
            let paused = paused.expect("a run that has lost its state has stopped");
            let Some(layout) = self.review(&paused, run) else {
                from = Some(paused);
                continue;
            };
            self.done = watch.done();
            self.has_told_of_resting |= has_notice && watch.notice.is_none();
            let moved = paused.move_to(self.lps(), &layout, processes);
            self.layout = Some(layout);
            return Ok(Err(moved));
        }
    }

    /// A better layout, if there is one and memory to move to it. Every process must call it.
    fn review<M: Model>(&mut self, paused: &Paused<M>, run: &Run) -> Option<Layout> {
        let (processes, planner, old) = (self.processes, self.planner.as_mut()?, self.layout.as_ref()?);
        let (since, held) = (planner.planned.elapsed(), partition::memory::held_by(std::process::id()).unwrap_or(0));
        let all = processes.share(&(*run.pace.lock(), since - planner.cost, planner.cost, held));
        let (paces, cost) = (Vec::from_iter(all[..old.busy()].iter().map(|it| it.0)), all.iter().map(|it| it.2).max()?);
        if all[..old.busy()].iter().map(|it| it.3).sum::<u64>() > MOST_HELD {
            planner.review.keep(old.busy());
        }
        let busy = planner.review.judge(&paces, all[0].1, cost)?;
        if busy < old.busy() {
            let taken_over = all[busy..old.busy()].iter().map(|it| it.3).sum::<u64>() / busy as u64;
            let admitted = self.budget.admit(processes, if processes.index() < busy { taken_over } else { 0 });
            admitted.inspect_err(|_| planner.review.keep(old.busy())).ok()?;
        }
        let (planned, loads) = (Instant::now(), paused.loads(run, processes).by_lp(&unpacked(&self.expected)));
        let layout =
            planner.site.plan((processes, busy), self.loads.threads(self.options, busy), &loads, &self.loads.seams);
        // No claim covers a move, and it cannot stop halfway.
        let moves = layout.processes != old.processes
            && self.budget.admit(processes, paused.room_to_move(&layout, processes)).is_ok();
        moves.then(|| planner.planned = planned).map(|()| layout)
    }

    /// What the first process has yet to say about those without workers.
    fn why_some_rest(&self) -> Option<String> {
        let (busy, count) = (self.layout.as_ref()?.busy(), self.processes.count());
        (busy < count && self.processes.index() == 0 && !self.has_told_of_resting).then(|| {
            format!(
                "the run uses {busy} of its {count} processes, since it has too little parallelism or too few cores for \
                 more; --engine optimistic would use all"
            )
        })
    }

    /// What to say before the run goes on, or why it does not.
    fn after(&self, request: Request, saved: Result<Option<String>, Failure>) -> Result<Option<String>, Failure> {
        let unsaved = |failure: Failure| format!("no checkpoint could be written: {}", failure.message());
        let why = match request {
            // A run that cannot be saved is still better than none.
            Request::Period | Request::Save => {
                let notice = saved.map(|notice| notice.filter(|_| request == Request::Save));
                return Ok(notice.unwrap_or_else(|failure| Some(unsaved(failure) + "; the run goes on")));
            }
            Request::TimeLimit => "stopped ahead of the job's time limit".into(),
            Request::Cancel => "cancelled".into(),
            Request::Signal => "stopped by a signal".into(),
            Request::OutOfMemory => format!("the model has outgrown its memory; {}", self.budget.advice()),
        };
        let ending = if request == Request::OutOfMemory { Failure::Input } else { Failure::Stopped };
        Err(match saved {
            Ok(Some(saved)) => ending(format!("{why}. {saved}: go on with --resume")),
            Ok(None) => ending(why),
            Err(failure) => Failure::Input(format!("{why}, and {}", unsaved(failure))),
        })
    }
}
