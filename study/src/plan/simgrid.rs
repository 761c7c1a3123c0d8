//! A platform in SimGrid's XML. Its file is never changed, so what a study sets becomes options of the replay.

use std::path::PathBuf;

use models::{ModelName, NetworkName};
use pdes_core::Failure;
use serde::{Deserialize, Serialize};
use simulator::{PlatformSource, Resolution, Scenario};
use toml::Value;

use super::keys::Setting;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SimGrid {
    /// An absolute path.
    pub file: PathBuf,
    model: Option<ModelName>,
    network: Option<NetworkName>,
    resolution: Option<String>,
    /// SimGrid's own settings, each with its value.
    settings: Vec<(String, String)>,
}

impl SimGrid {
    pub fn of(file: PathBuf) -> SimGrid {
        SimGrid { file, model: None, network: None, resolution: None, settings: Vec::new() }
    }

    pub fn apply(&mut self, setting: &Setting) -> Result<(), Failure> {
        let refuse = |error: toml::de::Error| setting.place.refuse(error.message());
        match setting.key.as_str() {
            "model.base" => self.model = Some(setting.value.clone().try_into().map_err(refuse)?),
            "model.network" => self.network = Some(setting.value.clone().try_into().map_err(refuse)?),
            "model.resolution" => {
                setting.shown().parse::<Resolution>().map_err(|cause| setting.place.refuse(cause))?;
                self.resolution = Some(setting.shown());
            }
            key if key.contains('/') || key == "plugin" => self.settings.push((key.into(), setting.shown())),
            key => {
                return Err(setting.place.refuse(format!(
                    "`{key}` cannot be set in SimGrid's XML; `model.base`, `model.network`, `model.resolution` and \
                     SimGrid's settings, such as \"network/model\", can"
                )));
            }
        }
        Ok(())
    }

    /// It has no job yet.
    pub fn scenario(&self) -> Scenario {
        let setting = |(key, value): (String, String)| topologies::Setting { key, value, place: "the study".into() };
        Scenario {
            model: self.model,
            network: self.network,
            resolution: self.resolution.as_ref().map(|text| text.parse().expect("it was checked")),
            settings: self.settings.iter().cloned().map(setting).collect(),
            ..Scenario::on(PlatformSource::Named(self.file.clone()))
        }
    }

    /// The options with which `pdes-sim` takes the same [`scenario`](Self::scenario).
    pub fn arguments(&self) -> Vec<String> {
        let model = self.model.and_then(|model| Value::try_from(model).ok()?.as_str().map(str::to_owned));
        let mut arguments = vec![format!("--platform={}", self.file.display())];
        arguments.extend(model.map(|name| format!("--model={name}")));
        arguments.extend(self.network.map(|network| format!("--network={}", network.name())));
        arguments.extend(self.resolution.iter().map(|resolution| format!("--resolution={resolution}")));
        arguments.extend(self.settings.iter().map(|(key, value)| format!("--cfg={key}:{value}")));
        arguments
    }
}
