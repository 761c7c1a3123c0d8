//! Open MPI.

use std::ffi::c_int;

use crate::ffi;
use crate::protocol::Mpi;

pub const MPI: Mpi = Mpi::OpenMpi;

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
    Some([ffi::object(c"ompi_mpi_comm_world")?, ffi::object(c"ompi_mpi_comm_null")?])
}

/// `MPI_COMM_SELF`.
pub fn alone() -> Handle {
    ffi::object(c"ompi_mpi_comm_self").unwrap_or_else(|| crate::job::refuse_library())
}

/// `MPI_INFO_NULL`.
pub fn no_info() -> Handle {
    ffi::object(c"ompi_mpi_info_null").unwrap_or_else(|| crate::job::refuse_library())
}

/// `MPI_PACKED`.
pub fn packed() -> Handle {
    ffi::object(c"ompi_mpi_packed").unwrap_or_else(|| crate::job::refuse_library())
}
