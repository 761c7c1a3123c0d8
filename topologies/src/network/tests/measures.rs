//! The closed forms against brute force, on graphs that are rebuilt from the routes.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;

use super::{FatTreeSpec, FlatSpec, GridSpec, Spec, build, dragonfly, fat_tree, grid, random_spec, routes};
use crate::network::{Figure, Hop, LinkClass};

/// Hosts are the first nodes. A cable is its two nodes and its bandwidth.
struct Graph {
    hosts: usize,
    nodes: usize,
    cables: Vec<(usize, usize, f64)>,
}

/// Gives each class of link a bandwidth of its own, so that any of them can be the narrowest.
fn vary(spec: &mut Spec, rng: &mut Rng) {
    let classes: Vec<&mut LinkClass> = match spec {
        Spec::Flat(flat) => flat.backbone.iter_mut().chain([&mut flat.injection]).collect(),
        Spec::Grid(grid) => grid.injection.iter_mut().chain([&mut grid.link]).collect(),
        Spec::FatTree(tree) => tree.levels.iter_mut().map(|level| &mut level.link).collect(),
        Spec::Dragonfly(fly) => {
            let chassis = fly.chassis.iter_mut().map(|chassis| &mut chassis.1);
            chassis.chain([&mut fly.injection, &mut fly.local, &mut fly.global]).collect()
        }
    };
    classes.into_iter().for_each(|class| class.bandwidth = rng.u32(1..10).into());
}

/// A limiter stands for its node, so the limiters on either side of a link are the ends of its cable.
fn routed_graph(spec: &Spec) -> Graph {
    let network = build(spec, false, true, 4);
    let (mut nodes, mut cables) = (HashMap::<Hop, usize>::new(), HashMap::new());
    let hosts = network.hosts() as usize;
    nodes.extend(routes(&network).map(|(from, _, hops)| (hops[0], from as usize)));
    for (_, _, hops) in routes(&network) {
        for step in hops.windows(3).step_by(2) {
            let [a, b] = [step[0], step[2]].map(|node| {
                let next = nodes.len();
                *nodes.entry(node).or_insert(next)
            });
            cables.insert(step[1], (a, b, network.classes()[step[1].class as usize].bandwidth));
        }
    }
    Graph { hosts, nodes: nodes.len(), cables: cables.into_values().collect() }
}

/// Routes leave some of a fat-tree's switches and cables unused, so it is built from its definition.
fn tree_graph(tree: &FatTreeSpec) -> Graph {
    let hosts = tree.levels.iter().map(|level| level.children as usize).product();
    let mut graph = Graph { hosts, nodes: hosts, cables: Vec::new() };
    let (mut first, mut width) = (0, 1);
    for level in &tree.levels {
        let (children, parents, above) = (level.children as usize, level.parents as usize, graph.nodes);
        for (node, parent) in (0..above - first).flat_map(|node| (0..parents).map(move |parent| (node, parent))) {
            let switch = above + (node / width / children * parents + parent) * width + node % width;
            graph.cables.extend((0..level.link.cables).map(|_| (first + node, switch, level.link.bandwidth)));
            graph.nodes = graph.nodes.max(switch + 1);
        }
        (first, width) = (above, width * parents);
    }
    graph
}

fn graph(spec: &Spec) -> Graph {
    match spec {
        Spec::FatTree(tree) => tree_graph(tree),
        Spec::Grid(spec) if spec.injection.is_some() => {
            let routers = routed_graph(&Spec::Grid(GridSpec { injection: None, ..spec.clone() }));
            let (hosts, injection) = (routers.hosts, spec.injection.as_ref().unwrap().bandwidth);
            let between = routers.cables.iter().map(|&(a, b, bandwidth)| (hosts + a, hosts + b, bandwidth));
            let cables = between.chain((0..hosts).map(|host| (host, hosts + host, injection))).collect();
            Graph { hosts, nodes: 2 * hosts, cables }
        }
        _ => routed_graph(spec),
    }
}

