//! The allocator, and how it is kept from holding memory and addresses that a run needs.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_void;
use std::os::unix::process::CommandExt;
use std::process::Command;

use mimalloc::MiMalloc;
use pdes_core::driver::address_limits;

/// It backs the heap with huge pages, and frees across threads without a lock.
#[global_allocator]
static ALLOCATOR: Unpadded = Unpadded;

/// [`MiMalloc`] asks for an alignment with every block. mimalloc may then add that to the size, which puts a block that
/// fitted one of its classes exactly into the next, up to a quarter larger.
struct Unpadded;

// SAFETY: every block is mimalloc's, whose functions take one another's blocks. `mi_malloc` aligns to at least a word.
#[allow(unsafe_code, reason = "an allocator cannot be written without it")]
unsafe impl GlobalAlloc for Unpadded {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() <= align_of::<usize>() {
            mi_malloc(layout.size()).cast()
        } else {
            // SAFETY: the caller's promises are passed on.
            unsafe { MiMalloc.alloc(layout) }
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { MiMalloc.alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { MiMalloc.realloc(block, layout, size) }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

/// These make mimalloc reserve addresses in small pieces, and unmap a large block when it is freed.
const SPARING: [(&str, &str); 2] = [("MIMALLOC_ARENA_RESERVE", "32MiB"), ("MIMALLOC_ARENA_MAX_OBJECT_SIZE", "4MiB")];

// SAFETY: these are the functions as mimalloc.h declares them, and any thread may call them at any time.
#[allow(unsafe_code, reason = "the allocator's crate does not offer these functions")]
unsafe extern "C" {
    safe fn mi_collect(force: bool);
    safe fn mi_malloc(size: usize) -> *mut c_void;
}

/// Returns freed memory to the system now, which the allocator would put off for seconds.
pub fn give_back() {
    mi_collect(true);
}

/// By default the allocator reserves a gibibyte of addresses at a time, which hides how near a limit on them is. It
/// reads its settings before the program starts, so under such a limit the program starts again with other ones.
pub fn fit_to_address_limit() {
    if address_limits() == [None; 2] || std::env::var_os(SPARING[0].0).is_some() {
        return;
    }
    let (Ok(program), mut words) = (std::env::current_exe(), std::env::args_os()) else { return };
    // If this fails, the run can still go on. It only stops earlier for want of addresses.
    _ = Command::new(program).arg0(words.next().unwrap_or_default()).args(words).envs(SPARING).exec();
}
