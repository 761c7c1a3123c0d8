//! Small libraries that, preloaded, make the system behave as some file systems and MPI libraries do.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::Replay;

/// Compiles `tests/shims/NAME.c` into the folder of `replay`.
pub fn build(replay: &Replay, name: &str) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/shims/{name}.c"));
    let library = replay.folder.path().join(format!("{name}.so"));
    let output = Command::new("cc").args(["-shared", "-fPIC", "-o"]).args([&library, &source]).arg("-ldl").output();
    assert!(output.as_ref().is_ok_and(|output| output.status.success()), "{output:?}");
    library
}
