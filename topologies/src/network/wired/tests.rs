//! The shapes that the textbooks give, and files of cables.

use itertools::Itertools;

use crate::{Error, Figure, Platform, Trip, parse_toml};

const LINK: &str = "{ bandwidth = '100 Gb/s', latency = '1 us' }";

fn parse(network: &str, ports: u32) -> Result<Platform, Error> {
    let injection = format!("injection = {{ bandwidth = '100 Gb/s', latency = '1 us', ports = {ports} }}");
    let text = format!("host.speed = '1 f'\n[network]\n{injection}\n{}", network.replace("LINK", LINK));
    Ok(parse_toml::<()>("p", &text)?.0)
}

fn graph(edges: &str, keys: &str, ports: u32) -> Result<Platform, Error> {
    parse(&format!("topology = 'graph'\nlink = LINK\n{keys}\nedges = '''{edges}'''"), ports)
}

/// Its hosts, its switches, the cables between switches, and the most of those on a shortest way.
fn shape(platform: &Platform) -> (u32, u64, u64, u32) {
    let measures = platform.network.measures();
    let trunks = measures.links.iter().filter(|class| class.0.name != "injection").map(|class| class.1).sum();
    let Figure::Exactly(diameter) = measures.diameter else { panic!("{:?}", measures.diameter) };
    (platform.network.hosts(), measures.switches, trunks, diameter - 2)
}

#[test]
fn a_slim_fly_has_diameter_two_and_its_degree_on_every_field() {
    for q in [3, 4, 5, 7, 8, 9, 11, 13, 16, 19, 25, 27u64] {
        let platform = parse(&format!("topology = 'slim-fly'\nq = {q}\nhosts_per_router = 1\nlink = LINK"), 1).unwrap();
        let degree = [3 * q, 3 * q - 1, 0, 3 * q + 1][q as usize % 4] / 2;
        assert_eq!(shape(&platform), (2 * (q * q) as u32, 2 * q * q, q * q * degree, 2), "q = {q}");
    }
    for q in [1, 2, 6, 12, 15] {
        let error =
            parse(&format!("topology = 'slim-fly'\nq = {q}\nhosts_per_router = 1\nlink = LINK"), 1).unwrap_err();
        assert!(error.to_string().contains("power of a prime"), "{error}");
    }
}

#[test]
fn a_hyperx_takes_a_cable_for_each_axis_and_a_dragonfly_plus_three() {
    let hyperx = parse("topology = 'hyperx'\ndimensions = [4, 3, 5]\nhosts_per_router = 2\nlink = LINK", 1).unwrap();
    assert_eq!(shape(&hyperx), (120, 60, 60 * (3 + 2 + 4) / 2, 3));
    let keys =
        "groups = 9\nleaves_per_group = 4\nspines_per_group = 4\nhosts_per_leaf = 4\nlocal = LINK\nglobal = LINK";
    let plus = parse(&format!("topology = 'dragonfly+'\n{keys}"), 1).unwrap();
    assert_eq!(shape(&plus), (144, 72, 9 * 16 + 36, 3));
}

#[test]
fn rails_meet_where_they_are_told_to_and_planes_never() {
    let levels = "level = [{ children = 2, parents = 4, link = LINK }, { children = 3, parents = 2, link = LINK }]";
    let links = |keys: &str, to, ports| {
        let (platform, mut hops) = (parse(&format!("{keys}\nhosts_per_leaf = 4\n{levels}"), 4).unwrap(), Vec::new());
        platform.network.follow(Trip { ports, ..Trip::fixed(0, to) }, &mut hops);
        (hops.len(), shape(&platform).1)
    };
    assert_eq!(links("topology = 'rail-optimised'", 3, [2, 2]), (2, 24 + 12 + 8));
    assert_eq!(links("topology = 'rail-optimised'", 3, [1, 2]).0, 4);
    assert_eq!(links("topology = 'rail-optimised'", 23, [2, 2]).0, 6);
    assert_eq!(links("topology = 'rail-optimised'\nrails_meet_at = 3", 3, [1, 2]), (6, 24 + 48 + 8));
    // The sender takes its port in the receiver's plane.
    assert_eq!(links("topology = 'multi-plane'", 3, [1, 2]), (2, 24 + 48 + 32));
    assert_eq!(links("topology = 'multi-plane'\nplanes = 2", 3, [1, 2]), (4, 24 + 24 + 16));
}

#[test]
fn fixed_routes_of_a_shift_along_the_rails_share_no_link() {
    let levels = "level = [{ children = 4, parents = 4, link = LINK }, { children = 3, parents = 8, link = LINK }]";
    let network =
        parse(&format!("topology = 'rails'\nrails_meet_at = 3\nhosts_per_leaf = 4\n{levels}"), 2).unwrap().network;
    for shift in [1, 4, 16, 20] {
        let mut hops = Vec::new();
        for host in 0..48 {
            network.follow(Trip::fixed(host, (host + shift) % 48), &mut hops);
        }
        assert!(hops.iter().all_unique(), "a shift of {shift}");
    }
}

