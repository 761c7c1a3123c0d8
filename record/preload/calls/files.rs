//! MPI-IO. A file that several ranks open has a communicator of its own, for its collectives.
//!
//! A steered run knows no file, so all these calls are unmodelled there.

use std::ffi::{c_char, c_int};

use super::collectives::{Buffers, Data};
use super::constructors::note_agreement;
use super::statuses_or;
use crate::abi::{Comm, Datatype, Info, Request, SUCCESS, Status};
use crate::ffi::{Buffer, Pointer};
use crate::open_file::{self, File, OpenFile, Start};
use crate::recorder::{Call, Recorder};
use crate::{live, plan, query};

type Name = Pointer<c_char>;

/// The same in every MPI.
const SEEK_SET: c_int = 600;

/// A program may try a name to learn whether it exists. So a call that fails is recorded too, as a request for metadata.
fn by_name(call: Call, name: Name, result: c_int, note: impl FnOnce(&mut Recorder, u64)) -> c_int {
    call.leave_with(|recorder| match plan::is_steered() || name.address(0) == 0 {
        true => recorder.unmodelled(),
        false => note(recorder, open_file::number_of(&name.text())),
    });
    result
}

fn note_open(recorder: &mut Recorder, comm: Comm, number: u64, mode: c_int, opened: Option<File>) {
    let Some(comm) = recorder.communicator(comm) else { return };
    let is_shared = comm.members.len() > 1;
    if is_shared {
        note_agreement(recorder, &comm, true);
    }
    let Some(file) = opened else { return recorder.lines.begin("metadata").number(number).end() };
    let own = is_shared.then(|| recorder.communicators.declare_copy(&comm, &mut recorder.lines));
    recorder.lines.begin("open").number(number).end();
    recorder.files.insert(file, OpenFile::new(file, number, mode, own, (comm.rank, comm.members.len())));
}

/// Writes a call that moves no data: a barrier if it `is_collective`, and then a line of `action`.
fn note_request(recorder: &mut Recorder, known: Option<(u64, Option<u32>)>, is_collective: bool, action: Option<&str>) {
    let Some((number, comm)) = known else { return recorder.unmodelled() };
    if let Some(comm) = comm.filter(|_| is_collective) {
        Buffers::<c_int>::alike(0, Data::Nothing).write(recorder, "barrier", comm, true);
    }
    action.inspect(|action| recorder.lines.begin(action).number(number).end());
}

fn note(recorder: &mut Recorder, file: File, is_collective: bool, action: Option<&str>) {
    note_request(recorder, recorder.files.get(&file).map(|it| (it.number, it.comm)), is_collective, action);
}

/// For a collective call that only makes a `change` to how the file is accessed.
fn note_setting(recorder: &mut Recorder, file: File, change: impl FnOnce(&mut OpenFile)) {
    recorder.files.get_mut(&file).map(change);
    note(recorder, file, true, None);
}

/// In a live run, says that the call may wait for the other ranks of `file`.
fn meeting(mut call: Call, file: File) -> Call {
    call.tell(|recorder| recorder.files.get(&file)?.comm.map(|comm| live::meet(&mut recorder.lines, comm)));
    call
}

/// The file is forgotten first, since MPI may give its handle to another thread.
fn close(call: Call, file: Pointer<File>, real: impl FnOnce() -> c_int) -> c_int {
    let call = file.copied(1).into_iter().fold(call, meeting);
    let closed = Recorder::with(|recorder| recorder.files.remove(file.copied(1).first()?)).flatten();
    call.leave(real(), |recorder| note_request(recorder, closed.map(|it| (it.number, it.comm)), true, Some("close")))
}

/// How the program learns that a read or a write is complete.
#[derive(Clone, Copy)]
enum End {
    Returning(Pointer<Status>),
    Request(Pointer<Request>),
    Split,
}

/// Runs a read or a write. Without a `start`, it starts at the rank's own pointer.
fn transfer(
    call: Call,
    action: &str,
    (file, start): (File, Option<Start>),
    (count, datatype): (i64, Datatype),
    end: End,
    real: impl FnOnce() -> c_int,
) -> c_int {
    let start = start.unwrap_or_else(|| {
        let has_pointer = Recorder::with(|recorder| recorder.files.get(&file).is_some_and(|it| !it.is_sequential));
        Start::At(if has_pointer == Some(true) && count > 0 { open_file::position(file) } else { 0 })
    });
    let call = if action.ends_with("all") && !matches!(end, End::Request(_)) { meeting(call, file) } else { call };
    call.leave(real(), |recorder| {
        let Some(known) = recorder.files.get_mut(&file) else { return recorder.unmodelled() };
        let (direction, comm) = action.strip_suffix("all").map_or((action, None), |direction| (direction, known.comm));
        let bytes = match end {
            // The file may end before the buffer is full.
            End::Returning(status) if action == "read" => query::bytes(count, datatype).min(status.at(0).bytes()),
            _ => query::bytes(count, datatype),
        };
        let (number, (offset, span)) = (known.number, known.locate(file, start, bytes));
        let blocks = matches!(end, End::Returning(_));
        let lines = match comm {
            Some(comm) => recorder.begin_collective(action, comm, blocks),
            None => recorder.lines.begin(if blocks { "" } else { "i" }).text(direction),
        };
        lines.number(number).number(offset).number(bytes).number(span);
        let started = recorder.end_call(blocks);
        match end {
            End::Returning(_) => {}
            End::Request(request) => recorder.keep(request, started),
            End::Split => _ = recorder.files.entry(file).and_modify(|known| known.split = started),
        }
    })
}

