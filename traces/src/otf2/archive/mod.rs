//! The files of an archive: `NAME.otf2`, `NAME.def`, and for each location `NAME/LOCATION.evt` and `.def`.
//!
//! The format's own [`library`] decodes a file once its [`framing`] is known to be sound. The [`definitions`] give
//! ranks, communicators and [`functions`]. A rank's events are grouped into [`calls`], and those become [`lines`];
//! [`sizes`] recovers the blocks of a collective from its totals.

mod calls;
mod definitions;
mod framing;
mod functions;
mod library;
mod lines;
mod sizes;

use std::path::{Path, PathBuf};

use calls::Calls;
use definitions::Definitions;
use framing::{Anchor, Contents};
use library::Reader;

use super::NO_WILDCARDS;
use crate::Error;
use crate::error::Cause;
use crate::recording::translation::{Script, Translator};

#[derive(Debug)]
pub(super) struct Archive {
    path: PathBuf,
    anchor: Anchor,
    definitions: Definitions,
}

fn in_file(path: &Path) -> impl Fn(Cause) -> Error {
    move |cause| Error::in_file(path.display(), cause)
}

impl Archive {
    pub fn open(path: PathBuf) -> Result<Archive, Error> {
        let anchor = Anchor::read(&path).map_err(in_file(&path))?;
        let (reader, global) = (Reader::open(&path).map_err(in_file(&path))?, path.with_extension("def"));
        let definitions = anchor.check(&global, Contents::GlobalDefinitions);
        let definitions = definitions.and_then(|_| Definitions::read(reader, &anchor)).map_err(in_file(&global))?;
        Ok(Archive { path, anchor, definitions })
    }

    fn file_of(&self, location: u64, extension: &str) -> PathBuf {
        self.path.with_extension("").join(format!("{location}.{extension}"))
    }

    fn read_thread(&self, thread: u32, location: u64, calls: &mut Calls) -> Result<(), Error> {
        let (events, tables) = (self.file_of(location, "evt"), self.file_of(location, "def"));
        self.anchor.check(&events, Contents::Events).map_err(in_file(&events))?;
        let mut reader = Reader::open(&self.path).map_err(in_file(&self.path))?;
        reader.select(location).map_err(in_file(&self.path))?;
        // The format makes this file optional, but Score-P's events mean nothing without its tables.
        let has_file = self.anchor.is_of_score_p || tables.exists();
        // For any file, the library clears a buffer of up to 16 MiB, so an empty one is passed over.
        if has_file && self.anchor.check(&tables, Contents::LocalDefinitions).map_err(in_file(&tables))? {
            reader.load_tables(location).map_err(in_file(&tables))?;
        }
        let mut last = 0;
        let outcome = reader.events(location, &mut |number, time, event| {
            last = number;
            calls.add(thread, number, time, event)
        });
        outcome.map_err(|cause| Error::at(events.display(), last, cause))?;
        calls.end_thread();
        Ok(())
    }
}

impl Translator for Archive {
    fn format(&self) -> &'static str {
        "otf2"
    }

    fn ranks(&self) -> u32 {
        self.definitions.threads.len() as u32
    }

    fn ticks_per_second(&self) -> u64 {
        self.definitions.ticks_per_second
    }

    fn files(&self) -> Vec<PathBuf> {
        let locations = self.definitions.threads.iter().flatten();
        let local = locations.flat_map(|&location| ["def", "evt"].map(|extension| self.file_of(location, extension)));
        let local = local.filter(|file| self.anchor.is_of_score_p || file.exists());
        [self.path.clone(), self.path.with_extension("def")].into_iter().chain(local).collect()
    }

    fn file(&self, rank: u32, thread: u32) -> PathBuf {
        self.file_of(self.definitions.threads[rank as usize][thread as usize], "evt")
    }

    fn translate(&self, rank: u32, script: &mut Script) -> Result<(), Error> {
        let mut calls = Calls::new(&self.definitions);
        for (thread, &location) in (0..).zip(&self.definitions.threads[rank as usize]) {
            self.read_thread(thread, location, &mut calls)?;
        }
        calls.finish();
        script.caveat(NO_WILDCARDS);
        lines::write(rank, &calls, &self.definitions, script)
            .map_err(|(place, cause)| Error::at(self.file(rank, place.thread).display(), place.event, cause))
    }
}
