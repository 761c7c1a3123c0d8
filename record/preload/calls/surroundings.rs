//! What a live run simulates of a rank's surroundings: `MPI_Wtime`, and the name of its host.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::sync::OnceLock;

use crate::abi::SUCCESS;
use crate::ffi::Pointer;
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
    let Some(mut call) = live::is_on().then(|| Call::enter("MPI_Wtime")).flatten() else {
        return live::clock::read_after_stop().unwrap_or_else(real);
    };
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

export!(Get_processor_name(name: Pointer<u8>, length: Pointer<c_int>) => {
    let Some(mut call) = live::is_on().then(|| Call::enter("MPI_Get_processor_name")).flatten() else {
        return real!(Get_processor_name(name, length));
    };
    let text = format!("host-{}", call.tell(|recorder| live::host(&mut recorder.lines)).unwrap_or(0));
    text.bytes().chain([0]).enumerate().for_each(|(index, byte)| name.offset(index).set(byte));
    length.set(text.len() as c_int);
    call.leave(SUCCESS, |_| ())
});
