//! The calls that end a request: waits, tests, `MPI_Cancel` and `MPI_Request_free`.

use std::collections::BTreeSet;
use std::ffi::c_int;

use super::answers::Mode::{Peek, Test, Wait};
use super::answers::Outcome::{All, Any, One, Several};
use super::answers::{self, Mode, Outcome};
use super::statuses_or;
use crate::abi::{Request, SUCCESS, Status};
use crate::communicators::Communicator;
use crate::ffi::Pointer;
use crate::lines::Lines;
use crate::live::receives;
use crate::protocol::live::Remark;
use crate::recorder::{Call, Recorder};
use crate::requests::{Pending, RequestTable, Started};
use crate::{live, query, steering};

type Requests = Pointer<Request>;
type Statuses = Pointer<Status>;
type Integers = Pointer<c_int>;

/// Writes the source and the tag that a wildcard has matched.
pub fn write_match(lines: &mut Lines, comm: &Communicator, status: Status) {
    if let Some(peer) = comm.peer(status.source) {
        lines.text("=").digits(peer).text(",").digits(status.tag as u32);
    }
}

impl Recorder {
    /// Writes one line for all `completed` requests, if there are any.
    pub fn write_completed(&mut self, action: &str, completed: impl IntoIterator<Item = (Started, Status)>) {
        let mut completed = completed.into_iter().peekable();
        if completed.peek().is_none() {
            return;
        }
        self.lines.begin(action);
        for (Started { number, wildcard }, status) in completed {
            self.lines.number(number);
            if let Some(comm) = wildcard {
                write_match(&mut self.lines, &comm, status);
            }
            self.requests.release(number);
        }
        self.lines.end();
    }

    /// If another thread has written the non-blocking form of the present call, writes its wait and says so.
    #[inline]
    pub fn wait_if_posted(&mut self, status: Status) -> bool {
        let Some(posted) = self.threads.posted.take() else { return false };
        self.write_completed("waitall", posted.into_iter().flatten().map(|started| (started, status)));
        true
    }

    /// The request of a handle that MPI has not freed yet. MPI may have freed an earlier one with the same handle, in a
    /// call of another thread that is still to be written.
    fn live_request(&mut self, handle: Request, address: usize) -> Option<&mut Pending> {
        let find = if self.threads.are_several { RequestTable::newest } else { RequestTable::get };
        find(&mut self.requests, handle, address)
    }

    /// Ties requests to the variables of the present call, so that it finds them again once MPI has freed their handles.
    fn claim(&mut self, handles: &[Request], requests: Requests) {
        for (index, &handle) in handles.iter().enumerate() {
            if let Some(pending) = self.live_request(handle, requests.address(index)) {
                pending.address = requests.address(index);
            }
        }
    }

    /// Writes the end of a request that nothing waits for.
    fn write_abandoned(&mut self, action: &str, started: Option<Started>) {
        if let Some(Started { number, .. }) = started {
            self.lines.begin(action).number(number).end();
            self.requests.release(number);
        }
    }
}

/// Says for which requests a wait blocks. One that is being cancelled may or may not block it, so it is left out.
fn announce_wait(recorder: &mut Recorder, outcome: &Outcome, handles: &[Request], requests: Requests) {
    let number = |(index, &handle): (usize, &Request)| {
        let pending = recorder.requests.get(handle, requests.address(index))?;
        Some(pending.started.as_ref().filter(|_| !pending.cancelling).map(|started| started.number))
    };
    let mut numbers: Vec<_> = handles.iter().enumerate().filter_map(number).collect();
    let is_for_all = matches!(outcome, One(_) | All(_));
    let may_return_at_once = !is_for_all && numbers.contains(&None);
    let mut seen = BTreeSet::new();
    numbers.retain(|number| number.is_some_and(|number| seen.insert(number)));
    if !numbers.is_empty() && !may_return_at_once {
        let lines = recorder.lines.entering().begin(if is_for_all { "waitall" } else { "pending" });
        numbers.into_iter().flatten().fold(lines, Lines::number).end();
    }
}

