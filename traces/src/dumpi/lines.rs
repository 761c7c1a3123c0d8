//! Translates each record. The numbers in brackets are those of its fields, in the order of its signature.

use super::collectives;
use super::communicators::Communicators;
use super::datatypes::Datatypes;
use super::messages::{Messages, Transfer};
use super::records::{Record, Records};
use super::windows::{self, Windows};
use crate::error::Cause;
use crate::recording::translation::{Place, Script, has_no_model};

const NO_TIMES: &str = "the trace was written without times, so it has no computing";
const GAPS: &str = "the tracer was told to leave out some calls that communicate, and their time counts as computing";

struct Lines<'s, 't> {
    script: &'s mut Script<'t>,
    types: Datatypes,
    communicators: Communicators,
    messages: Messages,
    windows: Windows,
    place: Place,
}

pub fn write(
    records: &mut Records,
    [rank, ranks]: [u32; 2],
    derived_type_bytes: Option<u32>,
    script: &mut Script,
) -> Result<(), Cause> {
    if records.has_gaps {
        script.caveat(GAPS);
    }
    let types = Datatypes::new(std::mem::take(&mut records.type_sizes), derived_type_bytes);
    let (communicators, (messages, windows, place)) = (Communicators::new(rank, ranks), Default::default());
    let mut lines = Lines { script, types, communicators, messages, windows, place };
    while let Some(call) = records.next()? {
        lines.place = Place { thread: call.thread, event: records.count };
        if call.name == "Finalize" {
            lines.enter(&call).script.line(format_args!("finalize"));
            break;
        }
        lines.call(&call)?;
    }
    Ok(())
}

impl Lines<'_, '_> {
    /// For a call whose time is not computing.
    fn enter(&mut self, call: &Record) -> &mut Self {
        if call.times.is_none() {
            self.script.caveat(NO_TIMES);
        }
        self.script.call(
            self.place,
            call.times.unwrap_or_default(),
            call.name.starts_with("Test") || matches!(call.name, "Iprobe" | "Win_test"),
        );
        self
    }

    /// The `fields` are the count, which the datatype follows, the peer, which the tag follows, and the communicator.
    fn transfer(&mut self, call: &Record, action: &'static str, fields: [usize; 3]) -> Result<Option<Transfer>, Cause> {
        let [count, peer, communicator] = fields;
        if action.ends_with("send") {
            self.messages.note_destination(call[peer], self.script);
        }
        let Some(on) = self.communicators.on(call[communicator], self.script) else { return Ok(None) };
        let bytes = if action.ends_with("probe") { 0 } else { self.types.bytes(call[count], call[count + 1])? };
        Ok(Some(Transfer { action, peer: call[peer], tag: call[peer + 1], bytes, on }))
    }

