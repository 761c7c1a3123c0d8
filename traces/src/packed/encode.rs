//! Puts programs into columns.

use std::ops::Range;

use super::codes::{self, Column, offset};
use super::rules::Rules;
use super::stream::Sink;
use crate::error::Cause;
use crate::program::Program;
use crate::{Collective, Error, FileAccess, Op, Pattern, Programs, Remote, Request, SendMode, Sizes, Trace};

/// The chunk of these ranks. It is held to the reader's rules, so that no file is written that cannot be read.
pub(super) fn chunk(trace: &Trace, groups: &[Vec<u32>], ranks: Range<u32>) -> Result<Sink, Error> {
    let (mut sink, mut last_file, mut name) = (Sink::new(ranks.start), None, String::new());
    for rank in ranks {
        let program = &trace.programs[rank as usize];
        let (file, mut line) = program.start().expect("all ranks are loaded");
        let is_new = last_file.replace(file) != Some(file);
        sink.number(Column::Text, is_new);
        if is_new {
            name = trace.sources.name(file);
            sink.text(&name);
        }
        sink.number(Column::Line, line);
        let refusal = |line, cause: Cause| Error::at(&name, line, format_args!("cannot be packed: {cause}"));
        let is_watched = watched_slots(program);
        // Each slot takes a byte, so a small file cannot make the reader allocate millions of them.
        sink.number(Column::Call, program.slots());
        is_watched.iter().for_each(|&is_watched| sink.number(Column::Slot, is_watched));
        let mut rules = Rules::new(rank, (trace.ranks(), groups), &is_watched);
        let mut encoder = Encoder { sink: &mut sink, rank, serial: 0, file_position: 0 };
        for (op, next_line) in program.lines() {
            rules.admit(&op).map_err(|cause| refusal(next_line, cause))?;
            encoder.op(op);
            encoder.sink.number(Column::Line, next_line - line);
            line = next_line;
        }
        rules.finish().map_err(|cause| refusal(line, cause))?;
        sink.byte(Column::Head, codes::END);
    }
    Ok(sink)
}

fn watched_slots(program: &Program) -> Vec<bool> {
    let mut is_watched = vec![false; program.slots() as usize];
    for (op, _) in program.lines() {
        if let Op::Wait(slot) = op {
            is_watched[slot as usize] = true;
        }
    }
    is_watched
}

struct Encoder<'a> {
    sink: &'a mut Sink,
    rank: u32,
    /// The serial of the previous collective.
    serial: u32,
    /// Where the previous access to a file ended.
    file_position: u64,
}

impl Encoder<'_> {
    fn op(&mut self, op: Op) {
        match op {
            Op::Compute(value) | Op::Sleep(value) => {
                self.sink.byte(Column::Head, if matches!(op, Op::Sleep(_)) { codes::SLEEP } else { codes::COMPUTE });
                self.sink.float(value);
            }
            Op::Send { to, tag, bytes, mode, request } => {
                let opcode = match mode {
                    SendMode::Standard => codes::SEND,
                    SendMode::Synchronous => codes::SYNCHRONOUS_SEND,
                    SendMode::Buffered => codes::BUFFERED_SEND,
                };
                self.head(opcode, request);
                self.pattern(Pattern { from: Some(to), tag: Some(tag) });
                self.sink.number(Column::Size, bytes);
            }
            Op::Recv { pattern, capacity, request } => {
                self.head(codes::RECV, request);
                self.pattern(pattern);
                self.sink.number(Column::Size, capacity);
            }
            Op::Probe(pattern) => {
                self.sink.byte(Column::Head, codes::PROBE);
                self.pattern(pattern);
            }
            Op::Wait(slot) => self.head(codes::WAIT, Request::Slot(slot)),
            Op::Test(slot) => self.head(codes::TEST, Request::Slot(slot)),
            Op::WaitAll => self.sink.byte(Column::Head, codes::WAIT_ALL),
            Op::WaitAny => self.sink.byte(Column::Head, codes::WAIT_ANY),
            Op::TestAll => self.sink.byte(Column::Head, codes::TEST_ALL),
            Op::Collective(call, request) => {
                self.head(codes::COLLECTIVE, request);
                self.collective(call);
            }
            Op::Remote(Remote { kind, target, window, out, back }, request) => {
                self.head(codes::REMOTE, request);
                self.sink.byte(Column::Call, kind.code());
                self.sink.number(Column::Peer, offset(target, self.rank));
                self.sink.number(Column::Tag, window);
                [out, back].into_iter().for_each(|bytes| self.sink.number(Column::Size, bytes));
            }
            Op::File(FileAccess { kind, file, offset, bytes, is_local }, request) => {
                self.head(codes::FILE, request);
                [kind as u8, is_local.into()].into_iter().for_each(|field| self.sink.byte(Column::Call, field));
                self.sink.number(Column::Tag, file);
                self.sink.number(Column::List, offset.wrapping_sub(self.file_position));
                self.sink.number(Column::Size, bytes);
                self.file_position = offset + bytes;
            }
            Op::Training(_) => unreachable!("no trace has such an operation"),
        }
    }

    fn head(&mut self, opcode: u8, request: Request) {
        match request {
            Request::Blocking => self.sink.byte(Column::Head, opcode),
            Request::Pooled => self.sink.byte(Column::Head, opcode | codes::POOLED),
            Request::Slot(slot) => {
                self.sink.byte(Column::Head, opcode | codes::IN_SLOT);
                self.sink.number(Column::Slot, slot);
            }
        }
    }

    fn pattern(&mut self, Pattern { from, tag }: Pattern) {
        self.sink.number(Column::Peer, from.map_or(0, |peer| u64::from(offset(peer, self.rank)) + 1));
        self.sink.number(Column::Tag, tag.map_or(0, |tag| tag + 1));
    }

    fn collective(&mut self, Collective { kind, root, send, recv, element, flops, on }: Collective) {
        for field in [kind as u32, root, element, on.group, offset(on.serial, self.serial)] {
            self.sink.number(Column::Call, field);
        }
        self.serial = on.serial;
        if on.group > 0 {
            self.sink.number(Column::Peer, on.member);
        }
        for sizes in [send, recv] {
            self.sink.number(Column::Call, matches!(sizes, Sizes::ByRank(_)));
            match sizes {
                Sizes::Same(bytes) => self.sink.number(Column::Size, bytes),
                Sizes::ByRank(list) => list.iter().for_each(|&bytes| self.sink.number(Column::List, bytes)),
            }
        }
        self.sink.float(flops);
    }
}
