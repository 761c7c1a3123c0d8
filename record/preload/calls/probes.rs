//! Probes, and the receives of matched probes.

use std::ffi::c_int;
use std::sync::Mutex;

use super::point_to_point::with_status;
use crate::abi::{ANY_SOURCE, ANY_TAG, Comm, Datatype, Message, Request, SUCCESS, Status};
use crate::ffi::{Buffer, Pointer};
use crate::live::receives;
use crate::protocol::question::{Question, Subject};
use crate::recorder::{Call, Recorder};
use crate::requests::{Envelope, Started, Transfer};
use crate::steering::{outcomes, source, wait_until};
use crate::{live, plan, query};

/// The source, tag and communicator of a probe.
type Pattern = (c_int, c_int, Comm);
type Flag = Pointer<c_int>;
type Messages = Pointer<Message>;
type Statuses = Pointer<Status>;

/// In a steered run: the message that a probe has last found and left, and the gap after that probe.
static FOUND: Mutex<Option<(Pattern, i32)>> = Mutex::new(None);

/// Whether the rank's last call has shown a message that fits. No library then lets a poll fail.
fn has_just_found((peer, tag, comm): Pattern) -> bool {
    FOUND.lock().unwrap().is_some_and(|((source, its_tag, its_comm), gap)| {
        (its_comm, gap) == (comm, plan::gap())
            && [source, ANY_SOURCE].contains(&peer)
            && [its_tag, ANY_TAG].contains(&tag)
    })
}

/// A probe is announced as a receive with room for any message, since it waits just as long.
fn announce(call: Call, (peer, tag, comm): Pattern) -> Call {
    call.announce(|recorder| {
        if let Some(envelope) = Envelope::new(recorder, peer, tag, comm) {
            Transfer { action: "recv", envelope, bytes: 1 << 48 }.announce(&mut recorder.lines, None);
        }
    })
}

fn question(recorder: &mut Recorder, (peer, tag, comm): Pattern, blocks: bool) -> Option<(Question, Envelope)> {
    let envelope = Envelope::new(recorder, peer, tag, comm)?;
    let (from, tag, comm) = (envelope.comm.peer(peer), tag.try_into().ok(), envelope.comm.number);
    Some((Question { blocks, subject: Subject::Message { from, tag, comm } }, envelope))
}

/// The source and the tag that MPI is to probe for, or `None` if a poll is to find nothing.
fn guide(mut call: Call, pattern @ (peer, tag, comm): Pattern, blocks: bool) -> (Call, Option<(c_int, c_int)>) {
    if let Some(Some(found)) = call.tell(|recorder| {
        let (question, envelope) = question(recorder, pattern, blocks)?;
        let found = live::answer(&mut recorder.lines, question);
        Some(found.and_then(|found| Some((envelope.comm.member(found[0])?, found[1] as c_int))))
    }) {
        found.inspect(|&(peer, tag)| receives::await_message(peer, tag, comm));
        return (call, found);
    }
    let from = source(peer, tag, comm);
    let asked = (plan::is_steered() && !blocks)
        .then(|| Recorder::with(|recorder| question(recorder, pattern, has_just_found(pattern))));
    let Some((question, _)) = asked.flatten().flatten() else {
        return (if blocks { announce(call, pattern) } else { call }, Some((from, tag)));
    };
    let Some(decision) = outcomes::decide(question, &[0], |_| query::has_message(peer, tag, comm)) else {
        return (call, None);
    };
    // The probe must not come back empty while a message of another source is there, so it waits for the chosen one.
    if from != peer {
        call = announce(call, pattern);
        wait_until(|| query::has_message(from, tag, comm));
    }
    decision.note();
    (call, Some((from, tag)))
}

