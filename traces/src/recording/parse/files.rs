//! The actions of MPI-IO.

use super::super::fields::number;
use super::Reader;
use crate::error::{Cause, require};
use crate::text::words::Words;
use crate::{Collective, CollectiveKind, FileAccess, FileAccessKind, Op, Request, Sizes};

/// Before a collective access, the ranks tell each other where theirs starts and ends.
const EXTENT: Sizes = Sizes::Same(16);

impl Reader {
    /// `FILE`, for a request that moves no data.
    pub(super) fn file_request(&mut self, words: &mut Words, kind: FileAccessKind) -> Result<(), Cause> {
        let access = FileAccess { kind, file: number(words, "a file")?, offset: 0, bytes: 0, is_local: false };
        self.push_file_access(access, Request::Blocking);
        Ok(())
    }

    /// `[COMM] FILE OFFSET BYTES SPAN [REQUEST]`, for the action `name`: `read` or `write`, perhaps with `i` before it
    /// and `all` after it.
    pub(super) fn file_transfer(&mut self, words: &mut Words, name: &[u8]) -> Result<(), Cause> {
        let (blocking, name) = name.strip_prefix(b"i").map_or((true, name), |name| (false, name));
        let kind = if name.starts_with(b"read") { FileAccessKind::Read } else { FileAccessKind::Write };
        let group = name.ends_with(b"all").then(|| self.communicator(words)).transpose()?;
        let access = self.file_access(words, kind)?;
        let meeting = group.map(|group| {
            let (kind, on) = (CollectiveKind::Allgather, self.next_call_on(group));
            Collective { kind, root: 0, send: EXTENT, recv: EXTENT, element: 8, flops: 0.0, on }
        });
        if blocking {
            meeting.into_iter().for_each(|call| self.push_collective(call, Request::Blocking));
            self.push_file_access(access, Request::Blocking);
            return Ok(());
        }
        let parts = usize::from(meeting.is_some()) + usize::from(self.replays(access));
        self.in_parts(words, false, parts, |reader, part, request| match meeting {
            Some(call) if part == 0 => reader.push_collective(call, request),
            _ => reader.push_file_access(access, request),
        })
    }

    /// Scattered data is moved in one piece. If its span has room for k such pieces, it is taken to interleave with
    /// that of k consecutive ranks, and each of those gets a piece of its own, as an aggregator of two-phase I/O would.
    fn file_access(&mut self, words: &mut Words, kind: FileAccessKind) -> Result<FileAccess, Cause> {
        let (file, start) = (number(words, "a file")?, number(words, "an offset in bytes")?);
        let (bytes, span) = (number(words, "a size in bytes")?, number(words, "a span in bytes")?);
        require(span >= bytes, "the span is less than the size")?;
        require(start.saturating_add(span) <= i64::MAX as u64, "the access ends beyond 2^63 - 1 bytes")?;
        let pieces = (span + bytes / 2).checked_div(bytes).unwrap_or(1);
        self.draft.timing.has_scattered_data |= span > bytes && self.is_kept;
        Ok(FileAccess {
            kind,
            file,
            offset: start + u64::from(self.draft.rank) % pieces * bytes,
            bytes,
            is_local: false,
        })
    }

    /// A file keeps no rank waiting for another, so a verifier needs none of its accesses.
    fn replays(&self, access: FileAccess) -> bool {
        let moves_data = matches!(access.kind, FileAccessKind::Read | FileAccessKind::Write);
        !self.keeps_wildcards && (access.bytes > 0 || !moves_data)
    }

    fn push_file_access(&mut self, access: FileAccess, request: Request) {
        if self.replays(access) {
            self.push(Op::File(access, request), 1);
        }
    }
}
