//! Mutated platforms, host files and settings are refused or can be used; none causes a panic or a hang.
//!
//! `FUZZ_CASES=1000000 cargo test --test fuzz` goes further along the same sequence of cases.

mod mutation;

use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use fastrand::Rng;
use models::{ModelName, Parameters, Settings};
use topologies::{Error, Mapping, Platform, Setting, Trip, parse_toml, parse_xml};

const USUAL_CASES: u64 = 5000;
/// A case that takes this long hangs.
const PATIENCE: Duration = Duration::from_secs(60);

const MODEL: &str = r#"
[model]
base = "smpi"
eager_below = "16 KiB"
window = 65536
tolerance = 0.001
test = "100 ns"
collectives = { selector = "mpich", allreduce = "rdb" }
factors = [{ above = 0, latency = 1, bandwidth = 1 }, { above = "1 kB", latency = 2.5, bandwidth = 0.5 }]
send_overhead = [{ fixed = "1 us" }, { above = 100, per_byte = "1 ns" }]
"#;

const FAULTY_TORUS: &str = r#"host = { speed = "1 Gflop/s" }
fault = [{ link = ["node-0", "node-1"], cable = 1 }, { switch = "router-5", at = "1 ms" }]
[network]
topology = "torus"
routing = "adaptive"
dimensions = [4, 3, 2]
wrap = [true, false, true]
link = { bandwidth = "1 GB/s", latency = "1 us", cables = 2 }
"#;

const FAULTY_TREE: &str = r#"host = { speed = "1 Gflop/s" }
fault = [{ class = "level 2", fraction = 0.5 }, { link = ["node-1", "switch-1-0"], slow_to = 0.5 }]
[network]
topology = "fat-tree"
routing = "hashed"
hosts_per_leaf = 4
injection = { bandwidth = "1 GB/s", latency = "1 us", ports = 2, port_rule = "striped" }
level = [{ children = 4, parents = 2, link = { bandwidth = "1 GB/s", latency = "1 us", cables = 2 } }]
"#;

const GRAPH: &str = r#"host = { speed = "1 Gflop/s" }
[network]
topology = "graph"
injection = { bandwidth = "1 GB/s", latency = "1 us" }
link = { bandwidth = "1 GB/s", latency = "1 us" }
edges = """
n1 a
n2 a
n3 b
a c
b c 400Gb/s 2us
a b
"""
"#;

const NESTED: &str = r#"<platform version="4.1">
<zone id="top" routing="Full">
<zone id="left" routing="Dijkstra">
<zone id="one" routing="Full">
<host id="a" speed="1Gf"/>
<host id="b" speed="1Gf" core="2"/>
<link id="ab" bandwidth="1GBps" latency="1us"/>
<route src="a" dst="b" symmetrical="YES"><link_ctn id="ab"/></route>
<route src="a" dst="a"><link_ctn id="ab"/></route>
<bypassRoute src="b" dst="a"><link_ctn id="ab"/></bypassRoute>
</zone>
<zone id="two" routing="Cluster">
<host id="c" speed="1Gf"/>
<router id="r"/>
<link id="c1" bandwidth="1GBps" sharing_policy="SPLITDUPLEX"/>
<host_link id="c" up="c1_UP" down="c1_DOWN"/>
</zone>
<link id="in" bandwidth="1GBps"/>
<zoneRoute src="one" dst="two" gw_src="a" gw_dst="r"><link_ctn id="in"/></zoneRoute>
</zone>
<zone id="right" routing="None">
<host id="d" speed="1Gf"/>
</zone>
<link id="out" bandwidth="1GBps"/>
<zoneRoute src="left" dst="right" gw_src="b" gw_dst="d" symmetrical="YES"><link_ctn id="out"/></zoneRoute>
<bypassZoneRoute src="two" dst="right" gw_src="c" gw_dst="d"><link_ctn id="out"/></bypassZoneRoute>
</zone>
</platform>"#;

const SETTINGS: &str = "network/model:LV08\nnetwork/TCP-gamma:4194304\nnetwork/crosstraffic:1\nsmpi/test:1e-4\n\
                        smpi/os:0:1e-6:1e-9;1024:2e-6:1e-10\nsmpi/bw-factor:0:0.5;300:0.25\nsmpi/allreduce:rdb\n\
                        network/latency-factor:0:2;65536:3\nnetwork/weight-S:20537\nsmpi/coll-selector:ompi";

