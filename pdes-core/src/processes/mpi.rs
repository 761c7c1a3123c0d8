//! Processes that talk over MPI.

#![allow(unsafe_code, reason = "the safe bindings cannot keep a buffer together with the request that borrows it")]

use std::cell::RefCell;
use std::collections::VecDeque;
use std::mem::{MaybeUninit, zeroed};
use std::ptr::{null, null_mut};

use mpi::collective::SystemOperation;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{AsRaw, Communicator, CommunicatorCollectives, Equivalence, Source};
use mpi::{Count, Tag, Threading, ffi};

use super::{Processes, bulk};
use crate::backoff::Backoff;

/// Testing a send that is not complete is slow, so the newest are left alone.
const UNTESTED_SENDS: usize = 32;
/// The tags of the pieces of a message.
const LAST: Tag = 0;
const NOT_LAST: Tag = 1;

/// The processes of `MPI_COMM_WORLD`. Dropping it finalises MPI, which all must do together.
pub struct MpiProcesses {
    world: SimpleCommunicator,
    /// A copy, so that what is handed over is never taken for events.
    bulk: SimpleCommunicator,
    traffic: RefCell<Traffic>,
    _universe: Universe,
}

struct Traffic {
    /// Sends that MPI may still be reading from, oldest first.
    sending: VecDeque<(ffi::MPI_Request, Vec<u8>)>,
    sent_to: Vec<u64>,
    received: u64,
}

impl MpiProcesses {
    /// The MPI library's description of itself. It needs no initialisation.
    pub fn library() -> String {
        mpi::environment::library_version().unwrap_or_default()
    }

    /// Initialises MPI for use from the calling thread. `None` if that has been done before. Of the signals that users
    /// and batch systems send, those that the program handles or ignores stay so.
    pub fn join() -> Option<MpiProcesses> {
        let (universe, _) = keeping_handlers(|| mpi::initialize_with_threading(Threading::Funneled))?;
        let world = universe.world();
        let traffic = Traffic { sending: VecDeque::new(), sent_to: vec![0; world.size() as usize], received: 0 };
        Some(MpiProcesses { bulk: world.duplicate(), world, traffic: RefCell::new(traffic), _universe: universe })
    }

    fn send_piece(&self, process: usize, bytes: Vec<u8>, tag: Tag) {
        let (datatype, world) = (u8::equivalent_datatype().as_raw(), self.world.as_raw());
        let (buffer, len, mut request) = (bytes.as_ptr().cast(), bytes.len() as Count, MaybeUninit::uninit());
        // SAFETY: `bytes` moves into `sending`, which leaves its buffer in place, and stays there unchanged
        // until the request completes. MPI_Isend fills in the request or ends the job.
        let request = unsafe {
            ffi::MPI_Isend(buffer, len, datatype, process as Count, tag, world, request.as_mut_ptr());
            request.assume_init()
        };
        let mut traffic = self.traffic.borrow_mut();
        traffic.sending.push_back((request, bytes));
        traffic.sent_to[process] += 1;
    }

    /// Waits for all processes. MPI's own collectives spin, so each comes after this, which sleeps.
    fn meet(&self) {
        let mut request = Some(self.world.immediate_barrier());
        Backoff::until(|| {
            request = request.take().and_then(|request| request.test().err());
            request.is_none()
        });
    }
}

