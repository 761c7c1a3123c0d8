//! A rank's open requests, and what becomes of them.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use crate::Pattern;
use crate::error::{Cause, cause};
use crate::spill::Array;

/// What a later line says of the request that a line posted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Amendment {
    pub line: u64,
    /// The source and tag that replace its wildcards.
    pub matched: Option<(u32, u32)>,
    pub is_awaited: bool,
    pub vanishes: bool,
    /// Instead of the slot that no wait names, it joins the pool.
    pub is_pooled: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Open {
    pub line: u64,
    /// `None` if it is left out of the program.
    pub slot: Option<u32>,
    /// If it is a receive: what it accepts, and the index of its communicator.
    pub receive: Option<(Pattern, u32)>,
    pub made: Made,
}

/// The operations that a request stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Made {
    /// One, in its slot.
    Whole,
    /// Several. The first has its slot, and the others have [further ones](Requests::further_slots).
    InParts,
    /// An access to a window. A flush may complete that too, so the request has no slot of its own.
    Access,
}

impl Open {
    pub fn has_wildcard(&self) -> bool {
        self.receive.is_some_and(|(pattern, _)| pattern.from.is_none() || pattern.tag.is_none())
    }
}

#[derive(Default)]
pub(super) struct Requests {
    open: FxHashMap<u64, Open>,
    free_slots: Vec<u32>,
    pub slots: u32,
    /// By the first slot of a request in parts, its others.
    further: FxHashMap<u32, Vec<u32>>,
    amendments: Array<Amendment>,
    keeps_wildcards: bool,
}

impl Requests {
    pub fn new(keeps_wildcards: bool) -> Requests {
        Requests { keeps_wildcards, ..Requests::default() }
    }

    /// Gives the request a slot if it `is_kept`.
    #[inline]
    pub fn post(&mut self, name: u64, mut open: Open, is_kept: bool) -> Result<Option<u32>, Cause> {
        match self.open.entry(name) {
            Entry::Occupied(earlier) => {
                Err(cause!("request {name} is still open from line {}", earlier.get().line).maybe_consequence())
            }
            Entry::Vacant(entry) => {
                open.slot = is_kept.then(|| self.free_slots.pop().unwrap_or(self.slots));
                self.slots += u32::from(open.slot == Some(self.slots));
                Ok(entry.insert(open).slot)
            }
        }
    }

    /// Gives a slot to each of so many `parts`.
    pub fn post_parts(&mut self, name: u64, line: u64, parts: usize) -> Result<Vec<u32>, Cause> {
        let open = Open { line, slot: None, receive: None, made: Made::InParts };
        let Some(first) = self.post(name, open, parts > 0)? else { return Ok(Vec::new()) };
        let slots: Vec<_> = [first].into_iter().chain((1..parts).map(|_| self.take_slot())).collect();
        self.further.insert(first, slots[1..].to_vec());
        Ok(slots)
    }

    /// Those of a request in parts, until the next request is posted.
    #[cold]
    pub fn further_slots(&self, open: Open) -> Vec<u32> {
        open.slot.map(|first| self.further[&first].clone()).unwrap_or_default()
    }

    /// A slot for an operation that no request names.
    pub fn take_slot(&mut self) -> u32 {
        self.free_slots.pop().unwrap_or_else(|| {
            self.slots += 1;
            self.slots - 1
        })
    }

    pub fn release_slot(&mut self, slot: u32) {
        self.free_slots.push(slot);
    }

    /// Takes the request that `line` has just posted out of the program.
    pub fn leave_out(&mut self, line: u64) {
        let posted = self.open.values_mut().find(|open| open.line == line);
        self.free_slots.extend(posted.and_then(|open| open.slot.take()));
    }

    /// The slot is free at once even if nothing waits: an amendment then moves the request out of it.
    #[inline]
    pub fn close(&mut self, name: u64) -> Result<Open, Cause> {
        let open = self.open.remove(&name).ok_or_else(|| cause!("request {name} is not open").maybe_consequence())?;
        self.free_slots.extend(open.slot);
        if open.made == Made::InParts {
            self.free_slots.extend(self.further_slots(open));
        }
        Ok(open)
    }

    /// Keeps the slots of a request that has just been closed from being used again, since it may still be under way.
    pub fn retire(&mut self, open: Open) {
        self.free_slots.truncate(self.free_slots.len() - self.slots_of(open).len());
    }

    pub fn get(&self, name: u64) -> Option<Open> {
        self.open.get(&name).copied()
    }

    pub fn slots_of(&self, open: Open) -> Vec<u32> {
        let further = if open.made == Made::InParts { self.further_slots(open) } else { Vec::new() };
        open.slot.into_iter().chain(further).collect()
    }

    /// For a reader whose operations have been carried out already.
    pub fn forget_amendments(&mut self) {
        self.amendments.clear();
    }

    /// A wildcard receive whose match is unknown is left out, because it could take the message of another receive.
    #[inline]
    pub fn settle(&mut self, open: Open, matched: Option<(u32, u32)>, is_awaited: bool) {
        if open.slot.is_some() && (open.has_wildcard() || !is_awaited) {
            let vanishes = open.has_wildcard() && matched.is_none() && !self.keeps_wildcards;
            self.amendments.push(Amendment { line: open.line, matched, is_awaited, vanishes, is_pooled: false });
        }
    }

    pub fn cancel(&mut self, open: Open) {
        let amendment =
            Amendment { line: open.line, matched: None, is_awaited: false, vanishes: true, is_pooled: false };
        self.amendments.extend(open.slot.map(|_| amendment));
    }

    pub fn pool(&mut self, Open { line, .. }: Open) {
        self.amendments.push(Amendment { line, matched: None, is_awaited: false, vanishes: false, is_pooled: true });
    }

    /// Nothing waits for the requests that are still open. If they count as `leaked`, they join the pool, where a
    /// verifier finds them.
    pub fn finish(mut self, are_leaked: bool) -> Array<Amendment> {
        for open in std::mem::take(&mut self.open).into_values() {
            if are_leaked && open.slot.is_some() { self.pool(open) } else { self.settle(open, None, false) }
        }
        self.amendments.sort_unstable_by_key(|amendment| amendment.line);
        self.amendments.take()
    }
}
