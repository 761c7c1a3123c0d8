//! The single replays of a study, each named by all that can change its result.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Plan;
use super::conditions::seeded_placement;
use crate::store::INPUTS;

/// One replay.
#[derive(Clone, Serialize, Deserialize)]
pub struct Point {
    /// Equal keys mean equal results.
    pub key: String,
    /// Of `pdes-sim`, in the store's folder.
    pub(crate) arguments: Vec<String>,
    /// The user's files that the replay reads.
    pub(crate) traces: Vec<PathBuf>,
}

/// A hash of 128 bits of what `write` writes.
pub fn fingerprint<T>(write: impl FnOnce(&mut dyn Write) -> io::Result<T>) -> io::Result<String> {
    let mut hasher = blake3::Hasher::new();
    write(&mut hasher)?;
    Ok(hasher.finalize().to_hex()[..32].into())
}

fn of_text(text: &str) -> String {
    fingerprint(|hasher| hasher.write_all(text.as_bytes())).expect("a hasher takes all")
}

/// For each case, a point for each seed; and the text of each file that they need.
pub fn of(plan: &Plan, simulator: &str) -> (Vec<Point>, BTreeMap<String, String>) {
    let (mut points, mut inputs) = (Vec::new(), BTreeMap::new());
    // A file is named by its content, so the arguments stand for it in the key.
    let mut named = |kind: &str, text: String| {
        let name = format!("{INPUTS}/{kind}-{}.toml", of_text(&text));
        inputs.insert(name.clone(), text);
        format!("--{kind}={name}")
    };
    for (case, seed) in plan.cases().cartesian_product(0..plan.seeds) {
        let (size, condition) = (&plan.sizes[case.size], &plan.conditions[case.condition]);
        let mut arguments = size.program.arguments();
        arguments.push(named("platform", condition.platform(case.machine, seed)));
        arguments.push(format!("--placement={}", seeded_placement(&plan.placements[case.placement], seed)));
        arguments.push(format!("--ranks-per-host={}", size.ranks_per_host));
        arguments.extend_from_slice(&size.computing);
        arguments.extend(condition.jobs(seed).map(|text| named("jobs", text)));
        arguments.extend(size.waive.iter().chain(condition.waive()).unique().map(|name| format!("--waive={name}")));
        let others = condition.neighbours.iter().map(|neighbour| (&neighbour.program, &neighbour.facts));
        let jobs: Vec<_> = [(&size.program, &size.facts)].into_iter().chain(others).collect();
        let contents: Vec<_> = jobs.iter().map(|job| &job.1.fingerprint).collect();
        let key = of_text(&format!("{:?}", (simulator, &arguments, contents)));
        points.push(Point { key, arguments, traces: jobs.iter().filter_map(|job| job.0.file()).collect() });
    }
    (points, inputs)
}
