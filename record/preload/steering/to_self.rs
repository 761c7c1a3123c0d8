//! Messages from a rank to itself, on a communicator that the program does not know.

use std::ffi::c_int;
use std::sync::{LazyLock, Mutex};

use crate::abi::{Comm, Datatype, PACKED, Request, Status, predefined};
use crate::ffi::Buffer;
use crate::requests::Arguments;
use crate::{live, plan, query, world};

const DUMMY_TAG: c_int = 0;
const COPY_TAG: c_int = 1;
/// No message has it.
const VAIN_TAG: c_int = 2;

static PRIVATE: LazyLock<Comm> = LazyLock::new(world::private_communicator);
/// Held during a copy, or one thread could receive the data of another.
static COPYING: Mutex<()> = Mutex::new(());

/// Makes the communicator. If that happened later, it could have to wait for one that the program is making.
pub fn begin() {
    LazyLock::force(&PRIVATE);
}

/// Frees the communicator, since a session cannot be closed while it has one.
pub fn end() {
    if plan::is_steered() || live::is_on() {
        let mut comm = *PRIVATE;
        real!(Comm_free(&mut comm));
    }
}

/// A copy of `data`, without the gaps of its type. `None` if it is too large for one message, or `count` is negative.
///
/// `MPI_Pack` of MPICH 4.0 would refuse `MPI_BOTTOM`, and drop bytes once a program has some 770 derived types.
pub fn pack(data: Buffer, count: i64, datatype: Datatype) -> Option<Vec<u8>> {
    let fitting = |number: i64| c_int::try_from(number).inspect_err(|_| live::refuse_size()).ok();
    let count = fitting(count)?;
    if count <= 0 {
        return (count == 0).then(Vec::new);
    }
    let size = fitting(query::bytes(count, datatype) as i64)?;
    let (mut copy, mut status) = (vec![0u8; size as usize], Status::default());
    let (space, packed, me, comm) = (copy.as_mut_ptr(), predefined(PACKED), 0, *PRIVATE);
    let _copying = COPYING.lock();
    real!(Sendrecv(data, count, datatype, me, COPY_TAG, space, size, packed, me, COPY_TAG, comm, &mut status));
    Some(copy)
}

/// An empty message, for [`receive_dummy`].
pub fn dummy() -> Arguments {
    Arguments { data: 0, count: 0, datatype: predefined(PACKED), peer: 0, tag: DUMMY_TAG, comm: *PRIVATE }
}

pub fn receive_dummy() {
    let Arguments { data, count, datatype, peer, tag, comm } = dummy();
    real!(Recv(data, count as c_int, datatype, peer, tag, comm, &mut Status::default()));
}

/// A receive that has been cancelled, and is still to be waited for.
pub fn cancelled_receive() -> Request {
    let Arguments { data, datatype, peer, comm, .. } = dummy();
    let mut request = ask!(Irecv(data, 0, datatype, peer, VAIN_TAG, comm) -> Request);
    real!(Cancel(&mut request));
    request
}

/// Lets MPI work on what is under way.
pub fn make_progress() {
    query::has_message(0, VAIN_TAG, *PRIVATE);
}
