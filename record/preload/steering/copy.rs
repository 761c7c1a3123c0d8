//! Buffers a send by sending a copy of its data. MPI's own buffered mode would need a buffer of a known size, and the
//! program may be using that mode itself.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::mem;
use std::sync::{Arc, LazyLock, Mutex};

use crate::abi::{Comm, Datatype, PACKED, Request, SUCCESS, Status, predefined};
use crate::ffi::{Buffer, Pointer};
use crate::live;
use crate::requests::Arguments;

/// The copies that are under way while the program goes on.
static DETACHED: Mutex<VecDeque<SentCopy>> = Mutex::new(VecDeque::new());

pub struct SentCopy {
    request: Request,
    comm: Comm,
    /// MPI reads it until the request is complete.
    _copy: Arc<Vec<u8>>,
}

impl SentCopy {
    /// Starts to send `copy` as packed data, which a receive of any type accepts. Unless the run is live, it is
    /// complete only once it is matched.
    pub fn post(copy: Arc<Vec<u8>>, Arguments { peer, tag, comm, .. }: Arguments) -> Result<SentCopy, c_int> {
        static TYPE: LazyLock<Datatype> = LazyLock::new(|| predefined(PACKED));
        let (mut request, data, size) = (Request::default(), copy.as_ptr(), copy.len() as c_int);
        let result = if live::is_on() {
            live::note_copy(copy.len());
            real!(Isend(data, size, *TYPE, peer, tag, comm, &mut request))
        } else {
            real!(Issend(data, size, *TYPE, peer, tag, comm, &mut request))
        };
        match result {
            SUCCESS => Ok(SentCopy { request, comm, _copy: copy }),
            error => Err(error),
        }
    }

    pub fn wait(mut self) {
        real!(Wait(&mut self.request, &mut Status::default()));
    }

    fn has_arrived(&mut self) -> bool {
        let mut flag: c_int = 0;
        real!(Test(&mut self.request, &mut flag, &mut Status::default()));
        flag != 0
    }

    /// Leaves it under way, with nothing waiting for it.
    pub fn detach(self) {
        DETACHED.lock().unwrap().push_back(self);
        tend();
    }
}

/// Tests two of the detached copies, so that those which have arrived do not pile up. Gives whether any is left.
pub fn tend() -> bool {
    let mut detached = DETACHED.lock().unwrap();
    for _ in 0..detached.len().min(2) {
        let waiting = detached.pop_front().and_then(|mut copy| (!copy.has_arrived()).then_some(copy));
        detached.extend(waiting);
    }
    !detached.is_empty()
}

/// Gives up the detached copies, once no rank will receive any more.
pub fn abandon_all() {
    for mut copy in mem::take(&mut *DETACHED.lock().unwrap()) {
        real!(Request_free(&mut copy.request));
        mem::forget(copy);
    }
}

/// Waits for all detached copies, before `MPI_Finalize`.
pub fn deliver_all() {
    let all = mem::take(&mut *DETACHED.lock().unwrap());
    all.into_iter().for_each(SentCopy::wait);
}

/// Waits for the detached copies on `comm`, before `MPI_Comm_disconnect`. There MPICH waits until they have been freed.
pub fn deliver_on(comm: Comm) {
    let mut detached = DETACHED.lock().unwrap();
    let (due, others) = detached.drain(..).partition(|copy| copy.comm == comm);
    *detached = others;
    drop(detached);
    due.into_iter().for_each(SentCopy::wait);
}

/// Gives the program a request that is complete. It is a generalised one, since those of sends to `MPI_PROC_NULL` could
/// not be told apart.
pub fn give_complete_request(request: Pointer<Request>) -> c_int {
    extern "C" fn query(_state: Buffer, status: Pointer<Status>) -> c_int {
        status.set(Status::default());
        SUCCESS
    }
    extern "C" fn free(_state: Buffer) -> c_int {
        SUCCESS
    }
    extern "C" fn cancel(_state: Buffer, _is_complete: c_int) -> c_int {
        SUCCESS
    }
    let state: Buffer = 0;
    real!(Grequest_start(query as *const (), free as *const (), cancel as *const (), state, request));
    real!(Grequest_complete(request.at(0)))
}
