//! The functions of MPI that this library replaces. Those that are left out do not communicate.

/// Exports functions. While the rank is recorded, a body gets the `Call` and MPI's own function, and gives its result.
/// The entries may follow the prefix and the suffix of their names.
macro_rules! intercept {
    (
        $prefix:literal $suffix:literal:
        $($name:ident($($argument:ident: $type:ty),*) => |$call:ident, $real:ident| $body:expr;)*
    ) => {$(
        export!(@named concat!($prefix, stringify!($name), $suffix), ($($argument: $type),*) => {
            let $real = |$($argument: $type),*| {
                real!(@named concat!("P", $prefix, stringify!($name), $suffix), ($($argument),*))
            };
            match $crate::recorder::Call::enter(concat!($prefix, stringify!($name), $suffix)) {
                Some($call) => $body,
                None => $real($($argument),*),
            }
        });
    )*};
    ($name:ident $($rest:tt)*) => { intercept! { "MPI_" "": $name $($rest)* } };
}

/// Exports functions that run unchanged, and whose bodies then write them with the `Recorder`.
macro_rules! observe {
    (
        $($prefix:literal $suffix:literal:)?
        $($name:ident($($argument:ident: $type:ty),*) => |$recorder:ident| $body:expr;)*
    ) => {
        intercept! { $($prefix $suffix:)? $(
            $name($($argument: $type),*) => |call, real| call.leave(real($($argument),*), |$recorder| $body);
        )*}
    };
}

/// Exports the entries of one of the macros above twice: with `Count` as an `int`, and in MPI 4's form for large counts.
macro_rules! counted {
    ($($prefix:literal too:)? $export:ident! $entries:tt) => {
        counted!(@as std::ffi::c_int, $export "MPI_" "" $entries);
        counted!(@as i64, $export "MPI_" "_c" $entries);
        $(counted!(@as std::ffi::c_int, $export $prefix "" $entries);)?
    };
    (@as $count:ty, $export:ident $prefix:literal $suffix:literal { $($entries:tt)* }) => {
        #[allow(clippy::useless_conversion, reason = "the other form needs it")]
        const _: () = {
            type Count = $count;
            $export! { $prefix $suffix: $($entries)* }
        };
    };
}

#[macro_use]
mod forms;

mod answers;
mod collectives;
mod completion;
mod constructors;
mod failures;
mod files;
mod in_steps;
mod lifetime;
mod neighbors;
mod point_to_point;
mod probes;
mod surroundings;
mod unmodelled;
mod windows;

use crate::abi::{STATUS_IGNORE, Status};
use crate::ffi::Pointer;

/// The program's statuses, or `own` if it ignores them: the recording needs the outcome either way.
fn statuses_or(own: &mut [Status], given: Pointer<Status>) -> Pointer<Status> {
    if given.address(0) == STATUS_IGNORE { Pointer::to(own) } else { given }
}
