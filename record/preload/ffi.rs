//! The border to C: exported functions, the real ones behind them, and the pointers that both take.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use crate::{loader, problems};

unsafe extern "C" {
    pub safe fn lockf(file: c_int, operation: c_int, length: i64) -> c_int;
}

/// The address of MPI's own function `name`, which ends in a zero.
#[inline]
pub fn function(cache: &OnceLock<usize>, name: &str) -> usize {
    *cache.get_or_init(|| {
        let found = CStr::from_bytes_with_nul(name.as_bytes()).ok().and_then(loader::function);
        found.unwrap_or_else(|| problems::refuse_library())
    })
}

/// Memory that is only passed on.
pub type Buffer = usize;

/// A pointer argument of an MPI function.
///
/// It may be used only during that call, and only where the standard obliges the caller to have provided memory.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Pointer<T>(*mut T);

impl<T: Copy> Pointer<T> {
    /// To pass `values` to a real function.
    pub fn to(values: &mut [T]) -> Pointer<T> {
        Pointer(values.as_mut_ptr())
    }

    pub fn address(self, index: usize) -> usize {
        self.0.wrapping_add(index).addr()
    }

    pub fn offset(self, index: usize) -> Pointer<T> {
        Pointer(self.0.wrapping_add(index))
    }

    pub fn at(self, index: usize) -> T {
        // SAFETY: by the rule of this type, MPI itself reads or writes this element during the call.
        unsafe { self.0.add(index).read() }
    }

    pub fn set(self, value: T) {
        // SAFETY: by the rule of this type, MPI itself would write this element during the call.
        unsafe { self.0.write(value) }
    }

    /// The first `count` elements. None if the pointer is null: that error is for MPI to report.
    pub fn copied(self, count: c_int) -> Vec<T> {
        let count = if self.0.is_null() { 0 } else { count.max(0) as usize };
        (0..count).map(|index| self.at(index)).collect()
    }
}

impl Pointer<c_char> {
    pub fn text(self) -> String {
        // SAFETY: by the rule of this type, the real function reads it up to a zero.
        unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into_owned()
    }
}

/// Calls MPI's own function. The types must be those of its C declaration.
macro_rules! real {
    ($prefix:literal $name:ident $arguments:tt) => {
        real!(@named concat!("P", $prefix, stringify!($name), "\0"), $arguments)
    };
    (@named $name:expr, ($($argument:ident: $type:ty),*)) => {{
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let address = $crate::ffi::function(&ADDRESS, $name);
        type Function = extern "C" fn($($type),*) -> std::ffi::c_int;
        #[allow(unsafe_code)]
        // SAFETY: the address is that of the function of this name, whose signature the standard fixes.
        let function = unsafe { std::mem::transmute::<usize, Function>(address) };
        function($($argument),*)
    }};
}

/// Exports `MPI_X`, and `PMPI_X` too: that is what the Fortran bindings and other profilers call.
macro_rules! export {
    ($prefix:literal $name:ident($($argument:ident: $type:ty),*) => $body:expr) => {
        // The names are MPI's, and taking them over with the same signatures is the purpose of this library.
        #[allow(unsafe_code, clippy::too_many_arguments)]
        const _: () = {
            // One exported function must not call the other, which a further profiler may have replaced.
            #[inline(never)]
            fn both($($argument: $type),*) -> std::ffi::c_int {
                $body
            }
            #[unsafe(export_name = concat!($prefix, stringify!($name)))]
            extern "C" fn plain($($argument: $type),*) -> std::ffi::c_int {
                both($($argument),*)
            }
            #[unsafe(export_name = concat!("P", $prefix, stringify!($name)))]
            extern "C" fn profiled($($argument: $type),*) -> std::ffi::c_int {
                both($($argument),*)
            }
        };
    };
}
