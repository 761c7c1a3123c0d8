//! Reading a packed trace: every process reads the index, and then the chunks of its own ranks.

use std::fs::File;
use std::path::Path;

use pdes_core::Processes;

use super::decode::Buffers;
use super::envelope;
use super::index::{Chunk, Index};
use super::stream::Source;
use crate::error::{Cause, cause};
use crate::format::{self, Format, Wanted};
use crate::program::Program;
use crate::trace::Sources;
use crate::{Error, Options, Survey, Trace, parallel, spill};

/// `None` if `path` is not a packed trace. All processes return the same.
pub(crate) fn survey(path: &Path, options: &Options, processes: &dyn Processes) -> Result<Option<Survey>, Error> {
    let refusal = |cause: Cause| Error::in_file(path.display(), cause);
    let opened = envelope::open(path).map(|(file, length)| Ok((read_index(&file, length, options)?, file)));
    let checksum = |opened: &Option<((Index, u32), File)>| opened.as_ref().map(|((_, checksum), _)| *checksum);
    let opened = format::same_everywhere(processes, path, opened.transpose().map_err(refusal), checksum)?;
    let Some(((Index { dialect, loads, chunks, outline }, _), file)) = opened else { return Ok(None) };
    if options.keeps_wildcards && outline.core_speed.is_some() {
        return Err(refusal(
            "packing has replaced this recording's wildcards by their matches; verify its folder".into(),
        ));
    }
    let (name, ranks, groups) = (path.display().to_string(), loads.len() as u32, outline.groups.clone());
    let format = Box::new(Packed { name, file, chunks, ranks, groups });
    Ok(Some(Survey { format_name: dialect, loads, outline, format }))
}

/// The index and its checksum, which depends on all the content of the file.
pub(super) fn read_index(file: &File, length: u64, options: &Options) -> Result<(Index, u32), Cause> {
    let (version, extent) = envelope::find_index(file, length)?;
    let index = Source::new(file).read(&extent, |source| Index::decode(source, version, extent.bytes.start));
    let index = index.map_err(|cause| cause!("the packed trace is damaged in its index: {cause}"))?;
    let options_for_text = [
        (options.derived_type_bytes.is_some(), "--derived-type-size"),
        (options.dialect.is_some(), "--dialect"),
        (options.whole_run, "--whole-run"),
    ];
    match options_for_text.into_iter().find(|&(is_given, _)| is_given) {
        Some((_, option)) => {
            Err(cause!("{option} cannot change a packed trace: give it to `pdes-sim pack`, with the text"))
        }
        None => Ok((index, extent.checksum)),
    }
}

/// A packed trace whose index has been read.
#[derive(Debug)]
struct Packed {
    name: String,
    /// Kept open, so that the chunks are those of this index even if the file is replaced.
    file: File,
    chunks: Vec<Chunk>,
    ranks: u32,
    groups: Vec<Vec<u32>>,
}

impl Format for Packed {
    /// Reads only the chunks that have a rank of `mine`. An error is that of the first such chunk.
    fn load(&mut self, mine: Wanted, _: bool) -> Result<Trace, Error> {
        let Packed { ref name, ref file, ref chunks, ranks, ref groups } = *self;
        let world = (ranks, &groups[..]);
        let chunks: Vec<_> = chunks.iter().filter(|chunk| chunk.ranks.clone().any(mine)).collect();
        let decode = |(source, buffers): &mut (Source, Buffers), Chunk { ranks, extent }: &Chunk| {
            let kept =
                source.read(extent, |source| buffers.chunk(source, world, ranks.clone(), mine)).map_err(|cause| {
                    let (first, last) = (ranks.start, ranks.end - 1);
                    let cause = format_args!("the packed trace is damaged in ranks {first} to {last}: {cause}");
                    Error::in_file(name, cause).of_rank(first)
                })?;
            spill::check().map(|()| kept).map_err(|cause| Error::in_file(name, cause))
        };
        let is_parallel = chunks.len() > 1;
        let decoded = parallel::map(is_parallel, chunks, || (Source::new(file), Buffers::default()), decode);
        let mut programs: Vec<_> = (0..ranks).map(|_| Program::default()).collect();
        let mut files = Vec::new();
        for kept in decoded {
            let kept = kept?;
            kept.programs.into_iter().for_each(|(rank, program)| programs[rank as usize] = program);
            files.extend(kept.names);
        }
        Ok(Trace::new(programs, Names { trace: name.clone(), files }))
    }
}

/// The files that this process's ranks were packed from.
#[derive(Debug)]
struct Names {
    trace: String,
    /// In the order of their numbers.
    files: Vec<(u32, String)>,
}

impl Sources for Names {
    fn name(&self, file: u32) -> String {
        self.files[self.files.partition_point(|&(number, _)| number < file)].1.clone()
    }

    fn trace_name(&self) -> String {
        self.trace.clone()
    }
}
