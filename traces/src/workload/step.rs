//! The step that each workload repeats.

use super::grid;
use super::permutation::Permutation;
use super::random::Work;
use super::spec::{Files, Kind, Spec};
use crate::error::{Cause, cause};
use crate::format::{LIKELY_RANKS, collective_load};
use crate::op::Request::{self, Blocking, Pooled};
use crate::{Collective, CollectiveKind, Communicator, FileAccess, FileAccessKind, Op, Pattern, SendMode, Sizes};

/// The Intel MPI Benchmarks reduce `MPI_FLOAT`s, and move `MPI_BYTE`s.
pub(super) const FLOAT_BYTES: u32 = 4;

/// The faces of a halo: -x, +x, -y, +y, -z, +z. A message is tagged with the face that it leaves by, which tells two
/// apart when an axis is so short that both neighbours are one rank.
const FACES: u32 = 6;

// The positions in the step of a sweep.
const FROM_LEFT: u32 = 0;
const FROM_ABOVE: u32 = 1;
const COMPUTE: u32 = 2;
const TO_RIGHT: u32 = 3;
const TO_BELOW: u32 = 4;

pub(crate) const BARRIER: Collective<'static> = Collective {
    kind: CollectiveKind::Barrier,
    root: 0,
    send: Sizes::Same(0),
    recv: Sizes::Same(0),
    element: 1,
    flops: 0.0,
    on: Communicator { group: 0, member: 0, serial: 0 },
};

