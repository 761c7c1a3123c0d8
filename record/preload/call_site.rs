//! Where in the program the present call comes from.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::env;
use std::ffi::{CStr, c_char, c_int};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Mutex;

const FRAMES: usize = 32;
const RTLD_DL_LINKMAP: c_int = 2;
/// How the file names of this library, and of MPI and its bindings, start.
const NOT_THE_PROGRAM: [&str; 2] = ["libpdes-record", crate::loader::LIBRARY_PREFIX];

/// The start of the loader's `struct link_map`.
#[repr(C)]
struct Module {
    bias: usize,
    path: *const c_char,
}

unsafe extern "C" {
    fn backtrace(addresses: *mut usize, room: c_int) -> c_int;
    fn dladdr1(address: usize, symbol: *mut [usize; 4], module: *mut *const Module, what: c_int) -> c_int;
}

/// An address within a program or a library, and that file. Unlike the address in memory, it is the same in every run.
type Frame = (usize, String);

/// The frames that have been looked up, since the loader searches all symbols for each.
static KNOWN: Mutex<BTreeMap<usize, Option<Frame>>> = Mutex::new(BTreeMap::new());

fn frame(address: usize) -> Option<Frame> {
    let mut module = std::ptr::null();
    // SAFETY: both results have room. A module that is on the stack stays loaded, and its path ends in a zero.
    let (bias, path) = unsafe {
        dladdr1(address, &mut [0; 4], &mut module, RTLD_DL_LINKMAP);
        let module = module.as_ref()?;
        (module.bias, CStr::from_ptr(module.path).to_string_lossy())
    };
    let name = path.rsplit('/').next()?;
    let path = match name {
        "" => env::current_exe().ok()?.display().to_string(),
        _ if NOT_THE_PROGRAM.iter().any(|start| name.starts_with(start)) => return None,
        _ => path.to_string(),
    };
    // A return address can belong to the line after the call.
    Some((address - bias - 1, path.replace('\n', " ")))
}

/// Whether a return address lies in the program, and neither in MPI nor in this library.
pub fn is_of_program(address: usize) -> bool {
    KNOWN.lock().unwrap().entry(address).or_insert_with(|| frame(address)).is_some()
}

/// The site of the present call, in the form that follows [`AT`](crate::protocol::steering::AT).
pub fn here() -> String {
    let mut addresses = [0; FRAMES];
    // SAFETY: it writes no more addresses than there is room for.
    let depth = unsafe { backtrace(addresses.as_mut_ptr(), FRAMES as c_int) } as usize;
    let mut known = KNOWN.lock().unwrap();
    let frames = addresses[..depth].iter().filter_map(|&at| known.entry(at).or_insert_with(|| frame(at)).clone());
    let (frames, mut stack): (Vec<_>, _) = (frames.collect(), DefaultHasher::new());
    frames.hash(&mut stack);
    let (address, file) = frames.into_iter().next().unwrap_or_default();
    format!("{} {address} {file}", stack.finish())
}
