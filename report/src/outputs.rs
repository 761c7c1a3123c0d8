//! The files that are made of a report.

use std::path::Path;
use std::{fs, io};

use pdes_core::Failure;
use pdes_core::output_file::{Kind, OutputFile, check_distinct};
use simulator::Report;

use crate::{Detailed, hdf5};

const RESULT: Kind = Kind { name: "a result that --output wrote", recognises: &|old| hdf5::is_result(old.path) };
const PAGE: Kind = Kind {
    name: "a page that --report wrote",
    recognises: &|old| old.start.starts_with("<!DOCTYPE html>") && old.start.contains("<body><section id=\"verdict\">"),
};
const PERFETTO: Kind = Kind {
    name: "a timeline that --perfetto wrote",
    recognises: &|old| old.start.starts_with("{\"displayTimeUnit\"") && old.start.contains("\"Link utilisation\""),
};
const PAJE: Kind = Kind {
    name: "a timeline that --paje wrote",
    recognises: &|old| old.start.starts_with("%EventDef") && old.start.contains("\n1 CAUSE RANK Cause\n"),
};

#[derive(Clone, Copy)]
enum Format {
    Hdf5,
    Text(fn(Detailed) -> String, &'static Kind<'static>),
}

/// The files that are asked for.
#[derive(Clone, Copy, Default)]
pub struct Outputs<'a> {
    /// The results and their provenance, in HDF5.
    pub hdf5: Option<&'a Path>,
    /// The page.
    pub page: Option<&'a Path>,
    /// A timeline for Perfetto.
    pub perfetto: Option<&'a Path>,
    /// A timeline in the Paje format.
    pub paje: Option<&'a Path>,
}

impl Outputs<'_> {
    fn files(&self) -> impl Iterator<Item = (&Path, Format)> {
        let all = [
            (self.hdf5, Format::Hdf5),
            (self.page, Format::Text(crate::page, &PAGE)),
            (self.perfetto, Format::Text(crate::perfetto, &PERFETTO)),
            (self.paje, Format::Text(crate::paje, &PAJE)),
        ];
        all.into_iter().filter_map(|(path, format)| Some((path?, format)))
    }

    /// Where they go.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files().map(|(path, _)| path)
    }

    /// Fails unless all can be written and none is one of the `inputs`. It keeps no draft,
    /// so a run that is killed leaves nothing behind.
    pub fn check(&self, inputs: &[&Path]) -> Result<(), Failure> {
        check_distinct(self.paths())?;
        for (path, format) in self.files() {
            let file = OutputFile::new(path, format.kind(), inputs.iter().copied())?;
            if let Format::Hdf5 = format {
                file.draft(hdf5::probe)?;
            }
        }
        Ok(())
    }

    /// No file is replaced before all are complete. If there is any, the report must be [`Detailed`].
    pub fn write(&self, report: &Report) -> Result<(), Failure> {
        let draft = |(path, format): (&Path, Format)| {
            let run = Detailed::of(report).map_err(Failure::input)?;
            OutputFile::new(path, format.kind(), [])?.draft(|draft| format.write(run, draft))
        };
        self.files().map(draft).collect::<Result<Vec<_>, _>>()?.into_iter().try_for_each(OutputFile::place)
    }
}

impl Format {
    fn kind(self) -> &'static Kind<'static> {
        match self {
            Format::Hdf5 => &RESULT,
            Format::Text(_, kind) => kind,
        }
    }

    fn write(self, run: Detailed, path: &Path) -> io::Result<()> {
        match self {
            Format::Hdf5 => hdf5::write(run, path),
            Format::Text(draw, _) => fs::write(path, draw(run)),
        }
    }
}
