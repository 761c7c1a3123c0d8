//! Tells the command why a process is not recorded.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, io, process};

use crate::loader::{MPI, loaded};
use crate::protocol::{FOLDER, NOTES, PROBLEM, file_name};

/// Leaves a note for the command. Only the first of each `kind` is kept. If none can be left, the text is printed.
pub fn report(kind: &str, text: &str) {
    let note = env::var_os(FOLDER).map(|folder| Path::new(&folder).join(NOTES).join(format!("{PROBLEM}{kind}")));
    match note.map(|note| symlink(text, note).map_err(|error| error.kind())) {
        Some(Ok(()) | Err(io::ErrorKind::AlreadyExists)) => {}
        _ => eprintln!("pdes-sim: {text}"),
    }
}

pub fn cannot_write(rank: u32, error: &io::Error) {
    report("file", &format!("{}: {error}; the rank ran on without being recorded", file_name(rank)));
}

pub fn refuse_library() -> ! {
    let program = env::current_exe().map_or("the program".into(), |path| path.display().to_string());
    let ours = MPI.name();
    let text = match loaded().filter(|&theirs| theirs != MPI) {
        Some(theirs) => format!("uses {}, not {ours}; record it with --mpi {}", theirs.name(), theirs.keyword()),
        None => format!("uses another MPI than {ours}; build it with {ours}'s mpicc or mpifort"),
    };
    report("library", &format!("{program} {text}"));
    process::exit(2)
}
