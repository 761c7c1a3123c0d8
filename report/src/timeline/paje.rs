//! The Paje trace format, which PajeNG and ViTE read.

use models::explain::Cause;

use super::{arrows, counters, name_of, tracks};
use crate::Detailed;

/// An event's number is its index. Fields are strings unless they name a type.
const EVENTS: [(&str, &[&str]); 11] = [
    ("DefineContainerType", &["Alias", "Type", "Name"]),
    ("DefineStateType", &["Alias", "Type", "Name"]),
    ("DefineVariableType", &["Alias", "Type", "Name", "Color color"]),
    ("DefineEntityValue", &["Alias", "Type", "Name", "Color color"]),
    ("CreateContainer", &["Time date", "Alias", "Type", "Container", "Name"]),
    ("DestroyContainer", &["Time date", "Type", "Name"]),
    ("SetState", &["Time date", "Type", "Container", "Value"]),
    ("SetVariable", &["Time date", "Type", "Container", "Value double"]),
    ("DefineLinkType", &["Alias", "Type", "StartContainerType", "EndContainerType", "Name"]),
    ("StartLink", &["Time date", "Type", "Container", "Value", "StartContainer", "Key"]),
    ("EndLink", &["Time date", "Type", "Container", "Value", "EndContainer", "Key"]),
];

const TYPES: &str = r#"0 RUN 0 Run
0 RANK RUN Rank
0 LINKS RUN Links
1 CAUSE RANK Cause
1 CALL RANK Call
2 USE LINKS "Utilisation (%)" "0.45 0.16 0.4"
8 MESSAGE RUN RANK RANK Message
3 message MESSAGE message "0.4 0.4 0.4"
3 critical MESSAGE critical "0.8 0.1 0.1"
"#;

/// By cause, as on the page.
const COLOURS: [&str; Cause::COUNT] = [
    "0.12 0.31 0.55",
    "0.82 0.82 0.82",
    "0.95 0.76 0.19",
    "0.29 0.66 0.88",
    "0.78 0.27 0.05",
    "0.44 0.62 0.49",
    "0.93 0.93 0.93",
    "0.48 0.31 0.62",
];

/// The format has no escapes, so what would end the string or the line is replaced.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "'").replace(char::is_control, " "))
}

fn header() -> String {
    let mut text = String::new();
    for (number, (name, fields)) in EVENTS.into_iter().enumerate() {
        text += &format!("%EventDef Paje{name} {number}\n");
        let line = |field: &&str| format!("% {field}{}\n", if field.contains(' ') { "" } else { " string" });
        text.extend(fields.iter().map(line));
        text += "%EndEventDef\n";
    }
    text += TYPES;
    text.extend(Cause::ALL.map(|cause| format!("3 {0} CAUSE {0} \"{1}\"\n", cause.name(), COLOURS[cause as usize])));
    text
}

/// Each rank's cause and call as states, messages as links, and each class of links' utilisation as a variable.
pub fn paje(run: Detailed) -> String {
    let name = quoted(&format!("{} on {}", run.application, run.platform));
    let mut events = vec![(0, 4, format!("run RUN 0 {name}"))];
    let tracks = tracks(run.explanation);
    for track in &tracks {
        let (Some(first), Some(last), rank) = (track.spans.first(), track.spans.last(), track.rank) else { continue };
        events.push((first.start, 4, format!("r{rank} RANK run \"rank {rank}\"")));
        for same in track.spans.chunk_by(|a, b| a.cause == b.cause) {
            events.push((same[0].start, 6, format!("CAUSE r{rank} {}", same[0].cause.name())));
        }
        for same in track.spans.chunk_by(|a, b| a.call == b.call) {
            events.push((same[0].start, 6, format!("CALL r{rank} {}", same[0].call.name())));
        }
        events.push((last.end, 5, format!("RANK r{rank}")));
    }
    for (key, (arrow, _)) in arrows(run.explanation, &tracks).enumerate() {
        events.push((arrow.start, 9, format!("MESSAGE run {} r{} {key}", name_of(arrow), arrow.from)));
        events.push((arrow.end, 10, format!("MESSAGE run {} r{} {key}", name_of(arrow), arrow.to)));
    }
    for (index, (name, steps)) in counters(run.explanation).enumerate() {
        events.push((0, 4, format!("c{index} LINKS run {}", quoted(&format!("class {name}")))));
        events.extend(steps.into_iter().map(|(time, percent)| (time, 7, format!("USE c{index} {percent:.6}"))));
        events.push((run.explanation.time, 5, format!("LINKS c{index}")));
    }
    let end = events.iter().map(|event| event.0).fold(run.explanation.time, u64::max);
    events.push((end, 5, "RUN run".into()));
    // Stable, so that within an instant a container is created before its events. It is destroyed after them.
    events.sort_by_key(|event| (event.0, event.1 == 5));
    let mut text = header();
    text.extend(events.into_iter().map(|(time, number, fields)| {
        format!("{number} {}.{:012} {fields}\n", time / 1_000_000_000_000, time % 1_000_000_000_000)
    }));
    text
}
