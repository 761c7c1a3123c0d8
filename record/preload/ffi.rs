//! The interface to C: how a function is exported, how MPI's own is called, and the pointers that both take.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;

use crate::{loader, problems};

unsafe extern "C" {
    pub safe fn lockf(file: c_int, operation: c_int, length: i64) -> c_int;
}

/// The address of MPI's own function `name`. The name ends in a zero byte.
#[inline]
pub fn function(cache: &OnceLock<usize>, name: &str) -> usize {
    *cache.get_or_init(|| {
        let found = CStr::from_bytes_with_nul(name.as_bytes()).ok().and_then(loader::function);
        found.unwrap_or_else(|| problems::refuse_library())
    })
}

/// The address of memory that this library passes on to MPI and never reads.
pub type Buffer = usize;

/// A pointer argument of an MPI function.
///
/// It may be used only during that call, and only where the standard obliges the caller to have provided memory.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Pointer<T>(*mut T);

// SAFETY: by the rule of this type, the memory is there throughout the call, whichever thread looks at it.
unsafe impl<T: Send> Send for Pointer<T> {}

impl<T: Copy> Pointer<T> {
    /// A pointer with which to pass `values` to one of MPI's own functions.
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

    /// A copy of the first `count` elements. It is empty if the pointer is null: that error is for MPI to report.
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

/// Stands for the type of an expression, which the compiler infers.
macro_rules! type_of {
    ($argument:expr) => {
        _
    };
}

/// Calls MPI's own function: `real!(Barrier(comm))` calls `PMPI_Barrier`. Nothing checks the arguments, so each must
/// have the type of the C declaration: a `c_int`, a handle, or a pointer or reference to one value.
macro_rules! real {
    ($name:ident $arguments:tt) => {
        real!(@named concat!("PMPI_", stringify!($name)), $arguments)
    };
    (@named $name:expr, ($($argument:expr),*)) => {{
        use std::mem::transmute;
        static ADDRESS: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
        let address = $crate::ffi::function(&ADDRESS, concat!($name, "\0"));
        #[allow(unsafe_code)]
        // SAFETY: the address is that of the function of this name, whose signature the standard fixes.
        let function: extern "C" fn($(type_of!($argument)),*) -> std::ffi::c_int = unsafe { transmute(address) };
        function($($argument),*)
    }};
}

/// Exports `MPI_X`, and `PMPI_X` too: that is what the Fortran bindings and other profilers call.
macro_rules! export {
    ($name:ident $arguments:tt => $body:expr) => {
        export!(@named concat!("MPI_", stringify!($name)), $arguments => $body);
    };
    (@named $name:expr, ($($argument:ident: $type:ty),*) => $body:expr) => {
        // The names are MPI's, and taking them over with the same signatures is the purpose of this library.
        #[allow(unsafe_code, clippy::too_many_arguments)]
        const _: () = {
            // One exported function must not call the other, which a further profiler may have replaced.
            #[inline(never)]
            fn both($($argument: $type),*) -> std::ffi::c_int {
                $body
            }
            #[unsafe(export_name = $name)]
            extern "C" fn plain($($argument: $type),*) -> std::ffi::c_int {
                both($($argument),*)
            }
            #[unsafe(export_name = concat!("P", $name))]
            extern "C" fn profiled($($argument: $type),*) -> std::ffi::c_int {
                both($($argument),*)
            }
        };
    };
}
