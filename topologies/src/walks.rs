//! On random TOML platforms, routes and ways round faults are walks in the [`Graph`].

use std::collections::{HashMap, HashSet};

use fastrand::Rng;

use crate::{Cable, Graph, Hop, Platform, Trip, Way, parse_toml};

fn random_platform(rng: &mut Rng) -> String {
    let link = |key: &str, count: u32| format!("{{ bandwidth = '1 GB/s', latency = '1 us', {key} = {count} }}");
    let [a, b, c, d, ports] = [(); 5].map(|()| rng.u32(1..=3));
    let [x, y, z] = [(); 3].map(|()| link("cables", rng.u32(1..=3)));
    let routing = if rng.bool() { "routing = 'adaptive'" } else { "" };
    let injection = format!("injection = {}", link("ports", ports));
    let network = match rng.u8(..7) {
        0 => format!("'flat'\nhosts = {}\n{injection}", a * b),
        1 | 2 => {
            let (sizes, wrap) = ([(); 3].map(|()| rng.u32(1..=4)), [(); 3].map(|()| rng.bool()));
            let injection = if rng.bool() { &injection } else { "" };
            format!("'torus'\n{routing}\ndimensions = {sizes:?}\nwrap = {wrap:?}\nlink = {x}\n{injection}")
        }
        3 | 4 => {
            let level =
                |link| format!("{{ children = {}, parents = {}, link = {link} }}", rng.u8(1..=3), rng.u8(1..=3));
            let levels = [x, y, z].map(level)[..b as usize].join(", ");
            format!("'fat-tree'\n{routing}\nhosts_per_leaf = {a}\n{injection}\nlevel = [{levels}]")
        }
        _ => {
            let spread = if a * b % ports == 0 && rng.bool() { ports } else { 1 };
            let chassis = if b > 1 { format!("chassis_per_group = {b}\nchassis = {z}") } else { String::new() };
            format!(
                "'dragonfly'\n{routing}\ngroups = {}\nrouters_per_group = {}\nhosts_per_router = {c}\n\
                 routers_per_host = {spread}\n{injection}\nlocal = {x}\nglobal = {y}\n{chassis}",
                rng.u32(1..=2 * d + 1),
                a * b
            )
        }
    };
    format!("host = {{ speed = '1 f' }}\n[network]\ntopology = {network}\n")
}

fn platform(text: &str) -> Platform {
    parse_toml::<()>("p", text).unwrap_or_else(|error| panic!("{error} in\n{text}")).0
}

/// Each direction of each cable between switches, with the switch that it leaves.
fn trunks(graph: &dyn Graph) -> HashMap<Hop, (u32, Cable)> {
    let (mut trunks, mut cables) = (HashMap::new(), Vec::new());
    for switch in 0..graph.switches() {
        graph.cables(switch, &mut cables);
        cables.drain(..).for_each(|cable| assert!(trunks.insert(cable.hops[0], (switch, cable)).is_none()));
    }
    trunks
}

fn random_trip(platform: &Platform, rng: &mut Rng) -> Trip {
    let (network, number) = (&platform.network, rng.u32(..));
    let [from, to] = [(); 2].map(|()| rng.u32(..network.hosts()));
    let way = [Way::FIXED, Way::shortest(number), Way::detour(number)][rng.usize(..3)];
    Trip { from, to, ports: [(); 2].map(|()| rng.u16(..network.ports().count)), way }
}

/// Whether `hops` lead from the first port of `trip` to the second.
fn is_walk(graph: &dyn Graph, trunks: &HashMap<Hop, (u32, Cable)>, trip: Trip, hops: &[Hop]) -> bool {
    let ((first, up), (last, down)) =
        (graph.attachment(trip.from, trip.ports[0]), graph.attachment(trip.to, trip.ports[1]));
    let (up, down) = (up.map(|both| both[0]), down.map(|both| both[1]));
    let inner = hops.strip_prefix(up.as_slice()).and_then(|rest| rest.strip_suffix(down.as_slice()));
    let step = |at, hop| trunks.get(hop).filter(|trunk| trunk.0 == at).map(|trunk| trunk.1.to);
    inner.and_then(|inner| inner.iter().try_fold(first, step)) == Some(last)
}

