//! How other threads watch a run, and ask it to save itself or to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::time::Time;

/// Why a run pauses. Of several, the last one here counts; from `TimeLimit` on, the run stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Request {
    Period,
    Save,
    TimeLimit,
    Cancel,
    Signal,
    OutOfMemory,
}

/// A handle on a run. Its clones are handles on the same run, and any thread may use them.
#[derive(Clone, Debug, Default)]
pub struct Control {
    /// A bit for each request that has not been dealt with.
    pending: Arc<AtomicU8>,
}

impl Control {
    /// Ends the run soon, on all its processes, with [`Failure::Stopped`](crate::Failure::Stopped). If it has a
    /// checkpoint, it is saved first.
    pub fn cancel(&self) {
        self.request(Request::Cancel);
    }

    /// Saves the run soon, if it has a checkpoint, and lets it go on.
    pub fn save(&self) {
        self.request(Request::Save);
    }

    pub(super) fn request(&self, request: Request) {
        self.pending.fetch_or(1 << request as u8, Ordering::Relaxed);
    }

    pub(super) fn has_request(&self) -> bool {
        self.pending.load(Ordering::Relaxed) != 0
    }

    /// Clears all requests, and gives the one that counts.
    pub(super) fn take(&self) -> Option<Request> {
        use Request::*;
        let pending = self.pending.swap(0, Ordering::Relaxed);
        [OutOfMemory, Signal, Cancel, TimeLimit, Save, Period]
            .into_iter()
            .find(|&request| pending & 1 << request as u8 != 0)
    }
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    /// An estimate of the part that is done, from 0 to 1.
    pub done: f64,
    /// A simulated time that will not be rolled back.
    pub time: Time,
    /// Roughly those that the first process has handled.
    pub events: u64,
    /// The real time since the run started or was resumed.
    pub elapsed: Duration,
}

/// Is told about a run while it lasts, from a thread of the driver. By default it does nothing.
pub trait Observer: Send + Sync {
    /// Called on the first process many times a second, once the run has lasted a second.
    fn progress(&self, _status: Status) {}

    /// Something that the user should know, such as that the run is saved or stands still.
    fn notice(&self, _text: &str) {}

    /// The run has ended, in whatever way. Another may follow.
    fn finished(&self) {}
}

impl Observer for () {}
