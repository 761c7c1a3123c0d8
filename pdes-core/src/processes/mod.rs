//! The processes that run one simulation together.

#[cfg(feature = "mpi")]
mod bulk;
mod collectives;
#[cfg(feature = "mpi")]
mod mpi;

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

    /// Gives bytes to another process, and waits until that [takes](Self::take) them.
    fn hand(&self, process: usize, bytes: &[u8]);

    /// Waits for the next bytes that `process` [hands](Self::hand) to this one.
    fn take(&self, process: usize) -> Vec<u8>;

    /// Starts to send to another process. Messages between two processes stay in order.
    fn send(&self, process: usize, bytes: Vec<u8>);

    /// Puts a message into `bytes`, if one has arrived.
    fn receive(&self, bytes: &mut Vec<u8>) -> bool;

    /// Discards every message still on its way. All must call it, after their last send.
    fn drain(&self);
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

    fn hand(&self, _: usize, _: &[u8]) {
        unreachable!("there is no other process");
    }

    fn take(&self, _: usize) -> Vec<u8> {
        unreachable!("there is no other process");
    }

    fn send(&self, _: usize, _: Vec<u8>) {
        unreachable!("there is no other process");
    }

    fn receive(&self, _: &mut Vec<u8>) -> bool {
        false
    }

    fn drain(&self) {}
}
