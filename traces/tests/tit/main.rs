//! Reading TiT, through the public interface.

mod actions;
mod check;
#[path = "../common/compress.rs"]
mod compress;
mod compression;
mod dialects;
mod files;
mod folders;
mod processes;
mod recordings;
mod refusals;
mod requests;

use traces::{Op, Programs, Request, Trace};

/// A rank's operations, each with its cursor.
fn located_ops(trace: &Trace, rank: u32) -> Vec<(Op<'_>, u64)> {
    let (mut ops, mut cursor) = (Vec::new(), 0);
    while let Some((op, next)) = trace.op(rank, cursor) {
        ops.push((op, cursor));
        cursor = next;
    }
    ops
}

fn ops(trace: &Trace, rank: u32) -> Vec<Op<'_>> {
    located_ops(trace, rank).into_iter().map(|(op, _)| op).collect()
}

/// The text of a trace with one script for each rank, whose actions are separated by `;`.
fn text(scripts: &[&str]) -> String {
    let mut text = String::new();
    for (rank, script) in scripts.iter().enumerate() {
        for action in script.split(';') {
            text += &format!("{rank} {}\n", action.trim());
        }
    }
    text
}

/// A script with no operations, for a rank that only has to exist.
const IDLE: &str = "compute 0";

#[track_caller]
fn load(scripts: &[&str]) -> Trace {
    Trace::from_text("t", &text(scripts)).unwrap()
}

/// Rank 0's operations in short: `s` and `r` are a send and a receive, `c` a collective, and what
/// follows is the slot or `*` for the pool.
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
        other => format!("{other:?}"),
    };
    ops(trace, 0).into_iter().map(word).collect::<Vec<_>>().join(" ")
}
