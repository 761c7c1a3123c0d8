//! A rank's program as its own file gives it, with that rank's own numbers for communicators and tags.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::members::Members;
use super::requests::Amendment;
use super::timing::RankTiming;
use crate::program::Program;
use crate::spill::Array;
use crate::{Grid, Op, Pattern, Request, SendMode};

/// MPI libraries send up to so many bytes without waiting for the receiver. The lines of several threads are one
/// sequence, so in a replay that did wait, such a send could hold up another thread on which its receiver depends.
const MAYBE_EAGER: u64 = 256 << 10;
/// More different grids than this say nothing of an application.
const MOST_GRIDS: usize = 64;

/// What names a communicator on all its members.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(super) struct Identity {
    /// 0 for the world; otherwise its place, from 1, among those declared with these members.
    pub nth: u32,
    /// An intercommunicator has both its groups here, and the one that compares lower comes first.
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
    /// The number of collectives on it, including those outside regions.
    pub collectives: u64,
}

/// Different grids, in the order in which they were added.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Grids(pub Vec<Grid>);

impl Grids {
    pub fn add(&mut self, grid: Grid) {
        if self.0.len() < MOST_GRIDS && !self.0.contains(&grid) {
            self.0.push(grid);
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Draft {
    pub rank: u32,
    /// A tag above [`MAX_TAG`](crate::MAX_TAG) counts into `channels`. A window, or a collective's
    /// group, is an index into `communicators`, and a serial counts the calls on that one.
    pub program: Program,
    /// The world, then the others.
    pub communicators: Vec<Declared>,
    /// An index into `communicators`, and a tag used there.
    pub channels: Vec<(u32, u32)>,
    /// In the order of the program.
    pub amendments: Array<Amendment>,
    /// The number of calls and the line of the first.
    pub unmodelled: BTreeMap<String, (u64, u64)>,
    /// If wildcards are kept, the lines of the calls that could have ended otherwise.
    pub outcomes: Vec<u64>,
    pub timing: RankTiming,
    pub grids: Grids,
    /// Whether several threads have called MPI, in no fixed order.
    pub is_threaded: bool,
    pub load: u64,
    pub last_line: u64,
    pub is_cut: bool,
}

impl Draft {
    /// The rank, which is also the number of its file, and its last line.
    pub fn end(&self) -> (u32, u64) {
        (self.rank, self.last_line)
    }

    /// The operations with their lines, once what later lines say of each request is applied.
    pub fn amended(&self) -> impl Iterator<Item = (Op<'_>, u64)> {
        let (mut amendments, unwatched) = (self.amendments.iter().peekable(), self.program.slots());
        self.program.lines().filter_map(move |(mut op, line)| {
            if let (true, Op::Send { mode: mode @ SendMode::Standard, bytes: ..=MAYBE_EAGER, .. }) =
                (self.is_threaded, &mut op)
            {
                *mode = SendMode::Buffered;
            }
            // A line may have several operations.
            while amendments.next_if(|amendment| amendment.line < line).is_some() {}
            let Some(amendment) = amendments.peek().filter(|amendment| amendment.line == line) else {
                return Some((op, line));
            };
            if let (Op::Recv { pattern, .. }, Some((from, tag))) = (&mut op, amendment.matched) {
                *pattern = Pattern { from: Some(from), tag: Some(tag) };
            }
            if let (
                Op::Send { request, .. }
                | Op::Recv { request, .. }
                | Op::Collective(_, request)
                | Op::Remote(_, request)
                | Op::File(_, request),
                false,
            ) = (&mut op, amendment.is_awaited)
            {
                *request = if amendment.is_pooled { Request::Pooled } else { Request::Slot(unwatched) };
            }
            (!amendment.vanishes).then_some((op, line))
        })
    }
}
