//! The thread beside a run: it reports progress, says where the run is stuck, and passes requests on.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use units::{counted, duration};

use super::checkpoints::Alarms;
use super::{Budget, Execution, Status};
use crate::time::{self, Time};
use crate::{Awaited, LpId, Position, Run};

const TICK: Duration = Duration::from_millis(20);
/// A shorter run reports no progress, and so never pays for the estimate of its work.
const FIRST_REPORT: Duration = Duration::from_secs(1);
/// Simulated time that stands still for this long is reported, and again whenever that has doubled.
const PATIENCE: Duration = Duration::from_secs(20);

/// What the watcher knows of a model.
pub struct Gauges<'a> {
    /// How far a run is, from 0 to 1, given how far it was when it was resumed.
    pub done: &'a (dyn Fn(&Run, f64) -> f64 + Sync),
    /// What an LP stands for.
    pub name: &'a (dyn Fn(LpId) -> String + Sync),
}

pub struct Watch<'a> {
    run: &'a Run,
    gauges: &'a Gauges<'a>,
    budget: &'a Budget,
    options: &'a Execution,
    /// This process, and the machine of each.
    process: usize,
    machines: &'a [String],
    done_before: f64,
    started: Instant,
    /// The simulated time, since when it has been so, and after how long that is reported.
    standing: (Time, Instant, Duration),
    /// What to say with the first report of progress.
    pub notice: Option<String>,
}

impl<'a> Watch<'a> {
    pub fn new(
        run: &'a Run,
        gauges: &'a Gauges,
        budget: &'a Budget,
        options: &'a Execution,
        (process, machines): (usize, &'a [String]),
        done_before: f64,
    ) -> Self {
        let started = Instant::now();
        let standing = (0, started, PATIENCE);
        Watch { run, gauges, budget, options, process, machines, done_before, started, standing, notice: None }
    }

    pub fn done(&self) -> f64 {
        (self.gauges.done)(self.run, self.done_before).min(1.0)
    }

    /// Watches while `simulate` runs.
    pub fn during<T>(&mut self, mut alarms: Alarms, simulate: impl FnOnce() -> T) -> T {
        let (running, ended) = channel::<()>();
        self.standing.1 = Instant::now();
        let control = &self.options.control;
        if control.has_request() {
            self.run.interrupt();
        }
        if !self.options.is_watched {
            return simulate();
        }
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut ticks = 0;
                let pause =
                    |alarms: &Alarms| alarms.next().map_or(TICK, |at| TICK.min(at.duration_since(Instant::now())));
                while ended.recv_timeout(pause(&alarms)) == Err(RecvTimeoutError::Timeout) {
                    ticks += 1;
                    // Each process reads the figures of all on its machine.
                    if ticks % self.budget.sharers() == 0 {
                        self.budget.watch(self.run, control);
                    }
                    alarms.ring(control);
                    if control.has_request() {
                        self.run.interrupt();
                    }
                    self.look_for_standstill();
                    let elapsed = self.started.elapsed();
                    if self.process == 0 && elapsed >= FIRST_REPORT {
                        self.notice.take().inspect(|notice| self.options.observer.notice(notice));
                        let (done, time, events) = (self.done(), self.run.time(), self.run.events());
                        self.options.observer.progress(Status { done, time, events, elapsed });
                    }
                }
            });
            let _running = running;
            simulate()
        })
    }

    fn look_for_standstill(&mut self) {
        let Position { time, hops, lp, awaited } = self.run.position();
        let (known, since, patience) = self.standing;
        if time != known {
            self.standing = (time, Instant::now(), PATIENCE);
        } else if since.elapsed() >= patience {
            self.standing.2 *= 2;
            let name = |process: usize| format!("process {process} on {}", self.machines[process]);
            // Of the processes that only wait for a new GVT, just one reports it. Some must, since the first process
            // may be the one that hangs.
            let waiting = match awaited {
                Some(Awaited::Report(other)) => format!("; {} waits for {}", name(self.process), name(other)),
                Some(Awaited::Verdict(other)) if self.process == 1 => {
                    format!("; {} has no word from {}", name(1), name(other))
                }
                _ if self.process == 0 => String::new(),
                _ => return,
            };
            let (seconds, time) = (since.elapsed().as_secs(), duration(time::to_seconds(time)));
            let place = format!("{}, after {} without delay", (self.gauges.name)(lp), counted(hops, "hop"));
            self.options.observer.notice(&format!(
                "no progress for {seconds} s: the run stands at simulated {time}, in {place}{waiting}"
            ));
        }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.options.observer.finished();
    }
}
