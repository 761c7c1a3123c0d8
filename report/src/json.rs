//! A report for programs to read. The names and the order of the fields are part of the command's interface.

use std::collections::BTreeMap;

use models::{AlgorithmUse, Energy, LinkEnergy};
use serde::Serialize;
use simulator::{EngineReport, JobTimes, ModelName, Report};

use crate::explanation::ExplanationReport;

/// One JSON object, on one line.
pub fn json(report: &Report) -> String {
    #[derive(Serialize)]
    struct Json<'a> {
        simulated_time_s: f64,
        ranks: u32,
        hosts: u32,
        ranks_per_host: u32,
        messages: u64,
        bytes: u128,
        messages_unreceived: u64,
        model: ModelName,
        collectives: BTreeMap<String, String>,
        algorithms: &'a [AlgorithmUse],
        assumptions: &'a [String],
        #[serde(skip_serializing_if = "Option::is_none")]
        energy: Option<Energy>,
        #[serde(skip_serializing_if = "Option::is_none")]
        link_energy: Option<LinkEnergy>,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        jobs: &'a [JobTimes],
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        waived: &'a [String],
        #[serde(skip_serializing_if = "Option::is_none")]
        explanation: Option<ExplanationReport>,
        digest: &'a str,
        engine: &'a EngineReport,
    }
    serde_json::to_string(&Json {
        simulated_time_s: report.seconds(),
        ranks: report.ranks,
        hosts: report.hosts,
        ranks_per_host: report.ranks_per_host,
        messages: report.messages,
        bytes: report.bytes,
        messages_unreceived: report.unreceived,
        model: report.model,
        collectives: report.collectives.iter().cloned().collect(),
        algorithms: &report.algorithms,
        assumptions: &report.assumptions,
        energy: report.energy,
        link_energy: report.link_energy,
        jobs: &report.jobs,
        waived: &report.waived,
        explanation: report.explanation.as_ref().map(ExplanationReport::of),
        digest: &report.digest,
        engine: &report.engine,
    })
    .expect("a report is plain data")
}
