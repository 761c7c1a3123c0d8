//! Open MPI.

use std::ffi::c_int;

use crate::loader;
use crate::problems::refuse_library;

/// Every handle is an address.
pub type Handle = usize;

pub const ANY_SOURCE: c_int = -1;
pub const ANY_TAG: c_int = -1;
pub const PROC_NULL: c_int = -2;
pub const IN_PLACE: usize = 1;
pub const STATUS_IGNORE: usize = 0;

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

/// The world and the null communicator.
pub fn communicators() -> Option<[Handle; 2]> {
    Some([loader::object(c"ompi_mpi_comm_world")?, loader::object(c"ompi_mpi_comm_null")?])
}

/// `MPI_COMM_SELF`.
pub fn alone() -> Handle {
    loader::object(c"ompi_mpi_comm_self").unwrap_or_else(|| refuse_library())
}

/// `MPI_INFO_NULL`.
pub fn no_info() -> Handle {
    loader::object(c"ompi_mpi_info_null").unwrap_or_else(|| refuse_library())
}

/// `MPI_PACKED`.
pub fn packed() -> Handle {
    loader::object(c"ompi_mpi_packed").unwrap_or_else(|| refuse_library())
}
