//! Sends and receives: blocking, non-blocking and persistent.

use std::ffi::c_int;

use super::completion::write_match;
use super::statuses_or;
use crate::abi::{ANY_SOURCE, ANY_TAG, Comm, Datatype, PROC_NULL, Request, SUCCESS, SessionHandle, Status};
use crate::ffi::{Buffer, Pointer};
use crate::lines::Lines;
use crate::plan;
use crate::query;
use crate::requests::{Envelope, Started, Transfer};
use crate::session::{Call, Session};
use crate::steering::copy::Message;
use crate::steering::sends;
use crate::steering::{self, source};

/// Request numbers that only announcements use.
const HALVES: [u32; 2] = [u32::MAX - 1, u32::MAX];

impl Envelope {
    /// `None` if there is nothing more to write.
    pub fn new(session: &mut Session, peer: c_int, tag: c_int, comm: Comm) -> Option<Envelope> {
        if peer == PROC_NULL { None } else { Some(Envelope { comm: session.communicator(comm)?, peer, tag }) }
    }

    fn has_wildcard(&self) -> bool {
        self.peer == ANY_SOURCE || self.tag == ANY_TAG
    }

    pub fn write<'a>(&self, lines: &'a mut Lines) -> &'a mut Lines {
        lines.wildcard_or(self.comm.peer(self.peer)).wildcard_or(self.tag.try_into().ok())
    }

    /// Ends a line, with what a wildcard matched.
    pub fn end(&self, lines: &mut Lines, status: Status) {
        if self.has_wildcard() {
            write_match(lines.text(" "), &self.comm, status);
        }
        lines.end();
    }
}

impl Transfer {
    fn write<'a>(&self, lines: &'a mut Lines) -> &'a mut Lines {
        self.envelope.write(lines.begin(self.action)).number(self.bytes).number(self.envelope.comm.number)
    }

    pub fn announce(&self, lines: &mut Lines) {
        self.write(lines.entering()).end();
    }

    /// For a transfer that does not block. Once it is posted, its receiver may end the job before it is written.
    fn announce_start(&self, lines: &mut Lines, number: u32) {
        self.write(lines.entering()).number(number).end();
    }

    pub fn start(self, session: &mut Session) -> Started {
        let number = session.requests.number();
        self.write(&mut session.lines).number(number).end();
        Started { number, wildcard: self.envelope.has_wildcard().then_some(self.envelope.comm) }
    }
}

/// The count, datatype, peer, tag and communicator of a call.
type Arguments = (c_int, Datatype, c_int, c_int, Comm);

fn transfer(session: &mut Session, action: &'static str, arguments: Arguments) -> Option<Transfer> {
    let (count, datatype, peer, tag, comm) = arguments;
    Some(Transfer { action, envelope: Envelope::new(session, peer, tag, comm)?, bytes: query::bytes(count, datatype) })
}

fn blocking(session: &mut Session, action: &'static str, arguments: Arguments, status: Status) {
    if let Some(transfer) = transfer(session, action, arguments) {
        transfer.envelope.end(transfer.write(&mut session.lines), status);
    }
}

fn announce(session: &mut Session, action: &'static str, arguments: Arguments) {
    if let Some(transfer) = transfer(session, action, arguments) {
        transfer.announce(&mut session.lines);
    }
}

fn immediate(session: &mut Session, action: &'static str, arguments: Arguments, request: Pointer<Request>) {
    let started = transfer(session, action, arguments).map(|transfer| transfer.start(session));
    session.requests.insert(request.at(0), request.address(0), started);
}

fn persistent(session: &mut Session, action: &'static str, arguments: Arguments, request: Pointer<Request>) {
    if let Some(transfer) = transfer(session, action, arguments) {
        session.persistent.insert(request.at(0), transfer);
    }
}

