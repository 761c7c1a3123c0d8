//! Why a run ends early, and the holding of a step's panic.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use serde::{Deserialize, Serialize};

use crate::allowance::Refused;

/// The failure of a step. On every layout a run ends with the same one: the earliest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Fault {
    /// The simulated system did something wrong.
    #[error("{0}")]
    Simulated(String),
    /// The run passed a limit of the engine, such as the range of time.
    #[error("{0}")]
    Limit(String),
    /// The model's code panicked.
    #[error("the model {0}")]
    Panic(String),
    /// The run has outgrown its memory where it cannot pause. Unlike the others, this depends on the layout.
    #[error("the model has outgrown its memory")]
    OutOfMemory,
}

thread_local! {
    static HOLDING: Cell<bool> = const { Cell::new(false) };
    static HELD: Cell<String> = const { Cell::new(String::new()) };
}

/// Keeps the panics of [`hold_panic`] off standard error. Others still reach the hook that was in place.
pub(crate) fn install_panic_hook() {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let outer = panic::take_hook();
        panic::set_hook(Box::new(move |panic| if HOLDING.get() { HELD.set(panic.to_string()) } else { outer(panic) }));
    });
}

/// Runs a model's code, and turns its panic into a fault. The caller discards whatever the code touched.
#[inline(always)]
pub(crate) fn hold_panic(code: impl FnOnce() -> Result<(), Fault>) -> Result<(), Box<Fault>> {
    HOLDING.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(|| code().map_err(Box::new)));
    HOLDING.set(false);
    result.unwrap_or_else(|cause| {
        Err(Box::new(if cause.is::<Refused>() { Fault::OutOfMemory } else { Fault::Panic(HELD.take()) }))
    })
}
