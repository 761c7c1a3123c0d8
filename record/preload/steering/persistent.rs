//! Persistent sends under a plan.
//!
//! To buffer one, a copy travels, and its request is a decoy: an empty message that the rank sends to itself and receives
//! at once. One for the null peer would not do, as `MPI_Waitany` of MPICH takes that for inactive.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::slice::from_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::copy::{Message, SentCopy};
use super::sends;
use super::to_self::{self, decoy, receive_decoy};
use crate::abi::{Comm, Datatype, PROC_NULL, Request, SUCCESS};
use crate::ffi::{Buffer, Pointer};
use crate::plan;

static SENDS: Mutex<BTreeMap<Request, Send>> = Mutex::new(BTreeMap::new());

type Requests = Pointer<Request>;

/// What a request does when it is started.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    AsGiven,
    Synchronous,
    Decoy,
}

struct Send {
    message: Message,
    /// The request that MPI made, once another stands in for it. It keeps the message's datatype and communicator
    /// alive if the program frees them: both MPIs count references.
    original: Option<Request>,
    is_standard: bool,
    form: Form,
}

fn all() -> MutexGuard<'static, BTreeMap<Request, Send>> {
    SENDS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn free(mut request: Request) {
    let request = Pointer::to(from_mut(&mut request));
    real!("MPI_" Request_free(request: Requests));
}

impl Send {
    /// For a start as the `nth` standard send of a call. Gives the digest of the data.
    fn prepare(&mut self, request: Requests, nth: i32) -> Result<Option<u64>, c_int> {
        let copy = to_self::packed(self.message.content);
        let digest = copy.as_deref().map(sends::digest);
        let form = match copy {
            _ if !self.is_standard => Form::AsGiven,
            _ if plan::waits_for_match(nth) => Form::Synchronous,
            Some(copy) => SentCopy::post(copy, self.message).map(SentCopy::leave).map(|()| Form::Decoy)?,
            None => Form::AsGiven,
        };
        self.take_form(form, request);
        Ok(digest)
    }

    /// Replaces an inactive request that has another form.
    fn take_form(&mut self, form: Form, request: Requests) {
        if std::mem::replace(&mut self.form, form) == form {
            return;
        }
        let Message { content: (data, count, kind), to, tag, comm } =
            if form == Form::Decoy { decoy() } else { self.message };
        match self.original {
            None => self.original = Some(request.at(0)),
            Some(_) => free(request.at(0)),
        }
        match form {
            Form::Synchronous => real!("MPI_" Ssend_init(
                data: Buffer, count: c_int, kind: Datatype, to: c_int, tag: c_int, comm: Comm, request: Requests
            )),
            Form::AsGiven | Form::Decoy => real!("MPI_" Send_init(
                data: Buffer, count: c_int, kind: Datatype, to: c_int, tag: c_int, comm: Comm, request: Requests
            )),
        };
    }
}

/// Takes over a `request` that MPI has just made. It gets the form that nearly all its starts need, so that its handle
/// stays the same.
pub fn adopt(action: &str, message: Message, request: Requests) {
    if !plan::is_steered() || message.to == PROC_NULL {
        return;
    }
    let mut send = Send { message, original: None, is_standard: action == "send", form: Form::AsGiven };
    if send.is_standard {
        send.take_form(if plan::are_synchronous() { Form::Synchronous } else { Form::Decoy }, request);
    }
    all().insert(request.at(0), send);
}

/// Starts requests of any kind, in order. For each, `digests` gets that of the data which it sends.
pub fn start(handles: &[Request], requests: Requests, digests: &mut Vec<Option<u64>>) -> c_int {
    let mut standard_sends = 0;
    for (index, handle) in handles.iter().enumerate() {
        let (request, mut send) = (requests.offset(index), all().remove(handle));
        let prepared = send.as_mut().map_or(Ok(None), |send| {
            standard_sends += i32::from(send.is_standard);
            send.prepare(request, standard_sends)
        });
        digests.extend(prepared);
        let result = prepared.err().unwrap_or_else(|| real!("MPI_" Start(request: Requests)));
        if result == SUCCESS && send.as_ref().is_some_and(|send| send.form == Form::Decoy) {
            receive_decoy();
        }
        all().extend(send.map(|send| (request.at(0), send)));
        if result != SUCCESS {
            return result;
        }
    }
    SUCCESS
}

/// When the program frees a request.
pub fn forget(handle: Request) {
    let send = all().remove(&handle);
    send.and_then(|send| send.original).into_iter().for_each(free);
}
