//! Reading a recording: each process reads a share of the files, and then loads its own ranks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pdes_core::Processes;

use super::census::Census;
use super::draft::Draft;
use super::folder::Folder;
use super::numbering::{Numbering, world_tags};
use super::parse::Parser;
use super::wildcards;
use crate::format::{self, Format, Wanted};
use crate::program::Program;
use crate::trace::Sources;
use crate::{Error, Options, Outline, Survey, Trace, parallel, spill};

/// This many files are read in parallel before their results are looked at, so that a fault ends the reading early.
const BATCH: usize = 4096;
/// Likewise for each thread, if memory is to be spared.
const SPARING_BATCH: usize = 4;

/// `None` if no folder was `found` at `path`. All processes return the same. Each keeps at most `held_bytes` of programs.
pub(crate) fn survey(
    path: &Path,
    found: Result<Option<Folder>, Error>,
    options: &Options,
    processes: &dyn Processes,
    held_bytes: Option<usize>,
) -> Result<Option<Survey>, Error> {
    let folder = found.and_then(|folder| {
        let flaw = folder.as_ref().and_then(|folder| folder.flaws().next());
        flaw.map_or(Ok(folder), |(_, error)| Err(error))
    });
    let header = |folder: &Option<Folder>| folder.as_ref().map(|folder| folder.header);
    let Some(mut folder) = format::same_everywhere(processes, path, folder, header)? else { return Ok(None) };
    folder.rehearse(processes);

    let mut kept = Kept { room: held_bytes, ..Kept::default() };
    let census =
        processes.reduce(read_share(&folder, options, processes, &mut kept), |all, later| match (all, later) {
            (Ok(all), Ok(later)) => all.append(later),
            (all @ Ok(_), error) => *all = error,
            (Err(_), _) => {}
        })?;
    let Kept { drafts, other_tags, .. } = kept;
    if let Some((_, error)) = census.flaws(&folder).min_by_key(|flaw| flaw.0) {
        return Err(error);
    }
    let numbering = Numbering::agree(&census, || &world_tags(&drafts) | &other_tags, folder.header.ranks, processes);
    let (numbering, groups) = numbering.map_err(|cause| Error::in_file(path.display(), cause))?;
    let own_tags = numbering.origins().map(|(tag, (_, own))| (tag, own)).collect();
    let outline = Outline { groups, own_tags, ..census.outline(&folder) };
    let format_name = folder.format().into();
    let format = Box::new(Recording { folder: folder.into(), options: *options, numbering, drafts });
    Ok(Some(Survey { format_name, loads: census.loads, outline, format }))
}

#[derive(Debug)]
struct Recording {
    folder: Arc<Folder>,
    options: Options,
    numbering: Numbering,
    /// Some ranks, in order, which it need not read again.
    drafts: Vec<Draft>,
}

impl Format for Recording {
    fn members(&self) -> Vec<PathBuf> {
        self.folder.members()
    }

    fn load(&mut self, mine: Wanted, is_last: bool) -> Result<Trace, Error> {
        let Recording { folder, options, numbering, drafts } = self;
        let unsettled = drafts.iter().filter(|_| options.keeps_wildcards);
        let unsettled: Vec<_> = unsettled.map(wildcards::Unsettled::of).collect();
        let mut drafts = format::take_mine(drafts, |draft| mine(draft.rank), is_last).into_iter().peekable();
        let ranks = (0..folder.header.ranks).filter(|&rank| mine(rank));
        let work = ranks.map(|rank| (rank, drafts.next_if(|draft| draft.rank == rank))).collect();
        drop(drafts);
        spill::start_another_file();
        let finish = |parser: &mut Parser, (rank, draft): (u32, Option<Draft>)| {
            let draft = draft.map_or_else(|| parser.read(folder, rank, options), Ok);
            let changed = || Error::in_file(folder.name(rank), "the file changed while it was read");
            let program = draft.and_then(|draft| numbering.apply(&draft, &mut parser.writer).ok_or_else(changed));
            let has_room = || spill::check().map_err(|cause| Error::in_file(folder.name(rank), cause));
            let program = program.and_then(|program| has_room().map(|()| program));
            program.map(|program| (rank, program)).map_err(|error| error.of_rank(rank))
        };
        let mut programs: Vec<_> = (0..folder.header.ranks).map(|_| Program::default()).collect();
        for finished in parallel::map(folder.is_large(), work, Parser::default, finish) {
            let (rank, program) = finished?;
            programs[rank as usize] = program;
        }
        let mut trace = Trace::new(programs, folder.clone());
        if options.keeps_wildcards {
            trace.alternatives = wildcards::alternatives(&trace.programs, unsettled, numbering);
        }
        Ok(trace)
    }
}

/// What a process keeps of its share.
#[derive(Default)]
struct Kept {
    drafts: Vec<Draft>,
    /// The bytes that are left for more, if they are limited.
    room: Option<usize>,
    /// The world's tags in the drafts for which there was none.
    other_tags: BTreeSet<u32>,
}

impl Kept {
    fn add(&mut self, draft: Draft) {
        self.room = self.room.map(|room| room.saturating_sub(draft.program.end() as usize + size_of::<Draft>()));
        match self.room {
            Some(0) => self.other_tags.extend(world_tags(&[draft])),
            _ => self.drafts.push(draft),
        }
    }
}

fn read_share(folder: &Folder, options: &Options, processes: &dyn Processes, kept: &mut Kept) -> Result<Census, Error> {
    let share: Vec<_> = format::share(processes, folder.header.ranks as usize).collect();
    let (mut census, is_large) = (Census::default(), folder.is_large());
    for batch in share.chunks(kept.room.map_or(BATCH, |_| SPARING_BATCH * rayon::current_num_threads())) {
        let read = |parser: &mut Parser, rank: usize| parser.read(folder, rank as u32, options);
        for draft in parallel::map(is_large, batch.to_vec(), Parser::default, read) {
            let draft = draft?;
            census.add(&draft);
            kept.add(draft);
        }
    }
    census.add_caveats(folder);
    Ok(census)
}
