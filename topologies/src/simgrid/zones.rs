//! Zones and what they hold: hosts, routers, links, clusters and other zones.

use std::collections::HashMap;
use std::sync::Arc;

use super::ignored::is_inert;
use super::profile_text::Subject;
use super::profiles::{Owner, Profiles};
use super::values::{self, Policy};
use super::{Element, Ignored, cluster, extensions, properties};
use crate::error::{MAX_PROBLEMS, cause};
use crate::names::Names;
use crate::network::check_links;
use crate::network::zones::{Member, Point, Routing, Ties, Zone};
use crate::platform::HostKind;
use crate::variation::{Variation, Variations};
use crate::{Details, Error, Format, Host, LinkClass, LinkPower, Loopback, Network, Platform, Setting};

/// The most hosts, routers and zones together. Each has its name in a table.
const MAX_POINTS: usize = 1 << 20;
const MAX_NAME_BYTES: usize = 255;
/// A zone with shortest paths may come to store a number for every two members.
const MAX_GRAPH_MEMBERS: usize = 1 << 14;

/// A name for links, as indices into [`Reader::links`].
#[derive(Clone, Copy)]
pub(super) enum Link {
    Single(usize),
    Split { up: usize, down: usize },
}

#[derive(Default)]
pub(super) struct Reader<'a> {
    pub zones: Vec<Zone>,
    pub point_named: HashMap<String, Point>,
    pub link_named: HashMap<String, Link>,
    links: Vec<LinkClass>,
    /// How links vary, by their index in `links`.
    variations: HashMap<usize, Variation>,
    /// What links draw, each with its index in `links`.
    link_power: Vec<(usize, Result<LinkPower, Error>)>,
    hosts: Vec<Point>,
    host_names: Vec<String>,
    kinds: Vec<HostKind>,
    kind_of_host: Vec<u32>,
    cluster_links: u64,
    fat_tree_hosts: u32,
    /// Elements that name others, each with its zone. They are read when all names are known.
    connections: Vec<(usize, Element<'a>)>,
    profiles: Profiles<'a>,
    pub ignored: Ignored,
    errors: Vec<Error>,
}

pub(super) fn read(root: Element, config: &[Setting], ignored: Ignored) -> Result<Platform, Error> {
    let profiles = Profiles::of(root, config)?;
    let mut reader = Reader { zones: vec![Zone::default()], profiles, ignored, ..Reader::default() };
    reader.read_children(root, 0);
    // Routes over what could not be read would only add errors that follow from these.
    Error::unless_none(std::mem::take(&mut reader.errors))?;
    let connections = std::mem::take(&mut reader.connections);
    Error::unless_none(connections.into_iter().filter_map(|(zone, element)| reader.connect(zone, element).err()))?;
    let other_files = reader.profiles.finish()?;
    root.require(!reader.hosts.is_empty(), "the platform has no host")?;
    let network = Network::of_zones(reader.zones, reader.hosts, &reader.links);
    // The classes of `links` come after those of the clusters.
    let first_class = network.classes().len() - reader.links.len();
    let class = |link: usize| (first_class + link) as u32;
    let by_class = reader.variations.into_iter().map(|(link, variation)| (class(link), variation)).collect();
    Ok(Platform {
        ignored: reader.ignored.sentences(root),
        link_power: reader.link_power.into_iter().map(|(link, power)| (class(link), power)).collect(),
        other_files,
        variations: Variations { by_class, ..Variations::default() },
        kind_of_host: reader.kind_of_host,
        ..Platform::of_kinds(Format::SimGrid, reader.kinds, network, Names::listed(reader.host_names))
    })
}

impl<'a> Reader<'a> {
    fn read_children(&mut self, parent: Element<'a>, zone: usize) {
        for element in parent.children() {
            if self.errors.len() < MAX_PROBLEMS
                && let Err(error) = self.read_element(element, zone)
            {
                self.errors.push(error);
            }
        }
    }

    fn read_element(&mut self, element: Element<'a>, zone: usize) -> Result<(), Error> {
        let needs =
            |routing| element.error(format_args!("<{}> needs a zone with routing=\"{routing}\"", element.tag()));
        let id = || element.required_text("id");
        let zone_routing = &self.zones[zone].routing;
        match element.kind() {
            "peer" if !matches!(zone_routing, Routing::Vivaldi) => return Err(needs("Vivaldi")),
            "cabinet" | "host_link" | "backbone" if !matches!(zone_routing, Routing::Star) => {
                return Err(needs("Cluster"));
            }
            "config" | "prop" | "trace" | "trace_connect" => {}
            _ if is_inert(element) => {}
            "zone" => {
                let routing = extensions::routing(element, element.required("routing", routing)?)?;
                let inner = self.add_zone(element, zone, routing)?;
                self.read_children(element, inner);
            }
            "cluster" => self.add_cluster(element, zone)?,
            "host" => _ = self.add_single_host(element, zone)?,
            "router" => _ = self.add_point(element, zone, id()?.into(), Member::Router)?,
            "peer" => self.add_peer(element, zone)?,
            "cabinet" => self.add_cabinet(element, zone)?,
            "link" => self.add_single_link(element)?,
            "backbone" => {
                let link = self.add_link(element, link_class(element, id()?.into(), "bandwidth", "latency")?)?;
                let is_first = self.zones[zone].backbone.replace(link).is_none();
                element.require(is_first, "the zone has a <backbone> already")?;
            }
            _ => self.connections.push((zone, element)),
        }
        Ok(())
    }

