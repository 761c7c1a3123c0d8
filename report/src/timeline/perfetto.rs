//! Chrome's trace-event JSON, which Perfetto opens.

use serde_json::json;

use super::{Track, arrows, counters, name_of, tracks};
use crate::Detailed;

/// The two processes of the trace.
const RANKS: u32 = 1;
const LINKS: u32 = 2;

/// Perfetto counts whole nanoseconds. Rounding the ends of slices, and not their lengths, keeps them from overlapping.
fn nanoseconds(picoseconds: u64) -> u64 {
    picoseconds.saturating_add(500) / 1000
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e3
}

/// Viewers take thread 0 for the idle task, and one with its process's number for the main thread.
fn thread(track: &Track) -> u64 {
    u64::from(track.rank) + 10
}

/// The last nanosecond that lies within a slice of the track, if it has any.
fn last_instant(track: &Track) -> Option<u64> {
    let (start, end) = (nanoseconds(track.spans.first()?.start), nanoseconds(track.spans.last()?.end));
    (end > start).then(|| end - 1)
}

/// A track for each rank that has a timeline, a flow for each message, and a counter for the utilisation of each class of links.
pub fn perfetto(run: Detailed) -> String {
    let processes = [(RANKS, format!("{} on {}", run.application, run.platform)), (LINKS, "Link utilisation".into())];
    let mut events: Vec<_> = processes
        .map(|(pid, name)| json!({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}).to_string())
        .into();
    let tracks = tracks(run.explanation);
    for track in &tracks {
        let tid = thread(track);
        for (name, args) in [
            ("thread_name", json!({"name": format!("rank {}", track.rank)})),
            ("thread_sort_index", json!({"sort_index": track.rank})),
        ] {
            events.push(json!({"ph": "M", "name": name, "pid": RANKS, "tid": tid, "args": args}).to_string());
        }
        for span in &track.spans {
            let (start, end) = (nanoseconds(span.start), nanoseconds(span.end));
            let (call, cause) = (span.call.name(), span.cause.name());
            let name = if call == cause { call.into() } else { format!("{call}: {}", cause.replace('_', " ")) };
            let (ts, dur) = (microseconds(start), microseconds(end - start));
            if end > start {
                let slice =
                    json!({"ph": "X", "name": name, "cat": cause, "pid": RANKS, "tid": tid, "ts": ts, "dur": dur});
                events.push(slice.to_string());
            }
        }
    }
    for (id, (arrow, [from, to])) in (1..).zip(arrows(run.explanation, &tracks)) {
        // Each end of a flow binds to the slice that it lies in. So it ends just within the wait that it has ended.
        let Some((last_from, last_to)) = last_instant(from).zip(last_instant(to)) else { continue };
        let start = nanoseconds(arrow.start).min(last_from).min(last_to);
        let end = nanoseconds(arrow.end).saturating_sub(1).clamp(start, last_to);
        for (ph, track, ts) in [("s", from, start), ("f", to, end)] {
            let (name, tid, ts) = (name_of(arrow), thread(track), microseconds(ts));
            let flow = json!({"ph": ph, "bp": "e", "name": name, "cat": "message", "id": id, "pid": RANKS, "tid": tid, "ts": ts});
            events.push(flow.to_string());
        }
    }
    for (name, steps) in counters(run.explanation) {
        events.extend(steps.into_iter().map(|(time, percent)| {
            let ts = microseconds(nanoseconds(time));
            json!({"ph": "C", "name": name, "pid": LINKS, "ts": ts, "args": {"%": percent}}).to_string()
        }));
    }
    format!("{{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
}
