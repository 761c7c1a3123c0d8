//! Point-to-point calls, and the requests that they start.
//!
//! DUMPI writes `MPI_ANY_SOURCE` as -1, and `MPI_PROC_NULL` as the MPI has it: -2 in Open MPI, but -1 in MPICH. Only
//! its status then tells the two apart.

use std::fmt::{self, Display, Write};

use rustc_hash::FxHashMap;

use super::communicators::On;
use super::records::Status;
use crate::error::Cause;
use crate::recording::translation::{Lack, Script};

const ANY: i64 = -1;
const NULL_REQUEST: i64 = 1;
/// Announced by a rank that sends to -1.
const NULL_IS_ANY: u64 = 0;
const UNMATCHED: &str = "the trace lacks the status of some receives with a wildcard, so those take whichever message \
    comes first in the replay";
const UNKNOWN_CANCELLATION: &str = "the trace lacks the status of some cancelled requests; a receive is taken to have \
    been cancelled in time, and a send too late";

/// A send or a receive, with its peer as its communicator counts.
#[derive(Clone)]
pub struct Transfer {
    /// `recv`, or the action of a blocking send.
    pub action: &'static str,
    pub peer: i64,
    pub tag: i64,
    pub bytes: u64,
    pub on: On,
}

/// A peer or a tag.
struct OrAny(i64);

impl Display for OrAny {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0 == ANY { f.write_char('*') } else { self.0.fmt(f) }
    }
}

impl Transfer {
    fn is_send(&self) -> bool {
        self.action.ends_with("send")
    }

    fn has_wildcard(&self) -> bool {
        self.peer == ANY || self.tag == ANY
    }

    fn rank_of(&self, member: i64) -> Result<i64, Cause> {
        if member == ANY { Ok(ANY) } else { self.on.rank_of(member).map(i64::from) }
    }

    /// What ends the line of a wildcard that has this `status`.
    fn outcome(&self, status: Status) -> Result<String, Cause> {
        Ok(format!("={},{}", self.rank_of(status.source)?, status.tag))
    }

    /// Writes its line, unless its peer is null.
    fn write(&self, before: &str, after: impl Display, script: &mut Script) -> Result<bool, Cause> {
        if self.peer < ANY || self.peer == ANY && self.is_send() {
            return Ok(false);
        }
        let (Transfer { action, bytes, .. }, on) = (self, self.on.number);
        let (peer, tag) = (OrAny(self.rank_of(self.peer)?), OrAny(self.tag));
        match action.ends_with("probe") {
            true => script.line(format_args!("{action} {peer} {tag} {on} {after}")),
            false => script.line(format_args!("{before}{action} {peer} {tag} {bytes} {on} {after}")),
        }
        Ok(true)
    }
}

struct Request {
    /// Its number in the lines. `None` if it has no line.
    posted: Option<(u64, Transfer)>,
    is_to_be_cancelled: bool,
}

#[derive(Default)]
pub struct Messages {
    /// By handle. An MPI may give one handle to all requests that are complete at once.
    open: FxHashMap<i64, Vec<Request>>,
    persistent: FxHashMap<i64, Option<Transfer>>,
    posted: u64,
    has_announced: bool,
    /// The requests that the present call completes.
    completed: String,
}

impl Messages {
    /// For a send to this `peer`, even on a communicator that is not known.
    pub fn note_destination(&mut self, peer: i64, script: &mut Script) {
        if peer == ANY && !std::mem::replace(&mut self.has_announced, true) {
            script.announce(NULL_IS_ANY);
        }
    }

    /// A blocking call, or a probe that has found a message.
    pub fn block(&mut self, call: Transfer, status: Option<Status>, script: &mut Script) -> Result<(), Cause> {
        match status.filter(|status| status.source >= 0) {
            _ if call.is_send() || !call.has_wildcard() => call.write("", "", script).map(drop),
            Some(status) => call.write("", call.outcome(status)?, script).map(drop),
            None if call.action == "recv" => self.exchange(Some(call), None, status, script),
            None => Ok(()),
        }
    }

