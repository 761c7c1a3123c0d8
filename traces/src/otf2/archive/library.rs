//! The calls of libotf2, version 3. Every file that it reads must first pass [`framing`](super::framing).
//!
//! Readers share nothing, so each thread may use its own without the library's locks.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Once;
use std::{ptr, slice};

use crate::error::{Cause, cause, require};

type Handle = *mut c_void;
type OnError = extern "C" fn(Handle, Handle, u64, Handle, c_int, Handle, Handle) -> c_int;

unsafe extern "C" {
    fn OTF2_Error_RegisterCallback(callback: OnError, data: Handle) -> Handle;
    fn OTF2_Error_GetDescription(code: c_int) -> *const c_char;
    fn OTF2_Reader_Open(anchor: *const c_char) -> Handle;
    fn OTF2_Reader_Close(reader: Handle) -> c_int;
    fn OTF2_Reader_SetSerialCollectiveCallbacks(reader: Handle) -> c_int;
    fn OTF2_Reader_SelectLocation(reader: Handle, location: u64) -> c_int;
    fn OTF2_Reader_OpenDefFiles(reader: Handle) -> c_int;
    fn OTF2_Reader_OpenEvtFiles(reader: Handle) -> c_int;
    fn OTF2_Reader_GetGlobalDefReader(reader: Handle) -> Handle;
    fn OTF2_Reader_GetDefReader(reader: Handle, location: u64) -> Handle;
    fn OTF2_Reader_GetEvtReader(reader: Handle, location: u64) -> Handle;
    fn OTF2_Reader_ReadAllGlobalDefinitions(reader: Handle, file: Handle, count: &mut u64) -> c_int;
    fn OTF2_Reader_ReadAllLocalDefinitions(reader: Handle, file: Handle, count: &mut u64) -> c_int;
    fn OTF2_Reader_ReadAllLocalEvents(reader: Handle, file: Handle, count: &mut u64) -> c_int;
    fn OTF2_Reader_RegisterGlobalDefCallbacks(reader: Handle, file: Handle, callbacks: Handle, data: Handle) -> c_int;
    fn OTF2_Reader_RegisterEvtCallbacks(reader: Handle, file: Handle, callbacks: Handle, data: Handle) -> c_int;
    fn OTF2_GlobalDefReaderCallbacks_New() -> Handle;
    fn OTF2_GlobalDefReaderCallbacks_Delete(callbacks: Handle);
    fn OTF2_EvtReaderCallbacks_New() -> Handle;
    fn OTF2_EvtReaderCallbacks_Delete(callbacks: Handle);
}

/// Numbers other than counts refer to other definitions.
pub enum Definition {
    Clock { ticks_per_second: u64 },
    String { id: u32, text: String },
    Location { id: u64, kind: u8, process: u32 },
    Region { id: u32, name: u32 },
    CallingContext { id: u32, region: u32 },
    Group { id: u32, kind: u8, paradigm: u8, flags: u32, members: Vec<u64> },
    Communicator { id: u32, groups: (u32, Option<u32>) },
    Window { id: u32, communicator: u32 },
    Dimension { id: u32, size: u32, is_periodic: bool },
    Topology { communicator: u32, dimensions: Vec<u32> },
}

#[derive(Clone, Copy)]
pub struct Message {
    pub peer: u32,
    pub on: u32,
    pub tag: u32,
    pub bytes: u64,
}

#[derive(Clone, Copy)]
pub struct Collective {
    pub operation: u8,
    pub on: u32,
    pub root: u32,
    pub sent: u64,
    pub received: u64,
}

/// An access has a number, by which its end is known.
#[derive(Clone, Copy)]
pub enum OneSided {
    Collective,
    Signal { group: u32, level: u32 },
    Lock { target: u32, is_exclusive: bool },
    Unlock { target: u32 },
    Access { target: u32, out: u64, back: u64, access: u64 },
    Done { access: u64 },
}

/// An `Option` is the request, if there is one. A receive or a collective that has one is its completion.
#[derive(Clone, Copy)]
pub enum Mpi {
    Send(Message, Option<u64>),
    Receive(Message, Option<u64>),
    Collective(Collective, Option<u64>),
    ReceivePosted(u64),
    CollectivePosted(u64),
    SendCompleted(u64),
    Cancelled(u64),
    OnWindow(u32, OneSided),
}