/// Runs a call that completes some of `count` requests. `real` is given the statuses to fill.
fn complete(
    call: Call,
    mode: Mode,
    outcome: Outcome,
    (count, requests, statuses): (c_int, Requests, Statuses),
    real: impl FnOnce(Statuses) -> c_int,
) -> c_int {
    let (wait, test) = match outcome {
        One(_) => ("wait", "test"),
        All(_) => ("waitall", "testall"),
        Any(..) => ("waitany", "testany"),
        Several(..) => ("waitsome", "testsome"),
    };
    // MPI overwrites the handles that it completes.
    let handles = requests.copied(count);
    if call.is_threaded() {
        Recorder::with(|recorder| recorder.claim(&handles, requests));
    }
    let (mut one, mut many) = ([Status::default()], Vec::new());
    if handles.len() > 1 && !matches!(outcome, Any(..)) {
        many.resize(handles.len(), Status::default());
    }
    let statuses = statuses_or(if many.is_empty() { &mut one } else { &mut many }, statuses);
    let mut call = match mode {
        Wait => call.announce(|recorder| announce_wait(recorder, &outcome, &handles, requests)),
        Test | Peek => call.poll(),
    };
    let result = match answers::decide(&mut call, mode, &outcome, &handles, requests) {
        Some(chosen) => outcome.give(chosen.as_deref(), mode, requests, statuses),
        None => real(statuses),
    };
    call.leave_with(|recorder| {
        if result != SUCCESS {
            return write_failure(recorder, &handles, requests);
        }
        let take = if mode == Peek { RequestTable::take_started } else { RequestTable::remove };
        let unless_cancelled = |position| {
            let index = outcome.index(position);
            let pending = take(&mut recorder.requests, handles[index], requests.address(index))?;
            let status = statuses.at(position);
            if pending.cancelling && status.is_cancelled() {
                recorder.write_abandoned("cancelled", pending.started);
                return None;
            }
            Some((pending.started?, status))
        };
        let completed: Vec<_> = (0..outcome.count(handles.len())).filter_map(unless_cancelled).collect();
        if live::is_on() && outcome.is_plain_wait(mode) {
            // The simulator has been told of it.
            return completed.iter().for_each(|(started, _)| recorder.requests.release(started.number));
        }
        recorder.write_completed(if mode == Wait { wait } else { test }, completed);
    });
    result
}

/// A call that fails may still have freed some requests. They are ended here, since MPI will reuse their handles.
fn write_failure(recorder: &mut Recorder, handles: &[Request], requests: Requests) {
    recorder.unmodelled();
    for (index, &handle) in handles.iter().enumerate().filter(|&(index, &handle)| requests.at(index) != handle) {
        let pending = recorder.requests.remove(handle, requests.address(index));
        recorder.write_abandoned("free", pending.and_then(|pending| pending.started));
    }
}

fn free(call: Call, request: Requests, real: impl FnOnce() -> c_int) -> c_int {
    request.copied(1).into_iter().for_each(steering::persistent::forget);
    request.copied(1).into_iter().filter(|_| live::is_on()).for_each(receives::forget);
    let take = |recorder: &mut Recorder| {
        let handle = *request.copied(1).first()?;
        recorder.persistent.remove(&handle);
        recorder.prepared.remove(&handle);
        recorder.claim(&[handle], request);
        recorder.requests.remove(handle, request.address(0))
    };
    let Some(Pending { started, cancelling, .. }) = Recorder::with(take).flatten() else {
        return call.leave(real(), |_| ());
    };
    let cancelled = cancelling && (live::is_on() || query::status(request.at(0)).is_some_and(|it| it.is_cancelled()));
    call.leave(real(), |recorder| recorder.write_abandoned(if cancelled { "cancelled" } else { "free" }, started))
}

