//! One-sided communication. Each window is written as a communicator of its own.
//!
//! A steered run knows no window, so all these calls are unmodelled there.

use std::ffi::c_int;
use std::sync::LazyLock;

use super::collectives::{Buffers, Data};
use super::constructors::note_agreement;
use crate::abi::{
    Comm, Datatype, Group, Info, LOCK_EXCLUSIVE, MODE_NOCHECK, NO_OP, Op, PROC_NULL, Request, Win, predefined,
};
use crate::communicators::Window;
use crate::ffi::{Buffer, Pointer};
use crate::lines::Lines;
use crate::recorder::{Call, Recorder};
use crate::{plan, query, world};

type New = Pointer<Win>;

/// The ranks agree on a communicator. Unless the window is dynamic, each then learns the address and size of all parts.
fn note_created(recorder: &mut Recorder, comm: Comm, new: New, is_dynamic: bool) {
    if plan::is_steered() {
        return recorder.unmodelled();
    }
    let Some(comm) = recorder.communicator(comm) else { return };
    note_agreement(recorder, &comm, true);
    let number = recorder.communicators.declare_copy(&comm, &mut recorder.lines);
    if !is_dynamic {
        Buffers::<c_int>::alike(0, Data::Bytes(16)).write(recorder, "allgather", number, true);
    }
    recorder.windows.insert(new.at(0), Window { number, comm, origins: Vec::new(), targets: Vec::new() });
}

/// Lets `write` write a call on `window`, if that is known.
fn with_window(recorder: &mut Recorder, window: Win, write: impl FnOnce(&mut Window, &mut Lines)) {
    match recorder.windows.get_mut(&window) {
        Some(window) => write(window, &mut recorder.lines),
        None => recorder.unmodelled(),
    }
}

fn note_barrier(recorder: &mut Recorder, number: Option<u32>) {
    match number {
        Some(number) => _ = Buffers::<c_int>::alike(0, Data::Nothing).write(recorder, "barrier", number, true),
        None => recorder.unmodelled(),
    }
}

/// The window is forgotten first, since MPI may give its handle to another thread.
fn free(call: Call, window: New, real: impl FnOnce() -> c_int) -> c_int {
    let freed = Recorder::with(|recorder| recorder.windows.remove(window.copied(1).first()?)).flatten();
    call.leave(real(), |recorder| note_barrier(recorder, freed.map(|window| window.number)))
}

/// What an access does at its target.
#[derive(Clone, Copy)]
enum Access {
    Put,
    Get,
    Accumulate,
    /// Fetches what the operation replaces.
    Fetch(Op),
    CompareAndSwap,
}

fn note_access(
    recorder: &mut Recorder,
    (window, target): (Win, c_int),
    (access, count, datatype): (Access, impl Into<i64>, Datatype),
    request: Option<Pointer<Request>>,
) {
    static NOTHING: LazyLock<Op> = LazyLock::new(|| predefined(NO_OP));
    let Some(window) = recorder.windows.get(&window) else { return recorder.unmodelled() };
    let (number, target) = (window.number, window.comm.peer(target));
    let started = target.and_then(|target| {
        let bytes = query::bytes(count, datatype);
        let (action, sizes) = match access {
            Access::Put => ("put", [Some(bytes), None]),
            Access::Get => ("get", [Some(bytes), None]),
            Access::Accumulate => ("accumulate", [bytes, 0].map(Some)),
            Access::Fetch(op) => ("accumulate", [if op == *NOTHING { 0 } else { bytes }, bytes].map(Some)),
            Access::CompareAndSwap => ("accumulate", [2 * bytes, bytes].map(Some)),
        };
        let lines = recorder.lines.begin(if request.is_some() { "r" } else { "" }).text(action);
        sizes.into_iter().flatten().fold(lines.number(number).number(target), Lines::number);
        recorder.end_call(request.is_none())
    });
    request.inspect(|&request| recorder.keep(request, started));
}

/// Writes `action` for one `target` or for all, and then `rest`.
fn note_passive(recorder: &mut Recorder, action: &str, window: Win, target: Option<c_int>, rest: &str) {
    with_window(recorder, window, |window, lines| {
        if target != Some(PROC_NULL) {
            let target = target.and_then(|target| window.comm.peer(target));
            lines.begin(action).number(window.number).wildcard_or(target).text(rest).end();
        }
    });
}

/// If the program asserts that no other lock conflicts, MPI need take none.
fn note_lock(recorder: &mut Recorder, window: Win, target: Option<c_int>, is_exclusive: bool, assertion: c_int) {
    let target = if assertion & MODE_NOCHECK == 0 { target } else { Some(PROC_NULL) };
    note_passive(recorder, "lock", window, target, if is_exclusive { " exclusive" } else { " shared" });
}

/// The `origins` or the `targets` of a window.
type Peers = fn(&mut Window) -> &mut Vec<u32>;

/// `MPI_Win_post` or `MPI_Win_start`. If the program asserts that the post came first, they need no message.
fn note_opening(recorder: &mut Recorder, action: &str, window: Win, peers: Peers, group: Group, assertion: c_int) {
    with_window(recorder, window, |window, lines| {
        let ranks = world::ranks_of(group).unwrap_or_default();
        let signalled = ranks.iter().copied().filter(|_| assertion & MODE_NOCHECK == 0);
        lines.begin(action).number(window.number).list(signalled).end();
        *peers(window) = ranks;
    });
}