pub enum Event {
    Enter(u32),
    Leave(u32),
    EnterContext(u32),
    LeaveContext(u32),
    CollectiveBegins,
    Measurement { is_on: bool },
    Flush { until: u64 },
    Mpi(Mpi),
}

/// Takes the number of an event, its time and itself. A fault ends the reading.
pub type Visit<'a> = &'a mut dyn FnMut(u64, u64, Event) -> Result<(), Cause>;

/// Sets one callback for each definition, which adds it to the `Vec<Definition>` that is given as data.
macro_rules! on_definitions {
    ($callbacks:ident $(, $set:ident($($name:ident: $type:ty),*) => $definition:expr)*) => {$({
        unsafe extern "C" {
            fn $set(callbacks: Handle, callback: unsafe extern "C" fn(Handle $(, $type)*) -> c_int) -> c_int;
        }
        unsafe extern "C" fn callback(data: Handle $(, $name: $type)*) -> c_int {
            // SAFETY: `Reader::definitions` lends the list, and the library's pointers are valid during the call.
            unsafe { (*data.cast::<Vec<Definition>>()).push($definition) };
            0
        }
        $set($callbacks, callback);
    })*};
}

/// Sets one callback for each event, which calls the visitor that is given as data, beside a place for its fault.
macro_rules! on_events {
    ($callbacks:ident $(, $set:ident($($name:ident: $type:ty),*) => $event:expr)*) => {$({
        type Callback = unsafe extern "C" fn(u64, u64, u64, Handle, Handle $(, $type)*) -> c_int;
        unsafe extern "C" {
            fn $set(callbacks: Handle, callback: Callback) -> c_int;
        }
        unsafe extern "C" fn callback(_: u64, time: u64, number: u64, data: Handle, _: Handle $(, $name: $type)*) -> c_int {
            // SAFETY: `Reader::events` lends the pair while the library reads.
            let (visit, outcome) = unsafe { &mut *data.cast::<(Visit, Result<(), Cause>)>() };
            *outcome = visit(number, time, $event);
            outcome.is_err().into()
        }
        $set($callbacks, callback);
    })*};
}

/// Keeps the library from printing.
extern "C" fn silence(_: Handle, _: Handle, _: u64, _: Handle, code: c_int, _: Handle, _: Handle) -> c_int {
    code
}

fn status(code: c_int) -> Result<(), Cause> {
    if code == 0 {
        return Ok(());
    }
    // SAFETY: the library has a static text for any code.
    let description = unsafe { CStr::from_ptr(OTF2_Error_GetDescription(code)) };
    Err(cause!("the file is damaged; the OTF2 library says: {}", description.to_string_lossy()))
}

fn opened(handle: Handle) -> Result<Handle, Cause> {
    require(!handle.is_null(), "the file is damaged, or newer than the OTF2 library that reads it").map(|()| handle)
}

/// # Safety
///
/// Unless `count` is 0, `first` must point to that many items.
unsafe fn list<T: Clone>(first: *const T, count: u32) -> Vec<T> {
    // SAFETY: as the caller promises.
    if count == 0 { Vec::new() } else { unsafe { slice::from_raw_parts(first, count as usize) }.to_vec() }
}

/// An open archive. It reads either the global definitions, or the files of one location.
pub struct Reader(Handle);

impl Drop for Reader {
    fn drop(&mut self) {
        // SAFETY: the handle is open. This also closes its files.
        unsafe { OTF2_Reader_Close(self.0) };
    }
}

impl Reader {
    pub fn open(anchor: &Path) -> Result<Reader, Cause> {
        static SILENCE: Once = Once::new();
        let anchor = CString::new(anchor.as_os_str().as_bytes()).map_err(Cause::new)?;
        // SAFETY: the callback is set before any other use of the library, and the name is a C string.
        unsafe {
            SILENCE.call_once(|| _ = OTF2_Error_RegisterCallback(silence, ptr::null_mut()));
            let reader = Reader(opened(OTF2_Reader_Open(anchor.as_ptr()))?);
            status(OTF2_Reader_SetSerialCollectiveCallbacks(reader.0)).map(|()| reader)
        }
    }