fn start(call: Call, count: c_int, requests: Pointer<Request>, real: impl FnOnce() -> c_int) -> c_int {
    let (before, mut digests) = (requests.copied(count), Vec::new());
    let is_steered = plan::is_steered() && !before.is_empty();
    let call = call.announce(|session| {
        let transfers = before.iter().filter_map(|handle| session.persistent.get(handle));
        for (transfer, number) in transfers.filter(|transfer| transfer.action != "irecv").zip((0..=u32::MAX).rev()) {
            transfer.announce_start(&mut session.lines, number);
        }
    });
    let result = if is_steered { steering::persistent::start(&before, requests, &mut digests) } else { real() };
    call.leave(result, |session| {
        for (index, handle) in before.into_iter().enumerate() {
            // MPI replaces a request whose last buffered send is still under way.
            let Some(transfer) = session.persistent.remove(&handle) else { continue };
            session.persistent.insert(requests.at(index), transfer.clone());
            if is_steered && transfer.action != "irecv" {
                sends::note_payload(session, digests[index]);
            }
            let started = transfer.start(session);
            session.requests.insert(requests.at(index), requests.address(index), Some(started));
        }
    })
}

/// `real` takes the destination and the source that are left for it.
fn exchange(
    call: Call,
    (data, send): (Buffer, Arguments),
    receive: Arguments,
    status: Pointer<Status>,
    real: impl FnOnce(c_int, c_int, Pointer<Status>) -> c_int,
) -> c_int {
    let ((count, kind, to, tag, comm), halves) = (send, [("irecv", receive), ("isend", send)]);
    let call = call.announce(|session| {
        for ((action, arguments), number) in halves.into_iter().zip(HALVES) {
            transfer(session, action, arguments).inspect(|it| it.announce_start(&mut session.lines, number));
        }
        for (_, number) in halves.into_iter().zip(HALVES).filter(|((_, arguments), _)| arguments.2 != PROC_NULL) {
            session.lines.entering().begin("wait").number(number).end();
        }
    });
    let message = Message { content: (data, count, kind), to, tag, comm };
    let real = |status| sends::blocking("isend", message, |to| real(to, source(receive.2, receive.3, comm), status));
    with_status(call, status, real, |session, status| {
        if session.communicator(comm).is_some() {
            let halves = halves.map(|(action, arguments)| Some(transfer(session, action, arguments)?.start(session)));
            session.write_completed("waitall", halves.into_iter().flatten().map(|started| (started, status)));
        }
    })
}

/// Runs a receive with a status, and gives that to `note`.
pub fn with_status(
    call: Call,
    status: Pointer<Status>,
    real: impl FnOnce(Pointer<Status>) -> c_int,
    note: impl FnOnce(&mut Session, Status),
) -> c_int {
    let mut own = [Status::default()];
    let status = statuses_or(&mut own, status);
    call.leave(real(status), |session| note(session, status.at(0)))
}

/// The blocking, the non-blocking and the persistent function of a mode of sending, and their two actions.
macro_rules! sends {
    ($($blocking:ident $immediate:ident $persistent:ident $action:literal $start:literal;)*) => {
        intercept! {$(
            $blocking(data: Buffer, count: c_int, kind: Datatype, to: c_int, tag: c_int, comm: Comm) => |call, real| {
                let arguments = (count, kind, to, tag, comm);
                let call = call.announce(|session| announce(session, $action, arguments));
                let message = Message { content: (data, count, kind), to, tag, comm };
                let result = sends::blocking($action, message, |to| real(data, count, kind, to, tag, comm));
                call.leave(result, |session| blocking(session, $action, arguments, Status::default()))
            };
            $immediate(data: Buffer, count: c_int, kind: Datatype, to: c_int, tag: c_int, comm: Comm, new: New) =>
                |call, real| {
                    let call = call.announce(|session| {
                        transfer(session, $start, (count, kind, to, tag, comm))
                            .inspect(|it| it.announce_start(&mut session.lines, u32::MAX));
                    });
                    let message = Message { content: (data, count, kind), to, tag, comm };
                    let result = sends::immediate($start, message, new, || real(data, count, kind, to, tag, comm, new));
                    call.leave(result, |session| immediate(session, $start, (count, kind, to, tag, comm), new))
                };
            $persistent(data: Buffer, count: c_int, kind: Datatype, to: c_int, tag: c_int, comm: Comm, new: New) =>
                |call, real| {
                    let result = real(data, count, kind, to, tag, comm, new);
                    if result == SUCCESS {
                        steering::persistent::adopt($action, Message { content: (data, count, kind), to, tag, comm }, new);
                    }
                    call.leave(result, |session| persistent(session, $start, (count, kind, to, tag, comm), new))
                };
        )*}
    };
}

