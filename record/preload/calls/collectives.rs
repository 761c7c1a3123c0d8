//! Collectives, blocking and not. An argument that MPI ignores at a rank may be garbage, and is never looked at.

use std::ffi::c_int;

use crate::abi::{Comm, Datatype, IN_PLACE, Op, Request};
use crate::communicators::Communicator;
use crate::ffi::{Buffer, Pointer};
use crate::lines::Lines;
use crate::plan;
use crate::query;
use crate::requests::Started;
use crate::session::{Call, Session};
use crate::steering::copy::Content;
use crate::steering::{sends, to_self};

type Counts = Pointer<c_int>;

/// What a rank sends or receives, as its arguments describe it.
#[derive(Clone, Copy)]
pub enum Data {
    Nothing,
    Bytes(u64),
    Block(c_int, Datatype),
    Blocks(Counts, Datatype),
    Mixed(Counts, Pointer<Datatype>),
}

use Data::{Block, Blocks, Mixed, Nothing};

impl Data {
    /// The part for one member.
    fn part(self, member: usize) -> Data {
        match self {
            Blocks(counts, datatype) => Block(counts.at(member), datatype),
            Mixed(counts, datatypes) => Block(counts.at(member), datatypes.at(member)),
            whole => whole,
        }
    }

    fn bytes(self, member: usize) -> u64 {
        match self.part(member) {
            Data::Bytes(bytes) => bytes,
            Block(count, datatype) => query::bytes(count, datatype),
            _ => 0,
        }
    }

    fn element(self) -> Option<u64> {
        match self {
            Data::Bytes(bytes) => Some(bytes),
            Block(1.., datatype) | Blocks(_, datatype) => Some(query::bytes(1, datatype)).filter(|&bytes| bytes > 0),
            _ => None,
        }
    }

    fn write(self, lines: &mut Lines, members: usize) {
        if let Blocks(..) | Mixed(..) = self {
            for member in 0..members {
                lines.text(if member == 0 { " [" } else { "," }).digits(self.bytes(member));
            }
            lines.text("]");
        } else {
            lines.number(self.bytes(0));
        }
    }

    /// `other` stands for data in place.
    fn or_in_place(self, buffer: Buffer, other: Data) -> Data {
        if buffer == IN_PLACE { other } else { self }
    }
}

pub struct Buffers {
    root: c_int,
    send: Data,
    receive: Data,
}

impl Buffers {
    pub fn vector(root: c_int, data: Data) -> Buffers {
        Buffers { root, send: data, receive: data }
    }

    fn gather(rank: usize, root: c_int, buffer: Buffer, own: Data, all: Data) -> Buffers {
        if rank != root as usize {
            return Buffers { root, send: own, receive: Nothing };
        }
        Buffers { root, send: own.or_in_place(buffer, all.part(rank)), receive: all }
    }

    fn scatter(rank: usize, root: c_int, buffer: Buffer, own: Data, all: Data) -> Buffers {
        let Buffers { send, receive, .. } = Buffers::gather(rank, root, buffer, own, all);
        Buffers { root, send: receive, receive: send }
    }

    fn allgather(rank: usize, buffer: Buffer, own: Data, all: Data) -> Buffers {
        Buffers { root: 0, ..Buffers::gather(rank, rank as c_int, buffer, own, all) }
    }

    fn alltoall(buffer: Buffer, send: Data, receive: Data) -> Buffers {
        Buffers { root: 0, send: send.or_in_place(buffer, receive), receive }
    }

    /// With a request, the non-blocking form is written.
    pub fn write(self, session: &mut Session, action: &str, comm: (u32, usize), request: Option<Pointer<Request>>) {
        let (number, members) = comm;
        let element = self.send.element().or_else(|| self.receive.element()).unwrap_or(1);
        let lines = session.lines.begin(if request.is_some() { "i" } else { "" }).text(action);
        lines.number(number).number(self.root as u32).number(element);
        self.send.write(lines, members);
        self.receive.write(lines, members);
        if let Some(request) = request {
            let number = session.requests.number();
            lines.number(number);
            session.requests.insert(request.at(0), request.address(0), Some(Started { number, wildcard: None }));
        }
        lines.end();
    }
}

