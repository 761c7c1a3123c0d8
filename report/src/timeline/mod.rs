//! What some ranks did when, and the messages between them, for other viewers.

mod paje;
mod perfetto;

use models::explain::{Arrow, Call, Cause, ClassUse, Explanation};
pub use paje::paje;
pub use perfetto::perfetto;

/// In SimGrid's XML every link may be a class of its own, and a viewer gives each counter a row.
const MOST_COUNTERS: usize = 32;

pub(crate) struct Track {
    pub rank: u32,
    /// In order, and without gaps.
    pub spans: Vec<Span>,
}

/// Times are picoseconds.
pub(crate) struct Span {
    pub start: u64,
    pub end: u64,
    pub cause: Cause,
    pub call: Call,
}

pub(crate) fn tracks(explanation: &Explanation) -> Vec<Track> {
    let tracks = explanation.timelines.iter().map(|(rank, segments)| {
        let mut on_path = explanation.path.iter().flat_map(|path| &path.ranks);
        let mut clock = on_path.find(|it| it.rank == *rank).map_or(0, |it| it.timeline_start);
        let spans = segments.iter().map(|segment| {
            let start = clock;
            clock = clock.max(segment.end);
            Span { start, end: clock, cause: segment.cause, call: segment.call }
        });
        Track { rank: *rank, spans: spans.collect() }
    });
    tracks.collect()
}

/// The messages that start and end within the `tracks` of their ranks, each with those two tracks.
fn arrows<'a>(explanation: &'a Explanation, tracks: &'a [Track]) -> impl Iterator<Item = (Arrow, [&'a Track; 2])> {
    let holding = |rank: u32, time: u64| {
        let track = &tracks[tracks.binary_search_by_key(&rank, |track| track.rank).ok()?];
        (track.spans.first()?.start..=track.spans.last()?.end).contains(&time).then_some(track)
    };
    explanation.arrows.iter().filter_map(move |&it| Some((it, [holding(it.from, it.start)?, holding(it.to, it.end)?])))
}

fn name_of(arrow: Arrow) -> &'static str {
    if arrow.is_critical { "critical" } else { "message" }
}

/// The classes of links, sorted by the utilisation of their busiest link.
pub(crate) fn busiest_classes(explanation: &Explanation) -> Vec<&ClassUse> {
    let mut classes: Vec<_> = explanation.classes.iter().collect();
    classes.sort_by(|a, b| b.peak_utilisation.total_cmp(&a.peak_utilisation));
    classes
}

/// The name of each of the busiest classes, and from when on its utilisation is how many percent. Each ends with 0.
fn counters(explanation: &Explanation) -> impl Iterator<Item = (&str, Vec<(u64, f64)>)> {
    busiest_classes(explanation).into_iter().take(MOST_COUNTERS).map(|class| {
        let start = |part: u128| (u128::from(explanation.time) * part / class.over_time.len() as u128) as u64;
        let steps = (0..).zip(&class.over_time).map(|(part, value)| (start(part), value * 100.0));
        (class.name.as_str(), steps.chain([(explanation.time, 0.0)]).collect())
    })
}
