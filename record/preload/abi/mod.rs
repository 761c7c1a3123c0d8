//! The binary interface of an MPI. No other module knows a handle's type, a constant or the layout of a status, so
//! each MPI is one module here, and one build of the library.

#[cfg_attr(not(mpich), allow(dead_code, reason = "compiled for the lints and tests"))]
mod mpich;
#[cfg(not(mpich))]
mod open_mpi;

#[cfg(mpich)]
pub use mpich::*;
#[cfg(not(mpich))]
pub use open_mpi::*;

pub type Comm = Handle;
pub type Datatype = Handle;
pub type Errhandler = Handle;
pub type Group = Handle;
pub type Info = Handle;
pub type Message = Handle;
pub type Op = Handle;
pub type Request = Handle;
pub type Session = Handle;
pub type Win = Handle;

pub const SUCCESS: std::ffi::c_int = 0;
pub const UNDEFINED: std::ffi::c_int = -32766;
pub const THREAD_MULTIPLE: std::ffi::c_int = 3;
