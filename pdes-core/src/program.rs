//! The program that this process runs, for whatever starts it again.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::{env, io};

static DECLARED: OnceLock<Program> = OnceLock::new();

/// By default it is the process's executable. Inside an interpreter, such as Python, it is a script.
#[derive(Clone, Debug)]
pub struct Program {
    /// What starts it.
    pub path: PathBuf,
    /// The file that holds its machine code, and so tells one build from another.
    pub code: PathBuf,
    /// Those that it was started with, without its own name.
    pub arguments: Vec<OsString>,
}

impl Program {
    /// The one that was [declared](Self::declare), or else the executable.
    pub fn own() -> io::Result<Program> {
        if let Some(declared) = DECLARED.get() {
            return Ok(declared.clone());
        }
        let path = env::current_exe()?;
        Ok(Program { code: path.clone(), path, arguments: env::args_os().skip(1).collect() })
    }

    /// Makes it the process's [own](Self::own). Only the first call counts.
    pub fn declare(self) {
        DECLARED.get_or_init(|| self);
    }
}
