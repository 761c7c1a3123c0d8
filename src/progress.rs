//! Signs of life on standard error: a bar on a terminal, and in a log a line now and then.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use pdes_core::driver::{Observer, Status};
use pdes_core::time;
use units::{counted, duration};

/// The pause between lines doubles from the first to the longest, so a log stays short.
const FIRST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// Prints a line on standard error. That fails once the terminal is closed, and a run must still be able to save itself.
pub fn say(text: impl Display) {
    writeln!(io::stderr(), "pdes-sim: {text}").ok();
}

pub struct Progress {
    has_several_processes: bool,
    shown: Mutex<Shown>,
}

#[derive(Default)]
struct Shown {
    bar: Option<ProgressBar>,
    /// When the last line was printed, and how many have been.
    last_line: Duration,
    lines: u32,
}

impl Progress {
    pub fn new(processes: usize) -> Progress {
        Progress { has_several_processes: processes > 1, shown: Mutex::default() }
    }

    fn shown(&self) -> std::sync::MutexGuard<'_, Shown> {
        self.shown.lock().expect("nothing panics under the lock")
    }
}

impl Observer for Progress {
    fn progress(&self, Status { done, time, events, elapsed }: Status) {
        let (mut shown, whose) = (self.shown(), if self.has_several_processes { " in the first process" } else { "" });
        let status = format!("simulated {}, {}{whose}", duration(time::to_seconds(time)), counted(events, "event"));
        if io::stderr().is_terminal() {
            let template = "{bar:30} {percent:>3}% {elapsed} {wide_msg}";
            let style = || ProgressStyle::with_template(template).expect("the template is valid");
            let bar = shown.bar.get_or_insert_with(|| ProgressBar::new(1000).with_style(style()));
            bar.set_position((done * 1000.0) as u64);
            bar.set_message(status);
        } else if elapsed >= shown.last_line + (FIRST_PAUSE * (1 << shown.lines.min(8))).min(LONGEST_PAUSE) {
            // Messages that share links evenly can all end together, so 0% done would not mean that the end is far.
            let part = if done < 0.01 { "running".into() } else { format!("{:.0}%", done * 100.0) };
            say(format_args!("{part} after {} s: {status}", elapsed.as_secs()));
            (shown.last_line, shown.lines) = (elapsed, shown.lines + 1);
        }
    }

    fn notice(&self, text: &str) {
        self.shown().bar.as_ref().map_or_else(|| say(text), |bar| bar.suspend(|| say(text)));
    }

    fn finished(&self) {
        std::mem::take(&mut *self.shown()).bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
