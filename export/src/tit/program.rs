//! Turns the operations of one rank into its posts and waits.

use std::io::{self, Write};

use traces::{Op, Programs, Request, SendMode};

use super::changes::Change;
use super::collective::Lowering;
use super::inventory::{Channel, Side, Tag};
use super::rank::{Ending, Export, LARGEST_SIZE, Posted, Rank};

struct Program<'r, 'a> {
    rank: Rank<'r, 'a>,
    lowering: &'r Lowering<'r>,
    /// What each slot of the program holds. It is `None` for a slot that no wait names.
    slots: Vec<Option<Vec<Posted>>>,
    pool: Vec<Vec<Posted>>,
    /// The waits for any request of the pool that have been put off.
    owed: usize,
}

/// Writes the file of rank `me`.
pub fn write(export: &mut Export, lowering: &Lowering, me: u32, out: &mut dyn Write) -> io::Result<()> {
    let programs = export.programs;
    let mut slots = vec![None; programs.slots(me) as usize];
    for (op, _) in programs.ops(me) {
        if let Op::Wait(slot) = op {
            slots[slot as usize] = Some(Vec::new());
        }
    }
    let mut program = Program { rank: Rank::new(export, me, out), lowering, slots, pool: Vec::new(), owed: 0 };
    program.rank.line(format_args!("init"))?;
    programs.ops(me).map(|(op, _)| op).chain([Op::WaitAll]).try_for_each(|op| program.perform(op))?;
    program.rank.line(format_args!("finalize"))
}

impl Program<'_, '_> {
    fn perform(&mut self, op: Op) -> io::Result<()> {
        match op {
            Op::Compute(flops) => self.rank.line(format_args!("compute {flops}"))?,
            Op::Sleep(seconds) => self.rank.line(format_args!("sleep {seconds}"))?,
            Op::Send { to, tag, bytes, mode, request } => {
                if mode == SendMode::Synchronous {
                    self.rank.note(Change::Synchronous);
                }
                let ending = if mode == SendMode::Buffered { Ending::Unawaited } else { self.ending(request) };
                let posted =
                    self.rank.post(Side::Send, Channel::between(self.rank.me, to, Tag::Own(tag)), bytes, ending)?;
                self.hold(request, posted.into_iter().collect());
            }
            Op::Recv { pattern, capacity, request } => {
                let bytes = capacity.min(self.rank.export.inventory.longest_send.max(LARGEST_SIZE));
                let channel = Channel::accepted(pattern, self.rank.me);
                let posted = self.rank.post(Side::Receive, channel, bytes, self.ending(request))?;
                self.hold(request, posted.into_iter().collect());
            }
            Op::Collective(call, request) => {
                let ending = self.ending(request);
                let posted = self.lowering.write(&mut self.rank, &call, ending)?;
                self.hold(request, posted);
            }
            Op::Training(_) => unreachable!("no trace has such an operation"),
            Op::Remote(_, request) | Op::File(_, request) => self.hold(request, Vec::new()),
            Op::Probe(_) | Op::Test(_) | Op::TestAll => self.rank.note(Change::Poll),
            Op::Wait(slot) => {
                self.rank.due.extend(self.slots[slot as usize].iter_mut().flat_map(|held| held.drain(..)))
            }
            // Which request ends first is not known here, and waiting for a wrong one could invent a deadlock.
            Op::WaitAny if self.owed + 1 < self.pool.len() => {
                self.owed += 1;
                self.rank.note(Change::WaitAny);
            }
            Op::WaitAny | Op::WaitAll => {
                self.rank.due.extend(self.pool.drain(..).flatten());
                self.owed = 0;
            }
        }
        Ok(())
    }

    fn ending(&self, request: Request) -> Ending {
        match request {
            Request::Blocking => Ending::Blocks,
            Request::Slot(slot) if self.slots[slot as usize].is_none() => Ending::Unawaited,
            _ => Ending::Awaited,
        }
    }

    fn hold(&mut self, request: Request, posted: Vec<Posted>) {
        match request {
            Request::Blocking => {}
            Request::Pooled => self.pool.push(posted),
            Request::Slot(slot) => self.slots[slot as usize].iter_mut().for_each(|held| held.extend(&posted)),
        }
    }
}
