//! All processes of the job, in a program that calls `MPI_Init`, opens sessions, or both.
//!
//! Sessions have no world communicator, and the program may close them in any order. So with its first, the recorder
//! opens one of its own, and keeps that until MPI ends.

use std::ffi::{CStr, c_int};
use std::slice::from_mut;
use std::sync::OnceLock;

use crate::abi::{self, Comm, Errhandler, Group, Info, SessionHandle};
use crate::ffi::{Buffer, Pointer};
use crate::query::free_group;

/// The recorder's session, and the error handler that it was given.
static OWN: OnceLock<(SessionHandle, Errhandler)> = OnceLock::new();

/// After the program has opened a session with these arguments. It does not communicate.
pub fn open_session(info: Info, handler: Errhandler) {
    OWN.get_or_init(|| (ask!(Session_init(info: Info, handler: Errhandler) -> SessionHandle), handler));
}

pub fn has_session() -> bool {
    OWN.get().is_some()
}

/// Before the program ends MPI.
pub fn close_session() {
    if let Some(&(mut session, _)) = OWN.get() {
        let session = Pointer::to(from_mut(&mut session));
        real!("MPI_" Session_finalize(session: Pointer<SessionHandle>));
    }
}

fn process_set(session: SessionHandle, name: &CStr) -> Group {
    let name = name.as_ptr().expose_provenance();
    ask!(Group_from_session_pset(session: SessionHandle, name: Buffer) -> Group)
}

/// In the order of the ranks of `world`. The caller frees it.
pub fn group(world: Comm) -> Group {
    match OWN.get() {
        Some(&(session, _)) => process_set(session, c"mpi://WORLD"),
        None => ask!(Comm_group(world: Comm) -> Group),
    }
}

/// The rank of this process, and the number of ranks.
pub fn place(world: Comm) -> (u32, u32) {
    let all = group(world);
    let (rank, ranks) = (ask!(Group_rank(all: Group) -> c_int), ask!(Group_size(all: Group) -> c_int));
    free_group(all);
    (rank as u32, ranks as u32)
}

/// Whether `MPI_Comm_spawn` has started this process. Only one that began with `MPI_Init` can be asked.
pub fn is_spawned(no_comm: Comm) -> bool {
    !has_session() && ask!(Comm_get_parent() -> Comm) != no_comm
}

/// A new communicator of this rank alone, with none of the program's attributes.
pub fn private_communicator() -> Comm {
    let Some(&(session, handler)) = OWN.get() else {
        let (alone, colour, key) = (abi::alone(), 0, 0);
        return ask!(Comm_split(alone: Comm, colour: c_int, key: c_int) -> Comm);
    };
    let (alone, tag) = (process_set(session, c"mpi://SELF"), c"pdes-sim".as_ptr().expose_provenance());
    let info = abi::no_info();
    let comm = ask!(Comm_create_from_group(alone: Group, tag: Buffer, info: Info, handler: Errhandler) -> Comm);
    free_group(alone);
    comm
}

/// The members of `comm` as ranks of `world`, and those of its remote group. `None` if one is not in `world`.
pub fn members(comm: Comm, world: Comm) -> Option<(Vec<u32>, Option<Vec<u32>>)> {
    let local = translate(ask!(Comm_group(comm: Comm) -> Group), world)?;
    if ask!(Comm_test_inter(comm: Comm) -> c_int) == 0 {
        return Some((local, None));
    }
    Some((local, Some(translate(ask!(Comm_remote_group(comm: Comm) -> Group), world)?)))
}

/// Frees `group`.
fn translate(group: Group, world: Comm) -> Option<Vec<u32>> {
    let (size, all) = (ask!(Group_size(group: Group) -> c_int), self::group(world));
    let (mut inside, mut outside): (Vec<_>, _) = ((0..size).collect(), vec![0; size as usize]);
    let (from, to) = (Pointer::to(&mut inside), Pointer::to(&mut outside));
    type Ranks = Pointer<c_int>;
    real!("MPI_" Group_translate_ranks(group: Group, size: c_int, from: Ranks, all: Group, to: Ranks));
    [group, all].into_iter().for_each(free_group);
    outside.into_iter().map(|rank| rank.try_into().ok()).collect()
}
