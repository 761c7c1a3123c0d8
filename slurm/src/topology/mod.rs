//! A centre's network, as Slurm is told of it, as a platform.

mod conf;
mod plan;
mod platform;
mod wiring;
mod yaml;

use std::path::{Path, PathBuf};

use plan::{Plugin, Switch};
pub use platform::{Figures, Link};

/// Switches, the cables between them, and their nodes. Each node is on one switch.
pub struct Topology {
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
pub struct Error {
    place: String,
    cause: String,
}

impl Error {
    fn new(place: &str, cause: String) -> Error {
        Error { place: place.into(), cause }
    }
}

impl Topology {
    /// Reads the `text` of the file at `path`: a `topology.conf`, a `topology.yaml`, or what `scontrol show topology`
    /// prints. `name` picks one of the topologies of a YAML file.
    pub fn parse(path: &Path, text: &str, name: Option<&str>) -> Result<Topology, Error> {
        let file = path.display().to_string();
        let plan = if yaml::is_yaml(text) || path.extension().is_some_and(|it| it == "yaml" || it == "yml") {
            yaml::read(&file, text, name)?
        } else if name.is_some() {
            return Err(Error::new(&file, "only a topology.yaml has topologies with names".into()));
        } else {
            conf::read(path, text)?
        };
        wiring::wire(&file, plan)
    }

    /// Such as `nodes: 16, switches: 6`.
    pub fn describe(&self) -> String {
        let nodes: usize = self.switches.iter().map(|switch| switch.nodes.len()).sum();
        match self.plugin {
            Plugin::Block => {
                format!("nodes: {nodes}, blocks: {}", self.children.iter().filter(|it| it.is_empty()).count())
            }
            Plugin::Tree | Plugin::Torus => format!("nodes: {nodes}, switches: {}", self.switches.len()),
        }
    }

    /// What the user should know of how the file was understood.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The files that were read because of an `Include`.
    pub fn included(&self) -> &[PathBuf] {
        &self.included
    }

    /// Whether any switch states a `LinkSpeed` other than Slurm's default.
    pub fn has_link_speeds(&self) -> bool {
        self.switches.iter().any(|switch| switch.link_speed > Some(1))
    }

    /// The most nodes of a leaf for each of its parents.
    pub fn nodes_per_uplink(&self) -> f64 {
        let mut parents = vec![0; self.switches.len()];
        self.children.iter().flatten().for_each(|&child| parents[child] += 1);
        let joined = self.switches.iter().zip(parents).filter(|&(_, parents)| parents > 0);
        joined.map(|(switch, parents)| switch.nodes.len() as f64 / f64::from(parents)).fold(0.0, f64::max)
    }
}
