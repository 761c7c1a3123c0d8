//! Whether the ranks of one collective agree on its sizes.
//!
//! MPI wants each rank to expect exactly what another sends it. Algorithms choose their pattern by size and pass
//! blocks on, so even a message that is too short can overflow a buffer or deadlock under some of them.

use serde::{Deserialize, Serialize};
use traces::{Collective, CollectiveKind as Kind, Sizes};

use super::actions::Place;

/// Two ranks' calls of one collective, whose sizes do not go together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Disagreement {
    /// The call that gives the data.
    pub sender: Place,
    /// The call that takes it. It may be the same, as a rank also sends a block to itself.
    pub receiver: Place,
    /// What the two sizes are of.
    pub measure: Measure,
    /// In bytes, by the sender's arguments.
    pub sent: u64,
    /// In bytes, by the receiver's arguments.
    pub expected: u64,
}

/// What a [`Disagreement`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    /// All that goes from the sender to the receiver.
    Block,
    /// One element of a reduction.
    Element,
}

impl Disagreement {
    /// Whether more is sent than the receiver has room for.
    pub fn is_overflow(&self) -> bool {
        self.measure == Measure::Block && self.sent > self.expected
    }
}

/// One rank's part in a collective.
pub struct Call<'a> {
    pub place: Place,
    pub arguments: Collective<'a>,
}

impl<'a> Call<'a> {
    /// Its rank's number in the communicator.
    fn member(&self) -> u32 {
        if self.arguments.on.group == 0 { self.place.rank } else { self.arguments.on.member }
    }

    /// By receiver.
    fn gives(&self) -> Sizes<'a> {
        if self.arguments.kind == Kind::ReduceScatter { self.arguments.recv } else { self.arguments.send }
    }

    /// By sender.
    fn takes(&self) -> Sizes<'a> {
        let Collective { kind, recv, .. } = self.arguments;
        if kind == Kind::ReduceScatter { Sizes::Same(recv.of(self.member())) } else { recv }
    }

    fn block_to(&self, receiver: &Call) -> Disagreement {
        let (sent, expected) = (self.gives().of(receiver.member()), receiver.takes().of(self.member()));
        Disagreement { sender: self.place, receiver: receiver.place, measure: Measure::Block, sent, expected }
    }
}

/// An overflow if there is one, and otherwise any disagreement. The `calls` must be of one kind and root. This takes
/// time in proportion to the number of sizes that they state.
pub fn disagreement(calls: &mut [Call]) -> Option<Disagreement> {
    calls.sort_unstable_by_key(Call::member);
    let (calls, Collective { kind, root, .. }) = (&*calls, calls.first()?.arguments);
    let root = || calls.iter().find(|call| call.member() == root);
    // With `MPI_IN_PLACE`, the root states no size for its own block.
    let is_in_place = |block: &Disagreement, own_size: u64| block.sender == block.receiver && own_size == 0;
    let block = match kind {
        Kind::Barrier => None,
        Kind::Bcast | Kind::Scatter | Kind::Scatterv => {
            let root = root()?;
            worst(calls.iter().map(|call| root.block_to(call)).filter(|block| !is_in_place(block, block.expected)))
        }
        Kind::Reduce | Kind::Gather | Kind::Gatherv => {
            let root = root()?;
            worst(calls.iter().map(|call| call.block_to(root)).filter(|block| !is_in_place(block, block.sent)))
        }
        Kind::Scan | Kind::Exscan => worst(calls.windows(2).map(|pair| pair[0].block_to(&pair[1]))),
        Kind::Allreduce
        | Kind::Allgather
        | Kind::Allgatherv
        | Kind::Alltoall
        | Kind::Alltoallv
        | Kind::ReduceScatter => among_all(calls),
    };
    block.or_else(|| of_elements(calls))
}

fn worst(blocks: impl Iterator<Item = Disagreement>) -> Option<Disagreement> {
    blocks.filter(|block| block.sent != block.expected).min_by_key(|block| !block.is_overflow())
}

/// Where every rank sends to every rank.
fn among_all(calls: &[Call]) -> Option<Disagreement> {
    // Of the calls that state one size for all, the smallest and the largest stand for the others.
    let telling = |side: fn(&Call) -> Option<u64>| {
        let uniform = calls.iter().filter(|call| side(call).is_some());
        let extremes = [uniform.clone().min_by_key(|call| side(call)), uniform.max_by_key(|call| side(call))];
        calls.iter().filter(move |call| side(call).is_none()).chain(extremes.into_iter().flatten())
    };
    let from_senders = telling(|call| uniform(call.gives())).flat_map(|from| calls.iter().map(|to| from.block_to(to)));
    let to_receivers = telling(|call| uniform(call.takes())).flat_map(|to| calls.iter().map(|from| from.block_to(to)));
    worst(from_senders.chain(to_receivers))
}

fn uniform(sizes: Sizes) -> Option<u64> {
    if let Sizes::Same(bytes) = sizes { Some(bytes) } else { None }
}

/// A reduction is cut between elements, so all its ranks must have the same ones.
fn of_elements(calls: &[Call]) -> Option<Disagreement> {
    let (first, element) = (calls.first()?, |call: &Call| u64::from(call.arguments.element));
    let Collective { kind, recv, .. } = first.arguments;
    let reduces = matches!(kind, Kind::Reduce | Kind::Allreduce | Kind::Scan | Kind::Exscan | Kind::ReduceScatter);
    let other = calls.iter().find(|call| element(call) != element(first))?;
    let (sent, expected) = (element(first), element(other));
    let found = Disagreement { sender: first.place, receiver: other.place, measure: Measure::Element, sent, expected };
    (reduces && recv != Sizes::Same(0)).then_some(found)
}
