//! Takes programs out of columns.

use std::ops::Range;

use strum::VariantArray;

use super::codes::{self, Column, at_offset};
use super::rules::{Rules, World};
use super::stream::{Source, narrow};
use crate::error::{Cause, cause};
use crate::program::{Program, Writer};
use crate::{
    Collective, CollectiveKind, Communicator, FileAccess, FileAccessKind, Op, Pattern, Remote, RemoteKind, Request,
    SendMode, Sizes,
};

/// What a process keeps of a chunk.
#[derive(Default)]
pub(super) struct Kept {
    pub programs: Vec<(u32, Program)>,
    /// The number of a file is the rank at which the chunk names it.
    pub names: Vec<(u32, String)>,
}

/// The buffers of one thread.
#[derive(Default)]
pub(super) struct Buffers {
    writer: Writer,
    lists: [Vec<u64>; 2],
}

impl Buffers {
    /// Reads the chunk of these ranks, and keeps those that are `mine`.
    pub fn chunk(
        &mut self,
        source: &mut Source,
        world: World,
        ranks: Range<u32>,
        mine: &dyn Fn(u32) -> bool,
    ) -> Result<Kept, Cause> {
        let (mut kept, mut file, mut unkept_name) = (Kept::default(), None, None);
        for rank in ranks {
            if flag(source, Column::Text)? {
                (file, unkept_name) = (Some(rank), Some((rank, source.text()?)));
            }
            let file = file.ok_or("a rank has no file name")?;
            let slots = 0..source.u32(Column::Call)?;
            let is_watched = slots.map(|_| flag(source, Column::Slot)).collect::<Result<Vec<_>, _>>()?;
            let (rules, is_mine) = (Rules::new(rank, world, &is_watched), mine(rank));
            let slots = self.program(Decoder { source, rules, serial: 0, file_position: 0 }, is_mine)?;
            if is_mine {
                kept.programs.push((rank, self.writer.finish(file, slots)));
                kept.names.extend(unkept_name.take());
            }
        }
        Ok(kept)
    }

    /// Leaves the program in the writer if it is wanted, and returns its number of slots.
    fn program(&mut self, mut decoder: Decoder, is_wanted: bool) -> Result<u32, Cause> {
        let mut line = decoder.source.u64(Column::Line)?;
        self.writer.start(line);
        while let Some(op) = decoder.op(&mut self.lists)? {
            decoder.rules.admit(&op)?;
            line = line.checked_add(decoder.source.u64(Column::Line)?).ok_or("a line is out of range")?;
            if is_wanted {
                self.writer.push(op, line);
            }
        }
        decoder.rules.finish()
    }
}

fn flag(source: &mut Source, column: Column) -> Result<bool, Cause> {
    match source.byte(column)? {
        flag @ 0..=1 => Ok(flag == 1),
        _ => Err(Cause::new("a flag is neither 0 nor 1")),
    }
}

struct Decoder<'a, 'file> {
    source: &'a mut Source<'file>,
    rules: Rules<'a>,
    /// The serial of the previous collective.
    serial: u32,
    /// Where the previous access to a file ended.
    file_position: u64,
}

