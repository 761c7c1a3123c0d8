//! Reading a trace as a team: one shared pass over the text, then each process's own ranks.

use crate::shares;
use pdes_core::{Processes, Solo};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::files::Files;
use super::lower::{Context, Lowering};
use super::pass::Pass;
use super::scan::{Extent, Fault, Scan, Wanted};
use super::script::{self, Script, Summary};
use super::unnamed::Unnamed;
use super::{Dialect, Options, grammar, roll, waits};
use crate::program::Program;
use crate::{Error, Trace, Unmodelled, parallel};

/// With fewer bytes of actions than this, starting threads takes longer than lowering them.
const PARALLEL_CODE_BYTES: usize = 64 << 10;

/// What is known of a trace before its ranks are placed. It is the same on every process.
#[derive(Debug)]
pub struct Survey {
    files: Files,
    options: Options,
    loads: Vec<u64>,
    /// One for each piece of the text.
    extents: Vec<Extent>,
    unnamed: Unnamed,
    /// As in the [`Outline`](crate::Outline).
    pub(crate) unmodelled: BTreeMap<String, Unmodelled>,
    /// The whole scripts that this process came by, which it need not read again.
    scripts: Vec<Script>,
}

/// Reads this process's share of the text.
type ScanShare<'a> = &'a dyn Fn(&Files, &Options) -> Result<Scan, Fault>;

impl Survey {
    /// Reads the trace or index at `path`, each process of `processes` its share. All return the same result;
    /// of the lines that cannot be understood, the error names the first.
    pub fn take(path: &Path, options: &Options, processes: &dyn Processes) -> Result<Survey, Error> {
        // A file may be missing on one node only, and nobody must be left waiting for that node.
        let files = Files::find(path);
        let pieces = files.as_ref().map(Files::pieces).map_err(Error::clone);
        let pieces = processes.exchange(pieces).into_iter().collect::<Result<Vec<_>, _>>()?;
        if pieces.iter().any(|&count| count != pieces[0]) {
            return Err(Error::in_file(path.display(), "the processes see different files under this name"));
        }
        let files = files?;
        let share: Vec<_> = shares::share(processes, pieces[0]).collect();
        Self::conclude(
            files,
            &|files, options| Scan::of_pieces(files, &share, None, options, &|_| true),
            options,
            processes,
        )
    }

    pub(crate) fn of_text(name: &str, text: &str) -> Result<Survey, Error> {
        let scan = |files: &Files, options: &Options| Scan::of_text(files, text, options);
        Self::conclude(Files::named(Path::new(name)), &scan, &Options::default(), &Solo)
    }

    fn conclude(files: Files, scan: ScanShare, options: &Options, processes: &dyn Processes) -> Result<Survey, Error> {
        let in_dialect = |dialect| Options { dialect: Some(dialect), ..*options };
        let read = |dialect| Pass::join(&files, scan(&files, &in_dialect(dialect)), processes);
        let (dialect, Pass { mut scripts, summaries, extents }) = match options.dialect {
            Some(dialect) => (dialect, read(dialect).map_err(|fault| fault.into_error(&files))?),
            None => grammar::recognise(&files, &read, processes)?,
        };
        let summaries = one_for_each_rank(summaries, &files)?;
        let unnamed = Unnamed::settle(&summaries, &scripts, processes);
        let candidates =
            if options.dialect.is_none() { waits::candidates(dialect, &scripts, processes) } else { Vec::new() };
        if files.is_cut() && processes.count() > 1 {
            // Any of them may go on in another process's share.
            scripts = Vec::new();
        }
        let loads = summaries.iter().map(|summary| summary.load.max(1)).collect();
        let unmodelled = script::unmodelled(&summaries, &files);
        let mut survey = Survey { files, options: in_dialect(dialect), loads, extents, unnamed, unmodelled, scripts };
        if candidates.len() > 1 {
            survey.options.dialect = Some(survey.choose(&candidates, processes)?);
        }
        Ok(survey)
    }

