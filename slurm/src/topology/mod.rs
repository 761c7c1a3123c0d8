//! A centre's network, as Slurm is told of it, as a platform.

mod conf;
mod plan;
mod platform;
mod wiring;
mod yaml;

use std::path::{Path, PathBuf};

use pdes_core::Failure;
use pdes_core::output_file::Kind;

use plan::{Plugin, Switch};
pub use platform::{Figures, Link};

/// Recognises the file of an [`Import`].
pub const PLATFORM: Kind = Kind {
    name: "a platform that `slurm platform` wrote",
    recognises: &|old| old.start.contains(r#"<zone id="slurm:fabric""#),
};

/// A platform that was made of a topology.
pub struct Import {
    /// The text of its file.
    pub xml: String,
    /// The files that it was made of.
    pub inputs: Vec<PathBuf>,
    /// What the user should know of how they were understood.
    pub notes: Vec<String>,
}

/// Reads a `topology.conf`, a `topology.yaml`, or what `scontrol show topology` prints. `name` picks one of the
/// topologies of a YAML file.
pub fn import(file: &Path, name: Option<&str>, figures: &Figures) -> Result<Import, Failure> {
    let text = topologies::read_text(file).map_err(Failure::input)?;
    let topology = Topology::parse(file, &text, name).map_err(Failure::input)?;
    let xml = topology.platform(figures);
    // Sums and products of good figures can still be beyond a platform's limits.
    let title = format!("the platform of {}", file.display());
    let network = topologies::parse_xml(&title, &xml).map_err(Failure::input)?.network;
    let mut notes = vec![topology.describe()];
    notes.extend_from_slice(&topology.notes);
    let taper = topology.nodes_per_uplink();
    if taper > 1.0 && figures.uplink_bandwidth.is_none() && figures.link_speed_unit.is_none() {
        notes.push(format!(
            "without --uplink-bandwidth a switch has one cable to each parent, which tapers leaves by up to {taper:.1} to 1"
        ));
    }
    // Slurm's default is 1.
    if topology.switches.iter().any(|switch| switch.link_speed > Some(1)) && figures.link_speed_unit.is_none() {
        notes.push("LinkSpeed has no unit, and is not used without --link-speed-unit".into());
    }
    if network.unjoined(0..network.hosts()).is_some() {
        notes.push("some switches are not joined; a replay needs the nodes of one fabric".into());
    }
    Ok(Import { xml, inputs: [topology.included, vec![file.into()]].concat(), notes })
}

/// Switches, the cables between them, and their nodes. Each node is on one switch.
struct Topology {
    plugin: Plugin,
    switches: Vec<Switch>,
    /// By switch, each once.
    children: Vec<Vec<usize>>,
    notes: Vec<String>,
    included: Vec<PathBuf>,
}

/// The first problem of a file.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
struct Error {
    place: String,
    cause: String,
}

impl Error {
    fn new(place: &str, cause: impl Into<String>) -> Error {
        Error { place: place.into(), cause: cause.into() }
    }
}

impl Topology {
    fn parse(path: &Path, text: &str, name: Option<&str>) -> Result<Topology, Error> {
        let file = path.display().to_string();
        let plan = if yaml::is_yaml(text) || path.extension().is_some_and(|it| it == "yaml" || it == "yml") {
            yaml::read(&file, text, name)?
        } else if name.is_some() {
            return Err(Error::new(&file, "only a topology.yaml has topologies with names"));
        } else {
            conf::read(path, text)?
        };
        wiring::wire(&file, plan)
    }

    /// Such as `nodes: 16, switches: 6`.
    fn describe(&self) -> String {
        let nodes: usize = self.switches.iter().map(|switch| switch.nodes.len()).sum();
        match self.plugin {
            Plugin::Block => {
                format!("nodes: {nodes}, blocks: {}", self.children.iter().filter(|it| it.is_empty()).count())
            }
            Plugin::Tree | Plugin::Torus => format!("nodes: {nodes}, switches: {}", self.switches.len()),
        }
    }

    /// The most nodes of a leaf for each of its parents.
    fn nodes_per_uplink(&self) -> f64 {
        let mut parents = vec![0; self.switches.len()];
        self.children.iter().flatten().for_each(|&child| parents[child] += 1);
        let joined = self.switches.iter().zip(parents).filter(|&(_, parents)| parents > 0);
        joined.map(|(switch, parents)| switch.nodes.len() as f64 / f64::from(parents)).fold(0.0, f64::max)
    }
}
