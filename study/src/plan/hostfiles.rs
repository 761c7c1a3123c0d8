//! The placement `hostfile`, which puts an application where each platform's host file says.

use std::collections::HashMap;
use std::num::NonZeroU32;

use pdes_core::Failure;
use topologies::Mapping;

use super::Machine;
use super::applications::Size;
use crate::file::{Copies, File};
use crate::source::Place;

pub const HOSTFILE: &str = "hostfile";

/// The placements that the `file` states, or else the usual one. Either all platforms have a host file and it is among
/// them, or none has.
pub fn placements(file: &File, source: &Place) -> Result<Vec<String>, Failure> {
    let is_given = file.platform.iter().any(|platform| platform.hostfile.is_some());
    let usual = || vec![if is_given { HOSTFILE } else { "block" }.into()];
    let placements: Vec<String> = file.placements.as_ref().map_or_else(usual, |stated| stated.0.clone());
    let is_used = placements.iter().any(|name| name == HOSTFILE);
    let Some(index) = file.platform.iter().position(|platform| platform.hostfile.is_some() != is_used) else {
        return Ok(placements);
    };
    let (place, name) = (source.at("platform").at(index).at(HOSTFILE), &file.platform[index].name);
    Err(place.refuse(match is_used {
        true => format!("the placement `{HOSTFILE}` needs a `{HOSTFILE}` for each platform, and `{name}` has none"),
        false => format!("the host file is not used; add \"{HOSTFILE}\" to `placements`"),
    }))
}

/// By the indices of a size and of a machine: how many hosts it gets, and the most ranks on one of them.
pub type Seats = HashMap<(usize, usize), [u32; 2]>;

/// Reads each machine's host file, if it has one, for each of the `sizes`.
pub fn seats(sizes: &[Size], machines: &[Machine]) -> Result<Seats, Failure> {
    let mut seats = Seats::new();
    for (index, machine) in machines.iter().enumerate() {
        let Some((path, place)) = &machine.hostfile else { continue };
        let (platform, _) = machine.document.parse()?;
        for (number, size) in sizes.iter().enumerate() {
            if size.copies.is_some_and(|copies| !matches!(copies, Copies::Stated(NonZeroU32::MIN))) {
                return Err(place.refuse(format!("`{}` has copies, and a host file places only one", size.name)));
            }
            let mapping = Mapping::read(path, &platform, size.facts.ranks, size.stated_per_host);
            let mapping = mapping.map_err(|error| place.refuse(error))?;
            seats.insert((number, index), [mapping.occupied(), mapping.fewest_and_most()[1]]);
        }
    }
    Ok(seats)
}
