//! Changes to a platform's TOML, by dotted keys.

use std::path::Path;

use pdes_core::Failure;
use serde::Deserialize;
use toml::{Table, Value};
use topologies::Change;
use units::{Bandwidth, Seconds};

use crate::source::Place;

/// The one key that names a file. Points read their platform in another folder, so it is made [`absolute`].
const FABRIC: &str = "network.file";

pub fn absolute(file: &Path) -> Value {
    std::path::absolute(file).unwrap_or_else(|_| file.into()).display().to_string().into()
}

#[derive(Clone)]
pub struct Setting {
    pub key: String,
    pub value: Value,
    pub place: Place,
}

/// The leaves of `table`, so that `a.b = 1`, `"a.b" = 1` and `a = { b = 1 }` are the same.
pub fn settings(table: &Table, place: &Place) -> Vec<Setting> {
    let of = |(key, value): (&String, &Value)| match value {
        Value::Table(inner) => {
            let within = |leaf: Setting| Setting { key: format!("{key}.{}", leaf.key), ..leaf };
            settings(inner, &place.at(key)).into_iter().map(within).collect()
        }
        _ => vec![Setting { key: key.clone(), value: value.clone(), place: place.at(key) }],
    };
    table.iter().flat_map(of).collect()
}

/// For each key of a `vary` table, its alternatives.
pub fn axes(table: &Table, place: &Place) -> Result<Vec<Vec<Setting>>, Failure> {
    let axis = |setting: Setting| match setting.value.as_array() {
        Some(values) if !values.is_empty() => {
            let one = |(index, value)| Setting { key: setting.key.clone(), value, place: setting.place.at(index) };
            Ok(values.iter().cloned().enumerate().map(one).collect())
        }
        _ => Err(setting.place.refuse(format!("`{}` needs a list of the values to try", setting.key))),
    };
    settings(table, place).into_iter().map(axis).collect()
}

impl Setting {
    pub fn apply(&self, document: &mut Value) -> Result<(), Failure> {
        let fabric = self.value.as_str().filter(|_| self.key == FABRIC).map(|file| self.place.beside(file.as_ref()));
        let value = fabric.map_or_else(|| self.value.clone(), |file| absolute(&file));
        let change = Change { key: self.key.clone(), value: Some(value) };
        change.apply(document).map_err(|error| self.place.refuse(error))
    }

    /// The value on one line, and without quotes.
    pub fn shown(&self) -> String {
        let text = self.value.as_str().map_or_else(|| self.value.to_string(), str::to_owned);
        text.replace(char::is_control, " ")
    }
}

/// Multiplies every latency and every bandwidth under `item`, which is part of a valid platform.
pub fn scale(item: &mut Value, latency: f64, bandwidth: f64) {
    match item {
        Value::Array(list) => list.iter_mut().for_each(|item| scale(item, latency, bandwidth)),
        Value::Table(table) => {
            for (key, item) in table {
                match (key.as_str(), Seconds::deserialize(item.clone()), Bandwidth::deserialize(item.clone())) {
                    ("latency", Ok(old), _) => *item = format!("{:e} s", old.0 * latency).into(),
                    ("bandwidth", _, Ok(old)) => *item = format!("{:e} B/s", old.0 * bandwidth).into(),
                    _ => scale(item, latency, bandwidth),
                }
            }
        }
        _ => {}
    }
}

/// Adds `by` to the `seed` of a table, which is `default` if the table has none.
pub fn advance_seed(table: &mut Table, default: i64, by: u32) {
    let stated = table.get("seed").and_then(Value::as_integer).unwrap_or(default);
    table.insert("seed".into(), (stated.wrapping_add(by.into()) & i64::MAX).into());
}
