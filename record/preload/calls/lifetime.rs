//! The start and end of MPI, and of regions.
//!
//! A recording lasts from the first `MPI_Init` or `MPI_Session_init` until each of them has had its finalize.

use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::{Errhandler, Info, SUCCESS, SessionHandle};
use crate::ffi::{Buffer, Pointer};
use crate::job::Recorder;
use crate::session::{Call, Session};
use crate::{steering, world};

/// The starts of MPI that have not been ended, if the process is asked to record.
static OPEN: AtomicU32 = AtomicU32::new(0);

/// `find_world` runs if the process is asked to record, once `real` has succeeded.
fn initialise(function: &'static str, real: impl FnOnce() -> c_int, find_world: impl FnOnce()) -> c_int {
    if OPEN.load(Relaxed) > 0 {
        let (call, result) = (Call::enter(function), real());
        if result == SUCCESS {
            find_world();
            OPEN.fetch_add(1, Relaxed);
        }
        return call.map_or(result, |call| call.leave(result, |_| ()));
    }
    let recorder = Recorder::prepare();
    let result = real();
    if let Some(recorder) = recorder.filter(|_| result == SUCCESS) {
        find_world();
        OPEN.store(1, Relaxed);
        recorder.start();
    }
    result
}

fn finalize(function: &'static str, real: impl FnOnce() -> c_int) -> c_int {
    let is_last = OPEN.fetch_update(Relaxed, Relaxed, |open| open.checked_sub(1)) == Ok(1);
    // The call is left first, because callbacks of the program may still communicate from inside the real one.
    match Call::enter(function) {
        Some(call) if is_last => {
            call.announce(|session| session.lines.entering().begin("finalize").end()).leave_with(|_| {});
        }
        Some(call) => call.leave_with(|_| {}),
        None => {}
    }
    if !is_last {
        return real();
    }
    steering::deliver_all();
    if world::has_session() {
        steering::to_self::end();
        world::close_session();
    }
    let result = real();
    Session::end();
    result
}

export!("MPI_" Init(count: Buffer, words: Buffer) => {
    initialise("MPI_Init", || real!("MPI_" Init(count: Buffer, words: Buffer)), || ())
});
export!("MPI_" Init_thread(count: Buffer, words: Buffer, level: c_int, provided: Buffer) => {
    let real = || real!("MPI_" Init_thread(count: Buffer, words: Buffer, level: c_int, provided: Buffer));
    initialise("MPI_Init_thread", real, || ())
});
export!("MPI_" Finalize() => finalize("MPI_Finalize", || real!("MPI_" Finalize())));

export!("MPI_" Session_init(info: Info, handler: Errhandler, new: Pointer<SessionHandle>) => {
    let real = || real!("MPI_" Session_init(info: Info, handler: Errhandler, new: Pointer<SessionHandle>));
    initialise("MPI_Session_init", real, || world::open_session(info, handler))
});
export!("MPI_" Session_finalize(session: Pointer<SessionHandle>) => {
    finalize("MPI_Session_finalize", || real!("MPI_" Session_finalize(session: Pointer<SessionHandle>)))
});

observe! {
    // MPI gives the further arguments no meaning, and on Linux they do not move the first.
    Pcontrol(level: c_int) => |session| session.lines.begin("pcontrol ").text(&level.to_string()).end();
}
