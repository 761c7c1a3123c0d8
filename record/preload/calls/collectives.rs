//! Collectives. An argument that MPI ignores at a rank may be garbage, and is never looked at.

use std::ffi::c_int;

use super::forms::{self, Fields};
use crate::abi::{Comm, Datatype, IN_PLACE, Op};
use crate::communicators::Communicator;
use crate::ffi::{Buffer, Pointer};
use crate::lines::Lines;
use crate::recorder::{Call, Recorder};
use crate::requests::Started;
use crate::steering::loose::{self, Content};
use crate::steering::{sends, to_self};
use crate::{plan, query};

/// What a rank sends or receives, as its arguments describe it. `C` is the type of a count.
#[derive(Clone, Copy)]
pub enum Data<C> {
    Nothing,
    Bytes(u64),
    /// The same count for every member.
    Block(C, Datatype),
    /// A count for each member.
    Blocks(Pointer<C>, Datatype),
    /// A count and a type for each member.
    Mixed(Pointer<C>, Pointer<Datatype>),
}

use Data::{Block, Blocks, Mixed, Nothing};

impl<C: Copy + Into<i64>> Data<C> {
    /// The part for one member.
    fn part(self, member: usize) -> Self {
        match self {
            Blocks(counts, datatype) => Block(counts.at(member), datatype),
            Mixed(counts, datatypes) => Block(counts.at(member), datatypes.at(member)),
            whole => whole,
        }
    }

    pub fn bytes(self, member: usize) -> u64 {
        match self.part(member) {
            Data::Bytes(bytes) => bytes,
            Block(count, datatype) => query::bytes(count, datatype),
            _ => 0,
        }
    }

    fn element_bytes(self) -> Option<u64> {
        match self {
            Data::Bytes(bytes) => Some(bytes),
            Block(count, _) if count.into() < 1 => None,
            Block(_, datatype) | Blocks(_, datatype) => Some(query::bytes(1, datatype)).filter(|&bytes| bytes > 0),
            _ => None,
        }
    }

    fn write(self, lines: &mut Lines, members: usize) {
        if let Blocks(..) | Mixed(..) = self {
            lines.list((0..members).map(|member| self.bytes(member)));
        } else {
            lines.number(self.bytes(0));
        }
    }

    /// This data, or `other` if its `buffer` is `MPI_IN_PLACE`.
    fn or_in_place(self, buffer: Buffer, other: Self) -> Self {
        if buffer == IN_PLACE { other } else { self }
    }
}

pub struct Buffers<C> {
    root: c_int,
    send: Data<C>,
    receive: Data<C>,
}

impl<C: Copy + Into<i64>> Buffers<C> {
    /// For a call whose send and receive buffers have the same size.
    pub fn alike(root: c_int, data: Data<C>) -> Self {
        Buffers { root, send: data, receive: data }
    }

    fn gather(rank: usize, root: c_int, buffer: Buffer, own: Data<C>, all: Data<C>) -> Self {
        if rank != root as usize {
            return Buffers { root, send: own, receive: Nothing };
        }
        Buffers { root, send: own.or_in_place(buffer, all.part(rank)), receive: all }
    }

    fn scatter(rank: usize, root: c_int, buffer: Buffer, own: Data<C>, all: Data<C>) -> Self {
        let Buffers { send, receive, .. } = Buffers::gather(rank, root, buffer, own, all);
        Buffers { root, send: receive, receive: send }
    }

    fn allgather(rank: usize, buffer: Buffer, own: Data<C>, all: Data<C>) -> Self {
        Buffers { root: 0, ..Buffers::gather(rank, rank as c_int, buffer, own, all) }
    }

    fn alltoall(buffer: Buffer, send: Data<C>, receive: Data<C>) -> Self {
        Buffers { root: 0, send: send.or_in_place(buffer, receive), receive }
    }

    fn write_fields(self, lines: &mut Lines, members: usize) {
        let element = self.send.element_bytes().or_else(|| self.receive.element_bytes()).unwrap_or(1);
        self.send.write(lines.number(self.root as u32).number(element), members);
        self.receive.write(lines, members);
    }

    /// Writes a collective without lists that stands for what MPI does on its own account. Unless it `blocks`, it has a
    /// request.
    pub fn write(self, recorder: &mut Recorder, action: &str, comm: u32, blocks: bool) -> Option<Started> {
        self.write_fields(recorder.begin_collective(action, comm, blocks), 0);
        recorder.end_call(blocks)
    }
}

/// `buffers` gives those of a call, from this process's rank in the communicator.
fn fields<C: Copy + Into<i64>>(buffers: impl Fn(usize) -> Buffers<C> + Copy + Send + 'static) -> impl Fields {
    move |comm: &Communicator, lines: &mut Lines| buffers(comm.rank).write_fields(lines, comm.members.len())
}

/// Gives the data that this process contributes to a call, if that is in one piece.
type Payload<'a> = &'a dyn Fn(&Communicator) -> Option<Content>;