    fn add_single_host(&mut self, element: Element<'a>, zone: usize) -> Result<Point, Error> {
        let id = element.required_text("id")?;
        let mut profile = |subject| self.profiles.find(element, (Owner::Host, id), subject);
        let (speed, state) = (profile(Subject::Speed)?, profile(Subject::State)?);
        let details = Details { speed, state, ..properties::details(element)? };
        self.add_host(element, zone, id.into(), &(values::host(element)?, details.into()))
    }

    fn add_single_link(&mut self, element: Element<'a>) -> Result<(), Error> {
        let (id, first) = (element.required_text("id")?, self.links.len());
        let policy = element.optional("sharing_policy", values::policy)?.unwrap_or(Policy::Shared);
        let link = link_class(element, id.into(), "bandwidth", "latency")?;
        if policy == Policy::SplitDuplex {
            self.add_split_link(element, link)?;
        } else {
            self.add_link(element, LinkClass { fatpipe: policy == Policy::Fatpipe, ..link })?;
        }
        if let Some(power) = properties::link_power(element) {
            self.link_power.extend((first..self.links.len()).map(|link| (link, power.clone())));
        }
        let mut profile = |subject| self.profiles.find(element, (Owner::Link, id), subject);
        let (bandwidth, latency) = (profile(Subject::Bandwidth)?, profile(Subject::Latency)?);
        let variation = Variation { bandwidth, latency, state: profile(Subject::State)? };
        if variation != Variation::default() {
            self.variations.extend((first..self.links.len()).map(|link| (link, variation.clone())));
        }
        Ok(())
    }

    fn check_room(&self, element: Element, more: u64) -> Result<(), Error> {
        let fits = self.point_named.len() as u64 + more <= MAX_POINTS as u64;
        let advice = "only a lone <cluster> may be larger";
        element.require(fits, format_args!("more hosts, routers and zones than the limit of {MAX_POINTS}; {advice}"))
    }

    fn add_point(&mut self, element: Element, zone: usize, name: String, member: Member) -> Result<Point, Error> {
        self.check_room(element, 1)?;
        let is_short = name.len() <= MAX_NAME_BYTES;
        element.require(is_short, format_args!("a name is longer than the limit of {MAX_NAME_BYTES} bytes"))?;
        let holder = &mut self.zones[zone];
        let point = Point { zone, member: holder.members.len() };
        match (&holder.routing, member) {
            (Routing::Shortest(_), _) if point.member == MAX_GRAPH_MEMBERS => {
                let cause = format!("a Floyd or Dijkstra zone has more members than the limit of {MAX_GRAPH_MEMBERS}");
                return Err(element.error(cause));
            }
            (Routing::Vivaldi, Member::Host(_) | Member::Router) => {
                holder.coordinates.insert(point.member, element.required("coordinates", values::coordinates)?);
            }
            _ => {}
        }
        holder.members.push(member);
        let is_new = !self.point_named.contains_key(&name);
        element.require(is_new, format_args!("a host, router or zone is named `{name}` already"))?;
        self.point_named.insert(name, point);
        Ok(point)
    }

    fn add_zone(&mut self, element: Element, outer: usize, routing: Routing) -> Result<usize, Error> {
        let index = self.zones.len();
        let place = self.add_point(element, outer, element.required_text("id")?.into(), Member::Zone(index))?;
        self.zones.push(Zone::new(place, routing));
        Ok(index)
    }

    fn add_host(&mut self, element: Element, zone: usize, name: String, kind: &HostKind) -> Result<Point, Error> {
        let point = self.add_point(element, zone, name.clone(), Member::Host(self.hosts.len() as u32))?;
        if self.kinds.last() != Some(kind) {
            self.kinds.push(kind.clone());
        }
        self.kind_of_host.push(self.kinds.len() as u32 - 1);
        self.hosts.push(point);
        self.host_names.push(name);
        Ok(point)
    }

