//! Inputs past each stated limit.

use super::Input::{Hosts, Index, Options, Toml, Trace, Xml};
use super::{Case, assert_all_refused};
use crate::support::{FLAT, Layout, NETWORKS, RING, Run, parallel_layouts, stderr};

fn in_zone(elements: &str) -> Case {
    Xml.with("</zone>", &format!("{elements}</zone>"))
}

/// A platform that uses the entity `top` of `declarations`.
fn with_entities(declarations: &str) -> Case {
    let text = Xml.clean().replace("<platform", &format!("<!DOCTYPE platform [{declarations}]><platform"));
    Xml.of(text.replace("world", "&top;"))
}

#[test]
fn the_cap_ends_a_run_that_needs_more_memory() {
    let large = Toml.of(RING.replace("[8]", "[128, 128, 64]"));
    assert!(large.run().status.success());
    let capped = large.run_within(64 << 20);
    assert!(!capped.status.success() && stderr(&capped).contains("memory"), "{capped:?}");
}

#[test]
fn a_trace_past_a_limit_is_refused() {
    assert_all_refused([
        (Trace.and("16777216 compute 1\n"), "app.tit:12", "16777216"),
        (Trace.with("1000000", &"1".repeat(65 << 20)), "app.tit:2", "64 MiB"),
        (Trace.with("compute 1000000", &format!("gatherv 1{}", " 1".repeat(5_000_000))), "app.tit:2", "gatherv"),
        (Trace.with("send 1 7 1000", "send 1 7 1e19"), "app.tit:3", "64 bits"),
        (Index.with("rank-1", &"n".repeat(5000)), "index.tit:2", "4096"),
        (Options.of("--trace /dev/zero"), "/dev/zero", "regular file"),
        (Index.with("rank-1.txt", "/dev/zero"), "index.tit:2", "regular file"),
    ]);
}

#[test]
fn a_toml_platform_or_host_file_past_a_limit_is_refused() {
    let level = "[[network.level]]\nchildren = 1\nparents = 1\nlink = { bandwidth = '1 B/s', latency = '0 s' }\n";
    let tall = FLAT.replace("flat", "fat-tree").replace("hosts =", "hosts_per_leaf =") + &level.repeat(8);
    let torus = |sizes: &str| Toml.of(RING.replace("[8]", sizes));
    assert_all_refused([
        (Toml.with("16", "16777217"), "platform.toml:5", "more than the limit of 16777216"),
        (torus(&format!("[{}]", "65536,".repeat(1000))), "platform.toml:2", "far more hosts than the limit"),
        (torus(&format!("[{}]", "2,".repeat(24))), "platform.toml:2", "links, more than the limit of 268435456"),
        (torus(&"[".repeat(100_000)), "platform.toml:4", "recurs"),
        (torus(&format!("[{}]", "0,".repeat(500_000))), "platform.toml:4", "a whole number from 1"),
        (Toml.of(tall), "platform.toml:5", "more than the limit of 8"),
        (Toml.with("1 GB/s", "2 EB/s"), "platform.toml:8", "not between 1 and 1e18"),
        (Toml.with("5 us", "2e6 s"), "platform.toml:8", "not between 0 and 1e6"),
        (Toml.with("1 Gflop/s", "1e25 flop/s"), "platform.toml:2", "not between 1 and 1e24"),
        (Toml.and(&"# padding\n".repeat(110_000)), "platform.toml", "limit of 1 MiB"),
        (Options.of("--platform /dev/zero"), "/dev/zero", "limit of 256 MiB"),
        (Options.of("--hostfile /dev/zero"), "/dev/zero", "limit of 256 MiB"),
        (Hosts.with(":2", ":4294967296"), "hosts.txt:1", "found `node-3:4294967296`"),
        (Hosts.and(&"x\n".repeat(5_000_000)), "hosts.txt:3", "no host `x`"),
    ]);
}

#[test]
fn an_xml_platform_past_a_limit_is_refused() {
    let nested = |depth| {
        let open: String = (0..depth).map(|id| format!("<zone id='z{id}' routing='Full'>")).collect();
        in_zone(&(open + &"</zone>".repeat(depth)))
    };
    let routers: String = (0..16_385).map(|id| format!("<router id='r{id}'/>")).collect();
    let cluster = "<cluster id='d' prefix='d' suffix='' radical='0-1048576' speed='1Gf' bw='1GBps' lat='5us'/>";
    let factors: String = (0..300_000).map(|size| format!("{size}:1;")).collect();
    let config = format!("<config><prop id='smpi/bw-factor' value='{factors}'/></config>");
    let tenfold = |level| format!("<!ENTITY e{level} '{}'>", format!("&e{};", level - 1).repeat(10));
    let laughs = format!("<!ENTITY e0 'ha'>{}<!ENTITY top '&e9;'>", (1..10).map(tenfold).collect::<String>());
    assert_all_refused([
        (Xml.with("0-3", "0-4000000000"), "platform.xml:4", "more than the limit of 16777216"),
        (in_zone(cluster), "platform.xml:5", "1048576"),
        (in_zone(&format!("<zone id='z' routing='Floyd'>{routers}</zone>")), "platform.xml:5", "16384"),
        (in_zone(&format!("<router id='{}'/>", "r".repeat(256))), "platform.xml:5", "255"),
        (nested(64), "platform.xml:5", "deeper than the limit of 64"),
        (with_entities(&laughs), "platform.xml:2", "entity"),
        (in_zone(&"<a/>".repeat(20_000_000)), "platform.xml:5", "the limit of 8388608"),
        (in_zone(&config), "platform.xml:5", "limit of 1000"),
    ]);
}

#[test]
fn a_time_beyond_the_clock_is_refused_and_never_wraps() {
    let sum = "0 sleep 1e7; 0 send 1 0 8; 1 recv 0 0 8; 1 sleep 1e7";
    for replay in [
        Run::replay(sum, FLAT),
        Run::replay("0 sleep 1e30; 0 send 1 0 8; 1 recv 0 0 8", FLAT),
        Run::replay("0 send 1 0 1e18; 1 recv 0 0 1e18", FLAT),
        Run::replay("0 compute 1e300; 1 compute 1e300; 2 compute 1", FLAT).hostfile("node-0\n"),
    ] {
        for network in NETWORKS {
            let message = replay.over(network).on(Layout::Sequential).failure(2);
            assert_eq!(message, "simulated time passes the limit of 213 days");
        }
    }
    for layout in parallel_layouts() {
        assert_eq!(Run::replay(sum, FLAT).on(layout).failure(2), "simulated time passes the limit of 213 days");
    }
}
