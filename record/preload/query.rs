//! Questions to MPI. None of them communicates.

use std::ffi::c_int;

use crate::abi::{Comm, Datatype, Request, Status};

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
