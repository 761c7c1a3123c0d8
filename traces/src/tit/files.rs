//! The files of a trace, cut into pieces that can be read independently.

use std::ffi::OsStr;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::index::Index;
use crate::Error;
use crate::limits::MAX_LINE_BYTES;
use crate::text::blocks::Blocks;
use crate::text::compression::{SUFFIXES, Text, open_regular};
use crate::text::words::quote;
use crate::trace::Sources;

/// The size of the pieces of a single file.
const PIECE_BYTES: u64 = 128 << 10;
/// Below this, starting threads takes longer than reading.
const PARALLEL_BYTES: u64 = 256 << 10;
/// Traces shrink at least this much.
const COMPRESSION_RATIO: u64 = 8;

/// A trace's text: one file with all ranks, or the several that an index lists or a folder holds.
#[derive(Debug, Default)]
pub(super) struct Files {
    /// The file or folder that the user named.
    trace: PathBuf,
    pub is_folder: bool,
    /// Empty if `trace` is the text itself.
    index: Index,
    /// How many parts at the start of the index's names tell only where the trace used to be.
    stale_parts: usize,
    first_file_bytes: u64,
    first_file_is_encoded: bool,
}

impl Files {
    /// Stands for text that is already in memory.
    pub fn named(name: &Path) -> Self {
        Self { trace: name.into(), ..Self::default() }
    }

    /// The files that `index` lists in `folder`. The pieces are not known before [`Files::measure`].
    pub fn in_folder(folder: &Path, index: Index) -> Self {
        Self { is_folder: true, index, ..Self::named(folder) }
    }

    /// A single file or an index, of which only the names are read. The pieces are not known before [`Files::measure`].
    pub fn of_file(path: &Path) -> Result<Self, Error> {
        let mut files = Self::named(path);
        files.index = Index::read(path, files.open_first()?)?;
        if files.has_index_file() {
            files.find_stale_parts();
        }
        Ok(files)
    }

    fn has_index_file(&self) -> bool {
        !self.index.entries.is_empty() && !self.is_folder
    }

    /// Finds a trace that has been moved, by dropping leading parts of the first name until the rest exists beside the
    /// index: `/old/app_files/0.txt` becomes `app_files/0.txt`. All other names lose as many parts, so that the files of
    /// two runs are never mixed. What is left of a relative name must start with the tracer's folder, `NAME_files`.
    fn find_stale_parts(&mut self) {
        let first = self.as_written(0).to_owned();
        for (count, part) in first.iter().enumerate() {
            self.stale_parts = count;
            let may_start = count == 0 || first.is_absolute() || part.as_encoded_bytes().ends_with(b"_files");
            if may_start && self.candidates(0).any(|path| path.exists()) {
                return;
            }
        }
        self.stale_parts = 0;
    }

    pub fn measure(&mut self) -> Result<(), Error> {
        if !self.index.entries.is_empty() {
            self.open_first()?;
        }
        Ok(())
    }

    /// Whether the names look like lines of some other text, and none is that of a file.
    pub fn lists_prose(&self) -> bool {
        let has_blank = |(name, _): &(PathBuf, u64)| name.to_string_lossy().contains(char::is_whitespace);
        self.index.entries.iter().any(has_blank)
            && !(0..self.listed_files()).any(|file| self.path(file as u32).exists())
    }

    /// Opens the first file, and notes its size and whether it is encoded.
    fn open_first(&mut self) -> Result<Text, Error> {
        let opened = self.open_file(0).and_then(|file| Ok((file.metadata()?.len(), Text::of(file)?)));
        let (bytes, text) = opened.map_err(|error| self.unreadable(0, &error))?;
        (self.first_file_bytes, self.first_file_is_encoded) = (bytes, text.is_encoded);
        Ok(text)
    }

    /// The number of distinct files that are listed.
    pub fn listed_files(&self) -> usize {
        self.index.entries.len()
    }

    /// The last part of the first name that is listed.
    pub fn first_name(&self) -> Option<&OsStr> {
        self.index.entries.first()?.0.file_name()
    }

    /// The rank count that an index of several lines implies.
    pub fn listed_ranks(&self) -> Option<usize> {
        (self.index.listed > 1).then_some(self.index.listed)
    }

    /// Whether one file has all ranks.
    pub fn is_single(&self) -> bool {
        self.listed_files() <= 1
    }

    /// Whether the pieces are parts of one file, rather than a file each. An encoded file has no middle to start at.
    pub fn is_cut(&self) -> bool {
        self.is_single() && !self.first_file_is_encoded
    }

    pub fn pieces(&self) -> usize {
        match self.is_cut() {
            true => self.first_file_bytes.div_ceil(PIECE_BYTES) as usize,
            false => self.listed_files().max(1),
        }
    }

    pub fn file_of(&self, piece: usize) -> u32 {
        if self.is_single() { 0 } else { piece as u32 }
    }

