//! Persistent sends under a plan, or in a live run.
//!
//! To buffer one, a copy of its data is sent. The program's request is then that of a dummy: an empty message that the
//! rank sends to itself and receives at once. A send to `MPI_PROC_NULL` would not do, since `MPI_Waitany` of MPICH
//! takes its request for inactive.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::Mutex;

use super::copy::SentCopy;
use super::sends;
use super::to_self::{self, dummy, receive_dummy};
use crate::abi::{PROC_NULL, Request, SUCCESS};
use crate::ffi::Pointer;
use crate::requests::Arguments;
use crate::{live, plan};

static SENDS: Mutex<BTreeMap<Request, Send>> = Mutex::new(BTreeMap::new());

type Requests = Pointer<Request>;

/// What a request does when it is started.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    AsGiven,
    Synchronous,
    Dummy,
}

struct Send {
    given: Arguments,
    /// The request that MPI made, once another stands in for it. It keeps the message's datatype and communicator
    /// alive if the program frees them: both MPIs count references.
    original: Option<Request>,
    is_standard: bool,
    form: Form,
}

impl Send {
    /// Prepares to be started as the `nth` standard send of a call. Gives the digest of the data.
    fn prepare(&mut self, request: Requests, nth: i32) -> Result<Option<u64>, c_int> {
        let copy = to_self::pack(self.given.data, self.given.count, self.given.datatype);
        let digest = copy.as_deref().filter(|_| plan::is_steered()).map(sends::digest);
        let form = match copy {
            _ if !self.is_standard => Form::AsGiven,
            _ if plan::waits_for_match(nth) => Form::Synchronous,
            Some(copy) => SentCopy::post(copy.into(), self.given).map(SentCopy::detach).map(|()| Form::Dummy)?,
            None => Form::AsGiven,
        };
        self.take_form(form, request);
        Ok(digest)
    }

    /// Replaces the program's inactive `request` by one of this `form`, unless it has that already.
    fn take_form(&mut self, form: Form, request: Requests) {
        if std::mem::replace(&mut self.form, form) == form {
            return;
        }
        let Arguments { data, count, datatype, peer, tag, comm } =
            if form == Form::Dummy { dummy() } else { self.given };
        let count = count as c_int;
        match self.original {
            None => self.original = Some(request.at(0)),
            Some(_) => _ = real!(Request_free(&mut request.at(0))),
        }
        match form {
            Form::Synchronous => real!(Ssend_init(data, count, datatype, peer, tag, comm, request)),
            Form::AsGiven | Form::Dummy => real!(Send_init(data, count, datatype, peer, tag, comm, request)),
        };
    }
}

/// Takes over a `request` that MPI has just made. It gets the form that nearly all its starts need, so that its handle
/// stays the same.
pub fn adopt(action: &str, given: Arguments, request: Requests) {
    if !plan::is_steered() && !live::is_on() || given.peer == PROC_NULL || given.count > c_int::MAX.into() {
        return;
    }
    let mut send = Send { given, original: None, is_standard: action == "send" || live::is_on(), form: Form::AsGiven };
    if send.is_standard {
        send.take_form(if plan::are_synchronous() { Form::Synchronous } else { Form::Dummy }, request);
    }
    SENDS.lock().unwrap().insert(request.at(0), send);
}

/// Starts requests of any datatype, in order. For each, the digest of the data that it sends is added to `digests`.
pub fn start(handles: &[Request], requests: Requests, digests: &mut Vec<Option<u64>>) -> c_int {
    let mut standard_sends = 0;
    for (index, handle) in handles.iter().enumerate() {
        if live::receives::start(*handle) {
            continue;
        }
        let (request, mut send) = (requests.offset(index), SENDS.lock().unwrap().remove(handle));
        let prepared = send.as_mut().map_or(Ok(None), |send| {
            standard_sends += i32::from(send.is_standard);
            send.prepare(request, standard_sends)
        });
        digests.extend(prepared);
        let result = prepared.err().unwrap_or_else(|| real!(Start(request)));
        if result == SUCCESS && send.as_ref().is_some_and(|send| send.form == Form::Dummy) {
            receive_dummy();
        }
        SENDS.lock().unwrap().extend(send.map(|send| (request.at(0), send)));
        if result != SUCCESS {
            return result;
        }
    }
    SUCCESS
}

/// Called when the program frees a request.
pub fn forget(handle: Request) {
    let send = SENDS.lock().unwrap().remove(&handle);
    send.and_then(|send| send.original).map(|mut original| real!(Request_free(&mut original)));
}
