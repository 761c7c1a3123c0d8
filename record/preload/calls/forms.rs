//! The three forms of every collective: blocking, non-blocking and persistent.

use std::ffi::c_int;

use crate::abi::{Comm, Request, Status};
use crate::communicators::Communicator;
use crate::ffi::Pointer;
use crate::lines::Lines;
use crate::plan;
use crate::recorder::{Call, Recorder};
use crate::requests::Started;

/// Writes the fields of a collective that follow its communicator.
pub trait Fields: Fn(&Communicator, &mut Lines) + Copy + Send + 'static {}
impl<F: Fn(&Communicator, &mut Lines) + Copy + Send + 'static> Fields for F {}

/// Writes a collective, and gives its request unless it `blocks`.
pub fn note(recorder: &mut Recorder, action: &str, comm: Comm, blocks: bool, fields: impl Fields) -> Option<Started> {
    let known = recorder.intracommunicator(comm)?;
    fields(&known, recorder.begin_collective(action, known.number, blocks));
    recorder.end_call(blocks)
}

pub fn blocking(
    mut call: Call,
    action: &'static str,
    comm: Comm,
    fields: impl Fields,
    real: impl FnOnce() -> c_int,
) -> c_int {
    if call.tell(|recorder| note(recorder, action, comm, true, fields)).is_some() {
        return call.leave(real(), |_| ());
    }
    call.will_block(move |recorder| [note(recorder, action, comm, false, fields), None]);
    call.leave(real(), |recorder| {
        if !recorder.wait_if_posted(Status::default()) {
            note(recorder, action, comm, true, fields);
        }
    })
}

/// Ranks may start their persistent collectives in different orders, so each gets a communicator of its own.
pub fn prepare(recorder: &mut Recorder, action: &'static str, comm: Comm, fields: impl Fields, new: Pointer<Request>) {
    if plan::is_steered() {
        return recorder.unmodelled();
    }
    let Some(known) = recorder.intracommunicator(comm) else { return };
    recorder.refuse_if_overtaken();
    recorder.refuse_if_unordered(false);
    let number = recorder.communicators.declare_copy(&known, &mut recorder.lines);
    let line = Lines::of(|lines| fields(&known, lines.text("i").text(action).number(number)));
    recorder.prepared.insert(new.at(0), line);
}

/// Exports all forms of collectives. An entry has their names, the action in a recording, and the arguments before the
/// communicator. Its body may steer the call, and gives it back with its [`Fields`]. It also gives a function that
/// may make the blocking call in MPI's place.
macro_rules! forms {
    ($(
        $blocking:ident $immediate:ident $persistent:ident $action:literal ($($argument:ident: $type:ty),*) =>
            |$call:ident, $comm:ident, $blocks:ident| $body:expr;
    )*) => {
        counted! { intercept! {$(
            $blocking($($argument: $type,)* $comm: Comm) => |$call, real| {
                let $blocks = Some(true);
                let (call, fields, instead) = $body;
                super::forms::blocking(call, $action, $comm, fields, || instead().unwrap_or_else(|| real($($argument,)* $comm)))
            };
            $immediate($($argument: $type,)* $comm: Comm, new: Pointer<$crate::abi::Request>) => |$call, real| {
                let $blocks = Some(false);
                let (call, fields, _) = $body;
                call.in_order().leave(real($($argument,)* $comm, new), |recorder| {
                    let started = super::forms::note(recorder, $action, $comm, false, fields);
                    recorder.keep(new, started);
                })
            };
        )*}}
        // Open MPI 4 has these as an extension.
        counted! { "MPIX_" too: intercept! {$(
            $persistent(
                $($argument: $type,)* $comm: Comm, info: $crate::abi::Info, new: Pointer<$crate::abi::Request>
            ) => |$call, real| {
                let $blocks: Option<bool> = None;
                let (call, fields, _) = $body;
                let result = real($($argument,)* $comm, info, new);
                call.leave(result, |recorder| super::forms::prepare(recorder, $action, $comm, fields, new))
            };
        )*}}
    };
}
