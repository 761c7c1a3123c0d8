//! Work on a thread of its own, while the interpreter's other threads go on and Ctrl-C is heeded.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use pdes_core::Failure;
use pyo3::prelude::*;
use simulator::Control;

use crate::raised;

/// How often Python's handlers of signals get their turn.
const TICK: Duration = Duration::from_millis(50);
/// How long cancelled work is waited for. Work that is still reading its inputs ends by itself after that.
const PATIENCE: Duration = Duration::from_secs(1);
/// As much as the command's main thread has.
const STACK: usize = 8 << 20;

static LOADED_IN: OnceLock<u32> = OnceLock::new();

pub fn note_process() {
    LOADED_IN.get_or_init(std::process::id);
}

/// A fork has none of the threads of rayon's global pool, and would wait for them for ever.
fn with_live_pool<T: Send>(work: impl FnOnce() -> Result<T, Failure> + Send) -> Result<T, Failure> {
    if LOADED_IN.get() == Some(&std::process::id()) {
        return work();
    }
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK).build();
    pool.map_err(|error| Failure::Internal(error.to_string()))?.install(work)
}

/// If a handler of a signal raises an exception, `work` is cancelled. Work that `saves_itself` then is waited for.
pub fn run<T: Send + 'static>(
    py: Python,
    saves_itself: bool,
    work: impl FnOnce(Control) -> Result<T, Failure> + Send + 'static,
) -> PyResult<T> {
    let ((sender, receiver), control) = (channel(), Control::default());
    let (receiver, own) = (Mutex::new(receiver), control.clone());
    std::thread::Builder::new().stack_size(STACK).spawn(move || sender.send(with_live_pool(|| work(own))).ok())?;
    let wait = |time| py.detach(|| receiver.lock().expect("nothing panics under the lock").recv_timeout(time));
    loop {
        match wait(TICK) {
            Ok(result) => return result.map_err(raised),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(raised(Failure::Internal("the simulator has panicked; see its standard error".into())));
            }
            Err(RecvTimeoutError::Timeout) => py.check_signals().inspect_err(|_| {
                control.cancel();
                wait(if saves_itself { Duration::MAX } else { PATIENCE }).ok();
            })?,
        }
    }
}