    /// A guess from the first file: asking a parallel file system about each is slow.
    pub fn is_large(&self) -> bool {
        let ratio = if self.first_file_is_encoded { COMPRESSION_RATIO } else { 1 };
        self.first_file_bytes.saturating_mul(ratio * self.listed_files().max(1) as u64) >= PARALLEL_BYTES
    }

    /// A piece of a file that is cut has the lines that start in its range of bytes.
    pub fn open(&self, piece: usize) -> io::Result<Blocks<Box<dyn Read>>> {
        let mut file = self.open_file(self.file_of(piece))?;
        if !self.is_cut() {
            return Ok(Blocks::new(Text::of(file)?.reader, true));
        }
        let start = line_start(&file, piece as u64 * PIECE_BYTES)?;
        let length = line_start(&file, (piece as u64 + 1) * PIECE_BYTES)?.saturating_sub(start);
        file.seek(SeekFrom::Start(start))?;
        Ok(Blocks::new(Box::new(file.take(length)), piece == 0))
    }

    /// Opens [`Files::path`], without asking first whether it exists.
    fn open_file(&self, file: u32) -> io::Result<File> {
        let is_missing = |error: &io::Error| error.kind() == io::ErrorKind::NotFound;
        let mut attempts = self.candidates(file).map(open_regular);
        let found = attempts.find(|attempt| !attempt.as_ref().is_err_and(is_missing));
        found.unwrap_or_else(|| open_regular(self.expected(self.as_written(file))))
    }

    fn as_written(&self, file: u32) -> &Path {
        self.index.entries.get(file as usize).map_or(&self.trace, |(name, _)| name)
    }

    /// Where a file may be, best first. Compressing the files of a trace renames them, but not in its index.
    fn candidates(&self, file: u32) -> impl Iterator<Item = PathBuf> {
        let suffixes = if self.index.entries.is_empty() { &[][..] } else { &SUFFIXES };
        [""].iter().chain(suffixes).flat_map(move |suffix| {
            let mut name = self.as_written(file).to_owned();
            name.as_mut_os_string().push(suffix);
            self.places(name)
        })
    }

    fn without_stale_parts(&self, name: &Path) -> PathBuf {
        let is_like_first = name.is_absolute() == self.as_written(0).is_absolute();
        if is_like_first && self.stale_parts > 0 { name.iter().skip(self.stale_parts).collect() } else { name.into() }
    }

    /// A name in an index starts from the index's folder. It never starts from the current one, which may well hold
    /// another run's files of the same names.
    fn expected(&self, name: &Path) -> PathBuf {
        if self.has_index_file() { self.trace.with_file_name(self.without_stale_parts(name)) } else { name.into() }
    }

    /// Where a name may lead, best first. The tracer's names start from the folder in which it ran, so `out/index`
    /// may list `out/0.txt`.
    fn places(&self, name: PathBuf) -> impl Iterator<Item = PathBuf> {
        let expected = self.expected(&name);
        let from_above = std::iter::once_with(move || {
            let index = self.has_index_file().then(|| self.trace.canonicalize().ok())??;
            let (folder, name) = (index.parent()?, self.without_stale_parts(&name));
            let mut paths = folder.ancestors().map(|above| above.join(&name));
            paths.find(|path| path.starts_with(folder) && path.exists())
        });
        [expected].into_iter().chain(from_above.flatten())
    }

    pub fn path(&self, file: u32) -> PathBuf {
        let found = self.candidates(file).find(|path| path.exists());
        found.unwrap_or_else(|| self.expected(self.as_written(file)))
    }

    pub fn unreadable(&self, file: u32, error: &io::Error) -> Error {
        let Some((name, line)) = self.index.entries.get(file as usize) else {
            return Error::in_file(self.trace.display(), format_args!("cannot read the trace: {error}"));
        };
        let cause = match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::InvalidFilename if file == 0 && !self.is_folder => format!(
                "{} is neither an action (RANK ACTION ARGUMENTS) nor a file; the names in an index start from its \
                 own folder, not from the current one",
                quote(name.as_os_str().as_encoded_bytes())
            ),
            _ => format!("cannot read {}: {error}", name.display()),
        };
        self.error_in_list(*line, cause)
    }

    /// An error at a line of the index, or in the folder.
    pub fn error_in_list(&self, line: u64, cause: impl Display) -> Error {
        match self.is_folder {
            true => Error::in_file(self.trace.display(), cause),
            false => Error::at(self.trace.display(), line, cause),
        }
    }
}

impl Sources for Files {
    fn name(&self, file: u32) -> String {
        self.path(file).display().to_string()
    }

    fn trace_name(&self) -> String {
        self.trace.display().to_string()
    }
}

/// The offset of the first line that starts at `offset` or later.
fn line_start(mut file: &File, offset: u64) -> io::Result<u64> {
    let Some(before) = offset.checked_sub(1) else {
        return Ok(0);
    };
    file.seek(SeekFrom::Start(before))?;
    let mut rest_of_line = BufReader::with_capacity(512, file.take(MAX_LINE_BYTES as u64));
    Ok(before + rest_of_line.skip_until(b'\n')? as u64)
}
