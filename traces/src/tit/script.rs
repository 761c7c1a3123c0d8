//! A rank's actions, and their summary.

use std::collections::BTreeMap;
use std::convert::Infallible;

use serde::{Deserialize, Serialize};

use super::action::{self, Action, Peer, write_skip};
use crate::Unmodelled;
use crate::format::{LIKELY_RANKS, collective_load};
use crate::spill::{Tape, Window};
use crate::trace::Sources;

/// What all processes learn about a rank's lines in one file.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Summary {
    pub rank: u32,
    pub file: u32,
    pub first_line: u64,
    pub last_line: u64,
    pub load: u64,
    pub has_init: bool,
    pub has_finalize: bool,
    /// Whether it has an `irecv` from -333.
    pub has_unnamed: bool,
    /// Whether it has a `wait` or a `test`.
    pub has_claims: bool,
    /// Whether it spells an action as only the dialects without tags do. Only their parser looks.
    pub has_old_name: bool,
    pub collectives: u64,
    /// The line of its first `comm_split`, and the number of collectives before that.
    pub split: Option<(u64, u64)>,
}

impl Summary {
    /// Nothing is counted yet, not even `first_line`.
    pub fn starting_at(rank: u32, file: u32, first_line: u64) -> Self {
        Self { rank, file, first_line, last_line: first_line - 1, ..Self::default() }
    }

    #[inline(always)]
    fn note(&mut self, action: &Action) {
        match action {
            Action::Init { .. } => self.has_init = true,
            Action::Finalize => self.has_finalize = true,
            Action::Send { .. } => self.load += 1,
            Action::Recv { message, .. } => {
                self.load += 1;
                self.has_unnamed |= message.peer == Peer::UNNAMED;
            }
            Action::Wait(_) | Action::Test(_) => self.has_claims = true,
            Action::SendRecv { .. } => self.load += 2,
            Action::Collective { kind, .. } => {
                self.load += collective_load(*kind, LIKELY_RANKS);
                self.collectives += 1;
            }
            _ => {}
        }
    }

    /// Makes lines count from `lines` earlier in the file.
    pub fn shift(&mut self, lines: u64) {
        self.first_line += lines;
        self.last_line += lines;
        self.split = self.split.map(|(line, before)| (line + lines, before));
    }

    pub fn append(&mut self, later: &Summary) {
        self.last_line = later.last_line;
        self.load += later.load;
        self.has_init |= later.has_init;
        self.has_finalize |= later.has_finalize;
        self.has_unnamed |= later.has_unnamed;
        self.has_claims |= later.has_claims;
        self.has_old_name |= later.has_old_name;
        self.split = self.split.or(later.split.map(|(line, before)| (line, self.collectives + before)));
        self.collectives += later.collectives;
    }
}

/// What plain TiT is seen to lack: the communicators of the collectives that follow a `comm_split`.
/// `summaries` are in the order of ranks.
pub(super) fn unmodelled(summaries: &[Summary], files: &dyn Sources) -> BTreeMap<String, Unmodelled> {
    let after_split = |summary: &Summary| {
        let (line, before) = summary.split.filter(|&(_, before)| before < summary.collectives)?;
        Some((summary.file, line, summary.collectives - before))
    };
    let calls = summaries.iter().filter_map(after_split).map(|found| found.2).sum();
    let first = summaries.iter().find_map(after_split).map(|(file, line, _)| files.place((file, line)));
    first.map(|first| (Unmodelled::COMM_SPLIT.to_owned(), Unmodelled { calls, first })).into_iter().collect()
}

/// A rank's actions in one file, or in a part of it. Its code accounts for every line up to the last.
#[derive(Debug, Default)]
pub(super) struct Script {
    pub summary: Summary,
    pub code: Tape,
}

impl Script {
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(Action)) {
        let Ok(()) = action::read::<Infallible>(
            (&self.code, 0..self.code.len()),
            0,
            #[inline(always)]
            |action, _| {
                visit(action);
                Ok(())
            },
        );
    }

    /// Stops at the first action that passes `test`.
    pub fn any(&self, mut test: impl FnMut(Action) -> bool) -> bool {
        action::read((&self.code, 0..self.code.len()), 0, |action, _| if test(action) { Err(()) } else { Ok(()) })
            .is_err()
    }

    #[inline(always)]
    pub fn start_line(&mut self, line: u64) {
        write_skip(&mut self.code.tail, line - self.summary.last_line - 1);
        self.summary.last_line = line;
    }

    /// Says what the current line does.
    #[inline(always)]
    pub fn push(&mut self, action: Action) {
        self.summary.note(&action);
        action.write(&mut self.code.tail);
    }

    /// Says that the current line does nothing.
    pub fn push_nothing(&mut self) {
        write_skip(&mut self.code.tail, 1);
    }

    /// Says that the current line is a `comm_split`.
    pub fn push_split(&mut self) {
        self.summary.split.get_or_insert((self.summary.last_line, self.summary.collectives));
        self.push_nothing();
    }

    /// It is one of so many `scripts` that grow side by side.
    pub fn append(&mut self, later: &Script, scripts: usize) {
        write_skip(&mut self.code.tail, later.summary.first_line - self.summary.last_line - 1);
        let (mut at, mut window) = (0, Window::wide());
        while let code @ [_, ..] = later.code.view(at, 1, &mut window) {
            self.code.extend(code, scripts);
            at += code.len() as u64;
        }
        self.summary.append(&later.summary);
    }
}
