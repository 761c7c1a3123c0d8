//! `MPI_Wtime`.
#![allow(unsafe_code)]

use std::sync::OnceLock;

use crate::recorder::Call;
use crate::steering::outcomes;
use crate::{ffi, live, plan};

fn real() -> f64 {
    static ADDRESS: OnceLock<usize> = OnceLock::new();
    // SAFETY: the address is that of the function of this name, whose signature the standard fixes.
    let function: extern "C" fn() -> f64 = unsafe { std::mem::transmute(ffi::function(&ADDRESS, "PMPI_Wtime\0")) };
    function()
}

fn both() -> f64 {
    if plan::is_steered() {
        outcomes::note_clock();
    }
    let Some(mut call) = live::is_on().then(|| Call::enter("MPI_Wtime")).flatten() else { return real() };
    let time = call.tell(|recorder| live::clock::read(&mut recorder.lines));
    call.leave_with(|_| ());
    time.unwrap_or_else(real)
}

#[unsafe(export_name = "MPI_Wtime")]
extern "C" fn plain() -> f64 {
    both()
}

#[unsafe(export_name = "PMPI_Wtime")]
extern "C" fn profiled() -> f64 {
    both()
}
