//! Collectives that hold a rank only until its own data is there, which is as early as MPI may let it leave.
//!
//! They send copies on one communicator of all ranks. In a right program any two ranks make the blocking collectives
//! that they share in the same order, so one tag is enough.

use std::ffi::c_int;
use std::sync::{Arc, Mutex, OnceLock};

use super::copy::SentCopy;
use super::{to_self, wait_for_own};
use crate::abi::{Comm, Datatype, IN_PLACE, Op, Request, SUCCESS};
use crate::communicators::Communicator;
use crate::ffi::Buffer;
use crate::requests::Arguments;
use crate::{query, world};

/// The address, the count and the type of some data.
pub type Content = (Buffer, i64, Datatype);

/// MPI's code for a count that is not valid. Data of 2 GiB or more cannot be copied.
const ERR_COUNT: c_int = 2;

static EVERYONE: OnceLock<Comm> = OnceLock::new();
/// Those that this rank has left early.
static BARRIERS: Mutex<Vec<Request>> = Mutex::new(Vec::new());

/// All ranks must call it.
pub fn begin() {
    EVERYONE.get_or_init(world::private_world);
}

#[inline]
pub fn is_on() -> bool {
    EVERYONE.get().is_some()
}

/// Frees the communicator, since a session cannot be closed while it has one.
pub fn end() {
    EVERYONE.get().copied().map(|mut comm| real!(Comm_free(&mut comm)));
}

/// Takes part in a barrier, and waits for it unless the rank `leaves_early`.
pub fn barrier(comm: Comm, leaves_early: bool) {
    let request = ask!(Ibarrier(comm) -> Request);
    if leaves_early { BARRIERS.lock().unwrap().push(request) } else { _ = wait_for_own(request) }
}

/// Before `MPI_Finalize`.
pub fn finish_barriers() {
    BARRIERS.lock().unwrap().drain(..).for_each(|request| _ = wait_for_own(request));
}

/// `count` elements that start so many elements into `buffer`.
pub fn at(buffer: Buffer, offset: i64, (count, datatype): (i64, Datatype)) -> Content {
    (buffer.wrapping_add(if count == 0 { 0 } else { (offset * query::stride(datatype)) as usize }), count, datatype)
}

fn is_empty((_, count, datatype): Content) -> bool {
    query::bytes(count, datatype) == 0
}

fn send(comm: &Communicator, members: impl IntoIterator<Item = usize>, content: Content) -> Result<(), c_int> {
    if is_empty(content) {
        return Ok(());
    }
    let copy = Arc::new(to_self::pack(content.0, content.1, content.2).ok_or(ERR_COUNT)?);
    members.into_iter().try_for_each(|member| {
        let to = Arguments { peer: comm.members[member] as c_int, comm: *EVERYONE.wait(), ..to_self::dummy() };
        SentCopy::post(copy.clone(), to).map(SentCopy::detach)
    })
}

fn receive(comm: &Communicator, member: usize, content @ (data, count, datatype): Content) -> Result<(), c_int> {
    if is_empty(content) {
        return Ok(());
    }
    let (from, tag, mut request) = (comm.members[member] as c_int, to_self::dummy().tag, Request::default());
    checked(real!(Irecv(data, count as c_int, datatype, from, tag, *EVERYONE.wait(), &mut request)))?;
    checked(wait_for_own(request))
}

fn checked(result: c_int) -> Result<(), c_int> {
    if result == SUCCESS { Ok(()) } else { Err(result) }
}

fn code(run: impl FnOnce() -> Result<(), c_int>) -> c_int {
    run().err().unwrap_or(SUCCESS)
}

/// Calls `work` with room for data like `content`.
fn with_room<T>((_, count, datatype): Content, work: impl FnOnce(Content) -> T) -> T {
    let (start, length) = query::span(datatype);
    let mut room = vec![0u128; ((count - 1) * query::stride(datatype) + length).max(0) as usize / 16 + 2];
    work((room.as_mut_ptr().expose_provenance().wrapping_sub((start & !15) as usize), count, datatype))
}

/// `right` becomes `left op right`.
fn combine(left: Content, (right, count, datatype): Content, op: Op) -> Result<(), c_int> {
    checked(real!(Reduce_local(left.0, right, count as c_int, datatype, op)))
}

pub fn bcast(comm: &Communicator, root: c_int, data: Content) -> c_int {
    let others = (0..comm.members.len()).filter(|&member| member != comm.rank);
    code(|| if comm.rank == root as usize { send(comm, others, data) } else { receive(comm, root as usize, data) })
}

pub fn gather(comm: &Communicator, root: c_int, own: Content, block: impl Fn(usize) -> Content) -> c_int {
    code(|| {
        if own.0 != IN_PLACE {
            send(comm, [root as usize], own)?;
        }
        let senders = (0..comm.members.len()).filter(|&member| member != comm.rank || own.0 != IN_PLACE);
        senders.filter(|_| comm.rank == root as usize).try_for_each(|member| receive(comm, member, block(member)))
    })
}

pub fn scatter(comm: &Communicator, root: c_int, block: impl Fn(usize) -> Content, own: Content) -> c_int {
    code(|| {
        let receivers = (0..comm.members.len()).filter(|&member| member != comm.rank || own.0 != IN_PLACE);
        receivers.filter(|_| comm.rank == root as usize).try_for_each(|member| send(comm, [member], block(member)))?;
        if own.0 == IN_PLACE { Ok(()) } else { receive(comm, root as usize, own) }
    })
}

/// It keeps the order of the ranks, so `op` need not commute.
pub fn reduce(comm: &Communicator, root: c_int, operand: Content, to: Buffer, op: Op) -> c_int {
    let (result, last) = ((to, operand.1, operand.2), comm.members.len() - 1);
    code(|| {
        send(comm, [root as usize], operand)?;
        if comm.rank != root as usize || is_empty(operand) {
            return Ok(());
        }
        receive(comm, last, result)?;
        let add = |room, member| receive(comm, member, room).and_then(|()| combine(room, result, op));
        with_room(operand, |room| (0..last).rev().try_for_each(|member| add(room, member)))
    })
}

pub fn scan(comm: &Communicator, operand: Content, to: Buffer, op: Op, is_inclusive: bool) -> c_int {
    let (result, me) = ((to, operand.1, operand.2), comm.rank);
    let copy = |from, to| send(comm, [me], from).and_then(|()| receive(comm, me, to));
    // `before` is for the members before this one, and `with_own` for those and itself.
    let pass_on = |before, with_own| {
        copy(operand, with_own)?;
        if me > 0 {
            receive(comm, me - 1, before)?;
            combine(before, with_own, op)?;
        }
        send(comm, (me + 1..comm.members.len()).take(1), with_own)
    };
    code(|| match is_empty(operand) {
        true => Ok(()),
        false => with_room(operand, |room| if is_inclusive { pass_on(room, result) } else { pass_on(result, room) }),
    })
}
