//! What signals ask of a run that keeps checkpoints.

use std::io;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
use signal_hook::iterator::Signals;

/// Launchers may deliver one signal twice. An interrupt that comes later than this is the user's second.
const ECHO: Duration = Duration::from_secs(1);

/// Why a run pauses. Of several, the last one here counts; from `TimeLimit` on, the run stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Wish {
    Period,
    Save,
    TimeLimit,
    Stop,
    OutOfMemory,
}

/// A bit for each wish that has not been dealt with.
static WISHES: AtomicU8 = AtomicU8::new(0);

impl Wish {
    pub fn make(self) {
        WISHES.fetch_or(1 << self as u8, Ordering::Relaxed);
    }

    pub fn is_any_made() -> bool {
        WISHES.load(Ordering::Relaxed) != 0
    }

    pub fn take() -> Option<Wish> {
        let made = WISHES.swap(0, Ordering::Relaxed);
        let all = [Wish::OutOfMemory, Wish::Stop, Wish::TimeLimit, Wish::Save, Wish::Period];
        all.into_iter().find(|&wish| made & 1 << wish as u8 != 0)
    }
}

/// SIGHUP is among them unless it is ignored: a run under `nohup` is meant to outlive its terminal.
pub fn heeded() -> impl Iterator<Item = i32> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let is_hangup_heeded = ignored.unwrap_or(0) & 1 << (SIGHUP - 1) == 0;
    [SIGUSR1, SIGUSR2, SIGINT, SIGTERM, SIGXCPU].into_iter().chain(is_hangup_heeded.then_some(SIGHUP))
}

/// From now on the signals are kept for [`listen`] instead of ending the process.
pub fn catch() -> io::Result<Signals> {
    Signals::new(heeded())
}

/// Turns the signals into wishes.
pub fn listen(mut signals: Signals) {
    std::thread::spawn(move || {
        let mut first_interrupt = None;
        for signal in &mut signals {
            if signal == SIGINT && first_interrupt.get_or_insert_with(Instant::now).elapsed() > ECHO {
                signal_hook::low_level::emulate_default_handler(signal).ok();
            }
            if signal == SIGUSR1 { Wish::Save } else { Wish::Stop }.make();
        }
    });
}
