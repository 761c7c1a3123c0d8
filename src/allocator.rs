//! The allocator, and how it is kept from holding memory and addresses that a run needs.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::ops::RangeInclusive;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use mimalloc::MiMalloc;
use pdes_core::driver::address_limits;

/// It backs the heap with huge pages, and frees across threads without a lock.
#[global_allocator]
static ALLOCATOR: Sparing = Sparing;

/// mimalloc gives each class of these sizes 4 MiB in each thread, of which a huge page makes 2 MiB resident at the first
/// touch. A few growing lists pass through all the classes. So such blocks are the system's until there are many.
const MIDDLING: RangeInclusive<usize> = 84 << 10..=512 << 10;
/// The bytes that the system's allocator may still give.
static SYSTEM_ROOM: AtomicUsize = AtomicUsize::new(8 << 20);

struct Sparing;

/// # Safety
/// As for [`GlobalAlloc::alloc`].
#[cold]
#[allow(unsafe_code, reason = "an allocator cannot be written without it")]
unsafe fn alloc_middling(layout: Layout) -> *mut u8 {
    let has_room = SYSTEM_ROOM.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(layout.size())).is_ok();
    // SAFETY: the caller's promises are passed on.
    unsafe { if has_room { System.alloc(layout) } else { MiMalloc.alloc(layout) } }
}

#[inline]
fn is_the_systems(block: *mut u8, layout: Layout) -> bool {
    MIDDLING.contains(&layout.size()) && !mi_is_in_heap_region(block.cast())
}

// SAFETY: each block goes back to the allocator that gave it, and mimalloc's functions take one another's blocks.
// `mi_malloc` aligns to at least a word.
#[allow(unsafe_code, reason = "an allocator cannot be written without it")]
unsafe impl GlobalAlloc for Sparing {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if MIDDLING.contains(&layout.size()) {
            // SAFETY: the caller's promises are passed on.
            unsafe { alloc_middling(layout) }
        } else if layout.align() <= align_of::<usize>() {
            // `MiMalloc` asks for an alignment with every block. mimalloc may then add that to the size, which puts a
            // block that fitted one of its classes exactly into the next, up to a quarter larger.
            mi_malloc(layout.size()).cast()
        } else {
            // SAFETY: as above.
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
        if !MIDDLING.contains(&size) && !is_the_systems(block, layout) {
            // SAFETY: as above.
            return unsafe { MiMalloc.realloc(block, layout, size) };
        }
        // SAFETY: the caller promises that the new layout is valid. The blocks are distinct, and both hold what is copied.
        unsafe {
            let new = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !new.is_null() {
                new.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            new
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if is_the_systems(block, layout) {
            SYSTEM_ROOM.fetch_add(layout.size(), Relaxed);
            // SAFETY: the caller's promises are passed on.
            unsafe { System.dealloc(block, layout) }
        } else {
            // SAFETY: as above.
            unsafe { MiMalloc.dealloc(block, layout) }
        }
    }
}

/// These make mimalloc reserve addresses in small pieces, and unmap a large block when it is freed.
const SMALL_RESERVES: [(&str, &str); 2] =
    [("MIMALLOC_ARENA_RESERVE", "32MiB"), ("MIMALLOC_ARENA_MAX_OBJECT_SIZE", "4MiB")];

// SAFETY: these are the functions as mimalloc.h declares them, and any thread may call them at any time.
#[allow(unsafe_code, reason = "the allocator's crate does not offer these functions")]
unsafe extern "C" {
    safe fn mi_collect(force: bool);
    safe fn mi_is_in_heap_region(address: *const c_void) -> bool;
    safe fn mi_malloc(size: usize) -> *mut c_void;
}

/// Returns freed memory to the system now, which the allocator would put off for seconds.
pub fn give_back() {
    mi_collect(true);
}

/// By default the allocator reserves a gibibyte of addresses at a time, which hides how near a limit on them is. It
/// reads its settings before the program starts, so under such a limit the program starts again with other ones.
pub fn fit_to_address_limit() {
    if address_limits() == [None; 2] {
        return;
    }
    // The system's allocator would reserve 64 MiB for each thread.
    SYSTEM_ROOM.store(0, Relaxed);
    if std::env::var_os(SMALL_RESERVES[0].0).is_some() {
        return;
    }
    let (Ok(program), mut words) = (std::env::current_exe(), std::env::args_os()) else { return };
    // If this fails, the run can still go on. It only stops earlier for want of addresses.
    _ = Command::new(program).arg0(words.next().unwrap_or_default()).args(words).envs(SMALL_RESERVES).exec();
}
