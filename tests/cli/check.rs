//! `pdes-sim check`.

use serde_json::json;

use crate::support::{FLAT, Run, assert_blames, assert_exits, example, only_message, read, report_of};

const TRACE: &str = "0 compute 5\n0 send 1 0 1000\n1 recv 0 0 1000\n2 compute 7\n";

/// The problems of a check that must find some.
fn problems(check: Run) -> Vec<String> {
    let output = check.with("--json").output();
    let problems: Vec<String> = serde_json::from_value(report_of(&output, 2)["problems"].take()).unwrap();
    assert!(only_message(&output).starts_with(&format!("the inputs have {} problem", problems.len())));
    problems
}

#[track_caller]
fn assert_problems(check: Run, expected: &[(&str, &str)]) {
    let found = problems(check);
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    found.iter().zip(expected).for_each(|(problem, (place, cause))| assert_blames(problem, place, cause));
}

#[test]
fn a_trace_and_a_platform_are_summed_up() {
    let report = Run::of("check --trace t").file("t", TRACE).platform(FLAT).report();
    assert_eq!(report["trace"]["ranks"], 3);
    assert_eq!(report["trace"]["calls"], json!({ "compute": 2, "recv": 1, "send": 1 }));
    assert_eq!(report["trace"]["point_to_point_bytes"], 1000);
    let injection =
        json!({ "name": "injection", "links": 16, "bandwidth_bytes_per_s": 1e9, "latency_s": 5e-6, "fatpipe": false });
    let platform = json!({
        "description": "flat cluster, 16 hosts", "hosts": 16, "cores": 32, "flops_per_s": 32e9, "switches": 1,
        "links": 16, "link_classes": [injection], "diameter_links": { "is": "exactly", "value": 2 },
        "bisection_bytes_per_s": { "is": "exactly", "value": 8e9 }, "routing": null, "memory": null,
        "ports": { "count": 1, "rule": "block", "messages_per_s": 100e6 }, "faulty_links": null,
        "kinds": [], "drive": null, "storage": null,
    });
    assert_eq!((&report["platform"], &report["problems"]), (&platform, &json!([])));
}

#[test]
fn routing_ports_memory_and_faults_are_shown() {
    let platform = include_str!("../data/everything.toml");
    let text = Run::of("check --platform p").file("p", platform).summary();
    let phrases = "memory of a host 8 GB/s, 1 MB of cache, a core reduces 2 GB/s \
                   ports of a host 2, rule cyclic, 1,000,000 messages a second each \
                   routing adaptive faults 5 links slowed, 8 cut";
    assert!(Vec::from_iter(text.split_whitespace()).join(" ").contains(phrases), "{text}");
    let summary = Run::replay("0 compute 1", platform).summary();
    assert!(summary.contains("each on 2 routers, adaptive routing; faults: 5 links slowed, 8 cut\n"), "{summary}");
}

#[test]
fn the_parameters_are_those_after_every_override() {
    let platform = format!("{FLAT}[model]\nwindow = 5\nenvelope = 7\n");
    let options = "--model plain --cfg network/TCP-gamma:9 --cfg smpi/allreduce:rdb --cfg smpi/os:0:1:2";
    let model = Run::of("check").platform(&platform).with(options).report()["model"].take();
    assert_eq!(model["name"], "plain");
    for parameter in [
        json!({ "name": "window", "value": 9, "unit": "B" }),
        json!({ "name": "envelope", "value": 7, "unit": "B" }),
        json!({ "name": "test", "value": 1e-4, "unit": "s" }),
        json!({ "name": "collectives.selector", "value": "simgrid", "unit": "" }),
        json!({ "name": "collectives.allreduce", "value": "rdb", "unit": "" }),
        json!({ "name": "collectives.bcast", "value": "by the selector", "unit": "" }),
    ] {
        assert!(model["parameters"].as_array().unwrap().contains(&parameter), "no {parameter} in {model}");
    }
}

#[test]
fn the_text_says_which_figures_are_bounds() {
    let zones = |hosts| {
        let cluster = format!("radical='1-{hosts}' speed='1' bw='1' lat='0' limiter_link='1'");
        let clusters = format!("<cluster id='a' prefix='a' {cluster}/><cluster id='b' prefix='b' {cluster}/>");
        let link = "<link id='l' bandwidth='2' sharing_policy='SPLITDUPLEX'/>";
        let route = "<zoneRoute src='a' dst='b' gw_src='aa_router' gw_dst='bb_router'><link_ctn id='l' direction='UP'/></zoneRoute>";
        format!("<platform version='4.1'><zone id='z' routing='Full'>{clusters}{link}{route}</zone></platform>")
    };
    for (platform, phrases) in [
        (zones(4), "switches 2 links 9 injection 8 of 1 B/s and 0 s l_UP 1 of 2 B/s and 0 s diameter 3 links"),
        (zones(2000), "diameter at least 3 links bisection bandwidth not computed"),
        (read(example("dragonfly.toml")), "diameter 5 links bisection bandwidth at most "),
    ] {
        let text = Run::of("check --platform p").file("p", &platform).summary();
        assert!(Vec::from_iter(text.split_whitespace()).join(" ").contains(phrases), "no {phrases:?} in {text}");
        assert!(text.ends_with("no problems\n"), "{text}");
    }
}

#[test]
fn the_problems_of_all_inputs_come_at_once() {
    let check = Run::of("check --trace t --platform p --cfg smpi/test:x --cfg smpi/iprobe:0 --cfg colour:red");
    let check = check.file("t", "0 compute 1\n0 jump\n0 compute much\n").hostfile("node-99\nnode-1\nnode-2:x\n");
    let trace = [("t:2", "jump"), ("t:3", "much")];
    let settings = [("--cfg", "smpi/test"), ("--cfg", "colour")];
    let hosts = [("hosts.txt:1", "node-99"), ("hosts.txt:3", "node-2:x")];
    assert_problems(check.file("p", FLAT), &[trace, settings, hosts].concat());

    let platform = [("p:3", "did you mean `cores`?"), ("p:8", "a time with a unit")];
    let bad = FLAT.replace("cores", "core").replace("5 us", "5");
    assert_problems(check.file("p", bad), &[&trace, &platform, &settings, &hosts[1..]].concat());
}

#[test]
fn ranks_that_do_not_fit_are_a_problem() {
    let check = Run::of("check --trace t --platform p --ranks-per-host 1").file("t", TRACE);
    let found = problems(check.file("p", FLAT.replace("16", "2")));
    assert_eq!(found, ["3 ranks at 1 a host need 3 hosts, but the platform has 2; they fit at 2 a host"]);
}

#[test]
fn there_must_be_something_to_check() {
    assert_exits(&Run::of("check --json").output(), 2, "--trace <FILE>|--platform");
}
