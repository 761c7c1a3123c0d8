//! The actions of one-sided communication. A window is a communicator of its own.

use std::collections::BTreeSet;

use super::super::fields::{self, number};
use super::super::requests::{Made, Open};
use super::super::tags::PrivateTag;
use super::Reader;
use crate::error::{Cause, cause, require};
use crate::text::words::{Words, quote};
use crate::workload::BARRIER;
use crate::{Collective, Op, Pattern, Remote, RemoteKind, Request, SendMode};

/// So many open accesses of a rank have a slot each. Any more join the pool, which can only be waited for as a whole.
const SLOTS: usize = 64;

/// A window, by the draft's index of its communicator, and a target.
type Place = (u32, u32);

/// What is under way on a rank's windows. Only what is in the program counts, so nothing from outside a region.
#[derive(Default)]
pub(super) struct Epochs {
    in_slots: Vec<InSlot>,
    /// Where the accesses in the pool go, and the line of the first.
    pooled: BTreeSet<Place>,
    pooled_since: Option<u64>,
    locks: BTreeSet<Place>,
    /// The windows on which all targets count as locked. Each lock is only taken when its target is first accessed.
    locked_throughout: BTreeSet<u32>,
    /// The line of the first exclusive lock.
    pub first_exclusive: Option<u64>,
}

struct InSlot {
    place: Place,
    line: u64,
    slot: u32,
}

/// The places of one target of a window, or of all.
fn places(window: u32, target: Option<u32>) -> std::ops::RangeInclusive<Place> {
    (window, target.unwrap_or(0))..=(window, target.unwrap_or(u32::MAX))
}

fn remote(kind: RemoteKind, (window, target): Place) -> Remote {
    Remote { kind, target, window, out: 0, back: 0 }
}

impl Reader {
    /// `COMM PEER BYTES [BACK] [REQUEST]`, for the action `name`: `put`, `get` or `accumulate`, perhaps after an `r`.
    pub(super) fn access(&mut self, words: &mut Words, name: &[u8]) -> Result<(), Cause> {
        let place = (self.communicator(words)?, fields::rank(number(words, "a target")?, self.header.ranks)?);
        let bytes = number(words, "a size in bytes")?;
        let (function, out, back) = match name.strip_prefix(b"r").unwrap_or(name) {
            b"put" => ("MPI_Put", bytes, 0),
            b"get" => ("MPI_Get", 0, bytes),
            _ => ("MPI_Accumulate", bytes, number(words, "the bytes that come back")?),
        };
        if name.starts_with(b"r") {
            let open = Open { line: self.line, slot: None, receive: None, made: Made::Access };
            self.requests.post(number(words, "a request")?, open, false)?;
        }
        if self.keeps_wildcards {
            self.note_unmodelled(function);
        } else if self.is_kept {
            if self.epochs.locked_throughout.contains(&place.0) {
                self.take_lock(place, false);
            }
            self.begin(Remote { out, back, ..remote(RemoteKind::Access, place) });
        }
        Ok(())
    }

    fn begin(&mut self, remote: Remote) {
        let (place, line) = ((remote.window, remote.target), self.line);
        let request = if self.epochs.in_slots.len() < SLOTS {
            let slot = self.requests.take_slot();
            self.epochs.in_slots.push(InSlot { place, line, slot });
            Request::Slot(slot)
        } else {
            self.epochs.pooled.insert(place);
            self.epochs.pooled_since.get_or_insert(line);
            Request::Pooled
        };
        self.writer.push(Op::Remote(remote, request), line);
        self.draft.load += 1;
    }

    /// Waits for the accesses in slots that `is_due` picks, and perhaps for the pool.
    fn await_accesses(&mut self, is_due: impl Fn(&InSlot) -> bool, pool_is_due: bool) {
        for InSlot { slot, .. } in self.epochs.in_slots.extract_if(.., |access| is_due(access)) {
            self.writer.push(Op::Wait(slot), self.line);
            self.requests.release_slot(slot);
        }
        if pool_is_due && self.epochs.pooled_since.take().is_some() {
            self.epochs.pooled.clear();
            self.writer.push(Op::WaitAll, self.line);
        }
    }

    /// Waits for the access that `line` has begun, unless a flush has done so.
    #[cold]
    pub(super) fn await_access(&mut self, line: u64) {
        if self.is_kept {
            let has_slot = self.epochs.in_slots.iter().any(|access| access.line == line);
            let is_pooled = !has_slot && self.epochs.pooled_since.is_some_and(|since| since <= line);
            self.await_accesses(|access| access.line == line, is_pooled);
        }
    }