type New = Pointer<Request>;

sends! {
    Send Isend Send_init "send" "isend";
    Rsend Irsend Rsend_init "send" "isend";
    Ssend Issend Ssend_init "ssend" "issend";
    Bsend Ibsend Bsend_init "bsend" "ibsend";
}

intercept! {
    Start(request: Pointer<Request>) => |call, real| start(call, 1, request, || real(request));
    Startall(count: c_int, requests: Pointer<Request>) =>
        |call, real| start(call, count, requests, || real(count, requests));

    Recv(data: Buffer, count: c_int, kind: Datatype, peer: c_int, tag: c_int, comm: Comm, status: Pointer<Status>) =>
        |call, real| with_status(
            call.announce(|session| announce(session, "recv", (count, kind, peer, tag, comm))),
            status,
            |status| real(data, count, kind, source(peer, tag, comm), tag, comm, status),
            |session, status| blocking(session, "recv", (count, kind, peer, tag, comm), status),
        );

    Irecv(data: Buffer, count: c_int, kind: Datatype, peer: c_int, tag: c_int, comm: Comm, new: New) =>
        |call, real| {
            let from = source(peer, tag, comm);
            call.leave(real(data, count, kind, from, tag, comm, new), |session| {
                immediate(session, "irecv", (count, kind, peer, tag, comm), new);
                if from != peer && let Some(pending) = session.requests.get(new.at(0), new.address(0)) {
                    pending.is_forced = true;
                }
            })
        };

    Sendrecv(
        data: Buffer, count: c_int, datatype: Datatype, to: c_int, tag: c_int,
        space: Buffer, room: c_int, kind: Datatype, from: c_int, wanted: c_int, comm: Comm, status: Pointer<Status>
    ) => |call, real| exchange(
        call,
        (data, (count, datatype, to, tag, comm)),
        (room, kind, from, wanted, comm),
        status,
        |to, from, status| real(data, count, datatype, to, tag, space, room, kind, from, wanted, comm, status),
    );

    Sendrecv_replace(
        data: Buffer, count: c_int, kind: Datatype, to: c_int, tag: c_int, from: c_int, wanted: c_int, comm: Comm,
        status: Pointer<Status>
    ) => |call, real| exchange(
        call,
        (data, (count, kind, to, tag, comm)),
        (count, kind, from, wanted, comm),
        status,
        |to, from, status| real(data, count, kind, to, tag, from, wanted, comm, status),
    );
}

observe! {
    Recv_init(data: Buffer, count: c_int, kind: Datatype, peer: c_int, tag: c_int, comm: Comm, new: New) => |session| {
        // Its source cannot be forced anew for each start.
        if peer == ANY_SOURCE && plan::is_steered() {
            session.unmodelled();
        }
        persistent(session, "irecv", (count, kind, peer, tag, comm), new)
    };
}

/// The functions that wait for buffered sends, which is not computing. Whether that takes their receives is up to MPI.
macro_rules! flushes {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        intercept! {$(
            $name($($argument: $type),*) =>
                |call, real| call.announce(|session| session.lines.polling()).leave(real($($argument),*), |_| ());
        )*}
    };
}

flushes! {
    Buffer_detach(address: Buffer, size: Buffer);
    Buffer_flush();
    Comm_detach_buffer(comm: Comm, address: Buffer, size: Buffer);
    Comm_flush_buffer(comm: Comm);
    Session_detach_buffer(session: SessionHandle, address: Buffer, size: Buffer);
    Session_flush_buffer(session: SessionHandle);
}
