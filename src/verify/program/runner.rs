//! Runs the program under one plan, until it ends or cannot.

use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use ::verify::Budget;
use ::verify::mpi::{Buffering, Finding, Place, Trace};
use indicatif::ProgressBar;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::group::TICK;
use super::input::Input;
use super::journal::{Journal, State};
use super::launch::{Job, Setup};
use super::plan::Plan;
use super::run::Run;
use super::source::Sources;
use super::stop::{Stop, Witness};
use crate::verify::swarm::Effort;
use crate::verify::verdict::{OUT_OF_BUDGET, Verdict};
use crate::verify::{Arguments, MethodName};
use pdes_core::Failure;

/// Ranks that have all waited this long are worth a look at their trace.
const LULL: Duration = Duration::from_millis(50);
/// For a launcher to end once a rank has failed. Open MPI's sometimes hangs instead.
const AFTERMATH: Duration = Duration::from_secs(2);
/// What may or may not end by itself gets one part: ranks that poll, or a swarm.
const PARTS_OF_TIME: u32 = 10;

const OVERTAKEN: &str = "a wildcard has taken a message that was sent after a non-blocking collective, which not all \
    ranks had reached; such matchings are not explored";

const MANY_RUNS: &str = "the program will now run many times, and each run does all that it does, such as writing \
    files; to stop, press Ctrl-C";

pub enum Ending {
    Exited(ExitStatus),
    /// A rank has failed, and the command goes on.
    Broken,
    /// Its trace shows that it cannot finish.
    Stuck,
    /// Its trace does not, but nothing happens.
    Silent(Duration),
}

pub struct Runner<'a> {
    arguments: &'a Arguments,
    pub budget: Budget,
    pub sources: Sources,
    pub runs: u64,
    pub ranks: u32,
    input: Input,
    is_interrupted: Arc<AtomicBool>,
    /// Whether there is no job, so that a signal may end this process at once.
    is_idle: Arc<AtomicBool>,
    progress: ProgressBar,
}

/// While it lives, a signal is only noted, since there is a job to end first.
struct Busy(Arc<AtomicBool>);

impl Busy {
    fn new(is_idle: &Arc<AtomicBool>) -> Busy {
        is_idle.store(false, Ordering::Relaxed);
        Busy(Arc::clone(is_idle))
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        self.progress.finish_and_clear();
    }
}

impl<'a> Runner<'a> {
    pub fn new(arguments: &'a Arguments) -> Result<Runner<'a>, Failure> {
        let (budget, input, progress) = (arguments.budget(), Input::new(), ProgressBar::new_spinner());
        let (sources, runs, ranks, is_interrupted) = Default::default();
        let is_idle = Arc::new(AtomicBool::new(true));
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_shutdown(signal, 3, Arc::clone(&is_idle))
                .and_then(|_| signal_hook::flag::register(signal, Arc::clone(&is_interrupted)))
                .map_err(Failure::input)?;
        }
        Ok(Runner { arguments, budget, sources, runs, ranks, input, is_interrupted, is_idle, progress })
    }

    pub fn buffering(&self) -> Buffering {
        self.arguments.buffering()
    }

    /// By the method that was asked for. A swarm would take all the time, so it gets a part.
    pub fn decide(&self, trace: &Trace) -> Result<(Finding, Option<Effort>), Stop> {
        let time = self.arguments.time / PARTS_OF_TIME;
        if let Some(launcher) = &self.arguments.program.launcher {
            self.progress.set_message(format!("swarm after run {}", self.runs));
            let may_go_on = || self.may_go_on().inspect(|()| self.progress.tick());
            let _busy = Busy::new(&self.is_idle);
            let (finding, effort) = launcher.search(trace, time, self.arguments, may_go_on)?;
            return Ok((finding, Some(effort)));
        }
        let is_swarm = matches!(self.arguments.method, MethodName::Swarm);
        let part = Instant::now().checked_add(time).min(self.budget.deadline);
        let deadline = if is_swarm { part } else { self.budget.deadline };
        Ok(self.arguments.decide(trace, Budget { deadline, ..self.budget }))
    }

    pub fn may_go_on(&self) -> Result<(), Stop> {
        match self.is_interrupted.load(Ordering::Relaxed) {
            true => Err(Stop::in_doubt("the search was interrupted")),
            false if self.budget.is_overdue() => Err(Stop::in_doubt(OUT_OF_BUDGET)),
            false => Ok(()),
        }
    }

