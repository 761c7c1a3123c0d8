//! The `[network]` table of each topology that is given cable by cable.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::count::Count;
use super::network::{Injection, LevelTable, Trunk, levels, options};
use super::{Fabric, Kind};
use crate::error::cause;
use crate::network::wired::Blueprint;
use crate::network::wired::dragonfly_plus::DragonflyPlusSpec;
use crate::network::wired::edge_list::{Cabling, Hosts};
use crate::network::wired::hyperx::HyperXSpec;
use crate::network::wired::rails::RailsSpec;
use crate::network::wired::random::{Law, RandomSpec};
use crate::network::wired::slim_fly::SlimFlySpec;
use crate::{Error, Network, NetworkError, Routing, hostlist};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum AnyRouting {
    #[serde(alias = "d-mod-k")]
    Minimal,
    Hashed,
    #[serde(alias = "spray", alias = "spraying")]
    Sprayed,
    Random,
    Valiant,
    #[serde(alias = "ugal")]
    Adaptive,
}

/// Where the routing is not stated, packets adapt if the topology has detours, as on a dragonfly.
fn network(
    plan: &Blueprint,
    stated: Option<AnyRouting>,
    injection: &Injection,
    planes: u16,
) -> Result<Network, NetworkError> {
    let routing = match stated {
        None | Some(AnyRouting::Minimal) => Routing::Fixed,
        Some(AnyRouting::Hashed) => Routing::Hashed,
        Some(AnyRouting::Sprayed) => Routing::Sprayed,
        Some(AnyRouting::Random) => Routing::Random,
        Some(AnyRouting::Valiant) => Routing::Valiant,
        Some(AnyRouting::Adaptive) => Routing::Adaptive,
    };
    let has_detours = plan.detours_within > 0;
    crate::network::require(has_detours || routing != Routing::Valiant, "this topology has no detours for `valiant`")?;
    let mut options = options(routing, Some(injection));
    options.packet_routing = (stated.is_none() && has_detours).then_some(Routing::Adaptive);
    options.ports.planes = planes;
    Network::new(options, |builder| plan.build(builder))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RailsTable {
    topology: Kind,
    routing: Option<AnyRouting>,
    hosts_per_leaf: Count,
    planes: Option<Count>,
    rails_meet_at: Option<Count>,
    injection: Injection,
    #[serde(default)]
    level: Vec<LevelTable>,
}

impl RailsTable {
    pub fn network(&self) -> Result<Network, NetworkError> {
        let levels = levels(self.hosts_per_leaf, &self.injection, &self.level)?;
        let never_meet = self.topology == Kind::MultiPlane || self.level.is_empty();
        let planes = self.planes.map_or(if never_meet { levels[0].link.cables } else { 1 }, |planes| planes.0);
        let spec = RailsSpec { levels, planes, rails_meet_at: self.rails_meet_at.map_or(2, |level| level.0) };
        network(&spec.blueprint()?, self.routing, &self.injection, planes as u16)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DragonflyPlusTable {
    #[serde(rename = "topology")]
    _topology: Kind,
    routing: Option<AnyRouting>,
    groups: Count,
    leaves_per_group: Count,
    spines_per_group: Count,
    hosts_per_leaf: Count,
    injection: Injection,
    local: Trunk,
    global: Trunk,
}

impl DragonflyPlusTable {
    pub fn network(&self) -> Result<Network, NetworkError> {
        let spec = DragonflyPlusSpec {
            groups: self.groups.0,
            leaves: self.leaves_per_group.0,
            spines: self.spines_per_group.0,
            hosts_per_leaf: self.hosts_per_leaf.0,
            injection: self.injection.class()?,
            local: self.local.class("local"),
            global: self.global.class("global"),
        };
        network(&spec.blueprint()?, self.routing, &self.injection, 1)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct HyperXTable {
    #[serde(rename = "topology")]
    _topology: Kind,
    routing: Option<AnyRouting>,
    dimensions: Vec<Count>,
    hosts_per_router: Count,
    injection: Injection,
    link: Trunk,
}

impl HyperXTable {
    pub fn network(&self) -> Result<Network, NetworkError> {
        let spec = HyperXSpec {
            dimensions: self.dimensions.iter().map(|size| size.0).collect(),
            hosts_per_router: self.hosts_per_router.0,
            injection: self.injection.class()?,
            link: self.link.class("link"),
        };
        network(&spec.blueprint()?, self.routing, &self.injection, 1)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SlimFlyTable {
    #[serde(rename = "topology")]
    _topology: Kind,
    routing: Option<AnyRouting>,
    q: Count,
    hosts_per_router: Count,
    injection: Injection,
    link: Trunk,
}

impl SlimFlyTable {
    pub fn network(&self) -> Result<Network, NetworkError> {
        let (injection, link) = (self.injection.class()?, self.link.class("link"));
        let spec = SlimFlySpec { q: self.q.0, hosts_per_router: self.hosts_per_router.0, injection, link };
        network(&spec.blueprint()?, self.routing, &self.injection, 1)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RandomTable {
    topology: Kind,
    routing: Option<AnyRouting>,
    routers: Count,
    links_per_router: Option<Count>,
    #[serde(default)]
    seed: u64,
    reach: Option<f64>,
    rewiring: Option<f64>,
    hosts_per_router: Count,
    injection: Injection,
    link: Trunk,
}

impl RandomTable {
    pub fn network(&self) -> Result<Network, NetworkError> {
        let is_stray = self.reach.is_some() && self.topology != Kind::Waxman
            || self.rewiring.is_some() && self.topology != Kind::SmallWorld;
        crate::network::require(!is_stray, "`reach` is only for `waxman`, and `rewiring` for `small-world`")?;
        let spec = RandomSpec {
            law: match self.topology {
                Kind::Waxman => Law::Waxman { reach: self.reach.unwrap_or(0.15) },
                Kind::SmallWorld => Law::SmallWorld { rewiring: self.rewiring.unwrap_or(0.1) },
                _ => Law::BarabasiAlbert,
            },
            routers: self.routers.0,
            links_per_router: self.links_per_router.map_or(2, |count| count.0),
            seed: self.seed,
            hosts_per_router: self.hosts_per_router.0,
            injection: self.injection.class()?,
            link: self.link.class("link"),
        };
        network(&spec.blueprint()?, self.routing, &self.injection, 1)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GraphTable {
    #[serde(rename = "topology")]
    _topology: Kind,
    routing: Option<AnyRouting>,
    file: Option<PathBuf>,
    edges: Option<String>,
    hosts: Option<String>,
    hosts_per_switch: Option<Count>,
    injection: Injection,
    link: Trunk,
}

impl GraphTable {
    /// The name of its file counts from `folder`.
    pub fn fabric(&self, folder: &Path) -> Result<Fabric, Error> {
        let file = self.file.as_ref().map(|file| folder.join(file));
        let (name, text) = match (&file, &self.edges) {
            (Some(file), None) => (file.display().to_string(), crate::text::read(file)?),
            (None, Some(edges)) => ("`edges`".into(), edges.clone()),
            _ => return Err(cause!("a graph needs exactly one of `file` and `edges`")),
        };
        let (injection, named) = (self.injection.class()?, self.hosts.as_deref().map(hostlist::expand).transpose()?);
        let edge_list = |hosts| Cabling::of_edge_list(&name, &text, hosts, injection.cables);
        let cabling = match (Cabling::is_ibnetdiscover(&text), named, self.hosts_per_switch) {
            (true, named, None) => Cabling::of_ibnetdiscover(&name, &text, named, injection.cables),
            (false, named, None) => edge_list(named.map_or(Hosts::Leaves, Hosts::Named)),
            (false, None, Some(Count(hosts))) => edge_list(Hosts::PerSwitch(hosts)),
            _ => Err(cause!("`hosts_per_switch` is for a list of cables between switches, without `hosts`")),
        }?;
        let network =
            network(&cabling.blueprint(&injection, &self.link.class("link"))?, self.routing, &self.injection, 1)?;
        let host_names =
            self.hosts_per_switch.is_none().then(|| cabling.hosts.into_iter().map(|host| host.0).collect());
        Ok(Fabric { network, host_names, file, left_out: cabling.left_out })
    }
}
