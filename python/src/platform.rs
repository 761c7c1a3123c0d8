//! Platforms that are built or changed in Python.

use std::path::PathBuf;

use pdes_core::Failure;
use pyo3::prelude::*;
use simulator::check::PlatformReport;
use simulator::{PlatformSource, Scenario};
use toml::Value;
use topologies::Change;

use crate::raised;

/// A file or a preset by its name, or else what a TOML file would hold, as JSON.
#[derive(FromPyObject)]
pub struct Source(Option<PathBuf>, String);

/// Dotted keys, each with its value as JSON. `null` takes a key out.
#[derive(FromPyObject)]
pub struct Changes(Vec<(String, String)>);

/// TOML has no null, so JSON with one inside it is refused.
fn value_of(json: &str) -> Result<Option<Value>, Failure> {
    serde_json::from_str(json).map_err(|_| Failure::Input(format!("TOML cannot hold {json}")))
}

fn text_of(json: &str) -> Result<String, Failure> {
    toml::to_string(&value_of(json)?).map_err(Failure::input)
}

impl Source {
    pub fn read(self) -> Result<PlatformSource, Failure> {
        match self {
            Source(Some(path), _) => Ok(PlatformSource::Named(path)),
            Source(None, json) => Ok(PlatformSource::Text { name: "platform".into(), text: text_of(&json)? }),
        }
    }
}

impl Changes {
    pub fn read(self) -> Result<Vec<Change>, Failure> {
        self.0.into_iter().map(|(key, json)| Ok(Change { key, value: value_of(&json)? })).collect()
    }
}

fn document(source: Source, changes: Changes) -> Result<Value, Failure> {
    let mut document = match source {
        Source(Some(path), _) => {
            let text = topologies::source(&path).map_err(Failure::input)?;
            let mut document: Value =
                toml::from_str(&text).map_err(|_| Failure::Input(format!("{} is not in TOML", path.display())))?;
            // A copy may be saved in another folder.
            if let Some(Value::String(file)) = document.get_mut("network").and_then(|network| network.get_mut("file")) {
                *file = std::path::absolute(path.with_file_name(&file)).map_err(Failure::input)?.display().to_string();
            }
            document
        }
        Source(None, json) => value_of(&json)?.ok_or_else(|| Failure::input("the platform is empty"))?,
    };
    changes.read()?.iter().try_for_each(|change| change.apply(&mut document)).map_err(Failure::input)?;
    Ok(document)
}

/// What `pdes-sim check` says of the platform, as JSON. It fails unless the platform is valid.
#[pyfunction]
pub fn platform_facts(py: Python, source: Source, changes: Changes) -> PyResult<String> {
    let facts = || {
        let (platform, ..) = Scenario { changes: changes.read()?, ..Scenario::on(source.read()?) }.machine()?;
        serde_json::to_string(&PlatformReport::of(&platform)).map_err(Failure::input)
    };
    py.detach(facts).map_err(raised)
}

#[pyfunction]
pub fn platform_toml(source: Source, changes: Changes) -> PyResult<String> {
    document(source, changes).and_then(|it| toml::to_string(&it).map_err(Failure::input)).map_err(raised)
}

#[pyfunction]
pub fn platform_json(source: Source, changes: Changes) -> PyResult<String> {
    document(source, changes).and_then(|it| serde_json::to_string(&it).map_err(Failure::input)).map_err(raised)
}

#[pyfunction]
pub fn toml_of(json: &str) -> PyResult<String> {
    text_of(json).map_err(raised)
}

#[pyfunction]
pub fn presets() -> Vec<&'static str> {
    topologies::preset_names().collect()
}
