//! Waits and tests, and the other ends of a request.

use std::collections::BTreeSet;
use std::ffi::c_int;

use super::statuses_or;
use crate::abi::{Request, SUCCESS, Status};
use crate::communicators::Communicator;
use crate::ffi::Pointer;
use crate::lines::Lines;
use crate::query;
use crate::requests::{Pending, Requests as Pendings, Started};
use crate::session::{Call, Session};
use crate::steering;

pub fn write_match(lines: &mut Lines, comm: &Communicator, status: Status) {
    if let Some(peer) = comm.peer(status.source) {
        lines.text("=").digits(peer).text(",").digits(status.tag as u32);
    }
}

impl Session {
    /// Writes no line for no request.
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

    /// Writes the end of a request that nothing waits for.
    fn abandon(&mut self, action: &str, started: Option<Started>) {
        if let Some(Started { number, .. }) = started {
            self.lines.begin(action).number(number).end();
            self.requests.release(number);
        }
    }

    /// What is left to write of a request that is complete, once a cancelled one is written.
    fn settle(&mut self, started: Option<Started>, cancelling: bool, status: Status) -> Option<(Started, Status)> {
        if cancelling && status.is_cancelled() {
            self.abandon("cancelled", started);
            return None;
        }
        Some((started?, status))
    }
}

/// Which of its requests a call has completed.
enum Outcome {
    /// With a flag, all or none.
    All(Option<Pointer<c_int>>),
    /// The one at this index, if that is not negative.
    Any(Pointer<c_int>),
    /// So many, at these indices.
    Several(Pointer<c_int>, Pointer<c_int>),
}

impl Outcome {
    fn count(&self, requests: usize) -> usize {
        match self {
            Outcome::All(Some(flag)) if flag.at(0) == 0 => 0,
            Outcome::All(_) => requests,
            Outcome::Any(index) => usize::from(index.at(0) >= 0),
            Outcome::Several(count, _) => count.at(0).max(0) as usize,
        }
    }

    /// The request that the status at `position` belongs to.
    fn index(&self, position: usize) -> usize {
        match self {
            Outcome::All(_) => position,
            Outcome::Any(indices) | Outcome::Several(_, indices) => indices.at(position) as usize,
        }
    }
}

/// Says for which requests a wait blocks. A cancelled one may or may not, so it is left out.
fn announce(session: &mut Session, outcome: &Outcome, handles: &[Request], requests: Pointer<Request>) {
    let number = |(index, &handle): (usize, &Request)| {
        let pending = session.requests.get(handle, requests.address(index))?;
        Some(pending.started.as_ref().filter(|_| !pending.cancelling).map(|started| started.number))
    };
    let mut numbers: Vec<_> = handles.iter().enumerate().filter_map(number).collect();
    let is_for_all = matches!(outcome, Outcome::All(_));
    let may_return_at_once = !is_for_all && numbers.contains(&None);
    let mut seen = BTreeSet::new();
    numbers.retain(|number| number.is_some_and(|number| seen.insert(number)));
    if !numbers.is_empty() && !may_return_at_once {
        let lines = session.lines.entering().begin(if is_for_all { "waitall" } else { "pending" });
        numbers.into_iter().flatten().fold(lines, Lines::number).end();
    }
}

/// The count, requests and statuses of a call.
type Arguments = (c_int, Pointer<Request>, Pointer<Status>);

/// A wait or a test, which frees what it completes.
fn complete(
    call: Call,
    action: &str,
    arguments: Arguments,
    outcome: Outcome,
    real: impl FnOnce(Statuses) -> c_int,
) -> c_int {
    conclude(call, action, arguments, Pendings::remove, outcome, real)
}

/// A poll that leaves its requests to a later wait, for which nothing is then left to write.
fn inspect(
    call: Call,
    action: &str,
    arguments: Arguments,
    outcome: Outcome,
    real: impl FnOnce(Statuses) -> c_int,
) -> c_int {
    conclude(call.poll(), action, arguments, Pendings::hollow_out, outcome, real)
}

/// `take` gives what is pending of a request that has turned out complete.
fn conclude(
    call: Call,
    action: &str,
    (count, requests, statuses): Arguments,
    take: impl Fn(&mut Pendings, Request, usize) -> Option<Pending>,
    outcome: Outcome,
    real: impl FnOnce(Pointer<Status>) -> c_int,
) -> c_int {
    // MPI overwrites the handles that it completes.
    let handles = requests.copied(count);
    let (mut one, mut many) = ([Status::default()], Vec::new());
    if handles.len() > 1 && !matches!(outcome, Outcome::Any(_)) {
        many.resize(handles.len(), Status::default());
    }
    let statuses = statuses_or(if many.is_empty() { &mut one } else { &mut many }, statuses);
    let call = call.announce(|session| {
        if action.starts_with("wait") {
            announce(session, &outcome, &handles, requests);
        }
    });
    let result = real(statuses);
    call.leave_with(|session| {
        if result != SUCCESS {
            return failed(session, &handles, requests);
        }
        let settle = |position| {
            let index = outcome.index(position);
            let pending = take(&mut session.requests, handles[index], requests.address(index))?;
            session.settle(pending.started, pending.cancelling, statuses.at(position))
        };
        let completed: Vec<_> = (0..outcome.count(handles.len())).filter_map(settle).collect();
        session.write_completed(action, completed);
    });
    result
}

