//! Makes each standard send either buffered or synchronous, and notes a hash of what every send carries.

use std::ffi::c_int;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use super::copy::{SentCopy, give_complete_request};
use super::to_self;
use crate::abi::{PROC_NULL, Request};
use crate::ffi::Pointer;
use crate::protocol::steering::{DATA, DATA_BYTES, PAYLOAD, UNKNOWN};
use crate::recorder::Recorder;
use crate::requests::Arguments;
use crate::{live, plan};

pub fn digest(packed: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(packed);
    hasher.finish()
}

/// Notes that the next line sends data with this `digest`, or data that is not known.
pub fn note_payload(recorder: &mut Recorder, digest: Option<u64>) {
    let lines = recorder.lines.text(PAYLOAD);
    match digest {
        Some(digest) => lines.digits(digest).end(),
        None => lines.text(UNKNOWN).end(),
    }
}

/// In a steered run, notes the payload of a send. For a standard send, it then gives a copy of the data, and whether
/// the send is to wait for its match. `None` means that the send is to be made as the program gave it.
/// In a live run every send is a copy, since only the simulator may hold a rank up.
fn steer(action: &str, send: Arguments) -> Option<(Arc<Vec<u8>>, bool)> {
    if !plan::is_steered() && !live::is_on() || send.peer == PROC_NULL {
        return None;
    }
    let copy = to_self::pack(send.data, send.count, send.datatype);
    if live::is_on() {
        return copy.map(|copy| (copy.into(), false));
    }
    Recorder::with(|recorder| {
        if let Some(copy) = &copy {
            let first = copy.iter().take(DATA_BYTES).map(|byte| format!("{byte:02x}"));
            recorder.lines.text(DATA).text(&first.collect::<String>()).end();
        }
        note_payload(recorder, copy.as_deref().map(digest));
    });
    copy.filter(|_| matches!(action, "send" | "isend")).map(|copy| (copy.into(), plan::waits_for_match(1)))
}

/// Runs a blocking call that sends. `real` is given its destination, or `MPI_PROC_NULL` if a copy is sent instead.
pub fn blocking(action: &str, send: Arguments, real: impl FnOnce(c_int) -> c_int) -> c_int {
    let Some((copy, is_synchronous)) = steer(action, send) else { return real(send.peer) };
    let finish = if is_synchronous { SentCopy::wait } else { SentCopy::detach };
    let go_on = |sent| {
        let result = real(PROC_NULL);
        finish(sent);
        result
    };
    SentCopy::post(copy, send).map_or_else(|error| error, go_on)
}

/// Starts a non-blocking send.
pub fn immediate(action: &str, send: Arguments, request: Pointer<Request>, real: impl FnOnce() -> c_int) -> c_int {
    match steer(action, send) {
        None => real(),
        Some((_, true)) => {
            real!(Issend(send.data, send.count as c_int, send.datatype, send.peer, send.tag, send.comm, request))
        }
        Some((copy, false)) => {
            SentCopy::post(copy, send).map(SentCopy::detach).err().unwrap_or_else(|| give_complete_request(request))
        }
    }
}