    fn call(&mut self, call: &Record) -> Result<(), Cause> {
        match call.name {
            "Init" | "Init_thread" => self.script.start(call.times.unwrap_or_default()[1]),
            "Send" | "Rsend" | "Isend" | "Irsend" | "Send_init" | "Rsend_init" => self.message(call, "send")?,
            "Ssend" | "Issend" | "Ssend_init" => self.message(call, "ssend")?,
            "Bsend" | "Ibsend" | "Bsend_init" => self.message(call, "bsend")?,
            "Recv" | "Irecv" | "Recv_init" => self.message(call, "recv")?,
            "Sendrecv" => self.exchange(call, [4, 6, 8])?,
            "Sendrecv_replace" => self.exchange(call, [0, 4, 6])?,
            "Probe" => self.enter(call).probe(call, "probe", 3)?,
            "Iprobe" if call[3] != 0 => self.enter(call).probe(call, "iprobe", 4)?,
            "Iprobe" | "Buffer_detach" => drop(self.enter(call)),
            "Wait" | "Test" | "Waitany" | "Testany" | "Waitall" | "Testall" | "Waitsome" | "Testsome" => {
                self.enter(call).wait(call)?;
            }
            "Start" => self.enter(call).restart([call[0]])?,
            "Startall" => self.enter(call).restart(call.list(1))?,
            "Cancel" => self.enter(call).messages.cancel(call[0]),
            "Request_free" => {
                self.enter(call);
                self.messages.free(call[0], self.script);
            }
            "Grequest_start" => self.messages.start(call[0], None, self.script)?,
            "Comm_dup" => self.make(call, 0, 1),
            "Comm_create" => self.make(call, 0, 2),
            "Comm_split" => self.make(call, 0, 3),
            "Cart_create" => self.make(call, 0, 5),
            "Cart_sub" => self.make(call, 1, 3),
            "Graph_create" => self.make(call, 1, 6),
            "Comm_free" | "Comm_disconnect" => self.enter(call).communicators.forget(call[0]),
            "Intercomm_create" | "Intercomm_merge" => {
                self.enter(call).script.unmodelled(format_args!("MPI_{}", call.name))
            }
            name if name.starts_with("Type_") => self.types.follow(call),
            name => match (collectives::shape(name), windows::field(name)) {
                (_, Some(field)) => {
                    self.enter(call);
                    self.windows.write(call, call[field], &self.types, &mut self.communicators, self.script)?;
                }
                (Some(shape), _) => {
                    self.enter(call);
                    collectives::write(call, shape, &self.types, &mut self.communicators, self.script)?;
                }
                _ if has_no_model(name) => self.enter(call).script.unmodelled(format_args!("MPI_{name}")),
                _ => self.communicators.follow(call)?,
            },
        }
        Ok(())
    }

    fn message(&mut self, call: &Record, action: &'static str) -> Result<(), Cause> {
        match self.enter(call).transfer(call, action, [0, 2, 4])? {
            transfer if call.name.ends_with("_init") => self.messages.prepare(call[5], transfer),
            transfer if call.name.starts_with('I') => self.messages.start(call[5], transfer, self.script)?,
            Some(transfer) => self.messages.block(transfer, call.status(5, 0), self.script)?,
            None => {}
        }
        Ok(())
    }

    /// The `fields` are those of the receive. The status follows the last.
    fn exchange(&mut self, call: &Record, fields: [usize; 3]) -> Result<(), Cause> {
        let send = self.enter(call).transfer(call, "send", [0, 2, fields[2]])?;
        let receive = if send.is_some() { self.transfer(call, "recv", fields)? } else { None };
        self.messages.exchange(receive, send, call.status(fields[2] + 1, 0), self.script)
    }

    fn probe(&mut self, call: &Record, action: &'static str, status: usize) -> Result<(), Cause> {
        let probe = self.transfer(call, action, [0, 0, 2])?;
        probe.map_or(Ok(()), |probe| self.messages.block(probe, call.status(status, 0), self.script))
    }

    fn restart(&mut self, handles: impl IntoIterator<Item = i64>) -> Result<(), Cause> {
        handles.into_iter().try_for_each(|handle| self.messages.restart(handle, self.script))
    }

    fn wait(&mut self, call: &Record) -> Result<(), Cause> {
        // An index that names no request is `MPI_UNDEFINED`.
        let at = |index: i64| call.list(1).nth(index as usize);
        let (handles, statuses): (Vec<_>, _) = match call.name {
            "Wait" => (vec![call[0]], 1),
            "Test" if call[1] != 0 => (vec![call[0]], 2),
            "Waitany" => (Vec::from_iter(at(call[2])), 3),
            "Testany" if call[3] != 0 => (Vec::from_iter(at(call[2])), 4),
            "Waitall" => (call.list(1).collect(), 2),
            "Testall" if call[2] != 0 => (call.list(1).collect(), 3),
            "Waitsome" | "Testsome" => (call.list(3).map_while(at).collect(), 4),
            _ => return Ok(()),
        };
        for (index, handle) in handles.into_iter().enumerate() {
            self.messages.complete(handle, call.status(statuses, index), self.script)?;
        }
        self.messages.wait(call.name, self.script);
        Ok(())
    }

    fn make(&mut self, call: &Record, old: usize, new: usize) {
        self.enter(call);
        self.communicators.make(call, [call[old], call[new]], self.script);
    }
}
