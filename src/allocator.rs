//! The allocator, and how it is kept from holding memory and addresses that a run needs.

use std::os::unix::process::CommandExt;
use std::process::Command;

use pdes_core::driver::address_limits;

/// It backs the heap with huge pages, and frees across threads without a lock.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// These make mimalloc reserve addresses in small pieces, and unmap a large block when it is freed.
const SPARING: [(&str, &str); 2] = [("MIMALLOC_ARENA_RESERVE", "32MiB"), ("MIMALLOC_ARENA_MAX_OBJECT_SIZE", "4MiB")];

// SAFETY: this is the function as mimalloc.h declares it, and any thread may call it at any time.
#[allow(unsafe_code, reason = "the allocator's crate does not offer this function")]
unsafe extern "C" {
    safe fn mi_collect(force: bool);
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
