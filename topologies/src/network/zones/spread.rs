//! Spreads routes over all the shortest paths of a zone, as the tables of a fat-tree's switches do.
//!
//! Wherever several routes lead as near to the destination, the destination's number picks one, and its quotient goes
//! on to the next such place. On a regular fat-tree that is d-mod-k.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::OnceLock;

use super::Route;

/// How far a member is from one destination.
#[derive(Clone, Copy, Debug)]
struct Distance {
    /// In links.
    distance: u32,
    /// The route to take if it is the only one, which saves a search among all the children of a spine.
    only_route: u32,
}

const NONE: u32 = u32::MAX;

#[derive(Clone, Debug, Default)]
pub(super) struct Spread {
    /// By member, the routes that reach it.
    incoming: Vec<Vec<usize>>,
    /// By destination and member. Those of a destination are found at its first use.
    distances: Vec<OnceLock<Vec<Distance>>>,
}

impl Spread {
    pub fn new(members: usize, routes: &[Route]) -> Spread {
        let mut incoming = vec![Vec::new(); members];
        for (index, route) in routes.iter().enumerate() {
            incoming[route.ends[1].member].push(index);
        }
        Spread { incoming, distances: vec![OnceLock::new(); members] }
    }

    /// The path between two members for the host with this `number`. `outgoing` has the routes that leave each member.
    pub fn path<'a>(
        &self,
        routes: &'a [Route],
        outgoing: &[Vec<usize>],
        [mut from, to]: [usize; 2],
        mut number: usize,
    ) -> Option<Vec<&'a Route>> {
        let distances = self.distances[to].get_or_init(|| self.distances_of(routes, to));
        let mut path = Vec::new();
        while from != to {
            let Distance { distance, only_route } = distances[from];
            let route = match routes.get(only_route as usize) {
                Some(route) => route,
                None if distance == NONE => return None,
                None => {
                    let leads_nearer = |route: &&Route| {
                        distances[route.ends[1].member].distance.saturating_add(route.links.len() as u32) == distance
                    };
                    let mut nearer = outgoing[from].iter().map(|&index| &routes[index]).filter(leads_nearer);
                    let count = nearer.clone().count();
                    let choice = number % count;
                    number /= count;
                    nearer.nth(choice)?
                }
            };
            path.push(route);
            from = route.ends[1].member;
        }
        Some(path)
    }

    fn distances_of(&self, routes: &[Route], destination: usize) -> Vec<Distance> {
        let mut distances = vec![Distance { distance: NONE, only_route: NONE }; self.incoming.len()];
        distances[destination].distance = 0;
        let mut frontier = BinaryHeap::from([Reverse((0, destination))]);
        while let Some(Reverse((reached, member))) = frontier.pop() {
            if reached > distances[member].distance {
                continue;
            }
            for &index in &self.incoming[member] {
                let (previous, distance) = (routes[index].ends[0].member, reached + routes[index].links.len() as u32);
                let known = &mut distances[previous];
                if distance < known.distance {
                    *known = Distance { distance, only_route: index as u32 };
                    frontier.push(Reverse((distance, previous)));
                } else if distance == known.distance {
                    known.only_route = NONE;
                }
            }
        }
        distances
    }
}
