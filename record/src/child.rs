//! Runs the command to its end, also when this process is told to stop.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

/// The command's status as a shell gives it.
pub fn run(command: &mut Command) -> io::Result<u8> {
    let mut signals = Signals::new([SIGCHLD, SIGINT, SIGTERM, SIGUSR1, SIGUSR2])?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8);
        }
        // A terminal sends SIGINT to the command itself, and launchers take a second one as an order to hurry.
        for signal in signals.wait().filter(|signal| ![SIGCHLD, SIGINT].contains(signal)) {
            // The id is still the child's, since it has not been reaped.
            Signal::from_named_raw(signal).map(|signal| kill_process(Pid::from_child(&child), signal));
        }
    }
}
