//! The native part of the Python package. `pdes_sim/_native.pyi` has its signatures.
//!
//! Options cross the border as the command's words, and all else that is nested as JSON.

mod platform;
mod report;
mod waiting;

use pdes_core::Failure;
use pyo3::prelude::*;

pyo3::import_exception!(pdes_sim.errors, InputError);
pyo3::import_exception!(pdes_sim.errors, InternalError);
pyo3::import_exception!(pdes_sim.errors, ProgramError);
pyo3::import_exception!(pdes_sim.errors, StoppedError);

fn raised(failure: Failure) -> PyErr {
    match failure {
        Failure::Program(message) => ProgramError::new_err(message),
        Failure::Input(message) => InputError::new_err(message),
        Failure::Stopped(message) => StoppedError::new_err(message),
        Failure::Internal(message) => InternalError::new_err(message),
    }
}

#[pymodule]
mod _native {
    use std::ffi::OsString;
    use std::io::Write;
    use std::path::PathBuf;
    use std::process::ExitCode;

    use pdes_core::Program;
    use pyo3::prelude::*;

    use crate::platform::{Changes, Source};
    #[pymodule_export]
    use crate::platform::{platform_facts, platform_json, platform_toml, presets, toml_of};
    #[pymodule_export]
    use crate::report::{Report, load};
    use crate::{raised, waiting};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn start(_: &Bound<PyModule>) -> PyResult<()> {
        waiting::note_process();
        Ok(())
    }

    /// Runs the command, which the script at `path` has started, and whose `code` is this library. Gives its status.
    #[pyfunction]
    fn main(py: Python, path: PathBuf, code: PathBuf, arguments: Vec<OsString>) -> u8 {
        let words = Vec::from_iter([path.clone().into()].into_iter().chain(arguments.clone()));
        Program { path, code, arguments }.declare();
        let status = py.detach(|| command::main(words));
        std::io::stdout().flush().ok();
        (0..u8::MAX).find(|&number| ExitCode::from(number) == status).unwrap_or(u8::MAX)
    }

    /// Replays with the command's `options`. A `platform` takes the place of the one that they name.
    #[pyfunction]
    fn simulate(py: Python, options: Vec<OsString>, platform: Option<Source>, changes: Changes) -> PyResult<Report> {
        let replay = command::Replay::of(options).map_err(raised)?;
        let platform = platform.map(Source::read).transpose().map_err(raised)?;
        let changes = changes.read().map_err(raised)?;
        let adjust = |scenario: &mut simulator::Scenario| {
            platform.into_iter().for_each(|source| scenario.platform = source);
            scenario.changes.splice(..0, changes);
        };
        waiting::run(py, replay.keeps_checkpoints(), move |control| replay.run(adjust, control)).map(Report)
    }
}