    pub fn definitions(self) -> Result<Vec<Definition>, Cause> {
        use Definition::*;
        let mut all = Vec::<Definition>::new();
        // SAFETY: each callback has the first parameters of its C type. The library copies the set, and `all`
        // outlives the reading.
        unsafe {
            let file = opened(OTF2_Reader_GetGlobalDefReader(self.0))?;
            let callbacks = opened(OTF2_GlobalDefReaderCallbacks_New())?;
            on_definitions!(callbacks,
                OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(ticks_per_second: u64) => Clock { ticks_per_second },
                OTF2_GlobalDefReaderCallbacks_SetStringCallback(id: u32, text: *const c_char) =>
                    String { id, text: CStr::from_ptr(text).to_string_lossy().into() },
                OTF2_GlobalDefReaderCallbacks_SetLocationCallback(id: u64, _name: u32, kind: u8, _events: u64, process: u32) =>
                    Location { id, kind, process },
                OTF2_GlobalDefReaderCallbacks_SetRegionCallback(id: u32, name: u32) => Region { id, name },
                OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback(id: u32, region: u32) => CallingContext { id, region },
                OTF2_GlobalDefReaderCallbacks_SetGroupCallback(
                    id: u32, _name: u32, kind: u8, paradigm: u8, flags: u32, count: u32, members: *const u64
                ) => Group { id, kind, paradigm, flags, members: list(members, count) },
                OTF2_GlobalDefReaderCallbacks_SetCommCallback(id: u32, _name: u32, group: u32) =>
                    Communicator { id, groups: (group, None) },
                OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(id: u32, _name: u32, one: u32, other: u32) =>
                    Communicator { id, groups: (one, Some(other)) },
                OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(id: u32, _name: u32, communicator: u32) =>
                    Window { id, communicator },
                OTF2_GlobalDefReaderCallbacks_SetCartDimensionCallback(id: u32, _name: u32, size: u32, wraps: u8) =>
                    Dimension { id, size, is_periodic: wraps != 0 },
                OTF2_GlobalDefReaderCallbacks_SetCartTopologyCallback(
                    _id: u32, _name: u32, communicator: u32, count: u8, dimensions: *const u32
                ) => Topology { communicator, dimensions: list(dimensions, count.into()) }
            );
            let registered = OTF2_Reader_RegisterGlobalDefCallbacks(self.0, file, callbacks, (&raw mut all).cast());
            OTF2_GlobalDefReaderCallbacks_Delete(callbacks);
            status(registered)?;
            status(OTF2_Reader_ReadAllGlobalDefinitions(self.0, file, &mut 0))?;
        }
        Ok(all)
    }

    pub fn select(&mut self, location: u64) -> Result<(), Cause> {
        // SAFETY: the handle is open.
        status(unsafe { OTF2_Reader_SelectLocation(self.0, location) })
    }

    /// Reads the location's clock offsets and its maps to the global numbers, which the library applies to its events.
    pub fn load_tables(&mut self, location: u64) -> Result<(), Cause> {
        // SAFETY: the handles are open.
        unsafe {
            status(OTF2_Reader_OpenDefFiles(self.0))?;
            let file = opened(OTF2_Reader_GetDefReader(self.0, location))?;
            status(OTF2_Reader_ReadAllLocalDefinitions(self.0, file, &mut 0))
        }
    }

