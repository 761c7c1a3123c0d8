//! The `[network]` table of each topology whose routes follow from coordinates.

use serde::Deserialize;

use super::Kind;
use super::count::Count;
use crate::network::dragonfly::DragonflySpec;
use crate::network::fat_tree::{FatTreeSpec, Level};
use crate::network::flat::FlatSpec;
use crate::network::grid::GridSpec;
use crate::network::require;
use crate::{LinkClass, Network, NetworkError, NetworkOptions, PortRule, Ports, Routing};
use units::notation::Limits;
use units::{Bandwidth, Rate, Seconds};

const MAX_PORTS: u32 = 256;

pub(super) fn options(routing: Routing, injection: Option<&Injection>) -> NetworkOptions {
    NetworkOptions { routing, ports: injection.map(Injection::ports).unwrap_or_default(), ..NetworkOptions::default() }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `bandwidth` and `latency`")]
pub(super) struct Channel {
    pub bandwidth: Bandwidth,
    pub latency: Seconds,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `bandwidth`, `latency` and optionally `ports`")]
pub(super) struct Injection {
    bandwidth: Bandwidth,
    latency: Seconds,
    #[serde(default)]
    ports: Count,
    #[serde(default)]
    port_rule: Rule,
    message_rate: Option<Rate>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Rule {
    #[default]
    Block,
    Cyclic,
    /// Every message is spread over all ports, which so act as one wide link.
    Striped,
}

impl Injection {
    pub fn class(&self) -> Result<LinkClass, NetworkError> {
        let Count(ports) = self.ports;
        require(ports <= MAX_PORTS, format_args!("a host has {ports} ports, more than the limit of {MAX_PORTS}"))?;
        let cables = self.ports().count.into();
        let bandwidth = self.bandwidth.0 * f64::from(self.ports.0 / cables);
        let bandwidth = Limits::BANDWIDTH.check(bandwidth, "the total injection bandwidth")?;
        Ok(LinkClass { cables, ..LinkClass::new("injection", bandwidth, self.latency.0) })
    }

    fn ports(&self) -> Ports {
        Ports {
            count: if self.port_rule == Rule::Striped { 1 } else { self.ports.0 as u16 },
            rule: if self.port_rule == Rule::Cyclic { PortRule::Cyclic } else { PortRule::Blocks },
            least_bytes: self.message_rate.map_or(0.0, |rate| self.bandwidth.0 / rate.0),
            planes: 1,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `bandwidth`, `latency` and optionally `cables`")]
pub(super) struct Trunk {
    bandwidth: Bandwidth,
    latency: Seconds,
    #[serde(default)]
    cables: Count,
}

impl Trunk {
    pub fn class(&self, name: &str) -> LinkClass {
        LinkClass { cables: self.cables.0, ..LinkClass::new(name, self.bandwidth.0, self.latency.0) }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DragonflyTable {
    #[serde(rename = "topology")]
    _topology: Kind,
    routing: Option<DragonflyRouting>,
    groups: Count,
    routers_per_group: Count,
    #[serde(default)]
    chassis_per_group: Count,
    hosts_per_router: Count,
    #[serde(default)]
    routers_per_host: Count,
    injection: Injection,
    local: Trunk,
    chassis: Option<Trunk>,
    global: Trunk,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum DragonflyRouting {
    Minimal,
    Valiant,
    #[serde(alias = "ugal")]
    Adaptive,
}

impl DragonflyTable {
    pub fn network(&self) -> Result<Network, NetworkError> {
        let (routers, chassis, spread) = (self.routers_per_group.0, self.chassis_per_group.0, self.routers_per_host.0);
        let injection = self.injection.class()?;
        require(
            routers % chassis == 0 && (chassis > 1) == self.chassis.is_some(),
            "`chassis_per_group` must divide `routers_per_group`, and goes with a `chassis` link",
        )?;
        let spec = DragonflySpec {
            groups: self.groups.0,
            chassis: self.chassis.as_ref().map(|link| (chassis, link.class("chassis"))),
            routers_per_chassis: routers / chassis,
            hosts_per_router: self.hosts_per_router.0,
            routers_per_host: spread,
            injection,
            local: self.local.class("local"),
            global: self.global.class("global"),
        };
        let routing = match self.routing {
            None | Some(DragonflyRouting::Minimal) => Routing::Fixed,
            Some(DragonflyRouting::Valiant) => Routing::Valiant,
            Some(DragonflyRouting::Adaptive) => Routing::Adaptive,
        };
        let packet_routing = self.routing.is_none().then_some(Routing::Adaptive);
        Network::new(NetworkOptions { packet_routing, ..options(routing, Some(&self.injection)) }, |builder| {
            spec.build(builder)
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FatTreeTable {
    #[serde(rename = "topology")]
    _topology: Kind,
    #[serde(default)]
    routing: TreeRouting,
    hosts_per_leaf: Count,
    injection: Injection,
    /// The levels above the leaves.
    #[serde(default)]
    level: Vec<LevelTable>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum TreeRouting {
    #[default]
    DModK,
    Hashed,
    #[serde(alias = "spray", alias = "spraying")]
    Sprayed,
    Random,
    Adaptive,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[network.level]] table")]
pub(super) struct LevelTable {
    children: Count,
    parents: Count,
    link: Trunk,
}

pub(super) fn levels(hosts: Count, injection: &Injection, above: &[LevelTable]) -> Result<Vec<Level>, NetworkError> {
    let mut levels = vec![Level { children: hosts.0, parents: 1, link: injection.class()? }];
    for (number, LevelTable { children, parents, link }) in (2..).zip(above) {
        let link = link.class(&format!("level {number}"));
        levels.push(Level { children: children.0, parents: parents.0, link });
    }
    Ok(levels)
}

impl FatTreeTable {
    pub fn network(&self) -> Result<Network, NetworkError> {
        let levels = levels(self.hosts_per_leaf, &self.injection, &self.level)?;
        let routing = match self.routing {
            TreeRouting::DModK => Routing::Fixed,
            TreeRouting::Hashed => Routing::Hashed,
            TreeRouting::Sprayed => Routing::Sprayed,
            TreeRouting::Random => Routing::Random,
            TreeRouting::Adaptive => Routing::Adaptive,
        };
        let spec = FatTreeSpec { levels };
        Network::new(options(routing, Some(&self.injection)), |builder| spec.build(builder))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GridTable {
    topology: Kind,
    #[serde(default)]
    routing: GridRouting,
    dimensions: Vec<Count>,
    wrap: Option<Vec<bool>>,
    link: Trunk,
    injection: Option<Injection>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum GridRouting {
    #[default]
    DimensionOrder,
    Adaptive,
}

impl GridTable {
    pub fn network(&self) -> Result<Network, NetworkError> {
        let wraps = self.wrap.clone().unwrap_or_else(|| vec![self.topology == Kind::Torus; self.dimensions.len()]);
        let spec = GridSpec {
            dimensions: self.dimensions.iter().map(|size| size.0).collect(),
            wraps,
            link: self.link.class("link"),
            injection: self.injection.as_ref().map(Injection::class).transpose()?,
        };
        let routing = if self.routing == GridRouting::Adaptive { Routing::Adaptive } else { Routing::Fixed };
        Network::new(options(routing, self.injection.as_ref()), |builder| spec.build(builder))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FlatTable {
    #[serde(rename = "topology")]
    _topology: Kind,
    hosts: Count,
    injection: Injection,
    backbone: Option<Channel>,
}

impl FlatTable {
    pub fn network(&self) -> Result<Network, NetworkError> {
        let backbone = self.backbone.map(|link| LinkClass::new("backbone", link.bandwidth.0, link.latency.0));
        let spec = FlatSpec { hosts: self.hosts.0, injection: self.injection.class()?, backbone };
        Network::new(options(Routing::Fixed, Some(&self.injection)), |builder| spec.build(builder))
    }
}
