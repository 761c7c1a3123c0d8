//! A workflow's result as a summary, and as a page with a Gantt chart.

use std::collections::BTreeMap;

use itertools::Itertools;
use maud::html;
use pdes_core::output_file::Kind;
use report::gantt::{Bar, gantt};
use units::{counted, duration, percent, si};

use crate::Ran;

/// These bound the size of the page.
const MOST_ROWS: usize = 200;
const MOST_BARS: usize = 20_000;

const STYLE: &str = "body{font:15px/1.5 system-ui,sans-serif;margin:2em auto;max-width:1100px;padding:0 1em}\
    th{text-align:left;padding-right:1em;vertical-align:top;white-space:nowrap}svg{max-width:100%;height:auto}";

/// What [`page`] gives.
pub const PAGE: Kind = Kind {
    name: "the page of a workflow",
    recognises: &|old| old.start.starts_with("<!DOCTYPE html>") && old.start.contains("<body><h1 id=\"workflow\">"),
};

fn rows(ran: &Ran) -> Vec<(&'static str, String)> {
    let causes = ran.critical_path_s.iter().filter(|cause| *cause.1 > 1e-4 * ran.simulated_time_s);
    let path = causes.map(|(name, time)| format!("{name} {}", percent(time / ran.simulated_time_s))).join(", ");
    let mut rows = vec![
        ("simulated time", duration(ran.simulated_time_s)),
        ("planned time", format!("{}, without contention", duration(ran.planned_time_s))),
        ("workflow", format!("{} on {}", counted(ran.tasks.len() as u64, "task"), counted(ran.hosts, "host"))),
        ("traffic", format!("{}, {}", counted(ran.transfers, "transfer"), si(ran.bytes as f64, "B"))),
        ("platform", ran.platform.clone()),
        ("model", format!("{:?}, on {}s", ran.model, ran.network.name()).to_lowercase()),
    ];
    rows.extend((!path.is_empty()).then_some(("critical path", path)));
    rows.extend(ran.assumptions.iter().map(|sentence| ("assumption", sentence.clone())));
    rows.push(("digest", ran.digest.clone()));
    rows
}

/// What the command prints.
pub fn text(ran: &Ran) -> String {
    report::summary::aligned(rows(ran))
}

/// One file of static HTML, with a row for each core that has tasks.
pub fn page(ran: &Ran) -> String {
    // By length first, so that `node-10` follows `node-9`.
    let cores = ran.tasks.iter().map(|task| (task.host.len(), &task.host, task.core)).sorted().dedup();
    let row_of = BTreeMap::from_iter(cores.take(MOST_ROWS).map(|core| (core.1, core.2)).zip(0..));
    let labels = row_of.iter().sorted_by_key(|row| row.1).map(|((host, core), _)| format!("{host:.24}, core {core}"));
    let bars = ran.tasks.iter().filter_map(|task| {
        let label = format!("{:.80}: {} to {}", task.name, duration(task.start_s), duration(task.end_s));
        Some(Bar { row: *row_of.get(&(&task.host, task.core))?, seconds: task.start_s..task.end_s, label })
    });
    let length = |bar: &Bar| bar.seconds.end - bar.seconds.start;
    let bars = bars.k_largest_by(MOST_BARS, |a, b| length(a).total_cmp(&length(b))).collect_vec();
    let body = html! {
        h1 #workflow { (ran.workflow) }
        table { @for (label, text) in rows(ran) { tr { th { (label) } td { (text) } } } }
        h2 { "Which task runs where and when" }
        p {
            "Point at a bar for its task."
            @if bars.len() < ran.tasks.len() { " These are the " (bars.len()) " longest tasks on the first " (row_of.len()) " cores." }
        }
        (gantt(&labels.collect_vec(), &bars, ran.simulated_time_s))
    };
    report::document(&ran.workflow, html! {}, STYLE, body)
}
