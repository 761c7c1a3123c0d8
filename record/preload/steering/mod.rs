//! Under `pdes-sim verify`: makes a run follow a plan, and says in comments what a verifier must know of it.

mod parcel;
pub mod persistent;
pub mod sends;
pub mod site;
pub mod to_self;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;
use std::fs::{self, File};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use crate::abi::{ANY_SOURCE, Comm};
use crate::ffi::lockf;
use crate::protocol::steering::{
    ALIVE, BUFFER, FAILURE, HOST, MATCH, PLAN, SYNCHRONOUS, is_standard_send, wildcard_tag,
};
use crate::session::Session;
pub use parcel::{deliver_all, deliver_on};

const F_LOCK: c_int = 1;

static STEERING: OnceLock<Steering> = OnceLock::new();

struct Steering {
    rank: u32,
    notes: PathBuf,
    /// By the tag and the number of the wildcard.
    sources: BTreeMap<(i32, i32), i32>,
    is_synchronous: bool,
    /// The numbers of the sends that are buffered all the same.
    buffered: BTreeSet<i32>,
    /// How many have been written.
    wildcards: Mutex<BTreeMap<i32, i32>>,
    sends: AtomicI32,
}

/// Does nothing unless `notes` hold a plan.
pub fn begin(notes: &Path, rank: u32) {
    let Ok(plan) = fs::read_to_string(notes.join(PLAN)) else { return };
    // Without it, a death is still known by the launcher's status.
    show_life(&notes.join(format!("{ALIVE}{rank}"))).ok();
    to_self::begin();
    let mine = |keyword: &str| -> Vec<Vec<i32>> {
        let start = format!("{keyword} {rank} ");
        let numbers = |line: &str| line.split(' ').flat_map(str::parse).collect();
        plan.lines().filter_map(|line| line.strip_prefix(&start)).map(numbers).collect()
    };
    STEERING.get_or_init(|| Steering {
        rank,
        notes: notes.to_owned(),
        sources: mine(MATCH).iter().map(|numbers| ((numbers[0], numbers[1]), numbers[2])).collect(),
        is_synchronous: plan.starts_with(SYNCHRONOUS),
        buffered: mine(BUFFER).concat().into_iter().collect(),
        wildcards: Mutex::default(),
        sends: AtomicI32::new(0),
    });
}

fn show_life(path: &Path) -> io::Result<()> {
    // It stays open until the process ends, since to close it would release the lock.
    let mut note = ManuallyDrop::new(File::create_new(path)?);
    if lockf(note.as_raw_fd(), F_LOCK, 0) == 0 {
        note.write_all(&fs::read(HOST)?)?;
    }
    Ok(())
}

#[inline]
pub fn is_on() -> bool {
    STEERING.get().is_some()
}

/// Takes note of `lines`, which go into the file.
pub fn count(lines: &str) {
    let Some(steering) = STEERING.get() else { return };
    for line in lines.lines() {
        if let Some(tag) = wildcard_tag(line)
            && let Ok(mut counts) = steering.wildcards.lock()
        {
            *counts.entry(tag).or_default() += 1;
        }
        steering.sends.fetch_add(is_standard_send(line).into(), Relaxed);
    }
}

/// The source to give MPI for the next receive or probe.
#[inline]
pub fn source(peer: c_int, tag: c_int, comm: Comm) -> c_int {
    let forced = |steering: &Steering| {
        let tag = tag.max(-1);
        let turn = steering.wildcards.lock().ok()?.get(&tag).unwrap_or(&0) + 1;
        let wanted = *steering.sources.get(&(tag, turn))? as u32;
        let known = Session::with(|session| session.communicators.get(comm, &mut session.lines))??;
        known.remote.as_ref().unwrap_or(&known.members).iter().position(|&member| member == wanted)
    };
    STEERING.get().filter(|_| peer == ANY_SOURCE).and_then(forced).map_or(peer, |member| member as c_int)
}

/// Says why the process is about to end. Only the first of a job is kept.
pub fn fail(verdict: &str, place: impl FnOnce() -> String, deed: &str) {
    let Some(Steering { rank, notes, .. }) = STEERING.get() else { return };
    let text = format!("{verdict}\n{rank}\n{}\n{deed}", place());
    // The text is whole before it counts, since another rank that fails may have this one killed at any moment.
    // Without the note, the failure is still known by the launcher's status.
    let own = format!("{FAILURE}-{rank}");
    let written = File::create_new(notes.join(&own)).and_then(|mut note| note.write_all(text.as_bytes()));
    written.and_then(|()| symlink(own, notes.join(FAILURE))).ok();
}