fn note(
    session: &mut Session,
    action: &str,
    comm: Comm,
    request: Option<Pointer<Request>>,
    buffers: &dyn Fn(usize) -> Buffers,
) {
    match session.communicator(comm).as_deref() {
        Some(Communicator { remote: None, number, rank, members }) => {
            buffers(*rank).write(session, action, (*number, members.len()), request);
        }
        Some(_) => session.unmodelled(),
        None => {}
    }
}

/// The data that a rank gives to a collective, if it is in one piece.
type Given<'a> = &'a dyn Fn(&Communicator) -> Option<Content>;

/// In a steered run, a blocking collective waits for all its ranks, as the verifier assumes.
fn steer(call: Call, action: &str, comm: Comm, blocks: bool, buffers: &dyn Fn(usize) -> Buffers, given: Given) -> Call {
    let Some(Some(known)) = Session::with(|session| session.communicator(comm)) else { return call };
    if known.remote.is_some() {
        return call;
    }
    let call = call.announce(|session| {
        if blocks {
            session.lines.entering();
            note(session, action, comm, None, buffers);
        }
    });
    let packed = given(&known).filter(|content| content.0 != IN_PLACE).and_then(to_self::packed);
    Session::with(|session| sends::note_payload(session, packed.as_deref().map(sends::digest)));
    if blocks {
        real!("MPI_" Barrier(comm: Comm));
    }
    call
}

/// Both forms of each collective, from the arguments before its communicator, its buffers at a rank, and its [`Given`].
macro_rules! collectives {
    ($(
        $blocking:ident $immediate:ident $action:literal ($($argument:ident: $type:ty),*) => $buffers:expr, $given:expr;
    )*) => {
        intercept! {$(
            $blocking($($argument: $type,)* comm: Comm) => |call, real| {
                let call = if plan::is_steered() { steer(call, $action, comm, true, &$buffers, &$given) } else { call };
                call.leave(real($($argument,)* comm), |session| note(session, $action, comm, None, &$buffers))
            };
            $immediate($($argument: $type,)* comm: Comm, new: Pointer<Request>) => |call, real| {
                let call = if plan::is_steered() { steer(call, $action, comm, false, &$buffers, &$given) } else { call };
                call.leave(real($($argument,)* comm, new), |session| note(session, $action, comm, Some(new), &$buffers))
            };
        )*}
    };
}

/// What a reduction starts from.
fn operand(from: Buffer, to: Buffer, count: c_int, kind: Datatype) -> Option<Content> {
    Some((if from == IN_PLACE { to } else { from }, count, kind))
}

/// A block for each member, or nothing but at `root`, if there is one.
fn for_each(comm: &Communicator, root: Option<c_int>, (from, each, kind): Content) -> Option<Content> {
    let blocks = if root.is_none_or(|root| comm.rank == root as usize) { comm.members.len() } else { 0 };
    Some((from, each.checked_mul(blocks as c_int)?, kind))
}