/// Announces a collective of a steered run, and notes its payload.
fn steer(call: Call, action: &str, comm: Comm, blocks: bool, fields: impl Fields, payload: Payload) -> Call {
    let known = Recorder::with(|recorder| recorder.communicator(comm)).flatten();
    let Some(known) = known.filter(|known| known.remote.is_none()) else { return call };
    let call = call.announce(|recorder| {
        if blocks {
            recorder.lines.entering();
            forms::note(recorder, action, comm, true, fields);
        }
    });
    let content = payload(&known).filter(|content| content.0 != IN_PLACE);
    let packed = content.and_then(|(data, count, datatype)| to_self::pack(data, count, datatype));
    Recorder::with(|recorder| sends::note_payload(recorder, packed.as_deref().map(sends::digest)));
    call
}

/// Makes a blocking collective `loosely` in a run that needs that, if it has such a form. Otherwise a steered run has it
/// wait for all its ranks. `None` leaves the call to MPI.
fn instead(comm: Comm, loosely: Option<&dyn Fn(&Communicator) -> c_int>) -> Option<c_int> {
    if !plan::is_steered() && !loose::is_on() {
        return None;
    }
    let known = Recorder::with(|recorder| recorder.communicators.get(comm, &mut recorder.lines))??;
    match loosely.filter(|_| loose::is_on()) {
        _ if known.remote.is_some() => None,
        Some(loosely) => {
            plan::leaves_early().inspect(|&is_early| loose::barrier(comm, is_early));
            Some(loosely(&known))
        }
        None => {
            plan::is_steered().then(|| real!(Barrier(comm)));
            None
        }
    }
}

/// The block of each member in a buffer of equal blocks.
fn evenly(buffer: Buffer, each: impl Into<i64>, datatype: Datatype) -> impl Fn(usize) -> Content {
    let each = each.into();
    move |member| loose::at(buffer, member as i64 * each, (each, datatype))
}

/// The same where each member has its own count and offset.
fn unevenly<C: Copy + Into<i64>>(
    buffer: Buffer,
    [each, offsets]: [Pointer<C>; 2],
    datatype: Datatype,
) -> impl Fn(usize) -> Content {
    move |member| loose::at(buffer, offsets.at(member).into(), (each.at(member).into(), datatype))
}

/// An entry has the three names, the action in a recording, the arguments before the communicator, what [`fields`]
/// takes, a [`Payload`], and its loose form if it has one.
macro_rules! collectives {
    ($(
        $blocking:ident $immediate:ident $persistent:ident $action:literal $arguments:tt =>
            $buffers:expr, $data:expr $(, $loosely:expr)?;
    )*) => {
        forms! {$(
            $blocking $immediate $persistent $action $arguments => |call, comm, blocks| {
                let fields = fields::<Count>($buffers);
                let call = match blocks.filter(|_| plan::is_steered()) {
                    Some(blocks) => steer(call, $action, comm, blocks, fields, &$data),
                    None => call,
                };
                (call, fields, || instead(comm, [$(Some(&$loosely as &dyn Fn(&Communicator) -> c_int),)? None][0]))
            };
        )*}
    };
}

/// The data that a reduction starts from.
fn operand(from: Buffer, to: Buffer, count: impl Into<i64>, datatype: Datatype) -> Content {
    (if from == IN_PLACE { to } else { from }, count.into(), datatype)
}

/// One block of `each` elements for every member. If there is a `root`, the other ranks contribute nothing.
fn block_for_each(comm: &Communicator, root: Option<c_int>, (from, each, datatype): Content) -> Option<Content> {
    let blocks = if root.is_none_or(|root| comm.rank == root as usize) { comm.members.len() } else { 0 };
    Some((from, each.checked_mul(blocks as i64)?, datatype))
}

