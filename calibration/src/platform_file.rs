//! A TOML platform as text, so that fitting keeps its other figures and its comments.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use itertools::Itertools;
use models::{ModelName, NetworkName, Settings};
use pdes_core::{Failure, in_file};
use simulator::Resolution;
use toml_edit::{DocumentMut, Item, Table, Value};

use crate::predict::Model;

/// A platform file that is being fitted.
#[derive(Clone)]
pub struct PlatformFile {
    name: String,
    document: DocumentMut,
    resolution: Option<Resolution>,
    /// Each key that was set, with its value on one line.
    pub fitted: BTreeMap<String, String>,
}

impl PlatformFile {
    /// Reads a TOML file or a preset.
    pub fn open(path: &Path) -> Result<PlatformFile, Failure> {
        let text = topologies::source(path).map_err(Failure::input)?;
        if text.trim_start().starts_with('<') {
            return Err(in_file(path)("only a platform in TOML can be calibrated"));
        }
        PlatformFile::of(path.display().to_string(), &text)
    }

    /// A flat cluster, for a machine of which only the benchmarks are known.
    pub fn flat(hosts: u32, cores: u32) -> PlatformFile {
        let text = format!(
            "[host]\nspeed_per_core = \"32 Gflop/s\" # assumed, as by `pdes-sim record`\ncores = {cores} # the most ranks that a benchmark had on a host\n\n\
             [network]\ntopology = \"flat\" # assumed\nhosts = {hosts} # assumed\n\n\
             [network.injection]\nbandwidth = \"12.5 GB/s\" # assumed\nlatency = \"500 ns\" # assumed\n"
        );
        PlatformFile::of("the default platform".into(), &text).expect("it is a platform")
    }

    fn of(name: String, text: &str) -> Result<PlatformFile, Failure> {
        topologies::parse_toml::<Settings>(&name, text).map_err(Failure::input)?;
        let document = text.parse::<DocumentMut>().map_err(in_file(name.as_ref()))?;
        Ok(PlatformFile { name, document, resolution: None, fitted: BTreeMap::new() })
    }

    /// Overrides the file's network and resolution. Figures hold only on the network that they were fitted on, so the
    /// file then states that.
    pub fn on_network(mut self, network: Option<NetworkName>, resolution: Option<Resolution>) -> PlatformFile {
        if let Some(network) = network {
            let name = if network == NetworkName::Packet { "packet" } else { "flow" };
            self.write("model.network", name.into(), "as in the fit");
        }
        PlatformFile { resolution, ..self }
    }

    /// The ports over which one message is spread.
    pub(crate) fn stripes(&self) -> f64 {
        let of_injection = |key| self.document.get("network")?.get("injection")?.get(key);
        let ports = of_injection("ports").and_then(|ports| ports.as_integer().or_else(|| ports.as_str()?.parse().ok()));
        let is_striped = of_injection("port_rule").and_then(Item::as_str) == Some("striped");
        ports.filter(|_| is_striped).unwrap_or(1) as f64
    }

    /// The comment on the line of the value at a dotted `path`, without its `#`.
    pub(crate) fn remark(&self, path: &str) -> &str {
        let items = path.split('.').scan(self.document.as_item(), |item, step| {
            *item = item.get(step)?;
            Some(*item)
        });
        // A value in an inline table has its comment after that table.
        let mut comments = items.filter_map(|item| item.as_value()?.decor().suffix()?.as_str()?.split_once('#'));
        comments.next().map_or("", |(_, remark)| remark.trim())
    }

    pub(crate) fn model(&self) -> Result<Model, Failure> {
        let text = self.to_string();
        let (mut platform, settings) = topologies::parse_toml::<Settings>(&self.name, &text).map_err(Failure::input)?;
        let name = settings.base.unwrap_or(ModelName::Hpc);
        let mut parameters = settings.applied_to(name);
        let states_overhead = parameters.overheads.of_short_message() > 0.0;
        parameters.packets.resolution = self.resolution.unwrap_or(parameters.packets.resolution);
        parameters.choose_network(name, &mut platform).map_err(Failure::input)?;
        Ok(Model { platform, name, parameters, states_overhead })
    }

    /// Sets the value at a dotted `path`, in which a number picks from a list, and marks it as fitted.
    pub(crate) fn set(&mut self, path: &str, value: impl Into<Value>) {
        let value = value.into();
        self.fitted.insert(path.into(), value.to_string().split_whitespace().join(" "));
        self.write(path, value, "fitted");
    }

    /// Leaves the key at a dotted `path` to its default.
    pub(crate) fn remove(&mut self, path: &str) {
        let (tables, key) = path.rsplit_once('.').expect("every key is in a table");
        let table = tables
            .split('.')
            .try_fold(self.document.as_item_mut(), |item, step| item.as_table_like_mut()?.get_mut(step));
        table.and_then(Item::as_table_like_mut).map(|table| table.remove(key));
    }

    fn write(&mut self, path: &str, mut value: Value, remark: &str) {
        let (tables, key) = path.rsplit_once('.').expect("every key is in a table");
        let mut item = self.document.as_item_mut();
        for step in tables.split('.') {
            item = match step.parse::<usize>() {
                Ok(index) => &mut item[index],
                Err(_) => {
                    item.as_table_mut().and_then(|table| table.key_mut(step)).iter_mut().for_each(|key| key.fmt());
                    &mut item[step]
                }
            };
            unfold(item);
        }
        value.decor_mut().set_suffix(format!(" # {remark}"));
        item[key] = Item::Value(value);
    }
}

/// Makes an item a table, or a list of them, with a line for each key, since only a line can have a comment.
fn unfold(item: &mut Item) {
    let remark = item.as_value().and_then(|value| value.decor().suffix()?.as_str()).unwrap_or("").to_owned();
    *item = match std::mem::take(item) {
        Item::None => {
            let mut table = Table::new();
            table.set_implicit(true);
            Item::Table(table)
        }
        Item::Value(Value::InlineTable(inline)) => {
            let mut table = inline.into_table();
            let values = table.iter_mut().filter_map(|(_, item)| item.as_value_mut());
            values.for_each(|value| value.decor_mut().set_suffix(&remark));
            Item::Table(table)
        }
        other => other.into_array_of_tables().map_or_else(|same| same, Item::ArrayOfTables),
    };
}

impl fmt::Display for PlatformFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.document.fmt(f)
    }
}

/// Four digits, in the largest of `units` that leaves a whole part. Each unit is a thousand times the one before.
fn quantity(value: f64, least: f64, units: &[&str]) -> String {
    let step = ((value / least).log10() / 3.0).floor().clamp(0.0, units.len() as f64 - 1.0) as usize;
    let rounded: f64 = format!("{:.3e}", value / least / 1e3f64.powi(step as i32)).parse().expect("it is a number");
    format!("{rounded} {}", units[step])
}

pub(crate) fn seconds(value: f64) -> String {
    quantity(if value < 1e-16 { 0.0 } else { value }, 1e-12, &["ps", "ns", "us", "ms", "s"])
}

pub(crate) fn bandwidth(value: f64) -> String {
    quantity(value, 1.0, &["B/s", "kB/s", "MB/s", "GB/s", "TB/s"])
}

pub(crate) fn rate(value: f64) -> String {
    quantity(value, 1e3, &["k/s", "M/s", "G/s"])
}
