//! Makes each standard send either buffered or synchronous, and notes a hash of what every send carries.

use std::ffi::c_int;
use std::hash::{DefaultHasher, Hasher};

use super::copy::{self, Message, SentCopy};
use super::to_self;
use crate::abi::{Comm, Datatype, PROC_NULL, Request};
use crate::ffi::{Buffer, Pointer};
use crate::plan;
use crate::protocol::steering::{PAYLOAD, UNKNOWN};
use crate::session::Session;

pub fn digest(packed: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(packed);
    hasher.finish()
}

/// Notes that the next line sends data with this `digest`, or data that is not known.
pub fn note_payload(session: &mut Session, digest: Option<u64>) {
    let lines = session.lines.text(PAYLOAD);
    match digest {
        Some(digest) => lines.digits(digest).end(),
        None => lines.text(UNKNOWN).end(),
    }
}

/// A copy of the message and whether to wait for its match, unless it is to be sent as given.
fn treatment(action: &str, Message { content, to, .. }: Message) -> Option<(Vec<u8>, bool)> {
    if !plan::is_steered() || to == PROC_NULL {
        return None;
    }
    let copy = to_self::packed(content);
    Session::with(|session| note_payload(session, copy.as_deref().map(digest)));
    copy.filter(|_| matches!(action, "send" | "isend")).map(|copy| (copy, plan::waits_for_match(1)))
}

/// Runs a blocking call that sends. `real` is given the destination that is left for it.
pub fn blocking(action: &str, message: Message, real: impl FnOnce(c_int) -> c_int) -> c_int {
    let Some((copy, is_synchronous)) = treatment(action, message) else { return real(message.to) };
    let go_on = |sent_copy: SentCopy| {
        let result = real(PROC_NULL);
        if is_synchronous {
            sent_copy.wait()
        } else {
            sent_copy.leave()
        }
        result
    };
    SentCopy::post(copy, message).map_or_else(|error| error, go_on)
}

/// Starts a send.
pub fn immediate(action: &str, message: Message, request: Pointer<Request>, real: impl FnOnce() -> c_int) -> c_int {
    let Message { content: (data, count, kind), to, tag, comm } = message;
    match treatment(action, message) {
        None => real(),
        Some((_, true)) => real!("MPI_" Issend(
            data: Buffer, count: c_int, kind: Datatype, to: c_int, tag: c_int, comm: Comm, request: Pointer<Request>
        )),
        Some((copy, false)) => {
            SentCopy::post(copy, message).map(SentCopy::leave).map_or_else(|error| error, |()| copy::complete(request))
        }
    }
}
