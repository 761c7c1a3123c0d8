//! Recognises ring algorithms, such as a systolic loop or a hand-written allgather.
//!
//! They talk to neighbours only, like a stencil, but take a step for each rank of the ring. One size cannot tell that
//! from a loop of the same fixed length, so the length is the only sign.

use super::grid::Grid;
use super::recorded::{Place, Recorded};
use crate::{Error, Op, Programs, Request};

/// On a shorter side, a count followed by its data would look like a ring.
const SHORTEST_SIDE: u32 = 4;

/// Refuses a run in which rank 0 passes messages on to one neighbour as often as a ring would.
pub fn check(recorded: &Recorded, grid: &Grid) -> Result<(), Error> {
    // Each stretch of sends to one peer with a wait between any two: its first, the peer, and its length.
    let (mut stretches, mut has_waited) = (Vec::<(Place, u32, u32)>::new(), false);
    let mut is_open = false;
    for (op, cursor) in recorded.trace.ops(0) {
        match (op, stretches.last_mut()) {
            (Op::Send { to, .. }, Some((_, peer, length))) if is_open && has_waited && to == *peer => *length += 1,
            (Op::Send { to, .. }, _) => stretches.push((Place { rank: 0, cursor }, to, 1)),
            _ => {}
        }
        match op {
            Op::Send { .. } => (is_open, has_waited) = (true, false),
            Op::Recv { request: Request::Blocking, .. } | Op::Wait(_) | Op::WaitAll | Op::WaitAny => has_waited = true,
            Op::Collective(..) => is_open = false,
            _ => {}
        }
    }
    for (first, peer, length) in stretches {
        let Some(sides) = grid.offset(0, peer).map(|offset| offset.sides()).filter(|&sides| sides != 0) else {
            continue;
        };
        let side = grid.sides[sides.trailing_zeros() as usize];
        let round = side.length - 1;
        let is_ring = length == round || side.length > SHORTEST_SIDE && [round + 1, 2 * round].contains(&length);
        if side.is_periodic && side.length >= SHORTEST_SIDE && is_ring {
            let why = format_args!(
                "{length} times in a row on a ring of {}, and a longer ring may take more steps. If it does not, show \
                 that with --other-size, or say so with --grid {}",
                side.length,
                grid.lengths()
            );
            return Err(recorded.misfit(first, why));
        }
    }
    Ok(())
}
