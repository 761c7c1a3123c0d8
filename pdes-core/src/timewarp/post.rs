//! What workers send one another, and one worker's outgoing batches.

use gvt::{Colour, Signal};
use serde::{Deserialize, Serialize};

use crate::LpId;
use crate::layout::owner_of;
use crate::queue::Entry;
use crate::time::Key;

/// Emptied batches kept for reuse, at most.
const SPARE_BATCHES: usize = 16;

/// The earliest step that a worker, or the whole run, still has to deal with. GVT is the least floor of all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Floor {
    pub key: Key,
    pub kind: FloorKind,
}

/// Pending work sorts before a failure at the same key, as it may undo the failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FloorKind {
    /// A request that all workers go back to the key and stop. Made at GVT, it is the least of all floors.
    Pause,
    Pending,
    Failed,
}

impl Floor {
    pub fn pending(key: Key) -> Floor {
        Floor { key, kind: FloorKind::Pending }
    }

    /// Whether, as GVT, it ends the run.
    pub fn is_final(self) -> bool {
        self.kind == FloorKind::Failed || self.key == Key::END
    }
}

#[derive(Serialize, Deserialize)]
pub enum Packet<E> {
    Entries(Colour, Vec<Entry<E>>),
    Gvt(Signal<Floor>),
}

/// A worker's link to the others. Packets from one worker to another must stay in order, so that an
/// anti-message never overtakes its event; otherwise they may take any time.
pub trait Port<E> {
    fn send(&mut self, worker: usize, packet: Packet<E>);
    fn receive(&mut self) -> Option<Packet<E>>;

    /// Called once before each run of [`Port::receive`], for work that is too slow to do in each.
    fn poll(&mut self) {}
}

/// Entries on their way to other workers, batched by worker.
pub struct Batches<'b, E> {
    /// Worker `w` has the LPs `bounds[w]..bounds[w + 1]`.
    bounds: &'b [LpId],
    batches: Vec<Vec<Entry<E>>>,
    filled: Vec<usize>,
    spare: Vec<Vec<Entry<E>>>,
}

impl<'b, E> Batches<'b, E> {
    pub fn new(bounds: &'b [LpId]) -> Self {
        Batches { bounds, batches: bounds[1..].iter().map(|_| Vec::new()).collect(), filled: vec![], spare: vec![] }
    }

    /// Sends all of `outbox`, in one packet for each worker.
    pub fn send(&mut self, outbox: &mut Vec<Entry<E>>, gvt: &mut gvt::Node<Floor>, port: &mut impl Port<E>) {
        for entry in outbox.drain(..) {
            let worker = owner_of(self.bounds, entry.key.lp());
            let batch = &mut self.batches[worker];
            if batch.is_empty() {
                self.filled.push(worker);
                *batch = self.spare.pop().unwrap_or_default();
            }
            batch.push(entry);
        }
        for worker in self.filled.drain(..) {
            let batch = std::mem::take(&mut self.batches[worker]);
            let earliest = batch.iter().map(|entry| entry.key).fold(Key::END, Key::min);
            port.send(worker, Packet::Entries(gvt.sending(Floor::pending(earliest)), batch));
        }
    }

    pub fn recycle(&mut self, mut batch: Vec<Entry<E>>) {
        if self.spare.len() < SPARE_BATCHES {
            batch.clear();
            self.spare.push(batch);
        }
    }
}
