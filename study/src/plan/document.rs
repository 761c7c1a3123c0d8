//! What describes a machine: a TOML file's content, which a study changes freely, or a file in SimGrid's XML.

use models::{ModelName, Parameters};
use pdes_core::Failure;
use simulator::{PlatformSource, Scenario};
use toml::{Table, Value};
use topologies::Platform;

use super::applications::absolute;
use super::keys::{self, Setting};
use super::simgrid::SimGrid;
use crate::source::Place;

#[derive(Clone, PartialEq)]
pub enum Document {
    Toml(Value),
    SimGrid(SimGrid),
}

impl Document {
    /// The platform that the study names as `file`, and its name if it is a preset.
    pub fn read(file: &std::path::Path, place: &Place) -> Result<(Document, Option<String>), Failure> {
        let beside = place.beside(file);
        let preset = file.to_str().and_then(topologies::preset).filter(|_| !beside.is_file());
        let (path, text) = match preset {
            Some(text) => (file, text.into()),
            None => (&*beside, topologies::source(&beside).map_err(|error| place.refuse(error))?),
        };
        let name = path.display().to_string();
        let (platform, _): (_, models::Settings) =
            topologies::parse(&name, &text, &[]).map_err(|error| place.refuse(error))?;
        if platform.format == topologies::Format::SimGrid {
            return Ok((Document::SimGrid(SimGrid::of(absolute(file, place)?)), None));
        }
        let mut document = text.parse::<Table>().map_err(|error| place.refuse(error))?;
        if let Some(fabric) = document["network"].get_mut("file") {
            *fabric = keys::absolute(&path.with_file_name(fabric.as_str().expect("it was checked")));
        }
        Ok((Document::Toml(document.into()), preset.map(|_| name)))
    }

    /// A failure of TOML names no file or line, because the user has never seen the text that is made of it.
    pub fn parse(&self) -> Result<(Platform, Parameters), Failure> {
        const UNSEEN: &str = "\0";
        let scenario = match self {
            Document::SimGrid(file) => file.scenario(),
            Document::Toml(document) => {
                let text = toml::to_string(document).map_err(Failure::input)?;
                Scenario::on(PlatformSource::Text { name: UNSEEN.into(), text })
            }
        };
        let (platform, _, parameters): (_, ModelName, _) = scenario.machine().map_err(|failure| {
            let cause = failure.message().strip_prefix(UNSEEN).and_then(|rest| rest.split_once(": "));
            Failure::input(cause.map_or(failure.message(), |parts| parts.1))
        })?;
        Ok((platform, parameters))
    }

    /// With these `settings`, whether or not the result is valid.
    pub fn with(&self, settings: &[Setting]) -> Result<Document, Failure> {
        let mut document = self.clone();
        for setting in settings {
            match &mut document {
                Document::Toml(document) => setting.apply(document)?,
                Document::SimGrid(file) => file.apply(setting)?,
            }
        }
        Ok(document)
    }

    /// Applies `settings` to a valid document. They may depend on one another, so only the final result must be valid.
    pub fn changed(&self, name: &str, settings: &[Setting]) -> Result<Document, Failure> {
        let whole = self.with(settings)?;
        let Some(cause) = settings.first().and_then(|_| whole.parse().err()) else { return Ok(whole) };
        let is_enough =
            |&last: &usize| self.with(&settings[..=last]).is_ok_and(|part| part.parse().err().as_ref() == Some(&cause));
        let culprit = &settings[(0..settings.len()).find(is_enough).unwrap_or(0)];
        Err(culprit.place.refuse(format!("platform `{name}` with {} = {}: {cause}", culprit.key, culprit.value)))
    }

    pub fn add_fault(&mut self, fault: Table) -> Result<(), Failure> {
        let Document::Toml(Value::Table(root)) = self else {
            return Err(Failure::input("only a platform in TOML takes faults"));
        };
        let faults = root.entry("fault").or_insert(Value::Array(Vec::new()));
        faults.as_array_mut().expect("it was checked").push(fault.into());
        self.parse().map(drop)
    }

    /// With every latency and every bandwidth of the network multiplied by these factors. XML cannot be changed.
    pub fn scaled(&self, latency: f64, bandwidth: f64) -> Document {
        let mut scaled = self.clone();
        if let Document::Toml(document) = &mut scaled {
            keys::scale(&mut document["network"], latency, bandwidth);
        }
        scaled
    }

    pub fn states_routing(&self) -> bool {
        matches!(self, Document::Toml(document) if document["network"].get("routing").is_some())
    }

    /// With `seed` added to its seeds, that of the model being `model_seed`. XML has none.
    pub fn seeded(&self, model_seed: u64, seed: u32) -> Document {
        let mut seeded = self.clone();
        if let Document::Toml(Value::Table(root)) = &mut seeded {
            if let Value::Table(model) = root.entry("model").or_insert_with(|| Table::new().into()) {
                keys::advance_seed(model, model_seed as i64, seed);
            }
            let faults = root.get_mut("fault").and_then(Value::as_array_mut).into_iter().flatten();
            let drawn = faults.filter_map(Value::as_table_mut).filter(|fault| fault.contains_key("class"));
            drawn.for_each(|fault| keys::advance_seed(fault, 0, seed));
        }
        seeded
    }
}
