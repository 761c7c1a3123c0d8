//! All processes of the job, in a program that calls `MPI_Init`, opens sessions, or both.
//!
//! MPI's sessions have no world communicator, and the program may close them in any order. So when the program opens
//! its first session, the recorder opens one of its own, and keeps that until MPI ends.

use std::ffi::{CStr, c_int};
use std::sync::{LazyLock, OnceLock};

use crate::abi::{
    COMM_NULL, COMM_SELF, COMM_WORLD, Comm, Errhandler, Group, INFO_NULL, Info, Session, THREAD_MULTIPLE, predefined,
};

/// The recorder's session, and the error handler that it was given.
static OWN: OnceLock<(Session, Errhandler)> = OnceLock::new();

/// Opens the recorder's session, after the program has opened one with these arguments. It does not communicate.
pub fn open_session(info: Info, handler: Errhandler) {
    OWN.get_or_init(|| (ask!(Session_init(info, handler) -> Session), handler));
}

pub fn has_session() -> bool {
    OWN.get().is_some()
}

/// Closes the recorder's session. It must be called before the program ends MPI.
pub fn close_session() {
    if let Some(&(mut session, _)) = OWN.get() {
        real!(Session_finalize(&mut session));
    }
}

fn process_set(session: Session, name: &CStr) -> Group {
    ask!(Group_from_session_pset(session, name.as_ptr()) -> Group)
}

/// The group of all processes, in the order of their ranks. The caller frees it.
fn everyone() -> Group {
    static WORLD: LazyLock<Comm> = LazyLock::new(|| predefined(COMM_WORLD));
    OWN.get().map_or_else(|| ask!(Comm_group(*WORLD) -> Group), |own| process_set(own.0, c"mpi://WORLD"))
}

/// The rank of this process, and the number of ranks.
pub fn rank_and_size() -> (u32, u32) {
    let mut all = everyone();
    let (rank, ranks) = (ask!(Group_rank(all) -> c_int), ask!(Group_size(all) -> c_int));
    real!(Group_free(&mut all));
    (rank as u32, ranks as u32)
}

/// Whether threads may call MPI at the same time. A session does not say, and MPICH's always let them.
pub fn has_free_threads() -> bool {
    has_session() || ask!(Query_thread() -> c_int) == THREAD_MULTIPLE
}

/// Whether `MPI_Comm_spawn` has started this process. Only a process that began with `MPI_Init` can be asked.
pub fn is_spawned() -> bool {
    !has_session() && ask!(Comm_get_parent() -> Comm) != predefined(COMM_NULL)
}

/// A new communicator of this rank alone, with none of the program's attributes.
pub fn private_communicator() -> Comm {
    let Some(&(session, handler)) = OWN.get() else { return ask!(Comm_split(predefined(COMM_SELF), 0, 0) -> Comm) };
    let mut alone = process_set(session, c"mpi://SELF");
    let comm = ask!(Comm_create_from_group(alone, c"pdes-sim".as_ptr(), predefined(INFO_NULL), handler) -> Comm);
    real!(Group_free(&mut alone));
    comm
}

/// A new communicator of all ranks, each of which must call this.
pub fn private_world() -> Comm {
    let Some(&(_, handler)) = OWN.get() else { return ask!(Comm_dup(predefined(COMM_WORLD)) -> Comm) };
    let mut all = everyone();
    let comm = ask!(Comm_create_from_group(all, c"pdes-sim-all".as_ptr(), predefined(INFO_NULL), handler) -> Comm);
    real!(Group_free(&mut all));
    comm
}

/// The members of `comm` as ranks of the job, and those of its remote group. `None` if one is not in the job.
pub fn members(comm: Comm) -> Option<(Vec<u32>, Option<Vec<u32>>)> {
    let local = into_world_ranks(ask!(Comm_group(comm) -> Group))?;
    if ask!(Comm_test_inter(comm) -> c_int) == 0 {
        return Some((local, None));
    }
    Some((local, Some(into_world_ranks(ask!(Comm_remote_group(comm) -> Group))?)))
}

fn into_world_ranks(mut group: Group) -> Option<Vec<u32>> {
    let ranks = ranks_of(group);
    real!(Group_free(&mut group));
    ranks
}

/// The members of `group` as ranks of the job.
pub fn ranks_of(group: Group) -> Option<Vec<u32>> {
    let (size, mut all) = (ask!(Group_size(group) -> c_int), everyone());
    let (in_group, mut in_world): (Vec<c_int>, Vec<c_int>) = ((0..size).collect(), vec![0; size as usize]);
    real!(Group_translate_ranks(group, size, in_group.as_ptr(), all, in_world.as_mut_ptr()));
    real!(Group_free(&mut all));
    in_world.into_iter().map(|rank| rank.try_into().ok()).collect()
}