    /// At the end of the rank, for the accesses of an epoch that has not ended, or not inside a region.
    pub(super) fn await_all_accesses(&mut self) {
        self.await_accesses(|_| true, true);
    }

    fn await_target(&mut self, window: u32, target: Option<u32>) {
        if self.is_kept {
            let due = places(window, target);
            let pool_is_due = self.epochs.pooled.range(due.clone()).next().is_some();
            self.await_accesses(|access| due.contains(&access.place), pool_is_due);
        }
    }

    /// `COMM PEER`, where the peer may be `*` for all.
    fn targets(&self, words: &mut Words) -> Result<(u32, Option<u32>), Cause> {
        let window = self.communicator(words)?;
        let target = fields::or_any(words, "a target or `*`")?;
        Ok((window, target.map(|target| fields::rank(target, self.header.ranks)).transpose()?))
    }

    pub(super) fn flush(&mut self, words: &mut Words) -> Result<(), Cause> {
        self.targets(words).map(|(window, target)| self.await_target(window, target))
    }

    pub(super) fn fence(&mut self, words: &mut Words) -> Result<(), Cause> {
        let window = self.communicator(words)?;
        self.await_target(window, None);
        let on = self.next_call_on(window);
        self.push_collective(Collective { on, ..BARRIER }, Request::Blocking);
        Ok(())
    }

    /// `COMM PEER shared|exclusive`.
    pub(super) fn lock(&mut self, words: &mut Words) -> Result<(), Cause> {
        let (window, target) = self.targets(words)?;
        let exclusive = match words.word() {
            word if word.eq_ignore_ascii_case(b"shared") => false,
            word if word.eq_ignore_ascii_case(b"exclusive") => true,
            word => return Err(cause!("expected `shared` or `exclusive`, found {}", quote(word))),
        };
        require(target.is_some() || !exclusive, "a lock on all targets is shared")?;
        match target {
            _ if self.keeps_wildcards => self.note_unmodelled("MPI_Win_lock"),
            None => _ = self.epochs.locked_throughout.insert(window),
            Some(target) if self.epochs.locks.contains(&(window, target)) => {
                return Err(cause!("the window of rank {target} is locked already").maybe_consequence());
            }
            Some(target) if self.is_kept => self.take_lock((window, target), exclusive),
            Some(_) => {}
        }
        Ok(())
    }

    fn take_lock(&mut self, place: Place, exclusive: bool) {
        if self.epochs.locks.insert(place) {
            self.epochs.first_exclusive = self.epochs.first_exclusive.or(exclusive.then_some(self.line));
            self.push(Op::Remote(remote(RemoteKind::Lock { exclusive }, place), Request::Blocking), 1);
        }
    }

    /// A lock that was taken inside a region is given back even outside one, or others would wait for ever.
    pub(super) fn unlock(&mut self, words: &mut Words) -> Result<(), Cause> {
        let (window, target) = self.targets(words)?;
        if target.is_none() {
            self.epochs.locked_throughout.remove(&window);
        }
        self.await_target(window, target);
        for place in self.epochs.locks.range(places(window, target)).copied().collect::<Vec<_>>() {
            self.epochs.locks.remove(&place);
            self.begin(remote(RemoteKind::Unlock, place));
        }
        self.await_target(window, target);
        Ok(())
    }

    /// `COMM [RANKS]`, for the action `name`. An empty message goes from each `post` to its `start`, and one from each
    /// `complete` to its `winwait`.
    pub(super) fn signal(&mut self, words: &mut Words, name: &[u8]) -> Result<(), Cause> {
        let (window, peers) = (self.communicator(words)?, fields::ranks(words, self.header.ranks)?);
        let signal = if matches!(name, b"post" | b"start") { PrivateTag::Posted } else { PrivateTag::Completed };
        let (tag, request) = (self.channel(window, signal as u32), Request::Blocking);
        if name == b"complete" {
            self.await_target(window, None);
        }
        for peer in peers {
            let op = match name {
                b"post" | b"complete" => Op::Send { to: peer, tag, bytes: 0, mode: SendMode::Buffered, request },
                _ => Op::Recv { pattern: Pattern { from: Some(peer), tag: Some(tag) }, capacity: 0, request },
            };
            self.push(op, 1);
        }
        Ok(())
    }
}
