//! Platform files, links and routes.
//!
//! [`load`] reads a [`Platform`] from TOML or from SimGrid's XML. Its [`Network`] computes routes from coordinates and
//! divides the links into blocks, the units that a parallel simulation places. A [`Mapping`] puts ranks on hosts.
//!
//! [`Network::new`] and [`Platform::new`] build a platform in code, from a built-in topology such as a
//! [`grid::GridSpec`], or from any other type that implements [`Topology`].
//!
//! # Example
//!
//! ```
#![doc = include_str!("../examples/follow_a_route.rs")]
//! ```

mod change;
mod condition;
mod divisor;
mod error;
mod faults;
mod gpus;
mod host;
mod hostfile;
pub mod hostlist;
mod link_names;
mod mapping;
mod names;
mod network;
mod placement;
mod platform;
mod presets;
mod profile;
mod reroute;
mod setting;
mod simgrid;
mod storage;
mod text;
mod toml_file;
mod variation;
#[cfg(test)]
mod walks;

use std::path::Path;

use itertools::Itertools;
use serde::de::DeserializeOwned;

pub use change::Change;
pub use condition::Condition;
pub use error::Error;
use error::cause;
pub use gpus::{GpuLinks, Gpus};
pub use host::{Details, Host, Loopback, Memory, Power};
pub use hostfile::check_hostfile;
pub use mapping::{Mapping, Seat};
pub use network::*;
pub use placement::{Allocator, Placement};
pub use platform::{Format, LinkPower, NamedKind, Platform};
pub use presets::{preset, preset_assumption, preset_names, preset_of_first_release};
pub use profile::Profile;
pub use setting::Setting;
pub use simgrid::{parse_xml, simgrid_time};
pub use storage::{Device, Drive, Storage};
pub use text::read as read_text;
pub use toml_file::parse_toml;
pub use variation::Damage;

/// Reads a platform file of either format or, if there is no such file, the [`preset`] of that name.
/// `M` is the `[model]` table of a TOML file, and its default otherwise.
pub fn load<M: DeserializeOwned + Default>(path: &Path) -> Result<(Platform, M), Error> {
    load_with(path, &[])
}

/// Like [`load`], with `changes` made in order. Only TOML can be changed.
pub fn load_with<M: DeserializeOwned + Default>(path: &Path, changes: &[Change]) -> Result<(Platform, M), Error> {
    parse(&path.display().to_string(), &source(path)?, changes)
}

/// Like [`load_with`], for the `text` of a file. `name` is the file's name in errors.
pub fn parse<M: DeserializeOwned + Default>(
    name: &str,
    text: &str,
    changes: &[Change],
) -> Result<(Platform, M), Error> {
    match text.trim_start().chars().next() {
        None => Err(Error::in_file(name, "the platform file is empty")),
        // No TOML document starts like this, and every XML document does.
        Some('<') if changes.is_empty() => Ok((parse_xml(name, text)?, M::default())),
        Some('<') => {
            Err(Error::in_file(name, "--set changes TOML platforms and presets; for SimGrid's XML there is --cfg"))
        }
        Some(_) if changes.is_empty() => parse_toml(name, text),
        Some(_) => toml_file::parse_changed(name, text, changes),
    }
}

/// The text that [`load`] reads.
pub fn source(path: &Path) -> Result<String, Error> {
    match (text::read(path), path.to_str().and_then(preset)) {
        (Ok(text), _) => Ok(text),
        (Err(error), _) if path.exists() && !path.is_dir() => Err(error),
        (Err(_), Some(preset)) => Ok(preset.into()),
        (Err(error), None) => Err(cause!("{error}; the presets are {}", preset_names().join(", "))),
    }
}
