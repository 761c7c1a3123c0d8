//! Waits and tests whose outcome a plan or a simulator decides, and not MPI.

use std::ffi::c_int;

use crate::abi::{Request, SUCCESS, Status, UNDEFINED};
use crate::ffi::Pointer;
use crate::lines::Lines;
use crate::live::{self, receives};
use crate::protocol::question::{LOCAL_REQUEST, Question, Quorum, Subject};
use crate::recorder::{Call, Recorder};
use crate::steering::{self, outcomes, wait_until};
use crate::{plan, query};
use Outcome::{All, Any, One, Several};

type Requests = Pointer<Request>;
type Integers = Pointer<c_int>;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Blocks, and frees the requests that it completes.
    Wait,
    /// Returns at once, and frees the requests that it completes.
    Test,
    /// Returns at once, and leaves its requests to a later wait, for which nothing is then left to write.
    Peek,
}

/// Which of its requests a call has completed.
pub enum Outcome {
    /// Its only request, unless it has a flag and that is 0.
    One(Option<Integers>),
    /// All of them, unless it has a flag and that is 0.
    All(Option<Integers>),
    /// The one at this index, if that is not negative. A test also has a flag.
    Any(Integers, Option<Integers>),
    /// As many as the first pointer says, at the indices behind the second.
    Several(Integers, Integers),
}

impl Outcome {
    pub fn count(&self, requests: usize) -> usize {
        match self {
            One(Some(flag)) | All(Some(flag)) if flag.at(0) == 0 => 0,
            One(_) | All(_) => requests,
            Any(index, _) => usize::from(index.at(0) >= 0),
            Several(count, _) => count.at(0).max(0) as usize,
        }
    }

    /// The request that the status at `position` belongs to.
    pub fn index(&self, position: usize) -> usize {
        match self {
            One(_) | All(_) => position,
            Any(indices, _) | Several(_, indices) => indices.at(position) as usize,
        }
    }

    fn quorum(&self) -> Quorum {
        match self {
            One(_) | All(_) => Quorum::All,
            Any(..) => Quorum::Any,
            Several(..) => Quorum::Some,
        }
    }

    /// Whether the call can end in only one way.
    pub fn is_plain_wait(&self, mode: Mode) -> bool {
        mode == Mode::Wait && self.quorum() == Quorum::All
    }

    /// Ends the call in MPI's place: it completes the `chosen` requests, or else fails.
    pub fn give(&self, chosen: Option<&[usize]>, mode: Mode, requests: Requests, statuses: Pointer<Status>) -> c_int {
        if let One(Some(flag)) | All(Some(flag)) | Any(_, Some(flag)) = self {
            flag.set(chosen.is_some().into());
        }
        let chosen = chosen.unwrap_or_default();
        match self {
            One(_) | All(_) => {}
            Any(index, _) => index.set(chosen.first().map_or(UNDEFINED, |&index| index as c_int)),
            Several(count, indices) => {
                count.set(chosen.len() as c_int);
                chosen.iter().enumerate().for_each(|(position, &index)| indices.offset(position).set(index as c_int));
            }
        }
        let results = (0..).zip(chosen).map(|(at, &index)| finish(requests.offset(index), statuses.offset(at), mode));
        results.fold(SUCCESS, |first, result| if first == SUCCESS { result } else { first })
    }
}

fn finish(request: Requests, status: Pointer<Status>, mode: Mode) -> c_int {
    receives::wait(request, status, mode != Mode::Peek).unwrap_or_else(|| {
        if mode != Mode::Peek {
            return steering::wait(request, status);
        }
        wait_until(|| query::status(request.at(0)).map(|found| status.set(found)).is_some());
        SUCCESS
    })
}

/// The number of each request that is still to be waited for, and the positions of those that end whatever other ranks
/// do, such as one to `MPI_PROC_NULL`.
fn survey(recorder: &mut Recorder, handles: &[Request], requests: Requests) -> (Vec<Option<u32>>, Vec<usize>) {
    let mut local = Vec::new();
    let number = |(index, &handle): (usize, &Request)| {
        let pending = recorder.requests.get(handle, requests.address(index))?;
        let number = pending.started.as_ref().filter(|_| !pending.cancelling).map(|started| started.number);
        local.extend(number.is_none().then_some(index));
        number
    };
    (handles.iter().enumerate().map(number).collect(), local)
}

/// The positions of the requests that a call is to complete, or `Some(None)` if it is to fail. `None` leaves it to MPI.
#[inline]
pub fn decide(
    call: &mut Call,
    mode: Mode,
    outcome: &Outcome,
    handles: &[Request],
    requests: Requests,
) -> Option<Option<Vec<usize>>> {
    if live::is_on() {
        call.tell(|recorder| by_simulator(recorder, (mode, outcome), handles, requests))?
    } else if plan::is_steered() && !outcome.is_plain_wait(mode) {
        by_plan((mode, outcome), handles, requests)
    } else {
        None
    }
}

fn by_simulator(
    recorder: &mut Recorder,
    (mode, outcome): (Mode, &Outcome),
    handles: &[Request],
    requests: Requests,
) -> Option<Option<Vec<usize>>> {
    let ((numbers, mut local), quorum) = (survey(recorder, handles, requests), outcome.quorum());
    let (all, has_numbers) = (|| (0..handles.len()).collect(), numbers.iter().any(Option::is_some));
    if !has_numbers && local.is_empty() {
        return None;
    } else if outcome.is_plain_wait(mode) && has_numbers {
        numbers.into_iter().flatten().fold(recorder.lines.begin("waitall"), Lines::number).end();
        return Some(Some(all()));
    } else if quorum == Quorum::All && !has_numbers {
        return Some(Some(all()));
    } else if quorum != Quorum::All && !local.is_empty() {
        local.truncate(if quorum == Quorum::Any { 1 } else { usize::MAX });
        return Some(Some(local));
    }
    let question = Question { blocks: mode == Mode::Wait, subject: Subject::Requests(quorum, numbers) };
    let found = live::answer(&mut recorder.lines, question);
    Some(found.map(|found| if quorum == Quorum::All { all() } else { found.iter().map(|&at| at as usize).collect() }))
}

fn by_plan((mode, outcome): (Mode, &Outcome), handles: &[Request], requests: Requests) -> Option<Option<Vec<usize>>> {
    let ((mut numbers, local), quorum) = (Recorder::with(|it| survey(it, handles, requests))?, outcome.quorum());
    if quorum != Quorum::All {
        local.iter().for_each(|&index| numbers[index] = Some(LOCAL_REQUEST));
    }
    let open = Vec::from_iter((0..handles.len()).filter(|&index| numbers[index].is_some()));
    if open.is_empty() {
        return None;
    }
    let is_complete = |index: usize| query::status(handles[index]).is_some();
    let question = Question { blocks: mode == Mode::Wait, subject: Subject::Requests(quorum, numbers) };
    let decision = match quorum {
        Quorum::All => outcomes::decide(question, &[0], |_| (0..handles.len()).all(is_complete)),
        _ => outcomes::decide(question, &open, is_complete),
    };
    Some(decision.map(|decision| {
        let positions = decision.note();
        if quorum != Quorum::All && positions.iter().all(|position| local.contains(position)) {
            // A success ends its gap, and these requests have no line that would.
            Recorder::with(|recorder| recorder.lines.begin("compute").number(0u64).end());
        }
        if quorum == Quorum::All { (0..handles.len()).collect() } else { positions }
    }))
}
