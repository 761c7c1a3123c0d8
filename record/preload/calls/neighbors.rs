//! Neighbourhood collectives. A steered run cannot choose how their messages are buffered, so they are unmodelled there.

use super::collectives::Data::{self, Block, Blocks, Mixed};
use super::forms::Fields;
use crate::abi::{Comm, Datatype};
use crate::communicators::Communicator;
use crate::ffi::{Buffer, Pointer};
use crate::lines::Lines;
use crate::recorder::Call;
use crate::{plan, topology};

/// Writes the sources, the targets, and the part of `sent` that goes to each target.
fn fields<C: Copy + Into<i64> + Send + 'static>(comm: Comm, sent: Data<C>) -> impl Fields {
    move |known: &Communicator, lines: &mut Lines| {
        let [sources, targets] = known.neighbors.get_or_init(|| topology::neighbors(comm));
        for ranks in [sources, targets] {
            lines.list(ranks.iter().filter_map(|&rank| known.peer(rank)));
        }
        let real = targets.iter().enumerate().filter(|&(_, &rank)| known.peer(rank).is_some());
        lines.list(real.map(|(index, _)| sent.bytes(index)));
    }
}

fn steer(call: Call) -> Call {
    if plan::is_steered() { call.unmodelled() } else { call }
}

/// An entry has the three names, the arguments before the communicator, and the data that is sent.
macro_rules! neighborhoods {
    ($($blocking:ident $immediate:ident $persistent:ident $arguments:tt => $sent:expr;)*) => {
        forms! {$(
            $blocking $immediate $persistent "neighbors" $arguments => |call, comm, _blocks|
                (steer(call), fields(comm, $sent), || None::<std::ffi::c_int>);
        )*}
    };
}

neighborhoods! {
    Neighbor_allgather Ineighbor_allgather Neighbor_allgather_init (
        from: Buffer, count: Count, datatype: Datatype, to: Buffer, each: Count, to_type: Datatype
    ) => Block(count, datatype);
    Neighbor_allgatherv Ineighbor_allgatherv Neighbor_allgatherv_init (
        from: Buffer, count: Count, datatype: Datatype, to: Buffer, each: Buffer, at: Buffer, to_type: Datatype
    ) => Block(count, datatype);
    Neighbor_alltoall Ineighbor_alltoall Neighbor_alltoall_init (
        from: Buffer, count: Count, datatype: Datatype, to: Buffer, each: Count, to_type: Datatype
    ) => Block(count, datatype);
    Neighbor_alltoallv Ineighbor_alltoallv Neighbor_alltoallv_init (
        from: Buffer, counts: Pointer<Count>, from_at: Buffer, datatype: Datatype,
        to: Buffer, each: Buffer, to_at: Buffer, to_type: Datatype
    ) => Blocks(counts, datatype);
    Neighbor_alltoallw Ineighbor_alltoallw Neighbor_alltoallw_init (
        from: Buffer, counts: Pointer<Count>, from_at: Buffer, datatypes: Pointer<Datatype>,
        to: Buffer, each: Buffer, to_at: Buffer, to_types: Buffer
    ) => Mixed(counts, datatypes);
}