/// Runs any probe. One that does not block has a `flag`, and a matched one a `message`. `real` is given the source and
/// the tag.
fn probe(
    call: Call,
    pattern @ (peer, tag, comm): Pattern,
    (flag, message, status): (Option<Flag>, Option<Messages>, Statuses),
    real: impl FnOnce(c_int, c_int, Statuses) -> c_int,
) -> c_int {
    let (action, call) = if flag.is_some() { ("iprobe", call.poll().in_order()) } else { ("probe", call) };
    let (call, wanted) = guide(call, pattern, flag.is_none());
    let Some((from, with)) = wanted else {
        flag.inspect(|flag| flag.set(0));
        return call.leave(SUCCESS, |_| ());
    };
    let note = |recorder: &mut Recorder, status: Status| {
        if flag.is_none_or(|flag| flag.at(0) != 0)
            && let Some(envelope) = Envelope::new(recorder, peer, tag, comm)
        {
            envelope.end(envelope.write(recorder.lines.begin(action)).number(envelope.comm.number), status);
            // A matched probe takes the message, so the recording starts its receive here.
            if let Some(message) = message {
                let envelope = Envelope { peer: status.source, tag: status.tag, ..envelope };
                let started = Transfer { action: "irecv", envelope, bytes: status.bytes() }.start(recorder);
                recorder.messages.insert(message.at(0), (started.number, recorder.lines.writes));
            } else if plan::is_steered() {
                *FOUND.lock().unwrap() = Some(((status.source, status.tag, comm), plan::gap() + 1));
            }
        }
    };
    let real = |call: &mut Call, status| match flag {
        None if call.is_threaded() => poll_until_found(call, pattern, message, status),
        _ => real(from, with, status),
    };
    with_status(call, status, real, note)
}

/// A blocking probe among threads. It must be written before another thread can receive what it has found.
fn poll_until_found(call: &mut Call, (peer, tag, comm): Pattern, message: Option<Messages>, status: Statuses) -> c_int {
    loop {
        call.hold();
        let mut flag: c_int = 0;
        let result = match message {
            Some(message) => real!(Improbe(peer, tag, comm, &mut flag, message, status)),
            None => real!(Iprobe(peer, tag, comm, &mut flag, status)),
        };
        if flag != 0 || result != SUCCESS {
            return result;
        }
        call.release();
        std::thread::yield_now();
    }
}

/// The receive that a matched probe has started. It must be taken before MPI frees the handle of its `message`, which
/// another thread may then be given.
fn take_started(recorder: &mut Recorder, message: Messages) -> Option<Started> {
    let (number, writes) = recorder.messages.remove(message.copied(1).first()?)?;
    // In the recording the sender can go on from the probe, but MPI may hold it until now. So if the rank has made
    // other calls in between, what follows depends on timing.
    if plan::is_steered() && recorder.lines.writes > writes + 1 {
        recorder.lines.unforced();
    }
    Some(Started { number, wildcard: None })
}

intercept! {
    Probe(peer: c_int, tag: c_int, comm: Comm, status: Statuses) => |call, real|
        probe(call, (peer, tag, comm), (None, None, status), |from, tag, status| real(from, tag, comm, status));
    Iprobe(peer: c_int, tag: c_int, comm: Comm, flag: Flag, status: Statuses) => |call, real|
        probe(call, (peer, tag, comm), (Some(flag), None, status), |from, tag, status| real(from, tag, comm, flag, status));
    Mprobe(peer: c_int, tag: c_int, comm: Comm, new: Messages, status: Statuses) => |call, real|
        probe(call, (peer, tag, comm), (None, Some(new), status), |from, tag, status| real(from, tag, comm, new, status));
    Improbe(peer: c_int, tag: c_int, comm: Comm, flag: Flag, new: Messages, status: Statuses) => |call, real| {
        let real = |from, tag, status| real(from, tag, comm, flag, new, status);
        probe(call, (peer, tag, comm), (Some(flag), Some(new), status), real)
    };
}

counted! { intercept! {
    Mrecv(data: Buffer, count: Count, datatype: Datatype, message: Messages, status: Statuses) => |call, real| {
        let started = Recorder::with(|recorder| take_started(recorder, message)).flatten();
        call.leave(real(data, count, datatype, message, status), |recorder| {
            recorder.write_completed("wait", started.map(|started| (started, Status::default())));
        })
    };
    Imrecv(data: Buffer, count: Count, datatype: Datatype, message: Messages, new: Pointer<Request>) => |call, real| {
        let started = Recorder::with(|recorder| take_started(recorder, message)).flatten();
        call.leave(real(data, count, datatype, message, new), |recorder| recorder.keep(new, started))
    };
}}
