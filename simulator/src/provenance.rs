//! What a replay's results come from.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use models::listing::Listed;
use models::{ModelName, Parameters, Timing};
use pdes_core::driver::Identity;
use pdes_core::{Failure, Processes, Solo, in_file};
use sha2::{Digest, Sha256};
use topologies::{Change, Format, Placement, Platform, Routing};
use traces::Extrapolation;

use crate::application::{Surveyed, Unloaded};
use crate::resuming::{self, REPLAY_REVISION};
use crate::{Application, Hosts, Input, PlatformSource, Provenance, Reading, Scenario};

const NO_HASH: &str = "none: not a regular file";

#[derive(Clone)]
enum Source {
    File(PathBuf),
    /// A name, and what it stands for.
    Text(String, String),
    /// A platform that was built in code, by its description.
    Built(String),
}

/// A replay's inputs, each with its role, and its options.
#[derive(Clone)]
pub struct Sources {
    inputs: Vec<(&'static str, Source)>,
    options: Vec<[String; 3]>,
    /// Of the platform, which is the first input.
    format: Format,
    /// When the run began to read its inputs.
    started: SystemTime,
}

impl Sources {
    pub fn of(scenario: &Scenario, platform: &Platform, jobs: &[Surveyed], started: SystemTime) -> Self {
        let file = |role, path: &PathBuf| (role, Source::File(path.clone()));
        let text = |role, name: &str, text: &str| (role, Source::Text(name.into(), text.into()));
        let preset = scenario.platform.preset().and_then(|name| Some(text("preset", name, topologies::preset(name)?)));
        let mut inputs = vec![preset.unwrap_or_else(|| match &scenario.platform {
            PlatformSource::Named(path) => file("platform", path),
            PlatformSource::Text { name, text: content } => text("platform", name, content),
            PlatformSource::Built { .. } => ("platform", Source::Built(platform.describe())),
            PlatformSource::None => text("platform", "none", ""),
        })];
        let role = if platform.format == Format::Toml { "cables" } else { "profile" };
        inputs.extend(platform.other_files.iter().map(|path| file(role, path)));
        inputs.extend(scenario.jobs_file.iter().map(|path| file("jobs", path)));
        let mut options = options(scenario);
        // In the first release, what adaptive routing knew of the load on these topologies depended on how the network
        // was cut into blocks. That was wrong, so such a run starts again.
        let is_dragonfly = platform.network.arrangement().is_some_and(|(kind, _)| kind == "dragonfly");
        if platform.network.routing() == Routing::Adaptive && !is_dragonfly {
            options.push(["revision of adaptive routing".into(), "2".into(), String::new()]);
        }
        for (index, surveyed @ Surveyed { job, programs, .. }) in jobs.iter().enumerate() {
            inputs.extend(match &job.application {
                Application::Trace(path) => (!path.is_dir()).then(|| file("trace", path)),
                Application::Text(lines) => Some(text("trace", &job.title(), lines)),
                Application::Workload { spec, .. } => Some(text("workload", spec, spec)),
                Application::Live(_) => Some(text("program", &job.title(), &job.title())),
            });
            if let Unloaded::Trace(survey) = programs {
                inputs.extend(survey.members().iter().map(|path| file("trace", path)));
            }
            match &job.hosts {
                Hosts::File(path) => inputs.push(file("hostfile", path)),
                Hosts::Listed(hosts) => inputs.push(text("hostfile", "a list", &format!("{hosts:?}"))),
                Hosts::Free(_) | Hosts::Alphabetical => {}
            }
            options.extend(job_options(index, surveyed, scenario));
        }
        Sources { inputs, options, format: platform.format, started }
    }

    /// Notes that the platform is the preset `name` as an earlier release had it.
    pub fn set_preset(&mut self, name: &str, text: &str) {
        self.inputs[0] = ("preset", Source::Text(name.into(), text.into()));
    }

    /// What a checkpoint of the run is tied to, given the [`provenance`](Sources::provenance) of these sources.
    pub fn identity(&self, provenance: &Provenance) -> Result<Identity, Failure> {
        // This refuses a pipe, which could not be read again below.
        let facts = facts(provenance)?;
        let texts = match &self.inputs[0] {
            (role, Source::Text(name, text)) if self.format == Format::Toml => {
                resuming::texts(text.clone(), (*role == "preset").then_some(name))
            }
            (_, Source::File(path)) if self.format == Format::Toml => {
                resuming::texts(topologies::source(path).map_err(Failure::input)?, None)
            }
            _ => BTreeMap::new(),
        };
        Ok(Identity { revision: REPLAY_REVISION, facts, texts })
    }

