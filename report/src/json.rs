//! A report for programs to read. The names and the order of the fields are part of the command's interface.

use std::collections::BTreeMap;

use models::{Latencies, Traffic};
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use simulator::{JobTimes, Report, StepReport};

use crate::explanation::ExplanationReport;

#[derive(Serialize)]
struct Job<'a> {
    #[serde(flatten)]
    times: &'a JobTimes,
    #[serde(skip_serializing_if = "Option::is_none")]
    message_latency: Option<&'a Latencies>,
    #[serde(skip_serializing_if = "Option::is_none")]
    traffic: Option<&'a Traffic>,
    #[serde(skip_serializing_if = "Option::is_none")]
    training: Option<&'a StepReport>,
}

/// One JSON object, on one line.
pub fn json(report: &Report) -> String {
    let mut text = serde_json::Serializer::new(Vec::new());
    serialize(report, &mut text).expect("a report is plain data");
    String::from_utf8(text.into_inner()).expect("JSON is UTF-8")
}

fn serialize<S: Serializer>(report: &Report, serializer: S) -> Result<S::Ok, S::Error> {
    let mut object = serializer.serialize_map(None)?;
    object.serialize_entry("simulated_time_s", &report.seconds())?;
    object.serialize_entry("ranks", &report.ranks)?;
    object.serialize_entry("hosts", &report.hosts)?;
    object.serialize_entry("ranks_per_host", &report.ranks_per_host)?;
    object.serialize_entry("messages", &report.messages)?;
    object.serialize_entry("bytes", &report.bytes)?;
    object.serialize_entry("messages_unreceived", &report.unreceived)?;
    object.serialize_entry("model", &report.model)?;
    object.serialize_entry("network", &report.network)?;
    report.resolution.iter().try_for_each(|it| object.serialize_entry("resolution", &it.to_string()))?;
    object.serialize_entry("collectives", &BTreeMap::from_iter(report.collectives.iter().cloned()))?;
    object.serialize_entry("algorithms", &report.algorithms)?;
    object.serialize_entry("assumptions", &report.assumptions)?;
    report.energy.iter().try_for_each(|energy| object.serialize_entry("energy", energy))?;
    report.link_energy.iter().try_for_each(|energy| object.serialize_entry("link_energy", energy))?;
    report.traffic.values().take(1).try_for_each(|traffic| object.serialize_entry("traffic", traffic))?;
    report.training.values().take(1).try_for_each(|step| object.serialize_entry("training", step))?;
    if report.jobs.is_empty() {
        report.latencies.values().try_for_each(|latencies| object.serialize_entry("message_latency", latencies))?;
    } else {
        let job = |(index, times)| Job {
            times,
            message_latency: report.latencies.get(&index),
            traffic: report.traffic.get(&index),
            training: report.training.get(&index),
        };
        object.serialize_entry("jobs", &Vec::from_iter(report.jobs.iter().enumerate().map(job)))?;
    }
    if !report.storage.is_empty() {
        object.serialize_entry("storage", &report.storage)?;
    }
    if !report.waived.is_empty() {
        object.serialize_entry("waived", &report.waived)?;
    }
    report.queues().iter().try_for_each(|queues| object.serialize_entry("queues", queues))?;
    ExplanationReport::of(report).iter().try_for_each(|it| object.serialize_entry("explanation", it))?;
    object.serialize_entry("digest", &report.digest)?;
    object.serialize_entry("engine", &report.engine)?;
    object.end()
}
