//! The arguments of collectives. Where data may be in place, the side that MPI then ignores is not looked at.

use super::communicators::Communicators;
use super::datatypes::Datatypes;
use super::records::Record;
use crate::CollectiveKind as Kind;
use crate::error::Cause;
use crate::recording::translation::{Script, Size};

/// The kind of a collective, and which of its fields are the communicator and, if it has one, the root.
pub fn shape(function: &str) -> Option<(Kind, usize, usize)> {
    Some(match function {
        "Barrier" => (Kind::Barrier, 0, 0),
        "Bcast" => (Kind::Bcast, 3, 2),
        "Reduce" => (Kind::Reduce, 4, 3),
        "Allreduce" => (Kind::Allreduce, 3, 0),
        "Scan" => (Kind::Scan, 3, 0),
        "Exscan" => (Kind::Exscan, 3, 0),
        "Gather" => (Kind::Gather, 4, 3),
        "Scatter" => (Kind::Scatter, 4, 3),
        "Gatherv" => (Kind::Gatherv, 5, 4),
        "Scatterv" => (Kind::Scatterv, 6, 5),
        "Allgather" => (Kind::Allgather, 4, 0),
        "Alltoall" => (Kind::Alltoall, 4, 0),
        "Allgatherv" => (Kind::Allgatherv, 6, 0),
        "Alltoallv" | "Alltoallw" => (Kind::Alltoallv, 7, 0),
        "Reduce_scatter" => (Kind::ReduceScatter, 4, 0),
        _ => return None,
    })
}

pub fn write(
    call: &Record,
    (kind, communicator, root): (Kind, usize, usize),
    types: &Datatypes,
    communicators: &mut Communicators,
    script: &mut Script,
) -> Result<(), Cause> {
    let Some(on) = communicators.on(call[communicator], script) else { return Ok(()) };
    let root = if kind.has_root() { call[root] as u64 } else { 0 };
    let is_root = root == on.me as u64;
    let one = |count: usize| types.bytes(call[count], call[count + 1]).map(Size::One);
    let list = |counts: usize, datatype: usize| -> Result<Vec<u64>, Cause> {
        let handles = call.handles(datatype).chain(std::iter::repeat(call[datatype]));
        call.list(counts).zip(handles).map(|(count, handle)| types.bytes(count, handle)).collect()
    };
    let own = |list: &[u64]| Size::One(list.get(on.me).copied().unwrap_or(0));
    let none = Size::One(0);
    let (datatype, sizes) = match kind {
        Kind::Barrier => (0, [none.clone(), none]),
        Kind::Bcast | Kind::Reduce | Kind::Allreduce | Kind::Scan | Kind::Exscan => (call[1], [one(0)?, none]),
        Kind::Gather | Kind::Scatter if is_root => (call[6], [one(5)?, none]),
        Kind::Gather | Kind::Scatter => (call[2], [one(1)?, none]),
        Kind::Allgather | Kind::Alltoall => (call[3], [one(2)?, none]),
        Kind::Gatherv if is_root => (call[8], list(6, 8).map(|list| [own(&list), Size::List(list)])?),
        Kind::Gatherv => (call[3], [one(2)?, none]),
        Kind::Scatterv if is_root => (call[2], list(7, 2).map(|list| [Size::List(list.clone()), own(&list)])?),
        Kind::Scatterv => (call[4], [none, one(3)?]),
        Kind::Allgatherv => (call[5], [none, Size::List(list(3, 5)?)]),
        Kind::ReduceScatter => (call[2], [none, Size::List(list(1, 2)?)]),
        Kind::Alltoallv => {
            let (sent, received) = (list(1, 3)?, list(4, 6)?);
            let is_in_place = call.name == "Alltoallv" && call[3] == super::datatypes::NULL;
            (0, [if is_in_place { none } else { Size::List(sent) }, Size::List(received)])
        }
    };
    script.collective(kind, [on.number, root, types.element(datatype)], sizes, None);
    Ok(())
}
