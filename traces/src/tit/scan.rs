//! Parses pieces of text in parallel, and sorts their lines by rank.

use std::io::Read;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pdes_core::Processes;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::files::Files;
use super::script::{Script, Summary};
use super::{older, parse};
use crate::error::Cause;
use crate::format::Wanted;
use crate::text::blocks::{Blocks, NOT_TEXT, cannot_read_on};
use crate::text::words::Words;
use crate::trace::Sources;
use crate::{Error, Options, parallel, spill};

/// How many pieces each thread reads between two merges. This bounds the memory of unmerged results, which is large for
/// each line when ranks are interleaved.
const PIECES_PER_WAVE: usize = 16;
/// The bytes of a rank's text, on average, after which its script is held to the budget again.
const TEXT_PER_LOOK: usize = 512;

/// What it takes to find a rank's lines again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Extent {
    pub lines: u64,
    /// From the lowest rank in the piece to the highest.
    pub ranks: Option<RangeInclusive<u32>>,
}

/// The first thing wrong with a stretch of text.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Fault {
    /// `in_words` is true if the fault lies in the line's words, which may be right in another dialect.
    Line {
        file: u32,
        line: u64,
        cause: Cause,
        in_words: bool,
    },
    File(Error),
}

impl Fault {
    pub fn shift(mut self, lines: u64) -> Self {
        if let Self::Line { line, .. } = &mut self {
            *line += lines;
        }
        self
    }

    /// Orders faults as the text does. A file that cannot be opened comes last: no line before it was at fault.
    pub fn position(&self) -> (u32, u64) {
        match *self {
            Self::Line { file, line, .. } => (file, line),
            Self::File(_) => (u32::MAX, 0),
        }
    }

    pub fn into_error(self, files: &Files) -> Error {
        match self {
            Self::Line { file, line, cause, .. } => Error::at(files.name(file), line, cause),
            Self::File(error) => error,
        }
    }
}

/// The result of reading some pieces.
#[derive(Default)]
pub(super) struct Scan {
    pub scripts: Vec<Script>,
    /// One for each piece.
    pub extents: Vec<Extent>,
    /// Positions in `scripts` by rank, for a single file.
    positions: FxHashMap<u32, usize>,
}

impl Scan {
    /// Reads `pieces`, which are in order. `lines_before` has the lines before each piece of a single
    /// file; without it the pieces are consecutive, and lines count from the first of them.
    pub fn of_pieces(
        files: &Files,
        pieces: &[usize],
        lines_before: Option<&[u64]>,
        options: &Options,
        wanted: Wanted,
    ) -> Result<Self, Fault> {
        let parallel = files.is_large() && pieces.len() > 1;
        let threads = if parallel { rayon::current_num_threads() } else { 1 };
        // A whole file needs no merging, so a wave can hold many more.
        let wave = threads * PIECES_PER_WAVE * if files.is_single() { 1 } else { 64 };
        let (mut scan, mut lines) = (Self::default(), 0);
        // Nothing after a fault is used, and each such piece may take long to refuse.
        let first_faulty = AtomicUsize::new(usize::MAX);
        for wave in pieces.chunks(wave) {
            let parse = |parser: &mut Parser, piece| {
                if piece > first_faulty.load(Relaxed) {
                    return Ok(Default::default());
                }
                let file = files.file_of(piece);
                let blocks = files.open(piece).map_err(|error| Fault::File(files.unreadable(file, &error)));
                blocks.and_then(|blocks| parser.piece(files, file, blocks, options, wanted)).inspect_err(|_| {
                    first_faulty.fetch_min(piece, Relaxed);
                })
            };
            let results = parallel::map(parallel, wave.to_vec(), Parser::default, parse);
            for (&piece, result) in wave.iter().zip(results) {
                let before = if files.is_single() { lines_before.map_or(lines, |known| known[piece]) } else { 0 };
                let (scripts, extent) = result.map_err(|fault| fault.shift(before))?;
                lines += extent.lines;
                scan.extents.push(extent);
                match files.is_single() {
                    true => scan.merge(scripts, before),
                    false => scan.scripts.extend(scripts),
                }
                has_room(files)?;
            }
        }
        Ok(scan)
    }

