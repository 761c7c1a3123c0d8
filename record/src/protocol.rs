//! What the command and the preloaded library agree on, beside the format of recordings.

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

/// What is added when `pdes-sim verify` steers a run.
///
/// Each write to a rank's file then ends in an [`AT`](steering::AT) line. A rank's standard sends are numbered from 1 by
/// their lines, and so are its wildcards of each tag: a program that polls for two tags may find them in either order.
pub mod steering {
    /// The file among the notes that turns steering on. Its lines start with the next three keywords.
    pub const PLAN: &str = "plan";
    /// As the first line: standard sends wait for their match. Without it they are buffered.
    pub const SYNCHRONOUS: &str = "synchronous";
    /// Followed by a rank, a tag (-1 for any), the number of a wildcard, and the rank that this takes.
    pub const MATCH: &str = "match";
    /// Followed by a rank, and the number of a send that is buffered in spite of [`SYNCHRONOUS`].
    pub const BUFFER: &str = "buffer";

    /// With a rank's number appended, the note that the rank locks while it lives. It holds a copy of [`HOST`].
    pub const ALIVE: &str = "alive-";
    /// The file with the name of a process's host.
    pub const HOST: &str = "/proc/sys/kernel/hostname";

    /// The note that links to a file on why the job ends. Its lines are a verdict, a rank, a place and a cause.
    pub const FAILURE: &str = "failure";
    /// The verdict if `assert` fails.
    pub const ASSERTION: &str = "assertion";
    /// The verdict if a program fails in any other way.
    pub const CRASH: &str = "crash";

    /// Starts a comment with the call's site: a hash of the stack, the caller's address, and the file that has it.
    pub const AT: &str = "# at: ";
    /// Starts a comment with a line that stands for the blocking call which begins.
    pub const ENTERING: &str = "# entering: ";
    /// A comment: what the rank does next depends on timing, as after a poll that has found nothing.
    pub const POLLING: &str = "# polling";
    /// Starts a comment with a hash of the data that the next line sends, or [`UNKNOWN`].
    pub const PAYLOAD: &str = "# payload: ";
    /// Stands in place of a hash if the data is not known.
    pub const UNKNOWN: &str = "?";

    /// The tag of a line that is a receive or probe from any source.
    pub fn wildcard_tag(line: &str) -> Option<i32> {
        let mut words = line.split(' ').skip(1);
        let is_wildcard = matches!(words.next()?, "recv" | "irecv" | "probe" | "iprobe") && words.next()? == "*";
        Some(words.next().filter(|_| is_wildcard)?.parse().unwrap_or(-1))
    }

    /// Whether a line is a send that MPI may buffer or not.
    pub fn is_standard_send(line: &str) -> bool {
        matches!(line.split(' ').nth(1), Some("send" | "isend"))
    }
}
