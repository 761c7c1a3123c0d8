//! Where the time went, for the summary and the JSON.

use std::collections::BTreeMap;

use models::explain::{BUSIEST_LINKS, Cause, Explanation, LinkUse, Outlier};
use pdes_core::time;
use serde::Serialize;
use simulator::Report;
use units::duration;

use crate::path::PathReport;
use crate::timeline::busiest_classes;

const CLASSES_SHOWN: usize = 16;
/// The calls, links and classes that a row of the summary names.
const FEW: usize = 3;

type ByCause<T> = BTreeMap<&'static str, T>;

#[derive(Serialize)]
pub struct ExplanationReport {
    #[serde(skip)]
    is_open_loop: bool,
    outliers: Vec<Outlier>,
    verdict: String,
    mean_rank_s: ByCause<f64>,
    critical_path_s: ByCause<f64>,
    /// These add up to the simulated time exactly.
    critical_path_ps: ByCause<u64>,
    /// The part of the path's transfer in which the window set the rate.
    critical_path_window_s: f64,
    critical_link: Option<NamedLink>,
    #[serde(skip_serializing_if = "Option::is_none")]
    traced_path: Option<PathReport>,
    calls: Vec<CallReport>,
    busiest_links: Vec<LinkReport>,
    link_classes: Vec<ClassReport>,
}

#[derive(Serialize)]
struct CallReport {
    name: String,
    mean_rank_s: ByCause<f64>,
}

#[derive(Serialize)]
struct NamedLink {
    name: String,
    class: String,
}

#[derive(Serialize)]
struct LinkReport {
    #[serde(flatten)]
    link: NamedLink,
    bytes: f64,
    utilisation: f64,
}

#[derive(Serialize)]
struct ClassReport {
    name: String,
    links_used: u64,
    bytes: f64,
    mean_utilisation: f64,
    peak_utilisation: f64,
}

fn by_cause<T>(values: [T; Cause::COUNT]) -> ByCause<T> {
    Cause::ALL.map(Cause::name).into_iter().zip(values).collect()
}

impl ExplanationReport {
    pub fn of(report: &Report) -> Option<ExplanationReport> {
        let explanation = report.explanation.as_ref()?;
        let Explanation { mean_rank, critical_path, findings, calls, links, classes, .. } = explanation;
        let link = |link: &LinkUse| LinkReport {
            link: NamedLink { name: link.name(), class: classes[link.class as usize].name.clone() },
            bytes: link.bytes,
            utilisation: link.utilisation,
        };
        let call = |(name, split): &(String, _)| CallReport { name: name.clone(), mean_rank_s: by_cause(*split) };
        let link_classes = busiest_classes(explanation).into_iter().take(CLASSES_SHOWN).map(|class| ClassReport {
            name: class.name.clone(),
            links_used: class.links_used,
            bytes: class.bytes,
            mean_utilisation: class.mean_utilisation,
            peak_utilisation: class.peak_utilisation,
        });
        Some(ExplanationReport {
            is_open_loop: report.open_loop().is_some(),
            outliers: explanation.outliers(),
            verdict: report.verdict()?,
            mean_rank_s: by_cause(*mean_rank),
            critical_path_s: by_cause(critical_path.0.map(time::to_seconds)),
            critical_path_ps: by_cause(critical_path.0),
            critical_path_window_s: time::to_seconds(findings.window),
            critical_link: findings.link.clone().map(|[name, class]| NamedLink { name, class }),
            traced_path: PathReport::of(explanation).filter(|_| report.open_loop().is_none()),
            calls: calls.iter().map(call).collect(),
            busiest_links: links.iter().take(BUSIEST_LINKS).map(link).collect(),
            link_classes: link_classes.collect(),
        })
    }

    pub fn rows(&self) -> Vec<(&'static str, String)> {
        let few = |items: Vec<String>| items.into_iter().take(FEW).collect::<Vec<_>>().join(", ");
        let calls =
            self.calls.iter().map(|call| format!("{} {}", call.name, duration(call.mean_rank_s.values().sum())));
        let links = self.busiest_links.iter().map(|it| format!("{} {:.0}%", it.link.name, it.utilisation * 100.0));
        let classes =
            self.link_classes.iter().map(|ClassReport { name, mean_utilisation, peak_utilisation, .. }| {
                format!("{name} {:.0}% (up to {:.0}%)", mean_utilisation * 100.0, peak_utilisation * 100.0)
            });
        let of_ranks = [("critical path", self.path_in_words())]
            .into_iter()
            .chain(self.traced_path.iter().flat_map(|path| path.rows(FEW)))
            .chain([("mean rank", shares(&self.mean_rank_s)), ("longest calls", few(calls.collect()))]);
        let of_links = [("busiest links", few(links.collect())), ("link classes", few(classes.collect()))];
        let of_ranks = of_ranks.filter(|_| !self.is_open_loop);
        let outliers = self.outliers.iter().map(|it| ("stands out", describe_outlier(it)));
        outliers
            .chain([("verdict", self.verdict.clone())])
            .chain(of_ranks)
            .chain(of_links)
            .filter(|row| !row.1.is_empty())
            .collect()
    }

    fn path_in_words(&self) -> String {
        let mut words = shares(&self.critical_path_s);
        let (start, window) = (self.critical_path_s[Cause::BeforeStart.name()], self.critical_path_window_s);
        if window > 0.0 {
            let part = window / self.critical_path_s[Cause::Transfer.name()];
            words += &format!("; the window sets the rate in {:.0}% of the transfer", part * 100.0);
        }
        if start > 0.0 && !words.is_empty() {
            words += &format!("; from its job's start at {}", duration(start));
        }
        words
    }
}

pub(crate) fn describe_outlier(Outlier { name, class, rank, busy_s, others_s }: &Outlier) -> String {
    let (name, [busy, others]) = (name.escape_debug(), [*busy_s, *others_s].map(duration));
    match rank {
        Some(rank) => format!("{name}: its rank {rank} computes for {busy}, against {others} on other hosts"),
        None => format!("{name} ({class}) is busy for {busy}, against {others} for other such links"),
    }
}

/// Each cause's share of the time, in words. The time before a job's start is left out.
fn shares(split: &ByCause<f64>) -> String {
    let parts = Cause::ALL.into_iter().map(|cause| (cause, split[cause.name()]));
    let parts = parts.filter(|&(cause, seconds)| cause != Cause::BeforeStart && seconds > 0.0);
    let total: f64 = parts.clone().map(|part| part.1).sum();
    let share =
        |(cause, seconds): (Cause, f64)| format!("{} {:.1}%", cause.name().replace('_', " "), seconds / total * 100.0);
    parts.map(share).collect::<Vec<_>>().join(", ")
}
