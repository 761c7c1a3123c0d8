//! Keeps to the time limit in the phases that cannot look at a clock, such as reading a trace.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// A search that notices the deadline itself has this long to stop and to say how far it came.
const GRACE: Duration = Duration::from_millis(750);

/// Does `work`. If that takes clearly longer than `time`, another thread calls `give_up`.
pub fn limit<T>(time: Duration, give_up: impl FnOnce() + Send, work: impl FnOnce() -> T) -> T {
    // Nothing is sent: the channel closes when the work ends.
    let (working, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if ended.recv_timeout(time.saturating_add(GRACE)) == Err(RecvTimeoutError::Timeout) {
                give_up();
            }
        });
        let _working = working;
        work()
    })
}
