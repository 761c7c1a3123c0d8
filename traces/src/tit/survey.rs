//! Reading plain TiT: the processes share one pass over the text, and then each loads its own ranks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pdes_core::{Processes, Solo};

use super::files::Files;
use super::lower::{Context, Lowering};
use super::scan::{Extent, Fault, Pass, Scan};
use super::script::{self, Script};
use super::unnamed::Unnamed;
use super::{completeness, folder, grammar, trade, waits};
use crate::format::{self, Format, Wanted};
use crate::program::Program;
use crate::trace::Sources;
use crate::{Dialect, Error, Options, Outline, Survey, Trace, parallel, spill};

/// With fewer bytes of actions than this, starting threads takes longer than lowering them.
const PARALLEL_CODE_BYTES: u64 = 64 << 10;

/// Reads the single file, index or folder at `path`, as [`Survey::take`] does.
pub(crate) fn survey(path: &Path, options: &Options, processes: &dyn Processes) -> Result<Survey, Error> {
    let files = folder::list_files(path).and_then(|mut files| files.measure().map(|()| files));
    let files = format::same_everywhere(processes, path, files, Files::pieces)?;
    let share: Vec<_> = format::share(processes, files.pieces()).collect();
    let scan = |files: &Files, options: &Options| Scan::of_pieces(files, &share, None, options, &|_| true);
    survey_with(files, &scan, options, processes)
}

pub(crate) fn survey_text(name: &str, text: &str) -> Result<Survey, Error> {
    let scan = |files: &Files, options: &Options| Scan::of_text(files, text, options);
    survey_with(Files::named(Path::new(name)), &scan, &Options::default(), &Solo)
}

/// Reads this process's share of the text.
type ScanShare<'a> = &'a dyn Fn(&Files, &Options) -> Result<Scan, Fault>;

fn survey_with(files: Files, scan: ScanShare, options: &Options, processes: &dyn Processes) -> Result<Survey, Error> {
    let read = |dialect| Pass::join(&files, scan(&files, &options.with_dialect(dialect)), processes);
    let (dialect, Pass { scripts, summaries, extents }) = match options.dialect {
        Some(dialect) => (dialect, read(dialect).map_err(|fault| fault.into_error(&files))?),
        None => grammar::recognise(&files, &read, processes)?,
    };
    if let Some(flaw) = completeness::flaws(&summaries, &files).next() {
        return Err(flaw.error(&files));
    }
    let unnamed = Unnamed::settle(&summaries, &scripts, processes);
    let candidates =
        if options.dialect.is_none() { waits::candidates(dialect, &scripts, processes) } else { Vec::new() };
    let loads = summaries.iter().map(|summary| summary.load.max(1)).collect();
    let outline = Outline { unmodelled: script::unmodelled(&summaries, &files), ..Outline::default() };
    let ranks = summaries.len() as u32;
    let (is_shared, files) = (files.is_single() && processes.count() > 1, Arc::new(files));
    let options = options.with_dialect(dialect);
    let mut tit = Tit { files, options, ranks, extents, unnamed, scripts, is_shared, are_whole: !is_shared };
    if candidates.len() > 1 {
        tit.options.dialect = Some(tit.choose(&candidates, processes)?);
    }
    Ok(Survey { format_name: tit.options.dialect().to_string(), loads, outline, format: Box::new(tit) })
}

/// A trace of plain TiT that has been surveyed.
#[derive(Debug)]
struct Tit {
    files: Arc<Files>,
    options: Options,
    ranks: u32,
    /// One for each piece of the text.
    extents: Vec<Extent>,
    unnamed: Unnamed,
    /// What this process need not read again.
    scripts: Vec<Script>,
    /// Whether the processes hold a single file between them.
    is_shared: bool,
    /// If not, any of the scripts may go on in another process's share.
    are_whole: bool,
}

impl Tit {
    /// Chooses between dialects that differ in their waits only, which takes whole scripts.
    fn choose(&mut self, candidates: &[Dialect], processes: &dyn Processes) -> Result<Dialect, Error> {
        let share = format::share(processes, self.ranks as usize);
        self.trade(processes, &|rank| share.contains(&(rank as usize)));
        waits::choose(candidates, &self.scripts, &self.unnamed, processes)
            .map_err(|cause| Error::in_file(self.files.trace_name(), cause))
    }

    /// The scripts of `mine`: those at hand, and the rest from the pieces that may hold them.
    fn take_scripts(&mut self, mine: Wanted, is_last: bool) -> Result<Vec<Script>, Error> {
        let is_at_hand = |script: &Script| self.are_whole && mine(script.summary.rank);
        let mut scripts = format::take_mine(&mut self.scripts, is_at_hand, is_last);
        let mut is_missing: Vec<bool> = (0..self.ranks).map(mine).collect();
        for script in &scripts {
            is_missing[script.summary.rank as usize] = false;
        }
        let (mut pieces, mut lines_before, mut lines) = (Vec::new(), Vec::new(), 0);
        let missing: Vec<u32> = (0..self.ranks).filter(|&rank| is_missing[rank as usize]).collect();
        for (piece, extent) in self.extents.iter().enumerate() {
            lines_before.push(lines);
            lines += extent.lines;
            let Some(ranks) = &extent.ranks else { continue };
            let next_missing = missing.get(missing.partition_point(|rank| rank < ranks.start()));
            if next_missing.is_some_and(|rank| ranks.contains(rank)) {
                pieces.push(piece);
            }
        }
        let wanted = |rank| is_missing.get(rank as usize) == Some(&true);
        let mut scan = Scan::of_pieces(&self.files, &pieces, Some(&lines_before), &self.options, &wanted)
            .map_err(|fault| fault.into_error(&self.files))?;
        if scan.scripts.len() != missing.len() {
            return Err(Error::in_file(self.files.trace_name(), "the trace changed while it was being read"));
        }
        scripts.append(&mut scan.scripts);
        Ok(scripts)
    }
}

impl Format for Tit {
    fn members(&self) -> Vec<PathBuf> {
        (0..self.files.listed_files()).map(|file| self.files.path(file as u32)).collect()
    }

    fn trade(&mut self, processes: &dyn Processes, mine: Wanted) {
        if self.is_shared {
            self.scripts = trade::trade(std::mem::take(&mut self.scripts), self.ranks, mine, processes);
            self.are_whole = true;
        }
    }

    fn load(&mut self, mine: Wanted, is_last: bool) -> Result<Trace, Error> {
        let mut scripts = self.take_scripts(mine, is_last)?;
        scripts.sort_unstable_by_key(|script| script.summary.rank);
        spill::start_another_file();
        let bytes: u64 = scripts.iter().map(|script| script.code.len()).sum();
        let context = Context { ranks: self.ranks, options: &self.options, unnamed: &self.unnamed };
        // Each script is freed as its program is made, so the two forms never both exist in full.
        let lower = |lowering: &mut Lowering, script: Script| (script.summary, lowering.program(&script, context));
        let mut programs: Vec<_> = (0..self.ranks).map(|_| Program::default()).collect();
        for (summary, program) in parallel::map(bytes >= PARALLEL_CODE_BYTES, scripts, Lowering::default, lower) {
            programs[summary.rank as usize] = program.map_err(|(line, cause)| {
                let error = Error::at(self.files.name(summary.file), line, cause).of_rank(summary.rank);
                match self.options.dialect() {
                    Dialect::Tagged => error,
                    dialect => error.noting(format_args!("in the dialect `{dialect}`")),
                }
            })?;
        }
        Ok(Trace::new(programs, self.files.clone()))
    }
}