    pub fn of_text(files: &Files, text: &str, options: &Options) -> Result<Self, Fault> {
        let blocks = Blocks::new(text.as_bytes(), true);
        let (scripts, extent) = Parser::default().piece(files, 0, blocks, options, &|_| true)?;
        Ok(Self { scripts, extents: vec![extent], ..Self::default() })
    }

    pub fn merge(&mut self, scripts: Vec<Script>, lines_before: u64) {
        for mut script in scripts {
            script.summary.shift(lines_before);
            let position = *self.positions.entry(script.summary.rank).or_insert(self.scripts.len());
            let count = self.scripts.len();
            match self.scripts.get_mut(position) {
                Some(earlier) => earlier.append(&script, count),
                None => {
                    script.code.settle();
                    script.code.tail.shrink_to_fit();
                    self.scripts.push(script);
                }
            }
        }
    }
}

fn has_room(files: &Files) -> Result<(), Fault> {
    spill::check().map_err(|cause| Fault::File(Error::in_file(files.trace_name(), cause)))
}

/// One pass over the whole text, which the processes share. Only `scripts` differs between processes.
pub(super) struct Pass {
    /// The scripts of this process's share.
    pub scripts: Vec<Script>,
    /// In the order of the ranks, one for each file of a rank.
    pub summaries: Vec<Summary>,
    /// One for each piece of the text.
    pub extents: Vec<Extent>,
}

impl Pass {
    /// Joins each process's `scan` of its share. All get the first fault in the text, if there is one.
    pub fn join(files: &Files, scan: Result<Scan, Fault>, processes: &dyn Processes) -> Result<Self, Fault> {
        let (mut scripts, mut extents, mut lines, mut lines_before) = (Vec::new(), Vec::new(), 0, 0);
        let mine = scan.map(|scan| {
            scripts = scan.scripts;
            scan.extents
        });
        for (process, share) in processes.exchange(mine).into_iter().enumerate() {
            // The lines of a single file count from the start of each share.
            let mut share = share.map_err(|fault| fault.shift(lines))?;
            lines_before = if process == processes.index() { lines } else { lines_before };
            lines += if files.is_single() { share.iter().map(|extent| extent.lines).sum() } else { 0 };
            extents.append(&mut share);
        }
        scripts.iter_mut().for_each(|script| script.summary.shift(lines_before));
        let mut summaries = Vec::from_iter(scripts.iter().map(|script| script.summary));
        summaries.sort_by_key(|summary| summary.rank);
        let summaries = processes.reduce(summaries, |all, later| {
            all.extend(later);
            all.sort_by_key(|summary| summary.rank);
            all.dedup_by(|later, earlier| {
                let same = (later.rank, later.file) == (earlier.rank, earlier.file);
                if same {
                    earlier.append(later);
                }
                same
            });
        });
        Ok(Self { scripts, summaries, extents })
    }
}

/// The buffers of one thread.
#[derive(Default)]
struct Parser {
    text: Vec<u8>,
    sorter: Sorter,
}

