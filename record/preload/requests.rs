//! The numbers of a rank's requests, from their start to their completion.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::collections::{BinaryHeap, VecDeque};
use std::ffi::c_int;
use std::sync::Arc;

use crate::abi::{Comm, Datatype, Request};
use crate::communicators::Communicator;
use crate::ffi::Buffer;
use crate::handles::ByHandle;

/// How many requests with one handle are searched for an address. Without a limit, a wait for n would take n² steps.
const SEARCHED: usize = 64;

/// The arguments of a send or a receive.
#[derive(Clone, Copy)]
pub struct Arguments {
    pub data: Buffer,
    pub count: i64,
    pub datatype: Datatype,
    pub peer: c_int,
    pub tag: c_int,
    pub comm: Comm,
}

/// Which messages a send, a receive or a probe can match.
#[derive(Clone)]
pub struct Envelope {
    pub comm: Arc<Communicator>,
    pub peer: c_int,
    pub tag: c_int,
}

/// A send or a receive, as its line names it.
#[derive(Clone)]
pub struct Transfer {
    pub action: &'static str,
    pub envelope: Envelope,
    pub bytes: u64,
}

/// A request whose start has been written, with its number in the recording.
pub struct Started {
    pub number: u32,
    /// The communicator of a receive with a wildcard.
    pub wildcard: Option<Arc<Communicator>>,
}

/// A request that the program has not yet waited for or freed.
pub struct Pending {
    /// `None` if there is nothing to write, as for a message to `MPI_PROC_NULL`.
    pub started: Option<Started>,
    pub cancelling: bool,
    /// Whether it is a wildcard receive whose source the plan has chosen.
    pub is_forced: bool,
    /// The address of the program's variable that holds the handle.
    pub address: usize,
}

#[derive(Default)]
pub struct RequestTable {
    /// MPI may give one handle to all requests that are complete from the start. The address of the program's variable
    /// tells them apart, and if the handle was copied, the oldest is meant.
    pending: ByHandle<VecDeque<Pending>>,
    /// Empty queues, kept so that a request allocates nothing.
    spare_queues: Vec<VecDeque<Pending>>,
    unused: BinaryHeap<Reverse<u32>>,
    highest: u32,
}

fn position(queue: &VecDeque<Pending>, address: usize) -> Option<usize> {
    queue.iter().take(SEARCHED).position(|pending| pending.address == address)
}

impl RequestTable {
    /// Takes the lowest number that is not in use.
    pub fn number(&mut self) -> u32 {
        self.unused.pop().map(|lowest| lowest.0).unwrap_or_else(|| {
            self.highest += 1;
            self.highest
        })
    }

    pub fn release(&mut self, number: u32) {
        self.unused.push(Reverse(number));
    }

    pub fn insert(&mut self, handle: Request, address: usize, started: Option<Started>) {
        let queue = self.pending.entry(handle).or_insert_with(|| self.spare_queues.pop().unwrap_or_default());
        queue.push_back(Pending { started, cancelling: false, is_forced: false, address });
    }

    pub fn get(&mut self, handle: Request, address: usize) -> Option<&mut Pending> {
        let queue = self.pending.get_mut(&handle)?;
        queue.get_mut(position(queue, address).unwrap_or(0))
    }

    /// Like [`get`](Self::get), but a copied handle means the newest request.
    pub fn newest(&mut self, handle: Request, address: usize) -> Option<&mut Pending> {
        let queue = self.pending.get_mut(&handle)?;
        queue.get_mut(position(queue, address).unwrap_or(queue.len() - 1))
    }

    /// Like [`remove`](Self::remove), but the handle stays known, with nothing left to write.
    pub fn take_started(&mut self, handle: Request, address: usize) -> Option<Pending> {
        let pending = self.get(handle, address)?;
        Some(Pending { started: pending.started.take(), ..*pending })
    }

    pub fn remove(&mut self, handle: Request, address: usize) -> Option<Pending> {
        let Entry::Occupied(mut entry) = self.pending.entry(handle) else { return None };
        let queue = entry.get_mut();
        let pending = queue.remove(position(queue, address).unwrap_or(0));
        if queue.is_empty() {
            self.spare_queues.push(entry.remove());
        }
        pending
    }
}
