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

use crate::loader::{MPI, loaded};

pub type Comm = Handle;
pub type Datatype = Handle;
pub type Errhandler = Handle;
pub type Group = Handle;
pub type Info = Handle;
pub type Message = Handle;
pub type Op = Handle;
pub type Request = Handle;
pub type SessionHandle = Handle;

pub const SUCCESS: std::ffi::c_int = 0;

#[derive(Clone, Copy)]
pub struct Predefined {
    pub world: Comm,
    pub no_comm: Comm,
}

impl Predefined {
    /// `None` if the process has another MPI. It calls no function of MPI.
    pub fn find() -> Option<Predefined> {
        let [world, no_comm] = communicators().filter(|_| loaded() == Some(MPI))?;
        Some(Predefined { world, no_comm })
    }
}
