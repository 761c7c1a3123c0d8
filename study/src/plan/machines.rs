//! A machine is a platform with one value for each key that is varied.

use itertools::Itertools;
use models::{ModelName, NetworkName, Parameters, Settings};
use pdes_core::Failure;
use serde::{Serialize, Serializer};
use simulator::Resolution;
use toml::{Table, Value};
use topologies::{Figure, Platform};
use units::Watts;

use super::features::{self, Feature};
use super::keys::{self, Setting};
use super::prices::{Parts, PerPart, Price};
use crate::file;
use crate::source::Place;

#[derive(Serialize)]
pub struct Machine {
    /// The name of the platform, followed by the values of the varied keys.
    pub name: String,
    pub platform: String,
    pub values: Vec<(String, String)>,
    pub description: String,
    pub network: NetworkName,
    #[serde(serialize_with = "as_text")]
    pub resolution: Option<Resolution>,
    /// Absent if the topology has only one way to route.
    pub routing: Option<&'static str>,
    /// Without the storage servers.
    pub hosts: u32,
    #[serde(skip)]
    pub gpus_per_host: Option<u32>,
    pub switches: u64,
    /// Those of switches that are in use.
    pub ports: u64,
    pub host_cables: u64,
    pub switch_cables: u64,
    pub bisection_bytes_per_s: Figure<f64>,
    /// These two are absent unless the study has figures for the parts.
    pub cost: Option<f64>,
    pub watts: Option<f64>,
    #[serde(skip)]
    parts: Parts,
    #[serde(skip)]
    pub features: Vec<Feature>,
    #[serde(skip)]
    pub document: Value,
    /// The preset that it is made from, if any, and that preset's own document.
    #[serde(skip)]
    pub preset: Option<(String, Value)>,
}

fn as_text<S: Serializer>(resolution: &Option<Resolution>, serializer: S) -> Result<S::Ok, S::Error> {
    resolution.map(|resolution| resolution.to_string()).serialize(serializer)
}

impl Machine {
    pub fn states_routing(&self) -> bool {
        self.document["network"].get("routing").is_some()
    }

    /// Its platform file, with every latency and every bandwidth of the network multiplied by these factors.
    pub fn scaled(&self, latency: f64, bandwidth: f64) -> Value {
        let mut document = self.document.clone();
        keys::scale(&mut document["network"], latency, bandwidth);
        document
    }
}

/// A failure names no file or line, because the user has never seen the text that is made of `document`.
pub fn parse(document: &Value) -> Result<(Platform, Parameters), Failure> {
    let cause =
        |error: topologies::Error| Failure::input(error.to_string().split_once(": ").map_or("", |parts| parts.1));
    let text = toml::to_string(document).map_err(Failure::input)?;
    let (mut platform, settings) = topologies::parse_toml::<Settings>("", &text).map_err(cause)?;
    let preset = settings.base.unwrap_or(ModelName::Hpc);
    let mut parameters = settings.applied_to(preset);
    parameters.choose_network(preset, &mut platform).map_err(Failure::input)?;
    parameters.fit_hosts(&platform).map_err(Failure::input)?;
    Ok((platform, parameters))
}

/// Applies `settings` to a valid `document`. They may depend on one another, so only the final result must be valid.
pub fn changed(name: &str, document: &Value, settings: &[Setting]) -> Result<Value, Failure> {
    let with = |settings: &[Setting]| {
        let mut document = document.clone();
        settings.iter().try_for_each(|setting| setting.apply(&mut document)).map(|()| document)
    };
    let whole = with(settings)?;
    let Some(cause) = settings.first().and_then(|_| parse(&whole).err()) else { return Ok(whole) };
    let is_enough =
        |&last: &usize| with(&settings[..=last]).is_ok_and(|part| parse(&part).err().as_ref() == Some(&cause));
    let culprit = &settings[(0..settings.len()).find(is_enough).unwrap_or(0)];
    Err(culprit.place.refuse(format!("platform `{name}` with {} = {}: {cause}", culprit.key, culprit.value)))
}

