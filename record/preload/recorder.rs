//! The state of a rank that is being recorded, and the steps by which a call of MPI is written.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::abi::{Comm, Request, SUCCESS};
use crate::communicators::{Communicator, Communicators, Window};
use crate::ffi::Pointer;
use crate::handles::ByHandle;
use crate::lines::Lines;
use crate::open_file::{File, OpenFile};
use crate::protocol::{ELAPSED, WAITED};
use crate::requests::{RequestTable, Started, Transfer};
use crate::threads::{self, Gap, Post, Posted, Threads, Turn};
use crate::time::clock::Clock;
use crate::time::meter::{self, Shares};
use crate::{live, plan};

/// It is never locked while MPI may block.
static RECORDER: Mutex<Option<Recorder>> = Mutex::new(None);
/// Whether there is a recorder.
static RECORDING: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Whether this thread is inside MPI. The calls that MPI makes to itself, as for I/O, are not recorded.
    static INSIDE: Cell<bool> = const { Cell::new(false) };
}

pub struct Recorder {
    pub lines: Lines,
    pub communicators: Communicators,
    pub requests: RequestTable,
    /// What each persistent request does when started.
    pub persistent: ByHandle<Transfer>,
    /// The line of each persistent collective, without its request.
    pub prepared: ByHandle<String>,
    pub windows: ByHandle<Window>,
    pub files: BTreeMap<File, OpenFile>,
    pub threads: Threads<Recorder>,
    /// For each message of a matched probe: the number of the request that receives it, and [`Lines::writes`] then.
    pub messages: ByHandle<(u32, u64)>,
    clock: Clock,
    /// The name of the function that is being written.
    function: &'static str,
}

impl Recorder {
    pub fn begin(lines: Lines, communicators: Communicators) {
        let (requests, persistent, prepared, windows, files, messages, function) = Default::default();
        let (clock, threads) = (Clock::new(meter::start()), Threads::new());
        *RECORDER.lock().unwrap() = Some(Recorder {
            lines,
            communicators,
            requests,
            persistent,
            prepared,
            windows,
            files,
            threads,
            messages,
            clock,
            function,
        });
        RECORDING.store(true, Ordering::Release);
    }

    pub fn end() {
        RECORDING.store(false, Ordering::Release);
        let Some(Recorder { mut lines, clock, .. }) = RECORDER.lock().unwrap().take() else { return };
        if live::is_on() {
            live::clock::stop(&mut lines);
            lines.begin("finalize").end();
            lines.flush();
            return live::end();
        }
        lines.text(ELAPSED).digits(clock.elapsed().as_nanos() as u64).end();
        lines.text(WAITED).digits(clock.waited_for_a_core.as_nanos() as u64).end();
        lines.begin("finalize").end();
        lines.close();
    }

    /// Runs `action` if the rank is being recorded. Its time counts as computing, unless a [`Call`] is under way.
    pub fn with<T>(action: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        RECORDER.lock().unwrap().as_mut().map(action)
    }

    pub fn unmodelled(&mut self) {
        self.lines.begin("unmodelled ").text(self.function).end();
    }

    /// If `comm` reaches outside the job, writes the call as unmodelled instead.
    pub fn communicator(&mut self, comm: Comm) -> Option<Arc<Communicator>> {
        let found = self.communicators.get(comm, &mut self.lines);
        if found.is_none() {
            self.unmodelled();
        }
        found
    }

    /// The same, but a call on an intercommunicator is unmodelled too.
    pub fn intracommunicator(&mut self, comm: Comm) -> Option<Arc<Communicator>> {
        let found = self.communicator(comm)?;
        if found.remote.is_some() {
            self.unmodelled();
            return None;
        }
        Some(found)
    }

    /// Begins the line of a collective, up to the number of its communicator.
    pub fn begin_collective(&mut self, action: &str, comm: u32, blocks: bool) -> &mut Lines {
        self.refuse_if_overtaken();
        self.lines.begin(if blocks { "" } else { "i" }).text(action).number(comm)
    }

    /// Ends the line of a call. Unless that `blocks`, its last field is a new request.
    pub fn end_call(&mut self, blocks: bool) -> Option<Started> {
        let number = (!blocks).then(|| self.requests.number());
        number.into_iter().fold(&mut self.lines, Lines::number).end();
        number.map(|number| Started { number, wildcard: None })
    }

