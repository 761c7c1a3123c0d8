//! A machine is a platform with one value for each key that is varied.

use std::path::PathBuf;

use itertools::Itertools;
use models::NetworkName;
use pdes_core::Failure;
use serde::{Serialize, Serializer};
use simulator::Resolution;
use topologies::Figure;
use units::Watts;

use super::applications::absolute;
use super::document::Document;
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
    pub document: Document,
    /// Its absolute path, and where the study names it.
    #[serde(skip)]
    pub hostfile: Option<(PathBuf, Place)>,
    /// The preset that it is made from, if any, and that preset's own document.
    #[serde(skip)]
    pub preset: Option<(String, Document)>,
}

fn as_text<S: Serializer>(resolution: &Option<Resolution>, serializer: S) -> Result<S::Ok, S::Error> {
    resolution.map(|resolution| resolution.to_string()).serialize(serializer)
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
    let (base, preset) = Document::read(&platform.file, &place.at("file"))?;
    let at = place.at("hostfile");
    let hostfile = platform.hostfile.as_ref().map(|path| absolute(path, &at)).transpose()?.map(|path| (path, at));
    let fixed = keys::settings(&platform.set, &place.at("set"));
    // As with the options of a replay, the study's choice of a network is no change to a preset.
    let unchanged = base.with(study)?;
    let machine = |values: Vec<Setting>| {
        let document = base.changed(&platform.name, &[study, &fixed, &values].concat())?;
        let (built, parameters) = document.parse().map_err(|cause| place.refuse(cause))?;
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
            hostfile: hostfile.clone(),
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