impl Decoder<'_, '_> {
    /// `None` at the end of the program.
    #[inline(always)]
    fn op<'l>(&mut self, lists: &'l mut [Vec<u64>; 2]) -> Result<Option<Op<'l>>, Cause> {
        let head = self.source.byte(Column::Head)?;
        let unknown = || cause!("{head} is not the code of an operation");
        let request = match head & 0xf0 {
            0 => Request::Blocking,
            codes::IN_SLOT => Request::Slot(self.source.u32(Column::Slot)?),
            codes::POOLED => Request::Pooled,
            _ => return Err(unknown()),
        };
        Ok(Some(match (head & 0x0f, request) {
            (codes::END, Request::Blocking) => return Ok(None),
            (codes::COMPUTE, Request::Blocking) => Op::Compute(self.source.float()?),
            (codes::SLEEP, Request::Blocking) => Op::Sleep(self.source.float()?),
            (codes::SEND, _) => self.send(SendMode::Standard, request)?,
            (codes::SYNCHRONOUS_SEND, _) => self.send(SendMode::Synchronous, request)?,
            (codes::BUFFERED_SEND, _) => self.send(SendMode::Buffered, request)?,
            (codes::RECV, _) => {
                Op::Recv { pattern: self.pattern()?, capacity: self.source.u64(Column::Size)?, request }
            }
            (codes::PROBE, Request::Blocking) => Op::Probe(self.pattern()?),
            (codes::WAIT, Request::Slot(slot)) => Op::Wait(slot),
            (codes::TEST, Request::Slot(slot)) => Op::Test(slot),
            (codes::WAIT_ALL, Request::Blocking) => Op::WaitAll,
            (codes::WAIT_ANY, Request::Blocking) => Op::WaitAny,
            (codes::TEST_ALL, Request::Blocking) => Op::TestAll,
            (codes::COLLECTIVE, _) => Op::Collective(self.collective(lists)?, request),
            (codes::REMOTE, _) => Op::Remote(self.remote()?, request),
            (codes::FILE, _) => Op::File(self.file_access()?, request),
            _ => return Err(unknown()),
        }))
    }

    #[inline(always)]
    fn send(&mut self, mode: SendMode, request: Request) -> Result<Op<'static>, Cause> {
        let Pattern { from: Some(to), tag: Some(tag) } = self.pattern()? else {
            return Err(Cause::new("a send has a wildcard"));
        };
        Ok(Op::Send { to, tag, bytes: self.source.u64(Column::Size)?, mode, request })
    }

    #[inline(always)]
    fn pattern(&mut self) -> Result<Pattern, Cause> {
        let offset = self.source.u64(Column::Peer)?.checked_sub(1).map(narrow).transpose()?;
        let from = offset.map(|offset| at_offset(offset, self.rules.rank));
        Ok(Pattern { from, tag: self.source.u32(Column::Tag)?.checked_sub(1) })
    }

    fn kind<K: Copy>(&mut self, kinds: &[K]) -> Result<K, Cause> {
        Ok(*kinds.get(usize::from(self.source.byte(Column::Call)?)).ok_or("an access is of no known kind")?)
    }

    fn remote(&mut self) -> Result<Remote, Cause> {
        Ok(Remote {
            kind: self.kind(&RemoteKind::ALL)?,
            target: at_offset(self.source.u32(Column::Peer)?, self.rules.rank),
            window: self.source.u32(Column::Tag)?,
            out: self.source.u64(Column::Size)?,
            back: self.source.u64(Column::Size)?,
        })
    }

    fn file_access(&mut self) -> Result<FileAccess, Cause> {
        let access = FileAccess {
            kind: self.kind(FileAccessKind::VARIANTS)?,
            is_local: flag(self.source, Column::Call)?,
            file: self.source.u64(Column::Tag)?,
            offset: self.source.u64(Column::List)?.wrapping_add(self.file_position),
            bytes: self.source.u64(Column::Size)?,
        };
        self.file_position = access.offset.wrapping_add(access.bytes);
        Ok(access)
    }

    fn collective<'l>(&mut self, [send, recv]: &'l mut [Vec<u64>; 2]) -> Result<Collective<'l>, Cause> {
        let mut field = || self.source.u32(Column::Call);
        let (code, root, element, group, serial) = (field()?, field()?, field()?, field()?, field()?);
        let kind = *CollectiveKind::ALL.get(code as usize).ok_or("a collective is of no known kind")?;
        self.serial = at_offset(serial, self.serial);
        let member = if group > 0 { self.source.u32(Column::Peer)? } else { 0 };
        let (on, size) = (Communicator { group, member, serial: self.serial }, self.rules.size_of(group)?);
        let (send, recv) = (self.sizes(size, send)?, self.sizes(size, recv)?);
        Ok(Collective { kind, root, send, recv, element, flops: self.source.float()?, on })
    }

    fn sizes<'l>(&mut self, members: u32, list: &'l mut Vec<u64>) -> Result<Sizes<'l>, Cause> {
        if !flag(self.source, Column::Call)? {
            return self.source.u64(Column::Size).map(Sizes::Same);
        }
        list.clear();
        for _ in 0..members {
            list.push(self.source.u64(Column::List)?);
        }
        Ok(Sizes::ByRank(list))
    }
}
