//! What the subcommands print with.

pub use report::summary::{aligned, table};

pub fn json(report: &impl serde::Serialize) -> String {
    serde_json::to_string(report).expect("a report is plain data")
}