#[test]
fn every_way_is_a_walk_from_port_to_port() {
    let rng = &mut Rng::with_seed(4);
    for _ in 0..300 {
        let text = random_platform(rng);
        let platform = platform(&text);
        let graph = platform.network.graph().unwrap();
        let trunks = trunks(graph);
        for _ in 0..100 {
            let (trip, mut hops) = (random_trip(&platform, rng), Vec::new());
            platform.network.follow(trip, &mut hops);
            assert!(is_walk(graph, &trunks, trip, &hops), "{trip:?} takes {hops:?} in\n{text}");
        }
    }
}

#[test]
fn the_graph_is_symmetric_and_has_the_measured_parts() {
    let rng = &mut Rng::with_seed(5);
    for _ in 0..300 {
        let text = random_platform(rng);
        let network = platform(&text).network;
        let graph = network.graph().unwrap();
        let trunks = trunks(graph);
        for (switch, cable) in trunks.values() {
            let (far, back) = trunks[&cable.hops[1]];
            assert_eq!((far, back.to, back.number, back.hops[1]), (cable.to, *switch, cable.number, cable.hops[0]));
        }
        let mut hops = Vec::from_iter(trunks.into_keys());
        for (host, port) in (0..network.hosts()).flat_map(|host| (0..network.ports().count).map(move |p| (host, p))) {
            let (switch, both) = graph.attachment(host, port);
            assert!(graph.hosts_on(switch).contains(&host), "{text}");
            hops.extend(both.into_iter().flatten());
        }
        assert!(hops.iter().all(|hop| hop.link < network.links_in(hop.block)), "{text}");
        assert_eq!(HashSet::<_>::from_iter(hops.iter().map(|hop| (hop.block, hop.link))).len(), hops.len(), "{text}");

        let measures = network.measures();
        assert_eq!(2 * measures.links.iter().map(|class| class.1).sum::<u64>(), hops.len() as u64, "{text}");
        for (class, count) in measures.links {
            let directions = hops.iter().filter(|hop| network.classes()[hop.class as usize] == class).count();
            assert_eq!(directions as u64, 2 * count, "{} in\n{text}", class.name);
        }
        let has_ports = graph.attachment(0, 0).1.is_some();
        assert_eq!(measures.switches, if has_ports { graph.switches().into() } else { 0 }, "{text}");
    }
}

#[test]
fn a_way_round_faults_is_found_exactly_when_there_is_one() {
    let (rng, mut outcomes) = (&mut Rng::with_seed(6), [0; 2]);
    for _ in 0..300 {
        let mut text = random_platform(rng);
        for (class, _) in platform(&text).network.measures().links {
            let (name, fraction, at) = (&class.name, rng.f64() * 0.7, rng.u8(..3));
            text += &format!("[[fault]]\nclass = '{name}'\nfraction = {fraction:?}\nat = '{at} ps'\n");
        }
        let (platform, time) = (platform(&text), rng.u64(..3));
        let (graph, ports) = (platform.network.graph().unwrap(), 0..platform.network.ports().count);
        let (trunks, is_up) = (trunks(graph), |hop: &Hop| platform.condition(*hop, time).is_up);
        // Each switch is labelled with one of its island.
        let mut islands = Vec::from_iter(0..graph.switches());
        for (switch, cable) in trunks.values().filter(|trunk| is_up(&trunk.1.hops[0])) {
            let (old, new) = (islands[*switch as usize], islands[cable.to as usize]);
            islands.iter_mut().filter(|label| **label == old).for_each(|label| *label = new);
        }
        let islands_of = |host| -> HashSet<_> {
            let live = ports.clone().map(|port| graph.attachment(host, port));
            live.filter(|port| port.1.iter().flatten().all(is_up)).map(|port| islands[port.0 as usize]).collect()
        };
        for _ in 0..30 {
            let (trip, mut hops) = (random_trip(&platform, rng), Vec::new());
            let is_found = platform.reroute(trip, time, &mut hops);
            assert_eq!(is_found, !islands_of(trip.from).is_disjoint(&islands_of(trip.to)), "{trip:?} in\n{text}");
            let mut pairs = ports.clone().flat_map(|exit| ports.clone().map(move |entry| [exit, entry]));
            let is_live_walk =
                hops.iter().all(is_up) && pairs.any(|ports| is_walk(graph, &trunks, Trip { ports, ..trip }, &hops));
            assert!(if is_found { is_live_walk } else { hops.is_empty() }, "{trip:?} takes {hops:?} in\n{text}");
            outcomes[usize::from(is_found)] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 500), "one side goes untested: {outcomes:?}");
}
