//! Reading a packed trace: every process reads the index, and then the chunks of its own ranks.

use pdes_core::Processes;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::decode::Buffers;
use super::envelope;
use super::index::{Chunk, Index};
use super::stream::Source;
use crate::error::{Cause, cause};
use crate::format::{self, Format};
use crate::program::Program;
use crate::trace::Sources;
use crate::{Error, Options, Outline, Trace, parallel};

/// A packed trace whose index has been read.
#[derive(Debug)]
pub(crate) struct Survey {
    name: String,
    /// Kept open, so that the chunks are those of this index even if the file is replaced.
    file: File,
    pub(super) index: Index,
    /// It depends on all the content.
    checksum: u32,
}

impl Survey {
    /// `None` if `path` is not a packed trace. All processes return the same.
    pub fn take(path: &Path, options: &Options, processes: &dyn Processes) -> Result<Option<Survey>, Error> {
        let name = path.display().to_string();
        let open =
            |(file, length)| Self::open(&name, file, length, options).map_err(|cause| Error::in_file(&name, cause));
        let survey = envelope::open(path).map(open).transpose();
        format::same_everywhere(processes, path, survey, |survey| survey.as_ref().map(|survey| survey.checksum))
    }

    fn open(name: &str, file: File, length: u64, options: &Options) -> Result<Survey, Cause> {
        let (version, extent) = envelope::find_index(&file, length)?;
        let index = Source::new(&file).read(&extent, |source| Index::decode(source, version, extent.bytes.start));
        let index = index.map_err(|cause| cause!("the packed trace is damaged in its index: {cause}"))?;
        match option_for_text(options) {
            Some(option) => {
                Err(cause!("{option} cannot change a packed trace: give it to `pdes-sim pack`, with the text"))
            }
            None => Ok(Survey { name: name.into(), file, index, checksum: extent.checksum }),
        }
    }

    pub fn outline(&self) -> &Outline {
        &self.index.outline
    }
}

impl Format for Survey {
    fn name(&self) -> &str {
        &self.index.dialect
    }

    fn members(&self) -> Vec<PathBuf> {
        Vec::new()
    }

    fn loads(&self) -> &[u64] {
        &self.index.loads
    }

    /// Reads only the chunks that have a rank of `mine`. An error is that of the first such chunk.
    fn into_trace(self: Box<Self>, mine: &(dyn Fn(u32) -> bool + Sync)) -> Result<Trace, Error> {
        let Survey { name, file, index, .. } = *self;
        let chunks: Vec<_> = index.chunks.iter().filter(|chunk| chunk.ranks.clone().any(mine)).collect();
        let decode = |(source, buffers): &mut (Source, Buffers), Chunk { ranks, extent }: &Chunk| {
            source.read(extent, |source| buffers.chunk(source, &index, ranks.clone(), mine)).map_err(|cause| {
                let (first, last) = (ranks.start, ranks.end - 1);
                let cause = format_args!("the packed trace is damaged in ranks {first} to {last}: {cause}");
                Error::in_file(&name, cause).of_rank(first)
            })
        };
        let is_parallel = chunks.len() > 1;
        let decoded = parallel::map(is_parallel, chunks, || (Source::new(&file), Buffers::default()), decode);
        let mut programs: Vec<_> = index.loads.iter().map(|_| Program::default()).collect();
        let mut files = Vec::new();
        for kept in decoded {
            let kept = kept?;
            kept.programs.into_iter().for_each(|(rank, program)| programs[rank as usize] = program);
            files.extend(kept.names);
        }
        Ok(Trace::new(programs, Names { trace: name, files }))
    }
}

/// One of the options that say how text is read, if any is given.
fn option_for_text(Options { derived_type_bytes, dialect, whole_run, .. }: &Options) -> Option<&'static str> {
    let options = [
        (derived_type_bytes.is_some(), "--derived-type-size"),
        (dialect.is_some(), "--dialect"),
        (*whole_run, "--whole-run"),
    ];
    options.into_iter().find_map(|(is_given, name)| is_given.then_some(name))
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