/// Gives mutations of `seeds` to `read`, which says whether it accepted them.
fn fuzz(seeds: Vec<String>, read: impl Fn(&str, &mut Rng) -> bool + Send + 'static) {
    let cases = std::env::var("FUZZ_CASES").map_or(USUAL_CASES, |cases| cases.parse().expect("FUZZ_CASES is a number"));
    let (starting, started) = channel();
    let worker = std::thread::spawn(move || {
        let accepts = |&case: &u64| {
            let mut rng = Rng::with_seed(case);
            let own = &seeds[rng.usize(..seeds.len())];
            let mut text = own.clone();
            for _ in 0..rng.u8(1..=3) {
                let donor = if rng.bool() { own } else { &seeds[rng.usize(..seeds.len())] };
                mutation::mutate(&mut rng, &mut text, donor);
            }
            starting.send(format!("case {case}:\n{text}")).unwrap();
            read(&text, &mut rng)
        };
        (0..cases).filter(accepts).count() as u64
    });
    let mut latest = String::new();
    loop {
        match started.recv_timeout(PATIENCE) {
            Ok(case) => latest = case,
            Err(RecvTimeoutError::Timeout) => panic!("a hang in {latest}"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let accepted = worker.join().unwrap_or_else(|_| panic!("a panic in {latest}"));
    assert!(
        (cases / 20..cases * 19 / 20).contains(&accepted),
        "{accepted} of {cases} accepted: one side goes untested"
    );
}

fn samples(folder: &str, extension: &str) -> Vec<String> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let mut paths = Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path()));
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

/// What `result` holds. Each of its problems must name `file`.
fn accepted<T>(result: Result<T, Error>, file: &str) -> Option<T> {
    let names_file =
        |error: Error| assert!(error.problems().iter().all(|problem| problem.starts_with(file)), "{error:?}");
    result.map_err(names_file).ok()
}

/// Routes between some hosts as a replay would.
fn exercise(platform: &Platform, rng: &mut Rng) {
    let network = &platform.network;
    let hosts = Vec::from_iter((0..5).map(|_| rng.u32(..network.hosts())));
    for &host in &hosts {
        assert_eq!(platform.host_named(&platform.host_name(host)), Some(host));
        assert!(platform.host(host).speed > 0.0 && network.block_of(host) < network.blocks());
    }
    if network.hosts() < 50 {
        assert!(network.measures().links.iter().all(|link| link.1 > 0));
    }
    if platform.check_routes(&Mapping::from_hosts(hosts.clone())).is_err() {
        return;
    }
    let mut hops = Vec::new();
    for (&from, &to) in hosts.iter().flat_map(|from| hosts.iter().map(move |to| (from, to))) {
        assert!(network.route(from, to, &mut hops).is_finite());
        let ports = [(); 2].map(|()| rng.u16(..network.ports().count));
        let trip = Trip { from, to, ports, way: network.way(rng.u32(..), rng.u8(..network.choices())) };
        network.follow(trip, &mut hops);
        if platform.damage().is_some() && network.hosts() < 1000 {
            platform.reroute(trip, rng.u64(..), &mut hops);
        }
    }
    for hop in hops {
        let class = &network.classes()[hop.class as usize];
        assert!(hop.link < network.links_in(hop.block));
        assert!((1.0..=1e18).contains(&class.bandwidth) && (0.0..=1e6).contains(&class.latency), "{class:?}");
    }
}

#[test]
fn toml_platforms() {
    let uncommented = |text: &String| Vec::from_iter(text.lines().filter(|line| !line.starts_with('#'))).join("\n");
    let mut seeds: Vec<_> =
        samples("examples", "toml").iter().map(uncommented).flat_map(|text| [text.clone() + MODEL, text]).collect();
    seeds.extend(
        [include_str!("../data/everything.toml"), FAULTY_TORUS, FAULTY_TREE, GRAPH]
            .map(|text| uncommented(&text.into())),
    );
    fuzz(seeds, |text, rng| {
        let Some((platform, table)) = accepted(parse_toml::<Settings>("p", text), "p:") else { return false };
        assert!(!table.applied_to(ModelName::Hpc).listed().is_empty());
        exercise(&platform, rng);
        true
    });
}

fn read_xml(text: &str, rng: &mut Rng) -> bool {
    accepted(parse_xml("p", text), "p:").inspect(|platform| exercise(platform, rng)).is_some()
}

#[test]
fn xml_clusters() {
    fuzz(samples("tests/data/simgrid/platforms", "xml"), read_xml);
}

#[test]
fn xml_zones() {
    fuzz(vec![NESTED.into(), include_str!("../data/simgrid/platforms/sites.xml").into()], read_xml);
}

#[test]
fn host_files() {
    let (platform, ()) = parse_toml("p", include_str!("../../examples/cluster.toml")).unwrap();
    let [first, second] = [0, 17].map(|host| platform.host_name(host));
    let file = tempfile::NamedTempFile::new().unwrap();
    fuzz(vec![format!("# hosts\n{first}:4\n{second} slots=2 # two\n{first}\n")], move |text, _| {
        std::fs::write(&file, text).unwrap();
        let mapping = accepted(Mapping::read(file.path(), &platform, 9, None), file.path().to_str().unwrap());
        let seated = |mapping: &Mapping| (0..mapping.occupied()).map(|host| mapping.ranks_on(host)).sum::<u32>();
        mapping.inspect(|mapping| assert_eq!(seated(mapping), 9)).is_some()
    });
}

#[test]
fn settings() {
    fuzz(vec![SETTINGS.into()], |text, _| {
        let setting = |(key, value): (&str, &str)| Setting { key: key.into(), value: value.into(), place: "p".into() };
        let settings = Vec::from_iter(text.lines().filter_map(|line| line.split_once(':')).map(setting));
        let mut parameters = Parameters::of(ModelName::Smpi);
        let is_accepted = parameters.configure(&settings).is_ok();
        assert!(parameters.factors.is_sorted_by(|a, b| a.above < b.above) && !parameters.factors.is_empty());
        // JSON has no numbers that are not finite, and writes them as null.
        assert!(!serde_json::to_string(&parameters.listed()).unwrap().contains("null"));
        is_accepted
    });
}
