//! Questions to MPI. None of them communicates.

use std::ffi::c_int;
use std::slice::from_mut;

use crate::abi::{Comm, Datatype, Group, Request, Status};
use crate::ffi::Pointer;

/// Calls a function whose last argument receives the answer.
macro_rules! ask {
    ($name:ident($($argument:ident: $type:ty),*) -> $answer:ty) => {{
        let mut value = <$answer>::default();
        let answer = $crate::ffi::Pointer::to(std::slice::from_mut(&mut value));
        real!("MPI_" $name($($argument: $type,)* answer: $crate::ffi::Pointer<$answer>));
        value
    }};
}

pub fn rank(comm: Comm) -> u32 {
    ask!(Comm_rank(comm: Comm) -> c_int) as u32
}

/// The size of `count` elements. The type of none need not be valid.
pub fn bytes(count: c_int, datatype: Datatype) -> u64 {
    if count == 0 { 0 } else { count as u64 * ask!(Type_size_x(datatype: Datatype) -> i64) as u64 }
}

/// The status of a request that is complete.
pub fn status(request: Request) -> Option<Status> {
    let mut complete = 0;
    let flag = Pointer::to(from_mut(&mut complete));
    let status = ask!(Request_get_status(request: Request, flag: Pointer<c_int>) -> Status);
    (complete != 0).then_some(status)
}

pub fn free_group(mut group: Group) {
    let group = Pointer::to(from_mut(&mut group));
    real!("MPI_" Group_free(group: Pointer<Group>));
}
