//! Formats that are read by translating each rank's calls into the lines of a recording.
//!
//! A [`Translator`] writes a [`Script`]. Some calls cannot be understood from one rank's file, such as a
//! `MPI_Comm_split` of which DUMPI has only the caller's colour. So each rank is first translated in a rehearsal, which
//! writes no lines and only collects what the ranks [tell](Script::tell) each other.

mod lacks;
mod script;

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use pdes_core::Processes;

pub(crate) use lacks::{Lack, has_no_model};
pub(crate) use script::{Place, Script, Size, runs};
use script::{Purpose, Told};

use super::fields::Header;
use crate::spill::Array;
use crate::{Error, format, parallel};

/// The reader of one trace.
pub(crate) trait Translator: Debug + Send + Sync {
    /// The name of the format, in lower case.
    fn format(&self) -> &'static str;

    /// At least 1, and at most `MAX_RANKS`.
    fn ranks(&self) -> u32;

    /// The unit of the times that the script is given. It is not 0.
    fn ticks_per_second(&self) -> u64;

    /// All files that are read.
    fn files(&self) -> Vec<PathBuf>;

    /// The file that has the calls of a thread of `rank`. Every rank has a thread 0.
    fn file(&self, rank: u32, thread: u32) -> PathBuf;

    /// Writes all lines but the header.
    fn translate(&self, rank: u32, script: &mut Script) -> Result<(), Error>;
}

/// `path` if it has this `extension`, or else the one such file in the folder `path` that `is_genuine`.
pub(crate) fn main_file(path: &Path, extension: &str, is_genuine: fn(&Path) -> bool) -> Result<Option<PathBuf>, Error> {
    let is_named = |path: &Path| path.extension().is_some_and(|it| it == extension);
    let Ok(entries) = path.read_dir() else { return Ok(is_named(path).then(|| path.into())) };
    let paths = entries.flatten().map(|entry| entry.path());
    let found: BTreeSet<_> = paths.filter(|path| is_named(path) && is_genuine(path)).collect();
    let mut found = found.into_iter();
    match (found.next(), found.next()) {
        (Some(first), Some(_)) => {
            let cause = format_args!("this folder has several traces; name one, such as {}", first.display());
            Err(Error::in_file(path.display(), cause))
        }
        (only, _) => Ok(only),
    }
}

#[derive(Debug)]
pub(super) struct Translation {
    pub translator: Box<dyn Translator>,
    told: Told,
    /// Those of the ranks that this process has translated.
    caveats: Mutex<BTreeSet<&'static str>>,
    /// The rank that a message named last, and the origin of each of its lines.
    places: Mutex<Option<(u32, Array<Place>)>>,
}

impl Translation {
    pub fn new(translator: Box<dyn Translator>) -> Self {
        Self { translator, told: Told::default(), caveats: Mutex::default(), places: Mutex::default() }
    }

    pub fn header(&self) -> Header {
        Header { version: script::VERSION, ranks: self.translator.ranks(), core_speed: script::CORE_SPEED }
    }

    fn run(&self, rank: u32, purpose: Purpose) -> (Script<'_>, Result<(), Error>) {
        let (ranks, ticks) = (self.translator.ranks(), self.translator.ticks_per_second());
        let mut script = Script::new(rank, ranks, ticks, &self.told, purpose);
        let outcome = self.translator.translate(rank, &mut script);
        (script, outcome)
    }

    /// All processes must call this before they read lines. A fault is left for that reading to report.
    pub fn rehearse(&mut self, processes: &dyn Processes, is_large: bool) {
        let share = format::share(processes, self.translator.ranks() as usize).collect();
        let told = parallel::map(is_large, share, || (), |(), rank| self.run(rank as u32, Purpose::Rehearsal).0.tells);
        self.told = processes.reduce(told.concat(), |all, more| all.extend(more)).into_iter().collect();
    }

    pub fn text(&self, rank: u32) -> Result<Array<u8>, Error> {
        let (script, outcome) = self.run(rank, Purpose::Lines);
        self.caveats.lock().expect("no thread panics with it").extend(script.caveats);
        outcome.map(|()| script.text)
    }

    pub fn caveats(&self) -> BTreeSet<String> {
        self.caveats.lock().expect("no thread panics with it").iter().map(|&caveat| caveat.into()).collect()
    }

    /// The file and the number of the event that a line stands for. It translates the rank again.
    pub fn place(&self, rank: u32, line: u64) -> String {
        let mut last = self.places.lock().expect("no thread panics with it");
        last.take_if(|(known, _)| *known != rank);
        let (_, places) = last.get_or_insert_with(|| (rank, self.run(rank, Purpose::Places).0.places));
        let Place { thread, event } = places.iter().take(line as usize).next_back().copied().unwrap_or_default();
        format!("{}:{event}", self.translator.file(rank, thread).display())
    }
}