    pub fn exchange(
        &mut self,
        receive: Option<Transfer>,
        send: Option<Transfer>,
        status: Option<Status>,
        script: &mut Script,
    ) -> Result<(), Cause> {
        let (receive, send) = (self.post(receive, script)?, self.post(send, script)?);
        self.end(receive, status, script)?;
        self.end(send, None, script)?;
        self.wait("waitall", script);
        Ok(())
    }

    fn post(&mut self, call: Option<Transfer>, script: &mut Script) -> Result<Request, Cause> {
        self.posted += 1;
        let is_written = call.as_ref().map_or(Ok(false), |call| call.write("i", self.posted, script))?;
        Ok(Request { posted: call.filter(|_| is_written).map(|call| (self.posted, call)), is_to_be_cancelled: false })
    }

    /// Without a `call`, the request is one that has no line.
    pub fn start(&mut self, handle: i64, call: Option<Transfer>, script: &mut Script) -> Result<(), Cause> {
        let request = self.post(call, script)?;
        self.open.entry(handle).or_default().push(request);
        Ok(())
    }

    pub fn prepare(&mut self, handle: i64, call: Option<Transfer>) {
        self.persistent.insert(handle, call);
    }

    pub fn restart(&mut self, handle: i64, script: &mut Script) -> Result<(), Cause> {
        let call = self.persistent.get(&handle).cloned();
        if call.is_none() {
            script.unmodelled(Lack::UnknownRequest);
        }
        self.start(handle, call.flatten(), script)
    }

    pub fn cancel(&mut self, handle: i64) {
        if let Some(request) = self.open.get_mut(&handle).and_then(|open| open.last_mut()) {
            request.is_to_be_cancelled = true;
        }
    }

    pub fn free(&mut self, handle: i64, script: &mut Script) {
        self.persistent.remove(&handle);
        if let Some(Request { posted: Some((name, call)), is_to_be_cancelled }) = self.take(handle) {
            if is_to_be_cancelled {
                script.caveat(UNKNOWN_CANCELLATION);
            }
            let action = if is_to_be_cancelled && !call.is_send() { "cancelled" } else { "free" };
            script.line(format_args!("{action} {name}"));
        }
    }

    fn take(&mut self, handle: i64) -> Option<Request> {
        self.open.get_mut(&handle)?.pop()
    }

    /// Adds a request to those of the next [`wait`](Self::wait).
    pub fn complete(&mut self, handle: i64, status: Option<Status>, script: &mut Script) -> Result<(), Cause> {
        match self.take(handle) {
            Some(request) => return self.end(request, status, script),
            None if handle == NULL_REQUEST || self.persistent.contains_key(&handle) => {}
            None => script.unmodelled(Lack::UnknownRequest),
        }
        Ok(())
    }

    fn end(&mut self, request: Request, status: Option<Status>, script: &mut Script) -> Result<(), Cause> {
        let Some((name, call)) = request.posted else { return Ok(()) };
        if request.is_to_be_cancelled && status.is_none() {
            script.caveat(UNKNOWN_CANCELLATION);
        }
        let is_cancelled = request.is_to_be_cancelled && status.map_or(!call.is_send(), |status| status.is_cancelled);
        let outcome = match status {
            _ if is_cancelled => None,
            _ if call.is_send() || !call.has_wildcard() => Some(String::new()),
            Some(Status { source: ..0, .. }) => None,
            Some(status) => Some(call.outcome(status)?),
            None if call.peer == ANY && script.is_announced(NULL_IS_ANY) => {
                script.unmodelled(Lack::NullOrAnySource);
                None
            }
            None => {
                script.caveat(UNMATCHED);
                Some("=*".into())
            }
        };
        match outcome {
            Some(outcome) => write!(self.completed, " {name}{outcome}").expect("a string takes any text"),
            None => script.line(format_args!("cancelled {name}")),
        }
        Ok(())
    }

    pub fn wait(&mut self, function: &str, script: &mut Script) {
        if !self.completed.is_empty() {
            script.line(format_args!("{function}{}", self.completed));
            self.completed.clear();
        }
    }
}
