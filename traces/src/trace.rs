//! A loaded trace.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::op::tag_name;
use crate::program::Program;
use crate::{Op, Programs};

/// The programs of one process's ranks. The ranks of other processes have empty ones.
#[derive(Debug)]
pub struct Trace {
    pub(crate) programs: Vec<Program>,
    pub(crate) sources: Box<dyn Sources>,
    pub(crate) alternatives: Alternatives,
    /// As in the [`Outline`](crate::Outline).
    pub(crate) own_tags: BTreeMap<u32, u32>,
}

/// What a verifier must know of the other ways in which a recorded run could have gone. Empty unless wildcards are kept.
#[derive(Clone, Debug, Default)]
pub(crate) struct Alternatives {
    /// Ranks and cursors: see [`Programs::is_open_ended`].
    pub open_ends: BTreeSet<(u32, u64)>,
    /// See [`Trace::first_outcome`].
    pub first_outcome: Option<(u32, u64)>,
    /// By tag: see [`Programs::origin_of_tag`].
    pub origins: FxHashMap<u32, (u32, Option<u32>)>,
    /// See [`Trace::communicator`].
    pub communicators: FxHashMap<(u32, u64), u32>,
}

/// The names of the files that programs came from, for messages.
pub(crate) trait Sources: std::fmt::Debug + Send + Sync {
    /// The name of the file with this number.
    fn name(&self, file: u32) -> String;

    /// The name of the trace as a whole.
    fn trace_name(&self) -> String;

    /// A line of a file, as `file:line`.
    fn place(&self, (file, line): (u32, u64)) -> String {
        format!("{}:{line}", self.name(file))
    }
}

impl<S: Sources + ?Sized> Sources for Arc<S> {
    fn name(&self, file: u32) -> String {
        S::name(self, file)
    }

    fn trace_name(&self) -> String {
        S::trace_name(self)
    }

    fn place(&self, position: (u32, u64)) -> String {
        S::place(self, position)
    }
}

impl Trace {
    pub(crate) fn new(programs: Vec<Program>, sources: impl Sources + 'static) -> Trace {
        Trace { programs, sources: Box::new(sources), alternatives: Alternatives::default(), own_tags: BTreeMap::new() }
    }

    /// Brings the programs of a long trace back from their scratch file. That suits only a reader that follows each
    /// program from its start to its end, not one that jumps about in it or runs it for several ranks.
    pub fn hold_in_memory(&mut self) {
        self.programs.iter_mut().for_each(Program::hold);
    }

    /// The cursor and the line of each of a rank's operations.
    pub fn lines(&self, rank: u32) -> impl Iterator<Item = (u64, u64)> {
        self.programs[rank as usize].cursors()
    }

    /// Like [`Programs::locate`], for many places: it reads a rank's program only once.
    pub fn locator(&self) -> impl Fn(u32, u64) -> String {
        let tables = vec![OnceCell::<Vec<(u64, u64)>>::new(); self.programs.len()];
        move |rank, cursor| {
            let lines = tables[rank as usize].get_or_init(|| self.lines(rank).collect());
            let line = lines[..lines.partition_point(|&(start, _)| start <= cursor)].last();
            match self.programs[rank as usize].start().zip(line) {
                Some(((file, _), &(_, line))) => self.sources.place((file, line)),
                None => self.locate(rank, cursor),
            }
        }
    }

    /// If the wildcards of a recording are kept: the rank and line of a call that could have ended otherwise, such as a test.
    pub fn first_outcome(&self) -> Option<(u32, u64)> {
        self.alternatives.first_outcome
    }

    /// If the wildcards of a recording are kept: what [`Programs::origin_of_tag`] calls the communicator to which the
    /// lines of `rank` give this `number`. `None` if nothing is sent or received on it.
    pub fn communicator(&self, rank: u32, number: u64) -> Option<u32> {
        if number == 0 { Some(0) } else { self.alternatives.communicators.get(&(rank, number)).copied() }
    }
}

impl Programs for Trace {
    fn ranks(&self) -> u32 {
        self.programs.len() as u32
    }

    #[inline]
    fn op(&self, rank: u32, cursor: u64) -> Option<(Op<'_>, u64)> {
        self.programs[rank as usize].op(cursor)
    }

    fn end(&self, rank: u32) -> u64 {
        self.programs[rank as usize].end()
    }

    fn slots(&self, rank: u32) -> u32 {
        self.programs[rank as usize].slots()
    }

    fn locate(&self, rank: u32, cursor: u64) -> String {
        let origin = self.programs[rank as usize].origin(cursor);
        origin.map_or_else(|| self.sources.trace_name(), |origin| self.sources.place(origin))
    }

    fn name_tag(&self, _: u32, tag: u32) -> String {
        tag_name(tag, self.own_tags.get(&tag).copied())
    }

    fn is_open_ended(&self, rank: u32, cursor: u64) -> bool {
        self.alternatives.open_ends.contains(&(rank, cursor))
    }

    fn origin_of_tag(&self, tag: u32) -> (u32, Option<u32>) {
        self.alternatives.origins.get(&tag).copied().unwrap_or((0, Some(tag)))
    }
}
