//! A run as one page of static HTML and SVG. Its size is bounded whatever that of the run.
//!
//! All text goes through maud, which escapes it. Only the style sheet does not.

mod breakdown;
mod causes;
mod facts;
mod heat;
mod links;
mod matrix;
mod places;
mod ranks;
mod table;
#[cfg(test)]
mod tests;
mod topology;

use maud::html;

use crate::{Detailed, document};

/// Even if some text escaped the escaping, the browser would fetch nothing and run nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// A page that needs no other file, no network and no script.
pub fn page(run: Detailed) -> String {
    let explanation = run.explanation;
    let of_ranks = run.open_loop().is_none().then_some(explanation);
    let sections = [
        ("assumptions", "Assumptions", facts::assumptions(run)),
        ("breakdown", "Where the time goes", of_ranks.map(breakdown::of_ranks)),
        ("jobs", "Jobs", facts::jobs(run)),
        ("training", "Training", facts::training(run)),
        ("messages", "Message latency", facts::messages(run)),
        ("storage", "Storage", facts::storage(run)),
        ("energy", "Energy", facts::energy(run)),
        ("waived", "Waived", facts::waived(run)),
        ("timeline", "Timeline", of_ranks.map(ranks::timeline)),
        ("heat", "Link heat", Some(topology::heat(&run.arrangement, explanation))),
        ("links", "Busiest links", links::busiest(explanation)),
        ("queues", "Queues", explanation.queues.as_ref().map(links::queues)),
        ("utilisation", "Utilisation over time", links::over_time(explanation)),
        ("matrix", "Communication matrix", Some(matrix::matrix(&explanation.matrix, run.ranks))),
        ("critical-path", "Critical path", of_ranks.map(breakdown::critical_path)),
        ("provenance", "Provenance", Some(facts::provenance(run))),
    ];
    let sections: Vec<_> = sections.into_iter().filter_map(|(id, title, body)| Some((id, title, body?))).collect();
    let title = format!("{} on {}", run.application, run.platform);
    let body = html! {
        section #verdict { h1 { (title) } (facts::verdict(run)) }
        nav { @for (id, title, _) in &sections { a href={ "#" (id) } { (title) } } }
        @for (id, title, body) in &sections { section id=(id) { h2 { (title) } (body) } }
    };
    let policy = html! { meta http-equiv="Content-Security-Policy" content=(POLICY); };
    document(&title, policy, include_str!("style.css"), body)
}
