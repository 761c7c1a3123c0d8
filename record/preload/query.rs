//! Questions to MPI. None of them communicates.

use std::ffi::c_int;

use crate::abi::{Comm, Datatype, Request, SUCCESS, Status};

/// Calls a function of MPI that writes its answer to one more argument after these, and gives that answer.
macro_rules! ask {
    ($name:ident($($argument:expr),*) -> $answer:ty) => {{
        let mut answer = <$answer>::default();
        real!($name($($argument,)* &mut answer));
        answer
    }};
}

pub fn rank(comm: Comm) -> u32 {
    ask!(Comm_rank(comm) -> c_int) as u32
}

/// The size of `count` elements. If there are none, the datatype need not be valid.
pub fn bytes(count: impl Into<i64>, datatype: Datatype) -> u64 {
    let count = count.into();
    if count == 0 { 0 } else { count as u64 * ask!(Type_size_x(datatype) -> i64) as u64 }
}

/// The status of a request, if it is complete. The request is not freed.
pub fn status(request: Request) -> Option<Status> {
    let mut is_complete: c_int = 0;
    let status = ask!(Request_get_status(request, &mut is_complete) -> Status);
    (is_complete != 0).then_some(status)
}

/// The distance between two elements.
pub fn stride(datatype: Datatype) -> i64 {
    ask!(Type_get_extent_x(datatype, &mut 0i64) -> i64)
}

/// Where the data of an element starts, relative to its address, and how far it reaches from there.
pub fn span(datatype: Datatype) -> (i64, i64) {
    let mut start = 0i64;
    let length = ask!(Type_get_true_extent_x(datatype, &mut start) -> i64);
    (start, length)
}

/// Whether a message that fits has come.
pub fn has_message(peer: c_int, tag: c_int, comm: Comm) -> bool {
    let mut flag: c_int = 0;
    real!(Iprobe(peer, tag, comm, &mut flag, &mut Status::default())) != SUCCESS || flag != 0
}
