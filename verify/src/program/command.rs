//! The program that is verified.

use std::ffi::OsString;
use std::path::PathBuf;

use pdes_core::Failure;
use pdes_core::output_file::{Kind, OutputFile};
use record::Mpi;

use super::launcher::Launcher;
use super::plan::HEADING;

const COUNTEREXAMPLE: Kind = Kind { name: "a counterexample", recognises: &|old| old.start.starts_with(HEADING) };

/// How to run a program, and the options that a trace does not have.
pub struct Program {
    /// What starts it, such as `mpirun -n 4 ./app`. It has at least one word.
    pub command: Vec<OsString>,
    /// The MPI that it is linked to.
    pub mpi: Mpi,
    /// A folder that all hosts see, for the files of a run while it lasts.
    pub scratch: PathBuf,
    /// Whether to run it once for every matching, and so assume nothing of its control flow.
    pub is_exhaustive: bool,
    /// What starts the processes of a swarm, between two runs.
    pub launcher: Option<Launcher>,
    /// Where [`Report::save_counterexample`](super::Report::save_counterexample) writes.
    pub counterexample: Option<PathBuf>,
}

impl Program {
    pub(super) fn counterexample_file(&self) -> Result<Option<OutputFile>, Failure> {
        let open = |path| OutputFile::new(path, &COUNTEREXAMPLE, self.command.iter().map(AsRef::as_ref));
        self.counterexample.as_deref().map(open).transpose()
    }
}
