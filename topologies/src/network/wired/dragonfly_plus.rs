//! Dragonfly+, also called Megafly: a group is a two-level fat-tree, and its spines have the global links.

use itertools::Itertools;

use super::Blueprint;
use crate::network::error::{NetworkError, check_positive, product};
use crate::network::link::LinkClass;

/// The size and the links of a Dragonfly+.
#[derive(Clone, Debug)]
pub struct DragonflyPlusSpec {
    /// The number of groups.
    pub groups: u32,
    /// The switches of a group that have hosts.
    pub leaves: u32,
    /// The other switches of a group.
    pub spines: u32,
    /// The hosts of a leaf.
    pub hosts_per_leaf: u32,
    /// The link between a host and its leaf.
    pub injection: LinkClass,
    /// The link between each leaf and each spine of a group.
    pub local: LinkClass,
    /// Its cables are those between each two groups. A group deals them out to its spines in turn.
    pub global: LinkClass,
}

impl DragonflyPlusSpec {
    /// Its switches and cables.
    pub fn blueprint(&self) -> Result<Blueprint, NetworkError> {
        let &DragonflyPlusSpec { groups, leaves, spines, hosts_per_leaf, ref local, ref global, .. } = self;
        check_positive([groups, leaves, spines, hosts_per_leaf, local.cables, global.cables])?;
        let size = leaves.saturating_add(spines);
        let cables = product([groups, leaves, spines, local.cables])
            .saturating_add(product([groups, groups - 1, global.cables]) / 2);
        let mut plan = Blueprint::sized(
            &self.injection,
            [product([groups, leaves, hosts_per_leaf]), product([groups, size]), cables],
        )?;
        plan.classes = vec![local.clone(), LinkClass { cables: 1, ..global.clone() }];
        for group in 0..groups {
            plan.switches.extend((0..size).map(|router| format!("router-{group}-{router}")));
            for leaf in group * size..group * size + leaves {
                plan.attach(leaf, hosts_per_leaf);
                plan.trunks.extend((leaves..size).map(|spine| ([leaf, group * size + spine], 0)));
            }
        }
        let spine = |group: u32, other: u32, cable: u32| {
            let place = (other + groups - group - 1) % groups * global.cables + cable;
            group * size + leaves + place % spines
        };
        for (near, far) in (0..groups).tuple_combinations() {
            plan.trunks.extend((0..global.cables).map(|cable| ([spine(near, far, cable), spine(far, near, cable)], 1)));
        }
        Ok(Blueprint {
            description: format!(
                "dragonfly+, {groups} groups x {leaves} leaves x {hosts_per_leaf} hosts, {spines} spines a group"
            ),
            arrangement: ("dragonfly+", vec![groups, size]),
            hosts_per_group: Some(leaves * hosts_per_leaf),
            // Only a spine sees the queues of global links.
            detours_within: 2,
            ..plan
        })
    }
}
