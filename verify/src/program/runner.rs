//! Runs the program under one plan, until it ends or cannot.

use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use pdes_core::Failure;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::command::Program;
use super::group::TICK;
use super::input::Input;
use super::journal::{Journal, State};
use super::live_run::{LiveRun, Setup};
use super::plan::Plan;
use super::run::Run;
use super::source::Sources;
use super::stop::{Stop, Witness};
use crate::Budget;
use crate::mpi::{Buffering, Finding, Trace};
use crate::search::{Effort, Options};
use crate::verdict::{OUT_OF_BUDGET, Verdict};

/// When all ranks have waited this long, their trace so far is checked for a deadlock.
const QUIET_TIME: Duration = Duration::from_millis(50);
/// How long a launcher gets to end once a rank has failed. Open MPI's sometimes hangs instead.
const LAUNCHER_GRACE: Duration = Duration::from_secs(2);
/// The time limit is divided by this for what may never end by itself: ranks that only poll, and the swarm on one trace.
const PARTS_OF_TIME: u32 = 10;

const LIVELOCK: &str = "livelock";
const OVERTAKEN: &str = "a wildcard has taken a message that was sent after a non-blocking collective, which not all \
    ranks had reached; such matchings are not explored";

/// What the verification of a program is doing.
pub enum Progress {
    /// The run with this number starts. The first is 1.
    Run(u64),
    /// A launcher starts a swarm.
    Swarm {
        /// The number of the latest run.
        after_run: u64,
    },
    /// The run or the swarm goes on. This comes many times a second.
    Waiting,
}

pub enum Ending {
    Exited(ExitStatus),
    /// A rank has failed, and the command goes on.
    Broken,
    /// Its trace shows that it cannot finish.
    Stuck,
    /// Its trace shows no deadlock, but nothing has happened for this long.
    Silent(Duration),
}

pub struct Runner<'a> {
    program: &'a Program,
    options: &'a Options,
    pub budget: Budget,
    pub sources: Sources,
    pub runs: u64,
    pub ranks: u32,
    input: Input,
    is_interrupted: Arc<AtomicBool>,
    /// Whether no command runs, so that a signal may end this process at once.
    is_idle: Arc<AtomicBool>,
    progress: &'a dyn Fn(Progress),
}

/// While it lives, a signal is only noted, since there is a command to end first.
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

impl<'a> Runner<'a> {
    pub fn new(
        program: &'a Program,
        options: &'a Options,
        progress: &'a dyn Fn(Progress),
    ) -> Result<Runner<'a>, Failure> {
        let (budget, input) = (options.budget(), Input::new());
        let (sources, runs, ranks, is_interrupted) = Default::default();
        let is_idle = Arc::new(AtomicBool::new(true));
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            signal_hook::flag::register_conditional_shutdown(signal, 3, Arc::clone(&is_idle))
                .and_then(|_| signal_hook::flag::register(signal, Arc::clone(&is_interrupted)))
                .map_err(Failure::input)?;
        }
        Ok(Runner { program, options, budget, sources, runs, ranks, input, is_interrupted, is_idle, progress })
    }

    pub fn buffering(&self) -> Buffering {
        self.options.buffering
    }

    /// Searches `trace` by the method that was asked for. A swarm would take all the time, so it gets only a part.
    pub fn decide(&self, trace: &Trace) -> Result<(Finding, Option<Effort>), Stop> {
        let time = self.options.time / PARTS_OF_TIME;
        if let Some(launcher) = &self.program.launcher {
            (self.progress)(Progress::Swarm { after_run: self.runs });
            let may_go_on = || self.may_go_on().inspect(|()| (self.progress)(Progress::Waiting));
            let _busy = Busy::new(&self.is_idle);
            let (finding, effort) = launcher.search(trace, time, self.options, &self.program.scratch, may_go_on)?;
            return Ok((finding, Some(effort)));
        }
        let part = Instant::now().checked_add(time).min(self.budget.deadline);
        let deadline = if self.options.is_swarm() { part } else { self.budget.deadline };
        Ok(self.options.decide(trace, Budget { deadline, ..self.budget }))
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
            (self.progress)(Progress::Run(self.runs));
            let mut live = Setup::new(self.program, &plan)?.start()?;
            let ending = self.watch(&mut live, &plan)?;
            live.check()?;
            let failure = self.failure(&live, &ending);
            let status = if let Ending::Exited(status) = ending { Some(status.to_string()) } else { None };
            let witness =
                |plan| Box::new(Witness { plan: Some(plan), command_status: status, output: live.group.last_output() });
            let (run, failure) = match (Run::read(&live, &plan, self.options), failure) {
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
            let plan = run.whole_plan();
            let verdict = match (failure.or_else(|| Some((LIVELOCK.into(), self.livelock(&run)?))), ending) {
                (Some((name, end)), _) => Verdict::fault(&name, (self.story(&run, &run.course.decisions, &plan), end)),
                (None, Ending::Silent(time)) => Verdict::not_found(&self.silence(&run.journals, time)),
                (None, Ending::Exited(_)) if !run.course.is_held_back => return Ok(run),
                (None, _) => Verdict::not_found(OVERTAKEN),
            };
            return Err(Stop::Ended(verdict.into(), witness(plan)));
        }
    }

    fn watch(&mut self, live: &mut LiveRun, plan: &Plan) -> Result<Ending, Stop> {
        let (mut changed, mut quiet_time, mut is_checked) = (Instant::now(), QUIET_TIME, false);
        let (mut counted, mut was_broken) = (Instant::now(), false);
        loop {
            let (has_grown, status) = live.look(&mut self.input);
            self.ranks = self.ranks.max(live.journals.len() as u32);
            let all = |is: fn(&Journal) -> bool| live.journals.iter().all(is);
            if let Some(status) = status {
                return Ok(Ending::Exited(status));
            } else if counted.elapsed() > LAUNCHER_GRACE {
                // Twice, since a rank may have finished after its file was read.
                let is_broken = live.failure().is_some() || live.has_lost_a_rank();
                if was_broken && is_broken {
                    return Ok(Ending::Broken);
                }
                (counted, was_broken) = (Instant::now(), is_broken);
            }
            if has_grown {
                (changed, is_checked) = (Instant::now(), false);
            } else if all(Journal::is_finished) || !all(|journal| journal.state != State::Running) {
                // The program's own code runs, and may take as long as it likes.
            } else if !is_checked && changed.elapsed() > quiet_time {
                // No file changed between two looks, so together they show the ranks as they all were at one moment.
                let is_stuck =
                    |run: Run| self.judge(&run).is_err() || run.waits_in_vain() || self.livelock(&run).is_some();
                let started = Instant::now();
                if Run::read(live, plan, self.options).is_ok_and(is_stuck) {
                    return Ok(Ending::Stuck);
                }
                (quiet_time, is_checked) = (QUIET_TIME.max(4 * started.elapsed()), true);
            } else if changed.elapsed() > self.options.time / PARTS_OF_TIME {
                return Ok(Ending::Silent(changed.elapsed()));
            }
            if live.journals.iter().map(Journal::memory).sum::<u64>() > self.budget.bytes {
                return Err(Stop::in_doubt(OUT_OF_BUDGET));
            }
            self.may_go_on()?;
            (self.progress)(Progress::Waiting);
            sleep(TICK);
        }
    }
}
