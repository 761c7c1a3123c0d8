//! Sends and receives: blocking, non-blocking and persistent.

use std::ffi::c_int;

use super::completion::write_match;
use super::in_steps::{self, Half};
use super::statuses_or;
use crate::abi::{ANY_SOURCE, ANY_TAG, Comm, Datatype, PROC_NULL, Request, SUCCESS, Session, Status};
use crate::ffi::{Buffer, Pointer};
use crate::lines::Lines;
use crate::live::receives;
use crate::recorder::{Call, Recorder};
use crate::requests::{Arguments, Envelope, Started, Transfer};
use crate::steering::{self, branches, sends, source};
use crate::{live, plan, query};

/// Where a call puts the request that it makes.
type New = Pointer<Request>;
type Statuses = Pointer<Status>;

/// The request numbers with which the two halves of `MPI_Sendrecv` are announced. No real request gets them.
const HALVES: [u32; 2] = [u32::MAX - 1, u32::MAX];

impl Envelope {
    /// `None` for `MPI_PROC_NULL`, and for a communicator that reaches outside the job, whose call is then unmodelled.
    pub fn new(recorder: &mut Recorder, peer: c_int, tag: c_int, comm: Comm) -> Option<Envelope> {
        if peer == PROC_NULL { None } else { Some(Envelope { comm: recorder.communicator(comm)?, peer, tag }) }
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

    /// Writes the transfer as a comment, before it begins. One that does not block has the number of a `request`. It is
    /// announced too, because once it is posted its receiver may end the job before its line is written.
    pub fn announce(&self, lines: &mut Lines, request: Option<u32>) {
        request.into_iter().fold(self.write(lines.entering()), Lines::number).end();
    }

    /// Writes the start of a transfer that does not block.
    pub fn start(self, recorder: &mut Recorder) -> Started {
        let number = recorder.requests.number();
        self.write(&mut recorder.lines).number(number).end();
        Started { number, wildcard: self.envelope.has_wildcard().then_some(self.envelope.comm) }
    }
}

/// The transfer that a call with these arguments makes. `None` if there is nothing to write for it.
fn transfer(recorder: &mut Recorder, action: &'static str, arguments: Arguments) -> Option<Transfer> {
    let envelope = Envelope::new(recorder, arguments.peer, arguments.tag, arguments.comm)?;
    Some(Transfer { action, envelope, bytes: query::bytes(arguments.count, arguments.datatype) })
}

/// Announces a call. One that does not block has the number of a `request`.
fn announce(recorder: &mut Recorder, action: &'static str, arguments: Arguments, request: Option<u32>) {
    transfer(recorder, action, arguments).inspect(|transfer| transfer.announce(&mut recorder.lines, request));
}

fn note_blocking(recorder: &mut Recorder, action: &'static str, arguments: Arguments, status: Status) {
    if !recorder.wait_if_posted(status)
        && let Some(transfer) = transfer(recorder, action, arguments)
    {
        transfer.envelope.end(transfer.write(&mut recorder.lines), status);
    }
}

fn note_immediate(recorder: &mut Recorder, action: &'static str, arguments: Arguments, request: New) {
    let started = transfer(recorder, action, arguments).map(|transfer| transfer.start(recorder));
    recorder.keep(request, started);
}

fn note_persistent(recorder: &mut Recorder, action: &'static str, arguments: Arguments, request: New) {
    if let Some(transfer) = transfer(recorder, action, arguments) {
        recorder.persistent.insert(request.at(0), transfer);
    }
}

/// Runs `MPI_Start` or `MPI_Startall`.
fn start(call: Call, count: c_int, requests: Pointer<Request>, real: impl FnOnce() -> c_int) -> c_int {
    let (before, mut digests) = (requests.copied(count), Vec::new());
    let is_steered = plan::is_steered() && !before.is_empty();
    let call = call.announce(|recorder| {
        let transfers = before.iter().filter_map(|handle| recorder.persistent.get(handle));
        for (transfer, number) in transfers.filter(|transfer| transfer.action != "irecv").zip((0..=u32::MAX).rev()) {
            transfer.announce(&mut recorder.lines, Some(number));
        }
    });
    let call = call.in_order();
    let result = if is_steered || live::is_on() && !before.is_empty() {
        steering::persistent::start(&before, requests, &mut digests)
    } else {
        real()
    };
    call.leave(result, |recorder| {
        for (index, handle) in before.into_iter().enumerate() {
            // MPI replaces a request whose last buffered send is still under way.
            let Some(transfer) = recorder.persistent.remove(&handle) else {
                if let Some(line) = recorder.prepared.get(&handle) {
                    recorder.lines.begin(line);
                    let started = recorder.end_call(false);
                    recorder.keep(requests.offset(index), started);
                }
                continue;
            };
            recorder.persistent.insert(requests.at(index), transfer.clone());
            if is_steered && transfer.action != "irecv" {
                sends::note_payload(recorder, digests[index]);
            }
            let started = transfer.start(recorder);
            recorder.keep(requests.offset(index), Some(started));
        }
    })
}

fn will_block(call: &mut Call, (first, second): (Half, Option<Half>)) {
    call.will_block(move |recorder| {
        [Some(first), second].map(|half| Some(transfer(recorder, half?.0, half?.1)?.start(recorder)))
    });
}

/// Runs a blocking call that consists of these `halves`: by `real`, unless other threads may be in MPI meanwhile.
#[inline]
fn block(call: &mut Call, halves: (Half, Option<Half>), status: Statuses, real: impl FnOnce() -> c_int) -> c_int {
    if call.is_threaded() { in_steps::run(call, halves, status, |call| will_block(call, halves)) } else { real() }
}

/// Runs a call that sends and receives. `real` is given the destination and the source, which steering may change.
fn exchange(
    mut call: Call,
    [send, receive]: [Arguments; 2],
    status: Statuses,
    real: impl FnOnce(c_int, c_int, Statuses) -> c_int,
) -> c_int {
    let (comm, halves) = (send.comm, [("irecv", receive), ("isend", send)]);
    let note = |recorder: &mut Recorder, status| {
        if !recorder.wait_if_posted(status) && recorder.communicator(comm).is_some() {
            let halves = halves.map(|(action, arguments)| Some(transfer(recorder, action, arguments)?.start(recorder)));
            recorder.write_completed("waitall", halves.into_iter().flatten().map(|started| (started, status)));
        }
    };
    if call.tell(|recorder| note(recorder, Status::default())).is_some() {
        let sent = sends::blocking("isend", send, |_| SUCCESS);
        return call.leave(if sent == SUCCESS { receives::block(receive, status) } else { sent }, |_| ());
    }
    branches::note_receive(receive);
    let call = call.announce(|recorder| {
        for ((action, arguments), number) in halves.into_iter().zip(HALVES) {
            announce(recorder, action, arguments, Some(number));
        }
        for (_, number) in halves.into_iter().zip(HALVES).filter(|((_, arguments), _)| arguments.peer != PROC_NULL) {
            recorder.lines.entering().begin("wait").number(number).end();
        }
    });
    let real = |call: &mut Call, status| {
        let real = || sends::blocking("isend", send, |to| real(to, source(receive.peer, receive.tag, comm), status));
        if send.data != receive.data {
            return block(call, (halves[0], Some(halves[1])), status, real);
        }
        // With one buffer, the halves cannot be posted on their own.
        will_block(call, (halves[0], Some(halves[1])));
        real()
    };
    with_status(call, status, real, note)
}

/// Runs a receive or a probe, and gives its status to `note`, even if the program ignores it.
pub fn with_status(
    mut call: Call,
    status: Statuses,
    real: impl FnOnce(&mut Call, Statuses) -> c_int,
    note: impl FnOnce(&mut Recorder, Status),
) -> c_int {
    let mut own = [Status::default()];
    let status = statuses_or(&mut own, status);
    let result = real(&mut call, status);
    call.leave(result, |recorder| note(recorder, status.at(0)))
}

/// Exports the blocking, the non-blocking and the persistent function of each mode of sending. `$action` is the word
/// for the first in a recording, and `$start` for the other two.
macro_rules! sends {
    ($($blocking:ident $immediate:ident $persistent:ident $action:literal $start:literal;)*) => {$(counted! { intercept! {
        $blocking(data: Buffer, count: Count, datatype: Datatype, peer: c_int, tag: c_int, comm: Comm) => |call, real| {
            let send = Arguments { data, count: count.into(), datatype, peer, tag, comm };
            let mut call = call.announce(|recorder| announce(recorder, $action, send, None));
            let real = || sends::blocking($action, send, |peer| real(data, count, datatype, peer, tag, comm));
            let result = block(&mut call, (($start, send), None), Pointer::to(&mut [Status::default()]), real);
            if $action == "ssend" && live::is_on() {
                live::catch_up_after_call();
            }
            call.leave(result, |recorder| note_blocking(recorder, $action, send, Status::default()))
        };
        $immediate(data: Buffer, count: Count, datatype: Datatype, peer: c_int, tag: c_int, comm: Comm, new: New) =>
            |call, real| {
                let send = Arguments { data, count: count.into(), datatype, peer, tag, comm };
                let call = call.announce(|recorder| announce(recorder, $start, send, Some(u32::MAX))).in_order();
                let result = sends::immediate($start, send, new, || real(data, count, datatype, peer, tag, comm, new));
                call.leave(result, |recorder| note_immediate(recorder, $start, send, new))
            };
        $persistent(data: Buffer, count: Count, datatype: Datatype, peer: c_int, tag: c_int, comm: Comm, new: New) =>
            |call, real| {
                let send = Arguments { data, count: count.into(), datatype, peer, tag, comm };
                let result = real(data, count, datatype, peer, tag, comm, new);
                if result == SUCCESS {
                    steering::persistent::adopt($action, send, new);
                }
                call.leave(result, |recorder| note_persistent(recorder, $start, send, new))
            };
    }})*};
}

sends! {
    Send Isend Send_init "send" "isend";
    Rsend Irsend Rsend_init "send" "isend";
    Ssend Issend Ssend_init "ssend" "issend";
    Bsend Ibsend Bsend_init "bsend" "ibsend";
}

intercept! {
    Start(request: Pointer<Request>) => |call, real| start(call, 1, request, || real(request));
    Startall(count: c_int, list: Pointer<Request>) => |call, real| start(call, count, list, || real(count, list));
}

counted! { intercept! {
    Recv(data: Buffer, count: Count, datatype: Datatype, peer: c_int, tag: c_int, comm: Comm, status: Statuses) =>
        |call, real| {
            let receive = Arguments { data, count: count.into(), datatype, peer, tag, comm };
            let mut call = call.announce(|recorder| announce(recorder, "recv", receive, None));
            if call.tell(|recorder| note_blocking(recorder, "recv", receive, Status::default())).is_some() {
                return call.leave(receives::block(receive, status), |_| ());
            }
            branches::note_receive(receive);
            let real = |call: &mut Call, status| {
                let real = || real(data, count, datatype, source(peer, tag, comm), tag, comm, status);
                block(call, (("irecv", receive), None), status, real)
            };
            with_status(call, status, real, |recorder, status| note_blocking(recorder, "recv", receive, status))
        };

    Irecv(
        data: Buffer, count: Count, datatype: Datatype, peer: c_int, tag: c_int, comm: Comm, new: New
    ) => |call, real| {
        let (from, receive) = (source(peer, tag, comm), Arguments { data, count: count.into(), datatype, peer, tag, comm });
        let (call, is_deferred) = (call.in_order(), live::is_on() && peer != PROC_NULL);
        branches::note_receive(receive);
        let result = if is_deferred { receives::defer(receive, new) } else { real(data, count, datatype, from, tag, comm, new) };
        call.leave(result, |recorder| {
            note_immediate(recorder, "irecv", receive, new);
            if from != peer && let Some(pending) = recorder.requests.get(new.at(0), new.address(0)) {
                pending.is_forced = true;
            }
        })
    };

    Sendrecv(
        data: Buffer, count: Count, datatype: Datatype, to: c_int, tag: c_int, space: Buffer, room: Count,
        recv_type: Datatype, from: c_int, recv_tag: c_int, comm: Comm, status: Statuses
    ) => |call, real| {
        let send = Arguments { data, count: count.into(), datatype, peer: to, tag, comm };
        let receive = Arguments { data: space, count: room.into(), datatype: recv_type, peer: from, tag: recv_tag, comm };
        exchange(call, [send, receive], status, |to, from, status| {
            real(data, count, datatype, to, tag, space, room, recv_type, from, recv_tag, comm, status)
        })
    };

    Sendrecv_replace(
        data: Buffer, count: Count, datatype: Datatype, to: c_int, tag: c_int, from: c_int, recv_tag: c_int, comm: Comm,
        status: Statuses
    ) => |call, real| {
        let send = Arguments { data, count: count.into(), datatype, peer: to, tag, comm };
        let real = |to, from, status| real(data, count, datatype, to, tag, from, recv_tag, comm, status);
        exchange(call, [send, Arguments { peer: from, tag: recv_tag, ..send }], status, real)
    };
}}

counted! { observe! {
    Recv_init(
        data: Buffer, count: Count, datatype: Datatype, peer: c_int, tag: c_int, comm: Comm, new: New
    ) => |recorder| {
        // The plan cannot choose a new source each time that it is started.
        if peer == ANY_SOURCE && plan::is_steered() {
            recorder.unmodelled();
        }
        let receive = Arguments { data, count: count.into(), datatype, peer, tag, comm };
        if live::is_on() && peer != PROC_NULL {
            receives::adopt(receive, recorder.communicator(comm), new.at(0));
        }
        note_persistent(recorder, "irecv", receive, new)
    };
}}

/// Runs a call that waits for buffered sends, so that its time does not count as computing. MPI decides whether it also
/// waits for their receives, so to the verifier it depends on timing.
fn flush(call: Call, real: impl FnOnce() -> c_int) -> c_int {
    call.announce(|recorder| recorder.lines.unforced()).leave(real(), |_| ())
}

intercept! {
    Buffer_flush() => |call, real| flush(call, real);
    Comm_flush_buffer(comm: Comm) => |call, real| flush(call, || real(comm));
    Session_flush_buffer(of: Session) => |call, real| flush(call, || real(of));
}

counted! { intercept! {
    Buffer_detach(at: Buffer, size: Pointer<Count>) => |call, real| flush(call, || real(at, size));
    Comm_detach_buffer(comm: Comm, at: Buffer, size: Pointer<Count>) => |call, real| flush(call, || real(comm, at, size));
    Session_detach_buffer(of: Session, at: Buffer, size: Pointer<Count>) =>
        |call, real| flush(call, || real(of, at, size));
}}
