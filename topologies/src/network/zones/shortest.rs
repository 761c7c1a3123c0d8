//! Paths with the fewest links through a zone's declared routes. They are found at their first use.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::OnceLock;

use super::Route;

/// Stands for no route, and for an infinite distance.
const NONE: u32 = u32::MAX;

/// Which of several equally short paths is taken.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Ties {
    /// The one that avoids the last declared of the members that are not on both. The Floyd-Warshall algorithm ends
    /// with that path, but takes cubic time.
    Floyd,
    /// The one whose last step starts nearest to the source, and then at the member that routes mention first.
    Dijkstra,
    /// Each in turn, as in a fat-tree's routing tables. Wherever several routes lead as near to the destination, its
    /// number picks one, and the quotient goes on to the next such place. On a regular fat-tree that is d-mod-k.
    Spread,
}

/// How far a member is from one destination.
#[derive(Clone, Copy, Debug)]
struct Distance {
    /// In links.
    distance: u32,
    /// The route to take if it is the only one, which saves a search among all the children of a spine.
    only_route: u32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    /// By member, the routes that leave it for another.
    pub outgoing: Vec<Vec<usize>>,
    /// By member, the routes that reach it.
    incoming: Vec<Vec<usize>>,
    first_mention: Vec<usize>,
    /// By source and member, the route by which the path arrives.
    trees: Vec<OnceLock<Vec<u32>>>,
    /// By destination and member, for [`Ties::Spread`].
    distances: Vec<OnceLock<Vec<Distance>>>,
}

impl Graph {
    pub fn new(members: usize, routes: &[Route]) -> Graph {
        let mut graph = Graph {
            outgoing: vec![Vec::new(); members],
            incoming: vec![Vec::new(); members],
            first_mention: vec![usize::MAX; members],
            trees: vec![OnceLock::new(); members],
            distances: vec![OnceLock::new(); members],
        };
        for (index, Route { ends: [from, to], .. }) in routes.iter().enumerate() {
            for (mention, end) in [(2 * index, from), (2 * index + 1, to)] {
                graph.first_mention[end.member] = graph.first_mention[end.member].min(mention);
            }
            graph.incoming[to.member].push(index);
            if from != to {
                graph.outgoing[from.member].push(index);
            }
        }
        graph
    }

    pub fn path<'a>(&self, routes: &'a [Route], ties: Ties, from: usize, mut to: usize) -> Option<Vec<&'a Route>> {
        let tree = self.trees[from].get_or_init(|| self.tree(routes, ties, from));
        let mut path = Vec::new();
        while to != from {
            let route = routes.get(tree[to] as usize)?;
            path.push(route);
            to = route.ends[0].member;
        }
        path.reverse();
        Some(path)
    }

    /// For each member, whether paths lead from it to `member` and back.
    pub fn joined_with(&self, routes: &[Route], member: usize) -> Vec<bool> {
        let ways = self.distances_of(routes, member).into_iter().zip(self.tree(routes, Ties::Dijkstra, member));
        ways.map(|(there, back)| there.distance == 0 || there.distance != NONE && back != NONE).collect()
    }

    fn tree(&self, routes: &[Route], ties: Ties, source: usize) -> Vec<u32> {
        let mut arrival = vec![NONE; self.outgoing.len()];
        let mut length = vec![usize::MAX; self.outgoing.len()];
        length[source] = 0;
        let mut frontier = BinaryHeap::from([Reverse((0, 0, source))]);
        while let Some(Reverse((reached, _, member))) = frontier.pop() {
            if reached > length[member] {
                continue;
            }
            for &index in &self.outgoing[member] {
                let (next, total) = (routes[index].ends[1].member, reached + routes[index].links.len());
                let previous = |member: usize| routes[arrival[member] as usize].ends[0].member;
                if total < length[next] {
                    (length[next], arrival[next]) = (total, index as u32);
                    frontier.push(Reverse((total, self.first_mention[next], next)));
                } else if total == length[next]
                    && matches!(ties, Ties::Floyd)
                    && has_earlier_members([member, previous(next)], &length, previous)
                {
                    arrival[next] = index as u32;
                }
            }
        }
        arrival
    }

    /// The path between two members under [`Ties::Spread`], for the host with this `number`.
    pub fn spread<'a>(
        &self,
        routes: &'a [Route],
        mut from: usize,
        to: usize,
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
                    let mut nearer = self.outgoing[from].iter().map(|&index| &routes[index]).filter(leads_nearer);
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

/// Whether the path to the first of `tips` has a lower highest member than that to the second, since they parted.
fn has_earlier_members(mut tips: [usize; 2], length: &[usize], previous: impl Fn(usize) -> usize) -> bool {
    let mut highest = [None; 2];
    while tips[0] != tips[1] {
        let longer = usize::from(length[tips[1]] > length[tips[0]]);
        highest[longer] = highest[longer].max(Some(tips[longer]));
        tips[longer] = previous(tips[longer]);
    }
    highest[0] < highest[1]
}
