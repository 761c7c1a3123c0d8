//! On random TOML platforms, routes, the ways of packets and ways round faults are walks in the [`Graph`].

use std::collections::{HashMap, HashSet, VecDeque};

use fastrand::Rng;
use itertools::Itertools;

use crate::{Cable, Exit, Graph, Heading, Hop, Network, Platform, Routing, Sight, Switching, Trip, Way, parse_toml};

fn random_platform(rng: &mut Rng) -> String {
    let link = |key: &str, count: u32| format!("{{ bandwidth = '1 GB/s', latency = '1 us', {key} = {count} }}");
    let [a, b, c, d, ports] = [(); 5].map(|()| rng.u32(1..=3));
    let [x, y, z] = [(); 3].map(|()| link("cables", rng.u32(1..=3)));
    let routing = if rng.bool() { "routing = 'adaptive'" } else { "" };
    let injection = format!("injection = {}", link("ports", ports));
    let network = match rng.u8(..12) {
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
        7 => {
            let level = |link| format!("{{ children = {c}, parents = {d}, link = {link} }}");
            let (levels, meeting) = ([x, y].map(level).join(", "), rng.u8(2..=3));
            format!(
                "'rails'\n{routing}\nhosts_per_leaf = {a}\nrails_meet_at = {meeting}\n{injection}\nlevel = [{levels}]"
            )
        }
        8 => format!(
            "'megafly'\n{routing}\ngroups = {}\nleaves_per_group = {a}\nspines_per_group = {b}\nhosts_per_leaf = {c}\n\
             {injection}\nlocal = {x}\nglobal = {y}",
            2 * d
        ),
        9 => format!(
            "'hyperx'\n{routing}\ndimensions = [{a}, {b}, {c}]\nhosts_per_router = {d}\n{injection}\nlink = {x}"
        ),
        10 => format!("'slim-fly'\n{routing}\nq = {}\nhosts_per_router = {b}\n{injection}\nlink = {x}", a + 2),
        11 => {
            // A tree, and some more cables.
            let edges = (1..4 * a).chain(1..b * c).map(|far| format!("{} {far}", rng.u32(..far))).join("\n");
            format!("'graph'\n{routing}\nhosts_per_switch = {d}\n{injection}\nlink = {x}\nedges = '''{edges}'''")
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

fn with_cuts(mut text: String, rng: &mut Rng) -> String {
    for (class, _) in platform(&text).network.measures().links {
        let (name, fraction, at) = (&class.name, rng.f64() * 0.7, rng.u8(..3));
        text += &format!("[[fault]]\nclass = '{name}'\nfraction = {fraction:?}\nat = '{at} ps'\n");
    }
    text
}

/// Results depend on which of the shortest ways it is.
#[test]
fn the_search_round_faults_takes_the_way_that_breadth_first_search_does() {
    let (rng, mut longest) = (&mut Rng::with_seed(7), 0);
    let torus = "host.speed = '1 f'\n[network]\ntopology = 'torus'\ndimensions = [9, 8, 4]\n\
                 link = { bandwidth = '1 GB/s', latency = '1 us' }\n";
    for round in 0..200 {
        let text = with_cuts(if round % 10 == 0 { torus.into() } else { random_platform(rng) }, rng);
        let platform = platform(&text);
        let graph = platform.network.graph().unwrap();
        let first = rng.u32(..graph.switches());
        let (mut ways, mut pending) = (HashMap::from([(first, Vec::new())]), VecDeque::from([first]));
        while let Some(switch) = pending.pop_front() {
            let mut cables = Vec::new();
            graph.cables(switch, &mut cables);
            for cable in cables.iter().filter(|cable| platform.condition(cable.hops[0], 2).is_up) {
                let way = [&ways[&switch][..], &cable.hops[..1]].concat();
                ways.entry(cable.to).or_insert_with(|| {
                    pending.push_back(cable.to);
                    way
                });
            }
        }
        for last in (0..graph.switches()).filter(|&last| last != first) {
            let way = platform.shortest_way(graph, [first, last], 2);
            assert_eq!(way.as_ref(), ways.get(&last), "from {first} to {last} in\n{text}");
            longest = longest.max(way.map_or(0, |way| way.len()));
        }
    }
    assert!(longest > 15, "no way had to wind: {longest}");
}

#[test]
fn a_way_round_faults_is_found_exactly_when_there_is_one() {
    let (rng, mut outcomes) = (&mut Rng::with_seed(6), [0; 2]);
    for _ in 0..300 {
        let text = with_cuts(random_platform(rng), rng);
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

/// Queues of random lengths, so that adaptive routing makes every choice that it has.
struct Crowded<'a>(&'a mut Rng);

impl Sight for Crowded<'_> {
    fn delay(&self, port: u32) -> f32 {
        [0.0, 1.0, 10.0, 100.0][Rng::with_seed(self.0.get_seed() ^ u64::from(port)).usize(..4)]
    }

    fn cost(&self, _: u32) -> f32 {
        1.0
    }

    fn train(&self, _: u32) -> f32 {
        1.0
    }

    fn below(&mut self, count: u32) -> u32 {
        self.0.u32(..count)
    }

    fn turn(&mut self, _: u32) -> u32 {
        self.0.u32(..)
    }
}

/// A flat cluster has none: its packets follow whole routes.
fn has_own_switching(network: &Network) -> bool {
    network.arrangement().is_some_and(|(kind, _)| kind != "flat")
}

fn hop_of(switching: &dyn Switching, switch: u32, Exit { port, class, .. }: Exit) -> Option<Hop> {
    (class != Exit::NO_LINK).then(|| switching.link(switch, port)).map(|(block, link)| Hop { block, link, class })
}

/// The links that a packet takes, each with its channel, and whether it says that it took a detour.
fn way_of_packet(network: &Network, switching: &dyn Switching, trip: Trip, rng: &mut Rng) -> (Vec<(Hop, u16)>, bool) {
    let terminal = |host, port: u16| host * u32::from(network.ports().count) + u32::from(port);
    let (from, to) = (terminal(trip.from, trip.ports[0]), terminal(trip.to, trip.ports[1]));
    let mut heading = Heading { from, to, memo: rng.u32(..), channel: 0, stage: 0, is_detour: 0 };
    let (mut switch, first) = (switching.first_switch(from, to), switching.link_from(from));
    let mut way = Vec::from_iter(first.map(|hop| (hop, 0)));
    while switch != Exit::HOST {
        rng.u8(..);
        let exit = switching.choose(switch, &mut heading, &mut Crowded(rng));
        assert!(exit.port < switching.ports(switch) && way.len() < 30, "{trip:?} takes {way:?} and {exit:?}");
        assert_eq!(switching.exit(switch, exit.port), has_own_switching(network).then_some(exit));
        way.extend(hop_of(switching, switch, exit).map(|hop| (hop, heading.channel)));
        switch = exit.next;
    }
    (way, heading.is_detour != 0)
}

/// A random platform with any of its topology's routings.
fn random_routed_platform(rng: &mut Rng) -> String {
    let text = random_platform(rng);
    let others: &[_] = match () {
        _ if ["dragonfly", "megafly", "hyperx", "slim-fly", "graph"].iter().any(|kind| text.contains(kind)) => {
            &["adaptive", "valiant"]
        }
        _ if text.contains("fat-tree") || text.contains("rails") => &["adaptive", "hashed", "sprayed"],
        _ => &["adaptive"],
    };
    text.replace("adaptive", rng.choice(others).unwrap())
}

#[test]
fn the_ports_of_switches_are_the_cables_of_the_graph() {
    let rng = &mut Rng::with_seed(7);
    for _ in 0..300 {
        let text = random_platform(rng);
        let network = platform(&text).network;
        if !has_own_switching(&network) {
            continue;
        }
        let (graph, switching) = (network.graph().unwrap(), network.switching());
        assert_eq!(switching.switches(), graph.switches(), "{text}");
        let trunks = trunks(graph).into_iter().map(|(hop, (switch, cable))| (switch, Some(hop), cable.to));
        let mut expected = HashSet::<_>::from_iter(trunks);
        let ports = network.ports().count;
        for (terminal, (host, port)) in (0..).zip((0..network.hosts()).cartesian_product(0..ports)) {
            let (switch, both) = graph.attachment(host, port);
            let entry = (switching.first_switch(terminal, terminal), switching.link_from(terminal));
            assert_eq!(entry, (switch, both.map(|both| both[0])), "{text}");
            expected.insert((switch, both.map(|both| both[1]), Exit::HOST));
        }
        for switch in 0..switching.switches() {
            for exit in (0..switching.ports(switch)).filter_map(|port| switching.exit(switch, port)) {
                let is_cable = expected.remove(&(switch, hop_of(&*switching, switch, exit), exit.next));
                assert!(is_cable, "{exit:?} of switch {switch} in\n{text}");
            }
        }
        assert!(expected.is_empty(), "no port has {expected:?} in\n{text}");
    }
}

#[test]
fn packets_walk_from_port_to_port_and_never_wait_for_one_another_in_a_circle() {
    let (rng, mut detours) = (&mut Rng::with_seed(8), 0);
    for _ in 0..200 {
        let text = random_routed_platform(rng);
        let platform = platform(&text);
        let (graph, switching) = (platform.network.graph().unwrap(), platform.network.switching());
        let (trunks, mut waits) = (trunks(graph), HashSet::new());
        for _ in 0..500 {
            let trip = random_trip(&platform, rng);
            let (way, is_detour) = way_of_packet(&platform.network, &*switching, trip, rng);
            let hops = Vec::from_iter(way.iter().map(|step| step.0));
            assert!(is_walk(graph, &trunks, trip, &hops), "{trip:?} takes {hops:?} in\n{text}");
            waits.extend(way.into_iter().tuple_windows::<(_, _)>());
            detours += u32::from(is_detour);
        }
        // A wait ends if what it is for waits for nothing. Only those of a circle, or for one, never do.
        while !waits.is_empty() {
            let (before, waiting) = (waits.len(), HashSet::<_>::from_iter(waits.iter().map(|wait| wait.0)));
            waits.retain(|wait| waiting.contains(&wait.1));
            assert!(waits.len() < before, "{waits:?} hold a circle in\n{text}");
        }
    }
    assert!(detours > 1000, "only {detours} detours were tried");
}

#[test]
fn routes_of_one_kind_have_the_same_classes_of_links() {
    let (rng, mut compared) = (&mut Rng::with_seed(10), 0);
    for _ in 0..200 {
        let text = random_platform(rng);
        let (platform, mut kinds) = (platform(&text), HashMap::new());
        let (network, switching) = (&platform.network, platform.network.switching());
        for _ in 0..100 {
            let (trip, mut hops) = (Trip { way: Way::FIXED, ..random_trip(&platform, rng) }, Vec::new());
            let terminal = |host, port: u16| host * u32::from(network.ports().count) + u32::from(port);
            let kind = switching.kind_of_route(terminal(trip.from, trip.ports[0]), terminal(trip.to, trip.ports[1]));
            let Some(kind) = kind.filter(|_| trip.from != trip.to) else { continue };
            network.follow(trip, &mut hops);
            let classes = Vec::from_iter(hops.iter().map(|hop| hop.class));
            assert_eq!(*kinds.entry(kind).or_insert_with(|| classes.clone()), classes, "{trip:?} in\n{text}");
            compared += 1;
        }
    }
    assert!(compared > 5000, "only {compared} routes had a kind");
}

#[test]
fn packets_keep_to_the_fixed_route_but_for_the_cables_and_ties_that_they_draw() {
    let rng = &mut Rng::with_seed(9);
    for _ in 0..300 {
        let mut text = random_platform(rng);
        // Parallel global cables leave from different routers, so the one that is drawn changes a route's length.
        if text.contains("dragonfly") {
            text = text.replace("cables = 2", "cables = 1").replace("cables = 3", "cables = 1");
        }
        let platform = platform(&text);
        let (network, switching) = (&platform.network, platform.network.switching());
        let is_exact = network.routing() == Routing::Fixed && !text.contains("torus");
        for _ in 0..100 {
            let (trip, mut fixed) = (Trip { way: Way::FIXED, ..random_trip(&platform, rng) }, Vec::new());
            network.follow(trip, &mut fixed);
            let (way, is_detour) = way_of_packet(network, &*switching, trip, rng);
            let is_alike = |a: &Hop, b: &Hop| if is_exact { a == b } else { a.class == b.class };
            let keeps_to_it = way.len() == fixed.len() && way.iter().zip(&fixed).all(|(a, b)| is_alike(&a.0, b));
            assert!(keeps_to_it || is_detour && !is_exact, "{trip:?} takes {way:?}, not {fixed:?}, in\n{text}");
        }
    }
}
