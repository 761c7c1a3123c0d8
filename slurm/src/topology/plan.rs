//! The switches that a file describes, whichever plugin it is for, before their names are looked up.

use std::path::PathBuf;

use super::Error;
use crate::hostlist::{self, excerpt};

/// Names of nodes and of child switches, in the whole file.
const MAX_CABLES: usize = 1 << 20;
/// What one zone of a platform can route between.
const MAX_SWITCHES: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Plugin {
    Tree,
    Block,
    /// A ring is a torus of one axis.
    Torus,
}

pub(super) struct Switch {
    /// The file that defines it, and the line if that is known.
    pub place: String,
    pub name: String,
    pub nodes: Vec<String>,
    /// In a torus, the next switch along each axis.
    pub children: Vec<String>,
    pub link_speed: Option<u32>,
}

impl Switch {
    /// `nodes` and `children` are host lists, and may be empty.
    pub fn new(place: &str, name: &str, nodes: &str, children: &str) -> Result<Switch, Error> {
        if name.trim().is_empty() || name.contains(char::is_control) {
            return Err(Error::new(place, format!("`{}` cannot be a name", excerpt(name))));
        }
        let children =
            hostlist::expand_any(children).map_err(|cause| Error::new(place, format!("Switches: {cause}")))?;
        Ok(Switch {
            place: place.into(),
            name: name.into(),
            nodes: node_names(place, nodes)?,
            children,
            link_speed: None,
        })
    }
}

pub(super) fn node_names(place: &str, list: &str) -> Result<Vec<String>, Error> {
    if list.trim().is_empty() {
        Ok(Vec::new())
    } else {
        hostlist::expand(list).map_err(|cause| Error::new(place, format!("Nodes: {cause}")))
    }
}

/// A box of a torus, whose cells get `nodes` with the first axis varying fastest.
pub(super) struct Region {
    pub anchor: [u16; 3],
    pub sizes: [u16; 3],
    pub nodes: Vec<String>,
}

#[derive(Default)]
pub(super) struct Plan {
    pub plugin: Option<Plugin>,
    pub switches: Vec<Switch>,
    /// What the user should know of how the file was understood.
    pub notes: Vec<String>,
    pub included: Vec<PathBuf>,
    cables: usize,
}

impl Plan {
    pub fn add(&mut self, plugin: Plugin, switch: Switch) -> Result<(), Error> {
        self.cables += switch.nodes.len() + switch.children.len();
        if *self.plugin.get_or_insert(plugin) != plugin {
            return Err(Error::new(&switch.place, "a topology has either switches, blocks or rings"));
        } else if self.cables > MAX_CABLES || self.switches.len() == MAX_SWITCHES {
            return Err(Error::new(&switch.place, format!("more than {MAX_SWITCHES} switches or {MAX_CABLES} cables")));
        }
        self.switches.push(switch);
        Ok(())
    }

    pub fn add_ring(&mut self, place: &str, name: &str, nodes: &str) -> Result<(), Error> {
        let nodes = node_names(place, nodes)?;
        let sizes = [u16::try_from(nodes.len()).map_err(|_| Error::new(place, "the ring has too many nodes"))?, 1, 1];
        self.add_torus(place, name, sizes, vec![Region { anchor: [0; 3], sizes, nodes }])
    }

    /// Each cell is a switch, with at most one node.
    pub fn add_torus(&mut self, place: &str, name: &str, sizes: [u16; 3], regions: Vec<Region>) -> Result<(), Error> {
        let (first, name_of) = (self.switches.len(), |[x, y, z]: [u16; 3]| format!("{name}:{x}.{y}.{z}"));
        for cell in cells(sizes) {
            // On an axis of two cells, the way round leads to the same neighbour.
            let axes = (0..3).filter(|&axis| sizes[axis] > 2 || cell[axis] + 1 < sizes[axis]);
            let next = |axis| name_of(std::array::from_fn(|it| (cell[it] + u16::from(it == axis)) % sizes[it]));
            let switch = Switch::new(place, &name_of(cell), "", "")?;
            self.add(Plugin::Torus, Switch { children: axes.map(next).collect(), ..switch })?;
        }
        for Region { anchor, sizes: own, nodes } in regions {
            let fits = (0..3).all(|axis| anchor[axis].checked_add(own[axis]).is_some_and(|end| end <= sizes[axis]));
            if !fits || nodes.len() > cells(own).count() {
                return Err(Error::new(place, format!("torus `{}` has no room for its nodes", excerpt(name))));
            }
            for (cell, node) in cells(own).zip(nodes) {
                let along =
                    |index, axis: usize| index * usize::from(sizes[axis]) + usize::from(anchor[axis] + cell[axis]);
                self.switches[first + (0..3).rev().fold(0, along)].nodes = vec![node];
            }
        }
        Ok(())
    }
}

fn cells([xs, ys, zs]: [u16; 3]) -> impl Iterator<Item = [u16; 3]> {
    (0..zs).flat_map(move |z| (0..ys).flat_map(move |y| (0..xs).map(move |x| [x, y, z])))
}
