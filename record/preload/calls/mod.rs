//! The functions of MPI that are taken over. Those that are left out do not communicate.

/// Exports functions whose bodies get a `Call` and the real function, and return its result.
macro_rules! intercept {
    ($($name:ident($($argument:ident: $type:ty),*) => |$call:ident, $real:ident| $body:expr;)*) => {$(
        export!("MPI_" $name($($argument: $type),*) => {
            let $real = |$($argument: $type),*| real!("MPI_" $name($($argument: $type),*));
            match $crate::session::Call::enter(concat!("MPI_", stringify!($name))) {
                Some($call) => $body,
                None => $real($($argument),*),
            }
        });
    )*};
}

/// Exports functions that run unchanged, and whose bodies then note them in the `Session`.
macro_rules! observe {
    ($($name:ident($($argument:ident: $type:ty),*) => |$session:ident| $body:expr;)*) => {
        intercept! {$(
            $name($($argument: $type),*) => |call, real| call.leave(real($($argument),*), |$session| $body);
        )*}
    };
}

#[macro_use]
mod unmodelled;

mod collectives;
mod completion;
mod constructors;
mod failures;
mod large_counts;
mod lifetime;
mod point_to_point;
mod probes;

use crate::abi::{STATUS_IGNORE, Status};
use crate::ffi::Pointer;

/// The program's statuses, or `own` if it ignores them: the recording needs the outcome either way.
fn statuses_or(own: &mut [Status], given: Pointer<Status>) -> Pointer<Status> {
    if given.address(0) == STATUS_IGNORE { Pointer::to(own) } else { given }
}
