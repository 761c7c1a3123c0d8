//! Cycle detection against brute force, and walks against spaces whose critical step is known.

use fastrand::Rng;
use modelcheck::liveness::{Liveness, Violation, Walks, cycles, probes, walks};
use modelcheck::swarm::Plan;
use modelcheck::{Answer, Budget, Space, fingerprint_of_word};
use pdes_core::Solo;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Edge {
    to: usize,
    duty: Option<u64>,
}

#[derive(Debug, Default)]
struct Node {
    edges: Vec<Edge>,
    is_live: bool,
    is_unsafe: bool,
}

#[derive(Debug)]
struct Graph(Vec<Node>);

impl Space for Graph {
    type State = usize;
    type Step = Edge;
    type Fault = usize;

    fn start(&self) -> usize {
        0
    }

    fn steps(&self, &node: &usize, steps: &mut Vec<Edge>) -> Result<(), usize> {
        steps.extend(&self.0[node].edges);
        if self.0[node].is_unsafe { Err(node) } else { Ok(()) }
    }

    fn after(&self, _: &usize, edge: &Edge) -> usize {
        edge.to
    }

    fn fingerprint(&self, &node: &usize) -> u128 {
        fingerprint_of_word(node as u64)
    }
}

impl Liveness for Graph {
    fn is_live(&self, &node: &usize) -> bool {
        self.0[node].is_live
    }

    fn duty(&self, edge: &Edge) -> Option<u64> {
        edge.duty
    }
}

impl Graph {
    fn random(random: &mut Rng) -> Graph {
        let (nodes, duties) = (random.usize(1..=8), random.u64(1..=5));
        let mut node = |_| Node {
            edges: (0..random.usize(..12).div_ceil(4))
                .map(|_| Edge { to: random.usize(..nodes), duty: (random.u8(..6) > 0).then(|| random.u64(..duties)) })
                .collect(),
            is_live: random.u8(..4) == 0,
            is_unsafe: random.u8(..50) == 0,
        };
        Graph((0..nodes).map(&mut node).collect())
    }

    /// Those of the set `inside` that `from` reaches without leaving it. A set has a bit for each node.
    fn reach(&self, from: usize, inside: u32) -> u32 {
        let widen = |set, _| set | self.edges_of(set).fold(0, |ends, edge| ends | 1 << edge.to) & inside;
        (0..self.0.len()).fold(1 << from, widen)
    }

    fn members(&self, set: u32) -> impl Iterator<Item = usize> + use<> {
        (0..self.0.len()).filter(move |node| set >> node & 1 == 1)
    }

    fn edges_of(&self, set: u32) -> impl Iterator<Item = &Edge> {
        self.members(set).flat_map(|node| &self.0[node].edges)
    }

    /// Whether a fair run that is never live can visit just this set for ever.
    fn is_trap(&self, set: u32) -> bool {
        let is_done = |duty| self.edges_of(set).any(|edge| edge.duty == duty && set >> edge.to & 1 == 1);
        self.members(set).all(|node| !self.0[node].is_live && self.reach(node, set) == set)
            && self.edges_of(set).all(|edge| edge.duty.is_none() || is_done(edge.duty))
    }

    /// The nodes on the way, with both ends.
    fn follow(&self, from: usize, path: &[Edge]) -> Vec<usize> {
        let nodes: Vec<_> = [from].into_iter().chain(path.iter().map(|edge| edge.to)).collect();
        assert!(nodes.iter().zip(path).all(|(&node, edge)| self.0[node].edges.contains(edge)), "{path:?}");
        nodes
    }
}

