//! Sends a copy of a message. MPI's own buffered mode would need a buffer of a known size, and the program may use it.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::slice::from_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::abi::{self, Comm, Datatype, Request, SUCCESS, Status};
use crate::ffi::{Buffer, Pointer};

/// Where data is, its count and its type.
pub type Content = (Buffer, c_int, Datatype);

#[derive(Clone, Copy)]
pub struct Message {
    pub content: Content,
    pub to: c_int,
    pub tag: c_int,
    pub comm: Comm,
}

/// Those that nothing waits for.
static UNDER_WAY: Mutex<VecDeque<SentCopy>> = Mutex::new(VecDeque::new());

type Requests = Pointer<Request>;
type Statuses = Pointer<Status>;

pub struct SentCopy {
    request: Request,
    comm: Comm,
    /// MPI reads it until the request is complete.
    _copy: Vec<u8>,
}

fn under_way() -> MutexGuard<'static, VecDeque<SentCopy>> {
    UNDER_WAY.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SentCopy {
    /// `copy` is packed, which fits a receive of any type. The send is complete once it is matched.
    pub fn post(mut copy: Vec<u8>, Message { to, tag, comm, .. }: Message) -> Result<SentCopy, c_int> {
        let mut request = Request::default();
        let (data, count, kind) = (Pointer::to(&mut copy), copy.len() as c_int, abi::packed());
        let new = Pointer::to(from_mut(&mut request));
        type Bytes = Pointer<u8>;
        match real!("MPI_" Issend(
            data: Bytes, count: c_int, kind: Datatype, to: c_int, tag: c_int, comm: Comm, new: Requests
        )) {
            SUCCESS => Ok(SentCopy { request, comm, _copy: copy }),
            error => Err(error),
        }
    }

    pub fn wait(mut self) {
        let mut status = [Status::default()];
        let (request, status) = (Pointer::to(from_mut(&mut self.request)), Pointer::to(&mut status));
        real!("MPI_" Wait(request: Requests, status: Statuses));
    }

    fn has_arrived(&mut self) -> bool {
        let (mut flag, mut status) = ([0], [Status::default()]);
        let (request, status) = (Pointer::to(from_mut(&mut self.request)), Pointer::to(&mut status));
        let flag = Pointer::to(&mut flag);
        real!("MPI_" Test(request: Requests, flag: Pointer<c_int>, status: Statuses));
        flag.at(0) != 0
    }

    /// Leaves it under way, with nothing waiting for it. Each call also tests two earlier ones, so that those which have
    /// arrived do not pile up.
    pub fn leave(self) {
        let mut sent_copies = under_way();
        for _ in 0..2 {
            let waiting =
                sent_copies.pop_front().and_then(|mut sent_copy| (!sent_copy.has_arrived()).then_some(sent_copy));
            sent_copies.extend(waiting);
        }
        sent_copies.push_back(self);
    }
}

/// Before `MPI_Finalize`.
pub fn deliver_all() {
    let sent_copies = std::mem::take(&mut *under_way());
    sent_copies.into_iter().for_each(SentCopy::wait);
}

/// Before `MPI_Comm_disconnect`, in which MPICH waits until every request of `comm` has been freed.
pub fn deliver_on(comm: Comm) {
    let due: VecDeque<_>;
    {
        let mut sent_copies = under_way();
        (due, *sent_copies) = sent_copies.drain(..).partition(|sent_copy| sent_copy.comm == comm);
    }
    due.into_iter().for_each(SentCopy::wait);
}

/// Gives the program a request that is complete. That of the null peer would not be told from others.
pub fn complete(request: Requests) -> c_int {
    extern "C" fn status(_: Buffer, status: Statuses) -> c_int {
        status.set(Status::default());
        SUCCESS
    }
    extern "C" fn free(_: Buffer) -> c_int {
        SUCCESS
    }
    extern "C" fn cancel(_: Buffer, _: c_int) -> c_int {
        SUCCESS
    }
    let state = 0;
    real!("MPI_" Grequest_start(
        status: extern "C" fn(Buffer, Statuses) -> c_int, free: extern "C" fn(Buffer) -> c_int,
        cancel: extern "C" fn(Buffer, c_int) -> c_int, state: Buffer, request: Requests
    ));
    let request = request.at(0);
    real!("MPI_" Grequest_complete(request: Request))
}