    /// Notes what the program's new `request` stands for.
    pub fn keep(&mut self, request: Pointer<Request>, started: Option<Started>) {
        self.requests.insert(request.at(0), request.address(0), started);
    }

    /// For a call that other ranks wait for. If it stood after the lines that another thread has written meanwhile,
    /// those could wait in turn for these ranks.
    pub fn refuse_if_overtaken(&mut self) {
        if mem::take(&mut self.threads.is_overtaken) {
            self.refuse_threads();
        }
    }

    /// For a call that makes a communicator, and perhaps `waits` for the other members. Communicators are recognised
    /// by their order, and only calls that wait keep two threads to the same order on all ranks.
    pub fn refuse_if_unordered(&mut self, waits: bool) {
        let (thread, last) = (self.threads.writer, self.threads.last_maker);
        self.threads.last_maker = Some((thread, waits));
        if last.is_some_and(|(other, waited)| other != thread && !(waited && waits)) {
            self.refuse_threads();
        }
    }

    fn refuse_threads(&mut self) {
        self.lines.begin("unmodelled MPI_THREAD_MULTIPLE").end();
    }

    /// Writes the non-blocking form of the call that another thread is blocked in, if that is still to be done.
    fn post_for_other_thread(&mut self) {
        let Some(Post { gap, function, write }) = self.threads.unwritten.take() else { return };
        self.note_overlap();
        self.note_gap(&gap, false);
        self.clock.resume(gap.entered.max(self.clock.resumed), false);
        self.function = function;
        let posted = write(self);
        self.threads.waiting.insert(gap.thread, posted);
    }

    fn note_overlap(&mut self) {
        if !mem::replace(&mut self.threads.have_overlapped, true) {
            self.lines.begin("overlap").end();
        }
    }

    fn note_gap(&mut self, gap: &Gap, is_poll: bool) {
        if gap.thread > 0 && !mem::replace(&mut self.threads.are_several, true) {
            self.lines.begin("threads").end();
        }
        // The gap is empty if another thread's call has returned since this one began.
        let entered = gap.entered.max(self.clock.resumed);
        let spent = self.clock.spent(entered, gap.shares, self.threads.uncovered(gap), is_poll).unwrap_or_default();
        self.threads.recorded += spent.computing + spent.sleeping;
        self.lines.spend(spent);
    }

    /// Writes what comes before the lines of a thread's call, which has returned.
    #[inline(never)]
    fn take_turn(&mut self, gap: &Gap, is_poll: bool, is_overtaken: bool) {
        (self.threads.writer, self.threads.is_overtaken) = (gap.thread, false);
        self.threads.unwritten.take_if(|post| post.gap.thread == gap.thread);
        self.post_for_other_thread();
        if is_overtaken {
            self.note_overlap();
        }
        self.threads.posted = self.threads.waiting.remove(&gap.thread);
        if self.threads.posted.is_none() {
            self.note_gap(gap, is_poll);
        }
        self.threads.is_overtaken = is_overtaken;
    }
}

/// A call of the program, while it is under way.
pub struct Call {
    function: &'static str,
    entered: Instant,
    /// How the time since the previous call was spent.
    shares: Option<Shares>,
    is_poll: bool,
    is_unmodelled: bool,
    /// Whether the time before it has been written.
    is_timed: bool,
    /// Only if threads may call MPI at the same time.
    turn: Option<Box<Turn>>,
}

impl Call {
    /// `None` if the call is only to be passed on.
    pub fn enter(function: &'static str) -> Option<Call> {
        let recorded = RECORDING.load(Ordering::Acquire) && !INSIDE.replace(true);
        let entered = recorded.then(Instant::now)?;
        let shares = meter::stop(entered);
        if live::is_on() {
            live::admit(function);
        }
        let turn = threads::are_free().then(|| Turn::begin(entered, shares));
        Some(Call { function, entered, shares, is_poll: false, is_unmodelled: false, is_timed: false, turn })
    }

    /// Marks a call that is written as unmodelled, whatever it does.
    pub fn unmodelled(self) -> Call {
        Call { is_unmodelled: true, ..self }
    }

