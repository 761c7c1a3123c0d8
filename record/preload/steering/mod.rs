//! Under `pdes-sim verify`: makes a run follow a plan, and writes what the verifier must know of it in comments.
//!
//! A live run uses its copies of sends and its loose collectives too.

pub mod branches;
pub mod copy;
pub mod loose;
pub mod outcomes;
pub mod persistent;
pub mod sends;
mod standstill;
pub mod to_self;

use std::ffi::c_int;
use std::fs::{self, File};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::AsRawFd;
use std::path::Path;

use crate::abi::{ANY_SOURCE, Comm, Request, SUCCESS, Status};
use crate::ffi::{Pointer, lockf};
use crate::protocol::steering::{ALIVE, HOST, PLAN};
use crate::recorder::Recorder;
use crate::{live, plan};
pub use copy::{deliver_all, deliver_on};

const F_LOCK: c_int = 1;

/// Turns steering on, if the folder of `notes` holds a plan.
pub fn begin(notes: &Path, rank: u32) {
    let Ok(text) = fs::read_to_string(notes.join(PLAN)) else { return };
    // If this fails, the rank's death is still known by the launcher's status.
    lock_while_alive(&notes.join(format!("{ALIVE}{rank}"))).ok();
    to_self::begin();
    plan::adopt(&text, notes, rank);
    if plan::has_loose_collectives() {
        loose::begin();
    }
}

/// Tells the verifier that this rank is alive, by a lock that ends with the process.
fn lock_while_alive(path: &Path) -> io::Result<()> {
    // It stays open until the process ends, since to close it would release the lock.
    let mut note = ManuallyDrop::new(File::create_new(path)?);
    if lockf(note.as_raw_fd(), F_LOCK, 0) == 0 {
        note.write_all(&fs::read(HOST)?)?;
    }
    Ok(())
}

/// The source to give MPI for the next receive or probe: the plan's choice for a wildcard, and otherwise `peer`.
#[inline]
pub fn source(peer: c_int, tag: c_int, comm: Comm) -> c_int {
    if peer != ANY_SOURCE {
        return peer;
    }
    let member = |rank| Recorder::with(|recorder| recorder.communicators.get(comm, &mut recorder.lines))??.member(rank);
    plan::next_source(tag).and_then(member).unwrap_or(peer)
}

/// Waits until `is_over`, which must let MPI make progress. Ranks often outnumber the cores, so it gives way to others.
pub fn wait_until(mut is_over: impl FnMut() -> bool) {
    for turn in 1u64.. {
        if is_over() {
            return;
        } else if turn % 4096 == 0 && live::is_on() {
            live::check_connection();
        }
        std::thread::yield_now();
    }
}

/// `MPI_Wait`, by [`wait_until`].
pub fn wait(request: Pointer<Request>, status: Pointer<Status>) -> c_int {
    let (mut result, mut flag): (c_int, c_int) = (SUCCESS, 0);
    wait_until(|| {
        result = real!(Test(request, &mut flag, status));
        result != SUCCESS || flag != 0
    });
    result
}

/// The same for a request of this library's own.
pub fn wait_for_own(request: Request) -> c_int {
    wait(Pointer::to(&mut [request]), Pointer::to(&mut [Status::default()]))
}
