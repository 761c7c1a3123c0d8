//! A rank's program as its own file gives it, and the pass that finishes it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::members::Members;
use super::numbering::Numbering;
use super::requests::Amendment;
use super::timing::Clues;
use crate::op::{Communicator, MAX_TAG, Op, Pattern, Request};
use crate::program::{Program, Writer};

/// What names a communicator on all its members.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Identity {
    /// 0 for the world; otherwise its place, from 1, among those declared with these members.
    pub nth: u32,
    /// Of an intercommunicator, both groups, the lesser first.
    pub members: Members,
    /// The size of that first group; 0 if there is only one.
    pub divide: u32,
}

/// A communicator as one rank knows it.
#[derive(Debug)]
pub(super) struct Declared {
    pub identity: Identity,
    /// What the rank's lines call it.
    pub number: u64,
    pub line: u64,
    pub size: u32,
    pub member: u32,
    /// Those outside regions too.
    pub collectives: u64,
}

#[derive(Debug, Default)]
pub(super) struct Draft {
    pub rank: u32,
    /// A tag above [`MAX_TAG`] counts into `channels`. A collective's group is an index into `communicators`, and its
    /// serial counts the calls on that one.
    pub program: Program,
    /// The world, then the others.
    pub communicators: Vec<Declared>,
    /// An index into `communicators`, and a tag used there.
    pub channels: Vec<(u32, u32)>,
    /// In the order of the program.
    pub amendments: Vec<Amendment>,
    /// The number of calls and the line of the first.
    pub unmodelled: BTreeMap<String, (u64, u64)>,
    /// If wildcards are kept, the lines of the calls that could have ended otherwise.
    pub outcomes: Vec<u64>,
    pub clues: Clues,
    pub load: u64,
    pub last_line: u64,
    pub is_cut: bool,
}

impl Draft {
    /// The operations with their lines, once what later lines say of each request is applied.
    pub fn amended(&self) -> impl Iterator<Item = (Op<'_>, u64)> {
        let (mut amendments, unwatched) = (self.amendments.iter().peekable(), self.program.slots());
        self.program.lines().filter_map(move |(mut op, line)| {
            let Some(amendment) = amendments.next_if(|amendment| amendment.line == line) else {
                return Some((op, line));
            };
            if let (Op::Recv { pattern, .. }, Some((from, tag))) = (&mut op, amendment.matched) {
                *pattern = Pattern { from: Some(from), tag: Some(tag) };
            }
            if let (Op::Send { request, .. } | Op::Recv { request, .. } | Op::Collective(_, request), false) =
                (&mut op, amendment.is_awaited)
            {
                *request = if amendment.is_pooled { Request::Pooled } else { Request::Slot(unwatched) };
            }
            (!amendment.vanishes).then_some((op, line))
        })
    }

    /// `None` if the draft names something that `numbering` has not seen.
    pub fn finish(&self, numbering: &Numbering, writer: &mut Writer) -> Option<Program> {
        let numbers = self.communicators.iter().map(|declared| numbering.of(&declared.identity));
        let numbers: Vec<_> = numbers.collect::<Option<_>>()?;
        let tags = self.channels.iter().map(|&(communicator, tag)| numbers[communicator as usize].tag(tag));
        let tags: Vec<_> = tags.collect::<Option<_>>()?;
        writer.start(1);
        for (mut op, line) in self.amended() {
            if let Some(tag) = tag_of(&mut op).filter(|tag| **tag > MAX_TAG) {
                *tag = tags[(*tag - MAX_TAG - 1) as usize];
            } else if let Op::Collective(call, _) = &mut op {
                let (numbers, on) = (numbers[call.on.group as usize], call.on);
                let member = if numbers.group == 0 { 0 } else { on.member };
                call.on = Communicator { group: numbers.group, member, serial: numbers.serial(on.serial)? };
            }
            writer.push(op, line);
        }
        let has_unwatched = self.amendments.iter().any(|amendment| !amendment.is_awaited && !amendment.vanishes);
        Some(writer.finish(self.rank, self.program.slots() + u32::from(has_unwatched)))
    }
}

pub(super) fn tag_of<'o>(op: &'o mut Op) -> Option<&'o mut u32> {
    match op {
        Op::Send { tag, .. } => Some(tag),
        Op::Recv { pattern, .. } | Op::Probe(pattern) => pattern.tag.as_mut(),
        _ => None,
    }
}
