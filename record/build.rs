//! Compiles `preload/` for each MPI, always optimised: its time is added to every call of the recorded program.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=preload");
    println!("cargo::rerun-if-changed=src/protocol");
    println!("cargo::rustc-check-cfg=cfg(mpich)");
    ["open_mpi", "mpich"].into_iter().for_each(compile);
}

fn compile(mpi: &str) {
    let variable = |name| env::var(name).expect("Cargo sets it");
    let library = Path::new(&variable("OUT_DIR")).join(format!("{mpi}.so"));
    // `loader.rs`, `mapped.rs` and others in `preload/` hold constants of this system.
    let system = ["CARGO_CFG_TARGET_OS", "CARGO_CFG_TARGET_ENV", "CARGO_CFG_TARGET_POINTER_WIDTH"].map(variable);
    if system != ["linux", "gnu", "64"] {
        return std::fs::write(library, []).expect("OUT_DIR is writable");
    }
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["preload/lib.rs", "--crate-name=preload", "--crate-type=cdylib", "--edition=2024"]);
    rustc.args(["-Copt-level=3", "-Ccodegen-units=1", "-Clto", "-Cpanic=abort", "-Cstrip=symbols"]);
    // For finding the caller of an MPI function.
    rustc.arg("-Cforce-unwind-tables=yes");
    rustc.args(["--cfg", mpi, "--target", &variable("TARGET"), "-o"]).arg(library);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    assert!(rustc.status().expect("rustc starts").success(), "the preloaded library does not compile");
}
