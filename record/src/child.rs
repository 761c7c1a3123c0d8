//! Runs the command to its end, also when this process is told to stop.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::Mutex;

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGCHLD, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::Signals;

/// Lets another thread end the command.
#[derive(Default)]
pub struct Stopper(Mutex<Option<Pid>>);

impl Stopper {
    /// Sends it SIGTERM, if it runs.
    pub fn stop(&self) {
        // The id is still the child's, since that is only reaped under this lock.
        self.0.lock().expect("nothing panics under it").map(|child| kill_process(child, Signal::TERM));
    }
}

/// Runs `command` to its end, and gives its status as a shell does. SIGTERM, SIGUSR1 and SIGUSR2 are passed on to it.
pub fn run(command: &mut Command, stopper: &Stopper) -> io::Result<u8> {
    let mut signals = Signals::new([SIGCHLD, SIGINT, SIGTERM, SIGUSR1, SIGUSR2])?;
    let mut child = command.spawn()?;
    loop {
        let status = {
            let mut running = stopper.0.lock().expect("nothing panics under it");
            let status = child.try_wait()?;
            *running = status.is_none().then(|| Pid::from_child(&child));
            status
        };
        if let Some(status) = status {
            return Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8);
        }
        // A terminal sends SIGINT to the command itself, and launchers take a second one as an order to hurry.
        for signal in signals.wait().filter(|signal| ![SIGCHLD, SIGINT].contains(signal)) {
            // The id is still the child's, since it has not been reaped.
            Signal::from_named_raw(signal).map(|signal| kill_process(Pid::from_child(&child), signal));
        }
    }
}
