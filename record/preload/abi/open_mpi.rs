//! Open MPI.

use std::ffi::{CStr, c_int};

use crate::loader;
use crate::problems::refuse_library;

/// Every handle is an address.
pub type Handle = usize;

pub const ANY_SOURCE: c_int = -1;
pub const ANY_TAG: c_int = -1;
pub const PROC_NULL: c_int = -2;
pub const IN_PLACE: usize = 1;
pub const STATUS_IGNORE: usize = 0;
pub const COMM_TYPE_SHARED: c_int = 0;
pub const CART: c_int = 1;
pub const GRAPH: c_int = 2;
pub const LOCK_EXCLUSIVE: c_int = 1;
pub const MODE_NOCHECK: c_int = 1;

pub const COMM_WORLD: &CStr = c"ompi_mpi_comm_world";
pub const COMM_SELF: &CStr = c"ompi_mpi_comm_self";
pub const COMM_NULL: &CStr = c"ompi_mpi_comm_null";
pub const INFO_NULL: &CStr = c"ompi_mpi_info_null";
pub const NO_OP: &CStr = c"ompi_mpi_op_no_op";
pub const PACKED: &CStr = c"ompi_mpi_packed";

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Status {
    pub source: c_int,
    pub tag: c_int,
    error: c_int,
    cancelled: c_int,
    bytes: usize,
}

impl Status {
    pub fn is_cancelled(&self) -> bool {
        self.cancelled != 0
    }

    pub fn bytes(&self) -> u64 {
        self.bytes as u64
    }
}

/// The handle of a predefined object. In Open MPI it is the address of a symbol.
pub fn predefined(symbol: &CStr) -> Handle {
    loader::object(symbol).unwrap_or_else(|| refuse_library())
}
