//! Messages from a rank to itself, on a communicator that the program does not know.

use std::ffi::c_int;
use std::sync::{LazyLock, Mutex};

use super::copy::{Content, Message};
use crate::abi::{self, Comm, Datatype, Status};
use crate::ffi::{Buffer, Pointer};
use crate::{plan, query, world};

const DECOY_TAG: c_int = 0;
const COPY_TAG: c_int = 1;

static PRIVATE: LazyLock<Comm> = LazyLock::new(world::private_communicator);
/// Or one thread could get the copy of another.
static COPYING: Mutex<()> = Mutex::new(());

/// Before the program makes communicators, which another could have to wait for.
pub fn begin() {
    LazyLock::force(&PRIVATE);
}

/// A session cannot be closed while it has a communicator.
pub fn end() {
    if plan::is_steered() {
        let mut comm = [*PRIVATE];
        let comm = Pointer::to(&mut comm);
        real!("MPI_" Comm_free(comm: Pointer<Comm>));
    }
}

/// A copy of data, without the gaps of its type. `None` if it is too large for one, or its count is negative.
///
/// `MPI_Pack` of MPICH 4.0 would refuse `MPI_BOTTOM`, and drop bytes once a program has some 770 derived types.
pub fn packed((data, count, kind): Content) -> Option<Vec<u8>> {
    if count <= 0 {
        return (count == 0).then(Vec::new);
    }
    let size = c_int::try_from(query::bytes(count, kind)).ok()?;
    let (mut copy, mut status) = (vec![0; size as usize], [Status::default()]);
    let (space, packed, status) = (Pointer::to(&mut copy), abi::packed(), Pointer::to(&mut status));
    let (me, tag, comm) = (0, COPY_TAG, *PRIVATE);
    let _alone = COPYING.lock();
    real!("MPI_" Sendrecv(
        data: Buffer, count: c_int, kind: Datatype, me: c_int, tag: c_int,
        space: Pointer<u8>, size: c_int, packed: Datatype, me: c_int, tag: c_int, comm: Comm, status: Pointer<Status>
    ));
    Some(copy)
}

/// An empty message, for [`receive_decoy`].
pub fn decoy() -> Message {
    Message { content: (0, 0, abi::packed()), to: 0, tag: DECOY_TAG, comm: *PRIVATE }
}

pub fn receive_decoy() {
    let (Message { content: (data, count, kind), to: from, tag, comm }, mut status) = (decoy(), [Status::default()]);
    let status = Pointer::to(&mut status);
    real!("MPI_" Recv(
        data: Buffer, count: c_int, kind: Datatype, from: c_int, tag: c_int, comm: Comm, status: Pointer<Status>
    ));
}