    /// Notes that the run has another network than the flow model.
    pub fn set_network(&mut self, name: &str) {
        self.options.push(["network".into(), name.into(), String::new()]);
    }

    pub fn files(&self) -> Vec<&Path> {
        let paths = self.inputs.iter().filter_map(|input| match &input.1 {
            Source::File(path) => Some(path.as_path()),
            Source::Text(..) | Source::Built(_) => None,
        });
        paths.collect()
    }

    /// The identity of a run that has been under way for some time. It is refused if a file has changed meanwhile,
    /// since that would tie the checkpoint to what the run never saw.
    pub fn late_identity(&self, model: ModelName, parameters: &Parameters) -> Result<Identity, Failure> {
        let found = self.identity(&self.clone().provenance(hashes(&self.files(), &Solo), model, parameters)?)?;
        let since = self.started..=SystemTime::now();
        let has_changed =
            |path: &&Path| path.metadata().and_then(|file| file.modified()).is_ok_and(|at| since.contains(&at));
        match self.files().into_iter().find(has_changed) {
            Some(path) => Err(Failure::Input(format!("{}: it has changed since the run read it", path.display()))),
            None => Ok(found),
        }
    }

    /// Given the [`hashes`] of its [files](Self::files).
    pub fn provenance(self, hashes: Hashes, model: ModelName, parameters: &Parameters) -> Result<Provenance, Failure> {
        let mut hashes = hashes.into_iter();
        let input = |(role, source): (&str, Source)| {
            let (name, hash) = match source {
                Source::Text(name, text) => (name, hash_text(Sha256::new_with_prefix(text))),
                Source::Built(name) => (name, NO_HASH.into()),
                Source::File(path) => (path.display().to_string(), hashes.next().expect("each file has a hash")?),
            };
            Ok(Input { role: role.into(), name, hash })
        };
        let model = ["model".into(), format!("{model:?}").to_lowercase(), String::new()];
        Ok(Provenance {
            version: env!("CARGO_PKG_VERSION").into(),
            inputs: self.inputs.into_iter().map(input).collect::<Result<_, Failure>>()?,
            parameters: [model].into_iter().chain(self.options).chain(listed(parameters)).collect(),
        })
    }
}

/// What a checkpoint is tied to: the parameters, and the content of the inputs. Names are left out, so files can move.
fn facts(Provenance { inputs, parameters, .. }: &Provenance) -> Result<Vec<(String, String)>, Failure> {
    let mut by_role = BTreeMap::<&str, Sha256>::new();
    for Input { role, name, hash } in inputs {
        if hash == NO_HASH {
            return Err(Failure::Input(format!(
                "{name}: a run with checkpoints cannot read from a pipe; save it as a file"
            )));
        }
        by_role.entry(if role == "preset" { "platform" } else { role }).or_default().update(hash);
    }
    let mut settings = BTreeMap::<String, Vec<&str>>::new();
    parameters.iter().for_each(|[name, value, _]| settings.entry(format!("parameter {name}")).or_default().push(value));
    let roles = by_role.keys().copied().collect::<Vec<_>>().join(", ");
    let hashes = by_role.into_iter().map(|(role, hasher)| (role.into(), hash_text(hasher)));
    let settings = settings.into_iter().map(|(name, values)| (name, values.join(" ")));
    Ok([("list of inputs".into(), roles)].into_iter().chain(hashes).chain(settings).collect())
}

/// The name, value and unit of each parameter.
fn listed(parameters: &Parameters) -> impl Iterator<Item = [String; 3]> {
    let row = |Listed { name, value, unit }| {
        let value = serde_json::to_value(value).expect("a parameter is plain data");
        [name, value.as_str().map_or_else(|| value.to_string(), str::to_owned), unit.into()]
    };
    parameters.listed().into_iter().map(row)
}

/// How well `parameters` agree with a `saved` run: one point for each that it has too, and minus one for each other.
pub fn agreement(parameters: &Parameters, saved: &Identity) -> i32 {
    let is_saved = |[name, value, _]: [String; 3]| saved.facts.contains(&(format!("parameter {name}"), value));
    listed(parameters).map(|row| if is_saved(row) { 1 } else { -1 }).sum()
}

/// The options that hold for all jobs.
fn options(Scenario { changes, settings, reading, computing, .. }: &Scenario) -> Vec<[String; 3]> {
    // No `..`, so that a new option does not compile until it is listed. Each job lists its dialect and extrapolation.
    let Reading { derived_type_size, dialect: _, whole_run, waive, extrapolating: _ } = reading;
    let rows = [
        ("derived_type_size", derived_type_size.map_or("none".into(), |bytes| bytes.to_string()), "B"),
        ("whole_run", whole_run.to_string(), ""),
        ("waive", waive.join(","), ""),
        ("compute_speedup", computing.speedup.map_or("none".into(), |speedup| speedup.0.to_string()), "times"),
        ("set", changes.iter().map(Change::to_string).collect::<Vec<_>>().join(" "), ""),
    ];
    let settings = settings.iter().map(|setting| ("cfg", format!("{}:{}", setting.key, setting.value), ""));
    rows.into_iter().chain(settings).map(|(name, value, unit)| [name.into(), value, unit.into()]).collect()
}

fn job_options(index: usize, surveyed: &Surveyed, scenario: &Scenario) -> Vec<[String; 3]> {
    let Surveyed { job, ranks, outline, programs } = surveyed;
    let placement = match job.hosts {
        Hosts::File(_) | Hosts::Listed(_) => "hostfile".into(),
        Hosts::Alphabetical => "smpirun".into(),
        Hosts::Free(Placement::Random(seed)) => format!("random:{seed}"),
        Hosts::Free(other) => format!("{other:?}").to_lowercase(),
    };
    let compute = match scenario.computing.timing(outline) {
        Timing::Recorded { .. } => "recorded",
        Timing::Flops { .. } => "flops",
        Timing::None => "none",
    };
    let mut rows = vec![
        ("ranks", ranks.to_string(), ""),
        ("copies", job.copies.to_string(), ""),
        ("placement", placement, ""),
        ("ranks_per_host", job.ranks_per_host.map_or("as few as fit".into(), |ranks| ranks.to_string()), ""),
        ("compute", compute.into(), ""),
        ("start", job.start.0.to_string(), "s"),
        ("background", job.background.to_string(), ""),
    ];
    rows.extend(job.class.clone().map(|class| ("class", class, "")));
    if let Unloaded::Trace(survey) = programs {
        rows.push(("dialect", survey.dialect().to_string(), ""));
        if let Some(Extrapolation { to, grid, boundaries, other_sizes: _ }) = job.extrapolation_under(&scenario.reading)
        {
            let boundaries = Vec::from_iter(boundaries.iter().map(ToString::to_string)).join(",");
            let grid = grid.map_or("inferred".into(), |grid| grid.to_string());
            rows.extend([("extrapolate", to.to_string(), ""), ("grid", grid, ""), ("boundaries", boundaries, "")]);
        }
    }
    rows.into_iter().map(|(name, value, unit)| [format!("job.{index}.{name}"), value, unit.into()]).collect()
}

type Hashes = Vec<Result<String, Failure>>;

/// Each process hashes a share of the `files` that the first one lists, which gets the results. All must call it.
pub fn hashes(files: &[&Path], processes: &dyn Processes) -> Hashes {
    let names = Vec::from_iter(files.iter().map(|path| path.as_os_str()));
    let share = |process| names.chunks(names.len().div_ceil(processes.count()).max(1)).nth(process).unwrap_or_default();
    let mine: Vec<OsString> = processes.deal(share).swap_remove(0);
    let hashes = Vec::from_iter(mine.iter().map(Path::new).map(|path| hash_of(path).map_err(in_file(path))));
    processes.deal::<_, Hashes>(|process| if process == 0 { &hashes[..] } else { &[] }).concat()
}

fn hash_of(path: &Path) -> io::Result<String> {
    // A pipe gives its content once, and opening it again could wait for ever.
    if !path.metadata()?.is_file() {
        return Ok(NO_HASH.into());
    }
    let (mut file, mut hasher) = (BufReader::with_capacity(1 << 16, File::open(path)?), Sha256::new());
    while let length @ 1.. = file.fill_buf()?.len() {
        hasher.update(file.buffer());
        file.consume(length);
    }
    Ok(hash_text(hasher))
}

fn hash_text(hasher: Sha256) -> String {
    hasher.finalize().iter().fold("sha256:".into(), |text, byte| text + &format!("{byte:02x}"))
}
