//! Random platforms of hosts `n0` to `n23`, clear of the routing defects that docs/how-to/simgrid.md lists.

use std::fmt::Write as _;
use std::ops::Range;

use fastrand::Rng;

pub const HOSTS: usize = 24;

const CLUSTERS: [&str; 6] = [
    "",
    r#"bb_bw="900MBps" bb_lat="4us""#,
    r#"sharing_policy="SHARED" limiter_link="400MBps""#,
    r#"topology="TORUS" topo_parameters="4,3,2""#,
    r#"topology="FAT_TREE" topo_parameters="3;2,3,4;1,2,2;1,1,1""#,
    r#"topology="DRAGONFLY" topo_parameters="3,2;1,1;4,1;2""#,
];

/// The first of [`CLUSTERS`] take any number of hosts.
const FLAT_CLUSTERS: usize = 3;

pub fn random_platform(random: &mut Rng) -> String {
    let mut writer = Writer { random, text: String::new(), names: 0 };
    if writer.random.bool() {
        writer.cluster(0..HOSTS, CLUSTERS.len());
    } else {
        writer.zone(0..HOSTS);
    }
    let head = r#"<?xml version="1.0"?><!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">"#;
    format!("{head}\n<platform version=\"4.1\">\n{}</platform>\n", writer.text)
}

struct Writer<'a> {
    random: &'a mut Rng,
    text: String,
    names: u32,
}

/// A host or a zone, and the one gateway by which routes reach it.
struct Member {
    id: String,
    gateway: String,
}

impl Writer<'_> {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn cluster(&mut self, hosts: Range<usize>, shapes: usize) -> Member {
        let (id, gateway, shape) = (self.name("c"), self.name("r"), CLUSTERS[self.random.usize(..shapes)]);
        let links = r#"bw="300MBps" lat="7us" loopback_bw="2GBps" loopback_lat="1us""#;
        let hosts = format!(r#"prefix="n" suffix="" radical="{}-{}" speed="1Gf""#, hosts.start, hosts.end - 1);
        writeln!(self.text, r#"<cluster id="{id}" router_id="{gateway}" {hosts} {links} {shape}/>"#).unwrap();
        Member { id, gateway }
    }

    fn host(&mut self, host: usize) -> Member {
        let (speed, cores) = (self.random.u32(500..3000), self.random.u32(1..3));
        writeln!(self.text, r#"<host id="n{host}" speed="{speed}Mf" core="{cores}"/>"#).unwrap();
        Member { id: format!("n{host}"), gateway: format!("n{host}") }
    }

    /// A zone of a few hosts, or of zones and clusters that share more.
    fn zone(&mut self, hosts: Range<usize>) -> Member {
        let (id, routing) = (self.name("z"), ["Full", "Floyd", "Dijkstra"][self.random.usize(..3)]);
        writeln!(self.text, r#"<zone id="{id}" routing="{routing}">"#).unwrap();
        let (is_leaf, parts) = (hosts.len() <= 6, self.random.usize(2..5));
        let edge = |part: usize| hosts.start + hosts.len() * part / parts;
        let mut members = Vec::new();
        for nth in 0..if is_leaf { hosts.len() } else { parts } {
            members.push(match self.random.u8(..3) {
                _ if is_leaf => self.host(hosts.start + nth),
                0 => self.cluster(edge(nth)..edge(nth + 1), FLAT_CLUSTERS),
                _ => self.zone(edge(nth)..edge(nth + 1)),
            });
        }
        self.routes(&members, routing == "Full", is_leaf);
        self.text += "</zone>\n";
        Member { id, gateway: members.swap_remove(self.random.usize(..members.len())).gateway }
    }

    /// Routes between all pairs, or else a tree and a few more. Each has its own link, and some share another.
    fn routes(&mut self, members: &[Member], is_full: bool, is_leaf: bool) {
        let (trunk, mut routes) = (self.link(), String::new());
        for (nth, to) in members.iter().enumerate().skip(1) {
            let parent = self.random.usize(..nth);
            for (other, from) in members[..nth].iter().enumerate() {
                if !(is_full || other == parent || self.random.u8(..4) == 0) {
                    continue;
                }
                let links = self.link() + if self.random.u8(..3) == 0 { &trunk } else { "" };
                let ends = format!(r#"src="{}" dst="{}""#, from.id, to.id);
                let gateways = format!(r#"gw_src="{}" gw_dst="{}""#, from.gateway, to.gateway);
                routes += &match is_leaf {
                    true => format!("<route {ends}>{links}</route>\n"),
                    false => format!("<zoneRoute {ends} {gateways}>{links}</zoneRoute>\n"),
                };
            }
        }
        self.text += &routes;
    }

    /// Declares a link, and gives its mention in a route.
    fn link(&mut self) -> String {
        let (id, bandwidth, latency) = (self.name("l"), self.random.u32(100..900), self.random.u32(1..20));
        let (policy, direction) = if self.random.bool() { ("SPLITDUPLEX", "UP") } else { ("SHARED", "NONE") };
        let properties = format!(r#"bandwidth="{bandwidth}MBps" latency="{latency}us" sharing_policy="{policy}""#);
        writeln!(self.text, r#"<link id="{id}" {properties}/>"#).unwrap();
        format!(r#"<link_ctn id="{id}" direction="{direction}"/>"#)
    }
}