    /// Whether other threads may be in MPI meanwhile.
    pub fn is_threaded(&self) -> bool {
        self.turn.is_some()
    }

    /// Keeps other threads from posting, until the call is written or is about to block.
    #[inline]
    pub fn hold(&mut self) {
        self.turn.as_deref_mut().map(Turn::hold);
    }

    pub fn release(&mut self) {
        self.turn.as_deref_mut().map(Turn::release);
    }

    /// Marks a call that posts something, and does not block.
    #[inline]
    pub fn in_order(mut self) -> Call {
        self.hold();
        self
    }

    /// Says how to `write` the non-blocking form of the call, in case another thread comes in between.
    #[inline]
    pub fn will_block(&mut self, write: impl FnOnce(&mut Recorder) -> Posted + Send + 'static) {
        if let Some(turn) = &mut self.turn {
            turn.hold();
            Recorder::with(|recorder| {
                recorder.threads.is_overtaken = false;
                recorder.post_for_other_thread();
                recorder.lines.flush();
                recorder.threads.unwritten =
                    Some(Post { gap: turn.gap, function: self.function, write: Box::new(write) });
            });
            turn.release();
        }
    }

    /// Marks a call that returns at once, whether it finds something or not.
    pub fn poll(self) -> Call {
        Call { is_poll: true, ..self }
    }

    /// In a steered run, lets `write` say beforehand what the call will wait for, since it may never return.
    #[inline]
    pub fn announce(self, write: impl FnOnce(&mut Recorder)) -> Call {
        if plan::is_steered() {
            Recorder::with(|recorder| {
                recorder.function = self.function;
                write(recorder);
                recorder.lines.flush();
            });
        }
        self
    }

    /// In a live run, lets `write` tell the simulator of the call before it is made. `None` in any other run.
    #[inline]
    pub fn tell<T>(&mut self, write: impl FnOnce(&mut Recorder) -> T) -> Option<T> {
        live::is_on().then_some(())?;
        Recorder::with(|recorder| {
            self.note_time_before(recorder, false);
            let told = write(recorder);
            recorder.lines.flush();
            told
        })
    }

    /// Lets `note` write the call, and returns `result`. A call that failed is unmodelled, since its effect is unknown.
    pub fn leave(self, result: c_int, note: impl FnOnce(&mut Recorder)) -> c_int {
        let is_modelled = result == SUCCESS && !self.is_unmodelled;
        self.leave_with(|recorder| if is_modelled { note(recorder) } else { recorder.unmodelled() });
        result
    }

    pub fn leave_with(mut self, note: impl FnOnce(&mut Recorder)) {
        let is_overtaken = self.turn.as_deref_mut().is_some_and(Turn::hold);
        if let Some(recorder) = RECORDER.lock().unwrap().as_mut() {
            self.note_time_before(recorder, is_overtaken);
            note(recorder);
            self.flush_and_resume(recorder);
        }
        INSIDE.set(false);
    }

    fn note_time_before(&mut self, recorder: &mut Recorder, is_overtaken: bool) {
        // A recording leaves out the loop around polls, but a live run simulates it.
        let may_drop = self.is_poll && !live::is_on();
        match &self.turn {
            _ if mem::replace(&mut self.is_timed, true) => {}
            Some(turn) => recorder.take_turn(&turn.gap, may_drop, is_overtaken),
            None => match recorder.clock.spent(self.entered, self.shares, Duration::ZERO, may_drop) {
                Some(spent) => recorder.lines.spend(spent),
                // Threads overlap in a steered run, or although the program has said that they would not.
                None => recorder.refuse_threads(),
            },
        }
        recorder.function = self.function;
    }

    fn flush_and_resume(&self, recorder: &mut Recorder) {
        let has_written = recorder.lines.flush();
        let is_empty_poll = !has_written && self.is_poll;
        self.turn.as_ref().inspect(|turn| turn.end(&recorder.threads, has_written));
        if live::is_on() {
            live::dismiss(&mut recorder.lines);
        }
        // This comes last, so that the recorder's own time does not count as computing.
        recorder.clock.resume(meter::start(), is_empty_poll);
    }
}