collectives! {
    Barrier Ibarrier "barrier" () => |_| Buffers::vector(0, Nothing), |_| Some(Default::default());
    Bcast Ibcast "bcast" (data: Buffer, count: c_int, kind: Datatype, root: c_int) =>
        |_| Buffers::vector(root, Block(count, kind)),
        |comm| Some((data, if comm.rank == root as usize { count } else { 0 }, kind));
    Reduce Ireduce "reduce" (from: Buffer, to: Buffer, count: c_int, kind: Datatype, op: Op, root: c_int) =>
        |_| Buffers::vector(root, Block(count, kind)), |_| operand(from, to, count, kind);
    Allreduce Iallreduce "allreduce" (from: Buffer, to: Buffer, count: c_int, kind: Datatype, op: Op) =>
        |_| Buffers::vector(0, Block(count, kind)), |_| operand(from, to, count, kind);
    Scan Iscan "scan" (from: Buffer, to: Buffer, count: c_int, kind: Datatype, op: Op) =>
        |_| Buffers::vector(0, Block(count, kind)), |_| operand(from, to, count, kind);
    Exscan Iexscan "exscan" (from: Buffer, to: Buffer, count: c_int, kind: Datatype, op: Op) =>
        |_| Buffers::vector(0, Block(count, kind)), |_| operand(from, to, count, kind);

    Reduce_scatter Ireduce_scatter "reducescatter" (from: Buffer, to: Buffer, counts: Counts, kind: Datatype, op: Op) =>
        |_| Buffers { root: 0, send: Nothing, receive: Blocks(counts, kind) }, |_| None;
    Reduce_scatter_block Ireduce_scatter_block "reducescatter" (
        from: Buffer, to: Buffer, count: c_int, kind: Datatype, op: Op
    ) => |_| Buffers { root: 0, send: Nothing, receive: Block(count, kind) }, |comm| for_each(comm, None, (from, count, kind));

    Gather Igather "gather" (
        from: Buffer, count: c_int, kind: Datatype, to: Buffer, each: c_int, as_kind: Datatype, root: c_int
    ) => |rank| Buffers::gather(rank, root, from, Block(count, kind), Block(each, as_kind)), |_| Some((from, count, kind));
    Gatherv Igatherv "gatherv" (
        from: Buffer, count: c_int, kind: Datatype, to: Buffer, each: Counts, at: Buffer, as_kind: Datatype, root: c_int
    ) => |rank| Buffers::gather(rank, root, from, Block(count, kind), Blocks(each, as_kind)),
        |_| Some((from, count, kind));

    Scatter Iscatter "scatter" (
        from: Buffer, each: c_int, kind: Datatype, to: Buffer, count: c_int, as_kind: Datatype, root: c_int
    ) => |rank| Buffers::scatter(rank, root, to, Block(count, as_kind), Block(each, kind)),
        |comm| for_each(comm, Some(root), (from, each, kind));
    Scatterv Iscatterv "scatterv" (
        from: Buffer, each: Counts, at: Buffer, kind: Datatype, to: Buffer, count: c_int, as_kind: Datatype, root: c_int
    ) => |rank| Buffers::scatter(rank, root, to, Block(count, as_kind), Blocks(each, kind)), |_| None;

    Allgather Iallgather "allgather" (
        from: Buffer, count: c_int, kind: Datatype, to: Buffer, each: c_int, as_kind: Datatype
    ) => |rank| Buffers::allgather(rank, from, Block(count, kind), Block(each, as_kind)), |_| Some((from, count, kind));
    Allgatherv Iallgatherv "allgatherv" (
        from: Buffer, count: c_int, kind: Datatype, to: Buffer, each: Counts, at: Buffer, as_kind: Datatype
    ) => |rank| Buffers::allgather(rank, from, Block(count, kind), Blocks(each, as_kind)), |_| Some((from, count, kind));

    Alltoall Ialltoall "alltoall" (
        from: Buffer, count: c_int, kind: Datatype, to: Buffer, each: c_int, as_kind: Datatype
    ) => |_| Buffers::alltoall(from, Block(count, kind), Block(each, as_kind)),
        |comm| for_each(comm, None, (from, count, kind));
    Alltoallv Ialltoallv "alltoallv" (
        from: Buffer, counts: Counts, from_at: Buffer, kind: Datatype,
        to: Buffer, each: Counts, to_at: Buffer, as_kind: Datatype
    ) => |_| Buffers::alltoall(from, Blocks(counts, kind), Blocks(each, as_kind)), |_| None;
    Alltoallw Ialltoallw "alltoallv" (
        from: Buffer, counts: Counts, from_at: Buffer, kinds: Pointer<Datatype>,
        to: Buffer, each: Counts, to_at: Buffer, as_kinds: Pointer<Datatype>
    ) => |_| Buffers::alltoall(from, Mixed(counts, kinds), Mixed(each, as_kinds)), |_| None;
}
