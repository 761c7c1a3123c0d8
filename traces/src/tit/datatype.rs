//! SimGrid's datatype codes, and counts of them in bytes.

use crate::Options;
use crate::error::{Cause, cause};

/// What the tracer writes for every derived type.
pub(super) const DERIVED: i64 = -1;

/// The size in bytes of a predefined type on x86-64, as SimGrid has it.
#[inline(always)]
pub(super) fn predefined(code: i64) -> Option<u32> {
    Some(match code {
        55 | 56 => 0,
        2 | 6 | 8 | 9 | 16 | 17 | 21 | 51 | 57 => 1,
        3 | 10 | 18 | 22 | 46 => 2,
        1 | 5 | 11 | 15 | 19 | 23 | 38 | 39 | 45 | 47 => 4,
        0 | 4 | 7 | 12 | 13 | 20 | 24 | 25 | 28..=30 | 33..=35 | 40 | 42 | 48 | 52 | 58 | 59 => 8,
        14 | 26 | 31 | 32 | 36 | 37 | 41 | 43 | 44 | 49 | 53 => 16,
        27 | 50 | 54 => 32,
        _ => return None,
    })
}

/// The size of type `code`. That of a derived type is only asked for if it `matters`.
#[inline(always)]
pub(super) fn size(code: i64, matters: bool, options: &Options) -> Result<u32, Cause> {
    match (predefined(code), options.derived_type_bytes) {
        (Some(bytes), _) => Ok(bytes),
        _ if code != DERIVED => Err(cause!("unknown datatype {code}")),
        (_, Some(bytes)) => Ok(bytes),
        _ if !matters => Ok(0),
        _ => Err("datatype -1 is a derived type, whose size the tracer does not record; \
                  state it with --derived-type-size BYTES"
            .into()),
    }
}

/// A count written as a float, without its fraction.
pub(super) fn count(value: f64) -> Result<u64, Cause> {
    if value < 0.0 {
        Err(cause!("the count {value} is negative"))
    } else if value >= u64::MAX as f64 {
        Err(cause!("the count {value:e} overflows 64 bits"))
    } else {
        Ok(value as u64)
    }
}

#[inline(always)]
pub(super) fn bytes(count: u64, element: u32) -> Result<u64, Cause> {
    count
        .checked_mul(element.into())
        .ok_or_else(|| cause!("the size of {count} elements of {element} bytes overflows 64 bits"))
}
