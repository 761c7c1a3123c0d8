//! A command that runs with the library preloaded.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use pdes_core::{Failure, in_file};
use tempfile::TempDir;

use crate::child::Stopper;
use crate::folder::Folder;
use crate::protocol::Mpi;
use crate::summary::Summary;
use crate::{child, environment};

/// The problem of a command that has started no MPI program, or one that the library could not reach.
pub const NOTHING_RECORDED: &str =
    "nothing was recorded: no process called MPI_Init or MPI_Session_init of a shared MPI library
  the program must be linked dynamically to Open MPI or MPICH: build it with mpicc or mpifort, without -static
  and its hosts must see the output folder";

/// A command that is set up to be recorded. Keep it until the command has ended: dropping it removes the library.
pub struct Recording {
    /// The caller may redirect its streams, or start it itself.
    pub command: Command,
    /// Where the ranks write.
    pub folder: Folder,
    _library: TempDir,
}

/// What came of running the command.
pub struct Outcome {
    /// The command's exit status, as a shell gives it.
    pub status: u8,
    /// `None` if nothing was recorded.
    pub summary: Option<Summary>,
    /// Everything that keeps the recording from being complete, in sentences for the user.
    pub problems: Vec<String>,
}

impl Recording {
    /// Sets up the command of `words`, of which there is at least one, to record into `output`, a new or empty folder.
    /// A second of computing is written as `core_speed` flops.
    pub fn prepare(words: &[OsString], mpi: Mpi, core_speed: u64, output: &Path) -> Result<Recording, Failure> {
        let library = library(mpi);
        if library.is_empty() {
            return Err(Failure::input("this build cannot record: that needs 64-bit Linux with glibc"));
        }
        let folder = Folder::claim(output)?;
        let _library = environment::unpack(library, &folder)?;
        let command = environment::command(words, core_speed, _library.path(), &folder);
        Ok(Recording { command, folder, _library })
    }

    /// Runs the command to its end, and returns its exit status. SIGTERM, SIGUSR1 and SIGUSR2 are passed on to it.
    pub fn run_command(&mut self) -> Result<u8, Failure> {
        child::run(&mut self.command, &Stopper::default()).map_err(in_file(self.command.get_program().as_ref()))
    }

    /// Runs the command to its end, and reads what it has recorded.
    pub fn run(mut self) -> Result<Outcome, Failure> {
        let status = self.run_command()?;
        let mut problems = self.folder.problems();
        let summary = self.folder.ranks().map(|ranks| Summary::of(self.folder.path(), ranks)).transpose()?;
        match &summary {
            Some(summary) => problems.extend(summary.problems()),
            None if problems.is_empty() => problems.push(NOTHING_RECORDED.to_owned()),
            None => {}
        }
        if status != 0 {
            problems.push(format!("the command failed with status {status}"));
        }
        Ok(Outcome { status, summary, problems })
    }
}

/// The shared object for programs of `mpi`, built from `preload/`. Empty unless the target is 64-bit Linux with glibc.
pub fn library(mpi: Mpi) -> &'static [u8] {
    match mpi {
        Mpi::OpenMpi => include_bytes!(concat!(env!("OUT_DIR"), "/open_mpi.so")),
        Mpi::Mpich => include_bytes!(concat!(env!("OUT_DIR"), "/mpich.so")),
    }
}