/// MPI will give out again the handles that it has freed in spite of the error.
fn failed(session: &mut Session, handles: &[Request], requests: Pointer<Request>) {
    session.unmodelled();
    for (index, &handle) in handles.iter().enumerate().filter(|&(index, &handle)| requests.at(index) != handle) {
        let pending = session.requests.remove(handle, requests.address(index));
        session.abandon("free", pending.and_then(|pending| pending.started));
    }
}

fn free(call: Call, request: Pointer<Request>, real: impl FnOnce() -> c_int) -> c_int {
    request.copied(1).into_iter().for_each(steering::persistent::forget);
    let take = |session: &mut Session| {
        let handle = *request.copied(1).first()?;
        session.persistent.remove(&handle);
        session.requests.remove(handle, request.address(0))
    };
    let Some(Pending { started, cancelling, .. }) = Session::with(take).flatten() else {
        return call.leave(real(), |_| ());
    };
    let cancelled = cancelling && query::status(request.at(0)).is_some_and(|status| status.is_cancelled());
    call.leave(real(), |session| session.abandon(if cancelled { "cancelled" } else { "free" }, started))
}

type Requests = Pointer<Request>;
type Statuses = Pointer<Status>;
type Integers = Pointer<c_int>;

intercept! {
    Wait(request: Requests, status: Statuses) => |call, real| {
        complete(call, "wait", (1, request, status), Outcome::All(None), |status| real(request, status))
    };
    Test(request: Requests, flag: Integers, status: Statuses) => |call, real| {
        let real = |status| real(request, flag, status);
        complete(call.poll(), "test", (1, request, status), Outcome::All(Some(flag)), real)
    };
    Waitall(count: c_int, requests: Requests, statuses: Statuses) => |call, real| {
        let real = |statuses| real(count, requests, statuses);
        complete(call, "waitall", (count, requests, statuses), Outcome::All(None), real)
    };
    Testall(count: c_int, requests: Requests, flag: Integers, statuses: Statuses) => |call, real| {
        let real = |statuses| real(count, requests, flag, statuses);
        complete(call.poll(), "testall", (count, requests, statuses), Outcome::All(Some(flag)), real)
    };
    Waitany(count: c_int, requests: Requests, index: Integers, status: Statuses) => |call, real| {
        let real = |status| real(count, requests, index, status);
        complete(call, "waitany", (count, requests, status), Outcome::Any(index), real)
    };
    Testany(count: c_int, requests: Requests, index: Integers, flag: Integers, status: Statuses) => |call, real| {
        let real = |status| real(count, requests, index, flag, status);
        complete(call.poll(), "testany", (count, requests, status), Outcome::Any(index), real)
    };
    Waitsome(count: c_int, requests: Requests, done: Integers, indices: Integers, statuses: Statuses) => |call, real| {
        let real = |statuses| real(count, requests, done, indices, statuses);
        complete(call, "waitsome", (count, requests, statuses), Outcome::Several(done, indices), real)
    };
    Testsome(count: c_int, requests: Requests, done: Integers, indices: Integers, statuses: Statuses) => |call, real| {
        let real = |statuses| real(count, requests, done, indices, statuses);
        complete(call.poll(), "testsome", (count, requests, statuses), Outcome::Several(done, indices), real)
    };
    Request_get_status(request: Request, flag: Integers, status: Statuses) => |call, real| {
        let (mut handles, real) = ([request], |status| real(request, flag, status));
        inspect(call, "test", (1, Pointer::to(&mut handles), status), Outcome::All(Some(flag)), real)
    };
    Request_get_status_all(count: c_int, requests: Requests, flag: Integers, statuses: Statuses) => |call, real| {
        let real = |statuses| real(count, requests, flag, statuses);
        inspect(call, "testall", (count, requests, statuses), Outcome::All(Some(flag)), real)
    };
    Request_get_status_any(count: c_int, requests: Requests, index: Integers, flag: Integers, status: Statuses) =>
        |call, real| {
            let real = |status| real(count, requests, index, flag, status);
            inspect(call, "testany", (count, requests, status), Outcome::Any(index), real)
        };
    Request_get_status_some(count: c_int, requests: Requests, done: Integers, indices: Integers, statuses: Statuses) =>
        |call, real| {
            let real = |statuses| real(count, requests, done, indices, statuses);
            inspect(call, "testsome", (count, requests, statuses), Outcome::Several(done, indices), real)
        };
    Cancel(request: Requests) => |call, real| cancel(call, request, || real(request));
    Request_free(request: Requests) => |call, real| free(call, request, || real(request));
}

/// A forced wildcard stands for one that has matched, so it is too late to cancel it.
fn cancel(call: Call, request: Requests, real: impl FnOnce() -> c_int) -> c_int {
    let mut is_forced = false;
    let call = call.announce(|session| {
        session.lines.polling();
        let pending = request.copied(1).first().and_then(|&handle| session.requests.get(handle, request.address(0)));
        is_forced = pending.is_some_and(|pending| pending.is_forced);
    });
    while is_forced && query::status(request.at(0)).is_none() {}
    call.leave(real(), |session| {
        if let Some(pending) = session.requests.get(request.at(0), request.address(0)) {
            pending.cancelling = true;
        }
    })
}
