//! The state of a rank that is being recorded, and the way into it from a call.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use crate::abi::{Comm, SUCCESS};
use crate::communicators::{Communicator, Communicators};
use crate::handles::ByHandle;
use crate::lines::Lines;
use crate::plan;
use crate::protocol::{ELAPSED, WAITED};
use crate::requests::{Requests, Transfer};
use crate::time::clock::Clock;
use crate::time::meter::{self, Shares};

/// Never locked while MPI may block.
static SESSION: Mutex<Option<Session>> = Mutex::new(None);
/// Whether there is a session.
static RECORDING: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The calls that MPI makes to itself, as for I/O, are not the program's.
    static INSIDE: Cell<bool> = const { Cell::new(false) };
}

pub struct Session {
    pub lines: Lines,
    pub communicators: Communicators,
    pub requests: Requests,
    /// What each persistent request does when started.
    pub persistent: ByHandle<Transfer>,
    /// For each message of a matched probe: the number of the request that receives it, and [`Lines::writes`] then.
    pub messages: ByHandle<(u32, u64)>,
    clock: Clock,
    /// The one that is being noted.
    function: &'static str,
}

fn lock() -> MutexGuard<'static, Option<Session>> {
    SESSION.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Session {
    pub fn begin(lines: Lines, communicators: Communicators) {
        let (requests, persistent, messages, function) = Default::default();
        let clock = Clock::new(meter::start());
        *lock() = Some(Session { lines, communicators, requests, persistent, messages, clock, function });
        RECORDING.store(true, Ordering::Release);
    }

    pub fn end() {
        RECORDING.store(false, Ordering::Release);
        let Some(Session { mut lines, clock, .. }) = lock().take() else { return };
        lines.text(ELAPSED).digits(clock.elapsed().as_nanos() as u64).end();
        lines.text(WAITED).digits(clock.waited_for_a_core.as_nanos() as u64).end();
        lines.begin("finalize").end();
        lines.close();
    }

    /// For what writes nothing, and counts as computing.
    pub fn with<T>(action: impl FnOnce(&mut Session) -> T) -> Option<T> {
        lock().as_mut().map(action)
    }

    pub fn unmodelled(&mut self) {
        self.lines.begin("unmodelled ").text(self.function).end();
    }

    /// If `comm` reaches outside the job, notes the call as unmodelled instead.
    pub fn communicator(&mut self, comm: Comm) -> Option<Arc<Communicator>> {
        let found = self.communicators.get(comm, &mut self.lines);
        if found.is_none() {
            self.unmodelled();
        }
        found
    }
}

/// A call of the program, while it is under way.
pub struct Call {
    function: &'static str,
    entered: Instant,
    /// Of the gap before it.
    shares: Option<Shares>,
    is_poll: bool,
}

impl Call {
    /// `None` if the call is only to be passed on.
    pub fn enter(function: &'static str) -> Option<Call> {
        let recorded = RECORDING.load(Ordering::Acquire) && !INSIDE.replace(true);
        recorded.then(Instant::now).map(|entered| Call {
            function,
            entered,
            shares: meter::stop(entered),
            is_poll: false,
        })
    }

    /// Marks a call that returns at once, whether it finds something or not.
    pub fn poll(self) -> Call {
        Call { is_poll: true, ..self }
    }

    /// In a steered run, lets `write` say what the call will wait for, since it may never return.
    #[inline]
    pub fn announce(self, write: impl FnOnce(&mut Session)) -> Call {
        if plan::is_steered() {
            Session::with(|session| {
                session.function = self.function;
                write(session);
                session.lines.flush();
            });
        }
        self
    }

    /// Lets `note` write the call, if it succeeded. What a failed one has done is not known. Returns `result`.
    pub fn leave(self, result: c_int, note: impl FnOnce(&mut Session)) -> c_int {
        self.leave_with(|session| if result == SUCCESS { note(session) } else { session.unmodelled() });
        result
    }

    pub fn leave_with(self, note: impl FnOnce(&mut Session)) {
        if let Some(session) = lock().as_mut() {
            self.before_noting(session);
            note(session);
            self.after_noting(session);
        }
        INSIDE.set(false);
    }

    fn before_noting(&self, session: &mut Session) {
        session.function = self.function;
        match session.clock.spent(self.entered, self.shares, self.is_poll) {
            Some(spent) => session.lines.spend(spent),
            // A rank's lines are one sequence, which cannot hold two calls at once.
            None => session.lines.begin("unmodelled MPI_THREAD_MULTIPLE").end(),
        }
    }

    fn after_noting(&self, session: &mut Session) {
        let is_in_vain = !session.lines.flush() && self.is_poll;
        if is_in_vain && plan::is_steered() && !session.clock.has_polled_in_vain() {
            session.lines.polling();
            session.lines.flush();
        }
        // Last, so that the recorder's own time is not computing.
        session.clock.resume(meter::start(), is_in_vain);
    }
}
