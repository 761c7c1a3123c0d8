//! Recognises a recording, and finds the file of each rank.

use std::fs;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use pdes_core::Processes;

use super::fields::Header;
use super::text;
use super::translation::{Translation, Translator};
use crate::Error;
use crate::text::blocks::Blocks;
use crate::text::compression::SUFFIXES;
use crate::text::words::Words;
use crate::trace::Sources;

/// The files of a recording, or of a trace that is translated into one. A file's number is its rank.
#[derive(Debug)]
pub(crate) struct Folder {
    path: PathBuf,
    /// The ranks that have a file, in order, each with an index into [`endings`]. Empty if `path` is the only file.
    files: Vec<(u32, u8)>,
    /// The header of the first file that has one.
    pub(super) header: Header,
    pub(super) translation: Option<Translation>,
}

fn endings() -> impl Iterator<Item = &'static str> {
    [""].into_iter().chain(SUFFIXES)
}

fn file_name(rank: u32, ending: u8) -> String {
    format!("rank-{rank}.tit{}", endings().nth(ending.into()).unwrap_or_default())
}

fn rank_of(name: &str) -> Option<(u32, u8)> {
    let (number, ending) = name.strip_prefix("rank-")?.split_once(".tit")?;
    let file = (number.parse().ok()?, endings().position(|known| known == ending)? as u8);
    (file_name(file.0, file.1) == name).then_some(file)
}

/// `None` if the file has no line to tell by, and `Some(None)` if its first is not a `recording` line.
fn header_of(path: &Path) -> Option<Option<Result<Header, Error>>> {
    let (mut blocks, mut buffer, mut line) = (text::open(path).ok()?, Vec::new(), 0);
    loop {
        let mut words = Words::new(blocks.next(&mut buffer).ok()??);
        while !words.at_end_of_text() {
            line += 1;
            if !words.at_end_of_line() {
                let is_header = words.digits().is_some() && words.word().eq_ignore_ascii_case(b"recording");
                let header = || Header::read(&mut words).map_err(|cause| Error::at(path.display(), line, cause));
                return Some(is_header.then(header));
            }
            words.next_line();
        }
    }
}

impl Folder {
    /// `None` if `path` is no recording, which leaves it to the other readers to say what is wrong with it.
    pub fn find(path: &Path) -> Result<Option<Self>, Error> {
        let names = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let mut files: Vec<_> = names.filter_map(|name| rank_of(name.to_str()?)).collect();
        files.sort_unstable();
        files.dedup_by_key(|file| file.0);
        let header = match files.is_empty() {
            true => header_of(path),
            false => files.iter().find_map(|&(rank, ending)| header_of(&path.join(file_name(rank, ending)))),
        };
        let Some(header) = header.flatten().transpose()? else { return Ok(None) };
        if files.is_empty() && header.ranks > 1 {
            let cause = format!("this is one file of a recording of {} ranks; name its folder", header.ranks);
            return Err(Error::in_file(path.display(), cause));
        }
        Ok(Some(Self { path: path.into(), files, header, translation: None }))
    }

    /// The trace that the user has named by `path`.
    pub fn translated(path: &Path, translator: Box<dyn Translator>) -> Self {
        let translation = Translation::new(translator);
        Self { path: path.into(), files: Vec::new(), header: translation.header(), translation: Some(translation) }
    }

    pub fn format(&self) -> &'static str {
        self.translation.as_ref().map_or("recording", |it| it.translator.format())
    }

    /// All processes must call this before they [`open`](Self::open) a rank.
    pub fn rehearse(&mut self, processes: &dyn Processes) {
        let is_large = self.translation.is_some() && self.is_large();
        self.translation.iter_mut().for_each(|translation| translation.rehearse(processes, is_large));
    }

    pub fn open(&self, rank: u32) -> Result<Blocks<Box<dyn Read>>, Error> {
        match &self.translation {
            Some(translation) => Ok(Blocks::new(Box::new(Cursor::new(translation.text(rank)?)), true)),
            None => text::open(&self.file(rank))
                .map_err(|error| Error::in_file(self.name(rank), format_args!("cannot read: {error}"))),
        }
    }

    /// The ranks of the job that have a file.
    pub fn present(&self) -> impl Iterator<Item = u32> {
        let listed = self.files.iter().map(|file| file.0).take_while(|&rank| rank < self.header.ranks);
        listed.chain(0..if self.files.is_empty() { self.header.ranks } else { 0 })
    }

    /// Each stretch of ranks without a file, and each file beyond the last rank, with the rank concerned.
    pub fn flaws(&self) -> impl Iterator<Item = (u32, Error)> {
        let (ranks, mut next) = (self.header.ranks, 0);
        let gaps = self.present().chain([ranks]).filter_map(move |rank| {
            let first = std::mem::replace(&mut next, rank + 1);
            let cause = match rank - first {
                0 => return None,
                1 => format!("the file is missing: rank {first} of {ranks} recorded nothing"),
                _ => format!("the file is missing: ranks {first} to {} of {ranks} recorded nothing", rank - 1),
            };
            Some((first, cause))
        });
        let strays = self.files.iter().filter(move |file| file.0 >= ranks);
        let strays =
            strays.map(move |file| (file.0, format!("this is of another run: the last rank is {}", ranks - 1)));
        gaps.chain(strays).map(|(rank, cause)| (rank, Error::in_file(self.name(rank), cause)))
    }

    /// The files other than the one that the user has named.
    pub fn members(&self) -> Vec<PathBuf> {
        if let Some(translation) = &self.translation {
            return translation.translator.files().into_iter().filter(|file| *file != self.path).collect();
        }
        self.files.iter().map(|&(rank, ending)| self.path.join(file_name(rank, ending))).collect()
    }

    pub fn file(&self, rank: u32) -> PathBuf {
        if let Some(translation) = &self.translation {
            return translation.translator.file(rank, 0);
        } else if self.files.is_empty() {
            return self.path.clone();
        }
        let found = self.files.binary_search_by_key(&rank, |file| file.0);
        self.path.join(file_name(rank, found.map_or(0, |index| self.files[index].1)))
    }

    /// Whether threads would pay. A guess from the first file: asking a parallel file system about each is slow.
    pub fn is_large(&self) -> bool {
        let first = self.file(0).metadata().map_or(0, |metadata| metadata.len());
        self.header.ranks > 1 && first.saturating_mul(self.header.ranks.into()) >= 128 << 10
    }
}

impl Sources for Folder {
    fn name(&self, file: u32) -> String {
        self.file(file).display().to_string()
    }

    fn trace_name(&self) -> String {
        self.path.display().to_string()
    }

    fn place(&self, (rank, line): (u32, u64)) -> String {
        self.translation.as_ref().map_or_else(|| format!("{}:{line}", self.name(rank)), |it| it.place(rank, line))
    }
}
