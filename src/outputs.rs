//! The files that are made of a run, and `pdes-sim report`, which makes them of a stored one.

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap::Args;
use pdes_core::time;
use report::Run;
#[cfg(feature = "hdf5")]
use report::hdf5;

use crate::arguments::DrawingArguments;
use crate::explanation::ExplanationReport;
use crate::summary;
use pdes_core::output_file::{Kind, OutputFile};
use pdes_core::{Failure, in_file};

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

#[derive(Args)]
pub struct ReportArguments {
    /// A file that --output wrote
    #[arg(value_name = "RUN.h5")]
    run: PathBuf,

    #[command(flatten)]
    drawings: DrawingArguments,
}

pub fn redraw(ReportArguments { run: path, drawings }: &ReportArguments) -> Result<String, Failure> {
    let outputs = Outputs::of(None, drawings);
    outputs.check(&[path])?;
    let run = hdf5::read(path).map_err(in_file(path))?;
    outputs.write(&run)?;
    let mut rows = vec![("simulated time", summary::duration(time::to_seconds(run.explanation.time)))];
    rows.extend(run.waived.iter().map(|lack| ("waived", lack.clone())));
    rows.extend(ExplanationReport::of(&run.explanation).rows());
    rows.extend(run.assumptions.iter().map(|sentence| ("assumption", sentence.clone())));
    rows.push(("digest", run.digest));
    Ok(summary::aligned(rows))
}

#[derive(Clone, Copy)]
enum Format {
    Hdf5,
    Text(fn(&Run) -> String, &'static Kind<'static>),
}

/// The files that are asked for.
pub struct Outputs<'a>(Vec<(&'a Path, Format)>);

impl<'a> Outputs<'a> {
    pub fn of(stored: Option<&'a Path>, DrawingArguments { report, perfetto, paje }: &'a DrawingArguments) -> Self {
        let all = [
            (stored, Format::Hdf5),
            (report.as_deref(), Format::Text(report::page, &PAGE)),
            (perfetto.as_deref(), Format::Text(report::perfetto, &PERFETTO)),
            (paje.as_deref(), Format::Text(report::paje, &PAJE)),
        ];
        Outputs(all.into_iter().filter_map(|(path, format)| Some((path?, format))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Fails unless all can be written. It keeps no draft, so a run that is killed leaves nothing behind.
    pub fn check(&self, inputs: &[&Path]) -> Result<(), Failure> {
        let mut taken = Vec::new();
        for &(path, format) in &self.0 {
            let file = OutputFile::new(path, format.kind(), inputs.iter().copied())?;
            if taken.iter().any(|other| other == file.path()) {
                return Err(Failure::Input(format!("{}: it is named for two outputs", path.display())));
            }
            taken.push(file.path().to_owned());
            if let Format::Hdf5 = format {
                file.draft(hdf5::probe)?;
            }
        }
        Ok(())
    }

    /// No file is replaced before all are complete.
    pub fn write(&self, run: &Run) -> Result<(), Failure> {
        let draft = |&(path, format): &(&Path, Format)| {
            OutputFile::new(path, format.kind(), [])?.draft(|draft| format.write(run, draft))
        };
        self.0.iter().map(draft).collect::<Result<Vec<_>, _>>()?.into_iter().try_for_each(OutputFile::place)
    }
}

impl Format {
    fn kind(self) -> &'static Kind<'static> {
        match self {
            Format::Hdf5 => &RESULT,
            Format::Text(_, kind) => kind,
        }
    }

    fn write(self, run: &Run, path: &Path) -> io::Result<()> {
        match self {
            Format::Hdf5 => hdf5::write(run, path),
            Format::Text(draw, _) => fs::write(path, draw(run)),
        }
    }
}

#[cfg(not(feature = "hdf5"))]
mod hdf5 {
    use super::{Path, Run, io};

    fn lacking<T>() -> io::Result<T> {
        Err(io::Error::other("this build lacks HDF5; build pdes-sim with the feature `hdf5`"))
    }

    /// The lack of HDF5 is the cause to report, whatever the file is.
    pub fn is_result(_: &Path) -> bool {
        true
    }

    pub fn probe(_: &Path) -> io::Result<()> {
        lacking()
    }

    pub fn write(_: &Run, _: &Path) -> io::Result<()> {
        lacking()
    }

    pub fn read(_: &Path) -> io::Result<Run> {
        lacking()
    }
}
