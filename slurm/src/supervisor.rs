//! Ends a Slurm step when one of its tasks dies.
//!
//! By default `srun` leaves the other tasks running, and they would wait for the dead one until the allocation
//! runs out. So each task is two processes: one works, and whichever outlives the other cancels the step.

use std::io;
use std::process::{Command, ExitCode, Stdio};

use pdes_core::driver::signals::heeded;
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::iterator::Signals;

/// Set for the process that works.
const SUPERVISED: &str = "PDES_SIM_SUPERVISED";

/// In the task that `srun` started, runs this program again and gives its status. In that second process, `None`.
pub fn supervise(step: String, tell: fn(&str)) -> Option<io::Result<ExitCode>> {
    if std::env::var_os(SUPERVISED).is_some() {
        std::thread::spawn(move || {
            // The supervisor holds the other end, and writes nothing.
            io::copy(&mut io::stdin(), &mut io::sink()).ok();
            cancel(&step, "its supervising process has died", tell);
            std::process::abort();
        });
        return None;
    }
    Some(run_again(&step, tell))
}

fn run_again(step: &str, tell: fn(&str)) -> io::Result<ExitCode> {
    let (program, mut signals) = (pdes_core::Program::own()?, Signals::new(heeded())?);
    let mut worker =
        Command::new(program.path).args(program.arguments).env(SUPERVISED, "1").stdin(Stdio::piped()).spawn()?;
    let _open_until_this_process_dies = worker.stdin.take();
    let id = Pid::from_child(&worker);
    // Signals are passed on, and the worker decides what they mean. It may get the same ones from Slurm too.
    std::thread::spawn(move || {
        signals.forever().filter_map(Signal::from_named_raw).for_each(|signal| _ = kill_process(id, signal));
    });
    let status = worker.wait()?;
    if status.code().is_none() {
        cancel(step, &status.to_string(), tell);
    }
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

fn cancel(step: &str, cause: &str, tell: fn(&str)) {
    tell(&format!("a task has failed ({cause}); ending step {step}"));
    if let Err(error) = Command::new("scancel").args(["--signal=KILL", step]).status() {
        tell(&format!("cannot run scancel ({error}); `srun --kill-on-bad-exit` does without it"));
    }
}
