//! What the command and the preloaded library agree on, beside the format of recordings.

pub mod live;
pub mod question;
pub mod steering;

/// A binary interface of MPI. Each has its own build of the library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mpi {
    /// Open MPI's.
    OpenMpi,
    /// MPICH's.
    Mpich,
}

impl Mpi {
    /// Its name, as its makers write it.
    pub fn name(self) -> &'static str {
        match self {
            Mpi::OpenMpi => "Open MPI",
            Mpi::Mpich => "MPICH",
        }
    }

    /// Its name, as `--mpi` takes it.
    pub fn keyword(self) -> &'static str {
        match self {
            Mpi::OpenMpi => "openmpi",
            Mpi::Mpich => "mpich",
        }
    }
}

/// The version of the format in which the library writes recordings.
pub const FORMAT_VERSION: u32 = 3;

/// The variable with the absolute path of the recording. Without it the library only passes calls on.
pub const FOLDER: &str = "PDES_SIM_RECORD_FOLDER";
/// The variable with the flops that a second of computing becomes, as an integer.
pub const SPEED: &str = "PDES_SIM_RECORD_SPEED";

/// A folder inside the recording, while it is made. It holds notes: symbolic links whose target is their text, since
/// one is made atomically, by only one of many ranks, and needs no block of a full disk.
pub const NOTES: &str = ".recording";
/// The note of the job that is recorded: its ranks, a blank, and its identity.
pub const JOB: &str = "job";
/// Starts the name of a note that tells the user why the recording is not whole.
pub const PROBLEM: &str = "problem-";

/// A comment: the rank's kernel does not tell how long a thread has waited for a core.
pub const NO_SCHEDSTAT: &str = "# no schedstat";
/// Starts a comment with the nanoseconds between calls that were left out as waiting for a core.
pub const WAITED: &str = "# nanoseconds without a core: ";
/// Starts a comment with the nanoseconds from `MPI_Init` to `MPI_Finalize`.
pub const ELAPSED: &str = "# nanoseconds: ";

/// The name of a rank's file.
pub fn file_name(rank: u32) -> String {
    format!("rank-{rank}.tit")
}
