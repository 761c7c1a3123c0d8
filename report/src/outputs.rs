//! The files that are made of a report.

use std::path::{Path, PathBuf};
use std::{fs, io};

use models::explain::Rows;
use pdes_core::driver::peak_memory;
use pdes_core::output_file::{Kind, OutputFile, check_distinct};
use pdes_core::{Failure, Processes, Solo, agree, in_file};
use simulator::{Execution, Report, Simulation};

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

/// The files that are asked of a run.
#[derive(Clone, Default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct Outputs {
    /// Store the results and their provenance as HDF5.
    #[cfg_attr(feature = "clap", arg(id = "output", long, value_name = "RUN.h5"))]
    pub hdf5: Option<PathBuf>,
    /// The other files.
    #[cfg_attr(feature = "clap", command(flatten))]
    pub drawings: Drawings,
}

/// The files that can also be made later, from a stored run.
#[derive(Clone, Default)]
#[cfg_attr(feature = "clap", derive(clap::Args))]
pub struct Drawings {
    /// Write one self-contained page on where the time went.
    #[cfg_attr(feature = "clap", arg(id = "report", long, value_name = "RUN.html"))]
    pub page: Option<PathBuf>,
    /// Write a timeline that Perfetto opens.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE.json"))]
    pub perfetto: Option<PathBuf>,
    /// Write a timeline in the Paje format.
    #[cfg_attr(feature = "clap", arg(long, value_name = "FILE"))]
    pub paje: Option<PathBuf>,
}

/// Only the HDF5 file takes the rows.
type Write = fn(Detailed, &mut Option<Rows>, &Path) -> io::Result<()>;

impl Outputs {
    fn files(&self) -> impl Iterator<Item = (&Path, &'static Kind<'static>, Write)> {
        let all: [(_, _, Write); 4] = [
            (&self.hdf5, &RESULT, |run, rows, path| hdf5::write_rows(run, rows.take().expect("it has details"), path)),
            (&self.drawings.page, &PAGE, |run, _, path| fs::write(path, crate::page(run))),
            (&self.drawings.perfetto, &PERFETTO, |run, _, path| fs::write(path, crate::perfetto(run))),
            (&self.drawings.paje, &PAJE, |run, _, path| fs::write(path, crate::paje(run))),
        ];
        all.into_iter().filter_map(|(path, kind, write)| Some((path.as_deref()?, kind, write)))
    }

    /// Where they go. If there is any, the scenario must ask for [`Accounts::Details`](simulator::Accounts::Details).
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files().map(|(path, ..)| path)
    }

    /// Fails unless all can be written and none is one of the `inputs`. It keeps no draft, so a run that is killed
    /// leaves nothing behind.
    pub fn check(&self, inputs: &[&Path]) -> Result<(), Failure> {
        check_distinct(self.paths())?;
        for (path, kind, _) in self.files() {
            let file = OutputFile::new(path, kind, inputs.iter().copied())?;
            if kind.name == RESULT.name {
                file.draft(hdf5::probe)?;
            }
        }
        Ok(())
    }

    /// No file is replaced before all are complete.
    pub fn write(&self, report: &Report) -> Result<(), Failure> {
        self.files().try_for_each(|_| Detailed::of(report).map(drop).map_err(Failure::input))?;
        self.write_rows(report, self.rows(report, &Solo))
    }

    fn rows<'a>(&self, report: &'a Report, processes: &'a dyn Processes) -> Option<Rows<'a>> {
        self.hdf5.as_ref().and(report.explanation.as_ref()).map(|explanation| hdf5::rows(explanation, processes))
    }

    fn write_rows(&self, report: &Report, mut rows: Option<Rows>) -> Result<(), Failure> {
        let drafts = self.files().map(|(path, kind, write)| {
            let run = Detailed::without_rows(report).map_err(Failure::input)?;
            OutputFile::new(path, kind, [])?.draft(|draft| write(run, &mut rows, draft))
        });
        drafts.collect::<Result<Vec<_>, _>>()?.into_iter().try_for_each(OutputFile::place)
    }

    /// Checks the files, runs `simulation`, and writes them. Every process must call it, and the first one writes.
    pub fn run(&self, simulation: Simulation, execution: &Execution) -> Result<Report, Failure> {
        let processes = simulation.processes();
        let checkpoints = execution.checkpoint.iter().chain(&execution.resume).map(PathBuf::as_path);
        let inputs: Vec<_> = simulation.files().into_iter().chain(checkpoints).collect();
        let check = || self.check(&inputs).and(check_distinct(self.paths().chain(execution.checkpoint.as_deref())));
        on_first(processes, check)?;

        let mut report = simulation.run(execution)?;
        report.explanation.iter_mut().filter(|_| self.drawings.page.is_some()).for_each(|it| it.gather(processes));
        // A run may have taken days, so its result is reported even if a full disk has lost its files.
        let result = format!("the simulated time is {} s, and the digest {}", report.seconds(), report.digest);
        let rows = self.rows(&report, processes);
        on_first(processes, || self.write_rows(&report, rows))
            .map_err(|failure| Failure::Input(format!("{failure}; {result}")))?;
        report.engine.peak_memory_bytes = peak_memory(processes);
        Ok(report)
    }
}

fn on_first(processes: &dyn Processes, work: impl FnOnce() -> Result<(), Failure>) -> Result<(), Failure> {
    agree(processes, if processes.index() == 0 { work() } else { Ok(()) })
}

impl Drawings {
    /// Reads the HDF5 file of a run, and writes the drawings.
    pub fn of_stored(&self, run: &Path) -> Result<Report, Failure> {
        let outputs = Outputs { hdf5: None, drawings: self.clone() };
        outputs.check(&[run])?;
        let report = hdf5::read(run).map_err(in_file(run))?;
        outputs.write(&report).map(|()| report)
    }
}
