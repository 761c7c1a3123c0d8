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
        let hosts = Vec::from_iter(hosts);
        if self.are_on_one_fabric(&hosts) {
            return None;
        }
        let groups = self.groups(hosts.into_iter());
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

    /// Whether `hosts` are joined as those of an imported site: each has a spoke in a star, and shortest paths join the
    /// stars at one gateway each. That takes linear time to see, however many the stars are. False proves nothing.
    fn are_on_one_fabric(&self, hosts: &[u32]) -> bool {
        let star_of = |host: u32| &self.zones[self.hosts[host as usize].zone];
        let Some(first) = hosts.first().and_then(|&host| star_of(host).place) else { return false };
        let fabric = &self.zones[first.zone];
        let mut gateways = vec![None; fabric.members.len()];
        let mut ends = fabric.routes.iter().flat_map(|route| route.ends.into_iter().zip(route.gateways));
        let is_plain = matches!(fabric.routing, Routing::Shortest(_))
            && self.zones.iter().all(|zone| zone.bypasses.is_empty())
            && ends.all(|(end, gateway)| *gateways[end.member].get_or_insert(gateway) == gateway);
        let is_joined = if is_plain { fabric.graph.joined_with(&fabric.routes, first.member) } else { return false };
        hosts.iter().all(|&host| {
            let (point, star) = (self.hosts[host as usize], star_of(host));
            let place = star.place.filter(|place| place.zone == first.zone && is_joined[place.member]);
            let has_gateway = place.and_then(|place| gateways[place.member]).is_some_and(|it| it.zone == point.zone);
            has_gateway && matches!(star.routing, Routing::Star) && star.spokes.contains_key(&point.member)
        })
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
