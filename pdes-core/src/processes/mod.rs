//! The processes that run one simulation together.

#[cfg(feature = "mpi")]
mod mpi;

use serde::{Serialize, de::DeserializeOwned};

#[cfg(feature = "mpi")]
pub use self::mpi::MpiProcesses;

/// One process's link to the others. It is used from one thread only.
pub trait Processes {
    /// This process's number, from 0.
    fn index(&self) -> usize;

    /// The number of processes.
    fn count(&self) -> usize;

    /// A name that the processes of one machine, and only they, have in common.
    fn machine(&self) -> String;

    /// Every process's bytes, by process. All must call it.
    fn all_gather(&self, mine: Vec<u8>) -> Vec<Vec<u8>>;

    /// Starts to send to another process. Messages between two processes stay in order.
    fn send(&self, process: usize, bytes: Vec<u8>);

    /// Puts a message into `bytes`, if one has arrived.
    fn receive(&self, bytes: &mut Vec<u8>) -> bool;

    /// Discards every message still on its way. All must call it, after their last send.
    fn drain(&self);
}

impl dyn Processes + '_ {
    /// Every process's value, by process. All must call it.
    pub fn share<T: Serialize + DeserializeOwned>(&self, mine: &T) -> Vec<T> {
        let all = self.all_gather(postcard::to_stdvec(mine).expect("a shared value must be serialisable"));
        all.iter().map(|bytes| postcard::from_bytes(bytes).expect("all processes run one program")).collect()
    }

    /// Like `share`, for a large value: a lone process gets it back without a copy.
    pub fn exchange<T: Serialize + DeserializeOwned>(&self, mine: T) -> Vec<T> {
        if self.count() == 1 { vec![mine] } else { self.share(&mine) }
    }
}

/// A process that has no others.
pub struct Solo;

impl Processes for Solo {
    fn index(&self) -> usize {
        0
    }

    fn count(&self) -> usize {
        1
    }

    fn machine(&self) -> String {
        String::new()
    }

    fn all_gather(&self, mine: Vec<u8>) -> Vec<Vec<u8>> {
        vec![mine]
    }

    fn send(&self, _: usize, _: Vec<u8>) {
        unreachable!("there is no other process");
    }

    fn receive(&self, _: &mut Vec<u8>) -> bool {
        false
    }

    fn drain(&self) {}
}
