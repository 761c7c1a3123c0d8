//! Moves any number of bytes over MPI, whose own counts end at 2 GiB.

use mpi::Count;
use mpi::datatype::PartitionMut;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};

use crate::backoff::Backoff;

/// The most bytes of one call. It is small enough for tests to pass it, and large enough to hide a call's cost.
pub const PIECE: usize = 4 << 20;

/// Sends in pieces, of which only the last is not full. Each waits for its receive, so that none piles up there.
pub fn hand(world: &SimpleCommunicator, process: usize, bytes: &[u8]) {
    for piece in bytes.chunks(PIECE).chain(bytes.len().is_multiple_of(PIECE).then_some(&[][..])) {
        mpi::request::scope(|scope| {
            let mut request = Some(world.process_at_rank(process as Count).immediate_synchronous_send(scope, piece));
            Backoff::until(|| {
                request = request.take().and_then(|request| request.test().err());
                request.is_none()
            });
        });
    }
}

pub fn take(world: &SimpleCommunicator, process: usize) -> Vec<u8> {
    let (mut bytes, mut backoff) = (Vec::new(), Backoff::default());
    loop {
        let Some(message) = world.process_at_rank(process as Count).immediate_matched_probe() else {
            backoff.wait();
            continue;
        };
        let (piece, _) = mpi::point_to_point::MatchedReceiveVec::matched_receive_vec::<u8>(message);
        bytes.extend_from_slice(&piece);
        if piece.len() < PIECE {
            return bytes;
        }
    }
}

/// Each round carries an equal part of a piece from each process.
pub fn all_gather(world: &SimpleCommunicator, mine: &[u8]) -> Vec<Vec<u8>> {
    let mut sizes = vec![0usize; world.size() as usize];
    world.all_gather_into(&mine.len(), &mut sizes[..]);
    let (mut all, part) =
        (Vec::from_iter(sizes.iter().map(|&size| Vec::with_capacity(size))), PIECE.div_ceil(sizes.len()));
    for done in (0..sizes.iter().copied().max().unwrap_or(0)).step_by(part) {
        let counts = Vec::from_iter(sizes.iter().map(|size| size.saturating_sub(done).min(part) as Count));
        let starts = Vec::from_iter(counts.iter().scan(0, |sum, count| Some(std::mem::replace(sum, *sum + count))));
        let mut round = vec![0u8; counts.iter().sum::<Count>() as usize];
        let own = &mine[done.min(mine.len())..(done + part).min(mine.len())];
        world.all_gather_varcount_into(own, &mut PartitionMut::new(&mut round[..], &counts[..], &starts[..]));
        for ((bytes, &start), &count) in all.iter_mut().zip(&starts).zip(&counts) {
            bytes.extend_from_slice(&round[start as usize..][..count as usize]);
        }
    }
    all
}
