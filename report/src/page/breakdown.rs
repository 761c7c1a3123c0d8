//! Time by cause: of the mean rank, by call, and along the critical path.

use maud::{Markup, html};
use models::explain::{Cause, Explanation, Seconds};
use pdes_core::time::to_seconds;
use units::{percent, quantity};

use super::causes::{key, legend, listed, meaning, stacked};
use super::ranks;
use super::table::{MOST_ROWS, table};
use crate::path::{Holder, PathReport};
use crate::plot::part;

fn total(times: &Seconds) -> f64 {
    times.iter().sum()
}

fn time_and_share(time: f64, whole: f64) -> Markup {
    html! { td { (quantity(time, "s")) } td { (percent(part(time, whole))) } }
}

pub fn of_ranks(explanation: &Explanation) -> Markup {
    let (mean, whole) = (explanation.mean_rank, total(&explanation.mean_rank));
    let causes = listed(mean).map(|cause| {
        html! { td { (key(cause)) span.note { ": " (meaning(cause)) } } (time_and_share(mean[cause as usize], whole)) }
    });
    let longest = explanation.calls.iter().map(|call| total(&call.1)).fold(0.0, f64::max);
    let calls = explanation.calls.iter().map(|(name, times)| {
        html! {
            td { (name) }
            (time_and_share(total(times), whole))
            td { (stacked(*times, longest)) }
            @for time in &times[Cause::LatePeer as usize..=Cause::Contention as usize] { td { @if *time > 0.0 { (quantity(*time, "s")) } @else { "–" } } }
        }
    });
    html! {
        h3 { "The mean rank, which takes " (quantity(whole, "s")) }
        div.wide { (stacked(mean, whole)) }
        (table("figures", &["cause", "time", "share"], MOST_ROWS, causes))
        h3 { "The mean rank, by call" }
        (table("figures", &["call", "time", "share", "", "late peer", "latency", "transfer", "contention"], MOST_ROWS, calls))
        (legend(mean))
        (ranks::spread(&explanation.ranks, mean))
    }
}

pub fn critical_path(explanation: &Explanation) -> Markup {
    let (path, mean) = (explanation.critical_path.0.map(to_seconds), explanation.mean_rank);
    let whole = to_seconds(explanation.time);
    let causes = listed(mean).map(|cause| {
        html! {
            td { (key(cause)) }
            (time_and_share(path[cause as usize], whole))
            td { (quantity(mean[cause as usize], "s")) }
        }
    });
    html! {
        p.note {
            "The chain of computations and messages that ends last. It adds up to the simulated time, so the run gets "
            "shorter only if this chain does. It has no late peer: where a rank waits for another, it follows the other."
        }
        div.wide {
            p { "The critical path, " (quantity(whole, "s")) }
            (stacked(path, whole))
            p { "The mean rank, " (quantity(total(&mean), "s")) }
            (stacked(mean, whole))
        }
        (table("figures", &["cause", "on the critical path", "share", "in the mean rank"], MOST_ROWS, causes))
        @if let Some(path) = PathReport::of(explanation) { (holders(&path)) }
    }
}

fn holders(path: &PathReport) -> Markup {
    let lists = [("rank", &path.ranks), ("call", &path.calls), ("contention at the link", &path.links)];
    let row = |it: &Holder| html! { td { (it.label) } (time_and_share(it.time_s, path.traced_s)) };
    html! {
        h3 { "Who holds it" }
        p.note {
            @if path.traced_share < 1.0 { "These figures are of the path's last " (quantity(path.traced_s, "s")) ". " }
            "For " (quantity(path.in_messages_s, "s")) " it is in messages, and with no rank. A message counts for the "
            "call that waits for it. The timeline has all of these ranks."
        }
        @for (what, list) in lists.into_iter().filter(|list| !list.1.is_empty()) {
            (table("figures", &[what, "on the critical path", "share"], MOST_ROWS, list.iter().map(row)))
        }
    }
}
