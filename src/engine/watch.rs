//! The thread beside a run: it shows signs of life, says where the run is stuck, and passes wishes on.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use pdes_core::time::{self, Time};
use pdes_core::{Awaited, LpId, Position, Run};

use super::checkpoints::Alarms;
use super::memory::Budget;
use super::signals::Wish;
use crate::failure;
use crate::summary::{counted, duration};

const TICK: Duration = Duration::from_millis(20);
/// The pause between lines doubles from the first to the longest, so a log stays short.
const FIRST_LINE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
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
    /// This process, and the machine of each.
    process: usize,
    machines: &'a [String],
    done_before: f64,
    started: Instant,
    bar: Option<ProgressBar>,
    /// When the next line is due, and the pause before it.
    line: (Duration, Duration),
    /// The simulated time, since when it has been so, and after how long that is reported.
    standing: (Time, Instant, Duration),
}

impl<'a> Watch<'a> {
    pub fn new(
        run: &'a Run,
        gauges: &'a Gauges,
        budget: &'a Budget,
        (process, machines): (usize, &'a [String]),
        done_before: f64,
    ) -> Self {
        let (started, line) = (Instant::now(), (FIRST_LINE, FIRST_LINE));
        Watch {
            run,
            gauges,
            budget,
            process,
            machines,
            done_before,
            started,
            bar: None,
            line,
            standing: (0, started, PATIENCE),
        }
    }

    pub fn done(&self) -> f64 {
        (self.gauges.done)(self.run, self.done_before).min(1.0)
    }

    /// Watches while `simulate` runs.
    pub fn during<T>(&mut self, mut alarms: Alarms, simulate: impl FnOnce() -> T) -> T {
        let (running, ended) = channel::<()>();
        self.standing.1 = Instant::now();
        if Wish::is_any_made() {
            self.run.interrupt();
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
                        self.budget.watch(self.run);
                    }
                    alarms.ring();
                    if Wish::is_any_made() {
                        self.run.interrupt();
                    }
                    self.look_for_standstill();
                    if self.process == 0 {
                        self.show_progress();
                    }
                }
            });
            let _running = running;
            simulate()
        })
    }

    pub fn say(&self, text: &str) {
        let print = || failure::say(text);
        self.bar.as_ref().map_or_else(print, |bar| bar.suspend(print));
    }

    fn show_progress(&mut self) {
        let (elapsed, run) = (self.started.elapsed(), self.run);
        let whose = if self.machines.len() > 1 { " in the first process" } else { "" };
        let status = || {
            format!("simulated {}, {}{whose}", duration(time::to_seconds(run.time())), counted(run.events(), "event"))
        };
        if std::io::stderr().is_terminal() && elapsed > 10 * TICK {
            let style = || {
                ProgressStyle::with_template("{bar:30} {percent:>3}% {elapsed} {wide_msg}")
                    .expect("the template is valid")
            };
            let done = self.done();
            let bar = self.bar.get_or_insert_with(|| ProgressBar::new(1000).with_style(style()));
            bar.set_position((done * 1000.0) as u64);
            bar.set_message(status());
        } else if elapsed >= self.line.0 {
            // Messages that share links evenly can all end together, so nothing done does not mean that little is.
            let percent = self.done() * 100.0;
            let part = if percent < 1.0 { "running".into() } else { format!("{percent:.0}%") };
            self.say(&format!("{part} after {} s: {}", elapsed.as_secs(), status()));
            let pause = (self.line.1 * 2).min(LONGEST_PAUSE);
            self.line = (elapsed + pause, pause);
        }
    }

    fn look_for_standstill(&mut self) {
        let Position { time, hops, lp, awaited } = self.run.position();
        let (known, since, patience) = self.standing;
        if time != known {
            self.standing = (time, Instant::now(), PATIENCE);
        } else if since.elapsed() >= patience {
            self.standing.2 *= 2;
            let name = |process: usize| format!("process {process} on {}", self.machines[process]);
            // Of those that only wait for the first process, one speaks: the first may be the one that hangs.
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
            self.say(&format!("no progress for {seconds} s: the run stands at simulated {time}, in {place}{waiting}"));
        }
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
