//! Spreads routes over all the shortest paths of a zone, as the tables of a fat-tree's switches do.
//!
//! Wherever several routes lead as near to the destination, the destination's number picks one, and its quotient goes
//! on to the next such place. On a regular fat-tree that is d-mod-k.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::OnceLock;

use super::Route;

/// How a member stands to one destination.
#[derive(Clone, Copy, Debug)]
struct Bearing {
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
    bearings: Vec<OnceLock<Vec<Bearing>>>,
}

impl Spread {
    pub fn new(members: usize, routes: &[Route]) -> Spread {
        let mut incoming = vec![Vec::new(); members];
        for (index, route) in routes.iter().enumerate() {
            incoming[route.ends[1].member].push(index);
        }
        Spread { incoming, bearings: vec![OnceLock::new(); members] }
    }

    /// The path between two members for the host with this `number`. `outgoing` has the routes that leave each member.
    pub fn path<'a>(
        &self,
        routes: &'a [Route],
        outgoing: &[Vec<usize>],
        [mut from, to]: [usize; 2],
        mut number: usize,
    ) -> Option<Vec<&'a Route>> {
        let bearings = self.bearings[to].get_or_init(|| self.bearings_of(routes, to));
        let mut path = Vec::new();
        while from != to {
            let Bearing { distance, only_route } = bearings[from];
            let route = match routes.get(only_route as usize) {
                Some(route) => route,
                None if distance == NONE => return None,
                None => {
                    let leads_nearer = |route: &&Route| {
                        bearings[route.ends[1].member].distance.saturating_add(route.links.len() as u32) == distance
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

    fn bearings_of(&self, routes: &[Route], destination: usize) -> Vec<Bearing> {
        let mut bearings = vec![Bearing { distance: NONE, only_route: NONE }; self.incoming.len()];
        bearings[destination].distance = 0;
        let mut frontier = BinaryHeap::from([Reverse((0, destination))]);
        while let Some(Reverse((reached, member))) = frontier.pop() {
            if reached > bearings[member].distance {
                continue;
            }
            for &index in &self.incoming[member] {
                let (previous, distance) = (routes[index].ends[0].member, reached + routes[index].links.len() as u32);
                let bearing = &mut bearings[previous];
                if distance < bearing.distance {
                    *bearing = Bearing { distance, only_route: index as u32 };
                    frontier.push(Reverse((distance, previous)));
                } else if distance == bearing.distance {
                    bearing.only_route = NONE;
                }
            }
        }
        bearings
    }
}
