//! What a machine costs and draws, from its parts and the user's figure for each.

use std::collections::BTreeMap;

use pdes_core::Failure;
use serde::{Deserialize, Deserializer, de};
use topologies::Platform;

use crate::source::Place;

/// A `prices` or a `watts` table. A part without a figure counts for nothing.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a figure for each part, such as `host` and `switch`")]
pub struct PerPart<T> {
    /// Once for the whole machine.
    fixed: Option<T>,
    host: Option<T>,
    server: Option<T>,
    switch: Option<T>,
    port: Option<T>,
    cable: Option<T>,
    /// By class of links, in place of `cable`.
    #[serde(default = "BTreeMap::new")]
    cables: BTreeMap<String, T>,
}

/// In any currency.
#[derive(Clone, Copy)]
pub struct Price(pub f64);

impl<'de> Deserialize<'de> for Price {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Price, D::Error> {
        let price = Some(f64::deserialize(input)?).filter(|price| (0.0..=1e18).contains(price));
        price.map(Price).ok_or_else(|| de::Error::custom("expected a price from 0 to 1e18"))
    }
}

/// How many of each part a machine has.
pub struct Parts {
    pub hosts: u32,
    pub servers: u32,
    pub switches: u64,
    /// By class.
    pub cables: Vec<(String, u64)>,
}

impl Parts {
    pub fn of(platform: &Platform, measures: &topologies::Measures) -> Parts {
        let hosts = platform.network.compute_host_count();
        let cables = measures.links.iter().map(|(class, count)| (class.name.clone(), *count)).collect();
        Parts { hosts, servers: platform.network.hosts() - hosts, switches: measures.switches, cables }
    }

    /// Those from hosts to switches, or else those between switches.
    pub fn cables(&self, of_hosts: bool) -> u64 {
        self.cables.iter().filter(|class| (class.0 == "injection") == of_hosts).map(|class| class.1).sum()
    }

    /// Those of switches that have a cable in them.
    pub fn ports(&self) -> u64 {
        self.cables(true) + 2 * self.cables(false)
    }

    /// The sum over all parts, by the first of the `tables` that has a figure for each. `None` without any table.
    pub fn total<T: Copy>(&self, tables: [Option<&PerPart<T>>; 2], value: fn(T) -> f64) -> Option<f64> {
        let tables = Vec::from_iter(tables.into_iter().flatten());
        let of = |figure: &dyn Fn(&PerPart<T>) -> Option<T>, count: u64| {
            tables.iter().find_map(|table| figure(table)).map_or(0.0, value) * count as f64
        };
        let cables =
            self.cables.iter().map(|(class, count)| of(&|it| it.cables.get(class).copied().or(it.cable), *count));
        let others = [
            of(&|it| it.fixed, 1),
            of(&|it| it.host, self.hosts.into()),
            of(&|it| it.server, self.servers.into()),
            of(&|it| it.switch, self.switches),
            of(&|it| it.port, self.ports()),
        ];
        (!tables.is_empty()).then(|| cables.chain(others).sum())
    }
}

impl<T> PerPart<T> {
    /// Fails if it names a class that none of these machines has, since a misspelt one would cost nothing.
    pub fn check<'m>(&self, machines: impl Iterator<Item = &'m Parts>, place: &Place) -> Result<(), Failure> {
        let classes = Vec::from_iter(machines.flat_map(|parts| &parts.cables).map(|class| class.0.as_str()));
        self.cables
            .keys()
            .try_for_each(|name| place.at("cables").at(name).find("class of links", name, &classes).map(drop))
    }
}
