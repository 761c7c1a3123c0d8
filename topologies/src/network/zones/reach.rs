//! Finds hosts with no route between them, without trying every pair of a large platform.

use std::collections::BTreeMap;

use super::{Member, Routing, Zones};

impl Zones {
    /// Two of `hosts` such that no route leads from the first to the second.
    pub fn find_unjoined(&self, hosts: impl Iterator<Item = u32>) -> Option<(u32, u32)> {
        let mut hops = Vec::new();
        let mut check = |a: u32, b: u32| {
            hops.clear();
            [(a, b), (b, a)].into_iter().find(|&(from, to)| self.find_route(from, to, &mut hops).is_none())
        };
        let groups = self.groups(hosts);
        for group in &groups {
            // A route between groups is a way out, a part that all their hosts share, and a way in.
            let with_firsts = group.iter().flat_map(|&host| groups.iter().map(move |other| (other[0], host)));
            let singular: Vec<_> = group.iter().copied().filter(|&host| self.needs_every_pair(host)).collect();
            let pairs = singular.iter().enumerate().flat_map(|(i, &b)| singular[..i].iter().map(move |&a| (a, b)));
            if let Some(pair) = with_firsts.chain(pairs).find_map(|(a, b)| check(a, b)) {
                return Some(pair);
            }
        }
        None
    }

    /// Hosts that use the same gateways to any other group: those of a zone, unless it also holds zones.
    fn groups(&self, hosts: impl Iterator<Item = u32>) -> Vec<Vec<u32>> {
        let is_zone = |member: &Member| matches!(member, Member::Zone(_));
        let holds_zones: Vec<_> = self.zones.iter().map(|zone| zone.members.iter().any(is_zone)).collect();
        let mut groups = BTreeMap::<_, Vec<u32>>::new();
        for host in hosts {
            let zone = self.hosts[host as usize].zone;
            let group = groups.entry((zone, holds_zones[zone].then_some(host))).or_default();
            // All the members of a cluster reach one another, and so do those of a star that have spokes. It is
            // enough to check one of them.
            let is_joined = |host| match self.zones[zone].routing {
                Routing::Star => !self.needs_every_pair(host),
                ref routing => matches!(routing, Routing::Cluster(_)),
            };
            if !group.first().is_some_and(|&first| is_joined(first) && is_joined(host)) {
                group.push(host);
            }
        }
        groups.into_values().collect()
    }

    /// False if routes to and from one host of its zone prove those to and from the others.
    fn needs_every_pair(&self, host: u32) -> bool {
        let point = self.hosts[host as usize];
        let zone = &self.zones[point.zone];
        match zone.routing {
            Routing::None | Routing::Full => true,
            Routing::Shortest(_) => !zone.bypasses.is_empty(),
            Routing::Star | Routing::Vivaldi => !zone.spokes.contains_key(&point.member),
            Routing::Cluster(_) => false,
        }
    }
}