    /// Chooses between dialects that differ in their waits only, which takes whole scripts.
    fn choose(&mut self, candidates: &[Dialect], processes: &dyn Processes) -> Result<Dialect, Error> {
        if self.files.is_cut() && processes.count() > 1 {
            let share = shares::share(processes, self.loads.len());
            let scripts = self.take_scripts(&|rank| share.contains(&(rank as usize)));
            processes.exchange(scripts.as_ref().err().cloned()).into_iter().flatten().next().map_or(Ok(()), Err)?;
            self.scripts = scripts?;
        }
        waits::choose(candidates, &self.scripts, &self.unnamed, processes)
            .map_err(|cause| Error::in_file(self.files.trace_name(), cause))
    }

    /// The dialect in which the trace is read.
    pub fn dialect(&self) -> Dialect {
        self.options.dialect()
    }

    pub(crate) fn members(&self) -> Vec<PathBuf> {
        (0..self.files.listed_files()).map(|file| self.files.path(file as u32)).collect()
    }

    /// The number of ranks.
    pub fn ranks(&self) -> u32 {
        self.loads.len() as u32
    }

    /// The expected work of simulating `rank`: about the messages that it sends and receives, and at least 1.
    pub fn load(&self, rank: u32) -> u64 {
        self.loads[rank as usize]
    }

    /// Loads the ranks that are `mine`, without communication. An error is that of the lowest such rank.
    pub fn into_trace(mut self, mine: &(dyn Fn(u32) -> bool + Sync)) -> Result<Trace, Error> {
        let mut scripts = self.take_scripts(mine)?;
        scripts.sort_unstable_by_key(|script| script.summary.rank);
        let bytes: usize = scripts.iter().map(|script| script.code.len()).sum();
        let context = Context { ranks: self.ranks(), options: &self.options, unnamed: &self.unnamed };
        // Each script is freed as its program is made, so the two forms never both exist in full.
        let lower = |lowering: &mut Lowering, script: Script| (script.summary, lowering.program(&script, context));
        let mut programs: Vec<_> = self.loads.iter().map(|_| Program::default()).collect();
        for (summary, program) in parallel::map(bytes >= PARALLEL_CODE_BYTES, scripts, Lowering::default, lower) {
            programs[summary.rank as usize] = program.map_err(|(line, cause)| {
                let error = Error::at(self.files.name(summary.file), line, cause).of_rank(summary.rank);
                match self.dialect() {
                    Dialect::Tagged => error,
                    dialect => error.noting(format_args!("in the dialect `{dialect}`")),
                }
            })?;
        }
        Ok(Trace::new(programs, self.files))
    }

    /// The scripts of `mine`: those at hand, and the rest from the pieces that may hold them.
    fn take_scripts(&mut self, mine: Wanted) -> Result<Vec<Script>, Error> {
        let mut scripts = std::mem::take(&mut self.scripts);
        scripts.retain(|script| mine(script.summary.rank));
        let mut is_missing: Vec<bool> = (0..self.ranks()).map(mine).collect();
        for script in &scripts {
            is_missing[script.summary.rank as usize] = false;
        }
        let (mut pieces, mut lines_before, mut lines) = (Vec::new(), Vec::new(), 0);
        let missing: Vec<u32> = (0..self.ranks()).filter(|&rank| is_missing[rank as usize]).collect();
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

/// Joins summaries that are in the order of the text, and checks that every rank is there and whole.
fn one_for_each_rank(mut summaries: Vec<Summary>, files: &Files) -> Result<Vec<Summary>, Error> {
    summaries.sort_by_key(|summary| summary.rank);
    summaries.dedup_by(|later, earlier| {
        let same = (later.rank, later.file) == (earlier.rank, earlier.file);
        if same {
            earlier.append(later);
        }
        same
    });
    let flaw = roll::flaws(&summaries, files).next().map(|flaw| flaw.error(files));
    flaw.map_or(Ok(summaries), Err)
}