#[test]
fn cycle_detection_agrees_with_trying_every_set_of_states() {
    let (mut sound, mut faulty, mut stuck, mut endless) = (0, 0, 0, 0);
    for seed in 0..20_000 {
        let graph = Graph::random(&mut Rng::with_seed(seed));
        let reached = graph.reach(0, u32::MAX);
        let is_unsafe = graph.members(reached).any(|node| graph.0[node].is_unsafe);
        let has_trap = (1..=reached).any(|set| set & !reached == 0 && graph.is_trap(set));
        let is_right = match cycles(&graph, &Budget::UNLIMITED) {
            Answer::Complete => {
                sound += 1;
                !is_unsafe && !has_trap
            }
            Answer::Found(Violation::Unsafe(path, node)) => {
                faulty += 1;
                graph.follow(0, &path)[path.len()] == node && graph.0[node].is_unsafe
            }
            Answer::Found(Violation::Cycle { path, cycle }) => {
                *if cycle.is_empty() { &mut stuck } else { &mut endless } += 1;
                let nodes = graph.follow(graph.follow(0, &path)[path.len()], &cycle);
                let mut offered = nodes.iter().flat_map(|&node| &graph.0[node].edges).filter_map(|edge| edge.duty);
                let is_fair = offered.all(|duty| cycle.iter().any(|edge| edge.duty == Some(duty)));
                let is_dead = nodes.iter().all(|&node| !graph.0[node].is_live);
                !is_unsafe && has_trap && is_fair && is_dead && nodes[0] == nodes[cycle.len()]
            }
            _ => false,
        };
        assert!(is_right, "seed {seed}: {graph:?}");
    }
    assert!([sound, faulty, stuck, endless].iter().all(|&count| count > 500), "{sound} {faulty} {stuck} {endless}");
}

/// A ring of `healthy` nodes, some of them live. From its last, one step leads out to a chain that is live for a while
/// and ends in a loop that is not. With `is_slippery`, every node of the ring also leads back to the first.
fn trapdoor(healthy: usize, is_slippery: bool) -> Graph {
    let to = |to| Edge { to, duty: Some(to as u64) };
    let node = |node| Node { edges: vec![to(node + 1)], is_live: node % 3 == 0, is_unsafe: false };
    let mut nodes: Vec<_> = (0..healthy + 10).map(node).collect();
    nodes[healthy - 1].edges = vec![to(0), Edge { to: healthy, duty: None }];
    nodes[..healthy].iter_mut().filter(|_| is_slippery).for_each(|node| node.edges.push(to(0)));
    nodes.push(Node { edges: vec![to(healthy + 10)], ..Node::default() });
    Graph(nodes)
}

#[track_caller]
fn assert_ends_with_the_step_to(node: usize, graph: &Graph, answer: Answer<Violation<Edge, usize>>) {
    let Answer::Found(Violation::Critical(path)) = answer else { panic!("{answer:?}") };
    assert_eq!(graph.follow(0, &path)[path.len()], node);
}

#[test]
fn walks_locate_the_critical_step_though_live_states_follow_it() {
    for (seed, healthy) in (0..).zip(2..40) {
        let (graph, plan) = (trapdoor(healthy, false), Walks { length: 200, tries: 3, seed, ..Walks::default() });
        assert_ends_with_the_step_to(healthy, &graph, walks(&graph, &plan, &Budget::UNLIMITED));
    }
}

#[test]
fn a_swarm_locates_a_critical_step_that_no_walk_gets_to() {
    let (graph, plan) = (trapdoor(50, true), Walks { length: 200, ..Walks::default() });
    assert_eq!(walks(&graph, &plan, &Budget::UNLIMITED), Answer::NotFound);
    assert_ends_with_the_step_to(50, &graph, probes(&graph, &plan, &Plan::on(2), &Budget::UNLIMITED, &Solo).0);
}

#[test]
fn only_a_finished_search_for_cycles_is_complete() {
    let (mut graph, plan) = (trapdoor(20, false), Walks::default());
    graph.0[30].is_live = true;
    assert_eq!(cycles(&graph, &Budget::UNLIMITED), Answer::Complete);
    assert_eq!(cycles(&graph, &Budget { states: 25, ..Budget::UNLIMITED }), Answer::NotFound);
    assert_eq!(cycles(&graph, &Budget { bytes: 1000, ..Budget::UNLIMITED }), Answer::NotFound);
    assert_eq!(walks(&graph, &plan, &Budget::UNLIMITED), Answer::NotFound);
    assert_eq!(probes(&graph, &plan, &Plan::on(1), &Budget::UNLIMITED, &Solo).0, Answer::NotFound);
}

#[test]
fn walks_and_probes_report_an_unsafe_state_with_its_path() {
    let (mut graph, plan) = (trapdoor(20, false), Walks::default());
    graph.0[7].is_unsafe = true;
    let probed = probes(&graph, &plan, &Plan::on(1), &Budget::UNLIMITED, &Solo).0;
    for answer in [walks(&graph, &plan, &Budget::UNLIMITED), probed] {
        assert!(matches!(&answer, Answer::Found(Violation::Unsafe(path, 7)) if path.len() == 7), "{answer:?}");
    }
}
