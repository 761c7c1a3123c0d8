//! What signals ask of a run that keeps checkpoints.

use std::io;
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
use signal_hook::iterator::Signals;

use super::control::{Control, Request};

/// Launchers may deliver one signal twice. An interrupt that comes later than this is the user's second.
const ECHO: Duration = Duration::from_secs(1);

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

/// From now on SIGUSR1 saves the run that `control` is of, and the other signals save and stop it.
pub fn listen(mut signals: Signals, control: Control) {
    std::thread::spawn(move || {
        let mut first_interrupt = None;
        for signal in &mut signals {
            if signal == SIGINT && first_interrupt.get_or_insert_with(Instant::now).elapsed() > ECHO {
                signal_hook::low_level::emulate_default_handler(signal).ok();
            }
            control.request(if signal == SIGUSR1 { Request::Save } else { Request::Signal });
        }
    });
}