fn note_split_end(recorder: &mut Recorder, file: File) {
    let Some(known) = recorder.files.get_mut(&file) else { return recorder.unmodelled() };
    let completed = known.split.take().map(|started| (started, Status::default()));
    recorder.write_completed("wait", completed);
}

/// Exports reads and writes. An entry has the action, where it starts unless that is the rank's own pointer, and its
/// last argument unless it is the first half of a split collective.
macro_rules! transfers {
    ($($name:ident $action:literal $([$offset:ident])? $({$start:expr})? $(-> $status:ident)? $(=> $new:ident)?;)*) => {
        counted! { intercept! {$(
            $name(
                file: File, $($offset: i64,)? data: Buffer, count: Count, datatype: Datatype
                $(, $status: Pointer<Status>)? $(, $new: Pointer<Request>)?
            ) => |call, real| {
                $(
                    let mut own = [Status::default()];
                    let $status = statuses_or(&mut own, $status);
                )?
                let start = [$(Some(Start::At($offset)),)? $(Some($start),)? None][0];
                let end = [$(End::Returning($status),)? $(End::Request($new),)? End::Split][0];
                let real = || real(file, $($offset,)? data, count, datatype $(, $status)? $(, $new)?);
                transfer(call, $action, (file, start), (count.into(), datatype), end, real)
            };
        )*}}
    };
}

transfers! {
    File_read "read" -> status;
    File_read_at "read" [offset] -> status;
    File_read_shared "read" {Start::Shared} -> status;
    File_read_all "readall" -> status;
    File_read_at_all "readall" [offset] -> status;
    File_read_ordered "readall" {Start::Shared} -> status;
    File_iread "read" => new;
    File_iread_at "read" [offset] => new;
    File_iread_shared "read" {Start::Shared} => new;
    File_iread_all "readall" => new;
    File_iread_at_all "readall" [offset] => new;
    File_read_all_begin "readall";
    File_read_at_all_begin "readall" [offset];
    File_read_ordered_begin "readall" {Start::Shared};

    File_write "write" -> status;
    File_write_at "write" [offset] -> status;
    File_write_shared "write" {Start::Shared} -> status;
    File_write_all "writeall" -> status;
    File_write_at_all "writeall" [offset] -> status;
    File_write_ordered "writeall" {Start::Shared} -> status;
    File_iwrite "write" => new;
    File_iwrite_at "write" [offset] => new;
    File_iwrite_shared "write" {Start::Shared} => new;
    File_iwrite_all "writeall" => new;
    File_iwrite_at_all "writeall" [offset] => new;
    File_write_all_begin "writeall";
    File_write_at_all_begin "writeall" [offset];
    File_write_ordered_begin "writeall" {Start::Shared};
}

intercept! {
    File_open(comm: Comm, name: Name, mode: c_int, info: Info, new: Pointer<File>) => |call, real| {
        let mut call = call;
        call.tell(|recorder| recorder.communicator(comm).map(|comm| live::meet(&mut recorder.lines, comm.number)));
        let result = real(comm, name, mode, info, new);
        let opened = (result == SUCCESS).then(|| new.at(0));
        by_name(call, name, result, |recorder, number| note_open(recorder, comm, number, mode, opened))
    };
    File_delete(name: Name, info: Info) => |call, real|
        by_name(call, name, real(name, info), |recorder, number| recorder.lines.begin("metadata").number(number).end());
    File_close(file: Pointer<File>) => |call, real| close(call, file, || real(file));
}

observe! {
    File_read_all_end(file: File, data: Buffer, status: Buffer) => |recorder| note_split_end(recorder, file);
    File_read_at_all_end(file: File, data: Buffer, status: Buffer) => |recorder| note_split_end(recorder, file);
    File_read_ordered_end(file: File, data: Buffer, status: Buffer) => |recorder| note_split_end(recorder, file);
    File_write_all_end(file: File, data: Buffer, status: Buffer) => |recorder| note_split_end(recorder, file);
    File_write_at_all_end(file: File, data: Buffer, status: Buffer) => |recorder| note_split_end(recorder, file);
    File_write_ordered_end(file: File, data: Buffer, status: Buffer) => |recorder| note_split_end(recorder, file);

    File_get_size(file: File, size: Buffer) => |recorder| note(recorder, file, false, Some("metadata"));
    File_get_position_shared(file: File, offset: Buffer) => |recorder| note(recorder, file, false, Some("metadata"));
}

/// Like `observe`, for the calls that all ranks of a file make.
macro_rules! observe_meetings {
    ($($name:ident($file:ident: File $(, $argument:ident: $type:ty)*) => |$recorder:ident| $body:expr;)*) => {
        intercept! {$(
            $name($file: File $(, $argument: $type)*) =>
                |call, real| meeting(call, $file).leave(real($file $(, $argument)*), |$recorder| $body);
        )*}
    };
}

observe_meetings! {
    File_sync(file: File) => |recorder| note(recorder, file, false, Some("sync"));
    File_set_size(file: File, size: i64) => |recorder| note(recorder, file, true, Some("metadata"));
    File_preallocate(file: File, size: i64) => |recorder| note(recorder, file, true, Some("metadata"));

    File_set_info(file: File, info: Info) => |recorder| note(recorder, file, true, None);
    File_set_atomicity(file: File, flag: c_int) => |recorder| note(recorder, file, true, None);
    File_set_view(file: File, at: i64, unit: Datatype, pattern: Datatype, form: Buffer, info: Info) =>
        |recorder| note_setting(recorder, file, |known| (known.unit, known.shared) = (query::bytes(1, unit).max(1), 0));
    File_seek_shared(file: File, offset: i64, whence: c_int) => |recorder| note_setting(recorder, file, |known| {
        known.shared = (offset + if whence == SEEK_SET { 0 } else { known.shared }).max(0);
    });
}
