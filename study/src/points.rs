//! The single replays of a study, each named by all that can change its result.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use simulator::{Accounts, Compute, Computing, Failure, Hosts, Job, PlatformSource, Reading, Report, Scenario};
use units::Speedup;

use crate::fingerprint::of_text;
use crate::plan::{Document, Plan, Program, SimGrid, seeded_placement};

/// The folder, within the study's, of the platforms and the files of jobs that points read.
pub const INPUTS: &str = "inputs";

/// One replay. The paths of its platform and its jobs count from the study's folder.
#[derive(Clone, Serialize, Deserialize)]
pub struct Point {
    /// Equal keys mean equal results.
    pub key: String,
    /// The user's files that the replay reads.
    pub(crate) files: Vec<PathBuf>,
    /// Whether it takes all cores and processes.
    pub(crate) is_large: bool,
    program: Program,
    platform: Platform,
    placement: String,
    /// It takes the place of the placement.
    hostfile: Option<PathBuf>,
    ranks_per_host: Option<u32>,
    copies: u32,
    /// Whether it finds out what limits it.
    explains: bool,
    compute: Option<Compute>,
    compute_speedup: Option<f64>,
    jobs: Option<String>,
    waive: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Platform {
    /// A file among the inputs.
    Written(String),
    SimGrid(SimGrid),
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

impl Outcome {
    pub(crate) fn of(result: Result<Report, Failure>) -> Outcome {
        result.map_or_else(Outcome::of_failure, |report| {
            // Among several jobs the application is the first, and others may end after it.
            let time_s = report.jobs.first().and_then(|job| job.time_s).unwrap_or(report.seconds());
            let assumptions = report.assumptions.iter().map(|it| it.replace(char::is_control, " ")).collect();
            let is_last = report.jobs.iter().filter(|job| job.time_s.is_some()).count() < 2;
            let path = report.explanation.as_ref().filter(|_| is_last).map(|explanation| explanation.critical_path);
            Outcome::Finished { time_s, assumptions, limited_by: path.map(|path| path.leading_cause().name().into()) }
        })
    }

    /// A cell of a table has one line. The further lines of a message are details, such as where each rank is blocked.
    pub(crate) fn of_failure(failure: Failure) -> Outcome {
        let cause = failure.message().lines().next().unwrap_or_default().replace(char::is_control, " ");
        if let Failure::Program(_) = failure { Outcome::Failed(cause) } else { Outcome::NotRun(cause) }
    }
}

impl Point {
    /// What it simulates, in a study that has this `folder`.
    pub fn scenario(&self, folder: &Path) -> Result<Scenario, Failure> {
        let mut job = match &self.program {
            Program::Trace(path) => Job::trace(path),
            Program::Extrapolated(path, how) => Job { extrapolation: Some(how.clone()), ..Job::trace(path) },
            Program::Workload(spec, ranks) => Job::workload(spec, *ranks),
        };
        job.hosts = match &self.hostfile {
            Some(path) => Hosts::File(path.clone()),
            None => Hosts::Free(self.placement.parse().map_err(Failure::input)?),
        };
        let on_platform = match &self.platform {
            Platform::Written(name) => Scenario::on(PlatformSource::Named(folder.join(name))),
            Platform::SimGrid(file) => file.scenario(),
        };
        job.ranks_per_host = self.ranks_per_host.and_then(NonZeroU32::new);
        job.copies = NonZeroU32::new(self.copies).unwrap_or(NonZeroU32::MIN);
        Ok(Scenario {
            jobs: vec![job],
            jobs_file: self.jobs.as_ref().map(|name| folder.join(name)),
            reading: Reading { waive: self.waive.clone(), ..Reading::default() },
            computing: Computing { compute: self.compute, speedup: self.compute_speedup.map(Speedup) },
            accounts: if self.explains { Accounts::Summary } else { Accounts::None },
            ..on_platform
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
        arguments.extend(match &self.platform {
            Platform::Written(name) => vec![format!("--platform={name}")],
            Platform::SimGrid(file) => file.arguments(),
        });
        arguments.push(match &self.hostfile {
            Some(path) => format!("--hostfile={}", path.display()),
            None => format!("--placement={}", self.placement),
        });
        arguments.extend(self.ranks_per_host.map(|ranks| format!("--ranks-per-host={ranks}")));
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
        let (of_machine, fingerprint) = condition.files(case.machine);
        let point = Point {
            key: String::new(),
            files: jobs.iter().flat_map(|job| job.program.files()).chain(of_machine.iter().cloned()).collect(),
            is_large: size.is_large,
            program: size.facts.program.clone(),
            platform: match condition.document(case.machine, seed) {
                Document::Toml(root) => {
                    Platform::Written(named("platform", toml::to_string(&root).expect("it is TOML")))
                }
                Document::SimGrid(file) => Platform::SimGrid(file),
            },
            hostfile: plan.hostfile(case).map(Path::to_owned),
            placement: seeded_placement(&plan.placements[case.placement], seed),
            ranks_per_host: plan.hostfile(case).map_or(Some(size.ranks_per_host), |_| size.stated_per_host),
            copies: plan.copies(case),
            explains: plan.is_ranked,
            compute: size.compute,
            compute_speedup: size.compute_speedup.map(|speedup| speedup.0),
            jobs: condition.jobs(seed).map(|text| named("jobs", text)),
            waive: size.waive.iter().chain(others.flat_map(|other| &other.job.waive)).unique().cloned().collect(),
        };
        let contents = jobs.iter().map(|job| job.fingerprint.as_str()).chain([fingerprint]).collect_vec();
        points.push(Point {
            key: of_text(&format!("{:?}", (build, point.arguments(), point.explains, contents))),
            ..point
        });
    }
    (points, inputs)
}