impl Parser {
    fn piece(
        &mut self,
        files: &Files,
        file: u32,
        mut blocks: Blocks<impl Read>,
        options: &Options,
        wanted: Wanted,
    ) -> Result<(Vec<Script>, Extent), Fault> {
        let sorter = &mut self.sorter;
        sorter.start(file);
        let mut unrelieved = 0;
        let unreadable = |line, error| Fault::Line { file, line, cause: cannot_read_on(error), in_words: false };
        while let Some(block) = blocks.next(&mut self.text).map_err(|error| unreadable(sorter.line + 1, error))? {
            let lines_before = sorter.line;
            let sorted = match options.dialect().has_keys() {
                true => sorter.block::<false>(block, options, wanted),
                false => sorter.block::<true>(block, options, wanted),
            };
            sorted.map_err(|cause| {
                let mut lines = block.split(|&byte| byte == b'\n');
                let text = lines.nth((sorter.line - lines_before - 1) as usize).unwrap_or_default();
                let cause = if text.contains(&0) { NOT_TEXT.into() } else { cause };
                Fault::Line { file, line: sorter.line, cause, in_words: true }
            })?;
            // A whole file may have any size. A look at each of its ranks is paid for by some of its lines.
            unrelieved += block.len();
            if !files.is_cut() && unrelieved > TEXT_PER_LOOK * sorter.used {
                sorter.scripts[..sorter.used].iter_mut().for_each(|script| script.code.relieve(sorter.used));
                has_room(files)?;
                unrelieved = 0;
            }
        }
        // The scripts of a part of a file are about to be merged.
        let scripts = sorter.finish(!files.is_cut());
        let ranks = || sorter.positions.keys().copied();
        let ranks = ranks().min().zip(ranks().max()).map(|(lowest, highest)| lowest..=highest);
        if ranks.is_none() && !files.is_single() {
            return Err(Fault::Line { file, line: 1, cause: NO_ACTIONS.into(), in_words: false });
        }
        Ok((scripts, Extent { lines: sorter.line, ranks }))
    }
}

pub(super) const NO_ACTIONS: &str = "the file is empty: it has no actions";

/// Sorts the lines of one piece into scripts.
#[derive(Default)]
struct Sorter {
    file: u32,
    /// The line being read.
    line: u64,
    /// The first `used` belong to this piece; the others are kept for their buffers.
    scripts: Vec<Script>,
    used: usize,
    /// Positions in `scripts` by rank; `None` for a rank that is not wanted.
    positions: FxHashMap<u32, Option<usize>>,
    arguments: Vec<u8>,
}

impl Sorter {
    fn start(&mut self, file: u32) {
        (self.file, self.line, self.used) = (file, 0, 0);
        self.positions.clear();
    }

    /// Compiled twice, so that the older dialects cost the usual one nothing.
    fn block<const OLDER: bool>(&mut self, block: &[u8], options: &Options, wanted: Wanted) -> Result<(), Cause> {
        let mut words = Words::new(block);
        // Most lines have the rank of the line before.
        let (mut rank, mut position) = (u32::MAX, None);
        while !words.at_end_of_text() {
            self.line += 1;
            if !words.at_end_of_line() {
                let next = if OLDER { older::rank(&mut words, options.dialect()) } else { parse::rank(&mut words) };
                let previous = std::mem::replace(&mut rank, next?);
                if rank != previous {
                    position = self.position(rank, wanted);
                }
                if let Some(position) = position {
                    let script = &mut self.scripts[position];
                    script.start_line(self.line);
                    match OLDER {
                        true => older::action(&mut words, options, &mut self.arguments, script)?,
                        false => parse::action(&mut words, options, &mut self.arguments, script)?,
                    }
                }
            }
            words.next_line();
        }
        Ok(())
    }

    fn position(&mut self, rank: u32, wanted: Wanted) -> Option<usize> {
        *self.positions.entry(rank).or_insert_with(|| {
            wanted(rank).then(|| {
                if self.used == self.scripts.len() {
                    self.scripts.push(Script::default());
                }
                let script = &mut self.scripts[self.used];
                script.code.clear();
                script.summary = Summary::starting_at(rank, self.file, self.line);
                self.used += 1;
                self.used - 1
            })
        })
    }

    fn finish(&mut self, are_kept: bool) -> Vec<Script> {
        let exact = |script: &mut Script| {
            if are_kept {
                script.code.settle();
            }
            Script { summary: script.summary, code: script.code.take() }
        };
        self.scripts[..self.used].iter_mut().map(exact).collect()
    }
}
