//! What must hold of any files, whether they are a trace or not.

use pdes_core::Solo;
use std::path::Path;

use fastrand::Rng;
use traces::{Dialect, Op, Options, Programs, Request, Survey, check};

/// Names and contents.
pub type Files = Vec<(String, Vec<u8>)>;

/// The causes that are of a whole trace or folder, and so have no line.
const WITHOUT_LINE: [&str; 5] =
    ["pass --dialect", "of another run", "the folder has", "cannot read: ", "cannot read the trace"];

/// The problems that loading does not look for.
const DISAGREEMENTS: [&str; 3] = ["add up", "same calls", "does not declare"];

/// Loads and checks `name` among `files`. Returns whether it loads.
pub fn judge(random: &mut Rng, files: &Files, name: &str) -> bool {
    let folder = crate::common::folder_of(files);
    let dialects = ["tagged", "waits-from-1", "converted", "untagged", "untagged-3.9", "msg"];
    let dialect = dialects.get(random.usize(..30)).map(|name| name.parse::<Dialect>().unwrap());
    let options = Options {
        dialect,
        derived_type_bytes: random.choice([None, None, Some(u32::MAX)]).unwrap(),
        whole_run: random.bool(),
        ..Options::default()
    };
    let path = folder.path().join(name);
    let loaded = Survey::take(&path, &options, &Solo).and_then(|survey| {
        let is_recording = survey.outline().core_speed.is_some();
        let dialect = if is_recording { "recording".into() } else { survey.dialect().to_string() };
        Ok((survey.into_trace(&|_| true)?, dialect))
    });
    let checked = check(&path, &options);
    let shown =
        files.iter().map(|(name, data)| format!("{name}: {}\n", data[data.len().saturating_sub(999)..].escape_ascii()));
    let case = format!("{}{options:?}\n{:?}\n{checked:#?}", shown.collect::<String>(), loaded.as_ref().err());
    for problem in checked.problems.iter().take(100) {
        assert!(is_placed(problem, folder.path()), "{case}");
    }
    match &loaded {
        Ok((trace, dialect)) => {
            (0..trace.ranks()).for_each(|rank| assert_sound(trace, rank));
            let contents = checked.contents.expect(&case);
            assert_eq!((contents.ranks, &contents.dialect), (trace.ranks(), dialect), "{case}");
            let is_disagreement = |problem: &String| DISAGREEMENTS.iter().any(|cause| problem.contains(cause));
            assert!(checked.problems.iter().all(is_disagreement), "{case}");
        }
        Err(error) => {
            let error = error.to_string();
            assert!(is_placed(&error, folder.path()) && !checked.problems.is_empty(), "{case}");
            // Without a stated dialect, the two may differ in the one that they take a broken trace for.
            let is_reported = |problem: &String| error.starts_with(problem);
            assert!(dialect.is_none() || checked.problems.iter().any(is_reported), "{case}");
        }
    }
    loaded.is_ok()
}

/// Whether `message` is one line that starts with a file in `folder` and, where its cause has one, a line.
fn is_placed(message: &str, folder: &Path) -> bool {
    let Some((place, cause)) = message.split_once(": ") else { return false };
    let is_in_folder = |file: &str| Path::new(file).starts_with(folder) && Path::new(file).exists();
    !message.contains(char::is_control)
        && match place.rsplit_once(':') {
            Some((file, line)) => is_in_folder(file) && line.parse().is_ok_and(|line: u64| line > 0),
            None if cause.starts_with("the file is missing") => Path::new(place).parent() == Some(folder),
            None => is_in_folder(place) && WITHOUT_LINE.iter().any(|whole| cause.contains(whole)),
        }
}

/// Holds the first operations of `rank` to what a simulator relies on.
pub fn assert_sound(programs: &dyn Programs, rank: u32) {
    let (ranks, mut cursor) = (programs.ranks(), 0);
    let is_slot = |request| !matches!(request, Request::Slot(slot) if slot >= programs.slots(rank));
    for _ in 0..100 {
        let Some((op, next)) = programs.op(rank, cursor) else { break };
        let is_sound = match op {
            Op::Compute(amount) | Op::Sleep(amount) => amount.is_finite() && amount >= 0.0,
            Op::Send { to, request, .. } => to < ranks && is_slot(request),
            Op::Recv { pattern, request, .. } => pattern.from < Some(ranks) && is_slot(request),
            Op::Wait(slot) | Op::Test(slot) => is_slot(Request::Slot(slot)),
            Op::Collective(call, request) => call.root < ranks && call.element > 0 && is_slot(request),
            Op::Remote(remote, request) => remote.target < ranks && is_slot(request),
            Op::Training(_) => false,
            Op::File(access, request) => access.offset.checked_add(access.bytes).is_some() && is_slot(request),
            _ => true,
        };
        assert!(is_sound && cursor < next && next <= programs.end(rank), "{}: {op:?}", programs.locate(rank, cursor));
        cursor = next;
    }
}
