//! A `[[fault]]` table.

use serde::Deserialize;

use crate::Error;
use crate::error::cause;
use crate::faults::{Fault, Target};
use crate::profile::picoseconds;
use units::{Fraction, Seconds};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[fault]] table")]
pub(super) struct FaultTable {
    link: Option<Vec<String>>,
    cable: Option<u32>,
    switch: Option<String>,
    class: Option<String>,
    fraction: Option<Fraction>,
    seed: Option<u64>,
    slow_to: Option<Fraction>,
    #[serde(default)]
    at: Seconds,
}

impl FaultTable {
    pub fn fault(&self) -> Result<Fault, Error> {
        let target = match (&self.link, &self.switch, &self.class) {
            (None, ..) if self.cable.is_some() => return Err(cause!("`cable` goes with `link`")),
            (.., None) if self.fraction.is_some() || self.seed.is_some() => {
                return Err(cause!("`fraction` and `seed` go with `class`"));
            }
            (Some(ends), None, None) => {
                let ends = ends.clone().try_into().map_err(|_| cause!("`link` needs the names of its two ends"))?;
                Target::Link { ends, cable: self.cable }
            }
            (None, Some(name), None) => Target::Switch(name.clone()),
            (None, None, Some(name)) => {
                let fraction =
                    self.fraction.ok_or_else(|| cause!("`class` needs the `fraction` of its links that is hit"))?.0;
                Target::Class { name: name.clone(), fraction, seed: self.seed.unwrap_or(0) }
            }
            _ => return Err(cause!("a fault needs exactly one of `link`, `switch` and `class`")),
        };
        Ok(Fault { target, left: self.slow_to.map_or(0.0, |part| part.0), time: picoseconds(self.at.0) })
    }
}