/// Tries every set of nodes that holds half the hosts.
fn narrowest_cut(graph: &Graph) -> f64 {
    let holds_half = |side: &u32| (side % (1 << graph.hosts)).count_ones() as usize == graph.hosts / 2;
    let cut = |side: u32| graph.cables.iter().filter(|(a, b, _)| (side >> a ^ side >> b) & 1 == 1).map(|c| c.2).sum();
    (0..1 << graph.nodes).filter(holds_half).map(cut).fold(f64::INFINITY, f64::min)
}

#[test]
fn the_diameter_is_the_longest_route() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..300 {
        let spec = random_spec(&mut rng);
        let longest = routes(&build(&spec, true, false, 4)).map(|route| route.2.len() as u32).max().unwrap_or(0);
        assert_eq!(build(&spec, rng.bool(), rng.bool(), 4).measures().diameter, Figure::Exactly(longest), "{spec:?}");
    }
}

#[test]
fn parts_and_bisections_are_those_of_the_graph() {
    let (mut rng, mut seen) = (Rng::with_seed(5), HashSet::new());
    for _ in 0..1500 {
        let mut spec = random_spec(&mut rng);
        vary(&mut spec, &mut rng);
        let network = build(&spec, true, false, 4);
        if matches!(spec, Spec::Flat(_)) || !(2..=24).contains(&network.hosts()) {
            continue;
        }
        let (graph, measures) = (graph(&spec), network.measures());
        assert_eq!(measures.switches as usize, graph.nodes - graph.hosts, "{spec:?}");
        assert_eq!(measures.links.iter().map(|link| link.1 as usize).sum::<usize>(), graph.cables.len(), "{spec:?}");
        let total: f64 = measures.links.iter().map(|(class, count)| class.bandwidth * *count as f64).sum();
        assert_eq!(total, graph.cables.iter().map(|cable| cable.2).sum(), "{spec:?}");
        if graph.nodes <= 16 {
            match (measures.bisection, narrowest_cut(&graph)) {
                (Figure::Exactly(stated), found) => assert_eq!(stated, found, "{spec:?}"),
                (Figure::AtMost(stated), found) => assert!(stated >= found, "{stated} < {found} in {spec:?}"),
                (other, _) => panic!("{other:?} in {spec:?}"),
            }
            seen.insert((std::mem::discriminant(&spec), std::mem::discriminant(&measures.bisection)));
        }
    }
    assert_eq!(seen.len(), 6, "each of three topologies has exact figures and bounds");
}

#[test]
fn bisections_are_those_of_the_textbooks() {
    let bisection = |spec: &Spec, limiter| build(spec, true, limiter, 32).measures().bisection;
    assert_eq!(bisection(&grid(&[8, 16, 8], true, false), false), Figure::Exactly(128e9));
    assert_eq!(bisection(&grid(&[8, 16, 8], true, false), true), Figure::AtMost(128e9));
    assert_eq!(bisection(&grid(&[5, 5], false, false), false), Figure::AtMost(6e9));
    assert_eq!(bisection(&fat_tree(&[[16, 1, 1], [32, 8, 1]]), false), Figure::Exactly(128e9));
    assert_eq!(bisection(&dragonfly(8, 1, 16, 4), false), Figure::AtMost(16e9));

    let link = |bandwidth, fatpipe| LinkClass { fatpipe, ..LinkClass::new("link", bandwidth, 0.0) };
    let flat = |injection, backbone| bisection(&Spec::Flat(FlatSpec { hosts: 9, injection, backbone }), false);
    assert_eq!(flat(link(2.0, false), None), Figure::Exactly(8.0));
    assert_eq!(flat(link(2.0, false), Some(link(5.0, false))), Figure::Exactly(5.0));
    assert_eq!(flat(link(2.0, false), Some(link(5.0, true))), Figure::Exactly(8.0));
    assert_eq!(flat(link(2.0, true), None), Figure::NotComputed);
}
