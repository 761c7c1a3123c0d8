//! What workers send one another, and one worker's outgoing batches.

use std::time::Duration;

use gvt::{Colour, Signal};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::LpId;
use crate::layout::owner_of;
use crate::queue::Entry;
use crate::time::Key;

/// Emptied batches kept for reuse, at most.
const SPARE_BATCHES: usize = 16;
/// A parcel starts with its LP and the length of the rest, so that it can be routed without being decoded.
const ADDRESS_BYTES: usize = size_of::<[u32; 2]>();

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
    /// Not a floor, but a GVT at which the workers of one process go back and stop, as its first worker has decided.
    Regroup,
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

/// From one worker to another of the same process.
///
/// An entry travels between processes as a *parcel*, which its sender encodes and its receiver decodes. The gateways in
/// between only copy bytes.
pub enum Packet<E> {
    Entries(Colour, Vec<Entry<E>>),
    /// To the first worker: parcels for other processes.
    Outgoing(Vec<u8>),
    /// From the first worker: parcels from other processes.
    Incoming(Vec<u8>),
    /// From the first worker: whether so many parcels wait to leave that no step may run.
    Congested(bool),
    Gvt(Signal<Floor>),
}

/// A worker's link to the others. What one sends to another must stay in order, so that an anti-message never overtakes
/// its event; otherwise it may take any time.
pub trait Port<E> {
    /// The worker's clock, since any fixed moment.
    fn now(&mut self) -> Duration;

    /// To a worker of this process.
    fn send(&mut self, thread: usize, packet: Packet<E>);
    fn receive(&mut self) -> Option<Packet<E>>;

    /// From the first worker of this process to that of another.
    fn transmit(&mut self, process: usize, message: Vec<u8>);
    /// Puts what has been transmitted into `message`, if anything has arrived.
    fn collect(&mut self, message: &mut Vec<u8>) -> bool;
}

/// Each parcel in `bytes`, after its LP.
pub fn parcels(mut bytes: &[u8]) -> impl Iterator<Item = (LpId, &[u8])> {
    std::iter::from_fn(move || {
        let [lp, length] = bytemuck::cast::<_, [u32; 2]>(*bytes.first_chunk::<ADDRESS_BYTES>()?);
        Some((lp, bytes.split_off(..ADDRESS_BYTES + length as usize)?))
    })
}

/// Appends a parcel. Its numbers have fixed widths, since the loops and branches of shorter ones would cost as much as a step.
fn wrap<E: Serialize>(colour: Colour, Entry { key, origin, event }: &Entry<E>, parcels: &mut Vec<u8>) {
    parcels.extend_from_slice(bytemuck::bytes_of(&[key.lp(), 0]));
    let (start, content) = (parcels.len(), (colour, key.time, key.depth(), bytemuck::cast::<_, u64>(*origin), event));
    bincode::serialize_into(&mut *parcels, &content).expect("an event must be serialisable");
    let length = ((parcels.len() - start) as u32).to_ne_bytes();
    parcels[start - length.len()..start].copy_from_slice(&length);
}

/// A worker's entries on their way: a batch for each worker of its process, and one list of parcels for all others.
pub struct Batches<E> {
    /// Worker `w` of this process has the LPs `bounds[w]..bounds[w + 1]`.
    pub bounds: Vec<LpId>,
    batches: Vec<Vec<Entry<E>>>,
    filled: Vec<usize>,
    spare: Vec<Vec<Entry<E>>>,
}

impl<E: Serialize + DeserializeOwned> Batches<E> {
    pub fn new(bounds: &[LpId]) -> Self {
        let batches = bounds[1..].iter().map(|_| Vec::new()).collect();
        Batches { bounds: bounds.into(), batches, filled: Vec::new(), spare: Vec::new() }
    }

    /// Sends `outbox` in one packet for each worker of this process, and gives the rest as parcels.
    pub fn send(&mut self, outbox: &mut Vec<Entry<E>>, gvt: &mut gvt::Node<Floor>, port: &mut impl Port<E>) -> Vec<u8> {
        let earliest = outbox.iter().map(|entry| entry.key).fold(Key::END, Key::min);
        gvt.sent(outbox.len(), Floor::pending(earliest));
        let (here, mut parcels) = (self.bounds[0]..self.bounds[self.batches.len()], Vec::new());
        let likely_bytes = outbox.len().min(1 << 10) * (ADDRESS_BYTES + size_of::<Entry<E>>());
        for entry in outbox.drain(..) {
            if !here.contains(&entry.key.lp()) {
                parcels.reserve(if parcels.is_empty() { likely_bytes } else { 0 });
                wrap(gvt.colour(), &entry, &mut parcels);
                continue;
            }
            let worker = owner_of(&self.bounds, entry.key.lp());
            let batch = &mut self.batches[worker];
            if batch.is_empty() {
                self.filled.push(worker);
                *batch = self.spare.pop().unwrap_or_default();
            }
            batch.push(entry);
        }
        for worker in self.filled.drain(..) {
            port.send(worker, Packet::Entries(gvt.colour(), std::mem::take(&mut self.batches[worker])));
        }
        parcels
    }

    /// The entries of the parcels in `bytes`, which count as received.
    pub fn open(&mut self, bytes: &[u8], gvt: &mut gvt::Node<Floor>) -> Vec<Entry<E>> {
        let mut entries = self.spare.pop().unwrap_or_default();
        for (lp, parcel) in parcels(bytes) {
            let (colour, time, depth, origin, event) =
                bincode::deserialize(&parcel[ADDRESS_BYTES..]).expect("all processes run one program");
            gvt.received(1, colour);
            entries.push(Entry { key: Key::new(time, depth, lp), origin: bytemuck::cast::<u64, _>(origin), event });
        }
        entries
    }

    pub fn recycle(&mut self, mut batch: Vec<Entry<E>>) {
        if self.spare.len() < SPARE_BATCHES {
            batch.clear();
            self.spare.push(batch);
        }
    }
}
