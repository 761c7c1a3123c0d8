//! MPICH, since version 3.1.

use std::ffi::c_int;

/// Every handle is an integer with its kind in the high bits.
pub type Handle = u32;

pub const ANY_SOURCE: c_int = -2;
pub const ANY_TAG: c_int = -1;
pub const PROC_NULL: c_int = -1;
pub const IN_PLACE: usize = usize::MAX;
pub const STATUS_IGNORE: usize = 1;
pub const COMM_TYPE_SHARED: c_int = 1;
pub const CART: c_int = 2;
pub const GRAPH: c_int = 1;
pub const LOCK_EXCLUSIVE: c_int = 234;
pub const MODE_NOCHECK: c_int = 1024;

pub const COMM_WORLD: Handle = 0x4400_0000;
pub const COMM_SELF: Handle = 0x4400_0001;
pub const COMM_NULL: Handle = 0x0400_0000;
pub const INFO_NULL: Handle = 0x1c00_0000;
pub const NO_OP: Handle = 0x5800_000e;
pub const PACKED: Handle = 0x4c00_010f;

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Status {
    low_bytes: u32,
    /// The lowest bit is set if the request was cancelled.
    high_bytes_and_cancelled: u32,
    pub source: c_int,
    pub tag: c_int,
    error: c_int,
}

impl Status {
    pub fn is_cancelled(&self) -> bool {
        self.high_bytes_and_cancelled & 1 != 0
    }

    pub fn bytes(&self) -> u64 {
        u64::from(self.high_bytes_and_cancelled >> 1) << 32 | u64::from(self.low_bytes)
    }
}

/// The handle of a predefined object. In MPICH it is a constant.
pub fn predefined(handle: Handle) -> Handle {
    handle
}

#[cfg(test)]
mod tests {
    use super::Status;

    #[test]
    fn a_size_over_4_gib_is_no_cancellation() {
        let status = Status { low_bytes: 1 << 31, high_bytes_and_cancelled: 2, ..Status::default() };
        assert_eq!((status.bytes(), status.is_cancelled()), (6 << 30, false));
    }
}
