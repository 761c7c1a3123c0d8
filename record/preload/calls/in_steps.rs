//! Blocking sends and receives under `MPI_THREAD_MULTIPLE`, which are made as a post and a wait.
//!
//! If two threads use one source or destination and one tag, the order of their posts decides what each matches. Only
//! so can the recorder know that order.

use std::ffi::c_int;

use crate::abi::{PROC_NULL, Request, SUCCESS, Status};
use crate::ffi::Pointer;
use crate::recorder::Call;
use crate::requests::Arguments;

/// The non-blocking action of a send or a receive, and its arguments.
pub type Half = (&'static str, Arguments);

fn post((action, Arguments { data, count, datatype, peer, tag, comm }): Half, request: &mut Request) -> c_int {
    macro_rules! with {
        ($name:ident $large:ident) => {
            match c_int::try_from(count) {
                Ok(count) => real!($name(data, count, datatype, peer, tag, comm, request)),
                Err(_) => real!($large(data, count, datatype, peer, tag, comm, request)),
            }
        };
    }
    match action {
        "irecv" => with!(Irecv Irecv_c),
        "issend" => with!(Issend Issend_c),
        "ibsend" => with!(Ibsend Ibsend_c),
        _ => with!(Isend Isend_c),
    }
}

/// Posts the `first` half and any `second`, calls `posted`, and waits for both. The `status` is that of the first.
pub fn run(
    call: &mut Call,
    (first, second): (Half, Option<Half>),
    status: Pointer<Status>,
    posted: impl FnOnce(&mut Call),
) -> c_int {
    let [mut one, mut other] = [Request::default(); 2];
    call.hold();
    let result = post(first, &mut one);
    if result != SUCCESS {
        return result;
    }
    let of_second = second.map(|second| post(second, &mut other));
    posted(call);
    let of_second = match of_second {
        None => SUCCESS,
        Some(SUCCESS) => real!(Wait(&mut other, &mut Status::default())),
        Some(error) => {
            real!(Cancel(&mut one));
            error
        }
    };
    let result = real!(Wait(&mut one, status));
    if let ("irecv", Arguments { data, datatype, peer: PROC_NULL, tag, comm, .. }) = first {
        // Only a blocking receive of MPICH 4.0 gives the status that the standard asks for.
        real!(Recv(data, 0, datatype, PROC_NULL, tag, comm, status));
    }
    if result == SUCCESS { of_second } else { result }
}