#[test]
fn an_edge_list_is_read_as_people_write_it() {
    let clean = graph("n1 a\nn2 a\nn10 b\na c\nb c 400Gb/s 2us\nb c 400Gb/s 2us\n", "", 1).unwrap();
    assert_eq!(shape(&clean), (3, 3, 3, 2));
    assert_eq!([0, 1, 2].map(|host| clean.host_name(host)), ["n1", "n2", "n10"]);
    let csv = "Source,Target\n\"n10\",\"b\"\na,n2 # a remark\n\na;n1\na c {}\nc,b,400 Gb/s,2 us\nb\tc\t400 Gb/s\t2 us";
    let written = graph(csv, "", 1).unwrap();
    assert_eq!((shape(&written), written.network.classes()), (shape(&clean), clean.network.classes()));
    assert_eq!(shape(&graph("0 1\n1 2\n2 3\n3 0", "hosts_per_switch = 2", 1).unwrap()), (8, 4, 4, 2));
    assert_eq!(shape(&graph("n1 a\nn1 b\nn2 a\nn2 b\na b", "hosts = 'n[1-2]'", 2).unwrap()), (2, 2, 1, 1));
}

#[test]
fn a_bad_edge_list_is_refused_with_its_cause() {
    let cases = [
        ("n1 a\nn2 a\nn3 b\nn4 b", "no way leads from `a` to `b`"),
        ("n1 a\na", "`edges`:2: expected the names"),
        ("n1 a\nn2 a\na a", "`edges`:3: a cable joins `a` to itself"),
        ("n1 n2", "joins the hosts"),
        ("a b\nb c\nc a", "no end is a host"),
        ("n1 a\nn2 b\na b 17", "`edges`:3:"),
        ("n1 a 1GB/s\nn2 a", "`injection`"),
    ];
    for (edges, cause) in cases {
        let error = graph(edges, "", 1).unwrap_err().to_string();
        assert!(error.contains(cause), "{edges}: {error}");
    }
}

const FABRIC: &str = r#"#
# Topology file: generated on Mon Mar  3 10:00:00 2025
#
vendid=0x2c9
switchguid=0xa1(a1)
Switch	41 "S-00000000000000a1"		# "leaf 1" enhanced port 0 lid 1 lmc 0
[1]	"H-00000000000000c2"[1](c2) 		# "gpu10 mlx5_1" lid 11 4xHDR
[2]	"H-00000000000000c4"[1](c4) 		# "gpu9 mlx5_1" lid 13 4xHDR
[3]	"H-00000000000000c5"[1](c5) 		# "login mlx5_0" lid 14 4xEDR
[21]	"S-00000000000000a2"[21]		# "Quantum Mellanox Technologies" lid 2 4xHDR
[22][ext 4]	"S-00000000000000a2"[22]		# "Quantum Mellanox Technologies" lid 2 2xHDR
[41]	"H-00000000000000d1"[1](d1) 		# "Mellanox Technologies Aggregation Node" lid 20 4xHDR

switchguid=0xa2(a2)
Switch	41 "S-00000000000000a2"		# "" base port 0 lid 2 lmc 0
[1]	"H-00000000000000c1"[1](c1) 		# "gpu10 mlx5_0" lid 10 4xHDR
[2]	"H-00000000000000c3"[1](c3) 		# "gpu9 mlx5_0" lid 12 4xHDR
[21]	"S-00000000000000a1"[21]		# "leaf 1" lid 1 4xHDR
[22]	"S-00000000000000a1"[22][ext 4]		# "leaf 1" lid 1 2xHDR

caguid=0xc1
Ca	1 "H-00000000000000c1"		# "gpu10 mlx5_0"
[1](c1) 	"S-00000000000000a2"[1]		# lid 10 lmc 0 "" lid 2 4xHDR
"#;

#[test]
fn ibnetdiscover_gives_hosts_by_name_ports_by_adapter_and_each_cable_once_at_its_speed() {
    let platform = graph(FABRIC, "", 2).unwrap();
    assert_eq!(shape(&platform), (2, 2, 2, 1));
    assert_eq!([0, 1].map(|host| platform.host_name(host)), ["gpu9", "gpu10"]);
    let switches = platform.network.graph().unwrap();
    let names = [0, 1].map(|port| switches.switch_name(switches.attachment(1, port).0));
    assert_eq!(names, ["S-00000000000000a2", "leaf 1"]);
    let speeds = platform.network.classes()[1..].iter().map(|class| class.bandwidth).collect_vec();
    assert_eq!(speeds, [25e9, 12.5e9]);
    assert!(platform.ignored[0].contains("`login` has 1 port"), "{:?}", platform.ignored);

    assert!(graph(FABRIC, "", 1).unwrap_err().to_string().contains("`gpu9` has 2 ports"));
    assert_eq!(graph(FABRIC, "hosts = 'login'", 1).unwrap().network.hosts(), 1);
    let cut = &FABRIC[..FABRIC.find("switchguid=0xa2").unwrap()];
    assert!(graph(cut, "", 1).unwrap_err().to_string().contains("cut short"));
}