    pub fn events(self, location: u64, visit: Visit) -> Result<(), Cause> {
        fn on(window: u32, event: OneSided) -> Event {
            Event::Mpi(Mpi::OnWindow(window, event))
        }
        let mut data: (Visit, Result<(), Cause>) = (visit, Ok(()));
        // SAFETY: as in `definitions`.
        let code = unsafe {
            status(OTF2_Reader_OpenEvtFiles(self.0))?;
            let file = opened(OTF2_Reader_GetEvtReader(self.0, location))?;
            let callbacks = opened(OTF2_EvtReaderCallbacks_New())?;
            on_events!(callbacks,
                OTF2_EvtReaderCallbacks_SetEnterCallback(region: u32) => Event::Enter(region),
                OTF2_EvtReaderCallbacks_SetLeaveCallback(region: u32) => Event::Leave(region),
                OTF2_EvtReaderCallbacks_SetCallingContextEnterCallback(context: u32) => Event::EnterContext(context),
                OTF2_EvtReaderCallbacks_SetCallingContextLeaveCallback(context: u32) => Event::LeaveContext(context),
                OTF2_EvtReaderCallbacks_SetMeasurementOnOffCallback(mode: u8) => Event::Measurement { is_on: mode == 1 },
                OTF2_EvtReaderCallbacks_SetBufferFlushCallback(until: u64) => Event::Flush { until },
                OTF2_EvtReaderCallbacks_SetMpiSendCallback(peer: u32, on: u32, tag: u32, bytes: u64) =>
                    Event::Mpi(Mpi::Send(Message { peer, on, tag, bytes }, None)),
                OTF2_EvtReaderCallbacks_SetMpiIsendCallback(peer: u32, on: u32, tag: u32, bytes: u64, request: u64) =>
                    Event::Mpi(Mpi::Send(Message { peer, on, tag, bytes }, Some(request))),
                OTF2_EvtReaderCallbacks_SetMpiRecvCallback(peer: u32, on: u32, tag: u32, bytes: u64) =>
                    Event::Mpi(Mpi::Receive(Message { peer, on, tag, bytes }, None)),
                OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(peer: u32, on: u32, tag: u32, bytes: u64, request: u64) =>
                    Event::Mpi(Mpi::Receive(Message { peer, on, tag, bytes }, Some(request))),
                OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(request: u64) => Event::Mpi(Mpi::ReceivePosted(request)),
                OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(request: u64) => Event::Mpi(Mpi::SendCompleted(request)),
                OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(request: u64) => Event::Mpi(Mpi::Cancelled(request)),
                OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback() => Event::CollectiveBegins,
                OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(operation: u8, on: u32, root: u32, sent: u64, received: u64) =>
                    Event::Mpi(Mpi::Collective(Collective { operation, on, root, sent, received }, None)),
                OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(request: u64) =>
                    Event::Mpi(Mpi::CollectivePosted(request)),
                OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(
                    operation: u8, on: u32, root: u32, sent: u64, received: u64, request: u64
                ) => Event::Mpi(Mpi::Collective(Collective { operation, on, root, sent, received }, Some(request))),
                OTF2_EvtReaderCallbacks_SetRmaCollectiveEndCallback(_operation: u8, _level: u32, window: u32) =>
                    on(window, OneSided::Collective),
                OTF2_EvtReaderCallbacks_SetRmaGroupSyncCallback(level: u32, window: u32, group: u32) =>
                    on(window, OneSided::Signal { group, level }),
                OTF2_EvtReaderCallbacks_SetRmaRequestLockCallback(window: u32, target: u32, _lock: u64, kind: u8) =>
                    on(window, OneSided::Lock { target, is_exclusive: kind == 0 }),
                OTF2_EvtReaderCallbacks_SetRmaReleaseLockCallback(window: u32, target: u32) =>
                    on(window, OneSided::Unlock { target }),
                OTF2_EvtReaderCallbacks_SetRmaPutCallback(window: u32, target: u32, out: u64, access: u64) =>
                    on(window, OneSided::Access { target, out, back: 0, access }),
                OTF2_EvtReaderCallbacks_SetRmaGetCallback(window: u32, target: u32, back: u64, access: u64) =>
                    on(window, OneSided::Access { target, out: 0, back, access }),
                OTF2_EvtReaderCallbacks_SetRmaAtomicCallback(
                    window: u32, target: u32, _kind: u8, out: u64, back: u64, access: u64
                ) => on(window, OneSided::Access { target, out, back, access }),
                OTF2_EvtReaderCallbacks_SetRmaOpCompleteBlockingCallback(window: u32, access: u64) =>
                    on(window, OneSided::Done { access }),
                OTF2_EvtReaderCallbacks_SetRmaOpCompleteNonBlockingCallback(window: u32, access: u64) =>
                    on(window, OneSided::Done { access })
            );
            let registered = OTF2_Reader_RegisterEvtCallbacks(self.0, file, callbacks, (&raw mut data).cast());
            OTF2_EvtReaderCallbacks_Delete(callbacks);
            status(registered)?;
            OTF2_Reader_ReadAllLocalEvents(self.0, file, &mut 0)
        };
        data.1.and(status(code))
    }
}
