//! Shortest ways through any graph of switches.

use super::Wired;
use crate::network::link::Hop;
use crate::network::measures::Figure;
use crate::network::trip::{Trip, Way};

/// The search for a diameter stops after following so many cables.
const MOST_FOLLOWED: usize = 200_000_000;

/// How every switch reaches one goal.
#[derive(Clone, Debug)]
pub(super) struct Table {
    by_switch: Box<[Entry]>,
    ports: Box<[u16]>,
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    /// In cables.
    distance: u16,
    /// Its ports that lead nearer are so many of the table's, from `first` on.
    count: u16,
    first: u32,
}

const APART: u16 = u16::MAX;

impl Table {
    #[inline]
    pub fn distance(&self, from: u32) -> Option<u32> {
        Some(self.by_switch[from as usize].distance).filter(|&it| it != APART).map(u32::from)
    }

    /// The ports of `from` that lead one cable nearer. There are none at the goal.
    #[inline]
    pub fn ports(&self, from: u32) -> &[u16] {
        let Entry { count, first, .. } = self.by_switch[from as usize];
        &self.ports[first as usize..][..count.into()]
    }
}

impl Wired {
    fn distances(&self, goal: u32) -> Vec<u16> {
        let (mut distances, mut reached, mut next) = (vec![APART; self.switches.len()], vec![goal], 0);
        distances[goal as usize] = 0;
        while let Some(&near) = reached.get(next) {
            for trunk in &self.switch(near).trunks {
                if distances[trunk.to as usize] == APART {
                    distances[trunk.to as usize] = distances[near as usize] + 1;
                    reached.push(trunk.to);
                }
            }
            next += 1;
        }
        distances
    }

    pub(super) fn search(&self, goal: u32) -> Table {
        let (distances, mut ports, mut last) = (self.distances(goal), Vec::new(), 0..0);
        let entry = |(switch, &distance): (&super::Switch, &u16)| {
            let (start, trunks) = (ports.len(), switch.trunks.iter().zip(0..=u16::MAX));
            ports.extend(trunks.filter(|(trunk, _)| distances[trunk.to as usize] < distance).map(|it| it.1));
            // In a tree, most switches leave by the same ports as the one before.
            if ports[last.clone()] == ports[start..] {
                ports.truncate(start);
            } else {
                last = start..ports.len();
            }
            Entry { distance, count: last.len() as u16, first: last.start as u32 }
        };
        Table { by_switch: self.switches.iter().zip(&distances).map(entry).collect(), ports: ports.into() }
    }

    #[inline]
    pub(super) fn table(&self, goal: u32) -> &Table {
        self.switch(goal).table.get_or_init(|| self.search(goal))
    }

    /// The number by which fixed routes to a terminal pick their ports. The terminals of a switch have consecutive ones.
    #[inline]
    pub(super) fn address(&self, terminal: u32) -> u32 {
        let at = self.terminals[terminal as usize];
        let switch = self.switch(at.switch);
        at.switch * switch.terminals.len() as u32 + at.port - switch.trunks.len() as u32
    }

    /// The switch with hosts that a detour with this random `number` passes, if it lies in the plane of `from`.
    #[inline]
    pub(super) fn waypoint(&self, from: u32, number: u32) -> Option<u32> {
        let waypoint = self.edge[number as usize % self.edge.len()];
        Some(waypoint)
            .filter(|&it| self.blueprint.detours_within > 0 && self.switch(it).plane == self.switch(from).plane)
    }

    /// The fixed way is d-mod-k: at each switch the address modulo the choices picks one, and the quotient goes on.
    pub(super) fn follow(&self, trip: Trip, hops: &mut Vec<Hop>) {
        let ([exit, entry], count) = (self.ports.in_one_plane(trip.ports), u32::from(self.ports.count));
        let [from, to] = [trip.from * count + u32::from(exit), trip.to * count + u32::from(entry)];
        let [mut at, last] = [from, to].map(|terminal| self.terminals[terminal as usize].switch);
        let (mut digits, mut dice) = (self.address(to), trip.dice());
        let waypoint = (trip.way.is_detour() && at != last).then(|| self.waypoint(at, dice.below(u32::MAX))).flatten();
        hops.push(self.links_of(from)[0]);
        for goal in waypoint.into_iter().chain([last]) {
            while at != goal && at != last {
                let ports = self.table(goal).ports(at);
                let choices = ports.len() as u32;
                let port = ports[if trip.way == Way::FIXED { digits % choices } else { dice.below(choices) } as usize];
                hops.push(self.link_at(at, port.into()));
                (at, digits) = (self.switch(at).trunks[usize::from(port)].to, digits / choices);
            }
        }
        hops.push(self.links_of(to)[1]);
    }

    /// With the two links of the hosts.
    pub(super) fn diameter(&self) -> Figure<u32> {
        let directions = self.switches.iter().map(|switch| switch.trunks.len()).sum::<usize>();
        let searched = self.edge.len().min(MOST_FOLLOWED / directions.max(1));
        let farthest = |&goal: &u32| {
            let distances = self.distances(goal);
            self.edge.iter().map(|&from| distances[from as usize]).filter(|&distance| distance != APART).max()
        };
        let links = 2 + u32::from(self.edge[..searched].iter().filter_map(farthest).max().unwrap_or(0));
        match self.hosts.len() {
            1 => Figure::Exactly(0),
            _ if searched == self.edge.len() => Figure::Exactly(links),
            _ => Figure::AtLeast(links),
        }
    }
}
