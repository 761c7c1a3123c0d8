//! Results as people read them.

use pdes_core::driver::{EngineReport, Executor};

pub use units::{counted, duration};

fn engine(report: &EngineReport) -> String {
    let (events, wall) = (counted(report.events_committed, "event"), duration(report.wall_s));
    if report.executor == Executor::Sequential {
        return format!("sequential, {events} in {wall}");
    }
    let (processes, threads) = (counted(report.processes as u64, "process"), counted(report.threads as u64, "thread"));
    format!(
        "optimistic, {processes} x {threads}, {events} in {wall}, {:.1}% rolled back",
        report.rollback_share * 100.0
    )
}

pub fn json(report: &impl serde::Serialize) -> String {
    serde_json::to_string(report).expect("a report is plain data")
}

/// Labelled lines, aligned: `rows`, and then what the engine did.
pub fn table(mut rows: Vec<(&str, String)>, report: &EngineReport) -> String {
    rows.push(("engine", engine(report)));
    rows.extend(report.profile.iter().flat_map(|profile| profile.rows()));
    aligned(rows)
}

pub fn aligned(rows: Vec<(&str, String)>) -> String {
    rows.iter().map(|(label, value)| format!("{label:<16}{value}")).collect::<Vec<_>>().join("\n")
}
