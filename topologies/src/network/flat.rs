//! A flat cluster: one switch, and an optional backbone that every message crosses.
//!
//! A block is a run of hosts. The backbone is the last block, alone.

use std::ops::Range;

use super::blocks::Builder;
use super::error::{NetworkError, check_links, check_nodes, check_positive};
use super::graph::{Cable, Graph};
use super::link::{Hop, LinkClass};
use super::measures::{ClosedForm, Measures};
use super::topology::Topology;
use super::trip::Trip;
use super::wiring::{NodeLinks, Wiring};
use crate::divisor::Divisor;

/// The size and the links of a flat cluster.
#[derive(Clone, Debug)]
pub struct FlatSpec {
    /// The number of hosts.
    pub hosts: u32,
    /// The link between each host and the switch.
    pub injection: LinkClass,
    /// A link that every message crosses.
    pub backbone: Option<LinkClass>,
}

/// A flat cluster that has been built.
#[derive(Debug)]
pub struct Flat {
    spec: FlatSpec,
    wiring: Wiring,
    hosts_per_block: Divisor,
    links_per_host: u32,
    injection: u32,
    backbone: Option<Hop>,
}

impl FlatSpec {
    /// Builds it, as part of [`Network::new`](crate::Network::new).
    pub fn build(&self, builder: &mut Builder) -> Result<Flat, NetworkError> {
        check_positive([self.hosts, self.injection.cables])?;
        let hosts = check_nodes("hosts", self.hosts.into())?;
        let wiring = builder.wiring;
        let links_per_host = wiring.links(self.injection.cables.into());
        check_links(links_per_host * u64::from(hosts))?;
        let links_per_host = links_per_host as u32;
        let per_block = builder.nodes_per_block(hosts, 1);
        for first in (0..hosts).step_by(per_block as usize) {
            builder.open_block(0);
            builder.add_hosts(per_block.min(hosts - first), links_per_host);
        }
        let injection = builder.injection_class(&self.injection);
        let backbone = self.backbone.as_ref().map(|class| {
            builder.open_block(0);
            builder.add_links(1).hop(builder.class(class))
        });
        Ok(Flat {
            spec: self.clone(),
            wiring,
            hosts_per_block: Divisor::new(per_block),
            links_per_host,
            injection,
            backbone,
        })
    }
}

impl Flat {
    #[inline]
    fn host_links(&self, host: u32) -> NodeLinks {
        let (block, index) = self.hosts_per_block.div_rem(host);
        NodeLinks { block, first_link: index * self.links_per_host }
    }

    /// From a host to the router that leads out of the cluster.
    #[inline]
    pub(super) fn route_out(&self, from: u32, port: u16, hops: &mut Vec<Hop>) {
        self.wiring.leave(self.host_links(from), port.into(), self.injection, hops);
        hops.extend(self.backbone);
    }

    /// From that router to a host.
    pub(super) fn route_in(&self, to: u32, hops: &mut Vec<Hop>) {
        hops.extend(self.backbone);
        self.wiring.enter(self.host_links(to), 0, self.injection, hops);
    }
}

impl Topology for Flat {
    fn describe(&self) -> String {
        let backbone = if self.spec.backbone.is_some() { " on a backbone" } else { "" };
        format!("flat cluster, {} hosts{backbone}", self.spec.hosts)
    }

    fn route(&self, Trip { from, to, ports, .. }: Trip, hops: &mut Vec<Hop>) {
        self.route_out(from, ports[0], hops);
        if from != to {
            self.wiring.enter(self.host_links(to), ports[1].into(), self.injection, hops);
        } else if self.wiring.split_duplex() {
            // As in SimGrid, no link of a flat cluster is crossed twice: neither a limiter nor a shared cable.
            hops.push(self.wiring.both_ways(self.host_links(to), ports[1].into(), self.injection)[1]);
        }
    }

    fn measures(&self, _: &[LinkClass]) -> Measures {
        let (FlatSpec { injection, backbone, .. }, hosts) = (&self.spec, u64::from(self.spec.hosts));
        let mut links = vec![(injection, hosts)];
        links.extend(backbone.iter().map(|backbone| (backbone, 1)));
        let shared = backbone.iter().filter(|backbone| !backbone.fatpipe).map(|backbone| backbone.bandwidth);
        let bisection = (shared.fold((hosts / 2) as f64 * injection.total(), f64::min), true);
        let diameter = 2 + u32::from(backbone.is_some());
        ClosedForm { hosts, switches: 1, links, diameter, bisection }.measures(self.wiring.limiters != 0)
    }

    fn graph(&self) -> Option<&dyn Graph> {
        Some(self)
    }

    fn arrangement(&self) -> Option<(&'static str, Vec<u32>)> {
        Some(("flat", Vec::new()))
    }
}

impl Graph for Flat {
    fn switches(&self) -> u32 {
        1
    }

    fn switch_name(&self, _: u32) -> String {
        "switch".into()
    }

    fn cables(&self, _: u32, cables: &mut Vec<Cable>) {
        cables.extend(self.backbone.map(|hop| Cable { to: 0, number: 0, hops: [hop; 2] }));
    }

    fn attachment(&self, host: u32, port: u16) -> (u32, Option<[Hop; 2]>) {
        (0, Some(self.wiring.both_ways(self.host_links(host), port.into(), self.injection)))
    }

    fn hosts_on(&self, _: u32) -> Range<u32> {
        0..self.spec.hosts
    }
}
