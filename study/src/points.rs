//! The single replays of a study, each named by all that can change its result.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use simulator::{Accounts, Compute, Computing, Failure, Hosts, Job, Reading, Scenario};
use units::Speedup;

use crate::fingerprint::of_text;
use crate::plan::{Plan, Program, seeded_placement};

/// The folder, within the study's, of the platforms and the files of jobs that points read.
pub const INPUTS: &str = "inputs";

/// One replay. The paths of its platform and its jobs count from the study's folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct Point {
    /// Equal keys mean equal results.
    pub key: String,
    /// The user's files that the replay reads.
    pub(crate) traces: Vec<PathBuf>,
    program: Program,
    platform: String,
    placement: String,
    ranks_per_host: u32,
    copies: u32,
    /// Whether it finds out what limits it.
    explains: bool,
    compute: Option<Compute>,
    compute_speedup: Option<f64>,
    jobs: Option<String>,
    waive: Vec<String>,
}

/// How a point ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The replay finished.
    Finished {
        /// The application's time in seconds.
        time_s: f64,
        /// What the replay says that this rests on.
        assumptions: Vec<String>,
        /// The cause that takes most of the critical path, if that was asked for.
        limited_by: Option<String>,
    },
    /// The simulated program failed, as it would again.
    Failed(String),
    /// The simulator did not finish. It is not stored, and so is tried again.
    NotRun(String),
}

impl Point {
    /// What it simulates.
    pub fn scenario(&self) -> Result<Scenario, Failure> {
        let mut job = match &self.program {
            Program::Trace(path) => Job::trace(path),
            Program::Extrapolated(path, how) => Job { extrapolation: Some(how.clone()), ..Job::trace(path) },
            Program::Workload(spec, ranks) => Job::workload(spec, *ranks),
        };
        job.hosts = Hosts::Free(self.placement.parse().map_err(Failure::input)?);
        job.ranks_per_host = NonZeroU32::new(self.ranks_per_host);
        job.copies = NonZeroU32::new(self.copies).unwrap_or(NonZeroU32::MIN);
        Ok(Scenario {
            jobs_file: self.jobs.as_ref().map(PathBuf::from),
            reading: Reading { waive: self.waive.clone(), ..Reading::default() },
            computing: Computing { compute: self.compute, speedup: self.compute_speedup.map(Speedup) },
            accounts: if self.explains { Accounts::Summary } else { Accounts::None },
            ..Scenario::new(self.platform.as_str(), job)
        })
    }

    /// The options with which `pdes-sim` runs the same [`scenario`](Self::scenario).
    pub fn arguments(&self) -> Vec<String> {
        let mut arguments = match &self.program {
            Program::Trace(path) => vec![format!("--trace={}", path.display())],
            Program::Extrapolated(path, how) => {
                let mut arguments = vec![format!("--trace={}", path.display()), format!("--extrapolate={}", how.to)];
                arguments.extend(how.grid.iter().map(|grid| format!("--grid={grid}")));
                arguments.extend(how.boundaries.iter().map(|boundary| format!("--boundaries={boundary}")));
                arguments.extend(how.other_sizes.iter().map(|path| format!("--other-size={}", path.display())));
                arguments
            }
            Program::Workload(spec, ranks) => vec![format!("--workload={spec}"), format!("--ranks={ranks}")],
        };
        arguments.push(format!("--platform={}", self.platform));
        arguments.push(format!("--placement={}", self.placement));
        arguments.push(format!("--ranks-per-host={}", self.ranks_per_host));
        arguments.extend((self.copies > 1).then(|| format!("--copies={}", self.copies)));
        arguments.extend(self.compute.map(|how| format!("--compute={how:?}").to_lowercase()));
        arguments.extend(self.compute_speedup.map(|speedup| format!("--compute-speedup={speedup}")));
        arguments.extend(self.jobs.iter().map(|file| format!("--jobs={file}")));
        arguments.extend(self.waive.iter().map(|name| format!("--waive={name}")));
        arguments
    }
}

/// For each case, a point for each seed; and the text of each file that they need. `build` goes into every key.
pub fn of(plan: &Plan, build: &str) -> (Vec<Point>, BTreeMap<String, String>) {
    let (mut points, mut inputs) = (Vec::new(), BTreeMap::new());
    // A file is named by its content, so its name stands for that content in the key.
    let mut named = |kind: &str, text: String| {
        let name = format!("{INPUTS}/{kind}-{}.toml", of_text(&text));
        inputs.insert(name.clone(), text);
        name
    };
    for (case, seed) in plan.cases().cartesian_product(0..plan.seeds) {
        let (size, condition) = (&plan.sizes[case.size], &plan.conditions[case.condition]);
        let others = condition.neighbours.iter();
        let jobs = [&size.facts].into_iter().chain(others.clone().map(|other| &other.facts)).collect_vec();
        let point = Point {
            key: String::new(),
            traces: jobs.iter().flat_map(|job| job.program.files()).collect(),
            program: size.facts.program.clone(),
            platform: named("platform", condition.platform(case.machine, seed)),
            placement: seeded_placement(&plan.placements[case.placement], seed),
            ranks_per_host: size.ranks_per_host,
            copies: plan.copies(case),
            explains: plan.is_ranked,
            compute: size.compute,
            compute_speedup: size.compute_speedup.map(|speedup| speedup.0),
            jobs: condition.jobs(seed).map(|text| named("jobs", text)),
            waive: size.waive.iter().chain(others.flat_map(|other| &other.job.waive)).unique().cloned().collect(),
        };
        let contents =
            jobs.iter().map(|job| job.fingerprint.as_str()).chain([condition.fabric(case.machine)]).collect_vec();
        points.push(Point {
            key: of_text(&format!("{:?}", (build, point.arguments(), point.explains, contents))),
            ..point
        });
    }
    (points, inputs)
}