    /// A fat pipe from a host to itself is its shared memory, which even a model that avoids the network uses.
    pub(super) fn note_loopback(&mut self, point: Point, links: &[usize]) {
        if let (Member::Host(host), &[link]) = (self.zones[point.zone].members[point.member], links)
            && let LinkClass { bandwidth, latency, fatpipe: true, .. } = self.links[link]
            && !self.variations.contains_key(&link)
        {
            let kind = &mut self.kind_of_host[host as usize];
            let (host, details) = self.kinds[*kind as usize].clone();
            self.kinds.push((Host { loopback: Some(Loopback { bandwidth, latency }), ..host }, details));
            *kind = self.kinds.len() as u32 - 1;
        }
    }

    fn add_cluster(&mut self, element: Element, outer: usize) -> Result<(), Error> {
        let (host, network, names) = cluster::read(element, &mut self.ignored, &mut self.fat_tree_hosts)?;
        let kind = (host, properties::details(element)?.into());
        let (hosts, has_router) = (network.hosts(), network.as_flat().is_some());
        self.check_room(element, hosts.into())?;
        self.cluster_links += (0..network.blocks()).map(|block| u64::from(network.links_in(block))).sum::<u64>();
        check_links(self.cluster_links).map_err(|cause| element.error(cause))?;
        let zone = self.add_zone(element, outer, Routing::Cluster(Box::new(network)))?;
        for index in 0..hosts {
            self.add_host(element, zone, names.name(index), &kind)?;
        }
        if has_router {
            let usual = affixed(element, format_args!("{}_router", element.required_text("id")?));
            let name = element.optional_text("router_id").map_or(usual, Into::into);
            self.add_point(element, zone, name, Member::Router)?;
        }
        Ok(())
    }

    /// As in SimGrid, a peer's `lat` is not used: its latency comes from its coordinates.
    fn add_peer(&mut self, element: Element<'a>, zone: usize) -> Result<(), Error> {
        let id = element.required_text("id")?;
        let point = self.add_single_host(element, zone)?;
        let mut link = |direction: &str, bandwidth: &str| {
            self.add_link(element, LinkClass::new(format!("link_{id}_{direction}"), element.bandwidth(bandwidth)?, 0.0))
        };
        let spoke = [link("UP", "bw_out")?, link("DOWN", "bw_in")?];
        self.zones[zone].spokes.insert(point.member, spoke);
        Ok(())
    }

    fn add_cabinet(&mut self, element: Element, zone: usize) -> Result<(), Error> {
        let (kind, numbers) = ((values::host(element)?, Arc::default()), element.required("radical", values::radical)?);
        self.check_room(element, values::size_of_radical(&numbers))?;
        for number in numbers.into_iter().flatten() {
            let name = affixed(element, number);
            let link = link_class(element, format!("link_{name}"), "bw", "lat")?;
            let point = self.add_host(element, zone, name, &kind)?;
            let spoke = self.add_split_link(element, link)?;
            self.zones[zone].spokes.insert(point.member, spoke);
        }
        Ok(())
    }

    fn add_link(&mut self, element: Element, link: LinkClass) -> Result<usize, Error> {
        self.name_link(element, &link.name, Link::Single(self.links.len()))?;
        self.links.push(link);
        Ok(self.links.len() - 1)
    }

    /// Each direction is also a link with a name of its own.
    fn add_split_link(&mut self, element: Element, link: LinkClass) -> Result<[usize; 2], Error> {
        let half = |direction: &str| LinkClass { name: format!("{}_{direction}", link.name), ..link.clone() };
        let (up, down) = (self.add_link(element, half("UP"))?, self.add_link(element, half("DOWN"))?);
        self.name_link(element, &link.name, Link::Split { up, down })?;
        Ok([up, down])
    }

    fn name_link(&mut self, element: Element, name: &str, link: Link) -> Result<(), Error> {
        let is_new = self.link_named.insert(name.into(), link).is_none();
        element.require(is_new, format_args!("a link is named `{name}` already"))
    }
}

fn affixed(element: Element, middle: impl std::fmt::Display) -> String {
    let affix = |name| element.node.attribute(name).unwrap_or("");
    format!("{}{middle}{}", affix("prefix"), affix("suffix"))
}

fn link_class(element: Element, name: String, bandwidth: &str, latency: &str) -> Result<LinkClass, Error> {
    Ok(LinkClass::new(name, element.bandwidth(bandwidth)?, element.latency(latency)?))
}

fn routing(text: &str) -> Result<Routing, Error> {
    match text.to_ascii_lowercase().as_str() {
        "full" => Ok(Routing::Full),
        "floyd" => Ok(Routing::Shortest(Ties::Floyd)),
        "dijkstra" | "dijkstracache" => Ok(Routing::Shortest(Ties::Dijkstra)),
        "cluster" => Ok(Routing::Star),
        "vivaldi" => Ok(Routing::Vivaldi),
        "none" => Ok(Routing::None),
        _ => Err(cause!("expected Full, Floyd, Dijkstra, DijkstraCache, Cluster, Vivaldi or None, found {text:?}")),
    }
}
