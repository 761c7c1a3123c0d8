//! What is added when `pdes-sim verify` steers a run.
//!
//! Each write to a rank's file then ends in an [`AT`] line. A rank's standard sends are numbered from 1 by
//! their lines, and so are its wildcards of each tag: a program that polls for two tags may find them in either order.
//!
//! A *gap* lies between two of a rank's lines, comments aside, and is known by the number of lines before it. The
//! [questions](super::question) that the rank asks in a gap are numbered from 0, and only the last can succeed.

/// The file among the notes that turns steering on. Its lines start with the next keywords.
pub const PLAN: &str = "plan";
/// As the first line: standard sends wait for their match. Without it they are buffered.
pub const SYNCHRONOUS: &str = "synchronous";
/// Followed by a rank, a tag (-1 for any), the number of a wildcard, and the rank that this takes.
pub const MATCH: &str = "match";
/// Followed by a rank, and the number of a send that is buffered in spite of [`SYNCHRONOUS`].
pub const BUFFER: &str = "buffer";
/// Followed by a rank, a gap, and how many polls fail there. The positions that follow, if any, are what the next
/// question gets.
pub const OUTCOME: &str = "outcome";
/// Alone on its line: a poll that no outcome is given for fails at first.
pub const LATE: &str = "late";
/// Followed by the position that other questions get if they can, or else the next one after it.
pub const PREFER: &str = "prefer";
/// Alone on its line: a blocking collective holds a rank only until its data is there.
pub const LOOSE: &str = "loose";
/// Followed by a rank and a gap: the same, only for the collective that comes there.
pub const EARLY: &str = "early";
/// A poll is made to fail in no more gaps in a row than this, since MPI must let it succeed in the end.
pub const MOST_FAILING_GAPS: u32 = 3;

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
/// A comment: what the rank does next depends on timing that no plan can force, as after a cancellation.
pub const UNFORCED: &str = "# unforced";
/// Starts a comment with the number of a question, and the question. One that fails again in its gap is not repeated.
pub const ASKS: &str = "# asks: ";
/// Starts a comment with the positions that the question before it has got. A probe, or a test of all, gets 0.
pub const GETS: &str = "# gets:";
/// A comment: a poll waits for the outcome that the plan gives it.
pub const AWAITING: &str = "# awaiting";
/// A comment: the rank has long repeated the polls of this gap, and its state has not changed.
pub const SPINNING: &str = "# spinning";
/// Starts a comment with a branch that the program has stated: 1 if it is taken or else 0, the relation, and two
/// operands. An operand is its kind (`i`, `u` or `f`), its size, its bits, the line of the receive that has filled it or
/// else 0, and its offset in that message.
pub const BRANCH: &str = "# branch: ";
/// The level of `MPI_Pcontrol` by which a program states a branch.
pub const BRANCH_LEVEL: i32 = 0x7064_6573;
/// Starts a comment with the first bytes that the next line sends, in hexadecimal.
pub const DATA: &str = "# data: ";
/// So many bytes of a message are written there.
pub const DATA_BYTES: usize = 256;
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