/// An operation and the position after it, which is `None` at the end of the step.
type Advance = (Op<'static>, Option<u32>);

/// One step of a workload. Every rank communicates or uses a file in it, so that two computes are never adjacent:
/// the trace reader would merge them.
#[derive(Clone, Debug)]
pub(super) struct Step {
    ranks: u32,
    bytes: u64,
    work: Work,
    traffic: Traffic,
}

#[derive(Clone, Debug)]
enum Traffic {
    /// An exchange with the six neighbours on a periodic grid. `strides` has the distance in ranks between neighbours
    /// along each axis, and then the number of ranks.
    Halo { strides: [u32; 4] },
    /// Wavefronts that cross a 2-D grid from rank 0 to the opposite corner.
    Sweep { width: u32 },
    /// Each rank sends to its image under a random permutation, a new one each step.
    Permutation(Permutation),
    /// Each rank exchanges so many messages with both its neighbours in a random ring, a new one each step.
    Ring { order: Permutation, messages: u32 },
    /// Every other rank sends to the root, which has a receive posted for each.
    Incast { root: u32 },
    /// `elsewhere` has 0 for the sizes that MPI ignores away from the root, as a trace has once it is read.
    Collective { at_root: Collective<'static>, elsewhere: Collective<'static> },
    /// Each rank opens a file, writes or reads its bytes, and closes it.
    Checkpoint { files: Files, access: FileAccessKind },
}

impl Step {
    pub fn new(spec: &Spec, ranks: u32) -> Result<Step, Cause> {
        let &Spec { kind, bytes, root, flops, noise, seed, messages, .. } = spec;
        let traffic = match kind {
            Kind::Halo => {
                let [x, y, _] = grid::cuboid(ranks);
                Traffic::Halo { strides: [1, x, x * y, ranks] }
            }
            Kind::Sweep => Traffic::Sweep { width: grid::rectangle(ranks)[0] },
            Kind::Permutation => Traffic::Permutation(Permutation::new(ranks, seed)),
            Kind::Incast => Traffic::Incast { root },
            Kind::Collective(kind) => collective(kind, root, fitting(bytes, ranks)?),
            Kind::Ring => Traffic::Ring { order: Permutation::new(ranks, seed), messages },
            Kind::Checkpoint => {
                fitting(bytes, ranks).map(|_| Traffic::Checkpoint { files: spec.files, access: spec.access })?
            }
            Kind::Uniform | Kind::Shift | Kind::Gpcnet => unreachable!("it has no steps"),
        };
        Ok(Step { ranks, bytes, work: Work::new(flops, noise, seed), traffic })
    }

    pub fn has_files(&self) -> bool {
        matches!(self.traffic, Traffic::Checkpoint { .. })
    }

    /// A bound above every position: one for the compute, and one for each other operation of the busiest rank.
    pub fn positions(&self) -> u32 {
        match self.traffic {
            Traffic::Halo { .. } => 2 * FACES + 2,
            Traffic::Sweep { .. } => TO_BELOW + 1,
            Traffic::Permutation(_) | Traffic::Checkpoint { .. } => 4,
            Traffic::Ring { messages, .. } => 4 * messages + 2,
            Traffic::Incast { .. } => self.ranks + 1,
            Traffic::Collective { .. } => 2,
        }
    }

    /// The rank's load in one step.
    pub fn load(&self, rank: u32) -> u64 {
        match self.traffic {
            Traffic::Halo { .. } => (2 * FACES).into(),
            Traffic::Sweep { width } => self.sweep_neighbours(width, rank).count_ones().into(),
            Traffic::Permutation(_) => 2,
            Traffic::Checkpoint { .. } => 3,
            Traffic::Ring { messages, .. } => (4 * messages).into(),
            Traffic::Incast { root } if rank == root => u64::from(self.ranks) - 1,
            Traffic::Incast { .. } => 1,
            Traffic::Collective { at_root, .. } => {
                // Among many ranks, the usual libraries send short blocks in a few rounds, in an all-to-all too.
                let is_in_rounds = self.ranks > LIKELY_RANKS && at_root.send.of(rank) <= 256;
                let like = if is_in_rounds { CollectiveKind::Barrier } else { at_root.kind };
                collective_load(like, self.ranks.max(LIKELY_RANKS))
            }
        }
    }

    /// The operation at `position` of step number `step`. The position is 0, or came from the call before.
    #[inline]
    pub fn op(&self, rank: u32, step: u32, position: u32) -> Advance {
        // Except in a sweep, the compute comes first, and `index` counts the operations after it.
        let index = match self.traffic {
            Traffic::Sweep { .. } => position,
            _ if self.work.exists() && position == 0 => return (self.work.op(rank, step), Some(1)),
            _ => position - u32::from(self.work.exists()),
        };
        let (more, wait) = (|op| (op, Some(position + 1)), (Op::WaitAll, None));
        match &self.traffic {
            Traffic::Halo { strides } => match index.checked_sub(FACES) {
                None => more(self.recv(halo_neighbour(strides, rank, index), index ^ 1, Pooled)),
                Some(face @ ..FACES) => more(self.send(halo_neighbour(strides, rank, face), face, Pooled)),
                Some(_) => wait,
            },
            &Traffic::Sweep { width } => self.sweep_op(width, rank, step, position),
            Traffic::Permutation(permutation) => match index {
                0 => more(self.recv(permutation.source(rank, step), 0, Pooled)),
                1 => more(self.send(permutation.destination(rank, step), 0, Pooled)),
                _ => wait,
            },
            Traffic::Ring { order, messages } => {
                // As in a halo, a message is tagged with the side that it leaves by.
                let side = index & 1;
                let place = order.destination(rank, step) + if side == 1 { 1 } else { self.ranks - 1 };
                let neighbour = order.source(place % self.ranks, step);
                match index / (2 * messages) {
                    0 => more(self.recv(neighbour, side ^ 1, Pooled)),
                    1 => more(self.send(neighbour, side, Pooled)),
                    _ => wait,
                }
            }
            &Traffic::Incast { root } if rank != root => (self.send(root, 0, Blocking), None),
            &Traffic::Incast { root } => match index + u32::from(index >= root) {
                sender if sender < self.ranks => more(self.recv(sender, 0, Pooled)),
                _ => wait,
            },
            Traffic::Collective { at_root, elsewhere } => {
                (Op::Collective(if rank == at_root.root { *at_root } else { *elsewhere }, Blocking), None)
            }
            &Traffic::Checkpoint { files, access } => {
                let (file, offset) =
                    if files == Files::Shared { (0, u64::from(rank) * self.bytes) } else { (rank.into(), 0) };
                let op = |kind, offset, bytes| {
                    Op::File(FileAccess { kind, file, offset, bytes, is_local: files == Files::Local }, Blocking)
                };
                match index {
                    0 => more(op(FileAccessKind::Open, 0, 0)),
                    1 => more(op(access, offset, self.bytes)),
                    _ => (op(FileAccessKind::Close, 0, 0), None),
                }
            }
        }
    }

    #[inline]
    fn sweep_op(&self, width: u32, rank: u32, step: u32, position: u32) -> Advance {
        let present = self.sweep_neighbours(width, rank) | u32::from(self.work.exists()) << COMPUTE;
        let position = position + (present >> position).trailing_zeros();
        let op = match position {
            FROM_LEFT => self.recv(rank - 1, 0, Blocking),
            FROM_ABOVE => self.recv(rank - width, 0, Blocking),
            COMPUTE => self.work.op(rank, step),
            TO_RIGHT => self.send(rank + 1, 0, Blocking),
            _ => self.send(rank + width, 0, Blocking),
        };
        (op, (present >> position > 1).then_some(position + 1))
    }

    /// A bit for each position of a sweep at which the rank has a neighbour.
    #[inline]
    fn sweep_neighbours(&self, width: u32, rank: u32) -> u32 {
        let column = rank % width;
        u32::from(column > 0) << FROM_LEFT
            | u32::from(rank >= width) << FROM_ABOVE
            | u32::from(column + 1 < width) << TO_RIGHT
            | u32::from(rank + width < self.ranks) << TO_BELOW
    }

    #[inline]
    fn send(&self, to: u32, tag: u32, request: Request) -> Op<'static> {
        Op::Send { to, tag, bytes: self.bytes, mode: SendMode::Standard, request }
    }

    #[inline]
    fn recv(&self, from: u32, tag: u32, request: Request) -> Op<'static> {
        Op::Recv { pattern: Pattern { from: Some(from), tag: Some(tag) }, capacity: self.bytes, request }
    }
}