/// One machine for each combination of the values of `axes`. The settings of the `study` are for all platforms, and
/// give way to those of one.
pub fn of(
    file: &file::File,
    platform: &file::Platform,
    place: &Place,
    study: &[Setting],
    axes: &[Vec<Setting>],
) -> Result<Vec<Machine>, Failure> {
    if let Some(twice) = axes.iter().map(|axis| &axis[0]).duplicates_by(|first| first.key.clone()).next() {
        return Err(twice.place.refuse(format!("`{}` is varied twice", twice.key)));
    }
    let (base, preset) = read(platform, &place.at("file"))?;
    let fixed = keys::settings(&platform.set, &place.at("set"));
    // As with the options of a replay, the study's choice of a network is no change to a preset.
    let mut unchanged = base.clone();
    study.iter().try_for_each(|setting| setting.apply(&mut unchanged))?;
    let machine = |values: Vec<Setting>| {
        let document = changed(&platform.name, &base, &[study, &fixed, &values].concat())?;
        let (built, parameters) = parse(&document).map_err(|cause| place.refuse(cause))?;
        let measures = built.network.measures();
        let parts = Parts::of(&built, &measures);
        let values: Vec<_> = values.iter().map(|setting| (setting.key.clone(), setting.shown())).collect();
        let listed = values.iter().map(|(key, value)| format!("{key} = {value}")).join(", ");
        Ok(Machine {
            name: if listed.is_empty() { platform.name.clone() } else { format!("{} ({listed})", platform.name) },
            platform: platform.name.clone(),
            values,
            description: built.describe(),
            network: parameters.network.unwrap_or_default(),
            resolution: parameters.packets_in_force().map(|packets| packets.resolution),
            routing: built.network.routing_name(),
            hosts: built.network.compute_host_count(),
            gpus_per_host: built.gpus.map(|gpus| gpus.count),
            switches: measures.switches,
            ports: parts.ports(),
            host_cables: parts.cables(true),
            switch_cables: parts.cables(false),
            cost: parts.total([platform.prices.as_ref(), file.prices.as_ref()], |price| price.0),
            watts: parts.total([platform.watts.as_ref(), file.watts.as_ref()], |watts| watts.0),
            parts,
            bisection_bytes_per_s: measures.bisection,
            features: features::of(&built, &parameters),
            document,
            preset: preset.clone().map(|name| (name, unchanged.clone())),
        })
    };
    axes.iter().map(|axis| axis.iter().cloned()).multi_cartesian_product().map(machine).collect()
}

/// Fails if the tables of `prices` and `watts` at a place name a class of links that none of its `machines` has.
pub fn check_classes(
    prices: &Option<PerPart<Price>>,
    watts: &Option<PerPart<Watts>>,
    machines: &[Machine],
    place: &Place,
) -> Result<(), Failure> {
    let parts = || machines.iter().map(|machine| &machine.parts);
    prices.iter().try_for_each(|table| table.check(parts(), &place.at("prices")))?;
    watts.iter().try_for_each(|table| table.check(parts(), &place.at("watts")))
}

/// The document, and its name if it is a preset.
fn read(platform: &file::Platform, place: &Place) -> Result<(Value, Option<String>), Failure> {
    let file = place.beside(&platform.file);
    let preset = platform.file.to_str().and_then(topologies::preset).filter(|_| !file.is_file());
    let (path, text) = match preset {
        Some(text) => (&platform.file, text.into()),
        None => (&file, topologies::source(&file).map_err(|error| place.refuse(error))?),
    };
    if text.trim_start().starts_with('<') {
        return Err(place.refuse(format!("{}: a study needs its platforms in TOML", path.display())));
    }
    topologies::parse_toml::<Settings>(&path.display().to_string(), &text).map_err(|error| place.refuse(error))?;
    let mut document = text.parse::<Table>().map_err(|error| place.refuse(error))?;
    if let Some(fabric) = document["network"].get_mut("file") {
        *fabric = keys::absolute(&path.with_file_name(fabric.as_str().expect("it was checked")));
    }
    Ok((document.into(), preset.map(|_| path.display().to_string())))
}
