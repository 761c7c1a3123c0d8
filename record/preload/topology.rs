//! Questions about the topology of a communicator.

use std::ffi::c_int;

use crate::abi::{CART, Comm, GRAPH};
use crate::query;

/// The size of each dimension and whether it is periodic, if the topology is Cartesian.
pub fn grid(comm: Comm) -> Option<[Vec<c_int>; 2]> {
    (ask!(Topo_test(comm) -> c_int) == CART).then(|| {
        let dimensions = ask!(Cartdim_get(comm) -> c_int);
        let [mut sizes, mut periodic, mut place] = [(); 3].map(|()| vec![0; dimensions as usize]);
        real!(Cart_get(comm, dimensions, sizes.as_mut_ptr(), periodic.as_mut_ptr(), place.as_mut_ptr()));
        [sizes, periodic]
    })
}

/// The sources and the targets of a neighbourhood collective, in the order of their blocks. Some may be `MPI_PROC_NULL`.
pub fn neighbors(comm: Comm) -> [Vec<c_int>; 2] {
    let both_ways = |ranks: Vec<c_int>| [ranks.clone(), ranks];
    match ask!(Topo_test(comm) -> c_int) {
        CART => {
            let along = |dimension: c_int| {
                let mut below: c_int = 0;
                let above = ask!(Cart_shift(comm, dimension, 1, &mut below) -> c_int);
                [below, above]
            };
            both_ways((0..ask!(Cartdim_get(comm) -> c_int)).flat_map(along).collect())
        }
        GRAPH => {
            let rank = query::rank(comm) as c_int;
            let count = ask!(Graph_neighbors_count(comm, rank) -> c_int);
            let mut ranks = vec![0; count as usize];
            real!(Graph_neighbors(comm, rank, count, ranks.as_mut_ptr()));
            both_ways(ranks)
        }
        _ => {
            let (mut ins, mut outs): (c_int, c_int) = (0, 0);
            ask!(Dist_graph_neighbors_count(comm, &mut ins, &mut outs) -> c_int);
            // An empty list must not have the address 4: MPIs give small addresses a meaning.
            let mut lists = [ins, ins, outs, outs].map(|count| vec![0; count as usize + 1]);
            let [sources, in_weights, targets, out_weights] = lists.each_mut().map(|list| list.as_mut_ptr());
            real!(Dist_graph_neighbors(comm, ins, sources, in_weights, outs, targets, out_weights));
            [lists[0][..ins as usize].to_vec(), lists[2][..outs as usize].to_vec()]
        }
    }
}