intercept! {
    Wait(request: Requests, status: Statuses) => |call, real|
        complete(call, Wait, One(None), (1, request, status), |status| real(request, status));
    Test(request: Requests, flag: Integers, status: Statuses) => |call, real|
        complete(call, Test, One(Some(flag)), (1, request, status), |status| real(request, flag, status));
    Request_get_status(request: Request, flag: Integers, status: Statuses) => |call, real| {
        let mut list = [request];
        complete(call, Peek, One(Some(flag)), (1, Pointer::to(&mut list), status), |status| real(request, flag, status))
    };

    Waitall(count: c_int, list: Requests, status: Statuses) => |call, real|
        complete(call, Wait, All(None), (count, list, status), |status| real(count, list, status));
    Testall(count: c_int, list: Requests, flag: Integers, status: Statuses) => |call, real|
        complete(call, Test, All(Some(flag)), (count, list, status), |status| real(count, list, flag, status));
    Request_get_status_all(count: c_int, list: Requests, flag: Integers, status: Statuses) => |call, real|
        complete(call, Peek, All(Some(flag)), (count, list, status), |status| real(count, list, flag, status));

    Waitany(count: c_int, list: Requests, at: Integers, status: Statuses) => |call, real|
        complete(call, Wait, Any(at, None), (count, list, status), |status| real(count, list, at, status));
    Testany(count: c_int, list: Requests, at: Integers, flag: Integers, status: Statuses) => |call, real|
        complete(call, Test, Any(at, Some(flag)), (count, list, status), |status| real(count, list, at, flag, status));
    Request_get_status_any(count: c_int, list: Requests, at: Integers, flag: Integers, status: Statuses) => |call, real|
        complete(call, Peek, Any(at, Some(flag)), (count, list, status), |status| real(count, list, at, flag, status));

    Waitsome(count: c_int, list: Requests, done: Integers, at: Integers, status: Statuses) => |call, real|
        complete(call, Wait, Several(done, at), (count, list, status), |status| real(count, list, done, at, status));
    Testsome(count: c_int, list: Requests, done: Integers, at: Integers, status: Statuses) => |call, real|
        complete(call, Test, Several(done, at), (count, list, status), |status| real(count, list, done, at, status));
    Request_get_status_some(
        count: c_int, list: Requests, done: Integers, at: Integers, status: Statuses
    ) => |call, real|
        complete(call, Peek, Several(done, at), (count, list, status), |status| real(count, list, done, at, status));

    Cancel(request: Requests) => |call, real| cancel(call, request, || real(request));
    Request_free(request: Requests) => |call, real| free(call, request, || real(request));
}

/// A wildcard whose source the plan has chosen must match. So this waits until it has, and the cancellation then fails.
fn cancel(mut call: Call, request: Requests, real: impl FnOnce() -> c_int) -> c_int {
    if call.tell(|recorder| cancel_in_simulation(recorder, request)).is_some() {
        return call.leave(SUCCESS, |_| ());
    }
    let mut is_forced = false;
    let call = call.announce(|recorder| {
        recorder.lines.unforced();
        let pending = request.copied(1).first().and_then(|&handle| recorder.requests.get(handle, request.address(0)));
        is_forced = pending.is_some_and(|pending| pending.is_forced);
    });
    while is_forced && query::status(request.at(0)).is_none() {}
    // This comes first, since another thread's wait for the request may return before this call does.
    Recorder::with(|recorder| {
        let handle = *request.copied(1).first()?;
        recorder.live_request(handle, request.address(0)).map(|pending| pending.cancelling = true)
    });
    call.leave(real(), |_| ())
}

/// Only a receive that the simulator has not matched is cancelled.
fn cancel_in_simulation(recorder: &mut Recorder, request: Requests) -> Option<()> {
    let handle = *request.copied(1).first()?;
    let pending = recorder.requests.get(handle, request.address(0)).filter(|pending| !pending.cancelling)?;
    live::ask(&mut recorder.lines, &Remark::Cancel(pending.started.as_ref()?.number)).found?;
    pending.cancelling = true;
    receives::cancel(handle);
    Some(())
}