fn note_closing(recorder: &mut Recorder, action: &str, window: Win, peers: Peers) {
    with_window(recorder, window, |window, lines| {
        lines.begin(action).number(window.number).list(peers(window).drain(..)).end();
    });
}

/// Exports the plain and the request-based form of each access. An entry has the arguments between the origin's data
/// and the target, and those between the target's data and the window.
macro_rules! accesses {
    ($($plain:ident $request:ident ($($result:ident: $type:ty),*) ($($op:ident)?) => $access:expr;)*) => {
        counted! { observe! {$(
            $plain(
                data: Buffer, own: Count, own_type: Datatype, $($result: $type,)* target: c_int, at: isize, count: Count,
                datatype: Datatype, $($op: Op,)? window: Win
            ) => |recorder| note_access(recorder, (window, target), ($access, count, datatype), None);
            $request(
                data: Buffer, own: Count, own_type: Datatype, $($result: $type,)* target: c_int, at: isize, count: Count,
                datatype: Datatype, $($op: Op,)? window: Win, new: Pointer<Request>
            ) => |recorder| note_access(recorder, (window, target), ($access, count, datatype), Some(new));
        )*}}
    };
}

accesses! {
    Put Rput () () => Access::Put;
    Get Rget () () => Access::Get;
    Accumulate Raccumulate () (op) => Access::Accumulate;
    Get_accumulate Rget_accumulate (result: Buffer, room: Count, result_type: Datatype) (op) => Access::Fetch(op);
}

counted! { observe! {
    Win_create(base: Buffer, size: isize, unit: Count, info: Info, comm: Comm, new: New) =>
        |recorder| note_created(recorder, comm, new, false);
    Win_allocate(size: isize, unit: Count, info: Info, comm: Comm, base: Buffer, new: New) =>
        |recorder| note_created(recorder, comm, new, false);
    Win_allocate_shared(size: isize, unit: Count, info: Info, comm: Comm, base: Buffer, new: New) =>
        |recorder| note_created(recorder, comm, new, false);
}}

observe! {
    Win_create_dynamic(info: Info, comm: Comm, new: New) => |recorder| note_created(recorder, comm, new, true);
    Win_set_info(window: Win, info: Info) =>
        |recorder| note_barrier(recorder, recorder.windows.get(&window).map(|window| window.number));

    Fetch_and_op(data: Buffer, result: Buffer, datatype: Datatype, target: c_int, at: isize, op: Op, window: Win) =>
        |recorder| note_access(recorder, (window, target), (Access::Fetch(op), 1, datatype), None);
    Compare_and_swap(
        data: Buffer, expected: Buffer, result: Buffer, datatype: Datatype, target: c_int, at: isize, window: Win
    ) => |recorder| note_access(recorder, (window, target), (Access::CompareAndSwap, 1, datatype), None);

    Win_fence(assertion: c_int, window: Win) => |recorder| {
        recorder.refuse_if_overtaken();
        with_window(recorder, window, |window, lines| lines.begin("fence").number(window.number).end())
    };

    Win_post(group: Group, assertion: c_int, window: Win) => |recorder| {
        recorder.refuse_if_overtaken();
        note_opening(recorder, "post", window, |window| &mut window.origins, group, assertion)
    };
    Win_start(group: Group, assertion: c_int, window: Win) =>
        |recorder| note_opening(recorder, "start", window, |window| &mut window.targets, group, assertion);
    Win_complete(window: Win) => |recorder| {
        recorder.refuse_if_overtaken();
        note_closing(recorder, "complete", window, |window| &mut window.targets)
    };
    Win_wait(window: Win) => |recorder| note_closing(recorder, "winwait", window, |window| &mut window.origins);

    Win_lock(kind: c_int, target: c_int, assertion: c_int, window: Win) =>
        |recorder| note_lock(recorder, window, Some(target), kind == LOCK_EXCLUSIVE, assertion);
    Win_lock_all(assertion: c_int, window: Win) => |recorder| note_lock(recorder, window, None, false, assertion);
    Win_unlock(target: c_int, window: Win) => |recorder| note_passive(recorder, "unlock", window, Some(target), "");
    Win_unlock_all(window: Win) => |recorder| note_passive(recorder, "unlock", window, None, "");
    Win_flush(target: c_int, window: Win) => |recorder| note_passive(recorder, "flush", window, Some(target), "");
    Win_flush_local(target: c_int, window: Win) => |recorder| note_passive(recorder, "flush", window, Some(target), "");
    Win_flush_all(window: Win) => |recorder| note_passive(recorder, "flush", window, None, "");
    Win_flush_local_all(window: Win) => |recorder| note_passive(recorder, "flush", window, None, "");
}

intercept! {
    Win_free(window: New) => |call, real| free(call, window, || real(window));
    Win_test(window: Win, flag: Pointer<c_int>) => |call, real| call.poll().leave(real(window, flag), |recorder| {
        if flag.at(0) != 0 {
            note_closing(recorder, "winwait", window, |window| &mut window.origins);
        }
    });
}
