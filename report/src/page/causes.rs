//! How the causes of time are shown. The class of a cause in the style sheet is its name.

use maud::{Markup, html};
use models::explain::{Cause, Seconds};

use super::table::{bar, swatch};

pub fn key(cause: Cause) -> Markup {
    swatch(cause.name(), &cause.name().replace('_', " "))
}

pub fn legend(times: Seconds) -> Markup {
    html! { div.legend { @for cause in listed(times) { (key(cause)) } } }
}

/// The causes that a table lists: those that most runs lack have a row only if they took any of `times`.
pub fn listed(times: Seconds) -> impl ExactSizeIterator<Item = Cause> {
    let is_listed = |&cause: &Cause| {
        !matches!(cause, Cause::Sleep | Cause::BeforeStart | Cause::Storage) || times[cause as usize] > 0.0
    };
    Vec::from_iter(Cause::ALL.into_iter().filter(is_listed)).into_iter()
}

pub fn meaning(cause: Cause) -> &'static str {
    match cause {
        Cause::Compute => "computing and reducing",
        Cause::LatePeer => "waiting for the other side of a message to reach its call",
        Cause::Latency => "link latency, handshakes, overheads and polling",
        Cause::Transfer => "moving the bytes, if they had the route to themselves",
        Cause::Contention => "the extra time because other messages share the route",
        Cause::Sleep => "sleeping, or blocked outside MPI",
        Cause::BeforeStart => "the time before the job starts",
        Cause::Storage => "waiting for files, with their way through the network",
    }
}

pub fn stacked(times: Seconds, whole: f64) -> Markup {
    bar(Cause::ALL.map(Cause::name).into_iter().zip(times), whole)
}