#[inline]
fn halo_neighbour(strides: &[u32; 4], rank: u32, face: u32) -> u32 {
    let axis = face as usize / 2;
    let (stride, period) = (strides[axis], strides[axis + 1]);
    // A step down is a step up by all but one.
    let up = if face & 1 == 1 { stride } else { period - stride };
    if rank % period + up < period { rank + up } else { rank + up - period }
}

/// `bytes`, if those of all ranks together can be counted.
fn fitting(bytes: u64, ranks: u32) -> Result<u64, Cause> {
    let total = bytes.checked_mul(ranks.into());
    total.map(|_| bytes).ok_or_else(|| cause!("{bytes} bytes for each of {ranks} ranks overflow 64 bits"))
}

/// Its sizes are counted as the Intel MPI Benchmarks count them.
fn collective(kind: CollectiveKind, root: u32, bytes: u64) -> Traffic {
    use CollectiveKind::*;
    let element = if kind.reduces() && bytes.is_multiple_of(FLOAT_BYTES.into()) { FLOAT_BYTES } else { 1 };
    let (block, nothing) = (Sizes::Same(bytes), Sizes::Same(0));
    let (send, recv) = match kind {
        Barrier => (nothing, nothing),
        ReduceScatter => (nothing, block),
        _ => (block, block),
    };
    let at_root = Collective { kind, root, send, recv, element, flops: 0.0, on: Default::default() };
    let elsewhere = match kind {
        Gather | Gatherv => Collective { recv: nothing, ..at_root },
        Scatter | Scatterv => Collective { send: nothing, ..at_root },
        _ => at_root,
    };
    Traffic::Collective { at_root, elsewhere }
}
