//! The actions that are read differently when wildcards are kept, as they are for verification.

use super::super::fields::number;
use super::super::tags::ANY_TAG;
use super::Reader;
use crate::error::Cause;
use crate::text::words::Words;
use crate::{ONLY_LOOKS, Op, Pattern, Request};

/// A program that probes sizes its buffer by what it finds.
const ROOM_FOR_ALL: u64 = 1 << 48;

/// A probe with a wildcard, until the next operation shows whether it receives what was found.
#[derive(Clone, Copy)]
pub(super) struct Probed {
    pub pattern: Pattern,
    pub on: u32,
    /// The message that it found in the recorded run, with the draft's number for its tag.
    pub found: Pattern,
    pub line: u64,
}

impl Reader {
    /// Writes a receive with its wildcards. In `probe * 7 =2,7` followed by `recv 2 7`, the program chose a message
    /// only once, so the two become one receive with the wildcards of the probe.
    pub(super) fn push_unmatched(&mut self, pattern: Pattern, on: u32, capacity: u64, request: Request) {
        let tag = pattern.tag.map(|tag| self.channel(on, tag));
        let probed = self.probed.take_if(|probed| {
            (probed.on, probed.found.from) == (on, pattern.from)
                && (tag == probed.found.tag || pattern.tag == probed.pattern.tag)
        });
        let Some(probed) = probed else {
            let pattern = self.unmatched(pattern, on);
            return self.push(Op::Recv { pattern, capacity, request }, 1);
        };
        let pattern = self.unmatched(probed.pattern, on);
        self.writer.push(Op::Recv { pattern, capacity: ROOM_FOR_ALL, request: Request::Blocking }, probed.line);
        if request != Request::Blocking {
            self.requests.leave_out(self.line);
        }
    }

    fn unmatched(&mut self, pattern: Pattern, on: u32) -> Pattern {
        Pattern { tag: Some(self.channel(on, pattern.tag.unwrap_or(ANY_TAG))), ..pattern }
    }

    /// The last line of a rank that is still in a wait for any of these requests.
    pub(super) fn wait_for_any(&mut self, words: &mut Words) -> Result<(), Cause> {
        let mut is_over = false;
        while !words.at_end_of_line() {
            let open = self.requests.close(number(words, "a request")?)?;
            if open.slot.is_some() { self.requests.pool(open) } else { is_over = true }
        }
        if !is_over {
            self.push(Op::WaitAny, 0);
        }
        Ok(())
    }

    /// Writes a probe that no receive follows at once.
    #[cold]
    pub(super) fn release_probe(&mut self) {
        if let Some(Probed { pattern, on, line, .. }) = self.probed.take() {
            let pattern = self.unmatched(pattern, on);
            let choice = Op::Recv { pattern, capacity: ONLY_LOOKS, request: Request::Blocking };
            self.writer.push(if pattern.from.is_none() { choice } else { Op::Probe(pattern) }, line);
        }
    }

    /// Notes an action that could have ended otherwise, which the program would have seen.
    #[inline]
    pub(super) fn note_outcome(&mut self, action: &[u8]) {
        let is_settled =
            || ["wait", "waitall", "probe"].iter().any(|name| action.eq_ignore_ascii_case(name.as_bytes()));
        if self.keeps_wildcards && !is_settled() {
            self.draft.outcomes.push(self.line);
        }
    }
}
