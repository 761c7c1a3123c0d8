//! The plan that `pdes-sim verify` has given this rank, and how far the rank has come in it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};

use crate::protocol::steering::{
    BUFFER, EARLY, FAILURE, LATE, LOOSE, MATCH, OUTCOME, PREFER, SYNCHRONOUS, is_standard_send, wildcard_tag,
};

static STEERING: OnceLock<Steering> = OnceLock::new();

struct Steering {
    rank: u32,
    notes: PathBuf,
    /// The rank that a wildcard must match, by its tag and by its number among the wildcards of that tag.
    sources: BTreeMap<(i32, i32), i32>,
    is_synchronous: bool,
    /// The numbers of the sends that are buffered even if `is_synchronous`.
    buffered: BTreeSet<i32>,
    /// By gap: how many polls fail, and then the positions that the next question gets.
    outcomes: BTreeMap<i32, Vec<i32>>,
    bias: Bias,
    is_loose: bool,
    /// The gaps whose collective holds this rank only until its data is there. `None` if no rank has one.
    early: Option<BTreeSet<i32>>,
    /// How many lines have been written, comments aside.
    lines: AtomicI32,
    /// How many wildcards of each tag, and how many standard sends, have been written.
    wildcards: Mutex<BTreeMap<i32, i32>>,
    sends: AtomicI32,
}

/// How questions end that the plan has no outcome for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Bias {
    /// As MPI has it.
    #[default]
    None,
    Late,
    Prefer(usize),
}

/// Turns steering on, with the lines of `plan` that are for this rank.
pub fn adopt(plan: &str, notes: &Path, rank: u32) {
    let mine = |keyword: &str| -> Vec<Vec<i32>> {
        let start = format!("{keyword} {rank} ");
        let numbers = |line: &str| line.split(' ').flat_map(str::parse).collect();
        plan.lines().filter_map(|line| line.strip_prefix(&start)).map(numbers).collect()
    };
    let has = |keyword: &str| plan.lines().any(|line| line.split(' ').next() == Some(keyword));
    let preferred = plan.lines().find_map(|line| line.strip_prefix(PREFER)?.trim().parse().ok());
    STEERING.get_or_init(|| Steering {
        rank,
        notes: notes.to_owned(),
        sources: mine(MATCH).iter().map(|numbers| ((numbers[0], numbers[1]), numbers[2])).collect(),
        is_synchronous: plan.starts_with(SYNCHRONOUS),
        buffered: mine(BUFFER).concat().into_iter().collect(),
        outcomes: mine(OUTCOME).iter().map(|numbers| (numbers[0], numbers[1..].to_vec())).collect(),
        bias: if has(LATE) { Bias::Late } else { preferred.map_or(Bias::None, Bias::Prefer) },
        is_loose: has(LOOSE),
        early: has(EARLY).then(|| mine(EARLY).concat().into_iter().collect()),
        lines: AtomicI32::new(0),
        wildcards: Mutex::default(),
        sends: AtomicI32::new(0),
    });
}

#[inline]
pub fn is_steered() -> bool {
    STEERING.get().is_some()
}

/// Counts `lines`, which are going into the file, and the wildcards and the standard sends among them.
pub fn count(lines: &str) {
    let Some(steering) = STEERING.get() else { return };
    for line in lines.lines() {
        if let Some(tag) = wildcard_tag(line) {
            *steering.wildcards.lock().unwrap().entry(tag).or_default() += 1;
        }
        steering.sends.fetch_add(is_standard_send(line).into(), Relaxed);
        steering.lines.fetch_add((!line.starts_with('#')).into(), Relaxed);
    }
}

/// The gap that the rank is in.
pub fn gap() -> i32 {
    STEERING.get().map_or(0, |steering| steering.lines.load(Relaxed))
}

/// How many polls must fail in this gap, and the positions that the next question must get, if any.
pub fn outcome() -> (i32, &'static [i32]) {
    let numbers = STEERING.get().and_then(|steering| steering.outcomes.get(&gap())?.split_first());
    numbers.map_or((0, &[]), |(&fails, positions)| (fails, positions))
}

pub fn bias() -> Bias {
    STEERING.get().map_or(Bias::None, |steering| steering.bias)
}

/// Whether any rank may leave a collective early.
pub fn has_loose_collectives() -> bool {
    STEERING.get().is_some_and(|steering| steering.is_loose || steering.early.is_some())
}

/// Whether this rank leaves the collective that comes now early. `None` if all ranks leave all collectives so.
pub fn leaves_early() -> Option<bool> {
    let steering = STEERING.get().filter(|steering| !steering.is_loose)?;
    Some(steering.early.as_ref().is_some_and(|early| early.contains(&gap())))
}

/// The rank that the next wildcard with this tag must take, if the plan names one.
#[inline]
pub fn next_source(tag: i32) -> Option<u32> {
    let (steering, tag) = (STEERING.get()?, tag.max(-1));
    let turn = steering.wildcards.lock().unwrap().get(&tag).unwrap_or(&0) + 1;
    Some(*steering.sources.get(&(tag, turn))? as u32)
}

/// Whether standard sends wait for their match, if the plan makes no exception.
pub fn are_synchronous() -> bool {
    STEERING.get().is_some_and(|steering| steering.is_synchronous)
}

/// Whether the `nth` standard send of the present call, counted from 1, waits for its match.
pub fn waits_for_match(nth: i32) -> bool {
    STEERING.get().is_some_and(|it| it.is_synchronous && !it.buffered.contains(&(it.sends.load(Relaxed) + nth)))
}

/// Tells the verifier why the process is about to end. Only the first such report of a job is kept.
pub fn report_failure(verdict: &str, place: impl FnOnce() -> String, cause: &str) {
    let Some(Steering { rank, notes, .. }) = STEERING.get() else { return };
    let text = format!("{verdict}\n{rank}\n{}\n{cause}", place());
    // The link is made only when the text is whole, since the failure of another rank may kill this one at any moment.
    // Without the note, the failure is still known by the launcher's status.
    let own = format!("{FAILURE}-{rank}");
    let written = File::create_new(notes.join(&own)).and_then(|mut note| note.write_all(text.as_bytes()));
    written.and_then(|()| symlink(own, notes.join(FAILURE))).ok();
}
