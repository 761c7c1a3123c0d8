//! A study file, as it is written.

use std::num::NonZeroU32;
use std::path::PathBuf;

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize};
use simulator::Compute;
use toml::{Table, Value};
use traces::{Boundary, Sides};
use units::{Percent, Seconds, Speedup, Watts};

use crate::plan::{PerPart, Price};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub title: Option<String>,
    pub baseline: Option<String>,
    pub placements: Option<Several<String>>,
    pub seeds: Option<NonZeroU32>,
    pub sensitivity: Option<bool>,
    pub differs_in: Option<Several<String>>,
    /// These two are left to the platform's reader.
    pub network: Option<Value>,
    pub resolution: Option<Value>,
    compute: Option<Compute>,
    compute_speedup: Option<Speedup>,
    waive: Vec<String>,
    pub prices: Option<PerPart<Price>>,
    pub watts: Option<PerPart<Watts>>,
    pub vary: Table,
    pub application: Vec<Application>,
    pub platform: Vec<Platform>,
    pub condition: Vec<Condition>,
    pub criterion: Vec<Criterion>,
}

impl File {
    /// Whether it asks for scores.
    pub fn is_ranked(&self) -> bool {
        let is_priced =
            self.prices.is_some() || self.platform.iter().any(|it| it.prices.is_some() || it.watts.is_some());
        let is_weighted = self.application.iter().any(|it| it.weight.is_some())
            || self.condition.iter().any(|it| it.weight.is_some());
        is_priced || is_weighted || self.watts.is_some()
    }

    /// Gives each application and job what is stated for the whole study, unless it has a value of its own.
    pub fn with_defaults(mut self) -> File {
        for application in &mut self.application {
            let inherited = self.compute_speedup.filter(|_| application.compute != Some(Compute::None));
            application.compute_speedup = application.compute_speedup.or(inherited);
            application.compute = application.compute.or(self.compute);
            application.waive.extend_from_slice(&self.waive);
        }
        let jobs = self.condition.iter_mut().flat_map(|condition| &mut condition.job);
        jobs.for_each(|job| job.waive.extend_from_slice(&self.waive));
        self
    }
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[application]] table")]
pub struct Application {
    pub name: String,
    pub weight: Option<Weight>,
    pub copies: Option<Copies>,
    #[serde(default)]
    pub large: bool,
    /// For keys of its workload, the values to try.
    #[serde(default)]
    pub vary: Table,
    pub trace: Option<Several<PathBuf>>,
    pub workload: Option<Several<String>>,
    pub ranks: Option<Several<u32>>,
    pub extrapolate: Option<Several<Sides>>,
    pub grid: Option<Sides>,
    #[serde(default)]
    pub boundaries: Vec<Boundary>,
    #[serde(default)]
    pub other_sizes: Vec<PathBuf>,
    pub scaling: Option<Scaling>,
    pub ranks_per_host: Option<NonZeroU32>,
    pub compute: Option<Compute>,
    pub compute_speedup: Option<Speedup>,
    #[serde(default)]
    pub waive: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scaling {
    Strong,
    Weak,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[platform]] table")]
pub struct Platform {
    pub name: String,
    pub file: PathBuf,
    pub hostfile: Option<PathBuf>,
    pub prices: Option<PerPart<Price>>,
    pub watts: Option<PerPart<Watts>>,
    #[serde(default)]
    pub set: Table,
    #[serde(default)]
    pub vary: Table,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[condition]] table")]
pub struct Condition {
    pub name: String,
    pub weight: Option<Weight>,
    #[serde(default)]
    pub set: Table,
    /// Left to the platform's reader, but for the key `platform`.
    #[serde(default)]
    pub fault: Vec<Table>,
    #[serde(default)]
    pub job: Vec<Job>,
}

/// It is written out again as a table of a `--jobs` file.
#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields, expecting = "a [[condition.job]] table")]
pub struct Job {
    pub name: Option<String>,
    pub trace: Option<PathBuf>,
    pub workload: Option<String>,
    pub ranks: Option<u32>,
    pub placement: Option<String>,
    pub ranks_per_host: Option<NonZeroU32>,
    pub copies: Option<NonZeroU32>,
    pub start: Option<Value>,
    pub background: Option<bool>,
    pub class: Option<String>,
    #[serde(default, skip_serializing)]
    pub waive: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[criterion]] table")]
pub struct Criterion {
    pub name: String,
    pub application: Option<Several<String>>,
    pub ranks: Option<Several<u32>>,
    pub platform: Option<Several<String>>,
    pub placement: Option<Several<String>>,
    pub condition: Option<Several<String>>,
    pub slower_at_most: Option<Percent>,
    pub faster_at_least: Option<Percent>,
    pub efficiency_at_least: Option<Percent>,
    pub time_at_most: Option<Seconds>,
    pub than: Option<Than>,
    pub differs_in: Option<Several<String>>,
    #[serde(default)]
    pub every_seed: bool,
}

/// What a case is compared with. A key that is absent stays as in the case.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `platform`, `placement` or `condition`")]
pub struct Than {
    pub platform: Option<String>,
    pub placement: Option<String>,
    pub condition: Option<String>,
}

/// One value, or a list of at least one.
#[derive(Clone)]
pub struct Several<T>(pub Vec<T>);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Several<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = match Value::deserialize(deserializer)? {
            Value::Array(list) if list.is_empty() => return Err(de::Error::custom("the list is empty")),
            Value::Array(list) => list,
            one => vec![one],
        };
        let each = |value: Value| value.try_into().map_err(|error| de::Error::custom(error.message()));
        values.into_iter().map(each).collect::<Result<_, _>>().map(Several)
    }
}

/// How much something counts in the score, beside the others of its kind.
#[derive(Clone, Copy)]
pub struct Weight(pub f64);

impl<'de> Deserialize<'de> for Weight {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let weight = Some(f64::deserialize(deserializer)?).filter(|weight| (0.0..=1e9).contains(weight));
        weight.map(Weight).ok_or_else(|| de::Error::custom("expected a weight from 0 to 1e9"))
    }
}

/// How often an application runs side by side.
#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "expected a number of copies, or \"full\"")]
pub enum Copies {
    Stated(NonZeroU32),
    Full(Full),
}

/// As many as there is room for.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Full {
    Full,
}
