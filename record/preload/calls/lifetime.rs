//! The start and end of MPI, and `MPI_Pcontrol`, which marks regions and branches.
//!
//! A recording lasts from the first `MPI_Init` or `MPI_Session_init` until each of them has had its finalize.

use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::{Errhandler, Info, SUCCESS};
use crate::ffi::{Buffer, Pointer};
use crate::job::Settings;
use crate::protocol::steering::BRANCH_LEVEL;
use crate::recorder::{Call, Recorder};
use crate::steering::branches::Branch;
use crate::{live, steering, world};

/// How many starts of MPI have not had their finalize yet. It stays 0 in a process that is not recorded.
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
    let settings = Settings::read();
    let result = real();
    if let Some(settings) = settings.filter(|_| result == SUCCESS) {
        find_world();
        OPEN.store(1, Relaxed);
        settings.start_recorder();
    }
    result
}

fn finalize(function: &'static str, real: impl FnOnce() -> c_int) -> c_int {
    let is_last = OPEN.fetch_update(Relaxed, Relaxed, |open| open.checked_sub(1)) == Ok(1);
    // The call is left first, because callbacks of the program may still communicate from inside the real one.
    match Call::enter(function) {
        Some(call) if is_last => {
            call.announce(|recorder| recorder.lines.entering().begin("finalize").end()).leave_with(|_| {});
        }
        Some(call) => call.leave_with(|_| {}),
        None => {}
    }
    if !is_last {
        return real();
    }
    if live::is_on() {
        Recorder::end();
    }
    steering::loose::finish_barriers();
    steering::deliver_all();
    if world::has_session() {
        steering::to_self::end();
        steering::loose::end();
        world::close_session();
    }
    let result = real();
    Recorder::end();
    result
}

export!(Init(count: Buffer, words: Buffer) => initialise("MPI_Init", || real!(Init(count, words)), || ()));
export!(Init_thread(count: Buffer, words: Buffer, level: c_int, provided: Buffer) => {
    initialise("MPI_Init_thread", || real!(Init_thread(count, words, level, provided)), || ())
});
export!(Finalize() => finalize("MPI_Finalize", || real!(Finalize())));

export!(Session_init(info: Info, handler: Errhandler, new: Buffer) => {
    initialise("MPI_Session_init", || real!(Session_init(info, handler, new)), || world::open_session(info, handler))
});
export!(Session_finalize(session: Buffer) => finalize("MPI_Session_finalize", || real!(Session_finalize(session))));

observe! {
    // MPI gives its optional arguments no meaning, and on Linux they are passed as fixed ones are.
    Pcontrol(level: c_int, branch: Pointer<Branch>) => |recorder| match level {
        BRANCH_LEVEL => steering::branches::note(&mut recorder.lines, branch),
        _ => recorder.lines.begin("pcontrol ").text(&level.to_string()).end(),
    };
}
