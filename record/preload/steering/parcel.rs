//! Sends a copy of a message. MPI's own buffered mode would need a buffer of a known size, and the program may use it.

use std::collections::VecDeque;
use std::ffi::c_int;
use std::slice::from_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::sends::Message;
use crate::abi::{self, Comm, Datatype, Request, SUCCESS, Status};
use crate::ffi::{Buffer, Pointer};

/// Those that nothing waits for.
static UNDER_WAY: Mutex<VecDeque<Parcel>> = Mutex::new(VecDeque::new());

type Requests = Pointer<Request>;
type Statuses = Pointer<Status>;

pub struct Parcel {
    request: Request,
    comm: Comm,
    /// MPI reads it until the request is complete.
    _copy: Vec<u8>,
}

fn under_way() -> MutexGuard<'static, VecDeque<Parcel>> {
    UNDER_WAY.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Parcel {
    /// `copy` is packed, which fits a receive of any type. The send is complete once it is matched.
    pub fn post(mut copy: Vec<u8>, Message { to, tag, comm, .. }: Message) -> Result<Parcel, c_int> {
        let mut request = Request::default();
        let (data, count, kind) = (Pointer::to(&mut copy), copy.len() as c_int, abi::packed());
        let new = Pointer::to(from_mut(&mut request));
        type Bytes = Pointer<u8>;
        match real!("MPI_" Issend(
            data: Bytes, count: c_int, kind: Datatype, to: c_int, tag: c_int, comm: Comm, new: Requests
        )) {
            SUCCESS => Ok(Parcel { request, comm, _copy: copy }),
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

    /// Lets it travel alone. For each that is added two are looked at, so those that have arrived do not pile up.
    pub fn leave(self) {
        let mut parcels = under_way();
        for _ in 0..2 {
            let waiting = parcels.pop_front().and_then(|mut parcel| (!parcel.has_arrived()).then_some(parcel));
            parcels.extend(waiting);
        }
        parcels.push_back(self);
    }
}

/// Before `MPI_Finalize`.
pub fn deliver_all() {
    let parcels = std::mem::take(&mut *under_way());
    parcels.into_iter().for_each(Parcel::wait);
}

/// Before `MPI_Comm_disconnect`, in which MPICH waits until every request of `comm` has been freed.
pub fn deliver_on(comm: Comm) {
    let due: VecDeque<_>;
    {
        let mut parcels = under_way();
        (due, *parcels) = parcels.drain(..).partition(|parcel| parcel.comm == comm);
    }
    due.into_iter().for_each(Parcel::wait);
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
