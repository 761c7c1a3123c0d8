//! How much of its traces a process holds in memory.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use units::Bytes;

pub(super) const VARIABLE: &str = "PDES_SIM_TRACE_MEMORY";
const DEFAULT: usize = 8 << 20;
/// Fewer bytes than this stay in memory and do not count, since a window on them would be as large.
pub(crate) const SMALL: usize = 2 << 10;
/// One list may have the budget divided by this, since it exists twice while it grows, and other threads have theirs.
const PART_OF_ONE: usize = 4;

pub(super) static BUDGET: LazyLock<Result<usize, units::Error>> = LazyLock::new(|| {
    let text = std::env::var_os(VARIABLE).filter(|text| !text.is_empty());
    text.map_or(Ok(DEFAULT), |text| Bytes::parse_lenient(&text.to_string_lossy()).map(|bytes| bytes.0 as usize))
});
static HELD: AtomicUsize = AtomicUsize::new(0);

fn budget() -> usize {
    *BUDGET.as_ref().unwrap_or(&DEFAULT)
}

/// The most bytes that one list may have in memory.
pub(super) fn most_for_one() -> usize {
    budget() / PART_OF_ONE
}

/// Some bytes of the budget, until it is dropped.
#[derive(Debug, Default)]
pub(crate) struct Claim(usize);

impl Claim {
    /// Whether its holder may now have so many `bytes` in memory.
    pub(super) fn grow_to(&mut self, bytes: usize) -> bool {
        if bytes < SMALL {
            return true;
        }
        let more = bytes.saturating_sub(self.0);
        let with_more = |held: usize| Some(held + more).filter(|&held| held <= budget());
        let is_granted = bytes <= most_for_one() && HELD.fetch_update(Relaxed, Relaxed, with_more).is_ok();
        self.0 += if is_granted { more } else { 0 };
        is_granted
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.0 > 0 {
            HELD.fetch_sub(self.0, Relaxed);
        }
    }
}
