//! A hash of what a loop of the program could count in: its registers, its stack and its global variables.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use crate::call_site;

/// Those that a call must preserve, by their numbers in DWARF.
const REGISTERS: &[c_int] = if cfg!(target_arch = "x86_64") {
    &[3, 6, 12, 13, 14, 15]
} else if cfg!(target_arch = "aarch64") {
    &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29]
} else {
    &[]
};
const PT_LOAD: u32 = 1;
const PF_W: u32 = 2;

/// The start of the loader's `struct dl_phdr_info`.
#[repr(C)]
struct Module {
    bias: usize,
    path: usize,
    segments: *const Segment,
    count: u16,
}

/// `Elf64_Phdr`.
#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: usize,
    address: usize,
    physical: usize,
    stored: usize,
    size: usize,
    alignment: usize,
}

#[derive(Default)]
struct Walk {
    hasher: DefaultHasher,
    /// The return address into the program, once the walk has come to it.
    caller: Option<usize>,
    stack: Range<usize>,
    modules: usize,
}

#[allow(improper_ctypes, reason = "both only pass the address of the walk on")]
unsafe extern "C" {
    safe fn _Unwind_Backtrace(visit: extern "C" fn(usize, &mut Walk) -> c_int, walk: &mut Walk) -> c_int;
    fn _Unwind_GetIP(frame: usize) -> usize;
    fn _Unwind_GetCFA(frame: usize) -> usize;
    fn _Unwind_GetGR(frame: usize, register: c_int) -> usize;
}

impl Walk {
    /// # Safety
    ///
    /// The memory must be mapped.
    unsafe fn add(&mut self, memory: Range<usize>) {
        for word in (memory.start.next_multiple_of(8)..memory.end & !7).step_by(8) {
            // SAFETY: the word is aligned, and lies in the range. Another thread may write it, so the read is volatile.
            self.hasher.write_usize(unsafe { std::ptr::with_exposed_provenance::<usize>(word).read_volatile() });
        }
    }
}

extern "C" fn visit_frame(frame: usize, walk: &mut Walk) -> c_int {
    // SAFETY: the unwinder has given this frame, and knows where each of the registers that calls preserve is kept.
    unsafe {
        let (address, stack) = (_Unwind_GetIP(frame), _Unwind_GetCFA(frame));
        if walk.caller.is_none() && address != 0 && call_site::is_of_program(address) {
            (walk.caller, walk.stack.start) = (Some(address), stack);
            REGISTERS.iter().for_each(|&register| walk.hasher.write_usize(_Unwind_GetGR(frame, register)));
        }
        walk.stack.end = walk.stack.end.max(stack);
    }
    0
}

/// Adds the variables of the main program, which comes first, and those of the library that makes the call.
extern "C" fn visit_module(module: &Module, _: usize, walk: &mut Walk) -> c_int {
    // SAFETY: the loader gives so many segments.
    let segments = unsafe { std::slice::from_raw_parts(module.segments, module.count.into()) };
    let loaded = segments.iter().filter(|segment| segment.kind == PT_LOAD);
    let range = |segment: &Segment| module.bias + segment.address..module.bias + segment.address + segment.size;
    if walk.modules == 0 || loaded.clone().any(|segment| walk.caller.is_some_and(|it| range(segment).contains(&it))) {
        // SAFETY: the loader has mapped them, and unloads nothing while it lists the modules.
        loaded.filter(|segment| segment.flags & PF_W != 0).for_each(|segment| unsafe { walk.add(range(segment)) });
    }
    walk.modules += 1;
    0
}

/// `None` if the program's frames cannot be found.
pub fn state() -> Option<u64> {
    #[allow(improper_ctypes, clashing_extern_declarations, reason = "it only passes the address of the walk on")]
    unsafe extern "C" {
        safe fn dl_iterate_phdr(visit: extern "C" fn(&Module, usize, &mut Walk) -> c_int, walk: &mut Walk) -> c_int;
    }
    let mut walk = Walk::default();
    _Unwind_Backtrace(visit_frame, &mut walk);
    walk.caller.filter(|_| !REGISTERS.is_empty() && !walk.stack.is_empty())?;
    // SAFETY: the range lies between two frames of this thread's stack.
    unsafe { walk.add(walk.stack.clone()) };
    dl_iterate_phdr(visit_module, &mut walk);
    Some(walk.hasher.finish())
}
