//! Probes, and the receives of matched probes.

use std::ffi::c_int;

use super::point_to_point::with_status;
use crate::abi::{Comm, Datatype, Message, Request, SUCCESS, Status};
use crate::ffi::{Buffer, Pointer};
use crate::plan;
use crate::requests::Started;
use crate::requests::{Envelope, Transfer};
use crate::session::{Call, Session};
use crate::steering::source;

/// The source, tag and communicator of a probe.
type Arguments = (c_int, c_int, Comm);

/// A probe waits as long as a receive with room for any message would.
fn announced(call: Call, (peer, tag, comm): Arguments) -> Call {
    call.announce(|session| {
        if let Some(envelope) = Envelope::new(session, peer, tag, comm) {
            Transfer { action: "recv", envelope, bytes: 1 << 48 }.announce(&mut session.lines);
        }
    })
}

/// Readies a poll, and gives the source to poll for. A forced one must not miss a message of another source, so if
/// there is any, it waits for its own.
fn polled(call: Call, (peer, tag, comm): Arguments) -> (Call, c_int) {
    let (from, mut flag, mut status) = (source(peer, tag, comm), [0], [Status::default()]);
    let (flag, status) = (Pointer::to(&mut flag), Pointer::to(&mut status));
    if from == peer
        || real!("MPI_" Iprobe(peer: c_int, tag: c_int, comm: Comm, flag: Pointer<c_int>, status: Pointer<Status>))
            != SUCCESS
        || flag.at(0) == 0
    {
        return (call.poll(), from);
    }
    let call = announced(call, (peer, tag, comm));
    real!("MPI_" Probe(from: c_int, tag: c_int, comm: Comm, status: Pointer<Status>));
    (call.poll(), from)
}

/// Notes a probe that found a message, which a matched probe also takes as `message`.
fn found(session: &mut Session, action: &str, (peer, tag, comm): Arguments, status: Status, message: Option<Message>) {
    let Some(envelope) = Envelope::new(session, peer, tag, comm) else { return };
    envelope.end(envelope.write(session.lines.begin(action)).number(envelope.comm.number), status);
    if let Some(message) = message {
        let envelope = Envelope { peer: status.source, tag: status.tag, ..envelope };
        let started = Transfer { action: "irecv", envelope, bytes: status.bytes() }.start(session);
        session.messages.insert(message, (started.number, session.lines.writes));
    }
}

/// The request that the probe of a message has started. `handle` is its value from before the receive.
fn started(session: &mut Session, handle: &[Message]) -> Option<Started> {
    let (number, writes) = session.messages.remove(handle.first()?)?;
    // The lines let the sender go at the probe, but MPI may hold it until now.
    if plan::is_steered() && session.lines.writes > writes + 1 {
        session.lines.polling();
    }
    Some(Started { number, wildcard: None })
}

intercept! {
    Probe(peer: c_int, tag: c_int, comm: Comm, status: Pointer<Status>) => |call, real| with_status(
        announced(call, (peer, tag, comm)),
        status,
        |status| real(source(peer, tag, comm), tag, comm, status),
        |session, status| found(session, "probe", (peer, tag, comm), status, None),
    );

    Iprobe(peer: c_int, tag: c_int, comm: Comm, flag: Pointer<c_int>, status: Pointer<Status>) =>
        |call, real| {
            let (call, from) = polled(call, (peer, tag, comm));
            with_status(
                call,
                status,
                |status| real(from, tag, comm, flag, status),
                |session, status| if flag.at(0) != 0 { found(session, "iprobe", (peer, tag, comm), status, None) },
            )
        };

    Mprobe(peer: c_int, tag: c_int, comm: Comm, message: Pointer<Message>, status: Pointer<Status>) =>
        |call, real| with_status(
            announced(call, (peer, tag, comm)),
            status,
            |status| real(source(peer, tag, comm), tag, comm, message, status),
            |session, status| found(session, "probe", (peer, tag, comm), status, Some(message.at(0))),
        );

    Improbe(
        peer: c_int, tag: c_int, comm: Comm, flag: Pointer<c_int>, message: Pointer<Message>, status: Pointer<Status>
    ) => |call, real| {
        let (call, from) = polled(call, (peer, tag, comm));
        with_status(call, status, |status| real(from, tag, comm, flag, message, status), |session, status| {
            if flag.at(0) != 0 {
                found(session, "iprobe", (peer, tag, comm), status, Some(message.at(0)));
            }
        })
    };

    Mrecv(data: Buffer, count: c_int, datatype: Datatype, message: Pointer<Message>, status: Pointer<Status>) =>
        |call, real| {
            let handle = message.copied(1);
            call.leave(real(data, count, datatype, message, status), |session| {
                let completed = started(session, &handle).map(|started| (started, Status::default()));
                session.write_completed("wait", completed);
            })
        };

    Imrecv(data: Buffer, count: c_int, datatype: Datatype, message: Pointer<Message>, request: Pointer<Request>) =>
        |call, real| {
            let handle = message.copied(1);
            call.leave(real(data, count, datatype, message, request), |session| {
                let started = started(session, &handle);
                session.requests.insert(request.at(0), request.address(0), started);
            })
        };
}
