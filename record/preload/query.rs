//! Questions to MPI. None of them communicates.

use std::ffi::c_int;
use std::slice::from_mut;

use crate::abi::{Comm, Datatype, Group, Request, Status};
use crate::ffi::Pointer;
use crate::world;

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

/// The members of `comm` as ranks of `world`, and those of its remote group. `None` if one is not in `world`.
pub fn members(comm: Comm, world: Comm) -> Option<(Vec<u32>, Option<Vec<u32>>)> {
    let local = translate(ask!(Comm_group(comm: Comm) -> Group), world)?;
    if ask!(Comm_test_inter(comm: Comm) -> c_int) == 0 {
        return Some((local, None));
    }
    Some((local, Some(translate(ask!(Comm_remote_group(comm: Comm) -> Group), world)?)))
}

pub fn free_group(mut group: Group) {
    let group = Pointer::to(from_mut(&mut group));
    real!("MPI_" Group_free(group: Pointer<Group>));
}

/// Frees `group`.
fn translate(group: Group, world: Comm) -> Option<Vec<u32>> {
    let (size, all) = (ask!(Group_size(group: Group) -> c_int), world::group(world));
    let (mut inside, mut outside): (Vec<_>, _) = ((0..size).collect(), vec![0; size as usize]);
    let (from, to) = (Pointer::to(&mut inside), Pointer::to(&mut outside));
    type Ranks = Pointer<c_int>;
    real!("MPI_" Group_translate_ranks(group: Group, size: c_int, from: Ranks, all: Group, to: Ranks));
    [group, all].into_iter().for_each(free_group);
    outside.into_iter().map(|rank| rank.try_into().ok()).collect()
}