collectives! {
    Barrier Ibarrier Barrier_init "barrier" () => move |_| Buffers::alike(0, Nothing), |_| Some(Default::default());
    Bcast Ibcast Bcast_init "bcast" (data: Buffer, count: Count, datatype: Datatype, root: c_int) =>
        move |_| Buffers::alike(root, Block(count, datatype)),
        |comm| Some((data, if comm.rank == root as usize { count.into() } else { 0 }, datatype)),
        |comm: &_| loose::bcast(comm, root, (data, count.into(), datatype));
    Reduce Ireduce Reduce_init "reduce" (from: Buffer, to: Buffer, count: Count, datatype: Datatype, op: Op, root: c_int) =>
        move |_| Buffers::alike(root, Block(count, datatype)), |_| Some(operand(from, to, count, datatype)),
        |comm: &_| loose::reduce(comm, root, operand(from, to, count, datatype), to, op);
    Allreduce Iallreduce Allreduce_init "allreduce" (from: Buffer, to: Buffer, count: Count, datatype: Datatype, op: Op) =>
        move |_| Buffers::alike(0, Block(count, datatype)), |_| Some(operand(from, to, count, datatype));
    Scan Iscan Scan_init "scan" (from: Buffer, to: Buffer, count: Count, datatype: Datatype, op: Op) =>
        move |_| Buffers::alike(0, Block(count, datatype)), |_| Some(operand(from, to, count, datatype)),
        |comm: &_| loose::scan(comm, operand(from, to, count, datatype), to, op, true);
    Exscan Iexscan Exscan_init "exscan" (from: Buffer, to: Buffer, count: Count, datatype: Datatype, op: Op) =>
        move |_| Buffers::alike(0, Block(count, datatype)), |_| Some(operand(from, to, count, datatype)),
        |comm: &_| loose::scan(comm, operand(from, to, count, datatype), to, op, false);

    Reduce_scatter Ireduce_scatter Reduce_scatter_init "reducescatter" (
        from: Buffer, to: Buffer, counts: Pointer<Count>, datatype: Datatype, op: Op
    ) => move |_| Buffers { root: 0, send: Nothing, receive: Blocks(counts, datatype) }, |_| None;
    Reduce_scatter_block Ireduce_scatter_block Reduce_scatter_block_init "reducescatter" (
        from: Buffer, to: Buffer, count: Count, datatype: Datatype, op: Op
    ) => move |_| Buffers { root: 0, send: Nothing, receive: Block(count, datatype) },
        |comm| block_for_each(comm, None, (from, count.into(), datatype));

    Gather Igather Gather_init "gather" (
        from: Buffer, count: Count, datatype: Datatype, to: Buffer, each: Count, to_type: Datatype, root: c_int
    ) => move |rank| Buffers::gather(rank, root, from, Block(count, datatype), Block(each, to_type)),
        |_| Some((from, count.into(), datatype)),
        |comm: &_| loose::gather(comm, root, (from, count.into(), datatype), evenly(to, each, to_type));
    Gatherv Igatherv Gatherv_init "gatherv" (
        from: Buffer, count: Count, datatype: Datatype, to: Buffer, each: Pointer<Count>, at: Pointer<Count>,
        to_type: Datatype, root: c_int
    ) => move |rank| Buffers::gather(rank, root, from, Block(count, datatype), Blocks(each, to_type)),
        |_| Some((from, count.into(), datatype)),
        |comm: &_| loose::gather(comm, root, (from, count.into(), datatype), unevenly(to, [each, at], to_type));

    Scatter Iscatter Scatter_init "scatter" (
        from: Buffer, each: Count, datatype: Datatype, to: Buffer, count: Count, to_type: Datatype, root: c_int
    ) => move |rank| Buffers::scatter(rank, root, to, Block(count, to_type), Block(each, datatype)),
        |comm| block_for_each(comm, Some(root), (from, each.into(), datatype)),
        |comm: &_| loose::scatter(comm, root, evenly(from, each, datatype), (to, count.into(), to_type));
    Scatterv Iscatterv Scatterv_init "scatterv" (
        from: Buffer, each: Pointer<Count>, at: Pointer<Count>, datatype: Datatype, to: Buffer, count: Count,
        to_type: Datatype, root: c_int
    ) => move |rank| Buffers::scatter(rank, root, to, Block(count, to_type), Blocks(each, datatype)), |_| None,
        |comm: &_| loose::scatter(comm, root, unevenly(from, [each, at], datatype), (to, count.into(), to_type));

    Allgather Iallgather Allgather_init "allgather" (
        from: Buffer, count: Count, datatype: Datatype, to: Buffer, each: Count, to_type: Datatype
    ) => move |rank| Buffers::allgather(rank, from, Block(count, datatype), Block(each, to_type)),
        |_| Some((from, count.into(), datatype));
    Allgatherv Iallgatherv Allgatherv_init "allgatherv" (
        from: Buffer, count: Count, datatype: Datatype, to: Buffer, each: Pointer<Count>, at: Buffer, to_type: Datatype
    ) => move |rank| Buffers::allgather(rank, from, Block(count, datatype), Blocks(each, to_type)),
        |_| Some((from, count.into(), datatype));

    Alltoall Ialltoall Alltoall_init "alltoall" (
        from: Buffer, count: Count, datatype: Datatype, to: Buffer, each: Count, to_type: Datatype
    ) => move |_| Buffers::alltoall(from, Block(count, datatype), Block(each, to_type)),
        |comm| block_for_each(comm, None, (from, count.into(), datatype));
    Alltoallv Ialltoallv Alltoallv_init "alltoallv" (
        from: Buffer, counts: Pointer<Count>, from_at: Buffer, datatype: Datatype,
        to: Buffer, each: Pointer<Count>, to_at: Buffer, to_type: Datatype
    ) => move |_| Buffers::alltoall(from, Blocks(counts, datatype), Blocks(each, to_type)), |_| None;
    Alltoallw Ialltoallw Alltoallw_init "alltoallv" (
        from: Buffer, counts: Pointer<Count>, from_at: Buffer, datatypes: Pointer<Datatype>,
        to: Buffer, each: Pointer<Count>, to_at: Buffer, to_types: Pointer<Datatype>
    ) => move |_| Buffers::alltoall(from, Mixed(counts, datatypes), Mixed(each, to_types)), |_| None;
}
