//! A change to one key of a TOML platform, as `--set` and studies make it.

use std::fmt;
use std::str::FromStr;

use toml::{Table, Value};

use crate::Error;
use crate::error::cause;

/// Keys of `[host]` and of a kind that say the same thing, so that a table has only one of them.
const SPEEDS: [&str; 3] = ["speed", "speed_per_host", "speed_per_core"];

/// A new value for a key. From text it is `KEY=VALUE`, such as `network.global.cables=2`.
#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// Names of tables and of an entry, joined by dots. A number picks from a list, and counts from 0.
    pub key: String,
    /// `None` takes the key out.
    pub value: Option<Value>,
}

/// A value is written as in TOML, but text needs no quotes. An empty one takes the key out.
impl FromStr for Change {
    type Err = Error;

    fn from_str(text: &str) -> Result<Change, Error> {
        let parts = text.split_once('=').map(|(key, value)| (key.trim(), value.trim()));
        let Some((key, value)) = parts.filter(|(key, _)| key.split('.').all(|step| !step.is_empty())) else {
            return Err(Error::new("expected KEY=VALUE, such as network.global.cables=2"));
        };
        let value = (!value.is_empty()).then(|| value.parse().unwrap_or_else(|_| value.into()));
        Ok(Change { key: key.to_owned(), value })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.value {
            Some(Value::String(text)) => write!(f, "{}={}", self.key, text.escape_debug()),
            Some(value) => write!(f, "{}={}", self.key, value.to_string().replace(char::is_control, " ")),
            None => write!(f, "{}=", self.key),
        }
    }
}

impl Change {
    /// Makes the change in a platform's `document`. Tables that are missing are added.
    pub fn apply(&self, document: &mut Value) -> Result<(), Error> {
        let lacks = |step| cause!("`{}`: the platform has no `{step}` there", self.key);
        let (mut item, mut steps) = (document, self.key.split('.'));
        let last = steps.next_back().unwrap_or_default();
        let position = |step: &str, length| step.parse().ok().filter(|&index: &usize| index < length);
        for step in steps {
            item = match item {
                Value::Table(table) => Some(table.entry(step).or_insert_with(|| Table::new().into())),
                Value::Array(list) => position(step, list.len()).map(|index| &mut list[index]),
                _ => None,
            }
            .ok_or_else(|| lacks(step))?;
        }
        match (item, self.value.clone()) {
            (Value::Table(table), Some(value)) => {
                if SPEEDS.contains(&last) {
                    table.retain(|key, _| !SPEEDS.contains(&key));
                }
                table.insert(last.to_owned(), value);
            }
            (Value::Table(table), None) => drop(table.remove(last).ok_or_else(|| lacks(last))?),
            (Value::Array(list), value) => {
                let index = position(last, list.len()).ok_or_else(|| lacks(last))?;
                list.splice(index..=index, value);
            }
            _ => return Err(lacks(last)),
        }
        Ok(())
    }
}
