//! Routes round links that are down.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::profile::Time;
use crate::{Cable, Graph, Hop, Platform, Trip, Way};

/// Routes of each kind that are tried before the network is searched. They are cheap, and spread the load.
const TRIES: u32 = 8;
const HOSTS_NAMED: usize = 6;

impl Platform {
    /// Appends another route for `trip`, on links that are up at `time`. False, appending nothing, if none is left.
    /// A SimGrid platform has no routes but its own.
    pub fn reroute(&self, trip: Trip, time: Time, hops: &mut Vec<Hop>) -> bool {
        let Some(graph) = self.rerouting_graph() else { return false };
        let (start, number) = (hops.len(), (trip.hash() >> 34) as u32);
        let ends = || {
            let entries =
                move |exit| self.live_ports(graph, (trip.to, trip.ports[1]), time).map(move |entry| [exit, entry]);
            self.live_ports(graph, (trip.from, trip.ports[0]), time).flat_map(entries)
        };
        for ports in ends() {
            let ways = [Way::shortest, Way::detour].into_iter().flat_map(|way| (number..number + TRIES).map(way));
            for way in ways {
                self.network.follow(Trip { ports, way, ..trip }, hops);
                if hops[start..].iter().all(|&hop| self.is_up(hop, time)) {
                    return true;
                }
                hops.truncate(start);
            }
        }
        for [exit, entry] in ends() {
            let ((first, up), (last, down)) = (graph.attachment(trip.from, exit), graph.attachment(trip.to, entry));
            if let Some(way) = (first != last).then(|| self.shortest_way(graph, [first, last], time)).flatten() {
                hops.extend(up.map(|hops| hops[0]).into_iter().chain(way).chain(down.map(|hops| hops[1])));
                return true;
            }
        }
        false
    }

    /// Says who is cut off, when `reroute` has found nothing for two hosts and `down` is on their route.
    pub fn describe_cut(&self, ends: [u32; 2], down: Option<Hop>, time: Time) -> String {
        let islands = self.rerouting_graph().map(|graph| ends.map(|host| self.island(graph, host, time)));
        let Some([near, far]) = islands.filter(|[near, _]| !near.contains(&ends[1])) else {
            let name = |down: Hop| format!("the link `{}`", self.network.classes()[down.class as usize].name);
            return format!("{} is down", down.map_or("a link".into(), name));
        };
        let island = if far.len() <= near.len() { far } else { near };
        let names = island.iter().take(HOSTS_NAMED).map(|&host| format!("`{}`", self.host_name(host))).join(", ");
        match island.len().saturating_sub(HOSTS_NAMED) {
            0 => format!("faults isolate {names}"),
            more => format!("faults isolate {names} and {more} more"),
        }
    }

    fn rerouting_graph(&self) -> Option<&dyn Graph> {
        self.network.graph().filter(|_| self.variations.by_class.is_empty())
    }

    /// The ports of a host that are up, starting from its usual one.
    fn live_ports(&self, graph: &dyn Graph, (host, usual): (u32, u16), time: Time) -> impl Iterator<Item = u16> {
        let is_up = move |&port: &u16| graph.attachment(host, port).1.is_none_or(|hops| self.is_up(hops[0], time));
        (usual..self.network.ports().count).chain(0..usual).filter(is_up)
    }

    /// The hosts that `host` reaches, itself among them.
    fn island(&self, graph: &dyn Graph, host: u32, time: Time) -> Vec<u32> {
        let switches = |host| self.live_ports(graph, (host, 0), time).map(move |port| graph.attachment(host, port).0);
        let (mut reached, mut cables) = (vec![false; graph.switches() as usize], Vec::new());
        let mut pending = Vec::from_iter(switches(host));
        while let Some(switch) = pending.pop() {
            if !std::mem::replace(&mut reached[switch as usize], true) {
                pending.extend(self.live_cables(graph, switch, time, &mut cables).map(|cable| cable.to));
            }
        }
        let is_reached = |&other: &u32| other == host || switches(other).any(|switch| reached[switch as usize]);
        (0..self.network.hosts()).filter(is_reached).collect()
    }

    /// The cables from `switch` to switches that are up at `time`. A cut takes both directions.
    fn live_cables<'a>(
        &'a self,
        graph: &dyn Graph,
        switch: u32,
        time: Time,
        buffer: &'a mut Vec<Cable>,
    ) -> impl DoubleEndedIterator<Item = Cable> + use<'a> {
        graph.cables(switch, buffer);
        buffer.drain(..).filter(move |cable| self.is_up(cable.hops[0], time))
    }

    /// Of the shortest ways from one switch to another, that which takes the first possible cable at each switch.
    ///
    /// A* from the far end finds the length. Then a depth-first search takes the cables in order, and turns back from any
    /// switch that is known to be too far. On a torus, both look at little more than the switches along one way.
    pub(crate) fn shortest_way(&self, graph: &dyn Graph, [first, last]: [u32; 2], time: Time) -> Option<Vec<Hop>> {
        let between = |from, to| graph.least_distance(from, to).max(u32::from(from != to));
        // Lower bounds on the distance to `last`. Those that A* leaves are exact.
        let (mut least, mut cables) = (FxHashMap::default(), Vec::new());
        // By the length of the whole way, and then by what is left, so that one way is followed to its end.
        let mut open = BinaryHeap::from([Reverse((between(last, first), between(last, first), last))]);
        let length = loop {
            let Reverse((whole, left, switch)) = open.pop()?;
            if switch == first {
                break whole;
            }
            let Entry::Vacant(entry) = least.entry(switch) else { continue };
            let further = *entry.insert(whole - left) + 1;
            for Cable { to, .. } in self.live_cables(graph, switch, time, &mut cables) {
                if !least.contains_key(&to) {
                    let left = between(to, first);
                    open.push(Reverse((further + left, left, to)));
                }
            }
        };

        // Each cable still to try, with the length of a way that ends in it.
        let (mut way, mut pending, mut switch) = (Vec::new(), Vec::new(), first);
        while switch != last {
            let next = self.live_cables(graph, switch, time, &mut cables).rev();
            pending.extend(next.map(|cable| (cable, way.len() as u32 + 1)));
            switch = loop {
                let (Cable { to, hops, .. }, taken) = pending.pop().expect("a way of this length exists");
                // No way through a switch that A* has not reached is shorter than the one that it found.
                let unreached = || between(to, last).max(length.saturating_sub(between(to, first)));
                if to != first && taken + least.get(&to).copied().unwrap_or_else(unreached) <= length {
                    // If the search comes here again, it has failed from here, and needs more cables to spare.
                    least.insert(to, length - taken + 1);
                    way.truncate(taken as usize - 1);
                    way.push(hops[0]);
                    break to;
                }
            };
        }
        Some(way)
    }
}
