//! Reading TiT, through the public interface.

mod actions;
mod beyond_messages;
mod check;
#[path = "../common/mod.rs"]
mod common;
mod compression;
mod dialects;
mod files;
mod folders;
mod processes;
mod recordings;
mod refusals;
mod requests;

use pdes_core::Solo;
use tempfile::TempDir;
use traces::{Error, Op, Options, Programs, Remote, RemoteKind, Request, Survey, Trace};

fn ops(trace: &Trace, rank: u32) -> Vec<Op<'_>> {
    trace.ops(rank).map(|(op, _)| op).collect()
}

/// The lines of a rank's script, whose actions are separated by `;`.
fn lines((rank, script): (usize, impl AsRef<str>)) -> String {
    script.as_ref().split(';').map(|action| format!("{rank} {}\n", action.trim())).collect()
}

/// The text of a trace with one script for each rank.
fn text(scripts: &[&str]) -> String {
    scripts.iter().enumerate().map(lines).collect()
}

/// Reads the first of `files`.
fn read_with(options: Options, files: &[(&str, impl AsRef<[u8]>)]) -> Result<Trace, Error> {
    Survey::take(&common::folder_of(files).path().join(files[0].0), &options, &Solo)?.into_trace(&|_| true)
}

fn read_files(files: &[(&str, impl AsRef<[u8]>)]) -> Result<Trace, Error> {
    read_with(Options::default(), files)
}

/// Asserts that the message of the error has all `parts`, and returns it.
#[track_caller]
fn refusal<T>(result: Result<T, Error>, parts: &[&str]) -> String {
    let message = result.err().expect("it is refused").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} in {message}");
    message
}

/// Names the files of `folder` without it.
fn relative(folder: &TempDir, message: impl ToString) -> String {
    message.to_string().replace(&format!("{}/", folder.path().display()), "")
}

/// A script with no operations, for a rank that only has to exist.
const IDLE: &str = "compute 0";

#[track_caller]
fn load(scripts: &[&str]) -> Trace {
    Trace::from_text("t", &text(scripts)).unwrap()
}

/// Rank 0's operations in short: `s` and `r` are a send and a receive, `c` a collective, `a`, `l` and `u`
/// a window's access, lock and unlock, and `f` an access to a file. What follows is the slot or `*` for the pool.
fn outline(trace: &Trace) -> String {
    let post = |letter, request| match request {
        Request::Blocking => format!("{letter}"),
        Request::Slot(slot) => format!("{letter}{slot}"),
        Request::Pooled => format!("{letter}*"),
    };
    let word = |op| match op {
        Op::Send { request, .. } => post('s', request),
        Op::Recv { request, .. } => post('r', request),
        Op::Collective(_, request) => post('c', request),
        Op::Remote(Remote { kind: RemoteKind::Access, .. }, request) => post('a', request),
        Op::Remote(Remote { kind: RemoteKind::Lock { .. }, .. }, request) => post('l', request),
        Op::Remote(Remote { kind: RemoteKind::Unlock, .. }, request) => post('u', request),
        Op::Training(_) => unreachable!("no trace has such an operation"),
        Op::File(_, request) => post('f', request),
        other => format!("{other:?}"),
    };
    ops(trace, 0).into_iter().map(word).collect::<Vec<_>>().join(" ")
}
