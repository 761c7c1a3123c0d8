//! A fat-tree whose hosts have each port on another leaf. The ports with one number, and their leaves, are a *rail*.
//!
//! Each rail is a fat-tree of its own up to the level at which the rails meet. A *plane* is a set of rails that meet; port
//! `p` is in plane `p % planes`, and no cable joins two planes.

use units::counted;

use super::Blueprint;
use crate::network::error::{NetworkError, check_positive, product, require};
use crate::network::fat_tree::Level;

/// The size and the links of a rail-optimised or multi-plane fat-tree.
#[derive(Clone, Debug)]
pub struct RailsSpec {
    /// Of one rail, from the leaves up. The cables of the first are the hosts' ports, and so the rails.
    pub levels: Vec<Level>,
    /// It divides the rails, and must be that of the network's [`Ports`](crate::Ports).
    pub planes: u32,
    /// The lowest level, from 2 on, whose switches serve all rails of a plane.
    pub rails_meet_at: u32,
}

impl RailsSpec {
    /// Its switches and cables.
    pub fn blueprint(&self) -> Result<Blueprint, NetworkError> {
        let (RailsSpec { levels, planes, rails_meet_at }, leaves) = (self, &self.levels[0]);
        let rails = leaves.link.cables;
        check_positive(levels.iter().flat_map(|level| [level.children, level.parents, level.link.cables, *planes]))?;
        require(rails % planes == 0, format_args!("`planes` must divide the {rails} ports of a host"))?;
        require(
            rails == *planes || (2..=levels.len() as u32).contains(rails_meet_at),
            format_args!(
                "no level {rails_meet_at} joins the rails; add levels, or make each a plane with `planes = {rails}`"
            ),
        )?;
        let trees = |level: usize| if level as u32 + 1 < *rails_meet_at || level == 0 { rails } else { *planes };
        let width = |level: usize| product(levels[1..=level].iter().map(|level| level.parents));
        let subtrees = |level: usize| product(levels[level + 1..].iter().map(|level| level.children));
        let count = |level| subtrees(level).saturating_mul(width(level)).saturating_mul(trees(level).into());
        let uplinks =
            |level: usize| count(level - 1).saturating_mul(product([levels[level].parents, levels[level].link.cables]));
        let hosts = product(levels.iter().map(|level| level.children));
        let switches = (0..levels.len()).map(count).fold(0, u64::saturating_add);
        let mut plan = Blueprint::sized(
            &leaves.link,
            [hosts, switches, (1..levels.len()).map(uplinks).fold(0, u64::saturating_add)],
        )?;

        // In a level, switches are in the order of their subtree, their rail or plane, and their position.
        let counts = Vec::from_iter((0..levels.len()).map(|level| count(level) as u32));
        for (level, &count) in counts.iter().enumerate() {
            let first = plan.switches.len() as u32;
            plan.switches.extend((0..count).map(|index| format!("switch-{}-{index}", level + 1)));
            let Some(above) = levels.get(level + 1) else { break };
            plan.classes.push(above.link.clone());
            let width = width(level) as u32;
            for index in 0..count {
                let (subtree, tree, position) =
                    (index / width / trees(level), index / width % trees(level), index % width);
                let row = subtree / above.children * trees(level + 1) + tree % trees(level + 1);
                let parent = |parent| first + count + (row * above.parents + parent) * width + position;
                plan.trunks.extend((0..above.parents).map(|it| ([first + index, parent(it)], level as u32)));
            }
        }
        let leaves_of = |host: u32| (0..rails).map(move |rail| host / leaves.children * rails + rail);
        plan.attachments.extend((0..hosts as u32).flat_map(leaves_of));
        let sizes = Vec::from_iter(levels.iter().rev().map(|level| level.children.to_string())).join(" x ");
        let in_planes = if *planes > 1 { format!(" in {planes} planes") } else { String::new() };
        Ok(Blueprint {
            description: format!(
                "{}-level fat-tree of {}{in_planes}, {sizes} hosts",
                levels.len(),
                counted(rails, "rail")
            ),
            arrangement: ("rails", counts),
            hosts_per_group: (levels.len() > 1).then(|| (hosts / subtrees(levels.len() - 2)) as u32),
            ..plan
        })
    }
}
