//! The blocks of a collective, from the bytes that each rank is said to send and to receive.
//!
//! Score-P counts the blocks to or from every member, and leaves out the rank's own if the data is in place. EZTrace
//! gives the size of one block. Neither has the lists of a collective with a `v`, so the members tell their totals.

use super::definitions::Tracer;
use crate::CollectiveKind as Kind;
use crate::recording::translation::Size;

/// By the numbers of `OTF2_CollectiveOp`.
pub const KINDS: [Kind; 17] = [
    Kind::Barrier,
    Kind::Bcast,
    Kind::Gather,
    Kind::Gatherv,
    Kind::Scatter,
    Kind::Scatterv,
    Kind::Allgather,
    Kind::Allgatherv,
    Kind::Alltoall,
    Kind::Alltoallv,
    Kind::Alltoallv,
    Kind::Allreduce,
    Kind::Reduce,
    Kind::ReduceScatter,
    Kind::Scan,
    Kind::Exscan,
    Kind::ReduceScatter,
];

/// Whether a member needs the totals of others.
pub fn needs_others(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Gatherv | Scatterv | Allgatherv | Alltoallv | ReduceScatter | Scan | Exscan)
}

/// One member's view of a call.
pub struct Totals<F> {
    pub tracer: Tracer,
    pub members: usize,
    pub me: usize,
    pub root: usize,
    /// What this member has sent and received.
    pub mine: [u64; 2],
    /// The same of any member, if the kind [`needs_others`].
    pub of: F,
}

impl<F: Fn(usize) -> [u64; 2]> Totals<F> {
    /// The `SEND` and `RECEIVE` of the line.
    pub fn sizes(&self, kind: Kind) -> [Size; 2] {
        let ([sent, received], is_root) = (self.mine, self.me == self.root);
        let (members, has_blocks) = (self.members as u64, self.tracer == Tracer::EzTrace);
        let all = || (0..self.members).map(&self.of);
        let column = |side: usize| Size::List(all().map(|totals| totals[side]).collect());
        // The root has a total on the side of the many, and on the other its block unless that is in place.
        let rooted = |one, many| match (is_root, has_blocks) {
            (true, true) => many,
            (true, false) if one == 0 => self.block(many, members - 1),
            _ => one,
        };
        let block = match kind {
            Kind::Barrier => 0,
            Kind::Bcast => received,
            Kind::Gather | Kind::Reduce => rooted(sent, received),
            Kind::Scatter => rooted(received, sent),
            Kind::Allreduce | Kind::Allgather | Kind::Alltoall => self.block(received, members),
            Kind::Scan | Kind::Exscan => match (self.of)(0) {
                [first_sent, 0] => self.block(first_sent, members - 1),
                [_, first_received] => first_received,
            },
            Kind::Gatherv => return [Size::One(sent), if is_root { column(0) } else { Size::One(0) }],
            Kind::Scatterv => return [if is_root { column(1) } else { Size::One(0) }, Size::One(received)],
            Kind::ReduceScatter if has_blocks => return [Size::One(0), Size::One(received / members)],
            Kind::ReduceScatter => return [Size::One(0), self.own_blocks(1)],
            Kind::Allgatherv => return [Size::One(0), self.own_blocks(0)],
            Kind::Alltoallv => {
                let sum: u128 = all().map(|[_, received]| u128::from(received)).sum();
                let part = |sent, received| (u128::from(sent) * u128::from(received) / sum.max(1)) as u64;
                let to = all().map(|[_, received]| part(sent, received)).collect();
                return [Size::List(to), Size::List(all().map(|[sent, _]| part(sent, received)).collect())];
            }
        };
        [Size::One(block), Size::One(block)]
    }

    /// Whether the total would also fit data in place, with larger blocks than [`sizes`](Self::sizes) gives.
    pub fn may_be_in_place(&self, kind: Kind) -> bool {
        let (members, received) = (self.members as u64, self.mine[1]);
        let fits = |blocks| received.checked_rem(blocks) == Some(0);
        let has_total = matches!(kind, Kind::Allreduce | Kind::Allgather | Kind::Alltoall) && received > 0;
        has_total && self.tracer != Tracer::EzTrace && fits(members) && fits(members - 1)
    }

    /// One of the blocks in a `total`. The `likely` number of blocks is tried first.
    fn block(&self, total: u64, likely: u64) -> u64 {
        let members = self.members as u64;
        let count = [likely, members, members - 1].into_iter().find(|&count| total.checked_rem(count) == Some(0));
        total / count.filter(|_| self.tracer != Tracer::EzTrace).unwrap_or(1)
    }

    /// The list of a call in which each member's total on one `side` is its own block, once for every member. Its
    /// other side is the sum of all blocks, which is the same everywhere unless the data is in place.
    fn own_blocks(&self, side: usize) -> Size {
        let (all, members) = ((0..self.members).map(&self.of).collect::<Vec<_>>(), self.members as u64);
        let is_in_place = all.iter().any(|it| it[1 - side] != all[0][1 - side] || it[side] % members != 0);
        Size::List(all.iter().map(|it| self.block(it[side], members - u64::from(is_in_place))).collect())
    }
}

/// OTF2 has no datatypes. Algorithms cut a vector between its elements, so a likely size serves.
pub fn element(kind: Kind, [_, receive]: &[Size; 2]) -> u64 {
    let bits = match (kind, receive) {
        (Kind::Gatherv | Kind::Scatterv | Kind::Alltoallv, _) => 1,
        (_, Size::One(bytes)) => *bytes,
        (_, Size::List(list)) => list.iter().fold(0, |bits, bytes| bits | bytes),
    };
    1 << (bits | 8).trailing_zeros()
}
