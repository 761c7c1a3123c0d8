//! Standard output.

use std::io::{self, Write};

use pdes_core::Failure;

/// Prints lines on standard output.
pub fn print(text: &str) -> Result<(), Failure> {
    printed(writeln!(io::stdout(), "{text}"))
}

/// The outcome of writing to standard output. A reader that has seen enough, such as `head`, is no failure.
pub fn printed(result: io::Result<()>) -> Result<(), Failure> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Input(format!("standard output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn json(report: &impl serde::Serialize) -> String {
    serde_json::to_string(report).expect("a report is plain data")
}