    /// A run that finishes and is right, under as much of `plan` as MPI allows.
    pub fn run(&mut self, mut plan: Plan) -> Result<Run, Stop> {
        let _busy = Busy::new(&self.is_idle);
        loop {
            self.may_go_on()?;
            self.runs += 1;
            if self.runs == 2 {
                self.progress.suspend(|| eprintln!("note: {MANY_RUNS}"));
            }
            self.progress.set_message(format!("run {}", self.runs));
            let mut job = Setup::new(&self.arguments.program, &plan)?.start()?;
            let ending = self.watch(&mut job, &plan)?;
            job.check()?;
            let failure = self.failure(&job, &ending);
            let status = if let Ending::Exited(status) = ending { Some(status.to_string()) } else { None };
            let witness =
                |plan| Some(Box::new(Witness { plan, status: status.clone(), output: job.group.last_output() }));
            let (run, failure) = match (Run::read(&job, &plan, self.arguments), failure) {
                (Ok(run), failure) => (run, failure),
                // A call with bad arguments leaves a bad line, and a rank that dies early leaves none.
                (Err(_), Some((name, end))) => {
                    return Err(Stop::Ended(Verdict::fault(&name, (Vec::new(), end)).into(), witness(plan)));
                }
                (Err(refusal), None) => return Err(refusal.into()),
            };
            self.judge(&run)?;

            // A forced wildcard has waited in vain, or has let a message by that it would have taken.
            let forced = plan.sources.len();
            if run.course.is_held_back || matches!(ending, Ending::Stuck | Ending::Silent(_)) {
                plan.sources.retain(|turn, source| run.taken.get(turn) == Some(source));
            }
            if plan.sources.len() < forced {
                continue;
            }
            let verdict = match (failure, ending) {
                (Some((name, end)), _) => {
                    let locate = |place: Place| self.sources.name(&run.call(place).site);
                    Verdict::fault(&name, (run.trace.tell_decisions(&run.course.decisions, &locate), end))
                }
                (None, Ending::Silent(time)) => Verdict::not_found(&self.silence(&run.journals, time)),
                (None, Ending::Exited(_)) if !run.course.is_held_back => return Ok(run),
                (None, _) => Verdict::not_found(OVERTAKEN),
            };
            return Err(Stop::Ended(verdict.into(), witness(run.plan_for(run.course.matches()))));
        }
    }

    fn watch(&mut self, job: &mut Job, plan: &Plan) -> Result<Ending, Stop> {
        let (mut changed, mut lull, mut is_checked) = (Instant::now(), LULL, false);
        let (mut counted, mut was_broken) = (Instant::now(), false);
        loop {
            let (has_grown, status) = job.look(&mut self.input);
            self.ranks = self.ranks.max(job.journals.len() as u32);
            let all = |is: fn(&Journal) -> bool| job.journals.iter().all(is);
            if let Some(status) = status {
                return Ok(Ending::Exited(status));
            } else if counted.elapsed() > AFTERMATH {
                // Twice, since a rank may have finished after its file was read.
                let is_broken = job.failure().is_some() || job.has_lost_a_rank();
                if was_broken && is_broken {
                    return Ok(Ending::Broken);
                }
                (counted, was_broken) = (Instant::now(), is_broken);
            }
            if has_grown {
                (changed, is_checked) = (Instant::now(), false);
            } else if all(Journal::is_finished) || !all(|journal| journal.state != State::Running) {
                // The program's own code runs, and may take as long as it likes.
            } else if !is_checked && changed.elapsed() > lull {
                // The files did not change between two looks, so there was a moment at which all of them held.
                let is_stuck = |run: Run| self.judge(&run).is_err() || run.waits_in_vain(plan);
                let started = Instant::now();
                if Run::read(job, plan, self.arguments).is_ok_and(is_stuck) {
                    return Ok(Ending::Stuck);
                }
                (lull, is_checked) = (LULL.max(4 * started.elapsed()), true);
            } else if changed.elapsed() > self.arguments.time / PARTS_OF_TIME {
                return Ok(Ending::Silent(changed.elapsed()));
            }
            if job.journals.iter().map(Journal::memory).sum::<u64>() > self.budget.bytes {
                return Err(Stop::in_doubt(OUT_OF_BUDGET));
            }
            self.may_go_on()?;
            self.progress.tick();
            sleep(TICK);
        }
    }
}
