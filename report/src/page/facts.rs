//! The parts of the page that are words and single figures.

use maud::{Markup, html};
use pdes_core::time::to_seconds;
use simulator::Provenance;
use units::{grouped, percent, quantity};

use super::table::{MOST_ROWS, bar, table};
use crate::Detailed;
use crate::explanation::describe_outlier;
use crate::plot::part;

pub fn figures(facts: &[(&str, String)]) -> Markup {
    html! { dl.facts { @for (name, value) in facts { div { dt { (name) } dd { (value) } } } } }
}

pub fn verdict(run: Detailed) -> Markup {
    html! {
        p.verdict { (run.verdict().unwrap_or_default()) }
        @for outlier in run.explanation.outliers() { p.note { "Stands out: " (describe_outlier(&outlier)) } }
        @if !run.waived.is_empty() {
            p.warning { "This replay lacks a part of the application: see " a href="#waived" { "what was waived" } "." }
        }
        (figures(&[
            ("simulated time", quantity(to_seconds(run.explanation.time), "s")),
            ("ranks", grouped(run.ranks)),
            ("messages", grouped(run.messages)),
            ("payload", quantity(run.bytes as f64, "B")),
        ]))
        p.note { "Platform: " (run.description) }
        p.note { "Network: " (run.network.described(run.resolution)) }
    }
}

pub fn jobs(run: Detailed) -> Option<Markup> {
    let worst = run.jobs.iter().filter_map(|job| job.slowdown).fold(1.0, f64::max);
    let time = |time: Option<f64>| time.map_or("–".into(), |time| quantity(time, "s"));
    let rows = run.jobs.iter().map(|job| {
        html! {
            td { (job.name) }
            td { @if job.copies > 1 { (grouped(job.copies)) " × " } (grouped(job.ranks)) }
            td { (quantity(job.start_s, "s")) }
            td { @if job.time_s.is_some() { (time(job.time_s)) } @else { "in the background" } }
            td { (time(job.alone_s)) }
            td { (job.slowdown.map_or("–".into(), |slowdown| format!("{slowdown:.3}×"))) }
            td { (bar(job.slowdown.iter().flat_map(|by| [("compute", by.min(1.0)), ("latency", by - 1.0)]), worst)) }
        }
    });
    (!run.jobs.is_empty()).then(|| {
        html! {
            (table("figures", &["job", "ranks", "start", "time", "alone", "slowdown", ""], MOST_ROWS, rows))
            p.note {
                "The slowdown is a job's time over its time alone on the same hosts; of several copies, it is that of "
                "the one that is slowed most. The light end of its bar is what the others cost it. Jobs in the background load the links, but are in no figure of time."
            }
        }
    })
}

pub fn messages(run: Detailed) -> Option<Markup> {
    let name = |&job: &usize| run.name_of_job(job).unwrap_or(&run.application).to_owned();
    let latencies = run.latencies.iter().map(|(job, it)| {
        html! {
            td { (name(job)) }
            td { (grouped(it.messages)) }
            @for seconds in [it.mean_s, it.median_s, it.p99_s] { td { (quantity(seconds, "s")) } }
        }
    });
    let loads = run.traffic.iter().map(|(job, it)| {
        html! { td { (name(job)) } td { (percent(it.offered_load)) } td { (percent(it.accepted_load)) } }
    });
    (!run.latencies.is_empty() || !run.traffic.is_empty()).then(|| {
        html! {
            (table("figures", &["job", "messages", "mean", "median", "99th percentile"], MOST_ROWS, latencies))
            p.note { "Of messages between hosts, from when each could leave until it had arrived." }
            @if !run.traffic.is_empty() {
                (table("figures", &["open-loop job", "offered load", "accepted load"], MOST_ROWS, loads))
            }
        }
    })
}

pub fn training(run: Detailed) -> Option<Markup> {
    (!run.training.is_empty()).then(|| {
        html! {
            @for (&job, step) in &run.training {
                @if let Some(name) = run.name_of_job(job) { h3 { (name) } }
                (figures(&crate::summary::describe_step(step)))
            }
        }
    })
}

pub fn storage(run: Detailed) -> Option<Markup> {
    let rows = run.storage.iter().map(|used| {
        html! {
            td { (used.tier.name()) }
            td { (grouped(used.devices_used)) }
            @for bytes in [used.bytes_written, used.bytes_read] { td { (quantity(bytes as f64, "B")) } }
            @for seconds in [used.mean_busy_s, used.peak_busy_s] { td { (quantity(seconds, "s")) } }
            td { (grouped(used.metadata_operations)) }
            td { (quantity(used.peak_metadata_s, "s")) }
        }
    });
    let heads =
        ["tier", "in use", "written", "read", "mean time", "longest time", "metadata operations", "longest time"];
    (!run.storage.is_empty()).then(|| {
        html! {
            (table("figures", &heads, MOST_ROWS, rows))
            p.note { "A time is how long one server or drive was busy with those bytes or operations." }
        }
    })
}

pub fn energy(run: Detailed) -> Option<Markup> {
    let split = |[whole, added]: [&'static str; 2], joules: f64, added_joules: f64| {
        let share = |some: f64| format!("{} ({})", quantity(some, "J"), percent(part(some, joules)));
        figures(&[
            (whole, quantity(joules, "J")),
            ("idle power", share(joules - added_joules)),
            (added, share(added_joules)),
            ("mean power", quantity(part(joules, to_seconds(run.explanation.time)), "W")),
        ])
    };
    (run.energy.is_some() || run.link_energy.is_some()).then(|| html! {
        @if let Some(energy) = run.energy {
            (split(["all hosts", "added by computing"], energy.joules, energy.computing_joules))
            p.note { "Until the last rank ends. Hosts without ranks count too." }
            @if energy.hosts_not_counted > 0 {
                p.warning { "Hosts that count as 0 W, because the platform states no power: " (grouped(energy.hosts_not_counted)) "." }
            }
        }
        @if let Some(energy) = run.link_energy {
            (split(["all links", "added by traffic"], energy.joules, energy.traffic_joules))
            p.note { "Until the last rank ends. Only links that state their power count: " (grouped(energy.links_counted)) "." }
        }
    })
}

pub fn assumptions(run: Detailed) -> Option<Markup> {
    let rows = run.assumptions.iter().map(|sentence| html! { td { (sentence) } });
    (!run.assumptions.is_empty()).then(|| table("words", &["what the result rests on"], MOST_ROWS, rows))
}

pub fn waived(run: Detailed) -> Option<Markup> {
    let rows = run.waived.iter().map(|what| html! { td { (what) } });
    (!run.waived.is_empty()).then(|| table("words", &["what the replay lacks"], MOST_ROWS, rows))
}

pub fn provenance(run: Detailed) -> Markup {
    let Provenance { version, inputs, parameters } = run.provenance;
    let inputs =
        inputs.iter().map(|input| html! { td { (input.role) } td { (input.name) } td { code { (input.hash) } } });
    let parameters = parameters.iter().map(|[name, value, unit]| html! { td { (name) } td { (value) " " (unit) } });
    html! {
        p { "pdes-sim " (version) ". The digest of all ranks' finish times is " code { (run.digest) } "." }
        (table("words", &["input", "name", "hash"], MOST_ROWS, inputs))
        (table("words", &["parameter", "value"], MOST_ROWS, parameters))
    }
}
