//! Collectives as schedules: pure functions from a rank's own arguments to the messages that it posts.
//!
//! A rank keeps nothing but a phase number, so a collective costs no saved state and needs no coordinator.
//! A selector picks an algorithm, unless one is `named`. An algorithm is a few patterns (`linear`, `tree`, `doubling`,
//! `ring`, `pipeline`) run one after the other on a `group` of ranks, with the vector cut into `blocks`.

mod algorithms;
mod blocks;
mod call;
mod cray;
mod doubling;
mod group;
mod in_switches;
mod linear;
mod mpich;
mod named;
mod naming;
mod nccl;
mod ompi;
mod parts;
mod payload;
mod pipeline;
mod ring;
mod scalable;
mod schedule;
mod simgrid;
#[cfg(test)]
mod tests;
mod tree;

pub(crate) use algorithms::Choices;
pub use algorithms::{AlgorithmError, Algorithms, Selector};
use blocks::{Blocks, Segments};
use call::{Algorithm, Call, Planner};
use doubling::Fold;
use group::{Group, doublings};
pub use naming::AlgorithmName;
pub use nccl::{Hardware, Nccl, Protocol};
use parts::Parts;
use payload::{Direct, Payload, Piece};
use pdes_core::time::Time;
pub use scalable::Thresholds;
use schedule::{Post, Schedule};
use topologies::Mapping;
use traces::{Collective, CollectiveKind};

/// One side of a message inside a collective. All messages of a call share a tag and match in order per pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// Posts a send.
    Send {
        /// The receiving rank.
        to: u32,
        /// The size of the payload.
        bytes: u64,
        /// Whether it pays the overhead of `MPI_Send`, rather than that of `MPI_Isend`.
        blocking: bool,
    },
    /// Posts a non-blocking send that this phase does not wait for.
    SendAhead {
        /// The receiving rank.
        to: u32,
        /// The size of the payload.
        bytes: u64,
        /// As for [`Transfer::RecvAhead`].
        ticket: u32,
    },
    /// Posts a receive.
    Recv {
        /// The sending rank.
        from: u32,
        /// The size that this rank expects from its own arguments. A longer message is a mismatch.
        bytes: u64,
    },
    /// Posts a receive that this phase does not wait for.
    RecvAhead {
        /// The sending rank.
        from: u32,
        /// As for [`Transfer::Recv`].
        bytes: u64,
        /// The number by which a later [`Transfer::WaitFor`] names it. Every schedule waits for all its tickets.
        ticket: u32,
    },
    /// Makes this phase wait for a transfer that was posted ahead.
    WaitFor {
        /// That transfer's ticket.
        ticket: u32,
    },
    /// Makes this phase last at least as long as both times together. The accounts tell them apart.
    Pause {
        /// It does not depend on the bytes.
        latency: Time,
        /// It does.
        streaming: Time,
    },
    /// Sends a signal, which has no bytes and costs neither end anything.
    Signal {
        /// The receiving rank.
        to: u32,
        /// No other signal of the call to that rank has the same.
        ticket: u16,
        /// How long it takes.
        delay: Time,
    },
    /// Makes this phase wait for a signal.
    AwaitSignal {
        /// That signal's ticket.
        ticket: u16,
    },
}

/// What a rank does in a phase in addition to its transfers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Phase {
    /// The received bytes that it reduces with its own values once the transfers are complete. The rest are only
    /// copied. A phase without transfers can combine what earlier ones brought.
    pub combined: u64,
    /// The received bytes that it then copies out of a packed message, to their places in its buffer.
    pub unpacked: u64,
}

/// Appends what `rank` posts in phase `phase` (0, 1, ...) of `call`, in posting order.
///
/// The rank waits for all of them, then asks for the next phase, so a blocking send is a phase of one send.
/// A phase may be empty. Returns `None`, appending nothing, when there is no such phase.
///
/// Allocates nothing, and takes time in proportion to what it appends. Only a call with a size for each rank
/// can cost more: a pass over that list. As in MPI, there are fewer than 2^31 ranks and the root is one of them.
pub fn phase(
    algorithms: &Algorithms,
    call: &Collective,
    mapping: &Mapping,
    rank: u32,
    phase: u32,
    out: &mut Vec<Transfer>,
) -> Option<Phase> {
    let mut schedule = Schedule::seeking(phase, out);
    algorithms.plan(&mut schedule, &Call { algorithms, mapping, rank, args: call });
    schedule.found()
}

/// The algorithm that `call` runs, from the arguments of its member 0.
pub fn name(algorithms: &Algorithms, call: &Collective, mapping: &Mapping) -> AlgorithmName {
    let seen_by = |rank| {
        let mut name = AlgorithmName::default();
        algorithms
            .plan(&mut Schedule::naming(&mut name, &mut Vec::new()), &Call { algorithms, mapping, rank, args: call });
        name
    };
    match call.kind {
        _ if mapping.ranks() == 1 => AlgorithmName::default(),
        // Only one rank of each host takes part in the step between hosts. Depending on the selector, that is the root
        // or member 0, so both are asked.
        CollectiveKind::Bcast | CollectiveKind::Reduce if call.root != 0 => {
            let mut name = seen_by(call.root);
            name.merge(seen_by(0));
            name
        }
        _ => seen_by(0),
    }
}
