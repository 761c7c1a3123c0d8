//! Writing a packed trace.

use std::io::{self, Write};
use std::ops::Range;

use super::index::Index;
use super::stream::Sink;
use super::{encode, envelope};
use crate::{Error, Programs, Survey, Trace, parallel};

/// The byte code in a chunk, unless one rank has more. Larger chunks compress better; with smaller ones, a process
/// reads less that is not its own.
const CHUNK_BYTES: u64 = 128 << 10;
/// What a rank counts for beside its code, so that a chunk of empty ranks ends too.
const RANK_BYTES: u64 = 32;
/// Chunks that are compressed together before they are written.
const BATCH: usize = 256;

/// The ranks that are loaded together have about this load, unless one has more. Their code takes some 30 MB.
const LOADED_LOAD: u64 = if cfg!(test) { 1000 } else { 1 << 21 };

/// A trace, ready to be written as one file that [`Survey::take`] recognises. It loads some ranks at a time.
#[derive(Debug)]
pub struct Packer {
    /// It has the programs of the ranks that are `loaded`.
    pub(super) trace: Trace,
    pub(super) loaded: Range<u32>,
    /// `None` once the last rank is loaded.
    pub(super) survey: Option<Survey>,
    pub(super) index: Index,
}

impl Packer {
    /// Loads the first ranks.
    pub fn new(survey: Survey) -> Result<Packer, Error> {
        let (dialect, loads, outline) = (survey.format_name.clone(), survey.loads.clone(), survey.outline.clone());
        Packer::loading(survey, 0, Index { dialect, loads, chunks: Vec::new(), outline })
    }

    fn loading(mut survey: Survey, first: u32, index: Index) -> Result<Packer, Error> {
        let mut load = 0;
        let fits = |&rank: &u32| {
            load += survey.load(rank);
            rank == first || load <= LOADED_LOAD
        };
        let loaded = first..first + (first..survey.ranks()).take_while(fits).count() as u32;
        let is_last = loaded.end == survey.ranks();
        let trace = survey.format.load(&|rank| loaded.contains(&rank), is_last)?;
        Ok(Packer { trace, loaded, survey: (!is_last).then_some(survey), index })
    }

    /// Writes the file from start to end, and returns its size. A fault of the trace is an [`Error`] inside the result's.
    pub fn write(mut self, out: &mut dyn Write) -> io::Result<u64> {
        out.write_all(&envelope::header())?;
        self.write_loaded(out)?;
        while let Some(survey) = self.survey {
            drop(self.trace);
            self = Packer::loading(survey, self.loaded.end, self.index).map_err(io::Error::other)?;
            self.write_loaded(out)?;
        }
        let (mut end, checksum) = self.index.encode().finish();
        end.extend(envelope::trailer(self.index.start(), checksum));
        out.write_all(&end)?;
        Ok(self.index.start() + end.len() as u64)
    }

    fn write_loaded(&mut self, out: &mut dyn Write) -> io::Result<()> {
        for batch in self.cut().chunks(BATCH) {
            let encode =
                |_: &mut (), ranks| encode::chunk(&self.trace, &self.index.outline.groups, ranks).map(Sink::finish);
            for (ranks, chunk) in batch.iter().zip(parallel::map(batch.len() > 1, batch.to_vec(), || (), encode)) {
                let (blocks, checksum) = chunk.map_err(io::Error::other)?;
                out.write_all(&blocks)?;
                self.index.add_chunk(ranks.clone(), blocks.len() as u64, checksum);
            }
        }
        Ok(())
    }

    /// The ranks of each chunk.
    fn cut(&self) -> Vec<Range<u32>> {
        let (mut chunks, mut bytes) = (Vec::<Range<u32>>::new(), 0);
        for rank in self.loaded.clone() {
            let more = self.trace.end(rank) + RANK_BYTES;
            match chunks.last_mut() {
                Some(last) if bytes + more <= CHUNK_BYTES => (last.end, bytes) = (rank + 1, bytes + more),
                _ => {
                    chunks.push(rank..rank + 1);
                    bytes = more;
                }
            }
        }
        chunks
    }
}