/// Intel MPI and MPICH take SIGUSR1 as news that a process has died, and UCX takes SIGHUP as a request for its log. So
/// the signals wait while `start` runs, and then get their handlers back. They wait only if there is no other thread.
fn keeping_handlers<T>(start: impl FnOnce() -> T) -> T {
    use libc::{SIG_BLOCK, SIG_DFL, SIG_SETMASK, SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
    // SAFETY: all zeros are a valid set and a valid action, and every pointer is to a local or is a null that the call
    // allows. The only actions that are installed are those that the process had a moment before.
    unsafe {
        let (mut waiting, mut mask, mut handlers) = (zeroed(), zeroed(), Vec::new());
        libc::sigemptyset(&mut waiting);
        for signal in [SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU] {
            let mut action: libc::sigaction = zeroed();
            libc::sigaction(signal, null(), &mut action);
            if action.sa_sigaction != SIG_DFL {
                libc::sigaddset(&mut waiting, signal);
                handlers.push((signal, action));
            }
        }
        libc::pthread_sigmask(SIG_BLOCK, &waiting, &mut mask);
        let started = start();
        handlers.iter().for_each(|(signal, action)| _ = libc::sigaction(*signal, action, null_mut()));
        libc::pthread_sigmask(SIG_SETMASK, &mask, null_mut());
        started
    }
}

impl Traffic {
    /// Frees the oldest sends, as far as they are complete, down to `keep`.
    fn release_finished_sends(&mut self, keep: usize) {
        while self.sending.len() > keep {
            let (request, _) = &mut self.sending[0];
            let mut done = 0;
            // SAFETY: the request came from MPI_Isend and has not completed; its buffer is still held.
            unsafe { ffi::MPI_Test(request, &mut done, ffi::RSMPI_STATUS_IGNORE) };
            if done == 0 {
                return;
            }
            self.sending.pop_front();
        }
    }
}

impl Processes for MpiProcesses {
    fn index(&self) -> usize {
        self.world.rank() as usize
    }

    fn count(&self) -> usize {
        self.world.size() as usize
    }

    fn machine(&self) -> String {
        mpi::environment::processor_name().unwrap_or_default()
    }

    fn all_gather(&self, mine: Vec<u8>) -> Vec<Vec<u8>> {
        self.meet();
        bulk::all_gather(&self.world, &mine)
    }

    fn hand(&self, process: usize, bytes: &[u8]) {
        bulk::hand(&self.bulk, process, bytes);
    }

    fn take(&self, process: usize) -> Vec<u8> {
        bulk::take(&self.bulk, process)
    }

    fn send(&self, process: usize, bytes: Vec<u8>) {
        if bytes.len() <= bulk::PIECE {
            return self.send_piece(process, bytes, LAST);
        }
        let mut pieces = bytes.chunks(bulk::PIECE);
        while let Some(piece) = pieces.next() {
            self.send_piece(process, piece.into(), if pieces.len() == 0 { LAST } else { NOT_LAST });
        }
    }

    fn receive(&self, bytes: &mut Vec<u8>) -> bool {
        let mut traffic = self.traffic.borrow_mut();
        if traffic.sending.len() > UNTESTED_SENDS {
            traffic.release_finished_sends(UNTESTED_SENDS / 2);
        }
        let Some((mut message, mut status)) = self.world.any_process().immediate_matched_probe() else { return false };
        let mut before = 0;
        loop {
            bytes.resize(before + status.count(u8::equivalent_datatype()) as usize, 0);
            message.matched_receive_into(&mut bytes[before..]);
            traffic.received += 1;
            if status.tag() == LAST {
                return true;
            }
            before = bytes.len();
            (message, status) = self.world.process_at_rank(status.source_rank()).matched_probe();
        }
    }

    fn drain(&self) {
        self.meet();
        let mut expected = 0u64;
        self.world.reduce_scatter_block_into(&self.traffic.borrow().sent_to[..], &mut expected, SystemOperation::sum());
        Backoff::until(|| {
            while self.receive(&mut Vec::new()) {}
            let mut traffic = self.traffic.borrow_mut();
            traffic.release_finished_sends(0);
            traffic.received >= expected && traffic.sending.is_empty()
        });
        // What is sent from now on must not be discarded by a process that is still here.
        self.meet();
    }
}

impl Drop for MpiProcesses {
    fn drop(&mut self) {
        if std::thread::panicking() {
            // Finalising would wait for ever for processes that wait for this one.
            self.world.abort(101);
        }
        // Empty after a drain. Otherwise MPI may still read the buffers while it finalises.
        std::mem::forget(std::mem::take(&mut self.traffic.get_mut().sending));
    }
}
